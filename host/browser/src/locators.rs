//! The independent facts by which an element can be found again, in another version of its page.

use civetta_core::Result;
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
        self.document.call("readLocators", json!([self.key])).await
    }

    /// `None` for each that a person could not operate.
    pub async fn sightings_of(elements: &[Self]) -> Result<Vec<Option<Sighting>>> {
        Self::call_for_each(elements, "readSightings").await
    }
}
