//! The cap on sessions. Each has a place under it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use civetta_core::{Error, ErrorCode, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::server::http::Describe;
use crate::server::{Server, ServerOptions};

pub type Place = OwnedSemaphorePermit;

pub(super) struct Places {
    free: Arc<Semaphore>,
    /// As many may wait as may be open.
    line: Semaphore,
}

/// The place that was found for a request before its handler ran, if one was.
pub struct Reserved(pub Option<Place>);

impl Places {
    pub fn new(options: &ServerOptions) -> Self {
        let places = || Semaphore::new(options.max_sessions.into());
        Self { free: Arc::new(places()), line: places() }
    }
}

impl Server {
    pub(in crate::server) fn free_place(&self) -> Option<Place> {
        self.0.sessions.places.free.clone().try_acquire_owned().ok()
    }

    /// Keeps no place, so callers that wait for one come before the queue's jobs.
    pub(in crate::server) async fn until_room(&self) {
        drop(self.0.sessions.places.free.acquire().await);
    }

    /// After a short wait if need be.
    pub(super) async fn place_for_session(&self) -> Result<Place> {
        let Places { free, line } = &self.0.sessions.places;
        let waiting = async {
            if let Some(place) = self.free_place() {
                return Some(place);
            }
            let _in_line = line.try_acquire().ok()?;
            let patience = Duration::from_secs(self.options().queue_seconds.into());
            tokio::time::timeout(patience, free.clone().acquire_owned()).await.ok()?.ok()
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

impl FromRequestParts<Server> for Reserved {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &Server) -> Result<Self, Infallible> {
        Ok(Self(parts.extensions.remove::<Arc<Place>>().and_then(Arc::into_inner)))
    }
}

impl Describe for Reserved {}
