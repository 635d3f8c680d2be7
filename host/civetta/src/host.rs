use std::sync::Arc;

use civetta_core::{Home, Result};
use civetta_session::{BrowserOptions, Registry, Session, SessionOptions, SharedBrowser};

#[derive(Clone)]
pub struct HostOptions {
    pub home: Home,
    pub browser: BrowserOptions,
    /// For the sessions that are given no options of their own.
    pub session: SessionOptions,
}

/// Owns the browser, the registry and the plugins. Clones share them.
#[derive(Clone)]
pub struct Host {
    options: Arc<HostOptions>,
    registry: Registry,
    browser: SharedBrowser,
}

impl HostOptions {
    pub fn new(home: Home) -> Self {
        Self { home, browser: BrowserOptions::default(), session: SessionOptions::default() }
    }
}

impl Host {
    /// The browser starts when a session first needs it.
    pub async fn start(options: HostOptions) -> Result<Self> {
        let browser = SharedBrowser::new(options.browser.clone());
        Ok(Self { options: Arc::new(options), registry: Registry::with_built_in_actions(), browser })
    }

    pub fn options(&self) -> &HostOptions {
        &self.options
    }

    pub fn home(&self) -> &Home {
        &self.options.home
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn browser(&self) -> &SharedBrowser {
        &self.browser
    }

    pub fn session(&self) -> Session {
        self.session_with(self.options.session.clone())
    }

    pub fn session_with(&self, options: SessionOptions) -> Session {
        Session::new(self.home(), self.browser.clone(), self.registry.clone(), options)
    }

    /// Ends the browser, and with it every session.
    pub async fn close(&self) {
        self.browser.close().await;
    }
}
