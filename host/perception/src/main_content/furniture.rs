//! What a page marks as standing around its content, by tag, by role, or by a word in an ID or class.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use super::ARTICLE_BYTES;
use super::amounts::{Amount, total};
use crate::page::{Element, Page};

type Words = HashSet<&'static [u8]>;

const TAGS: [&str; 4] = ["nav", "dialog", "search", "menu"];
static ROLES: LazyLock<Words> = LazyLock::new(|| {
    words("alertdialog banner complementary contentinfo dialog menu menubar navigation search toolbar")
});
static WORDS: LazyLock<Words> = LazyLock::new(|| {
    words(
        "ad ads advert advertisement breadcrumb breadcrumbs consent cookie editsection masthead modal nav \
    navbar navbox navigation newsletter noprint outbrain pager pagination popup promo recommended related share \
    sharing sidebar signup skip social sponsor sponsored subscribe taboola toc toolbar trending",
    )
});
static DISCUSSION_WORDS: LazyLock<Words> = LazyLock::new(|| words("commentlist comments disqus"));
static FOOTER_WORDS: LazyLock<Words> = LazyLock::new(|| words("colophon footer"));
/// An `aside` with one of these is a remark in the text.
static REMARK_WORDS: LazyLock<Words> =
    LazyLock::new(|| words("admonition callout caution danger footnote footnotes info note tip warning"));

pub(super) fn omit_furniture(
    page: &Page,
    region: &Range<usize>,
    title: Option<usize>,
    amounts: &[Amount],
    omitted: &mut [bool],
) {
    let region_prose = total(page, region, amounts, |amount| amount.prose);
    let region_text = total(page, region, amounts, |amount| amount.text);
    let in_item = inside_items(page);
    let mut prose_so_far = 0;
    // Where the open `article`, `section` or `main` ends: a `header` in one is its own, not the site's.
    let mut section_end = 0;
    let mut index = region.start;
    while index < region.end {
        let (Amount { text, prose, .. }, end) = (amounts[index], page.nodes[index].end);
        // Highlighters give parts of the code names such as `comments`.
        let Some(element) = page.element(index).filter(|element| !matches!(&*element.tag, "pre" | "code")) else {
            prose_so_far += prose;
            index = end;
            continue;
        };
        if matches!(&*element.tag, "article" | "section" | "main") {
            section_end = section_end.max(end);
        }
        // Wrappers have names such as `with-sidebar`, and some sites put the whole page in a `nav`.
        let holds_most = prose * 2 > region_prose && text * 3 > region_text;
        let is_furniture = match &*element.tag {
            _ if title.is_some_and(|title| (index..end).contains(&title)) || end - index == region.len() => false,
            // Comments may be longer than the article. If they follow none, they are what the page is for.
            _ if is_named(element, &DISCUSSION_WORDS) && element.level.is_none() => {
                !holds_most || prose_so_far >= ARTICLE_BYTES / 2
            }
            _ if holds_most => false,
            "header" => index >= section_end && !in_item[index],
            "footer" => !in_item[index],
            "aside" => !is_named(element, &REMARK_WORDS) && element.role.as_deref() != Some("note"),
            tag => {
                let is_labelled = is_named(element, &WORDS) || (is_named(element, &FOOTER_WORDS) && !in_item[index]);
                TAGS.contains(&tag)
                    || element.overlay
                    || element.role.as_deref().is_some_and(|role| ROLES.contains(role.as_bytes()))
                    || (is_labelled && !is_topic(page, index, amounts))
            }
        };
        if is_furniture {
            omitted[index..end].fill(true);
        }
        index = if is_furniture { end } else { index + 1 };
    }
}

fn words(list: &'static str) -> Words {
    list.split(' ').map(str::as_bytes).collect()
}

/// By node: whether it is in a quotation, a figure or one of a series of cards, whose header and footer are content.
fn inside_items(page: &Page) -> Vec<bool> {
    let kind = |index: usize| {
        let element = page.element(index)?;
        let last_class = element.hints.as_deref().and_then(|hints| hints.split_whitespace().next_back());
        (last_class.is_some() || matches!(&*element.tag, "li" | "article")).then_some((&element.tag, last_class))
    };
    let mut inside = vec![false; page.nodes.len()];
    // By node: its last child element so far.
    let mut last_child = vec![None; page.nodes.len()];
    for (index, element) in page.elements() {
        let before = page.nodes[index].parent.and_then(|parent| last_child[parent].replace(index));
        inside[index] = matches!(&*element.tag, "blockquote" | "figure");
        if let Some(twin) = before.filter(|&before| kind(index).is_some() && kind(before) == kind(index)) {
            (inside[twin], inside[index]) = (true, true);
        }
    }
    let items = inside.clone();
    for (index, _) in page.elements() {
        inside[index] = page.ancestors(index).take(3).any(|outer| items[outer]);
    }
    inside
}

/// Whether its name is likely to be that of its subject, as in `<section id="cookies">` or `<td class="share">`.
fn is_topic(page: &Page, index: usize, amounts: &[Amount]) -> bool {
    let Amount { text, linked, prose } = amounts[index];
    page.element(index).is_some_and(|element| match &*element.tag {
        "table" | "tr" | "td" | "th" => linked * 2 < text,
        "section" => prose * 4 > text * 3 && page.children(index).take(3).any(|child| is_heading(page, child)),
        _ => element.level.is_some(),
    })
}

fn is_heading(page: &Page, index: usize) -> bool {
    page.element(index).is_some_and(|element| element.level.is_some())
}

/// Whether the element's ID or class names, split as `site-nav shareBar` would be, have one of the words.
fn is_named(element: &Element, words: &Words) -> bool {
    let same_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || (a.is_ascii_uppercase() && b.is_ascii_uppercase()))
    };
    let mut own = element.hints.as_deref().unwrap_or_default().as_bytes().chunk_by(same_word).filter(|w| w.len() > 1);
    own.any(|word| words.contains(word.to_ascii_lowercase().as_slice()))
}
