//! The page's words as they go on a line.

use super::Id;
use crate::page::{Content, Display, Element, Page};
use crate::unseen::is_unseen;

/// How Civetta's own lines begin. A page's text must not pass for one.
const OWN_OPENINGS: [&str; 9] =
    ["#", "|", "…", "alert:", "dialog:", "note:", "tabs:", "covering the page:", "(end of "];

/// About how many tokens a model makes of one line.
pub fn estimate_tokens(line: &str) -> usize {
    let wide = line.bytes().filter(|byte| *byte >= 0xE0).count();
    let digits = line.bytes().filter(u8::is_ascii_digit).count();
    (line.len() + digits + wide) / 4 + 2
}

/// Appends text with its white space collapsed.
pub(super) fn push_words(line: &mut String, text: &str) {
    for character in text.chars() {
        if character.is_ascii_graphic() {
            line.push(character);
        } else if character.is_whitespace() {
            push_gap(line);
        } else if !is_unseen(character) {
            line.push(character);
        }
    }
}

pub(super) fn push_gap(line: &mut String) {
    if !line.is_empty() && !line.ends_with(' ') {
        line.push(' ');
    }
}

pub(super) fn tidy(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    push_words(&mut line, text);
    trimmed(line)
}

/// For a field's value, whose spaces count.
pub(super) fn without_unseen(text: &str) -> String {
    let spaced = text.chars().map(|character| if character.is_whitespace() { ' ' } else { character });
    spaced.filter(|character| !is_unseen(*character)).collect()
}

pub(super) fn trimmed(mut line: String) -> String {
    line.truncate(line.trim_end().len());
    line
}

pub(super) fn has_words(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

pub(super) fn shorten(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

/// Puts a backslash before a line that would read as an element's or as Civetta's own.
pub(super) fn disarm(line: String) -> String {
    let first_word = line.split(' ').next().unwrap_or_default();
    let mimics = Id::parse(first_word).is_some() || OWN_OPENINGS.iter().any(|opening| line.starts_with(opening));
    if mimics { format!("\\{line}") } else { line }
}

/// What stands for an element that has no text of its own, such as an image.
pub(super) fn stand_in(page: &Page, index: usize) -> Option<&str> {
    let element = page.element(index).filter(|element| element.frame.is_none())?;
    let is_picture = matches!(element.tag.as_str(), "img" | "svg" | "canvas" | "progress" | "meter")
        || matches!(element.role.as_deref(), Some("img" | "progressbar" | "meter"));
    element.label.as_deref().filter(|_| is_picture)
}

/// The text inside a node, on one line, without the elements that `skip` names. Stops soon after `most_bytes`.
pub(super) fn text_of(page: &Page, root: usize, most_bytes: usize, skip: impl Fn(&Element) -> bool) -> String {
    let mut line = String::new();
    let mut gaps_at = Vec::new();
    let mut index = root;
    while index < page.nodes[root].end && line.len() <= most_bytes {
        while gaps_at.pop_if(|end| *end <= index).is_some() {
            push_gap(&mut line);
        }
        let node = &page.nodes[index];
        match &node.content {
            Content::Text(text) => push_words(&mut line, text),
            Content::Element(element) if index != root && skip(element) => {
                push_gap(&mut line);
                index = node.end;
                continue;
            }
            Content::Element(element) => {
                if element.display != Display::Inline || element.tag == "br" {
                    push_gap(&mut line);
                    gaps_at.push(node.end);
                }
                push_words(&mut line, stand_in(page, index).filter(|_| index != root).unwrap_or_default());
            }
        }
        index += 1;
    }
    trimmed(line)
}

/// Cuts a long text at spaces into pieces of about `most_bytes`, so that a budget can end between them.
pub(super) fn pieces(mut text: &str, most_bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let limit = text.floor_char_boundary(most_bytes);
        let space = || text[..limit].rfind(' ').filter(|at| *at > most_bytes / 2);
        let (piece, rest) = text.split_at(if text.len() <= most_bytes { limit } else { space().unwrap_or(limit) });
        text = rest.trim_start();
        (!piece.is_empty()).then_some(piece)
    })
}
