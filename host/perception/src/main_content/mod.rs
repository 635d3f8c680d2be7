//! Finds what a page is about, among its navigation, sidebars, comments and promotions.
//!
//! First, whatever calls itself furniture by tag, role or class is set aside. Then, if one element holds most of
//! what is left and that is prose, the page is an article and that element is its content. A page that is no article,
//! such as a list of products, keeps everything but its furniture.

mod words;

use std::ops::Range;

use crate::page::{Content, Display, Element, Page};

/// A block with this many bytes of text, not counting links, is prose.
const PROSE_BYTES: usize = 80;
/// An article has at least this much prose.
const ARTICLE_BYTES: usize = 400;

const FURNITURE_TAGS: [&str; 6] = ["nav", "aside", "footer", "dialog", "search", "menu"];
const FURNITURE_ROLES: [&str; 10] = [
    "navigation",
    "banner",
    "contentinfo",
    "complementary",
    "search",
    "dialog",
    "alertdialog",
    "menu",
    "menubar",
    "toolbar",
];

/// Some of a page's nodes.
pub(crate) struct Selection {
    /// Runs of whole siblings, in order.
    pub ranges: Vec<Range<usize>>,
    /// By node: whether it is left out, with its descendants. Empty if nothing is.
    omitted: Vec<bool>,
}

impl Selection {
    pub fn whole(page: &Page) -> Self {
        Self { ranges: std::iter::once(0..page.nodes.len()).collect(), omitted: Vec::new() }
    }

    pub fn omits(&self, index: usize) -> bool {
        self.omitted.get(index).is_some_and(|&omitted| omitted)
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.ranges.iter().cloned().flatten().filter(|&index| !self.omits(index))
    }
}

/// Bytes of text in a node and its descendants.
#[derive(Debug, Clone, Copy, Default)]
struct Amount {
    text: usize,
    linked: usize,
    prose: usize,
}

pub(crate) fn main_content(page: &Page) -> Selection {
    let everything = 0..page.nodes.len();
    let mut omitted = vec![false; page.nodes.len()];
    let all = measure(page, &omitted);
    let landmark = landmark(page, &all);
    let region = landmark.map_or(everything, |main| main..page.nodes[main].end);
    let title = title(page, &region, &all);
    omit_furniture(page, &region, title, &all, &mut omitted);

    let kept = measure(page, &omitted);
    let Some(article) = article(page, &region, &kept) else { return Selection { ranges: vec![region], omitted } };
    let mut ranges = Vec::new();
    ranges.extend(title.filter(|&title| page.nodes[title].end <= article).map(|title| title..page.nodes[title].end));
    ranges.push(article..page.nodes[article].end);
    omit_link_boxes(page, article, &kept, &mut omitted);
    Selection { ranges, omitted }
}

fn measure(page: &Page, omitted: &[bool]) -> Vec<Amount> {
    /// What a node's text belongs to.
    #[derive(Clone, Copy, Default)]
    struct Setting {
        block: Option<usize>,
        linked: bool,
        /// Code, or a table with headers: content, however short its lines.
        structured: bool,
    }
    let mut amounts = vec![Amount::default(); page.nodes.len()];
    let mut settings: Vec<Setting> = Vec::with_capacity(page.nodes.len());
    // The unlinked text that stands directly in each block.
    let mut own = vec![0; page.nodes.len()];
    for (index, node) in page.nodes.iter().enumerate() {
        let mut setting = node.parent.map_or_else(Setting::default, |parent| settings[parent]);
        match &node.content {
            Content::Element(element) => {
                setting.linked |= element.href.is_some();
                setting.structured |= matches!(element.tag.as_str(), "pre" | "code" | "th" | "dl");
                if element.display == Display::Block {
                    setting.block = Some(index);
                }
            }
            Content::Text(_) if omitted[index] => {}
            Content::Text(text) => {
                let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
                amounts[index] = Amount { text: bytes, linked: if setting.linked { bytes } else { 0 }, prose: 0 };
                if let Some(block) = setting.block.filter(|_| !setting.linked) {
                    own[block] += bytes;
                }
            }
        }
        settings.push(setting);
    }
    for (index, node) in page.nodes.iter().enumerate().rev() {
        let Setting { block, structured, .. } = settings[index];
        if matches!(node.content, Content::Text(_)) && (structured || block.is_some_and(|at| own[at] >= PROSE_BYTES)) {
            amounts[index].prose = amounts[index].text;
        }
        if let Some(parent) = node.parent {
            let Amount { text, linked, prose } = amounts[index];
            amounts[parent].text += text;
            amounts[parent].linked += linked;
            amounts[parent].prose += prose;
        }
    }
    amounts
}

/// The sum over a run of siblings.
fn total(page: &Page, nodes: &Range<usize>, amounts: &[Amount], part: fn(&Amount) -> usize) -> usize {
    let within = |index: usize| (index < nodes.end).then_some(index);
    std::iter::successors(within(nodes.start), |&index| within(page.nodes[index].end))
        .map(|at| part(&amounts[at]))
        .sum()
}

fn elements_in<'a>(page: &'a Page, nodes: &Range<usize>) -> impl Iterator<Item = (usize, &'a Element)> + use<'a> {
    nodes.clone().filter_map(|index| Some((index, page.element(index)?)))
}

/// The page's `main`, unless it has too little of the page's prose to be believed.
fn landmark(page: &Page, amounts: &[Amount]) -> Option<usize> {
    let prose = total(page, &(0..page.nodes.len()), amounts, |amount| amount.prose);
    page.elements()
        .filter(|(_, element)| {
            element.document == 0 && (element.tag == "main" || element.role.as_deref() == Some("main"))
        })
        .map(|(index, _)| index)
        .max_by_key(|&index| amounts[index].text)
        .filter(|&index| amounts[index].text > 0 && (prose < 4 * ARTICLE_BYTES || amounts[index].prose * 8 >= prose))
}

/// The `h1` that the document's title repeats, or else the first one that is no link, as a site's logo would be.
fn title(page: &Page, region: &Range<usize>, amounts: &[Amount]) -> Option<usize> {
    let document_title = page.documents.first().map_or("", |document| &document.title);
    let in_title = |heading: usize| {
        page.nodes[heading..page.nodes[heading].end].iter().take(16).all(|node| match &node.content {
            Content::Text(text) => document_title.contains(text.trim()),
            Content::Element(_) => true,
        })
    };
    let headings = elements_in(page, region).filter(|(at, element)| element.level == Some(1) && amounts[*at].text > 0);
    let headings = headings.map(|(index, _)| index);
    let (named, others): (Vec<_>, Vec<_>) = headings.partition(|&heading| in_title(heading));
    let longest = named.into_iter().rev().max_by_key(|&heading| amounts[heading].text);
    longest.into_iter().chain(others).find(|&heading| amounts[heading].linked == 0 || amounts[heading].text > 24)
}

fn omit_furniture(page: &Page, region: &Range<usize>, title: Option<usize>, all: &[Amount], omitted: &mut [bool]) {
    let region_prose = total(page, region, all, |amount| amount.prose);
    let region_text = total(page, region, all, |amount| amount.text);
    // Where the `article`, `section` or `main` that is open ends: a `header` in one is its own, not the site's.
    let mut section_end = 0;
    let mut index = region.start;
    while index < region.end {
        let end = page.nodes[index].end;
        let Some(element) = page.element(index) else {
            index += 1;
            continue;
        };
        if matches!(element.tag.as_str(), "article" | "section" | "main") {
            section_end = section_end.max(end);
        }
        let Amount { text, prose, .. } = all[index];
        let holds_title = title.is_some_and(|title| (index..end).contains(&title));
        // Wrappers have names such as `with-sidebar`, and some sites put the whole page in a `nav`.
        let holds_most = prose * 2 > region_prose && text * 3 > region_text;
        let is_furniture = match element.tag.as_str() {
            // Highlighters call a part of the code `comment`.
            "pre" | "code" => {
                index = end;
                continue;
            }
            _ if holds_title || end - index == region.len() => false,
            _ if is_named(element, words::is_discussion) => title.is_some() || !holds_most || prose < region_prose,
            _ if holds_most => false,
            "header" => index >= section_end,
            tag => {
                FURNITURE_TAGS.contains(&tag)
                    || element.overlay
                    || element.role.as_deref().is_some_and(|role| FURNITURE_ROLES.contains(&role))
                    || is_named(element, words::is_furniture)
            }
        };
        if is_furniture {
            omitted[index..end].fill(true);
        }
        index = if is_furniture { end } else { index + 1 };
    }
}

/// Headings and sections are named after their text, as in `<h2 id="cookies">`, so their names prove nothing.
fn is_named(element: &Element, test: fn(&str) -> bool) -> bool {
    element.level.is_none() && element.hints.as_deref().is_some_and(|hints| words::of(hints).any(|word| test(&word)))
}

/// The element with the most prose and the least else, if it is most of the region.
fn article(page: &Page, region: &Range<usize>, kept: &[Amount]) -> Option<usize> {
    let score = |index: usize| {
        let Amount { text, linked, prose } = kept[index];
        (4 * prose).saturating_sub(2 * (text - prose) + linked.min(text - prose))
    };
    let best = elements_in(page, region).map(|(index, _)| index).max_by_key(|&index| score(index))?;
    let is_most = kept[best].text * 2 >= total(page, region, kept, |amount| amount.text);
    (kept[best].prose >= ARTICLE_BYTES && is_most).then_some(best)
}

/// Inside an article, a box of nothing but links leads elsewhere.
fn omit_link_boxes(page: &Page, article: usize, kept: &[Amount], omitted: &mut [bool]) {
    let mut index = article + 1;
    while index < page.nodes[article].end {
        let Amount { text, linked, prose } = kept[index];
        let is_box = page.element(index).is_some_and(|element| element.tag == "div");
        if is_box && prose == 0 && text > 0 && linked * 5 >= text * 4 {
            omitted[index..page.nodes[index].end].fill(true);
            index = page.nodes[index].end;
        } else {
            index += 1;
        }
    }
}
