//! Sessions that are started ahead of need. Only ones that differ in nothing but their viewport can be, and each start
//! of such a one makes another like it, so the pool follows what callers ask for.

use std::collections::VecDeque;

use civetta_session::Session;
use parking_lot::Mutex;

use crate::server::Server;

#[derive(Default)]
pub struct Warm(Mutex<VecDeque<Session>>);

impl Warm {
    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl Server {
    pub(crate) fn warm_up(&self) {
        (0..self.options().warm_sessions).for_each(|_| self.add_warm(self.host().options().session.viewport));
    }

    /// A session that nobody has used, which may still be starting.
    pub(super) fn plain_session(&self, viewport: (u32, u32)) -> Session {
        let mut warm = self.0.sessions.warm.0.lock();
        warm.retain(Session::is_alive);
        let found = warm.iter().position(|session| session.options().viewport == viewport);
        let found = found.and_then(|index| warm.remove(index));
        self.metrics().sessions_warm.set(warm.len() as i64);
        found.unwrap_or_else(|| self.host().session_with(self.plain_options(viewport)))
    }

    pub(super) fn add_warm(&self, viewport: (u32, u32)) {
        let room = usize::from(self.options().warm_sessions);
        if room == 0 {
            return;
        }
        let session = self.host().session_with(self.plain_options(viewport));
        let mut warm = self.0.sessions.warm.0.lock();
        if warm.len() >= room {
            warm.pop_front();
        }
        warm.push_back(session.clone());
        self.metrics().sessions_warm.set(warm.len() as i64);
        tokio::spawn(self.0.closing.clone().run_until_cancelled_owned(async move {
            if let Err(error) = session.start().await {
                tracing::error!("no session could be started ahead of need: {error}");
            }
        }));
    }
}
