//! The text of one block, with its links, emphasis and code spans.
//!
//! Pieces are gathered first and written together, because whether `**` works and whether a character needs a
//! backslash both depend on what stands next to it.

use std::mem;

use super::emphasis::without_broken_emphasis;
use super::escape::{Escaper, Place};
use crate::unseen::is_unseen;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Mark {
    Bold,
    Italic,
    Struck,
    /// Where `~~` would not work.
    StruckByTag,
    Subscript,
    Superscript,
    /// With its address, as it is to be written.
    Link(String),
}

#[derive(Debug)]
pub(super) enum Piece {
    Text(String),
    Code(String),
    Markup(String),
    Break,
    Open(Mark),
    Close(Mark),
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Gap {
    #[default]
    None,
    Space,
    Break,
}

#[derive(Default)]
pub(super) struct Inline {
    pub written: usize,
    /// A list item's marker, where items have no lines of their own. It waits for the item's content.
    pub lead: Option<String>,
    pieces: Vec<Piece>,
    /// What is owed before the next visible thing.
    gap: Gap,
    /// The marks in force, outermost first. A mark that outlasts a block starts again in the next.
    marks: Vec<(Mark, State)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    Open,
    /// A link around several blocks is written on the first with text and on headings, not on all.
    Spent,
}

impl Inline {
    pub fn text(&mut self, text: &str, code: bool) {
        for (number, word) in text.split(char::is_whitespace).enumerate() {
            if number > 0 {
                self.space();
            }
            if word.contains(is_unseen) {
                self.word(&word.replace(is_unseen, ""), code);
            } else {
                self.word(word, code);
            }
        }
    }

    fn word(&mut self, word: &str, code: bool) {
        if word.is_empty() {
            return;
        }
        self.prepare(code);
        match (self.pieces.last_mut(), code) {
            (Some(Piece::Text(text)), false) | (Some(Piece::Code(text)), true) => *text += word,
            (_, false) => self.pieces.push(Piece::Text(word.to_owned())),
            (_, true) => self.pieces.push(Piece::Code(word.to_owned())),
        }
    }

    pub fn space(&mut self) {
        if self.gap == Gap::None {
            self.gap = Gap::Space;
        }
    }

    /// False if the line was empty.
    pub fn line_break(&mut self) -> bool {
        mem::replace(&mut self.gap, Gap::Break) != Gap::Break
    }

    pub fn image(&mut self, description: &str, address: &str) {
        let mut alt = Self::default();
        alt.text(description, false);
        self.markup(format!("![{}]({address})", alt.take(Place::Description).unwrap_or_default()));
    }

    pub fn markup(&mut self, markup: String) {
        self.prepare(false);
        self.pieces.push(Piece::Markup(markup));
    }

    /// Marks of one kind do not nest.
    pub fn open(&mut self, mark: Mark) -> bool {
        let is_new = self.marks.iter().all(|(outer, _)| mem::discriminant(outer) != mem::discriminant(&mark));
        if is_new {
            self.marks.push((mark, State::Waiting));
        }
        is_new
    }

    pub fn close(&mut self) {
        if let Some((mark, State::Open)) = self.marks.pop() {
            self.pieces.push(Piece::Close(mark));
        }
    }

    pub fn repeat_link(&mut self) {
        self.marks.iter_mut().for_each(|(_, state)| *state = State::Waiting);
    }

    /// Writes what is owed before something visible.
    fn prepare(&mut self, code: bool) {
        self.written += 1;
        let opens = self.marks.iter().any(|(_, state)| *state == State::Waiting);
        match (mem::take(&mut self.gap), self.pieces.last_mut()) {
            (Gap::None, _) | (_, None) => {}
            (Gap::Break, _) => self.pieces.push(Piece::Break),
            (Gap::Space, Some(Piece::Text(text))) => text.push(' '),
            (Gap::Space, Some(Piece::Code(text))) if code && !opens => text.push(' '),
            (Gap::Space, _) => self.pieces.push(Piece::Text(" ".to_owned())),
        }
        self.pieces.extend(self.lead.take().map(Piece::Text));
        for (mark, state) in self.marks.iter_mut().filter(|(_, state)| *state == State::Waiting) {
            *state = State::Open;
            // `<b>a</b><b>b</b>` is one run.
            if self.pieces.pop_if(|last| matches!(last, Piece::Close(closed) if closed == mark)).is_none() {
                self.pieces.push(Piece::Open(mark.clone()));
            }
        }
    }

    /// Ends the block; `None` if nothing is in it.
    pub fn take(&mut self, place: Place) -> Option<String> {
        self.gap = Gap::None;
        if self.pieces.is_empty() {
            return None;
        }
        // At the start of a paragraph, [`]:`](url) would be read as the definition of a link, and vanish.
        let starts_with_link = matches!(self.pieces[0], Piece::Open(Mark::Link(_)));
        for piece in self.pieces.iter_mut().take_while(|piece| !matches!(piece, Piece::Close(Mark::Link(_)))) {
            match piece {
                Piece::Code(code) if starts_with_link && code.contains("]:") => *piece = Piece::Text(mem::take(code)),
                _ => {}
            }
        }
        let has_words = self.pieces.iter().any(|piece| matches!(piece, Piece::Text(_) | Piece::Code(_)));
        for (mark, state) in self.marks.iter_mut().rev().filter(|(_, state)| *state == State::Open) {
            self.pieces.push(Piece::Close(mark.clone()));
            *state = if has_words && matches!(mark, Mark::Link(_)) { State::Spent } else { State::Waiting };
        }
        Some(write(&without_broken_emphasis(mem::take(&mut self.pieces)), place))
    }
}

impl Mark {
    /// The run of characters on both sides, for a mark that is written that way.
    pub fn delimiter(&self) -> Option<&'static str> {
        match self {
            Self::Bold => Some("**"),
            Self::Italic => Some("*"),
            Self::Struck => Some("~~"),
            _ => None,
        }
    }
}

fn write(pieces: &[Piece], place: Place) -> String {
    let escaper = Escaper::new(pieces, place);
    let mut out = String::new();
    let mut in_link = place == Place::Description;
    for (position, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Text(text) => escaper.write(text, position, in_link, &mut out),
            Piece::Code(code) => {
                let ticks = backticks_around(code, 1);
                let padding = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
                out.extend([&ticks, padding, code, padding, &ticks]);
            }
            Piece::Markup(markup) => out += markup,
            Piece::Break => out += if place == Place::Cell { "<br>" } else { "  \n" },
            Piece::Open(Mark::Link(_)) => {
                in_link = true;
                out.push('[');
            }
            Piece::Close(Mark::Link(address)) => {
                in_link = false;
                out.extend(["](", address, ")"]);
            }
            Piece::Open(Mark::Subscript) => out += "<sub>",
            Piece::Close(Mark::Subscript) => out += "</sub>",
            Piece::Open(Mark::Superscript) => out += "<sup>",
            Piece::Close(Mark::Superscript) => out += "</sup>",
            Piece::Open(Mark::StruckByTag) => out += "<del>",
            Piece::Close(Mark::StruckByTag) => out += "</del>",
            Piece::Open(mark) | Piece::Close(mark) => out.extend(mark.delimiter()),
        }
    }
    out
}

/// A run of backticks longer than any in `code`.
pub(super) fn backticks_around(code: &str, at_least: usize) -> String {
    let longest = code.as_bytes().split(|&byte| byte != b'`').map(<[u8]>::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
