//! The sessions of one MCP client.

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{Error, ErrorCode, Host, Result, Session, SessionOptions};

const MOST_SESSIONS: usize = 20;

pub(super) struct Sessions {
    host: Host,
    /// The last is the current one.
    open: Mutex<Vec<Session>>,
    ended: CancellationToken,
}

impl Sessions {
    pub fn new(host: Host) -> Self {
        Self { host, open: Mutex::default(), ended: CancellationToken::new() }
    }

    /// Is cancelled when the client has gone.
    pub fn ended(&self) -> CancellationToken {
        self.ended.clone()
    }

    /// A new session, which becomes the current one.
    pub fn start(&self) -> Result<Session> {
        let mut open = self.open.lock();
        if open.len() >= MOST_SESSIONS {
            return Err(
                Error::new(ErrorCode::LimitExceeded, format!("{MOST_SESSIONS} sessions are open")).hint("stop one")
            );
        }
        Ok(open.push_mut(self.new_session()).clone())
    }

    /// The session with this ID, or else the current one, which is made if there is none and replaced if it has died.
    pub fn for_use(&self, id: Option<&str>, notes: &mut Vec<String>) -> Result<Session> {
        if id.is_some() {
            return self.find(id);
        }
        let mut open = self.open.lock();
        if open.pop_if(|current| !current.is_alive()).is_some() {
            notes.push(
                "note: the session had died, so a new one has taken its place, without its pages and cookies"
                    .to_owned(),
            );
            open.push(self.new_session());
        } else if open.is_empty() {
            open.push(self.new_session());
        }
        Ok(open[open.len() - 1].clone())
    }

    /// The session with this ID, or else the current one.
    pub fn find(&self, id: Option<&str>) -> Result<Session> {
        let found = self.open.lock().iter().rfind(|session| id.is_none_or(|id| session.id() == id)).cloned();
        found.ok_or_else(|| {
            Error::new(ErrorCode::NotFound, "there is no such session").hint("list the sessions, or start one")
        })
    }

    pub async fn stop(&self, id: Option<&str>) -> Result<Session> {
        let session = self.find(id)?;
        self.open.lock().retain(|other| other.id() != session.id());
        session.finish().await.map(|()| session)
    }

    /// Costs nothing until it is used.
    pub fn new_session(&self) -> Session {
        self.host.session_with(SessionOptions { for_model: true, ..self.host.options().session.clone() })
    }

    pub fn all(&self) -> Vec<Session> {
        self.open.lock().clone()
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}
