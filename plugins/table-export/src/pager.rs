//! The controls and words around a table: the way to its other pages, and how many rows the site says it has.

use civetta_sdk::prelude::*;
use regex_lite::Regex;
use url::Url;

use crate::table::Table;

const CONTROLS: &str = "a, button, input[type=button], input[type=submit], [role=button], [role=link], [aria-current], \
    .current, .active, .this-page";
/// A pager may sit in a table's footer or in a cell that spans it, but not among its data.
const OUTSIDE_DATA: &str = ":is(:not(tbody > tr > * *, thead *, [role=row] *), td[colspan] *)";
/// The tool must not press "Next" in a wizard or a carousel elsewhere on the page, so it looks only this far out.
const FARTHEST_ANCESTOR: usize = 4;
const TABLES_BESIDE: &str =
    "xpath=(preceding-sibling::* | following-sibling::*)/descendant-or-self::table[count(descendant::tr) > 2]";

const NEXT: &[&str] = &[
    "next",
    "next page",
    "go to next page",
    "go to the next page",
    "load more",
    "show more",
    "older",
    "weiter",
    "nächste",
    "nächste seite",
    "suivant",
    "page suivante",
    "siguiente",
    "successivo",
    "próximo",
    "volgende",
    "далее",
    "次へ",
    "下一页",
    "다음",
    "›",
    ">",
    "→",
    "❯",
];
const BACK: &[&str] = &[
    "first",
    "first page",
    "go to first page",
    "previous",
    "previous page",
    "go to previous page",
    "prev",
    "newer",
    "vorherige",
    "précédent",
    "anterior",
    "precedente",
    "vorige",
    "前へ",
    "上一页",
    "이전",
    "‹",
    "<",
    "❮",
];

pub struct Pager {
    controls: Vec<Element>,
    /// The words around the table.
    text: String,
    row_count: Option<usize>,
}

impl Pager {
    /// Widens the view from the table until it holds a pager, but not so far that it holds another table.
    pub fn near(page: &Page, table: &Table) -> Result<Self> {
        let inner = &table.element;
        let row_count = inner.attribute("aria-rowcount").and_then(|count| count.parse::<usize>().ok());
        let mut pager = Self { controls: Vec::new(), text: String::new(), row_count };
        let (mut around, mut has_rival) = (inner.clone(), false);
        for parent in ancestors(inner)? {
            has_rival |= around.query(TABLES_BESIDE)?.iter().any(|other| other.visible);
            if has_rival && pager.has_controls() {
                break;
            }
            if !pager.has_controls() {
                pager.controls = parent.query(&format!(":is({CONTROLS}){OUTSIDE_DATA}"))?;
                pager.controls.retain(|control| control.visible);
            }
            if !has_rival {
                pager.text = parent.text.replacen(&inner.text, "\n", 1);
            }
            around = parent;
        }
        // With no other sign of a pager, "Next" may lead to another article or chapter.
        if pager.current().is_none() && pager.range().is_none() && pager.pages_left().is_none() {
            let here = Url::parse(&page.url()?)?;
            pager.controls.retain(|control| stays_in_list(control, &here));
        }
        Ok(pager)
    }

    pub fn next(&self) -> Option<Element> {
        let named = self.named("next", NEXT);
        let control = named.or_else(|| self.numbered(self.current()? + 1));
        control.filter(|control| is_usable(control)).cloned()
    }

    /// A control that leads towards the first page, unless this is the first.
    pub fn back(&self) -> Option<Element> {
        if self.current() == Some(1) || self.range().is_some_and(|(first, ..)| first == 1) {
            return None;
        }
        let first = self.current().and_then(|_| self.numbered(1));
        first.or_else(|| self.named("prev", BACK)).filter(|control| is_usable(control)).cloned()
    }

    /// The number of rows on all pages, if the site states it. `shown` is the number on this page.
    pub fn total(&self, shown: usize) -> Option<usize> {
        if let Some((.., total)) = self.range() {
            return Some(total);
        }
        // `aria-rowcount` includes the header.
        let counted = self.row_count.and_then(|count| count.checked_sub(1));
        let pattern =
            format!(r"(?i)\b{NUMBER} (?:results|rows|records|entries|items)(?: found| in total)?\s*(?:$|[\n.,·])");
        let totals = Regex::new(&pattern).ok()?;
        let worded = || number(&totals.captures(&self.text)?[1]);
        // The Django admin puts the total right after its links to pages, with the model's own name.
        let after_links = || {
            self.controls.iter().find(|control| control.has_class("this-page"))?;
            number(&Regex::new(&format!(r"(?m)^[\d …]*\d {NUMBER} [^\d\s…]")).ok()?.captures(&self.text)?[1])
        };
        counted
            .or_else(after_links)
            .or_else(worded)
            .filter(|&total| total > shown || total == shown && self.next().is_none())
    }

    /// From "Page 2 of 5", counting this page.
    pub fn pages_left(&self) -> Option<usize> {
        let pattern = format!(r"(?i)\b(?:page|seite|página|pagina) {NUMBER} ?(?:of|von|sur|de|di|van|/) ?{NUMBER}");
        let found = Regex::new(&pattern).ok()?.captures(&self.text)?;
        (number(&found[2])? + 1).checked_sub(number(&found[1])?)
    }

    /// From "Showing 11 to 20 of 57".
    fn range(&self) -> Option<(usize, usize, usize)> {
        let pattern =
            format!(r"(?i){NUMBER}\s*(?:-|–|—|to|bis|à|a)\s*{NUMBER}\s+(?:of|out of|von|sur|de|di|van)\s+{NUMBER}");
        let found = Regex::new(&pattern).ok()?.captures(&self.text)?;
        let range = (number(&found[1])?, number(&found[2])?, number(&found[3])?);
        (range.0 <= range.1 && range.1 <= range.2).then_some(range)
    }

    fn has_controls(&self) -> bool {
        self.named("next", NEXT).is_some() || self.named("prev", BACK).is_some() || self.current().is_some()
    }

    fn named(&self, relation: &str, names: &[&str]) -> Option<&Element> {
        let related = |control: &&Element| {
            control.attribute("rel").is_some_and(|rel| rel.split_whitespace().any(|word| word == relation))
        };
        let called = |name: &str| {
            self.controls.iter().find(|control| {
                let own = control.name.trim().to_lowercase();
                own == name || own.trim_matches(|c: char| !c.is_alphanumeric()) == name
            })
        };
        self.controls.iter().find(related).or_else(|| names.iter().find_map(|name| called(name)))
    }

    fn current(&self) -> Option<usize> {
        let is_current = |control: &&Element| {
            control.attribute("aria-current").is_some_and(|value| value != "false")
                || ["current", "active", "this-page"].iter().any(|class| control.has_class(class))
        };
        self.controls.iter().filter(is_current).find_map(|control| control.text.trim().parse().ok())
    }

    fn numbered(&self, page: usize) -> Option<&Element> {
        self.controls.iter().find(|control| control.text.trim() == page.to_string())
    }
}

/// The nearest first. Each comes with all the table's text, so they are asked for together, a shadow tree at a time.
fn ancestors(element: &Element) -> Result<Vec<Element>> {
    let mut found: Vec<Element> = Vec::new();
    while found.len() < FARTHEST_ANCESTOR && found.last().is_none_or(|top| top.tag != "html") {
        let path = format!("xpath=ancestor::node()[position() <= {}]", FARTHEST_ANCESTOR - found.len());
        let further = found.last().unwrap_or(element).query(&path)?;
        if further.is_empty() {
            break;
        }
        found.extend(further.into_iter().rev());
    }
    found.retain(|ancestor| ancestor.tag != "html");
    Ok(found)
}

/// Whether a control is a button, or a link to the same path but for its query and a page number.
fn stays_in_list(control: &Element, here: &Url) -> bool {
    let words = |url: &Url| -> String {
        let words = url.path().split(|c: char| !c.is_alphabetic());
        words.filter(|word| !matches!(*word, "page" | "p" | "index" | "html")).collect()
    };
    let target = control.attribute("href").and_then(|href| here.join(href).ok());
    target.is_none_or(|target| target.scheme() == "javascript" || words(&target) == words(here))
}

pub fn is_usable(control: &Element) -> bool {
    let is_off = |element: &Element| {
        element.disabled || element.attribute("aria-disabled") == Some("true") || element.has_class("disabled")
    };
    // Bootstrap marks the list item, not the link.
    control.visible && !is_off(control) && !control.query("xpath=..").is_ok_and(|parent| parent.iter().any(is_off))
}

/// A whole number, with any of the usual marks between thousands.
const NUMBER: &str = "(\\d{1,3}(?:[,.'\u{a0}\u{202f}]\\d{3})+|\\d+)";

fn number(text: &str) -> Option<usize> {
    text.replace(|c: char| !c.is_ascii_digit(), "").parse().ok()
}
