use std::sync::Arc;

use civetta_browser::{Browser, BrowserOptions};
use civetta_core::Result;
use tokio::sync::Mutex;

/// One browser for many sessions. It starts when it is first needed, and again if it has died. Clones share it.
#[derive(Clone)]
pub struct SharedBrowser {
    options: Arc<BrowserOptions>,
    running: Arc<Mutex<Option<Browser>>>,
}

impl SharedBrowser {
    pub fn new(options: BrowserOptions) -> Self {
        Self { options: Arc::new(options), running: Arc::default() }
    }

    pub fn options(&self) -> &BrowserOptions {
        &self.options
    }

    pub async fn get(&self) -> Result<Browser> {
        let mut running = self.running.lock().await;
        match running.as_ref().filter(|browser| browser.is_connected()) {
            Some(browser) => Ok(browser.clone()),
            None => Ok(running.insert(Browser::start(&self.options).await?).clone()),
        }
    }

    /// Ends it, and with it the sessions in it.
    pub async fn close(&self) {
        if let Some(browser) = self.running.lock().await.take() {
            browser.close().await;
        }
    }
}
