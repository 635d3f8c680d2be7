//! Waiting for what an action caused: navigations, new tabs, requests, short timers and animations.
//!
//! Nothing here sleeps. Each wait ends with its condition, and has a limit for when that never comes.

use std::sync::Arc;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page::StopLoadingParams;
use civetta_core::{Error, ErrorCode, Result};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use crate::tracking::{Frame, Phase, State, TabState};
use crate::{Context, Document, Happening, Tab};

/// From a page's asking for a navigation or a tab to the browser's beginning it.
const BEGIN_PATIENCE: Duration = Duration::from_secs(1);
/// For a parsed page's images and frames, and for the requests that a new page makes, which may never end.
const LOAD_PATIENCE: Duration = Duration::from_secs(3);
const REQUEST_PATIENCE: Duration = Duration::from_secs(8);
const TIMER_PATIENCE_MS: u64 = 2000;
/// For everything but the tab's own document.
const TOTAL_PATIENCE: Duration = Duration::from_secs(12);

enum Wait {
    /// The tab has no usable document until this has arrived.
    Document(String),
    Until(Instant),
}

impl Context {
    /// Waits for the effects of the action in progress. `focus` is the document that it was aimed at.
    ///
    /// Fails only if a tab's document has not arrived by `deadline`.
    pub async fn settle(&self, focus: Option<&Arc<Document>>, deadline: Instant) -> Result<()> {
        let tracker = &self.tracker;
        let began = tracker.state().action.unwrap_or_else(Instant::now);
        let mut give_up = deadline.min(Instant::now() + TOTAL_PATIENCE);
        let mut changes = tracker.subscribe();
        let mut readied = None;
        loop {
            let (wait, activity) = {
                let state = tracker.state();
                let arrived = state.current_tab().filter(|tab| tab.just_loaded(began)).map(|tab| &tab.main().document);
                // Its process has gaps while it loads, in which our script can be set up.
                if let Some(document) =
                    arrived.filter(|new| readied.replace(new.serial()) != Some(new.serial())).cloned()
                {
                    tokio::spawn(async move { document.main_world_handle().await });
                }
                (state.wait(began), state.activity)
            };
            match wait {
                Some(Wait::Document(what)) => {
                    if timeout_at(deadline, changes.changed()).await.is_err() {
                        return Err(self.abandon_loading(&what, deadline - began).await);
                    }
                    give_up = deadline.min(Instant::now() + TOTAL_PATIENCE);
                }
                _ if Instant::now() >= give_up => break,
                Some(Wait::Until(until)) => drop(timeout_at(until.min(give_up), changes.changed()).await),
                None => {
                    // While a navigation is under way, the browser holds back commands to the page.
                    let stirred = tracker.until(|state| (state.activity != activity).then_some(()));
                    tokio::select! {
                        _ = timeout_at(give_up, self.let_scripts_finish(focus, began)) => {}
                        stirred = stirred => stirred?,
                    }
                    if tracker.state().activity == activity {
                        break;
                    }
                }
            }
        }
        tracker.state().report_unfinished(began);
        Ok(())
    }

    /// From the focused frame outwards, since a frame often passes a message up.
    async fn let_scripts_finish(&self, focus: Option<&Arc<Document>>, began: Instant) {
        let Some((top, just_loaded)) =
            self.tracker.state().current_tab().map(|tab| (tab.main().document.clone(), tab.just_loaded(began)))
        else {
            return;
        };
        // A page that has opened a tab often goes on to send it somewhere.
        let focus = focus.filter(|focus| !focus.is_retired());
        let outwards = focus.into_iter().flat_map(|focus| focus.lineage()).filter(|own| own.serial() != top.serial());
        for document in outwards.chain([&*top]).collect::<Vec<_>>() {
            let is_current = document.serial() == top.serial();
            let just_loaded = just_loaded && is_current;
            // A document that has gone has nothing left to wait for, unless its tab is going with it.
            let closes = document.call::<bool>("quiet", json!([TIMER_PATIENCE_MS, just_loaded])).await;
            if is_current && closes.unwrap_or(!document.is_retired()) {
                let closed = self.tracker.until(|state| state.tab(&top.frame).is_none().then_some(()));
                let _ = timeout(BEGIN_PATIENCE, closed).await;
            }
        }
    }

    async fn abandon_loading(&self, what: &str, waited: Duration) -> Error {
        if let Ok(tab) = self.tab().await {
            tab.interrupt().await;
        }
        Error::new(ErrorCode::Timeout, format!("{what} after {:.0} s, so loading was stopped", waited.as_secs_f32()))
            .hint("try again with a longer `timeout`, or observe what has arrived")
    }

    /// Whether the action in progress is still waiting for a server.
    pub fn is_busy(&self) -> bool {
        let state = self.tracker.state();
        let since = Instant::now() - REQUEST_PATIENCE;
        state.current_tab().is_some_and(|tab| tab.requests.pending(since, REQUEST_PATIENCE).is_some())
    }
}

impl Tab {
    /// Waits out a navigation that the page began by itself, since there is no document to read meanwhile.
    pub async fn until_usable(&self, patience: Duration) -> Result<()> {
        let usable = self.tracker.until(|state| {
            let waits = state.tab(&self.id).and_then(|tab| tab.main().missing_document());
            waits.is_none().then_some(())
        });
        match timeout(patience, usable).await {
            Ok(usable) => usable,
            Err(_) => {
                self.interrupt().await;
                Ok(())
            }
        }
    }

    /// As the browser's stop button does.
    pub fn stop_loading(&self) {
        self.channel.send(StopLoadingParams {});
    }
}

impl State {
    fn wait(&self, began: Instant) -> Option<Wait> {
        let tab = self.current_tab().filter(|tab| !tab.crashed)?;
        if let Some(what) = tab.main().missing_document() {
            return Some(Wait::Document(what));
        }
        let patience = if tab.just_loaded(began) { LOAD_PATIENCE } else { REQUEST_PATIENCE };
        let tabs = self.announced_tabs.iter().map(|announced| *announced + BEGIN_PATIENCE);
        let frames = tab.frames.values().filter_map(|frame| frame.loading_until(began));
        let requests = tab.requests.pending(began, patience).map(|(until, _)| until);
        let downloads =
            self.transfers.values().filter(|own| own.started >= began).map(|own| own.started + LOAD_PATIENCE);
        let latest = tabs.chain(frames).chain(requests).chain(downloads).max();
        latest.filter(|until| *until > Instant::now()).map(Wait::Until)
    }

    fn report_unfinished(&mut self, began: Instant) {
        let downloads = self.transfers.values().map(|transfer| format!("the download of {:?}", transfer.name));
        let mut unfinished: Vec<_> = downloads.collect();
        if let Some(tab) = self.current.clone().and_then(|id| self.tab_mut(&id)) {
            if tab.main().phase == Phase::Parsed && tab.just_loaded(began) {
                unfinished.push("some of the page's images, styles or frames".to_owned());
            }
            unfinished.extend(tab.requests.give_up(began));
        }
        unfinished.sort();
        unfinished.dedup();
        unfinished.into_iter().take(3).for_each(|what| self.report(Happening::StillLoading(format!("{what:.200}"))));
    }
}

impl TabState {
    fn just_loaded(&self, began: Instant) -> bool {
        self.main().committed >= began
    }
}

impl Frame {
    fn missing_document(&self) -> Option<String> {
        match &self.fetching {
            Some(fetching) => Some(format!("{:.200} had not answered", fetching.url)),
            None => {
                (self.phase == Phase::Parsing).then(|| format!("{:.200} had not finished loading", self.url.as_str()))
            }
        }
    }

    fn loading_until(&self, began: Instant) -> Option<Instant> {
        let requested = self.requested.map(|since| (since, BEGIN_PATIENCE));
        let fetching = self.fetching.as_ref().map(|fetching| (fetching.since, LOAD_PATIENCE));
        let loading = (self.phase != Phase::Loaded).then_some((self.since, LOAD_PATIENCE));
        let waits = [requested, fetching, loading].into_iter().flatten();
        waits.filter(|(since, _)| *since >= began).map(|(since, patience)| since + patience).max()
    }
}

impl Document {
    /// Waits for the next moment at which the document may look different. Returns whether it has set a timer, and so
    /// may yet change by itself.
    pub async fn next_change(&self) -> Result<bool> {
        self.call("nextChange", json!([])).await
    }

    /// Says that timers and animations from now on are the action's doing. Aiming does so by itself.
    pub async fn begin_action(&self) -> Result<()> {
        self.call("beginAction", json!([])).await
    }
}
