//! The server's sessions. `start` turns a request into a [`Live`] one, which has an owner, a place under the cap, a
//! `recording`, and a watchdog that ends it when its time is up.

mod live;
pub mod recording;
mod stage;
mod start;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Session, Step};
use futures::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use self::live::Live;
use self::live::Started;
use super::access::Caller;
use super::http::not_found;
use super::wire::{CloseReason, SessionInfo};
use super::{Server, ServerOptions};

pub struct Sessions {
    live: Mutex<HashMap<String, Arc<Live>>>,
    places: Arc<Semaphore>,
    /// As many may wait as may be open.
    queue: Semaphore,
}

impl Sessions {
    pub fn new(options: &ServerOptions) -> Self {
        let places = || Semaphore::new(options.max_sessions.into());
        Self { live: Mutex::default(), places: Arc::new(places()), queue: places() }
    }
}

impl Server {
    /// The caller's session, which must be open. This counts as using it.
    pub(crate) async fn session(&self, caller: &Caller, id: &str) -> Result<Arc<Live>> {
        if let Some(live) = self.open_session(caller, id) {
            if live.session().is_alive() && !live.ending().is_cancelled() {
                live.touch();
                return Ok(live);
            }
            live.end(CloseReason::Error).await;
        }
        let info = self.session_info(caller, id).await?;
        let why = match (info.close_reason, info.error) {
            (_, Some(error)) => error,
            (Some(CloseReason::IdleTimeout), _) => "it was unused for longer than `idle_timeout_minutes`".to_owned(),
            (Some(CloseReason::MaxDuration), _) => "it reached `max_duration_minutes`".to_owned(),
            _ => "it was stopped".to_owned(),
        };
        Err(Error::new(ErrorCode::SessionClosed, format!("the session is already closed: {why}"))
            .hint("start a new one"))
    }

    pub(crate) fn open_session(&self, caller: &Caller, id: &str) -> Option<Arc<Live>> {
        self.0.sessions.live.lock().get(id).filter(|live| live.owner() == caller.owner && caller.may_see(id)).cloned()
    }

    /// Open or not.
    pub(crate) async fn session_info(&self, caller: &Caller, id: &str) -> Result<SessionInfo> {
        match self.open_session(caller, id) {
            Some(live) => Ok(live.info()),
            None if caller.may_see(id) => self.records().get(&caller.owner, id).await,
            None => Err(not_found("session", id)),
        }
    }

    /// The steps of a session, open or not, those inside plugins' tools included.
    pub(crate) async fn session_history(&self, caller: &Caller, id: &str) -> Result<Vec<Step>> {
        if let Some(live) = self.open_session(caller, id) {
            return Ok(live.session().history(0));
        }
        self.session_info(caller, id).await?;
        self.records().steps(&caller.owner, id).await
    }

    pub(super) async fn end_all_sessions(&self) {
        join_all(self.all_open_sessions().iter().map(|live| live.end(CloseReason::Unknown))).await;
    }

    pub(super) fn all_open_sessions(&self) -> Vec<Arc<Live>> {
        self.0.sessions.live.lock().values().cloned().collect()
    }

    /// Takes in a session that was opened elsewhere, with no time limit, if there is room. Its record is not yet saved.
    pub(super) fn adopt(&self, session: &Session) -> Option<Arc<Live>> {
        let place = self.0.sessions.places.clone().try_acquire_owned().ok()?;
        let (info, never) =
            (SessionInfo { recording: true, ..SessionInfo::begun(session) }, Duration::from_hours(1 << 20));
        let started =
            Started { session: session.clone(), info, own_browser: None, place, idle_limit: never, total_limit: never };
        Some(Live::open(self, &Caller::admin().owner, started))
    }

    /// Removes the sessions that ended longer ago than they are kept, with their recordings and files.
    pub(super) async fn remove_expired(&self) -> Result<()> {
        for (owner, id) in self.records().ended_before(Timestamp::now() - self.options().retention).await? {
            let files = self.host().identity().of(&owner).files(&id);
            for file in files.list().await? {
                files.remove(&file.id).await?;
            }
            let _ = tokio::fs::remove_dir(files.folder()?).await;
            let folder = recording::folder(self.host().home(), &id);
            match tokio::fs::remove_dir_all(&folder).await {
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::io(format!("remove {}", folder.display()), cause));
                }
                _ => self.records().forget(&id).await?,
            }
        }
        Ok(())
    }

    /// A place under the cap, after a short wait if need be.
    async fn place_for_session(&self) -> Result<OwnedSemaphorePermit> {
        let Sessions { places, queue, .. } = &self.0.sessions;
        let waiting = async {
            if let Ok(place) = places.clone().try_acquire_owned() {
                return Some(place);
            }
            let _in_queue = queue.try_acquire().ok()?;
            let patience = Duration::from_secs(self.options().queue_seconds.into());
            tokio::time::timeout(patience, places.clone().acquire_owned()).await.ok()?.ok()
        };
        self.0.closing.run_until_cancelled(waiting).await.flatten().ok_or_else(|| {
            self.metrics().sessions_refused.inc();
            let message =
                format!("the server has no room: at most {} sessions may be open", self.options().max_sessions);
            Error::new(ErrorCode::Overloaded, message)
                .hint("stop one or try again later; the operator can raise --max-sessions")
        })
    }
}
