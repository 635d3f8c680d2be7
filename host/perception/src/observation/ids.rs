//! Element IDs. One is given once, and never comes to mean another element.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::text::text_of;
use super::{Kind, Line, Listed};
use crate::page::{ElementKey, Page};

const LETTERS: [char; 6] = ['I', 'B', 'L', 'F', 'O', 'M'];
const ROW_TEXT_BYTES: usize = 1000;

/// A letter for the kind of element, and a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(char, u32);

/// The IDs of one session.
#[derive(Default)]
pub struct Ids {
    last_numbers: HashMap<char, u32>,
    by_key: HashMap<ElementKey, Id>,
    by_id: HashMap<Id, ElementKey>,
    /// By document, its elements as they were last seen.
    sightings: HashMap<u64, Vec<Sighting>>,
}

/// Hashes of what an element is and of where it stands.
#[derive(Clone, Copy)]
struct Sighting {
    key: ElementKey,
    /// Its kind, its name, its ancestors and the page's address.
    what: u64,
    /// The text before it and in its row. For a field that has one, the name that its author gave it.
    before: u64,
    after: u64,
}

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        let letter = text.chars().next().filter(|letter| LETTERS.contains(letter))?;
        text[1..].bytes().all(|byte| byte.is_ascii_digit()).then_some(Self(letter, text[1..].parse().ok()?))
    }

    pub fn letter(self) -> char {
        self.0
    }

    pub fn letter_for(role: &str, input_type: Option<&str>) -> char {
        match role {
            _ if input_type == Some("file") => 'I',
            "textbox" | "searchbox" | "combobox" | "listbox" | "slider" | "spinbutton" | "checkbox" | "radio"
            | "switch" | "editor" => 'I',
            "button" | "tab" | "treeitem" | "menuitem" | "menuitemcheckbox" | "menuitemradio" => 'B',
            "link" => 'L',
            "img" => 'F',
            "option" => 'O',
            _ => 'M',
        }
    }

    pub(super) fn unassigned(letter: char) -> Self {
        Self(letter, 0)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1)
    }
}

impl Ids {
    /// The element's ID, or a new one with this letter.
    pub fn of(&mut self, key: ElementKey, letter: char) -> Id {
        *self.by_key.entry(key).or_insert_with(|| {
            let number = self.last_numbers.entry(letter).or_default();
            *number += 1;
            self.by_id.insert(Id(letter, *number), key);
            Id(letter, *number)
        })
    }

    pub fn key(&self, id: Id) -> Option<ElementKey> {
        self.by_id.get(&id).copied()
    }

    pub fn was_given(&self, Id(letter, number): Id) -> bool {
        (1..=self.last_numbers.get(&letter).copied().unwrap_or_default()).contains(&number)
    }

    /// Forgets the elements of documents that have gone.
    pub fn keep_documents(&mut self, exists: impl Fn(u64) -> bool) {
        let mut verdicts = HashMap::new();
        let mut exists = |serial: u64| *verdicts.entry(serial).or_insert_with(|| exists(serial));
        self.by_key.retain(|key, _| exists(key.document));
        self.by_id.retain(|_, key| exists(key.document));
        self.sightings.retain(|serial, _| exists(*serial));
    }

    pub(super) fn assign(&mut self, page: &Page, lines: &mut [Line]) {
        let mut sightings = sight(page, lines);
        for document in &page.documents {
            let now = sightings.remove(&document.serial).unwrap_or_default();
            if let Some(before) = self.sightings.remove(&document.serial).filter(|_| !document.removed.is_empty()) {
                self.rebind(&before, &now, &document.removed.iter().copied().collect());
            }
            self.sightings.insert(document.serial, now);
        }
        for listed in lines.iter_mut().filter_map(|line| line.listed.as_mut()) {
            listed.id = self.of(listed.key, listed.id.letter());
        }
    }

    /// Hands the ID of a removed element to the new one that plainly took its place.
    fn rebind(&mut self, before: &[Sighting], now: &[Sighting], removed: &HashSet<u32>) {
        let (kinds_before, kinds_now) = (sole(before, |own| own.what), sole(now, |own| own.what));
        let place = |own: &Sighting| hash((own.what, own.before, own.after));
        let (places_before, places_now) = (sole(before, place), sole(now, place));
        for old in before.iter().filter(|old| removed.contains(&old.key.element)) {
            let only_one = kinds_before[&old.what].and(kinds_now.get(&old.what).copied().flatten());
            let only_one_there = || places_before[&place(old)].and(places_now.get(&place(old)).copied().flatten());
            let Some(new) = only_one.filter(|new| new.before == old.before).or_else(only_one_there) else { continue };
            if !self.by_key.contains_key(&new.key)
                && let Some(id) = self.by_key.remove(&old.key)
            {
                self.by_key.insert(new.key, id);
                self.by_id.insert(id, new.key);
            }
        }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// For each value of `by`, the one sighting that has it, or `None` if several do.
fn sole(sightings: &[Sighting], by: impl Fn(&Sighting) -> u64) -> HashMap<u64, Option<Sighting>> {
    let mut found = HashMap::with_capacity(sightings.len());
    for sighting in sightings {
        found.entry(by(sighting)).and_modify(|one| *one = None).or_insert(Some(*sighting));
    }
    found
}

fn sight(page: &Page, lines: &[Line]) -> HashMap<u64, Vec<Sighting>> {
    // For each node, a hash of the tags down to it, and the row or list item that it is in.
    let mut places: Vec<(u64, Option<usize>)> = Vec::with_capacity(page.nodes.len());
    for (index, node) in page.nodes.iter().enumerate() {
        let (path, row) = node.parent.map(|parent| places[parent]).unwrap_or_default();
        places.push(page.element(index).map_or((path, row), |element| {
            let is_row = matches!(element.tag.as_str(), "li" | "article") || crate::table::is_row(element);
            (hash((path, &element.tag)), is_row.then_some(index).or(row))
        }));
    }
    let mut row_texts = HashMap::new();
    let mut row_text =
        |row: usize| *row_texts.entry(row).or_insert_with(|| hash(text_of(page, row, ROW_TEXT_BYTES, |_| false)));
    let mut sightings: HashMap<u64, Vec<Sighting>> = HashMap::new();
    let (mut before, mut rest) = (0, lines);
    while !rest.is_empty() {
        let run = rest.iter().take_while(|line| line.listed.is_some() || line.kind == Kind::Remark).count();
        let after = hash(rest.get(run).map(|line| &line.text));
        for listed in rest[..run].iter().filter_map(|line| line.listed.as_deref()) {
            let (path, row) = places[listed.node];
            let (address, author_id) = identity(page, listed);
            let what = hash((listed.id.letter(), &listed.name, path, address));
            let before = hash((author_id.ok_or(before), row.map(&mut row_text)));
            sightings.entry(listed.key.document).or_default().push(Sighting { key: listed.key, what, before, after });
        }
        (before, rest) = (after, rest.get(run + 1..).unwrap_or_default());
    }
    sightings
}

/// Typing in a field often rewrites the address's query and the text around the field, so neither counts for one.
fn identity<'a>(page: &'a Page, listed: &Listed) -> (&'a str, Option<&'a str>) {
    let Some(element) = page.element(listed.node) else { return ("", None) };
    let address = page.documents[element.document].url.as_str();
    match &element.control {
        Some(control) if listed.value.is_some() => {
            (address.split('?').next().unwrap_or(address), control.author_id.as_deref())
        }
        _ => (address, None),
    }
}
