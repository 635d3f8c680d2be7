use std::sync::Arc;

use async_trait::async_trait;
use chromiumoxide::cdp::browser_protocol::browser::{SetDownloadBehaviorBehavior, SetDownloadBehaviorParams};
use chromiumoxide::cdp::browser_protocol::{page, target};
use civetta_core::{Error, Result, SitePattern};
use futures::future::join_all;
use tokio::time::Instant;
use url::Url;

use crate::cdp::Channel;
use crate::emulation::Disguise;
use crate::route::Route;
use crate::tracking::{TabState, Tracker, intercept_documents};
use crate::{Browser, Document, Emulation, Happening, NetworkEntry, Proxy, Reach, Tab, TabSummary};

/// A set of tabs with cookies and storage of their own, thrown away when this is dropped.
pub struct Context {
    pub(crate) tracker: Arc<Tracker>,
    browser: Browser,
    route: Route,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ContextOptions {
    /// Width and height in CSS pixels.
    pub viewport: (u32, u32),
    /// If any are given, nothing connects to another site.
    pub allowed_sites: Vec<SitePattern>,
    pub proxy: Option<Proxy>,
    pub emulation: Emulation,
    /// Applies in a browser that was started here.
    pub reach: Option<Reach>,
}

/// Decides on each document before it is requested, redirects included.
#[async_trait]
pub trait LoadFilter: Send + Sync {
    /// `top` tells a tab's own document from a frame's.
    async fn permit(&self, url: &Url, top: bool) -> Result<()>;
}

/// How `confirm` and `prompt` are answered. Alerts and warnings against leaving are always accepted.
#[derive(Debug, Clone, Default)]
pub struct DialogAnswer {
    pub accept: bool,
    pub text: Option<String>,
}

impl Context {
    pub(crate) async fn open(browser: Browser, options: ContextOptions) -> Result<Self> {
        let root = &browser.0.root;
        let disguise = Disguise::new(&options.emulation, browser.0.version.get_or_init(Default::default))?;
        let reach = options.reach.filter(|_| !browser.is_attached());
        let route = Route::open(options.proxy, reach, options.allowed_sites).await?;
        let (proxy_server, proxy_bypass_list) = route.proxy_settings().unzip();
        let creating = root.send(target::CreateBrowserContextParams {
            dispose_on_detach: Some(true),
            proxy_server,
            proxy_bypass_list,
            ..Default::default()
        });
        let id = creating.read::<target::CreateBrowserContextReturns>().await?.browser_context_id;
        let folder = browser.0.scratch.path().join(id.as_ref());
        root.send(SetDownloadBehaviorParams {
            behavior: SetDownloadBehaviorBehavior::AllowAndName,
            browser_context_id: Some(id.clone()),
            download_path: Some(folder.to_string_lossy().into_owned()),
            events_enabled: Some(true),
        });
        let tracker = Tracker::new(root.clone(), id.into(), folder, options.viewport, disguise);
        browser.0.contexts.lock().insert(tracker.context_id.clone(), Arc::downgrade(&tracker));
        let context = Self { tracker, browser, route };
        let folder = &context.tracker.folder;
        std::fs::create_dir(folder).map_err(|cause| Error::io(format!("create {}", folder.display()), cause))?;
        if options.emulation.time_zone.is_some() {
            context.tracker.disguise.check(&context.tab().await?.channel).await?;
        }
        Ok(context)
    }

    /// A failure to load a page, in the proxy's words if that was the cause.
    pub fn blame_proxy(&self, error: Error) -> Error {
        self.route.explain(&error).unwrap_or(error)
    }

    pub fn traffic(&self) -> crate::Traffic {
        self.tracker.state().traffic
    }

    /// Hears whenever a tab, a frame or a request has changed, and when it ends.
    pub fn changes(&self) -> tokio::sync::watch::Receiver<()> {
        self.tracker.subscribe()
    }

    pub fn browser(&self) -> &Browser {
        &self.browser
    }

    pub fn is_connected(&self) -> bool {
        self.browser.is_connected()
    }

    pub async fn until_disconnected(&self) {
        self.browser.until_disconnected().await;
    }

    /// Fails once the browser has gone.
    pub fn check_connection(&self) -> Result<()> {
        if self.is_connected() { Ok(()) } else { Err(crate::cdp::browser_gone()) }
    }

    /// The current tab. If there is none, or it has crashed, a blank one is opened.
    pub async fn tab(&self) -> Result<Tab> {
        let current = self.tracker.state().current_tab().map(|tab| (self.handle_to(tab), tab.crashed));
        match current {
            Some((tab, false)) => Ok(tab),
            Some((crashed, true)) => {
                let tab = self.new_tab().await?;
                crashed.close().await.map(|()| tab)
            }
            None => self.new_tab().await,
        }
    }

    /// Opens a blank tab and makes it the current one.
    pub async fn new_tab(&self) -> Result<Tab> {
        let creating = self.tracker.root.send(target::CreateTargetParams {
            browser_context_id: Some(self.tracker.context_id.clone().into()),
            ..target::CreateTargetParams::new("about:blank")
        });
        let id: String = creating.read::<target::CreateTargetReturns>().await?.target_id.into();
        let tab = self.tracker.update(|state| {
            let tab = self.handle_to(state.tab(&id)?);
            state.current = Some(id);
            Some(tab)
        });
        let too_many =
            || Error::new(civetta_core::ErrorCode::LimitExceeded, "too many tabs are open").hint("close one");
        let tab = tab.ok_or_else(too_many)?;
        // A renderer that is sent elsewhere before it has answered the tab's first commands crashes.
        tab.channel.send(page::GetFrameTreeParams {}).done().await.map(|()| tab)
    }

    /// In the order in which they were opened.
    pub fn tabs(&self) -> Vec<Tab> {
        self.tracker.state().tabs.iter().map(|tab| self.handle_to(tab)).collect()
    }

    pub async fn until_no_tab_is_left(&self) -> Result<()> {
        self.tracker.until(|state| state.tabs.is_empty().then_some(())).await
    }

    pub async fn summarise_tabs(&self) -> Vec<TabSummary> {
        join_all(self.tabs().iter().map(Tab::summary)).await.into_iter().flatten().collect()
    }

    /// The current tab's address and top document, if there is one.
    pub fn showing(&self) -> Option<(Url, Arc<Document>)> {
        self.tracker.state().current_tab().map(|tab| (tab.main().url.clone(), tab.main().document.clone()))
    }

    /// The document with this serial number, if a tab still shows it.
    pub fn document(&self, serial: u64) -> Option<Arc<Document>> {
        let state = self.tracker.state();
        let mut frames = state.tabs.iter().flat_map(|tab| tab.frames.values());
        frames.find(|frame| frame.document.serial() == serial).map(|frame| frame.document.clone())
    }

    /// From now on, requests and new tabs are taken to be the action's doing.
    pub fn begin_action(&self, dialog_answer: DialogAnswer) {
        let mut state = self.tracker.state();
        (state.action, state.dialog_answer) = (Some(Instant::now()), dialog_answer);
        state.announced_tabs.clear();
        state.file_chooser = None;
    }

    pub fn end_action(&self) {
        let mut state = self.tracker.state();
        (state.action, state.dialog_answer) = (None, DialogAnswer::default());
    }

    /// What has happened since this was last called.
    pub fn take_happenings(&self) -> Vec<Happening> {
        std::mem::take(&mut self.tracker.state().happenings)
    }

    /// The latest requests of all tabs, oldest first.
    pub fn network_log(&self) -> Vec<NetworkEntry> {
        self.tracker.state().log.iter().cloned().collect()
    }

    /// Interception costs each navigation a round trip, so it begins only with the first filter.
    pub async fn filter_loads(&self, filter: Option<Arc<dyn LoadFilter>>) {
        let is_needed = filter.is_some();
        self.tracker.state().filter = filter;
        self.intercept_loads(is_needed).await;
    }

    pub(crate) async fn intercept_loads(&self, is_needed: bool) {
        let replies: Vec<_> = {
            let mut state = self.tracker.state();
            let begins = is_needed && !state.intercepting;
            state.intercepting |= begins;
            state.tabs.iter().filter(|_| begins).flat_map(TabState::channels).map(intercept_documents).collect()
        };
        // Only a target that has gone can fail this.
        join_all(replies.into_iter().map(|reply| reply.done())).await;
    }

    /// Ends it now, whoever still holds it. What is waiting on its tabs fails.
    pub fn dispose(&self) {
        let Tracker { root, context_id, folder, .. } = &*self.tracker;
        if self.browser.0.contexts.lock().remove(context_id).is_none() {
            return;
        }
        root.send(target::DisposeBrowserContextParams::new(context_id.clone()));
        self.tracker.update(|state| {
            state.filter = None;
            state.workers.drain(..).for_each(|worker| worker.close());
            state.tabs.drain(..).for_each(|tab| tab.channels().for_each(Channel::close));
        });
        let _ = std::fs::remove_dir_all(folder);
    }

    fn handle_to(&self, tab: &TabState) -> Tab {
        Tab { tracker: self.tracker.clone(), channel: tab.channel.clone(), id: tab.id.clone() }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.dispose();
    }
}
