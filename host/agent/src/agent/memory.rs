//! What an agent keeps outside its prompt: its notes, a line for each thing it did, and all that it saw.

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::text::{BYTES_PER_TOKEN, brief, head};

/// Past this, the oldest sights are forgotten.
const MAX_SEEN_BYTES: usize = 16 << 20;
const MAX_MATCHES: usize = 30;

#[derive(Default)]
pub struct Memory {
    /// The user's own words: tasks, and answers to questions.
    pub instructions: Vec<String>,
    pub notes: Vec<String>,
    pub deeds: Vec<String>,
    seen: Vec<Sight>,
    seen_bytes: usize,
}

struct Sight {
    url: String,
    text: String,
}

impl Memory {
    /// Keeps a page or a result, and returns its number.
    pub fn saw(&mut self, url: &str, text: &str) -> usize {
        self.seen_bytes += text.len();
        for old in &mut self.seen {
            if self.seen_bytes <= MAX_SEEN_BYTES {
                break;
            }
            self.seen_bytes -= std::mem::take(&mut old.text).len();
        }
        self.seen.push(Sight { url: url.to_owned(), text: text.to_owned() });
        self.seen.len()
    }

    /// Up to `tokens` of a kept text from the byte `from`, with the way to read on.
    pub fn read(&self, entry: usize, from: usize, tokens: usize) -> Option<String> {
        let text = &self.seen.get(entry.checked_sub(1)?)?.text;
        let from = text.floor_char_boundary(from);
        let part = head(&text[from..], tokens * BYTES_PER_TOKEN);
        Some(match from + part.len() {
            end if end < text.len() => format!("{part}\n[cut: recall with entry {entry} and from {end} reads on]"),
            _ => part.to_owned(),
        })
    }

    /// The lines that have most of the words of `query`, each with the line after it. Words in `except` do not count.
    pub fn search(&self, query: &str, except: &str, tokens: usize) -> String {
        let (query, except) = (query.to_lowercase(), except.to_lowercase());
        let words = query.split(|c: char| !c.is_alphanumeric());
        // Beside longer words, those such as "is" only bring noise.
        let is_telling =
            |word: &&str| word.len() > 2 || word.len() > 1 && (query.len() < 8 || word.parse::<u8>().is_ok());
        let words: HashSet<_> = words.filter(is_telling).filter(|word| !has_word(&except, word)).take(40).collect();
        let mut known = HashSet::new();
        let mut matches = Vec::new();
        for (index, sight) in self.seen.iter().enumerate().rev() {
            let mut lines = sight.text.lines().peekable();
            while let Some(line) = lines.next() {
                let lowered = line.to_lowercase();
                let score: usize = words.iter().filter(|word| has_word(&lowered, word)).map(|word| word.len()).sum();
                let next = lines.peek().copied().unwrap_or_default();
                if score > 0 && known.insert((line, next)) {
                    matches.push((score, index + 1, sight.url.as_str(), line, next));
                }
            }
        }
        matches.sort_by_key(|(score, ..)| Reverse(*score));
        let best = matches.first().map_or(0, |(score, ..)| *score);
        let lines = matches.iter().take(MAX_MATCHES).take_while(|(score, ..)| score * 2 > best).map(
            |(_, entry, url, line, next)| format!("entry {entry}, {url}: {} / {}", brief(line, 400), brief(next, 120)),
        );
        within(lines, tokens).join("\n")
    }

    /// The latest notes and deeds that fit in `tokens`.
    pub fn digest(&self, deeds_from: usize, tokens: usize) -> String {
        let latest = |title: &str, lines: &[String], tokens| {
            let mut kept = within(lines.iter().rev().cloned(), tokens);
            if kept.len() < lines.len() {
                kept.push(format!("({} earlier ones are left out)", lines.len() - kept.len()));
            }
            kept.reverse();
            if kept.is_empty() { String::new() } else { format!("{title}:\n{}\n", kept.join("\n")) }
        };
        latest("Notes", &self.notes, tokens / 2) + &latest("Done so far", &self.deeds[deeds_from..], tokens / 2)
    }
}

/// Whether a word of `text` starts with `word`. Scripts that put no spaces between words match anywhere.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| !text[..at].ends_with(|before: char| before.is_ascii_alphanumeric()))
}

fn within(lines: impl Iterator<Item = String>, tokens: usize) -> Vec<String> {
    let mut left = Some(tokens * BYTES_PER_TOKEN);
    let fits = |line: &String| {
        left = left.and_then(|left| left.checked_sub(line.len()));
        left.is_some()
    };
    lines.take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_seen_can_be_searched_and_read_on() {
        let mut memory = Memory::default();
        memory.saw("a", "Blue kettle\n€30\nRed pan\n€12");
        let entry = memory.saw("b", "Blue mug, é");
        assert_eq!(memory.search("blue KETTLE?", "", 100), "entry 1, a: Blue kettle / €30");
        assert_eq!(memory.search("kettle an", "A kettle", 100), "");
        assert_eq!(memory.read(entry, 0, 2).unwrap(), "Blue mug\n[cut: recall with entry 2 and from 8 reads on]");
        assert_eq!((memory.read(entry, 11, 2).unwrap().as_str(), memory.read(0, 0, 2)), ("é", None));
    }
}
