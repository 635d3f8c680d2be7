//! What a model is shown of the page: all of it once, then its changes, and never the same menus twice in a row.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use civetta_core::Result;
use civetta_session::{Observation, ObserveOptions, Page};
use regex::Regex;

use crate::text::brief;

/// Fewer links than this cost too little to be worth making the model ask for them.
const MIN_FOLDED_LINKS: usize = 12;

static ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u:\b)[IBLFOM][0-9]+(?-u:\b)").unwrap());
static LINK_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|[\[ ])[LF][0-9]+ ").unwrap());

/// Every word in an observation that has the form of an element's ID.
pub fn element_ids(text: &str) -> impl Iterator<Item = &str> {
    ID.find_iter(text).map(|id| id.as_str())
}

#[derive(Default)]
pub struct Sight {
    /// The last page that was shown from its start, and the one at another path before it.
    current: Option<Observation>,
    previous: Option<Observation>,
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
        if self.lost || self.current.is_none() {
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
            self.unshown.push(observation.text);
            return has_new_elements;
        }
        let moved = self.current.as_ref().is_some_and(|current| path_of(current) != path_of(&observation));
        if moved {
            self.previous = self.current.take();
        }
        self.unshown.push(if fold && moved { self.folded(&observation.text) } else { observation.text.clone() });
        (self.current, self.has_unshown_page) = (Some(observation), true);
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
        (self.current, self.previous, self.unshown) = (None, None, Vec::new());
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

    /// A page without the long runs of links that it shares with the one before.
    pub fn folded(&self, text: &str) -> String {
        self.previous.as_ref().map_or_else(|| text.to_owned(), |previous| fold(&previous.text, text))
    }
}

fn path_of(observation: &Observation) -> &str {
    observation.url.split(['?', '#']).next().unwrap_or_default()
}

/// Fields and buttons keep their IDs in the comparison, so they never match and are always shown.
fn fold(previous: &str, text: &str) -> String {
    let comparable = |line| LINK_ID.replace_all(line, "$1\0");
    let before: Vec<_> = previous.lines().map(comparable).collect();
    let first_place: HashMap<_, _> = before.iter().enumerate().rev().map(|(place, line)| (line, place)).collect();
    let lines: Vec<_> = text.lines().collect();
    let now: Vec<_> = lines.iter().copied().map(comparable).collect();

    let mut shown: Vec<Cow<str>> = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let earlier = first_place.get(&now[at]).map_or(&[][..], |place| &before[*place..]);
        let shared = earlier.iter().zip(&now[at..]).take_while(|(earlier, line)| earlier == line).count();
        // Text around the links stays: it may be what the page is about.
        let has_link = |place: &usize| now[*place].contains('\0');
        let (first, last) = ((at..at + shared).find(has_link), (at..at + shared).rfind(has_link));
        let links: usize = now[at..at + shared].iter().map(|line| line.matches('\0').count()).sum();
        let end = at + shared.max(1);
        match first.zip(last).filter(|_| links >= MIN_FOLDED_LINKS) {
            Some((first, last)) => {
                let name = |place: usize| brief(&now[place].replace('\0', ""), 30);
                shown.extend(lines[at..first].iter().map(|line| Cow::from(*line)));
                shown.push(format!("({links} links as before: {} … {})", name(first), name(last)).into());
                shown.extend(lines[last + 1..end].iter().map(|line| Cow::from(*line)));
            }
            None => shown.extend(lines[at..end].iter().map(|line| Cow::from(*line))),
        }
        at = end;
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(first_id: usize, links: usize, body: &str) -> String {
        let menu: String = (0..links).map(|link| format!("L{} Item {link}\n", first_id + link)).collect();
        format!("I{first_id} Search\nSigned in\n{menu}{body}")
    }

    #[test]
    fn only_long_menus_are_folded() {
        assert_eq!(
            fold(&page(1, 12, "Old"), &page(50, 12, "L70 New")),
            "I50 Search\nSigned in\n(12 links as before: Item 0 … Item 11)\nL70 New"
        );
        let short = page(50, 11, "New");
        assert_eq!(fold(&page(1, 11, "Old"), &short), short);
    }
}
