//! A handle to one tab, whose state the tracker keeps.

use std::sync::Arc;

use chromiumoxide::cdp::browser_protocol::{page, target};
use civetta_core::Result;
use serde::Deserialize;
use url::Url;

use crate::Document;
use crate::cdp::{Channel, page_gone};
use crate::tracking::{TabState, TargetInfo, Tracker, blank};

#[derive(Clone)]
pub struct Tab {
    pub(crate) tracker: Arc<Tracker>,
    pub(crate) channel: Channel,
    pub(crate) id: String,
}

#[derive(Debug, Clone)]
pub struct TabSummary {
    /// As the DevTools protocol names it.
    pub id: String,
    pub title: String,
    pub url: Url,
    pub origin: Url,
    pub current: bool,
}

impl Tab {
    pub(crate) fn read<T>(&self, read: impl FnOnce(&TabState) -> T) -> Result<T> {
        let gone = || if self.channel.is_connected() { page_gone() } else { crate::cdp::browser_gone() };
        self.tracker.state().tab(&self.id).map(read).ok_or_else(gone)
    }

    pub fn url(&self) -> Url {
        self.read(|tab| tab.main().url.clone()).unwrap_or_else(|_| blank())
    }

    /// The HTTP status that its latest top document came with.
    pub fn status(&self) -> Option<u16> {
        self.read(|tab| tab.status).ok()?
    }

    /// Its top document.
    pub fn document(&self) -> Result<Arc<Document>> {
        self.read(|tab| tab.main().document.clone())
    }

    /// The documents of all its frames, the top one first.
    pub fn documents(&self) -> Result<Vec<Arc<Document>>> {
        self.read(TabState::documents)
    }

    /// What the frame with this name shows.
    pub fn frame_document(&self, frame: &str) -> Option<Arc<Document>> {
        self.read(|tab| tab.frames.get(frame).map(|frame| frame.document.clone())).ok().flatten()
    }

    pub fn shows(&self, document: &Document) -> bool {
        document.top().frame == self.id
    }

    pub async fn make_current(&self) -> Result<()> {
        self.tracker.update(|state| state.current = Some(self.id.clone()));
        self.channel.send(page::BringToFrontParams {}).done().await
    }

    pub async fn close(&self) -> Result<()> {
        self.tracker.root.send(target::CloseTargetParams::new(self.id.clone())).done().await?;
        self.tracker.until(|state| state.tab(&self.id).is_none().then_some(())).await
    }

    pub(crate) async fn summary(&self) -> Result<TabSummary> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            target_info: TargetInfo,
        }
        let asking = self.tracker.root.send(target::GetTargetInfoParams { target_id: Some(self.id.clone().into()) });
        let title = asking.read::<Answer>().await?.target_info.title;
        let current = self.tracker.state().current.as_ref() == Some(&self.id);
        Ok(TabSummary {
            id: self.id.clone(),
            title,
            url: self.url(),
            origin: self.document()?.origin().clone(),
            current,
        })
    }
}
