//! Every way to match text, as one JavaScript regular expression.

use civetta_core::Result;
use serde::Serialize;

use super::invalid;
use super::scanner::Scanner;

/// Literal text is escaped, and matches however the page spaces its words.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Pattern {
    pub(super) source: String,
    pub(super) flags: String,
}

/// Where literal text must stand, after CSS's attribute operators.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Position {
    Whole,
    Anywhere,
    Start,
    End,
    Word,
    BeforeDash,
}

impl Pattern {
    /// Reads `/regex/flags`, `"exact"` or `"exact"s`, and `"loose"i` or `loose`.
    pub(super) fn parse(value: &str) -> Result<Self> {
        let mut scanner = Scanner { rest: value };
        if let Ok(text) = scanner.string() {
            match scanner.rest.trim_start() {
                "" | "s" => return Ok(Self::exact(&text)),
                "i" => return Ok(Self::loose(&text)),
                _ => {}
            }
        }
        match value.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
            // Text such as `/usr/bin` is not an expression with bad flags.
            Some((source, flags)) if flags.chars().all(is_flag) => Self::regex(source, flags),
            _ => Ok(Self::loose(value)),
        }
    }

    pub(super) fn exact(text: &str) -> Self {
        Self::literal(text, Position::Whole, false)
    }

    /// A substring, in any case.
    pub(super) fn loose(text: &str) -> Self {
        Self::literal(text, Position::Anywhere, true)
    }

    pub(super) fn literal(text: &str, position: Position, ignore_case: bool) -> Self {
        let words = text.split_whitespace().map(escape).collect::<Vec<_>>().join(r"\s+");
        let source = match position {
            Position::Whole if words.is_empty() => r"^\s*$".to_owned(),
            Position::Whole => format!(r"^\s*{words}\s*$"),
            Position::Anywhere => words,
            Position::Start => format!(r"^\s*{words}"),
            Position::End => format!(r"{words}\s*$"),
            Position::Word => format!(r"(^|\s){words}(\s|$)"),
            Position::BeforeDash => format!(r"^\s*{words}(-|\s*$)"),
        };
        Self { source, flags: if ignore_case { "iu" } else { "" }.to_owned() }
    }

    pub(super) fn regex(source: &str, flags: &str) -> Result<Self> {
        if let Some(unknown) = flags.chars().find(|&flag| !is_flag(flag)) {
            return Err(invalid(format!("`{unknown}` is not a flag of regular expressions")));
        }
        // With these two an expression remembers where it stopped, and would skip elements.
        Ok(Self { source: source.to_owned(), flags: flags.replace(['g', 'y'], "") })
    }
}

fn is_flag(flag: char) -> bool {
    "dgimsuvy".contains(flag)
}

/// Also drops soft hyphens and zero-width spaces, as the script in the page does.
fn escape(word: &str) -> String {
    let mut escaped = String::new();
    for character in word.chars().filter(|c| !matches!(c, '\u{ad}' | '\u{200b}')) {
        if r"\^$.*+?()[]{}|/".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
