use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use civetta_browser::{Context, ContextOptions, Relay, TabSummary};
use civetta_core::{Error, ErrorCode, Home, Result, SitePattern};
use civetta_perception::Ids;
use parking_lot::Mutex;

use crate::files::Files;
use crate::reading::LastSeen;
use crate::{Guard, Page, Registry, SharedBrowser, Step, Witness};

#[derive(Clone)]
pub struct SessionOptions {
    /// Width and height in CSS pixels.
    pub viewport: (u32, u32),
    /// If any are given, nothing in the session connects to another site.
    pub allowed_sites: Vec<SitePattern>,
    /// Allow `file:` addresses and the browser's own pages.
    pub allow_local_urls: bool,
    /// Allow `evaluate_js`.
    pub allow_script: bool,
    /// Where uploads may come from, besides the session's own files.
    pub upload_folder: Option<PathBuf>,
    /// Asked about everything, whoever the caller is.
    pub guard: Option<Arc<dyn Guard>>,
}

/// One browser context, with its own tabs, cookies and files. Clones share it, and the last one ends it.
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    id: String,
    pub options: SessionOptions,
    pub registry: Registry,
    pub files: Files,
    pub ids: Mutex<Ids>,
    pub last_seen: Mutex<Option<LastSeen>>,
    pub history: Mutex<Vec<Step>>,
    pub witness: OnceLock<Arc<dyn Witness>>,
    browser: SharedBrowser,
    life: Mutex<Life>,
    starting: tokio::sync::Mutex<()>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

enum Life {
    NotStarted,
    Running(Arc<Context>),
    Closed,
}

impl Default for SessionOptions {
    fn default() -> Self {
        Self {
            viewport: (1280, 720),
            allowed_sites: Vec::new(),
            allow_local_urls: false,
            allow_script: true,
            upload_folder: None,
            guard: None,
        }
    }
}

impl Session {
    /// Costs nothing until the page is first used.
    pub fn new(home: &Home, browser: SharedBrowser, registry: Registry, options: SessionOptions) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        Self(Arc::new(Shared {
            files: Files::new(home, &id),
            id,
            options,
            registry,
            ids: Mutex::default(),
            last_seen: Mutex::default(),
            history: Mutex::default(),
            witness: OnceLock::new(),
            browser,
            life: Mutex::new(Life::NotStarted),
            starting: tokio::sync::Mutex::default(),
            turn: Arc::default(),
        }))
    }

    /// A new session with the same options, for when this one has died.
    #[must_use]
    pub fn successor(&self) -> Self {
        Self::new(self.0.files.home(), self.0.browser.clone(), self.registry().clone(), self.options().clone())
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn options(&self) -> &SessionOptions {
        &self.0.options
    }

    /// Opens its context and first tab now, so that the first action need not.
    pub async fn start(&self) -> Result<()> {
        self.context().await.map(drop)
    }

    /// Lends the page, once nobody else has it.
    pub async fn page(&self) -> Result<Page> {
        let turn = self.0.turn.clone().lock_owned().await;
        self.running_context()?;
        self.0.witness.get().inspect(|witness| witness.lent());
        Ok(Page::new(self.clone(), turn))
    }

    /// A session has at most one witness, which is the first that it is given.
    pub fn set_witness(&self, witness: Arc<dyn Witness>) {
        let _ = self.0.witness.set(witness);
    }

    /// A DevTools connection that sees this session alone. What is done through it passes no guard and is not recorded.
    pub async fn relay(&self) -> Result<Relay> {
        self.context().await?.relay().await
    }

    /// The open tabs, without waiting for the page. No guard is asked.
    pub async fn tabs(&self) -> Result<Vec<TabSummary>> {
        Ok(self.context().await?.summarise_tabs().await)
    }

    pub fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// Where its downloads are kept, and uploads are looked for first. It exists once there is a file.
    pub fn files_folder(&self) -> &Path {
        self.0.files.folder()
    }

    /// The current tab's address, without waiting for the page.
    pub fn url(&self) -> url::Url {
        let showing = self.running_context().ok().flatten().and_then(|context| context.showing());
        showing.map_or_else(|| "about:blank".parse().expect("it is a URL"), |(url, _)| url)
    }

    /// How many steps the session has taken.
    pub fn offset(&self) -> usize {
        self.0.history.lock().len()
    }

    /// The steps from `offset` on.
    pub fn history(&self, offset: usize) -> Vec<Step> {
        self.0.history.lock().get(offset..).unwrap_or_default().to_vec()
    }

    /// False once it is closed or its browser has died.
    pub fn is_alive(&self) -> bool {
        self.running_context().is_ok()
    }

    /// Throws away its tabs and cookies. Its files and history stay.
    pub async fn close(&self) {
        let _not_starting = self.0.starting.lock().await;
        if let Life::Running(context) = std::mem::replace(&mut *self.0.life.lock(), Life::Closed) {
            context.dispose();
        }
    }

    /// Starts the browser if need be.
    pub(crate) async fn context(&self) -> Result<Arc<Context>> {
        let _alone = self.0.starting.lock().await;
        if let Some(context) = self.running_context()? {
            return Ok(context);
        }
        let SessionOptions { viewport, allowed_sites, .. } = self.options().clone();
        let context =
            Arc::new(self.0.browser.get().await?.new_context(ContextOptions { viewport, allowed_sites }).await?);
        context.tab().await?;
        *self.0.life.lock() = Life::Running(context.clone());
        Ok(context)
    }

    pub(crate) fn running_context(&self) -> Result<Option<Arc<Context>>> {
        let ended = |why| Err(Error::new(ErrorCode::SessionClosed, why).hint("start a new session"));
        match &*self.0.life.lock() {
            Life::NotStarted => Ok(None),
            Life::Running(context) if context.is_connected() => Ok(Some(context.clone())),
            Life::Running(_) => ended("the session's browser has gone"),
            Life::Closed => ended("the session is closed"),
        }
    }
}
