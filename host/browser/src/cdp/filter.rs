//! Decides what an outside client may send and see, so that one context looks like the whole browser. It does no I/O.

use std::collections::HashSet;

use serde_json::{Value, json};

/// Domains that reach beyond one page, whichever target they are sent to. Only the commands named below pass.
const WIDE_DOMAINS: &[&str] =
    &["Browser", "Cast", "Extensions", "Memory", "PWA", "SystemInfo", "Target", "Tethering", "Tracing"];

pub(crate) struct Filter {
    context: String,
    /// The protocol session that the client takes for the browser itself.
    root: String,
    sessions: HashSet<String>,
    /// Those that are attached to the browser itself.
    browsers: HashSet<String>,
    /// Those that have gone stay, since each session that discovers targets is told of their end by itself.
    targets: HashSet<String>,
    /// The commands whose answers name targets, by session and number.
    listings: HashSet<(String, i64)>,
}

/// What to do about a message.
#[derive(Debug, PartialEq)]
pub(crate) enum Effect {
    ToBrowser(Value),
    ToClient(Value),
    /// The browser's messages on this session are for the client.
    Follow(String),
    Unfollow(String),
    HangUp,
}

/// A client's commands have lower numbers than this, and the host's have higher ones. The browser answers a command
/// for a session that has just ended outside that session, where the two must not be confused.
pub(super) const OUR_COMMAND: i64 = 1 << 28;

impl Filter {
    pub fn new(context: &str, root: &str, tabs: impl IntoIterator<Item = String>) -> Self {
        Self {
            context: context.to_owned(),
            root: root.to_owned(),
            sessions: HashSet::from([root.to_owned()]),
            browsers: HashSet::from([root.to_owned()]),
            targets: tabs.into_iter().collect(),
            listings: HashSet::new(),
        }
    }

    pub fn sessions(&self) -> impl Iterator<Item = &String> {
        self.sessions.iter()
    }

    /// Whether a message from the browser can go to the client unread, as most do.
    pub fn passes(&self, session: &str, id: Option<u64>, method: &str) -> bool {
        !self.browsers.contains(session)
            && !method.starts_with("Target.")
            && self.listings.is_empty()
            && id != Some(OUR_COMMAND as u64)
    }

    pub fn client_sent(&mut self, message: Value) -> Vec<Effect> {
        let id = message["id"].as_i64().filter(|id| (0..OUR_COMMAND).contains(id));
        let (Some(id), Some(method)) = (id, message["method"].as_str()) else { return vec![Effect::HangUp] };
        let named = message["sessionId"].as_str().filter(|session| !session.is_empty());
        let answer = |key: &str, body: Value| {
            let mut answer = json!({"id": id, key: body});
            named.into_iter().for_each(|session| answer["sessionId"] = session.into());
            Effect::ToClient(answer)
        };
        let refuse = |code: i32, why: &str| vec![answer("error", json!({"code": code, "message": why}))];
        let session = named.unwrap_or(&self.root).to_owned();
        if !self.sessions.contains(&session) {
            return refuse(-32001, "Session with given id not found.");
        }
        let mut params = Some(&message["params"]).filter(|params| params.is_object()).cloned().unwrap_or(json!({}));
        let is_foreign = |key: &str, own: &HashSet<String>| {
            params.get(key).is_some_and(|id| id.as_str().is_none_or(|id| !own.contains(id)))
        };
        let domain = method.split('.').next().unwrap_or_default();
        let is_wide = WIDE_DOMAINS.contains(&domain);
        if is_wide && (is_foreign("targetId", &self.targets) || is_foreign("sessionId", &self.sessions)) {
            return refuse(-32602, "No target with given id found");
        }
        params.as_object_mut().map(|params| params.remove("browserContextId"));
        let on_browser = self.browsers.contains(&session);
        match method {
            "Target.attachToBrowserTarget" if on_browser => {}
            "Browser.close" => return vec![answer("result", json!({})), Effect::HangUp],
            // Downloads stay the session's.
            "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => return vec![answer("result", json!({}))],
            "Target.getBrowserContexts" => return vec![answer("result", json!({"browserContextIds": []}))],
            "Target.createBrowserContext" => {
                return refuse(-32000, "A session has one context: use browser.contexts[0], or start another session");
            }
            "Target.getTargets" => _ = self.listings.insert((session.clone(), id)),
            "Target.attachToTarget" | "Target.setAutoAttach" => params["flatten"] = true.into(),
            "Target.createTarget" => {
                params["browserContextId"] = self.context.as_str().into();
                self.listings.insert((session.clone(), id));
            }
            "Browser.grantPermissions" | "Browser.resetPermissions" | "Browser.setPermission" => {
                params["browserContextId"] = self.context.as_str().into();
            }
            "Storage.getCookies" | "Storage.setCookies" | "Storage.clearCookies" if on_browser => {
                params["browserContextId"] = self.context.as_str().into();
            }
            // Sent to a page, these act on the browser's default context, and take no other.
            "Storage.getCookies" | "Storage.setCookies" | "Storage.clearCookies" => {
                return refuse(-32000, &format!("send {method} to the browser, or use a page's Network domain"));
            }
            "Browser.getVersion"
            | "Browser.getWindowForTarget"
            | "Target.activateTarget"
            | "Target.closeTarget"
            | "Target.detachFromTarget"
            | "Target.getTargetInfo"
            | "Target.setDiscoverTargets" => {}
            _ if is_wide || on_browser => {
                return refuse(-32000, &format!("{method} would reach beyond this session"));
            }
            _ => {}
        }
        vec![Effect::ToBrowser(json!({"id": id, "method": method, "params": params, "sessionId": session}))]
    }

    pub fn browser_sent(&mut self, mut message: Value) -> Vec<Effect> {
        let session = message["sessionId"].as_str().unwrap_or_default().to_owned();
        let mut effects = Vec::new();
        if let Some(id) = message["id"].as_i64() {
            if id == OUR_COMMAND {
                return effects;
            }
            if self.listings.remove(&(session.clone(), id)) {
                // A client that has not asked for events hears of the tab that it made only here.
                self.targets.extend(message["result"]["targetId"].as_str().map(str::to_owned));
                if let Some(targets) = message.pointer_mut("/result/targetInfos").and_then(Value::as_array_mut) {
                    targets.retain(|info| self.admit(info));
                }
            }
        }
        let params = &message["params"];
        let text = |key: &str| params[key].as_str().unwrap_or_default().to_owned();
        let is_browser = params["targetInfo"]["type"] == "browser";
        let is_shown = match message["method"].as_str().unwrap_or_default() {
            "Target.attachedToTarget" if is_browser || self.admit(&params["targetInfo"]) => {
                self.browsers.extend(is_browser.then(|| text("sessionId")));
                self.sessions.insert(text("sessionId"));
                effects.push(Effect::Follow(text("sessionId")));
                true
            }
            "Target.attachedToTarget" => return release(&session, &text("sessionId")),
            "Target.detachedFromTarget" => {
                effects.push(Effect::Unfollow(text("sessionId")));
                self.sessions.remove(&text("sessionId"))
            }
            "Target.targetCreated" | "Target.targetInfoChanged" => self.admit(&params["targetInfo"]),
            "Target.targetCrashed" | "Target.targetDestroyed" => self.targets.contains(&text("targetId")),
            _ => true,
        };
        if session == self.root {
            message.as_object_mut().map(|message| message.remove("sessionId"));
        }
        effects.extend(is_shown.then_some(Effect::ToClient(message)));
        effects
    }

    /// Whether a target is in the context. From then on the client may name it.
    fn admit(&mut self, info: &Value) -> bool {
        let is_own = info["browserContextId"] == self.context;
        self.targets.extend(info["targetId"].as_str().filter(|_| is_own).map(str::to_owned));
        is_own
    }
}

/// Lets go of another context's target, which may be waiting for this client to let it run.
fn release(parent: &str, session: &str) -> Vec<Effect> {
    let command = |session: &str, method: &str, params: Value| {
        Effect::ToBrowser(json!({"id": OUR_COMMAND, "method": method, "params": params, "sessionId": session}))
    };
    vec![
        command(session, "Runtime.runIfWaitingForDebugger", json!({})),
        command(parent, "Target.detachFromTarget", json!({"sessionId": session})),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attached(context: &str, name: &str) -> Value {
        let params = json!({"sessionId": name, "targetInfo": {"targetId": name, "browserContextId": context}});
        json!({"method": "Target.attachedToTarget", "sessionId": "root", "params": params})
    }

    #[test]
    fn a_tab_that_the_client_made_is_its_own() {
        let mut filter = Filter::new("mine", "root", []);
        let attach = json!({"id": 9, "method": "Target.attachToTarget", "params": {"targetId": "new"}});
        assert!(matches!(filter.client_sent(attach.clone())[..], [Effect::ToClient(_)]));
        for answer in [json!({"id": 1, "error": {"code": -32000}}), json!({"id": 1, "result": {"targetId": "new"}})] {
            filter.client_sent(json!({"id": 1, "method": "Target.createTarget", "params": {"url": ""}}));
            let mut sent = answer.clone();
            sent["sessionId"] = "root".into();
            assert_eq!(filter.browser_sent(sent), [Effect::ToClient(answer)]);
        }
        assert!(matches!(filter.client_sent(attach)[..], [Effect::ToBrowser(_)]));

        for (session, target, shown) in [("root", "new", 1), ("second", "new", 1), ("root", "theirs", 0)] {
            let end = json!({"method": "Target.targetDestroyed", "sessionId": session, "params": {"targetId": target}});
            assert_eq!(filter.browser_sent(end).len(), shown, "{target} on {session}");
        }
    }

    #[test]
    fn other_contexts_are_neither_shown_nor_reached() {
        let mut filter = Filter::new("mine", "root", []);
        assert!(matches!(filter.browser_sent(attached("mine", "a"))[..], [Effect::Follow(_), Effect::ToClient(_)]));
        let released = filter.browser_sent(attached("theirs", "b"));
        assert!(released.iter().all(|effect| matches!(effect, Effect::ToBrowser(_))));

        for (session, method, params, passes) in [
            ("a", "Runtime.evaluate", json!({}), true),
            ("b", "Runtime.evaluate", json!({}), false),
            ("", "Target.attachToTarget", json!({"targetId": "a"}), true),
            ("", "Target.attachToTarget", json!({"targetId": "b"}), false),
            ("a", "Target.attachToTarget", json!({"targetId": "b"}), false),
            ("a", "Target.attachToBrowserTarget", json!({}), false),
            ("a", "Storage.getCookies", json!({}), false),
            ("a", "Tracing.start", json!({}), false),
            ("", "Fetch.enable", json!({}), false),
            ("", "Browser.close", json!({}), false),
        ] {
            let effects =
                filter.client_sent(json!({"id": 1, "sessionId": session, "method": method, "params": params}));
            assert_eq!(matches!(effects[0], Effect::ToBrowser(_)), passes, "{method} on {session:?}");
        }

        let asked = json!({"id": 2, "method": "Storage.getCookies", "params": {"browserContextId": "theirs"}});
        let [Effect::ToBrowser(sent)] = &filter.client_sent(asked)[..] else { panic!() };
        assert_eq!(sent["params"], json!({"browserContextId": "mine"}));

        filter.client_sent(json!({"id": 3, "sessionId": "a", "method": "Target.getTargets"}));
        let all = ["mine", "theirs"].map(|context| json!({"targetId": context, "browserContextId": context}));
        let effects = filter.browser_sent(json!({"id": 3, "sessionId": "a", "result": {"targetInfos": all}}));
        let [Effect::ToClient(shown)] = &effects[..] else { panic!() };
        assert_eq!(shown["result"]["targetInfos"], json!([all[0]]));
    }
}
