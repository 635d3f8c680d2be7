//! Puts a backslash only where Markdown would otherwise read the page's text as markup, so that `snake_case`,
//! `2 * 3` and `[1]` stay as they are.

use super::inline::{Mark, Piece};

/// Longer than the longest character reference.
const MAX_ENTITY_BYTES: usize = 34;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Paragraph,
    Heading,
    Cell,
    /// An image's description.
    Description,
}

pub(super) fn address(address: &str) -> String {
    let balanced = is_balanced(address, b'(', b')');
    let mut out = String::with_capacity(address.len());
    for (at, character) in address.char_indices() {
        match character {
            '\0'..=' ' | '<' | '>' | '`' | '\u{7f}' => out += &format!("%{:02X}", u32::from(character)),
            '\\' => out += r"\\",
            '(' | ')' if !balanced => out.extend(['\\', character]),
            '&' if starts_entity(&address[at + 1..]) => out += r"\&",
            _ => out.push(character),
        }
    }
    out
}

/// Escapes the text pieces of one block.
pub(super) struct Escaper<'a> {
    pieces: &'a [Piece],
    place: Place,
    /// Those of `*`, `_` and `~` that could pair up in this block.
    pairing: [Option<char>; 3],
}

impl<'a> Escaper<'a> {
    pub fn new(pieces: &'a [Piece], place: Place) -> Self {
        let pairing = ['*', '_', '~'].map(|c| (place == Place::Description || could_pair(pieces, c)).then_some(c));
        Self { pieces, place, pairing }
    }

    pub fn write(&self, text: &str, position: usize, in_link: bool, out: &mut String) {
        let next = self.pieces.get(position + 1);
        let starts_line = position == 0 || matches!(self.pieces[position - 1], Piece::Break);
        let block_marker = match self.place {
            Place::Paragraph if starts_line => block_marker(text, self.pieces.len() > position + 1),
            Place::Heading if next.is_none() => closing_hashes(text),
            _ => None,
        };
        let loose_brackets = in_link && !is_balanced(text, b'[', b']');
        let has_at_sign = text.contains('@');
        let mut copied = 0;
        // The last run of one delimiter: where it ends, and whether it is harmless.
        let mut run = (0, false);
        for (at, byte) in text.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_punctuation()) {
            let (character, rest) = (char::from(byte), &text[at + 1..]);
            let escaped = match character {
                _ if block_marker == Some(at) => true,
                '`' => true,
                '\\' => rest.chars().next().is_none_or(|c| c.is_ascii_punctuation()),
                '*' | '_' | '~' if self.pairing.contains(&Some(character)) => {
                    if at >= run.0 {
                        let end = text.len() - rest.trim_start_matches(character).len();
                        run = (end, sides(text, at, end, character) == (false, false));
                    }
                    !run.1
                }
                '[' | ']' => loose_brackets,
                '(' => text[..at].ends_with(']') || (at == 0 && out.ends_with(']')),
                '!' => rest.is_empty() && matches!(next, Some(Piece::Open(Mark::Link(_)) | Piece::Markup(_))),
                '<' => match rest.chars().next() {
                    Some(c) => c.is_ascii_alphabetic() || matches!(c, '/' | '!' | '?') || (has_at_sign && c != ' '),
                    None => next.is_some(),
                },
                '&' => starts_entity(rest),
                ':' => at == 0 && out.ends_with(']'),
                _ => false,
            };
            if escaped {
                out.extend([&text[copied..at], "\\"]);
                copied = at;
            }
        }
        *out += &text[copied..];
    }
}

/// Whether the run of a delimiter at `start..end` could open emphasis, and whether it could close it.
fn sides(text: &str, start: usize, end: usize, delimiter: char) -> (bool, bool) {
    let (before, after) = (text[..start].chars().next_back(), text[end..].chars().next());
    if delimiter == '_' && before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric) {
        return (false, false);
    }
    (after != Some(' '), before != Some(' '))
}

fn could_pair(pieces: &[Piece], delimiter: char) -> bool {
    let mut opened = false;
    pieces.iter().any(|piece| match piece {
        Piece::Open(mark) => mark.delimiter().is_some_and(|own| own.starts_with(delimiter)),
        Piece::Text(text) => {
            let mut runs = text.match_indices(delimiter).filter(|(at, _)| !text[..*at].ends_with(delimiter));
            runs.any(|(start, _)| {
                let end = text.len() - text[start..].trim_start_matches(delimiter).len();
                let (opens, closes) = sides(text, start, end, delimiter);
                let pairs = opened && closes;
                opened |= opens;
                pairs
            })
        }
        _ => false,
    })
}

/// Where a line has the character that would make it a heading, an item, a quote, a rule, a fence or a definition.
fn block_marker(line: &str, more_follows: bool) -> Option<usize> {
    let ends_marker = |rest: &str| rest.is_empty() || rest.starts_with(' ');
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    if digits > 0 {
        return (digits <= 9 && line[digits..].strip_prefix(['.', ')']).is_some_and(ends_marker)).then_some(digits);
    }
    let is_marker = match line.as_bytes().first()? {
        b'>' => true,
        b'#' => ends_marker(line.trim_start_matches('#')),
        b'-' | b'+' | b'*' if ends_marker(&line[1..]) => true,
        b'[' => {
            let is_task = ["[ ] ", "[x] ", "[X] "].iter().any(|task| line.starts_with(task));
            is_task
                || line
                    .find(']')
                    .map_or(more_follows, |end| line[end..].starts_with("]:") || line[..end].ends_with('\\'))
        }
        b'~' => line.starts_with("~~~"),
        _ => line.contains(['-', '=', '_', '*']) && line.bytes().all(|byte| b"-=_*|: ".contains(&byte)),
    };
    is_marker.then_some(0)
}

/// Markdown drops the `#` of `## Issue #`.
fn closing_hashes(text: &str) -> Option<usize> {
    let kept = text.trim_end_matches('#');
    (kept.len() < text.len() && (kept.is_empty() || kept.ends_with(' '))).then_some(kept.len())
}

fn starts_entity(after_ampersand: &str) -> bool {
    let bytes = after_ampersand.as_bytes();
    let name = bytes.iter().take(MAX_ENTITY_BYTES).take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'#');
    let length = name.count();
    length > 1 && bytes.get(length) == Some(&b';')
}

fn is_balanced(text: &str, open: u8, close: u8) -> bool {
    let depth = text.bytes().try_fold(0_usize, |depth, byte| match byte {
        _ if byte == open => Some(depth + 1),
        _ if byte == close => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}
