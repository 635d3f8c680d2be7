//! Finds what a page is about, among its navigation, sidebars, comments and promotions.
//!
//! First, whatever calls itself furniture by tag, role or class is set aside. Then, if one element holds most of
//! what is left and that is prose, the page is an article and that element is its content. A page that is no article,
//! such as a list of products, keeps everything but its furniture.

mod amounts;
mod furniture;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::amounts::{Amount, measure, total};
use self::furniture::omit_furniture;
use crate::page::{Content, Element, Page};

/// An article has at least this much prose.
const ARTICLE_BYTES: usize = 400;

/// Some of a page's nodes.
pub(crate) struct Selection {
    /// A run of whole siblings.
    pub range: Range<usize>,
    /// By node: whether it is left out, as its descendants then are. Empty if nothing is.
    omitted: Vec<bool>,
}

impl Selection {
    pub fn whole(page: &Page) -> Self {
        Self { range: 0..page.nodes.len(), omitted: Vec::new() }
    }

    pub fn omits(&self, index: usize) -> bool {
        self.omitted.get(index).is_some_and(|&omitted| omitted)
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.range.clone().filter(|&index| !self.omits(index))
    }
}

pub(crate) fn main_content(page: &Page) -> Selection {
    let mut omitted = vec![false; page.nodes.len()];
    let all = measure(page, &omitted);
    let mut range = landmark(page, &all).map_or(0..page.nodes.len(), |main| main..page.nodes[main].end);
    let title = title(page, &range, &all);
    if let Some(story) = title.and_then(|title| story(page, &range, title, &all)) {
        range = story..page.nodes[story].end;
    }
    omit_furniture(page, &range, title, &all, &mut omitted);

    let kept = measure(page, &omitted);
    if let Some(article) = article(page, &range, &kept) {
        // What stands between the title and the body belongs to both: a summary, a byline, a picture, a price.
        let start = title.map_or(article, |title| title.min(article));
        let end = page.nodes[article].end;
        if let Some(common) = std::iter::once(article).chain(page.ancestors(article)).find(|&outer| outer <= start) {
            range = common..page.nodes[common].end;
        }
        for index in range.clone() {
            omitted[index] |= page.nodes[index].end <= start || index >= end;
        }
        omit_link_boxes(page, start..end, title, &kept, &mut omitted);
    }
    Selection { range, omitted }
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

/// The `article` that has the title and a fair part of the prose, unless it is one of a series, as in a thread.
fn story(page: &Page, region: &Range<usize>, title: usize, amounts: &[Amount]) -> Option<usize> {
    let is_article = |index: &usize| page.element(*index).is_some_and(|element| element.tag == "article");
    let story = page.ancestors(title).take_while(|outer| region.contains(outer)).find(is_article)?;
    let is_alone = page.children(page.nodes[story].parent?).filter(is_article).count() == 1;
    let fair_part = total(page, region, amounts, |amount| amount.prose) / 4;
    (is_alone && amounts[story].prose >= fair_part.max(ARTICLE_BYTES)).then_some(story)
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

/// In an article, a box of nothing but links leads elsewhere.
fn omit_link_boxes(page: &Page, nodes: Range<usize>, title: Option<usize>, kept: &[Amount], omitted: &mut [bool]) {
    let mut index = nodes.start;
    while index < nodes.end {
        let (Amount { text, linked, prose }, end) = (kept[index], page.nodes[index].end);
        let is_box = page.element(index).is_some_and(|element| element.tag == "div")
            && title.is_none_or(|title| !(index..end).contains(&title));
        if is_box && prose == 0 && text > 0 && linked * 5 >= text * 4 {
            omitted[index..end].fill(true);
            index = end;
        } else {
            index += 1;
        }
    }
}
