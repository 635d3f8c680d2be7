//! What a model is shown of the page: all of it once, then its changes, and never the same menus twice in a row.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use civetta_core::Result;
use civetta_session::{Observation, ObserveOptions, Page};
use regex::Regex;

use super::fold::Folder;

static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u:\b)[IBLFOM][0-9]+(?-u:\b)").unwrap());

/// Every word in an observation that has the form of an element's ID.
pub fn element_ids(text: &str) -> impl Iterator<Item = &str> {
    ID.find_iter(text).map(|id| id.as_str())
}

#[derive(Default)]
pub struct Sight {
    pub folder: Folder,
    has_seen_page: bool,
    /// The words after each ID that was shown.
    names: HashMap<String, String>,
    /// What was seen since the model was last shown anything.
    unshown: Vec<String>,
    has_unshown_page: bool,
    /// Something was done since the last look.
    pub outdated: bool,
    /// The changes since the model's last view cannot be had.
    pub lost: bool,
}

impl Sight {
    /// Reads the page, or its changes if they will do.
    pub async fn read(&self, page: &Page, tokens: usize) -> Result<Observation> {
        if self.lost || !self.has_seen_page {
            page.observe(&ObserveOptions { max_tokens: Some(tokens), ..ObserveOptions::default() }).await
        } else {
            page.changes(Some(tokens)).await
        }
    }

    /// Keeps an observation for the model, and says whether it has elements that the model has not seen.
    pub fn take_in(&mut self, observation: Observation, fold: bool) -> bool {
        (self.outdated, self.lost) = (false, false);
        let has_new_elements = self.learn_names(&observation.text);
        if observation.is_diff {
            self.folder.saw_changes(&observation.url);
            self.unshown.push(observation.text);
            return has_new_elements;
        }
        self.unshown.push(if fold { self.folder.fold(&observation) } else { observation.text });
        (self.has_seen_page, self.has_unshown_page) = (true, true);
        true
    }

    /// Stands in for a page that could not be read.
    pub fn blinded(&mut self, why: String) {
        (self.outdated, self.lost) = (false, true);
        self.unshown.push(why);
    }

    /// Whether the model has yet to be shown a whole page, and not only changes.
    pub fn has_unshown_page(&self) -> bool {
        self.has_unshown_page
    }

    /// All that the model has yet to be shown.
    pub fn show(&mut self) -> String {
        self.has_unshown_page = false;
        self.unshown.dedup();
        std::mem::take(&mut self.unshown).join("\n")
    }

    /// The model no longer has the earlier pages.
    pub fn forget(&mut self) {
        (self.folder, self.has_seen_page, self.unshown) = Default::default();
    }

    pub fn learn_names(&mut self, text: &str) -> bool {
        let known = self.names.len();
        for id in ID.find_iter(text) {
            let name = text[id.end()..].split(['\n', ']', '=']).next().unwrap_or_default();
            self.names.entry(id.as_str().to_owned()).or_insert_with(|| crate::text::head(name, 80).to_owned());
        }
        self.names.len() > known
    }

    /// `text` with each ID replaced by its element's name, so that two visits to a page compare equal.
    pub fn without_ids<'a>(&self, text: &'a str) -> Cow<'a, str> {
        ID.replace_all(text, |id: &regex::Captures| {
            ID.replace_all(self.names.get(&id[0]).map_or("", String::as_str), "").into_owned()
        })
    }
}
