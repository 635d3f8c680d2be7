//! Finding a step's element on the page, first where it was and then anywhere.

use std::fmt::Write;
use std::sync::LazyLock;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Candidate, Locators, Page};
use regex::Regex;
use serde_json::json;
use tokio::time::Instant;

use super::Run;
use crate::matching::{Choice, choose, fits, get, misses};
use crate::record::closes_overlay;
use crate::template::{self, quoted};

const CONTROLS: &str = "a, button, input, select, textarea, summary, [role], [contenteditable]";
const HEADINGS: &str = "h1, h2, h3, h4, h5, h6, legend";
const MOST_LISTED: usize = 5;

/// What no longer fitted, in words, and what to write instead.
pub(super) type Mended = (String, Locators);

pub(super) struct Found {
    pub candidate: Candidate,
    pub mended: Option<Mended>,
}

impl Run<'_> {
    /// `selector` is the step's own, which wins if it matches one element.
    pub(super) async fn find(&self, selector: Option<&str>, written: &Locators, deadline: Instant) -> Result<Found> {
        let fill =
            |(kind, _): (&String, _)| Ok((kind.clone(), template::text(get(written, kind), &self.lookup())?.into()));
        let wanted: Locators = written.iter().map(fill).collect::<Result<_>>()?;
        let page = self.session.page().await?;
        loop {
            let failure = match search(&page, selector, written, &wanted).await {
                Ok(found) => return Ok(found),
                Err(error) if matches!(error.code, ErrorCode::ElementNotFound | ErrorCode::StaleId) => error,
                Err(error) => return Err(error),
            };
            if Instant::now() >= deadline {
                return Err(failure);
            }
            page.next_change().await?;
        }
    }

    /// Presses what closes a popup without agreeing to anything. Returns its name, if there was such a button.
    pub(super) async fn close_overlay(&self) -> Result<Option<String>> {
        let page = self.session.page().await?;
        let mut buttons = page.candidates("button, [role=button], a, input[type=button]").await?;
        buttons.retain(|Candidate { locators, .. }| {
            get(locators, "region") == "overlay"
                && !locators.contains_key("href")
                && closes_overlay(get(locators, "name"))
        });
        for Candidate { id, locators, .. } in buttons.into_iter().rev().take(MOST_LISTED) {
            if page.execute(json!({"type": "click", "id": id})).await.is_ok() {
                return Ok(Some(get(&locators, "name").to_owned()));
            }
        }
        Ok(None)
    }
}

async fn search(page: &Page, selector: Option<&str>, written: &Locators, wanted: &Locators) -> Result<Found> {
    if let Some(selector) = selector {
        if let Ok([candidate]) = <[_; 1]>::try_from(page.candidates(selector).await?) {
            return Ok(Found { candidate, mended: None });
        }
    } else if let Some(usual) = where_it_was(wanted)
        && let Choice::One(found) = choose(wanted, &page.candidates(&usual).await?, &[])
        && misses(wanted, found).is_empty()
        && (!wanted.contains_key("section") || fits(wanted, found, "section"))
    {
        return Ok(Found { candidate: found.clone(), mended: None });
    }
    let candidates = page.candidates(&anywhere(wanted)).await?;
    let headings: Vec<_> = page.query(HEADINGS, None).await?.into_iter().map(|heading| heading.text).collect();
    match choose(wanted, &candidates, &headings) {
        Choice::One(found) => {
            let missed =
                [selector.map(|_| "selector".to_owned()).into_iter().collect(), misses(wanted, found)].concat();
            let words = format!("healed: found {} though its {} changed", describe(&found.locators), missed.join(", "));
            let mended = (!missed.is_empty()).then(|| (words, updated(written, wanted, found)));
            Ok(Found { candidate: found.clone(), mended })
        }
        Choice::Several(rivals) => {
            let mut message = format!("{} elements could be {}, so none was used:", rivals.len(), describe(wanted));
            for Candidate { locators, .. } in rivals.iter().take(MOST_LISTED) {
                let _ = write!(message, "\n  {} at {}", describe(locators), get(locators, "path"));
            }
            Err(Error::new(ErrorCode::AmbiguousSelector, message)
                .hint("give the step a `selector`, or set a model to choose"))
        }
        Choice::None => Err(Error::new(
            ErrorCode::ElementNotFound,
            format!("nothing at {:.200} fits the locators of {}", page.url().as_str(), describe(wanted)),
        )
        .hint("edit or record the step again, or set a model to heal it")),
    }
}

/// A selector that is cheap to try. A search result has no place of its own, only a name.
fn where_it_was(wanted: &Locators) -> Option<String> {
    match [get(wanted, "path"), get(wanted, "role"), get(wanted, "name")] {
        ["", role @ ("link" | "option"), name] => Some(format!("role={role}[name={} i]", quoted(name))),
        ["", ..] => None,
        [path, ..] => Some(path.to_owned()),
    }
}

/// A selector for all that could be the element.
fn anywhere(wanted: &Locators) -> String {
    static PLAIN_TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[a-z][a-z0-9-]*$").unwrap());
    let tag = get(wanted, "tag");
    if PLAIN_TAG.is_match(tag) && !["div", "span"].contains(&tag) {
        return format!("{CONTROLS}, {tag}");
    }
    // A page has too many of these to weigh them all.
    let marks = [("id", "[id="), ("test_id", "[data-testid="), ("class", "[class~=")];
    let marked = marks.into_iter().filter(|(kind, _)| wanted.contains_key(*kind));
    let marked: String = marked.map(|(kind, start)| format!(", {start}{}]", quoted(get(wanted, kind)))).collect();
    let name = get(wanted, "name").trim_end_matches('…');
    let named = if ["div", "span"].contains(&tag) && !name.is_empty() {
        format!(", {tag}:has-text({})", quoted(name))
    } else {
        String::new()
    };
    format!("{CONTROLS}{marked}{named}")
}

/// The element's locators, with variables where they still fit. Those that were left out on purpose stay out.
fn updated(written: &Locators, wanted: &Locators, found: &Candidate) -> Locators {
    let kinds = found.locators.keys().filter(|kind| written.contains_key("path") || written.contains_key(*kind));
    let locator = |kind: &String| match fits(wanted, found, kind) {
        true => (kind.clone(), written[kind].clone()),
        false => (kind.clone(), template::literal(get(&found.locators, kind)).into()),
    };
    kinds.map(locator).collect()
}

fn describe(locators: &Locators) -> String {
    let first = |kinds: &[&str]| kinds.iter().map(|kind| get(locators, kind)).find(|text| !text.is_empty());
    format!(
        "the {} {:?}",
        first(&["role", "tag"]).unwrap_or("element"),
        first(&["name", "id", "test_id", "field", "path"]).unwrap_or_default()
    )
}
