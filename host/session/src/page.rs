//! The one path that every action takes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use civetta_core::{Error, ErrorCode, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;
use url::Url;

use crate::policy::Policy;
use crate::{Action, Guard, Outcome, Registry, Session, Step, Trace, request};

const DEEPEST_NESTING: u32 = 16;
const MOST_EVENTS: usize = 12;
const LARGEST_RECORDED_DATA_BYTES: usize = 16 << 10;

/// A session's current tab, lent to one caller. The browser starts when it is first needed.
#[derive(Clone)]
pub struct Page {
    pub(crate) session: Session,
    pub(crate) policy: Policy,
    /// How many actions or scrapers this use of the page is inside of.
    pub(crate) depth: u32,
    pub(crate) call: Arc<Call>,
    pub(crate) upload_folder: Option<PathBuf>,
    pub(crate) needs_positions: bool,
    is_unhurried: bool,
    /// An action that only this caller has.
    offered: Option<Arc<Action>>,
    _turn: Arc<OwnedMutexGuard<()>>,
    /// These two begin as the session's options say, and are narrowed for a caller with fewer rights than its starter.
    pub(crate) for_model: bool,
    may_use_model: bool,
}

/// What an action in progress shares with the path around it.
#[derive(Default)]
pub(crate) struct Call {
    /// To try when its own selector matches nothing.
    pub other_selectors: Vec<String>,
    pub into_password: Mutex<Option<bool>>,
    pub spot: Mutex<Option<crate::Spot>>,
    pub events: Mutex<Vec<String>>,
    pub locators: Mutex<crate::trace::Asked>,
    pub downloads: Mutex<Vec<PathBuf>>,
}

impl Page {
    pub(crate) fn new(session: Session, turn: OwnedMutexGuard<()>) -> Self {
        let (policy, upload_folder) = (Policy::of(session.options()), session.options().upload_folder.clone());
        Self {
            for_model: session.options().for_model,
            may_use_model: session.options().may_use_model,
            policy,
            upload_folder,
            session,
            depth: 0,
            call: Arc::default(),
            needs_positions: false,
            is_unhurried: false,
            offered: None,
            _turn: Arc::new(turn),
        }
    }

    /// The same page, on which every operation must also pass `guard`.
    #[must_use]
    pub fn guarded(&self, guard: Arc<dyn Guard>) -> Page {
        Self { policy: self.policy.with(guard), ..self.clone() }
    }

    /// The same page, for a caller whose uploads come from another folder than the session's options name.
    #[must_use]
    pub fn uploading_from(&self, upload_folder: Option<PathBuf>) -> Page {
        Self { upload_folder, ..self.clone() }
    }

    /// The same page, whose observations also find out where the elements outside the viewport are.
    #[must_use]
    pub fn with_positions(&self) -> Page {
        Self { needs_positions: true, ..self.clone() }
    }

    /// The same page, on which an action begins only once the step before it is pictured, if the session is recorded.
    #[must_use]
    pub fn unhurried(self) -> Page {
        Self { is_unhurried: true, ..self }
    }

    /// The same page, on which `action` can be taken although no registry lists it.
    #[must_use]
    pub fn offering(&self, action: Arc<Action>) -> Page {
        Self { offered: Some(action), ..self.clone() }
    }

    /// Takes one action, given as a JSON object with a `type`.
    pub async fn execute(&self, action: Value) -> Result<Outcome> {
        if let (0, Some(witness)) = (self.depth, self.session.0.witness.get()) {
            if self.is_unhurried {
                witness.picturing(self).await;
            }
            witness.acting(self, &action);
        }
        let (started_at, started) = (Timestamp::now(), Instant::now());
        let (url_before, document_before) = (self.url(), self.document_serial());
        let traffic_before = self.session.traffic();
        let mut inner = self.nested(Call::default());
        let mut result = self.run(&action, &mut inner).await;
        self.regain_control().await;

        let traffic = self.session.traffic();
        let trace = Trace {
            from: url_before.to_string(),
            elements: inner.take_locators().await,
            submitted: traffic.submissions > traffic_before.submissions,
            set_cookie: traffic.cookies > traffic_before.cookies,
            appeared: None,
        };
        let mut events = std::mem::take(&mut *inner.call.events.lock());
        events.extend(self.session.0.warning.lock().take());
        events = abridged(events);
        if self.depth > 0 {
            self.call.events.lock().extend(events.iter().cloned());
        }
        let url = self.url();
        let page_replaced =
            self.document_serial() != document_before && (document_before.is_some() || url != url_before);
        match &mut result {
            Ok(outcome) => {
                if (page_replaced || url != url_before) && !outcome.message.contains(&format!("{:.300}", url.as_str()))
                {
                    events.push(format!("navigated to {:.300}", url.as_str()));
                }
                outcome.events.extend(events);
                outcome.page_replaced = page_replaced;
            }
            Err(error) => events.iter().for_each(|event| error.message.extend(["\n", event])),
        }
        let result = self.session.scrubbed(result);
        self.record(Step {
            action: self.session.scrubbed(request::conceal(action, *inner.call.into_password.lock())),
            result: result.as_ref().map(without_large_data).map_err(Error::clone),
            url: url.into(),
            spot: *inner.call.spot.lock(),
            started_at,
            duration_ms: started.elapsed().as_secs_f64() * 1000.0,
            depth: self.depth,
            trace,
        });
        result
    }

    /// The current tab's address. No guard is asked.
    pub fn url(&self) -> Url {
        self.session.url()
    }

    pub fn registry(&self) -> &Registry {
        self.session.registry()
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The page for a caller whose script is kept apart from secrets, whatever the session's options say.
    #[must_use]
    pub fn for_model(self) -> Self {
        Self { for_model: true, ..self }
    }

    /// The page for a caller on whose behalf no plugin may call the host's model.
    #[must_use]
    pub fn without_model(self) -> Self {
        Self { may_use_model: false, ..self }
    }

    pub fn may_use_model(&self) -> bool {
        self.may_use_model
    }

    /// The page as it is lent on to a handler or a scraper.
    pub(crate) fn nested(&self, call: Call) -> Self {
        Self { depth: self.depth + 1, call: Arc::new(call), ..self.clone() }
    }

    /// Whoever was lent the page may have had stricter guards on what it loads.
    pub(crate) async fn regain_control(&self) {
        if let Ok(Some(context)) = self.session.running_context() {
            context.filter_loads(self.policy.load_filter()).await;
        }
    }

    pub(crate) fn report(&self, event: impl Into<String>) {
        self.call.events.lock().push(event.into());
    }

    pub(crate) fn record(&self, step: Step) {
        let mut history = self.session.0.history.lock();
        self.session.0.witness.get().inspect(|witness| witness.stepped(self, history.len(), &step));
        history.push(step);
    }

    async fn run(&self, request: &Value, inner: &mut Self) -> Result<Outcome> {
        if self.depth >= DEEPEST_NESTING {
            return Err(Error::new(
                ErrorCode::LimitExceeded,
                format!("actions are nested more than {DEEPEST_NESTING} deep"),
            ));
        }
        let (name, mut arguments) = request::split(request)?;
        let offered = self.offered.clone().filter(|action| action.name == name);
        let action = offered.map_or_else(|| self.registry().get(name), Ok)?;
        if action.plugin.is_none() {
            *inner = self.nested(Call { other_selectors: request::tidy(&action, &mut arguments), ..Call::default() });
        }
        let arguments = Value::Object(arguments);
        action.validate(&arguments)?;
        action.run(inner.clone(), arguments).await
    }

    /// Tells the current tab's document from any other, also from an earlier one at the same address.
    pub fn document_serial(&self) -> Option<u64> {
        Some(self.session.running_context().ok()??.showing()?.1.serial())
    }
}

fn without_large_data(outcome: &Outcome) -> Outcome {
    let size = |data: &Value| data.as_str().map_or_else(|| data.to_string().len(), str::len);
    let data = outcome.data.as_ref().filter(|data| size(data) <= LARGEST_RECORDED_DATA_BYTES).cloned();
    Outcome {
        message: outcome.message.clone(),
        events: outcome.events.clone(),
        data,
        page_replaced: outcome.page_replaced,
    }
}

/// A page can cause events without end.
pub(crate) fn abridged(mut events: Vec<String>) -> Vec<String> {
    events.dedup();
    if events.len() > MOST_EVENTS {
        let left_out = events.split_off(MOST_EVENTS).len();
        events.push(format!("and {left_out} more events"));
    }
    events
}
