//! Files that come out of a context. They land in a temporary folder under names that no site chose.

use std::path::PathBuf;

use chromiumoxide::cdp::browser_protocol::browser::CancelDownloadParams;
use chromiumoxide::cdp::browser_protocol::{io, network};
use chromiumoxide::cdp::js_protocol::runtime;
use civetta_core::{Error, ErrorCode, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::AsyncWriteExt;
use tokio::time::Instant;
use url::Url;

use crate::cdp::decode;
use crate::document::outcome_of;
use crate::pictures::decode_base64;
use crate::tracking::Tracker;
use crate::{Context, Document, Happening};

const LARGEST_DOWNLOAD_BYTES: f64 = (2u64 << 30) as f64;
const TOO_LARGE: &str = "it is larger than the limit of 2 GiB";

/// A finished download.
#[derive(Debug, Clone)]
pub struct Download {
    /// The site's word, not to be trusted as a path.
    pub suggested_name: String,
    /// Lasts as long as the context.
    pub path: PathBuf,
    /// The origin of the document that it came from.
    pub origin: Url,
}

pub(crate) struct Transfer {
    pub name: String,
    pub started: Instant,
    origin: Url,
    too_large: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Progress {
    guid: String,
    frame_id: String,
    suggested_filename: String,
    state: String,
    total_bytes: f64,
    received_bytes: f64,
}

impl Tracker {
    pub(crate) fn handle_download_event(&self, method: &str, params: &RawValue) {
        let Ok(event) = decode::<Progress>(params) else { return };
        self.update(|state| {
            if method == "Browser.downloadWillBegin" {
                // Every context hears of every download.
                let Some(origin) = state.frame(&event.frame_id).map(|frame| frame.document.origin().clone()) else {
                    return;
                };
                let transfer =
                    Transfer { name: event.suggested_filename, started: Instant::now(), origin, too_large: false };
                state.transfers.insert(event.guid, transfer);
                state.downloads_begun += 1;
                state.activity += 1;
                return;
            }
            let Some(transfer) = state.transfers.get_mut(&event.guid) else { return };
            if event.state == "inProgress" {
                if event.total_bytes.max(event.received_bytes) > LARGEST_DOWNLOAD_BYTES {
                    transfer.too_large = true;
                    let browser_context_id = Some(self.context_id.clone().into());
                    self.root.send(CancelDownloadParams { guid: event.guid, browser_context_id });
                }
                return;
            }
            let Some(Transfer { name, origin, too_large, .. }) = state.transfers.remove(&event.guid) else { return };
            state.report(if event.state == "completed" {
                Happening::Downloaded(Download { suggested_name: name, path: self.folder.join(event.guid), origin })
            } else {
                let reason = if too_large { TOO_LARGE } else { "the transfer was broken off" };
                Happening::DownloadFailed { name, reason: reason.to_owned() }
            });
        });
    }
}

impl Context {
    /// How many downloads have begun so far.
    pub fn downloads_begun(&self) -> u64 {
        self.tracker.state().downloads_begun
    }

    /// Waits until more than `count` have begun.
    pub async fn until_download_begins(&self, count: u64) -> Result<()> {
        self.tracker.until(|state| (state.downloads_begun > count).then_some(())).await
    }

    pub async fn until_downloads_end(&self) -> Result<()> {
        self.tracker.until(|state| state.transfers.is_empty().then_some(())).await
    }

    /// Has the browser save the sound or film that `document` is. [`Context::fetch`] would hold all of it in memory.
    pub async fn save_shown(&self, document: &Document) -> Result<()> {
        let before = self.downloads_begun();
        let save = "Object.assign(document.createElement('a'), {href: location.href, download: ''}).click()";
        let saving = runtime::EvaluateParams { user_gesture: Some(true), ..runtime::EvaluateParams::new(save) };
        outcome_of(document.channel.send(saving)).await?;
        self.until_download_begins(before).await
    }

    /// Downloads what the browser would show and not save, with the cookies of `document`.
    pub async fn fetch(&self, document: &Document, url: &Url) -> Result<()> {
        let failed =
            |reason: &str| Error::new(ErrorCode::NavigationFailed, format!("could not download {url}: {reason}"));
        let loading = document.channel.send(network::LoadNetworkResourceParams {
            frame_id: Some(document.frame.clone().into()),
            url: url.to_string(),
            options: network::LoadNetworkResourceOptions { disable_cache: false, include_credentials: true },
        });
        let resource = loading.read::<network::LoadNetworkResourceReturns>().await?.resource;
        let Some(stream) = resource.stream.filter(|_| resource.success) else {
            let status = resource.http_status_code.map(|status| format!("HTTP status {status}"));
            return Err(failed(&status.or(resource.net_error_name).unwrap_or_default()));
        };
        let path = self.tracker.folder.join(uuid::Uuid::new_v4().to_string());
        let unwritable = |cause| Error::io("write the download", cause);
        let mut file = tokio::fs::File::create(&path).await.map_err(unwritable)?;
        let mut size = 0;
        loop {
            let reading = io::ReadParams { size: Some(1 << 20), ..io::ReadParams::new(stream.clone()) };
            let chunk: io::ReadReturns = document.channel.send(reading).read().await?;
            let bytes =
                if chunk.base64_encoded == Some(true) { decode_base64(&chunk.data)? } else { chunk.data.into() };
            size += bytes.len();
            file.write_all(&bytes).await.map_err(unwritable)?;
            if chunk.eof || size as f64 > LARGEST_DOWNLOAD_BYTES {
                document.channel.send(io::CloseParams::new(stream));
                break chunk.eof.then_some(()).ok_or_else(|| failed(TOO_LARGE))?;
            }
        }
        file.flush().await.map_err(unwritable)?;
        let name = url.path_segments().and_then(|mut segments| segments.next_back()).unwrap_or_default();
        let suggested_name = percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned();
        let download = Download { suggested_name, path, origin: document.origin().clone() };
        self.tracker.state().report(Happening::Downloaded(download));
        Ok(())
    }
}
