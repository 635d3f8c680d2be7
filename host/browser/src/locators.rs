//! The independent facts by which an element can be found again, in another version of its page.

use std::sync::Arc;

use civetta_core::Result;
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Element;

/// Text by kind, such as `name`, `id`, `href` and `path`. `page/locators.js` has them all.
pub type Locators = Map<String, Value>;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sighting {
    pub locators: Locators,
    /// Each run of text in the row or card that the element is in.
    pub row_texts: Vec<String>,
}

impl Element {
    pub async fn locators(&self) -> Result<Locators> {
        let [sighting]: [Sighting; 1] = self.document.call("readLocators", json!([[self.key], false])).await?;
        Ok(sighting.locators)
    }

    /// `None` for each that a person could not operate.
    pub async fn sightings_of(elements: &[Self]) -> Result<Vec<Option<Sighting>>> {
        let mut calls = Vec::new();
        for group in elements.chunk_by(|a, b| Arc::ptr_eq(&a.document, &b.document)) {
            let keys: Vec<_> = group.iter().map(|element| element.key).collect();
            calls.push(group[0].document.call::<Vec<Option<Sighting>>>("readLocators", json!([keys, true])));
        }
        Ok(try_join_all(calls).await?.concat())
    }
}
