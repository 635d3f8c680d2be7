//! The sessions of one MCP client.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{Error, ErrorCode, Host, Result, Session, SessionOptions};

const MOST_SESSIONS: usize = 20;

/// Where a client's sessions come from.
#[async_trait]
pub trait Lender: Send + Sync {
    async fn lend(&self) -> Result<Session>;

    /// Turns the host's options into ones that offer the same actions as its sessions do.
    fn adjust(&self, _options: &mut SessionOptions) {}

    /// Ends a session that it lent.
    async fn take_back(&self, session: &Session) -> Result<()>;

    /// Hears that the client has gone, and is about to drop this session.
    fn let_go(&self, _session: &Session) {}
}

pub(super) struct Sessions {
    pub lender: Arc<dyn Lender>,
    /// Held while one is borrowed, so that two calls at once do not each get a first session.
    borrowing: tokio::sync::Mutex<()>,
    /// The last is the current one.
    open: Mutex<Vec<Session>>,
    ended: CancellationToken,
}

impl Sessions {
    pub fn new(lender: Arc<dyn Lender>) -> Self {
        Self { lender, borrowing: Default::default(), open: Mutex::default(), ended: CancellationToken::new() }
    }

    /// Is cancelled when the client has gone.
    pub fn ended(&self) -> CancellationToken {
        self.ended.clone()
    }

    /// A new session, which becomes the current one.
    pub async fn start(&self) -> Result<Session> {
        let _alone = self.borrowing.lock().await;
        if self.open.lock().iter().filter(|session| session.is_alive()).count() >= MOST_SESSIONS {
            return Err(
                Error::new(ErrorCode::LimitExceeded, format!("{MOST_SESSIONS} sessions are open")).hint("stop one")
            );
        }
        self.borrow().await
    }

    /// The session with this ID, or else the current one, which is made if there is none and replaced if it has died.
    pub async fn for_use(&self, id: Option<&str>, notes: &mut Vec<String>) -> Result<Session> {
        if id.is_some() {
            return self.find(id);
        }
        let _alone = self.borrowing.lock().await;
        match self.find(None) {
            Ok(current) if current.is_alive() => Ok(current),
            Ok(dead) => {
                let new = self.borrow().await?;
                self.open.lock().retain(|other| other.id() != dead.id());
                notes.push(Session::REPLACED.to_owned());
                Ok(new)
            }
            Err(_) => self.borrow().await,
        }
    }

    async fn borrow(&self) -> Result<Session> {
        let session = self.lender.lend().await?;
        Ok(self.open.lock().push_mut(session).clone())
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
        self.lender.take_back(&session).await.map(|()| session)
    }

    pub fn all(&self) -> Vec<Session> {
        self.open.lock().clone()
    }
}

#[async_trait]
impl Lender for Host {
    async fn lend(&self) -> Result<Session> {
        Ok(self.session_with(SessionOptions { for_model: true, ..self.options().session.clone() }))
    }

    async fn take_back(&self, session: &Session) -> Result<()> {
        session.finish().await
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.ended.cancel();
        self.open.get_mut().iter().for_each(|session| self.lender.let_go(session));
    }
}
