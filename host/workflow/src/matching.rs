//! Which of a page's elements is the one that a step's locators describe.
//!
//! An element is in the running if a locator names it and none shows it to be another. Its place and looks only rank
//! those in the running, so a removed element is never stood in for by its neighbour. The best must lead clearly.

use civetta_core::{Result, closest};
use civetta_session::{Candidate, Locators};

use crate::invalid;

/// Each kind of locator, and how much its match counts.
const WEIGHTS: [(&str, u32); 17] = [
    ("name", 4),
    ("test_id", 5),
    ("id", 4),
    ("field", 4),
    ("href", 4),
    ("submits", 3),
    ("placeholder", 2),
    ("autocomplete", 2),
    ("form", 2),
    ("path", 2),
    ("section", 2),
    ("row", 1),
    ("region", 1),
    ("class", 1),
    ("role", 1),
    ("tag", 1),
    ("frame", 0),
];
/// Those that can say which element is meant.
const NAMING: [&str; 8] = ["name", "test_id", "id", "field", "href", "placeholder", "autocomplete", "submits"];
const CLEAR_LEAD: u32 = 2;
/// For when the name points to one element, and the markup to another.
const LEAD_AGAINST_NAME: u32 = 4;
/// A name that gains one of these words has not merely been reworded.
const TURNING_WORDS: &str = "back cancel clear decline delete discard don draft later no not preview reject remove reset \
    skip undo unsubscribe";
const ASIDES: [&str; 4] = ["overlay", "complementary", "contentinfo", "navigation"];

pub enum Choice<'a> {
    One(&'a Candidate),
    Several(Vec<&'a Candidate>),
    None,
}

pub fn check(locators: &Locators) -> Result<()> {
    let kinds = || WEIGHTS.into_iter().map(|(kind, _)| kind);
    match locators.iter().find(|(key, value)| !value.is_string() || kinds().all(|kind| kind != *key)) {
        Some((key, value)) if value.is_string() => {
            Err(invalid(format!("`{key}` is not a kind of locator")).hint(closest(key, kinds()).map_or_else(
                || format!("the kinds are {}", kinds().collect::<Vec<_>>().join(", ")),
                |meant| format!("did you mean `{meant}`?"),
            )))
        }
        Some((key, _)) => Err(invalid(format!("the locator `{key}` must be text"))),
        None if NAMING.iter().chain(&["path"]).any(|kind| locators.contains_key(*kind)) => Ok(()),
        None => Err(invalid(format!("the locators need one of {} and path", NAMING.join(", ")))),
    }
}

pub fn get<'a>(locators: &'a Locators, kind: &str) -> &'a str {
    locators.get(kind).and_then(|value| value.as_str()).unwrap_or_default()
}

/// `headings` are those that the page has.
pub fn choose<'a>(wanted: &Locators, candidates: &'a [Candidate], headings: &[String]) -> Choice<'a> {
    let pairs: Vec<_> = candidates.iter().map(|found| Pair { wanted, found }).filter(Pair::is_same_kind).collect();
    // What many elements share names none of them, but links to one address are all as good.
    let is_telling = |kind: &&str| match *kind {
        "name" | "href" => true,
        "id" | "test_id" if get(wanted, kind).contains(|c: char| c.is_ascii_digit()) => false,
        _ => pairs.iter().filter(|pair| pair.same(kind) && !pair.contradicts("form")).count() == 1,
    };
    let telling: Vec<_> = NAMING.into_iter().filter(is_telling).collect();
    let keeps_heading = headings.iter().any(|heading| alike(heading, get(wanted, "section")));
    let mut running: Vec<_> = pairs.iter().filter(|pair| pair.may_be_it(&telling, keeps_heading)).collect();
    running.sort_by_cached_key(|pair| std::cmp::Reverse(pair.score()));
    let Some(best) = running.first() else { return Choice::None };
    let is_rival = |other: &&&Pair| {
        let lead = if other.same("name") == best.same("name") { CLEAR_LEAD } else { LEAD_AGAINST_NAME };
        best.score() < other.score() + lead && !(best.same("href") && other.same("href"))
    };
    match running[1..].iter().filter(is_rival).map(|pair| pair.found).collect::<Vec<_>>() {
        rivals if rivals.is_empty() => Choice::One(best.found),
        rivals => Choice::Several([vec![best.found], rivals].concat()),
    }
}

/// The kinds of locator that do not fit the element. Its heading is left out, since headings often hold data.
pub fn misses(wanted: &Locators, found: &Candidate) -> Vec<String> {
    wanted.keys().filter(|kind| *kind != "section" && !fits(wanted, found, kind)).cloned().collect()
}

pub fn fits(wanted: &Locators, found: &Candidate, kind: &str) -> bool {
    Pair { wanted, found }.same(kind)
}

struct Pair<'w, 'f> {
    wanted: &'w Locators,
    found: &'f Candidate,
}

impl Pair<'_, '_> {
    fn same(&self, kind: &str) -> bool {
        let (wanted, found) = (get(self.wanted, kind), get(&self.found.locators, kind));
        match kind {
            _ if wanted.is_empty() => false,
            "row" => self.found.row_texts.iter().any(|text| alike(text, wanted)),
            "name" | "section" | "placeholder" => alike(wanted, found),
            // An address may gain parameters, as for tracking.
            "href" => found
                .strip_prefix(wanted)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with("?utm_") || rest.starts_with("&utm_")),
            _ => wanted == found,
        }
    }

    fn lost(&self, kind: &str) -> bool {
        self.wanted.contains_key(kind) && !self.same(kind)
    }

    fn contradicts(&self, kind: &str) -> bool {
        self.lost(kind) && self.found.locators.contains_key(kind)
    }

    /// Only locators that were recorded whole tell what the element lacked.
    fn gained(&self, kind: &str) -> bool {
        self.wanted.contains_key("path") && !self.wanted.contains_key(kind) && self.found.locators.contains_key(kind)
    }

    fn is_same_kind(&self) -> bool {
        let is_unsaid = !self.wanted.contains_key("role") && !self.wanted.contains_key("tag");
        let is_password = |locators| get(locators, "tag") == "input[type=password]";
        let keeps_secrecy =
            !self.wanted.contains_key("tag") || is_password(self.wanted) == is_password(&self.found.locators);
        (is_unsaid || family(self.wanted) == family(&self.found.locators))
            && keeps_secrecy
            && !self.lost("frame")
            && !self.gained("frame")
    }

    fn may_be_it(&self, telling: &[&str], keeps_heading: bool) -> bool {
        let tells = |kind: &str| telling.contains(&kind) && self.same(kind);
        let is_marked = tells("id") || tells("test_id");
        let is_vouched_for = is_marked || self.same("href");
        // An element with no name of any kind has only its place.
        if NAMING.iter().all(|kind| !self.wanted.contains_key(*kind)) {
            return misses(self.wanted, self.found).is_empty() && !self.gained("name");
        }
        let is_named = if self.same("name") {
            let is_another_field = self.contradicts("field") && !self.same("path");
            let no_longer_submits = self.lost("submits") && get(&self.found.locators, "tag").ends_with("[type=button]");
            is_marked || !(self.lost("href") || self.lost("form") || is_another_field || no_longer_submits)
        } else {
            let disagrees = ["href", "field", "test_id", "form"].iter().any(|kind| self.contradicts(kind));
            let is_as_recorded = self.same("path") && misses(self.wanted, self.found).is_empty();
            (is_as_recorded || NAMING.iter().any(|kind| tells(kind)))
                && !disagrees
                && (is_marked || !self.gained("field"))
                && !self.has_turned()
        };
        let is_in_another_row = self.lost("row") && !tells("id");
        let is_aside =
            (self.lost("region") || self.gained("region")) && ASIDES.contains(&get(&self.found.locators, "region"));
        let is_elsewhere =
            is_aside || (self.lost("section") && keeps_heading) || (self.gained("row") && !tells("field"));
        is_named && !is_in_another_row && (is_vouched_for || !is_elsewhere)
    }

    fn has_turned(&self) -> bool {
        let words = |locators| {
            get(locators, "name")
                .to_lowercase()
                .split(|c: char| !c.is_alphanumeric())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let (before, now) = (words(self.wanted), words(&self.found.locators));
        let turns = |words: &[String]| TURNING_WORDS.split(' ').any(|word| words.iter().any(|own| own == word));
        self.wanted.contains_key("name") && turns(&now) && !turns(&before)
    }

    fn score(&self) -> u32 {
        WEIGHTS.into_iter().filter(|(kind, _)| self.same(kind)).map(|(_, weight)| weight).sum()
    }
}

fn alike(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

/// Elements of one family are operated alike, and redesigns turn one into another.
fn family(locators: &Locators) -> &str {
    match (get(locators, "role"), get(locators, "tag")) {
        (_, "input[type=file]") => "file",
        ("textbox" | "searchbox" | "spinbutton" | "combobox" | "listbox" | "slider", _) => "field",
        ("checkbox" | "switch", _) => "checkbox",
        ("button" | "link" | "tab" | "menuitem", _) => "button",
        ("", tag) => tag,
        (role, _) => role,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Each candidate is the wanted element with some changes, where null removes a locator.
    fn chosen(wanted: &Value, changes: &[Value]) -> String {
        let candidates = changes.iter().enumerate().map(|(index, change)| {
            let mut locators = wanted.as_object().unwrap().clone();
            locators.extend(change.as_object().unwrap().clone());
            locators.retain(|_, value| !value.is_null());
            Candidate { id: index.to_string(), row_texts: vec![get(&locators, "row").to_owned()], locators }
        });
        match choose(wanted.as_object().unwrap(), &candidates.collect::<Vec<_>>(), &["Pay".to_owned()]) {
            Choice::One(found) => found.id.clone(),
            Choice::Several(_) => "several".to_owned(),
            Choice::None => "none".to_owned(),
        }
    }

    #[test]
    fn only_an_element_that_something_names_is_chosen() {
        let pay =
            json!({"role": "button", "name": "Pay", "form": "/pay", "submits": "card", "section": "Pay", "path": "a"});
        for (changes, expected) in [
            (vec![json!({"name": "Buy", "path": "b"})], "0"),
            (vec![json!({"name": "Cancel order"})], "none"),
            (vec![json!({"name": "Help", "submits": null})], "none"),
            (vec![json!({"form": "/donate"}), json!({"path": "b"})], "1"),
            (vec![json!({"form": "/donate"})], "none"),
            (vec![json!({"section": "Also bought"})], "none"),
            (vec![json!({"region": "overlay"})], "none"),
            (vec![json!({"path": "b", "submits": null}), json!({"path": "c", "submits": null})], "several"),
        ] {
            assert_eq!(chosen(&pay, &changes), expected, "{changes:?}");
        }
    }

    #[test]
    fn a_row_is_not_stood_in_for_by_the_one_that_took_its_place() {
        let remove = json!({"role": "button", "name": "Remove", "test_id": "remove", "row": "Ann", "path": "a"});
        assert_eq!(chosen(&remove, &[json!({"row": "Ann Lee"}), json!({"path": "b"})]), "1");
        assert_eq!(chosen(&remove, &[json!({"row": "Ann Lee"})]), "none");
    }
}
