use std::collections::BTreeMap;
use std::sync::Arc;

use civetta_core::Result;
use civetta_perception::ElementKey;
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use crate::Document;

/// One element of one document. Once it has left the page, every use fails with `StaleId` or `PageGone`.
#[derive(Clone)]
pub struct Element {
    pub(crate) document: Arc<Document>,
    pub(crate) key: u32,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Facts {
    pub tag: String,
    pub role: String,
    pub name: String,
    pub text: String,
    /// Never a password's.
    pub value: Option<String>,
    pub attributes: BTreeMap<String, String>,
    pub visible: bool,
    pub disabled: bool,
    pub checked: Option<bool>,
    /// A link's or an image's absolute address.
    pub address: Option<String>,
}

/// The form field that an element is, labels or wraps. Not `Debug`, since it holds a password's true value.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    key: u32,
    pub kind: FieldKind,
    /// An `<input>`'s type, or else the tag.
    pub input_type: String,
    pub role: String,
    pub name: String,
    pub autocomplete: String,
    /// The words in its markup: name, ID and placeholder.
    pub clues: String,
    pub value: String,
    pub password: bool,
    pub checked: Option<bool>,
    /// Neither checked nor unchecked.
    pub mixed: bool,
    pub visible: bool,
    pub disabled: bool,
    pub readonly: bool,
    pub multiple: bool,
    pub max_length: Option<usize>,
    boxes: Vec<u32>,
    pub options: Vec<SelectOption>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    Text,
    /// Editable content.
    Editor,
    /// A date, time, colour or range.
    Picker,
    Select,
    /// A checkbox, radio button or switch.
    Toggle,
    File,
    Other,
}

#[derive(Debug, Clone, Deserialize)]
pub struct SelectOption {
    pub label: String,
    pub value: String,
    pub selected: bool,
    pub disabled: bool,
}

impl Element {
    pub fn document(&self) -> &Arc<Document> {
        &self.document
    }

    pub fn key(&self) -> ElementKey {
        ElementKey { document: self.document.serial(), element: self.key }
    }

    pub async fn facts(&self) -> Result<Facts> {
        self.document.call::<[Facts; 1]>("readFacts", json!([[self.key]])).await.map(|[facts]| facts)
    }

    /// In one call to each document.
    pub async fn facts_of(elements: &[Self]) -> Result<Vec<Facts>> {
        Self::call_for_each(elements, "readFacts").await
    }

    /// Those that a person could see.
    pub async fn keep_visible(elements: Vec<Self>) -> Result<Vec<Self>> {
        let visible: Vec<bool> = Self::call_for_each(&elements, "areVisible").await?;
        Ok(elements.into_iter().zip(visible).filter_map(|(element, visible)| visible.then_some(element)).collect())
    }

    /// Calls a function that takes keys, and gives one value for each.
    pub(crate) async fn call_for_each<T: serde::de::DeserializeOwned>(
        elements: &[Self],
        function: &str,
    ) -> Result<Vec<T>> {
        let mut calls = Vec::new();
        for group in elements.chunk_by(|a, b| Arc::ptr_eq(&a.document, &b.document)) {
            let keys: Vec<_> = group.iter().map(|element| element.key).collect();
            calls.push(group[0].document.call::<Vec<T>>(function, json!([keys])));
        }
        Ok(try_join_all(calls).await?.into_iter().flatten().collect())
    }

    /// The field that a person means by this element, and its state.
    pub async fn field(&self) -> Result<(Self, Field)> {
        let field: Field = self.document.call("readField", json!([self.key])).await?;
        Ok((self.document.element(field.key), field))
    }

    /// The one-character boxes from this field on, if it is one of a row of them.
    pub fn code_boxes(&self, field: &Field) -> Vec<Self> {
        field.boxes.iter().map(|key| self.document.element(*key)).collect()
    }

    /// Focuses it, with its text selected or else the caret at the end. Returns the field that has the focus, which
    /// the page may have swapped for another, or `None` if it would not take it.
    pub async fn focus(&self, select_all: bool) -> Result<Option<Self>> {
        let key: Option<u32> = self.document.call("focusField", json!([self.key, select_all])).await?;
        Ok(key.map(|key| self.document.element(key)))
    }

    /// Scrolls the pane that it is in, but never the page, until it is at the top.
    pub async fn scroll_to_top_of_pane(&self) -> Result<()> {
        self.document.call("raiseInPane", json!([self.key])).await
    }

    /// Returns false, having changed nothing, if the picker cannot hold that value.
    pub async fn set_picker(&self, value: &str) -> Result<bool> {
        self.document.call("setPicker", json!([self.key, value])).await
    }

    /// Focuses a select and silently puts it on this option, or on none. Returns whether it took the focus.
    pub async fn prime_select(&self, index: Option<usize>) -> Result<bool> {
        self.document.call("primeSelect", json!([self.key, index.map_or(-1, |index| index as i64)])).await
    }

    /// Selects exactly these options, by script.
    pub async fn set_options(&self, indexes: &[usize]) -> Result<()> {
        self.document.call("setOptions", json!([self.key, indexes])).await
    }
}

impl Document {
    /// Its markup, without the values of password fields.
    pub async fn markup(&self) -> Result<String> {
        self.call("readMarkup", json!([])).await
    }
}
