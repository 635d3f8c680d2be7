//! An outside client, such as Playwright, on the host's own connection. It gets a protocol session of its own on the
//! browser, and everything to and from it goes through a [`Filter`].

use std::sync::{Arc, Weak};

use civetta_core::Result;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::filter::{Effect, Filter};
use super::{Channel, Connection};
use crate::Context;

/// A client that falls this many messages behind is dropped.
const LONGEST_QUEUE: usize = 50_000;

/// A DevTools connection to one context. Dropping it detaches the client, and leaves the tabs open.
pub struct Relay {
    link: Arc<Link>,
    incoming: mpsc::Receiver<String>,
    browser: Channel,
    session: String,
}

pub(super) struct Link {
    connection: Weak<Connection>,
    filter: Mutex<Filter>,
    to_client: Mutex<Option<mpsc::Sender<String>>>,
}

impl Context {
    pub async fn relay(&self) -> Result<Relay> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Attached {
            session_id: String,
        }
        // Clients take the first tab without looking whether there is one.
        self.tab().await?;
        let browser = self.tracker.root.clone();
        let attaching = browser.send_raw("Target.attachToBrowserTarget", json!({}));
        let session = attaching.read::<Attached>().await?.session_id;
        let filter = Filter::new(&self.tracker.context_id, &session, self.tabs().into_iter().map(|tab| tab.id));
        let (sender, incoming) = mpsc::channel(LONGEST_QUEUE);
        let connection = Arc::downgrade(&browser.connection);
        let link = Arc::new(Link { connection, filter: Mutex::new(filter), to_client: Mutex::new(Some(sender)) });
        link.apply(vec![Effect::Follow(session.clone())]);
        Ok(Relay { link, incoming, browser, session })
    }
}

impl Relay {
    /// Takes one message from the client.
    pub fn send(&self, message: &str) {
        let effects = self.link.filter.lock().client_sent(serde_json::from_str(message).unwrap_or_default());
        self.link.apply(effects);
    }

    /// The next message for the client, until the connection is over.
    pub async fn receive(&mut self) -> Option<String> {
        self.incoming.recv().await
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let sessions = self.link.filter.lock().sessions().cloned().map(Effect::Unfollow).collect();
        self.link.apply(sessions);
        self.browser.send_raw("Target.detachFromTarget", json!({"sessionId": self.session}));
    }
}

impl Link {
    pub(super) fn receive(self: &Arc<Self>, session: &str, id: Option<u64>, method: &str, message: &[u8]) {
        let mut filter = self.filter.lock();
        if filter.passes(session, id, method) {
            return self.deliver(String::from_utf8_lossy(message).into_owned());
        }
        let effects = serde_json::from_slice(message).map(|message| filter.browser_sent(message));
        drop(filter);
        self.apply(effects.unwrap_or_else(|_| vec![Effect::HangUp]));
    }

    pub(super) fn hang_up(&self) {
        self.to_client.lock().take();
    }

    fn apply(self: &Arc<Self>, effects: Vec<Effect>) {
        let Some(connection) = self.connection.upgrade() else { return self.hang_up() };
        for effect in effects {
            match effect {
                Effect::ToBrowser(message) => _ = connection.outgoing.send(message.to_string()),
                Effect::ToClient(message) => self.deliver(message.to_string()),
                Effect::Follow(session) => _ = connection.relayed.lock().insert(session, self.clone()),
                Effect::Unfollow(session) => _ = connection.relayed.lock().remove(&session),
                Effect::HangUp => self.hang_up(),
            }
        }
    }

    fn deliver(&self, message: String) {
        self.to_client.lock().take_if(|sender| sender.try_send(message).is_err());
    }
}
