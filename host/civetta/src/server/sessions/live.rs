//! A session from its start to its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use civetta_core::Result;
use civetta_session::{Page, Session, SharedBrowser, Step, Witness};
use futures::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, OwnedSemaphorePermit};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::recording::Recorder;
use super::stage::Stage;
use crate::server::Server;
use crate::server::wire::{CloseReason, SessionInfo, SessionStatus};

/// How long the end of a session waits for its agent to stop, and again for the action in progress.
const END_PATIENCE: Duration = Duration::from_secs(5);
pub(super) const CUT_OFF: &str = "its node was cut off from the fleet";

pub struct Live {
    server: Server,
    owner: String,
    session: Session,
    /// As at the start.
    info: SessionInfo,
    own_browser: Option<SharedBrowser>,
    place: Mutex<Option<OwnedSemaphorePermit>>,
    usage: Arc<Usage>,
    ending: CancellationToken,
    ended: OnceCell<SessionInfo>,
    /// Held by the agent that runs in it.
    pub agent_seat: Arc<tokio::sync::Mutex<()>>,
    pub stage: Stage,
    pub solving: crate::server::routes::Solving,
}

pub(super) struct Started {
    pub session: Session,
    pub info: SessionInfo,
    pub own_browser: Option<SharedBrowser>,
    pub place: OwnedSemaphorePermit,
    pub idle_limit: Duration,
    pub total_limit: Duration,
}

/// Hears of everything that is done in the session, by whichever way in.
struct Usage {
    last: Mutex<(Instant, Timestamp)>,
    holders: AtomicUsize,
    recorder: Arc<Recorder>,
}

/// While there is one, the session is not idle.
pub struct Hold(Arc<Usage>);

impl Live {
    pub(super) async fn begin(server: &Server, owner: &str, started: Started) -> Result<Arc<Self>> {
        server.records().save(owner, &started.info).await?;
        Ok(Self::open(server, owner, started))
    }

    pub(super) fn open(server: &Server, owner: &str, started: Started) -> Arc<Self> {
        let Started { session, info, own_browser, place, idle_limit, total_limit } = started;
        let usage = Arc::new(Usage {
            last: Mutex::new((Instant::now(), info.created_at)),
            holders: AtomicUsize::new(0),
            recorder: Recorder::start(server, owner, session.id(), info.recording),
        });
        session.set_witness(usage.clone());
        let live = Arc::new(Self {
            server: server.clone(),
            owner: owner.to_owned(),
            session,
            info,
            own_browser,
            place: Mutex::new(Some(place)),
            usage,
            ending: CancellationToken::new(),
            ended: OnceCell::new(),
            agent_seat: Arc::default(),
            stage: Stage::new(),
            solving: Default::default(),
        });
        server.0.sessions.live.lock().insert(live.session.id().to_owned(), live.clone());
        server.metrics().sessions_active.inc();
        tracing::info!(session = live.session.id(), "session started");
        tokio::spawn(live.clone().watch(idle_limit, Instant::now() + total_limit));
        live
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn recorder(&self) -> &Recorder {
        &self.usage.recorder
    }

    /// Is cancelled as soon as the session begins to end.
    pub fn ending(&self) -> &CancellationToken {
        &self.ending
    }

    pub fn info(&self) -> SessionInfo {
        SessionInfo {
            last_accessed_at: self.usage.last.lock().1,
            duration: Timestamp::now().duration_since(self.info.created_at).as_secs_f64().max(0.0),
            url: self.session.url().into(),
            ..self.info.clone()
        }
    }

    pub fn touch(&self) {
        self.usage.lent();
    }

    pub fn hold(&self) -> Hold {
        self.usage.holders.fetch_add(1, Ordering::Relaxed);
        Hold(self.usage.clone())
    }

    /// Waits for the page, which one caller has at a time.
    pub async fn page(&self) -> Result<(Page, Hold)> {
        let hold = self.hold();
        Ok((self.session.page().await?, hold))
    }

    /// Ends its browser at once, and with it all the other sessions in that.
    pub async fn end_browser(&self) {
        self.session.end_browser().await;
    }

    /// The first reason given is the one that stands.
    pub async fn end(&self, reason: CloseReason) -> SessionInfo {
        self.ended.get_or_init(|| self.finish(reason)).await.clone()
    }

    async fn finish(&self, reason: CloseReason) -> SessionInfo {
        self.ending.cancel();
        let _seat = timeout(END_PATIENCE, self.agent_seat.lock()).await;
        let _ = timeout(END_PATIENCE, async {
            drop(self.session.page().await);
            self.usage.recorder.catch_up(&self.session).await;
        })
        .await;
        let mut info = SessionInfo { close_reason: Some(reason), closed_at: Some(Timestamp::now()), ..self.info() };
        info.status = match reason {
            CloseReason::IdleTimeout | CloseReason::MaxDuration => SessionStatus::TimedOut,
            CloseReason::Error if !self.session.is_alive() => SessionStatus::Error,
            _ => SessionStatus::Closed,
        };
        info.error = match reason {
            CloseReason::Error if !self.session.is_alive() => Some("its browser died".to_owned()),
            CloseReason::Unknown => Some("the server was shut down".to_owned()),
            _ => None,
        };
        if let Err(error) = self.session.finish().await {
            (info.status, info.error) = (SessionStatus::Error, Some(error.message));
        }
        if self.server.is_cut_off() {
            (info.status, info.close_reason, info.error) =
                (SessionStatus::Error, Some(CloseReason::Error), Some(CUT_OFF.to_owned()));
        }
        if let Some(browser) = &self.own_browser {
            browser.close().await;
        }
        self.usage.recorder.finish().await;
        if let Err(error) = self.session.identity().files(self.session.id()).drop_working_copy().await {
            tracing::warn!("{}", error.message);
        }
        // A step may hold what became a secret only after it was stored.
        let rewritten: Vec<_> =
            self.session.scrubber().into_iter().flat_map(|_| self.session.history(0)).enumerate().collect();
        let records = self.server.records();
        let steps_saved = if rewritten.is_empty() {
            Ok(())
        } else {
            records.add_steps(&self.owner, &info.session_id, &rewritten).await
        };
        if let Err(error) = records.save(&self.owner, &info).await.and(steps_saved) {
            tracing::error!(session = info.session_id, "the session's end was not recorded: {}", error.message);
            let failure = format!("the session has ended, but its record is incomplete: {}", error.message);
            (info.status, info.error) = (SessionStatus::Error, info.error.or(Some(failure)));
        }
        self.server.0.sessions.live.lock().remove(&info.session_id);
        self.place.lock().take();
        self.server.metrics().session_ended(reason);
        tracing::info!(session = info.session_id, %reason, "session ended");
        civetta_platform::process::release_memory();
        info
    }

    async fn watch(self: Arc<Self>, idle_limit: Duration, deadline: Instant) {
        let idleness = async {
            loop {
                let is_held = self.usage.holders.load(Ordering::Relaxed) > 0;
                let since = if is_held { Instant::now() } else { self.usage.last.lock().0 };
                if since.elapsed() >= idle_limit {
                    return;
                }
                sleep_until(since + idle_limit).await;
            }
        };
        let reason = tokio::select! {
            biased;
            () = self.ending.cancelled() => return,
            // Only whoever opened an adopted session closes it behind the server's back.
            () = self.session.until_dead() => if self.session.is_closed() { CloseReason::Manual } else { CloseReason::Error },
            () = sleep_until(deadline) => CloseReason::MaxDuration,
            () = idleness => CloseReason::IdleTimeout,
        };
        self.end(reason).await;
    }
}

impl Witness for Usage {
    fn lent(&self) {
        *self.last.lock() = (Instant::now(), Timestamp::now());
    }

    fn picturing<'a>(&'a self, page: &'a Page) -> BoxFuture<'a, ()> {
        Box::pin(self.recorder.hold_still(page.session()))
    }

    fn acting(&self, page: &Page, action: &serde_json::Value) {
        self.recorder.before(page, action);
    }

    fn stepped(&self, page: &Page, number: usize, step: &Step) {
        self.lent();
        self.recorder.record(page, number, step);
    }

    fn pictured(&self, jpeg: &[u8]) {
        self.recorder.adopt(jpeg);
    }

    fn observed(&self, page: &Page, text: &str) {
        self.recorder.note_seen(page.session(), text);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.lent();
        self.0.holders.fetch_sub(1, Ordering::Relaxed);
    }
}
