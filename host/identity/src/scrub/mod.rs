//! Takes secrets out of text, however the page spelt them.
//!
//! Each character of a secret may be escaped in its own way (see `spelling`), so one pass finds it in URLs, JSON, HTML,
//! Markdown and any mix of those. Base64 and hexadecimal change the whole, and are looked for as further needles.

mod spelling;

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use serde_json::Value;

use self::spelling::readings;
use crate::Secret;

/// Anything shorter is found only as a word of its own, or it would turn up by chance.
const SHORTEST_IN_WORD: usize = 6;
/// This much of a secret's start gives it away, whatever follows.
const TELLING_START: usize = 16;
/// How many characters of spacing or markup may stand between two of a secret's.
const WIDEST_GAP: usize = 6;

/// Takes the secrets that it has been told of out of text.
#[derive(Clone, Default, PartialEq)]
pub struct Scrubber {
    needles: Vec<Needle>,
}

#[derive(Clone, PartialEq)]
struct Needle {
    text: Secret,
    shown_as: String,
    whole_word: bool,
    any_case: bool,
    /// Its first and last characters share their bits with their neighbours.
    base64: bool,
    /// A password or a key, and not a name or a short-lived code.
    vital: bool,
}

impl Scrubber {
    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    pub fn add(&mut self, secret: &Secret, shown_as: &str) {
        self.add_spellings(secret, shown_as, true);
    }

    /// For a user name or a code, which may well be part of a longer word that means something else.
    pub fn add_name(&mut self, secret: &Secret, shown_as: &str) {
        self.add_spellings(secret, shown_as, false);
    }

    /// Without names, codes and very short secrets: for data that would be spoilt by a match that is only chance.
    #[must_use]
    pub fn vital(&self) -> Self {
        Self { needles: self.needles.iter().filter(|needle| needle.vital && !needle.whole_word).cloned().collect() }
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.find(text);
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        let (mut clean, mut from) = (String::with_capacity(text.len()), 0);
        for (range, shown_as) in found {
            clean.extend([&text[from..range.start], shown_as]);
            from = range.end;
        }
        Cow::Owned(clean + &text[from..])
    }

    pub fn in_place(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.text(text) {
            *text = clean;
        }
    }

    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.in_place(text),
            Value::Number(number) => {
                if let Cow::Owned(clean) = self.text(&number.to_string()) {
                    *value = Value::String(clean);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.json(field));
                *fields =
                    std::mem::take(fields).into_iter().map(|(key, field)| (self.text(&key).into(), field)).collect();
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Where the secrets are, in order, and what stands for each.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let mut found: Vec<(Range<usize>, &str)> = Vec::new();
        let mut may_start = [false; 256];
        for first in self.needles.iter().filter_map(|needle| needle.text.expose().bytes().next()) {
            for byte in [first.to_ascii_lowercase(), first.to_ascii_uppercase(), b'%', b'&', b'\\'] {
                may_start[usize::from(byte)] = true;
            }
        }
        let mut from = 0;
        for (at, byte) in text.bytes().enumerate() {
            if at < from || !(may_start[usize::from(byte)] || byte >= 0xc0) {
                continue;
            }
            let matches = self.needles.iter().filter_map(|needle| Some((needle.end_of_match(text, at)?, needle)));
            let Some((end, needle)) = matches.max_by_key(|(end, _)| *end) else { continue };
            let range = if needle.base64 { widened(text, from, at..end) } else { at..end };
            // A secret may be part of its own placeholder.
            let shown_as = needle.shown_as.as_str();
            let mut offsets = shown_as.match_indices(&text[at..end]).filter_map(|(offset, _)| at.checked_sub(offset));
            from = range.end;
            if !offsets.any(|start| text.get(start..).is_some_and(|rest| rest.starts_with(shown_as))) {
                found.push((range, shown_as));
            }
        }
        found
    }

    /// The same for texts that are drawn one after another. Gives the index of each text concerned, the part of it,
    /// and what stands for that part: nothing, where a secret goes on from an earlier text.
    pub fn find_across(&self, texts: &[impl AsRef<str>]) -> Vec<(usize, Range<usize>, &str)> {
        let (mut joined, mut spans) = (String::new(), Vec::new());
        for text in texts.iter().map(AsRef::as_ref) {
            spans.push(joined.len()..joined.len() + text.len());
            // It ends a word, and yet may stand inside a secret.
            joined.extend([text, "\u{200b}"]);
        }
        let mut parts = Vec::new();
        for (found, mut shown_as) in self.find(&joined) {
            let first = spans.partition_point(|span| span.end <= found.start);
            for (index, span) in spans.iter().enumerate().skip(first).take_while(|(_, span)| span.start < found.end) {
                let part = found.start.max(span.start) - span.start..found.end.min(span.end) - span.start;
                parts.push((index, part, std::mem::take(&mut shown_as)));
            }
        }
        parts
    }

    fn add_spellings(&mut self, secret: &Secret, shown_as: &str, vital: bool) {
        let text = secret.expose();
        let length = text.chars().filter(|c| !c.is_whitespace()).count();
        let is_short = length < SHORTEST_IN_WORD;
        let could_be_a_word = length < 12 && text.chars().all(char::is_alphabetic);
        let plain = Needle {
            // A page may trim, collapse or wrap white space.
            text: text.split_whitespace().collect::<String>().into(),
            shown_as: shown_as.to_owned(),
            whole_word: is_short || !vital,
            any_case: !is_short && !could_be_a_word,
            base64: false,
            vital,
        };
        let encoded = |text: String, base64: bool| Needle {
            whole_word: text.len() < SHORTEST_IN_WORD,
            text: text.into(),
            any_case: !base64,
            base64,
            ..plain.clone()
        };
        let mut needles = vec![encoded(hex::encode(text), false)];
        // `btoa` takes Latin-1.
        let latin: Option<Vec<u8>> = text.chars().map(|c| u8::try_from(c).ok()).collect();
        for bytes in std::iter::once(text.as_bytes()).chain(latin.as_deref()) {
            for (offset, engine) in (0..3).flat_map(|offset| [(offset, STANDARD_NO_PAD), (offset, URL_SAFE_NO_PAD)]) {
                let whole = engine.encode([&[0; 2][..offset], bytes].concat());
                // Only these characters do not depend on what surrounds the secret.
                let own = whole.get((offset * 8).div_ceil(6)..(offset + bytes.len()) * 8 / 6).unwrap_or_default();
                match own.len() {
                    SHORTEST_IN_WORD.. => needles.push(encoded(own.to_owned(), true)),
                    _ if offset == 0 => needles.push(encoded(whole, true)),
                    _ => {}
                }
            }
        }
        needles.push(plain);
        for needle in needles.into_iter().filter(|_| length > 0) {
            if !self.needles.contains(&needle) {
                self.needles.push(needle);
            }
        }
    }
}

impl Needle {
    fn end_of_match(&self, text: &str, start: usize) -> Option<usize> {
        let is = |wanted: char, found: char| {
            wanted == found || self.any_case && wanted.to_lowercase().eq(found.to_lowercase())
        };
        let needle = self.text.expose();
        let first = needle.chars().next()?;
        readings(&text[start..]).find(|(found, _)| is(first, *found))?;
        if self.whole_word && ends_in_word(&text[..start]) {
            return None;
        }
        let is_number = needle.bytes().all(|byte| byte.is_ascii_digit());
        let is_gap = |c: char| {
            let is_markup = matches!(c, '*' | '`' | '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}');
            (needle.len() >= SHORTEST_IN_WORD || !is_number)
                && (c.is_whitespace() || is_markup || c == '+' || is_number && c == '-')
        };
        // Every place at which the characters so far can end.
        let mut ends = vec![start];
        for (count, wanted) in needle.chars().enumerate() {
            let mut next = Vec::new();
            let mut starts = ends.clone();
            for _ in 0..if count == 0 { 1 } else { WIDEST_GAP } {
                let mut after_gap = Vec::new();
                for (found, end) in
                    starts.iter().flat_map(|&at| readings(&text[at..]).map(move |(c, size)| (c, at + size)))
                {
                    for (is_so, list) in [(is(wanted, found), &mut next), (is_gap(found), &mut after_gap)] {
                        if is_so && !list.contains(&end) {
                            list.push(end);
                        }
                    }
                }
                starts = after_gap;
                if starts.is_empty() {
                    break;
                }
            }
            if next.is_empty() {
                let end = ends.into_iter().max()?;
                let was_cut = text[end..].starts_with('…') || text[end..].starts_with("...");
                return (self.vital && (count >= TELLING_START && !self.base64 || count >= 4 && was_cut))
                    .then_some(end);
            }
            ends = next;
        }
        ends.into_iter().filter(|end| !(self.whole_word && text[*end..].starts_with(char::is_alphanumeric))).max()
    }
}

/// Whether a letter or digit comes last, other than as the end of an escape such as `%3D` or `\n`.
fn ends_in_word(text: &str) -> bool {
    text.ends_with(char::is_alphanumeric) && !matches!(text.as_bytes(), [.., b'%', _, _] | [.., b'\\', _])
}

/// With the neighbours that hold some of its bits, and the padding.
fn widened(text: &str, floor: usize, range: Range<usize>) -> Range<usize> {
    let is_base64 = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let bytes = text.as_bytes();
    let start = range.start - bytes[floor..range.start].last().filter(is_base64).iter().count();
    let end = range.end + bytes.get(range.end).filter(is_base64).iter().count();
    start..end + bytes[end..].iter().take(2).take_while(|byte| **byte == b'=').count()
}

#[cfg(test)]
mod tests;
