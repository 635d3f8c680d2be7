//! Sending a tab somewhere.

use chromiumoxide::cdp::browser_protocol::page;
use civetta_core::{Error, ErrorCode, Result};
use serde::Deserialize;
use tokio::time::Instant;
use url::Url;

use crate::Tab;
use crate::tracking::{Phase, blank};

/// How far a document has loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoadState {
    Committed,
    Parsed,
    Loaded,
}

/// An entry of a tab's history.
#[derive(Debug, Clone, Deserialize)]
pub struct History {
    id: i64,
    url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entries {
    current_index: usize,
    entries: Vec<History>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigated {
    error_text: Option<String>,
    #[serde(default)]
    is_download: bool,
}

impl History {
    pub fn url(&self) -> Url {
        Url::parse(&self.url).unwrap_or_else(|_| blank())
    }
}

impl Tab {
    /// Returns once the server has begun to answer.
    pub async fn navigate(&self, url: &Url) -> Result<()> {
        let before = self.tracker.state().downloads_begun;
        let navigated: Navigated = self.channel.send(page::NavigateParams::new(url.as_str())).read().await?;
        if navigated.is_download {
            return self.tracker.until(|state| (state.downloads_begun > before).then_some(())).await;
        }
        match navigated.error_text.filter(|reason| !reason.is_empty()) {
            // An error status with no body. The status itself is reported.
            Some(reason) if reason != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => {
                Err(Self::load_error(url.as_str(), &reason))
            }
            _ => Ok(()),
        }
    }

    /// The entry `offset` steps from the current one. The blank page that a tab begins with is none.
    pub async fn history(&self, offset: isize) -> Result<Option<History>> {
        let Entries { current_index, entries } = self.channel.send(page::GetNavigationHistoryParams {}).read().await?;
        let index = current_index.checked_add_signed(offset);
        Ok(index
            .and_then(|index| entries.into_iter().nth(index).filter(|entry| index > 0 || entry.url != "about:blank")))
    }

    pub async fn go_to(&self, entry: &History) -> Result<()> {
        self.expect_navigation();
        self.channel.send(page::NavigateToHistoryEntryParams::new(entry.id)).done().await
    }

    pub async fn reload(&self) -> Result<()> {
        self.expect_navigation();
        self.channel.send(page::ReloadParams::default()).done().await
    }

    pub async fn until_loaded(&self, wanted: LoadState) -> Result<()> {
        let phase = match wanted {
            LoadState::Committed => Phase::Parsing,
            LoadState::Parsed => Phase::Parsed,
            LoadState::Loaded => Phase::Loaded,
        };
        let reached = self.tracker.until(|state| {
            let main = state.tab(&self.id).map(|tab| tab.main());
            main.is_none_or(|main| main.fetching.is_none() && main.phase >= phase).then_some(())
        });
        reached.await
    }

    /// Puts one of Chromium's network errors into words.
    pub fn load_error(url: &str, reason: &str) -> Error {
        let code = reason.trim_start_matches("net::ERR_");
        let (cause, hint) = match code {
            "NAME_NOT_RESOLVED" => ("the host name was not found", "check the spelling of the address"),
            "CONNECTION_REFUSED" => ("the connection was refused", "check that the server is running on that port"),
            "UNSAFE_PORT" => ("browsers refuse that port", "serve the site on another port"),
            "TOO_MANY_REDIRECTS" => ("it redirects in a loop", "check the address"),
            "SSL_PROTOCOL_ERROR" => {
                ("the server does not speak HTTPS", "if it speaks HTTP, begin the address with http://")
            }
            "ABORTED" => ("it gave no page to show", "check the address"),
            _ if code.starts_with("CERT_") => {
                ("its certificate is not trusted", "check the address, or trust its authority")
            }
            _ => ("the request failed", "check the address and the network, then try again"),
        };
        Error::new(ErrorCode::NavigationFailed, format!("could not load {url}: {cause} ({reason})")).hint(hint)
    }

    fn expect_navigation(&self) {
        if let Some(main) = self.tracker.state().tab_mut(&self.id).and_then(|tab| tab.frames.get_mut(&self.id)) {
            main.requested = Some(Instant::now());
        }
    }
}
