//! What a tab or an out-of-process frame reports.

use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::{fetch, network, page, target};
use chromiumoxide::cdp::js_protocol::runtime::RunIfWaitingForDebuggerParams;
use civetta_core::Result;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;
use url::Url;

use super::frames::{Fetching, blank};
use super::{Attached, Detached, FileChooser, Phase, State, Tracker};
use crate::Happening;
use crate::cdp::{Channel, decode};

const LONGEST_DIALOG_TEXT: usize = 500;

/// The fields of all the `Page` events that matter here. The generated types refuse values newer than themselves.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    frame_id: String,
    parent_frame_id: String,
    loader_id: String,
    url: String,
    name: String,
    reason: String,
    disposition: String,
    navigation_type: String,
    #[serde(rename = "type")]
    kind: String,
    message: String,
    default_prompt: String,
    user_gesture: bool,
    backend_node_id: Option<i64>,
    frame: Committed,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Committed {
    id: String,
    parent_id: Option<String>,
    loader_id: String,
    url: String,
    url_fragment: String,
    unreachable_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paused {
    request_id: String,
    frame_id: String,
    request: PausedRequest,
}

#[derive(Deserialize)]
struct PausedRequest {
    url: String,
}

impl Tracker {
    pub(super) fn handle_page_event(
        self: &Arc<Self>,
        tab: &str,
        channel: &Channel,
        method: &str,
        params: &RawValue,
    ) -> Result<()> {
        match method.split_once('.').unwrap_or_default() {
            ("Network", name) => return self.handle_network_event(tab, name, params),
            ("Page", "screencastFrame") => return self.take_frame(channel, params),
            ("Page", name) => {
                let event = decode(params)?;
                self.update(|state| state.apply(tab, channel, name, event));
            }
            ("Fetch", "requestPaused") => drop(tokio::spawn(self.clone().vet(channel.clone(), decode(params)?))),
            ("Target", "attachedToTarget") => {
                let Attached { session_id, target_info } = decode(params)?;
                let frame_channel = channel.sibling(&session_id);
                // Only while a page is attached to it does a service worker's first request wait.
                if target_info.kind == "service_worker"
                    || target_info.kind == "worker" && self.disguise.reaches_into_workers
                {
                    self.add_worker(frame_channel, &target_info);
                    return Ok(());
                }
                if target_info.kind != "iframe" {
                    frame_channel.send(RunIfWaitingForDebuggerParams {});
                    frame_channel.close();
                    return Ok(());
                }
                self.update(|state| state.tab_mut(tab).map(|tab| tab.frame_channels.push(frame_channel.clone())));
                self.watch_target(&frame_channel, tab);
            }
            ("Target", "detachedFromTarget") => {
                self.handle_browser_event(method, params);
                let Detached { session_id } = decode(params)?;
                if let Some(tab) = self.state().tab_mut(tab) {
                    tab.frame_channels.extract_if(.., |channel| channel.id() == session_id).for_each(|own| own.close());
                }
            }
            ("Inspector", "targetCrashed") => self.update(|state| state.crash(tab, channel)),
            ("Runtime", _) => crate::console::record(&mut self.state(), channel, method, params),
            _ => {}
        }
        Ok(())
    }

    /// Lets a document's request go, or ends it so that the frame keeps the page it has.
    async fn vet(self: Arc<Self>, channel: Channel, Paused { request_id, frame_id, request }: Paused) {
        let (filter, top) = {
            let state = self.state();
            (state.filter.clone(), state.tab(&frame_id).is_some())
        };
        let url = Url::parse(&request.url).unwrap_or_else(|_| blank());
        let mut verdict = match filter {
            Some(filter) => filter.permit(&url, top).await,
            None => Ok(()),
        };
        if verdict.is_ok() {
            verdict = self.restore_storage_for(&url).await;
        }
        let Err(error) = verdict else { return drop(channel.send(fetch::ContinueRequestParams::new(request_id))) };
        let is_empty_popup = self.update(|state| {
            state.report(Happening::Refused { top, error });
            state.tab(&frame_id).is_some_and(|tab| tab.opener.is_some() && !tab.has_shown_a_page)
        });
        if is_empty_popup {
            self.root.send(target::CloseTargetParams::new(frame_id.clone()));
            let _ = self.until(|state| state.tab(&frame_id).is_none().then_some(())).await;
        }
        channel.send(fetch::FailRequestParams::new(request_id, network::ErrorReason::Aborted));
    }
}

impl State {
    fn apply(&mut self, tab_id: &str, channel: &Channel, name: &str, event: Event) {
        match name {
            "javascriptDialogOpening" => return self.answer_dialog(tab_id, channel, event),
            "windowOpen" => return self.announce_tab(&event),
            "fileChooserOpened" => return self.note_file_chooser(&event),
            "frameRequestedNavigation" if event.disposition.starts_with("new") => {
                return self.announce_tab(&Event { user_gesture: true, ..event });
            }
            "frameRequestedNavigation" | "frameStartedNavigating" | "frameNavigated" => self.activity += 1,
            _ => {}
        }
        let Some(tab) = self.tab_mut(tab_id) else { return };
        match name {
            "frameAttached" => tab.attach_frame(channel, &event.frame_id, &event.parent_frame_id),
            // A frame that is swapped moves to another process.
            "frameDetached" if event.reason != "swap" && event.frame_id != tab_id => tab.remove_frame(&event.frame_id),
            "frameNavigated" => {
                let Committed { id, parent_id, loader_id, url, url_fragment, unreachable_url } = event.frame;
                let url = Url::parse(&unreachable_url.unwrap_or(url + &url_fragment)).unwrap_or_else(|_| blank());
                tab.commit(channel, &id, parent_id.as_deref(), url, &loader_id);
                if id == tab_id {
                    tab.requests.forget_habits();
                }
                // A frame in its tab's own process is of the same site.
                let is_first_party = channel.id() == tab.channel.id();
                let origin = tab.frames.get(&id).map(|frame| frame.document.origin().clone());
                return origin
                    .into_iter()
                    .for_each(|origin| *self.visited.entry(origin).or_default() |= is_first_party);
            }
            _ => {}
        }
        let Some(frame) = tab.frames.get_mut(&event.frame_id) else { return };
        match name {
            "frameRequestedNavigation" if event.disposition == "currentTab" && is_loadable(&event.url) => {
                frame.requested = frame.fetching.is_none().then(Instant::now);
            }
            "frameStartedNavigating" if !event.navigation_type.ends_with("ameDocument") => {
                frame.requested = None;
                if event.loader_id != frame.loader {
                    let (loader, url, since) = (event.loader_id, event.url, Instant::now());
                    frame.fetching = Some(Fetching { loader, url, since, awaits_server: false });
                }
            }
            "navigatedWithinDocument" => {
                frame.requested = None;
                frame.url = Url::parse(&event.url).unwrap_or_else(|_| blank());
            }
            "lifecycleEvent" if event.loader_id == frame.loader => match event.name.as_str() {
                "DOMContentLoaded" => frame.reach(Phase::Parsed),
                "load" => frame.reach(Phase::Loaded),
                _ => {}
            },
            "frameStoppedLoading" => {
                frame.fetching = None;
                frame.reach(Phase::Loaded);
            }
            _ => {}
        }
    }

    /// A dialog blocks its page, so it is answered at once.
    fn answer_dialog(&mut self, tab: &str, channel: &Channel, event: Event) {
        let has_a_choice = matches!(event.kind.as_str(), "confirm" | "prompt");
        let accepted = !has_a_choice || self.dialog_answer.accept;
        let prompt_text = Some(self.dialog_answer.text.clone().unwrap_or(event.default_prompt));
        channel.send(page::HandleJavaScriptDialogParams { accept: accepted, prompt_text });
        let origin =
            self.frame(&event.frame_id).or(self.frame(tab)).map_or_else(blank, |f| f.document.origin().clone());
        let message = format!("{:.LONGEST_DIALOG_TEXT$}", event.message);
        self.report(Happening::Dialog { kind: event.kind, message, accepted, origin });
    }

    fn announce_tab(&mut self, event: &Event) {
        // Without a gesture, the popup blocker stops it.
        if !event.user_gesture || !is_loadable(&event.url) || event.url == "about:blank" {
            return;
        }
        self.activity += 1;
        // The page and the browser report on different threads, so the tab may be here already.
        let began = self.action;
        let unclaimed = self
            .tabs
            .iter_mut()
            .filter(|tab| tab.opener.is_some())
            .find(|tab| began.is_some_and(|began| tab.opened >= began) && !tab.announced);
        match unclaimed {
            Some(tab) => tab.expect_navigation(),
            None => self.announced_tabs.push(Instant::now()),
        }
    }

    fn note_file_chooser(&mut self, event: &Event) {
        let document = self.frame(&event.frame_id).map(|frame| frame.document.clone());
        self.file_chooser = document.zip(event.backend_node_id).map(|(document, node)| FileChooser { document, node });
        self.report(Happening::FileChooser);
    }

    /// A dead renderer answers nothing, so its commands are failed here. A crashed tab is replaced on next use.
    fn crash(&mut self, tab: &str, channel: &Channel) {
        channel.close();
        if let Some(tab) = self.tab_mut(tab).filter(|tab| tab.channel.id() == channel.id()) {
            tab.crashed = true;
            self.report(Happening::Crashed);
        }
    }
}

/// Whether a navigation to it would bring a document, as `javascript:` and `mailto:` do not.
fn is_loadable(url: &str) -> bool {
    ["http:", "https:", "blob:", "about:", "file:"].iter().any(|scheme| url.starts_with(scheme))
}
