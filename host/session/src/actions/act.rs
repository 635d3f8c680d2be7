//! What surrounds every built-in action: its deadline, its dialogs, and the wait for its effects.

use std::sync::Arc;
use std::time::Duration;

use civetta_browser::{Context, DialogAnswer, Document, Happening, Tab};
use civetta_core::{Error, ErrorCode, Result};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::BuiltIn;
use crate::reading::{USABLE_PATIENCE, unresponsive};
use crate::{Access, Effect, Outcome, Page};

/// Past its deadline, an action has this long to say why it failed. After that the page counts as stuck.
const GRACE: Duration = Duration::from_secs(5);
/// An element that was found at the last moment still gets its effects waited for.
const LEAST_SETTLING: Duration = Duration::from_secs(2);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Manner {
    /// Press Enter afterwards.
    #[serde(default)]
    press_enter: bool,
    /// The answer to a confirm or prompt dialog (default dismiss).
    dialog: Option<Answer>,
    /// The text to enter in a prompt dialog, which is then accepted.
    dialog_text: Option<String>,
    /// In milliseconds.
    #[schemars(range(max = 600_000))]
    timeout: Option<u64>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Accept,
    Dismiss,
}

/// One built-in action in progress.
pub(super) struct Act {
    pub page: Page,
    pub context: Arc<Context>,
    /// The tab that was current when it began.
    pub tab: Tab,
    pub timeout: Duration,
    pub deadline: Instant,
    /// The caller named a timeout, and so expects it to be used up.
    pub is_patient: bool,
    may_load: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The document that input last went to.
    focus: Option<Arc<Document>>,
    /// Something was done whose effects have not been waited for.
    unsettled: bool,
    concluded: bool,
}

impl Act {
    pub async fn carry_out<A: BuiltIn>(page: Page, action: A, manner: Manner) -> Result<Outcome> {
        let context = page.session.context().await?;
        context.filter_loads(page.policy.load_filter()).await;
        let tab = context.tab().await?;
        if A::NEEDS_DOCUMENT {
            tab.until_usable(USABLE_PATIENCE).await?;
        }
        page.take_in(context.take_happenings())
            .await
            .into_iter()
            .for_each(|event| page.report(format!("earlier, {event}")));

        let named_timeout = manner.timeout.filter(|timeout| *timeout > 0);
        let timeout = Duration::from_millis(named_timeout.unwrap_or(A::DEFAULT_TIMEOUT_MS));
        let accept = manner.dialog.map_or(manner.dialog_text.is_some(), |answer| answer == Answer::Accept);
        if A::EFFECT != Effect::ReadOnly {
            context.begin_action(DialogAnswer { accept, text: manner.dialog_text });
        }
        let (deadline, is_patient) = (Instant::now() + timeout, named_timeout.is_some());
        let act = Self {
            page,
            context,
            tab,
            timeout,
            deadline,
            is_patient,
            may_load: A::EFFECT != Effect::ReadOnly,
            state: Mutex::default(),
        };
        let performing = async {
            let mut outcome = action.perform(&act).await?;
            if manner.press_enter {
                act.settle().await?;
                super::keys::press(&act, &"Enter".parse()?).await?;
                outcome.message.push_str(", then pressed Enter");
            }
            act.settle().await.map(|()| outcome)
        };
        let result = match timeout_at(deadline + LEAST_SETTLING + GRACE, performing).await {
            Ok(result) => result,
            Err(_) => Err(unresponsive(&act.tab, timeout).await),
        };
        act.state.lock().concluded = true;
        act.conclude(result).await
    }

    /// Says that input is about to go to this document.
    pub fn touch(&self, document: &Arc<Document>) {
        let mut state = self.state.lock();
        (state.focus, state.unsettled) = (Some(document.clone()), true);
    }

    /// Says that the tab is about to be sent somewhere.
    pub fn stir(&self) {
        self.state.lock().unsettled = true;
    }

    /// Waits for the effects of what has been done so far.
    pub async fn settle(&self) -> Result<()> {
        let State { focus, unsettled, .. } = std::mem::take(&mut *self.state.lock());
        if !unsettled {
            return Ok(());
        }
        self.context.settle(focus.as_ref(), self.deadline.max(Instant::now() + LEAST_SETTLING)).await
    }

    /// The top document, if the caller may do that with it.
    pub async fn top_document(&self, access: Access) -> Result<Arc<Document>> {
        let document = self.tab.document()?;
        self.page.policy.permit(access, document.origin()).await.map(|()| document)
    }

    /// A page that was refused, failed to load or crashed fails the action that led there.
    async fn conclude(&self, mut result: Result<Outcome>) -> Result<Outcome> {
        if let Err(gone) = self.context.check_connection() {
            return Err(Error { message: format!("{}; the action may have taken effect", gone.message), ..gone });
        }
        let mut happenings = self.context.take_happenings();
        happenings.retain(|happening| {
            let failure = match happening {
                Happening::Refused { top: true, error } => error.clone(),
                Happening::LoadFailed { url, reason } if result.is_ok() => Tab::load_error(url, reason),
                Happening::LoadFailed { .. } => return false,
                Happening::Crashed => Error::new(ErrorCode::PageGone, "the tab crashed").hint("go to the page again"),
                // What the action would have advised needs the page.
                Happening::GivenUp => {
                    let before = result.as_ref().map_or_else(|error| &error.message, |outcome| &outcome.message);
                    let error = Error::new(ErrorCode::Timeout, format!("{before}; {happening}"));
                    result = Err(error.hint("go to a page again"));
                    return false;
                }
                _ => return true,
            };
            result = Err(match &result {
                Ok(outcome) => Error { message: format!("{}, but {}", outcome.message, failure.message), ..failure },
                Err(_) => failure,
            });
            false
        });
        self.page.take_in(happenings).await.into_iter().for_each(|event| self.page.report(event));
        result.map_err(|error| self.context.blame_proxy(error))
    }
}

impl Drop for Act {
    fn drop(&mut self) {
        // An abandoned action's load would go on, and be redirected, after its caller's guards have been lifted.
        if !self.state.lock().concluded && self.may_load {
            self.context.tabs().iter().for_each(Tab::stop_loading);
        }
        self.context.end_action();
    }
}
