#![allow(unused_variables)]
use std::sync::Arc;

use civetta_core::Result;
use serde_json::Value;
use url::Url;

use crate::*;

/// A session's current tab, lent to one caller. The browser starts when it is first needed.
#[derive(Clone)]
pub struct Page {}

impl Page {
    /// The same page, on which every operation must also pass `guard`.
    #[must_use]
    pub fn guarded(&self, guard: Arc<dyn Guard>) -> Page {
        todo!()
    }

    /// Takes one action, given as a JSON object with a `type`.
    pub async fn execute(&self, action: Value) -> Result<Outcome> {
        todo!()
    }

    pub async fn observe(&self, options: &ObserveOptions) -> Result<Observation> {
        todo!()
    }

    /// What changed since the last observation; the page itself if it is another one.
    pub async fn changes(&self, max_tokens: Option<usize>) -> Result<Observation> {
        todo!()
    }

    pub async fn scrape(&self, options: &ScrapeOptions) -> Result<Scrape> {
        todo!()
    }

    pub async fn screenshot(&self, options: &ScreenshotOptions) -> Result<Picture> {
        todo!()
    }

    /// The elements that match a selector now, hidden ones too, inside the element with the ID `within` if given.
    pub async fn query(&self, selector: &str, within: Option<&str>) -> Result<Vec<ElementInfo>> {
        todo!()
    }

    /// The element with this ID.
    pub async fn element(&self, id: &str) -> Result<ElementInfo> {
        todo!()
    }

    /// The top document's markup, without the values of password fields.
    pub async fn html(&self) -> Result<String> {
        todo!()
    }

    /// The current tab's address. No guard is asked.
    pub fn url(&self) -> Url {
        todo!()
    }

    pub fn registry(&self) -> &Registry {
        todo!()
    }
}
