//! Putting all that sites store into a context, and taking it out.
//!
//! An origin's storage is reached through a hidden tab that is shown an empty page of that origin, with no request
//! sent. That takes a process, so it is restored only when the context is about to load something from there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::{page, target};
use civetta_core::{Cookie, Error, ErrorCode, Result, SiteState, origin_of};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::cdp::{Channel, decode};
use crate::document::outcome_of;
use crate::tracking::Tracker;
use crate::{Context, Tab, script};

const STORAGE_PATIENCE: Duration = Duration::from_secs(30);
/// For a tab whose page may be stuck.
const TAB_PATIENCE: Duration = Duration::from_secs(5);
const MOST_CLOSED_TABS: usize = 10;

type Items = BTreeMap<String, String>;

/// The storage that has not been put into the browser yet.
#[derive(Default)]
pub(crate) struct Waiting(tokio::sync::Mutex<SiteState>);

#[derive(Deserialize)]
struct Stored {
    local: Items,
    databases: Items,
}

impl Context {
    /// The origins of all the documents that it has shown.
    pub fn visited_origins(&self) -> Vec<Url> {
        self.tracker.state().visited.keys().cloned().collect()
    }

    /// For a context that has loaded nothing yet. Returns the cookies that the browser would not take.
    pub async fn restore<'a>(&self, state: &'a SiteState) -> Result<Vec<&'a Cookie>> {
        *self.tracker.waiting.0.lock().await = SiteState { cookies: Vec::new(), ..state.clone() };
        if !state.local_storage.is_empty() || !state.indexed_db.is_empty() {
            self.intercept_loads(true).await;
        }
        let tab = self.tab().await?;
        for (origin, items) in &state.session_storage {
            tab.restore_session_storage(origin, items).await?;
        }
        self.set_cookies(&state.cookies).await
    }

    /// All that sites have stored, with what was restored and never needed.
    pub async fn site_state(&self) -> Result<SiteState> {
        let mut state = self.tracker.waiting.0.lock().await.clone();
        for tab in self.tabs() {
            let Ok(document) = tab.document() else { continue };
            let reading = tokio::time::timeout(TAB_PATIENCE, document.call::<Items>("readSessionStorage", json!([])));
            if let Ok(Ok(items)) = reading.await {
                state.session_storage.insert(origin_of(document.origin()), items);
            }
        }
        let visited: BTreeSet<_> =
            self.tracker.state().visited.iter().filter(|(_, is_own)| **is_own).map(|(url, _)| origin_of(url)).collect();
        // What is still waiting was never loaded: an error page was shown in its place.
        let visited = visited.into_iter().filter(|origin| origin.starts_with("http"));
        let visited: Vec<_> = visited
            .filter(|own| !state.local_storage.contains_key(own) && !state.indexed_db.contains_key(own))
            .collect();
        if !visited.is_empty() {
            let hidden = self.hidden_tab().await?;
            for origin in visited {
                let Stored { local, databases } = hidden.run(&origin, "read", json!([])).await?;
                state.local_storage.insert(origin.clone(), local);
                state.indexed_db.insert(origin, databases);
            }
        }
        for storage in [&mut state.local_storage, &mut state.session_storage, &mut state.indexed_db] {
            storage.retain(|_, items| !items.is_empty());
        }
        Ok(SiteState { cookies: self.cookies().await?, ..state })
    }

    /// The browser makes none once a person has closed all other tabs, and they may close the one opened for that too.
    async fn hidden_tab(&self) -> Result<HiddenTab> {
        let open = async || {
            self.tab().await?;
            HiddenTab::open(&self.tracker).await
        };
        for _ in 1..MOST_CLOSED_TABS {
            if let Ok(hidden) = open().await {
                return Ok(hidden);
            }
        }
        open().await
    }
}

impl Tracker {
    /// Called while the request for a document is held.
    pub(crate) async fn restore_storage_for(&self, url: &Url) -> Result<()> {
        let (origin, mut waiting) = (origin_of(url), self.waiting.0.lock().await);
        let stored = [&waiting.local_storage, &waiting.indexed_db].map(|storage| storage.get(&origin));
        if stored.iter().any(Option::is_some) {
            let arguments = json!(stored.map(|items| items.cloned().unwrap_or_default()));
            HiddenTab::open(self).await?.run::<()>(&origin, "write", arguments).await?;
            waiting.local_storage.remove(&origin);
            waiting.indexed_db.remove(&origin);
            self.state().visited.extend(Url::parse(&origin).map(|origin| (origin, true)));
        }
        Ok(())
    }
}

impl Tab {
    /// Only a script in the tab itself can reach this storage. It is taken away once it has run, or it would bring
    /// back what the site clears.
    async fn restore_session_storage(&self, origin: &str, items: &Items) -> Result<()> {
        let source = format!("({}).writeSession({}, {})", script::storage(), json!(origin), json!(items));
        let adding = self.channel.send(page::AddScriptToEvaluateOnNewDocumentParams {
            world_name: Some("civetta-storage".to_owned()),
            ..page::AddScriptToEvaluateOnNewDocumentParams::new(source)
        });
        let script = adding.read::<page::AddScriptToEvaluateOnNewDocumentReturns>().await?.identifier;
        let (tracker, mut changes) = (Arc::downgrade(&self.tracker), self.tracker.subscribe());
        let (channel, id, origin) = (self.channel.clone(), self.id.clone(), origin.to_owned());
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let Some(tracker) = tracker.upgrade() else { return };
                let shown = tracker.state().tab(&id).map(|tab| origin_of(tab.main().document.origin()));
                if shown.as_ref() == Some(&origin) {
                    channel.send(page::RemoveScriptToEvaluateOnNewDocumentParams::new(script));
                    tracker.waiting.0.lock().await.session_storage.remove(&origin);
                    return;
                }
            }
        });
        Ok(())
    }
}

struct HiddenTab {
    root: Channel,
    channel: Channel,
    id: target::TargetId,
}

impl HiddenTab {
    async fn open(tracker: &Tracker) -> Result<Self> {
        let root = tracker.root.clone();
        let params = json!({"url": "about:blank", "browserContextId": tracker.context_id, "hidden": true});
        let id = root.send_raw("Target.createTarget", params).read::<target::CreateTargetReturns>().await?.target_id;
        let attaching = root.send(target::AttachToTargetParams { target_id: id.clone(), flatten: Some(true) });
        let channel = root.sibling(attaching.read::<target::AttachToTargetReturns>().await?.session_id.as_ref());
        let own = channel.clone();
        channel.listen(move |method, params| {
            if let ("Fetch.requestPaused", Ok(request)) = (method, decode::<Value>(params)) {
                let headers = [json!({"name": "content-type", "value": "text/html"})];
                let answer = json!({"requestId": request["requestId"], "responseCode": 200, "responseHeaders": headers, "body": ""});
                own.send_raw("Fetch.fulfillRequest", answer);
            }
        });
        let tab = Self { root, channel, id };
        tab.channel.send_raw("Network.enable", json!({}));
        tab.channel.send_raw("Network.setBypassServiceWorker", json!({"bypass": true}));
        tab.channel.send_raw("Fetch.enable", json!({})).done().await?;
        tab.channel.send(page::GetFrameTreeParams {}).done().await.map(|()| tab)
    }

    /// Calls a function of `page/storage.js` in a document of this origin.
    async fn run<T: serde::de::DeserializeOwned>(&self, origin: &str, function: &str, arguments: Value) -> Result<T> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorCode::BrowserFailed, format!("could not {function} the storage of {origin}: {cause}"))
        };
        let running = async {
            self.channel.send(page::NavigateParams::new(format!("{origin}/"))).done().await?;
            let expression = format!("({}).{function}({}, ...{arguments})", script::storage(), json!(origin));
            let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
            outcome_of(self.channel.send_raw("Runtime.evaluate", params)).await
        };
        let result = tokio::time::timeout(STORAGE_PATIENCE, running).await.map_err(|cause| failed(&cause))?;
        serde_json::from_value(result.map_err(|error| failed(&error.message))?.value).map_err(|_| failed(&"bad answer"))
    }
}

impl Drop for HiddenTab {
    fn drop(&mut self) {
        self.root.send(target::CloseTargetParams::new(self.id.clone()));
        self.channel.close();
    }
}
