//! Playwright's selector language, parsed into steps that `page/selectors.js` runs in a document.
//!
//! A selector is a chain of parts joined by `>>`. Each [`Step`] maps the elements found so far to the next ones.
//! Everything is decided here, so the script in the page receives data and never parses the user's text. Only the
//! browser can say whether a CSS compound, an XPath or a regular expression is valid, so those are checked there.

mod attributes;
mod css;
mod pattern;
mod scanner;
#[cfg(test)]
mod tests;

use std::fmt;

use civetta_core::{Error, ErrorCode, Result, closest};
use serde::Serialize;

pub use self::attributes::RoleQuery;
pub use self::css::Complex;
pub use self::pattern::Pattern;

/// The longest selector, in bytes.
pub const MAX_LENGTH: usize = 8192;
/// How deep `:has()`, `:not()`, `internal:has` and their like may nest.
pub const MAX_NESTING: usize = 16;
/// The most parts in one `>>` chain.
pub const MAX_PARTS: usize = 32;

/// The kinds whose value is text as a person would type it, in which an apostrophe opens no string.
const TEXT_KINDS: [&str; 7] = ["text", "label", "placeholder", "alt", "title", "has-text", "has-not-text"];
const OTHER_KINDS: [&str; 10] =
    ["css", "xpath", "role", "id", "testid", "data-testid", "nth", "visible", "has", "has-not"];

#[derive(Debug, Clone, PartialEq)]
pub struct Selector {
    /// Never empty.
    pub steps: Vec<Step>,
    source: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "camelCase")]
pub enum Step {
    /// Keeps one element, counting from 0, or from the end if negative.
    Nth(i64),
    /// Goes on in the documents of the frame elements found so far.
    EnterFrame,
    Css(Vec<Complex>),
    Xpath(String),
    /// The innermost elements whose whole text matches.
    Text(Pattern),
    /// Elements in which one run of their own text matches.
    OwnText(Pattern),
    Role(Box<RoleQuery>),
    Label(Pattern),
    Attribute {
        name: String,
        value: Pattern,
    },
    /// Keeps the elements that are visible, or those that are not.
    Visible(bool),
    /// Keeps the elements whose text matches, or does not.
    HasText {
        text: Pattern,
        wanted: bool,
    },
    /// Keeps the elements in which the steps find something, or nothing.
    Has {
        steps: Vec<Step>,
        wanted: bool,
    },
    /// What any of the chains finds.
    Any(Vec<Vec<Step>>),
    /// What both chains find.
    Both(Vec<Step>, Vec<Step>),
}

impl Selector {
    pub fn parse(source: &str) -> Result<Self> {
        let source = source.trim();
        if source.len() > MAX_LENGTH {
            return Err(invalid(format!("the selector has {} bytes, and the limit is {MAX_LENGTH}", source.len())));
        }
        let steps = match source.strip_prefix('~').map(str::trim) {
            Some("") => Err(invalid("no text follows `~`")),
            Some(text) => Ok(vec![Step::Text(Pattern::exact(text))]),
            None => parse_chain(source, 0),
        };
        match steps {
            Ok(steps) => Ok(Self { steps, source: source.to_owned() }),
            Err(error) => Err(Error { message: format!("invalid selector `{source}`: {}", error.message), ..error }),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidSelector, problem)
}

fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_NESTING { Ok(depth + 1) } else { Err(invalid(format!("it nests more than {MAX_NESTING} deep"))) }
}

fn parse_chain(source: &str, depth: usize) -> Result<Vec<Step>> {
    let parts = split_chain(source);
    if parts.len() > MAX_PARTS {
        return Err(invalid(format!("it has {} parts, and the limit is {MAX_PARTS}", parts.len())));
    }
    let mut steps = Vec::new();
    let mut captured = None;
    for part in &parts {
        if part.is_empty() {
            return Err(invalid(if parts.len() == 1 { "it is empty" } else { "`>>` needs a selector on each side" }));
        }
        let starred = part.strip_prefix('*').filter(|rest| named_kind(rest).is_some());
        push_part(&mut steps, starred.unwrap_or(part), depth)?;
        if starred.is_some() && captured.replace(steps.len()).is_some() {
            return Err(invalid("only one part may be marked with `*`"));
        }
    }
    // `*css=article >> text=Hello` names the article.
    if let Some(end) = captured.filter(|&end| end < steps.len()) {
        let rest = within_one_document(steps.split_off(end))?;
        steps.push(Step::Has { steps: rest, wanted: true });
    }
    match (steps.first(), steps.last()) {
        (None, _) => Err(invalid("it names no element")),
        (Some(Step::EnterFrame), _) | (_, Some(Step::EnterFrame)) => {
            Err(invalid("`enter-frame` needs the frame before it and an element after it"))
        }
        (Some(Step::Nth(_) | Step::Visible(_) | Step::Has { .. } | Step::HasText { .. }), _) if depth == 0 => {
            Err(invalid("it starts with a filter, which has nothing to choose from")
                .hint(format!("name some elements first, as in `li >> {}`", parts[0])))
        }
        _ => Ok(steps),
    }
}

/// Splits at each `>>` that is not quoted or escaped.
fn split_chain(source: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let (mut start, mut quote) = (0, None);
    let mut characters = source.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, quote) {
            ('\\', _) => _ = characters.next(),
            (_, Some(open)) => quote = (character != open).then_some(open),
            ('"' | '\'', None) if !is_bare_text(&source[start..at]) => quote = Some(character),
            ('>', None) if source[at..].starts_with(">>") => {
                parts.push(source[start..at].trim());
                characters.next();
                start = at + 2;
            }
            _ => {}
        }
    }
    parts.push(source[start..].trim());
    parts
}

fn is_bare_text(part: &str) -> bool {
    named_kind(part).is_some_and(|(kind, value)| TEXT_KINDS.contains(&kind) && !value.is_empty())
}

/// Splits `kind=value`.
fn named_kind(part: &str) -> Option<(&str, &str)> {
    let (kind, value) = part.split_once('=')?;
    let kind = kind.trim();
    let is_name = kind.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ':'));
    (is_name && !kind.is_empty()).then(|| (kind, value.trim()))
}

fn kind_and_value(part: &str) -> (&str, &str) {
    let path = part.trim_start_matches('(');
    named_kind(part).unwrap_or(match part {
        _ if part.starts_with(['"', '\'']) => ("text", part),
        _ if path.starts_with('/') || path.starts_with("./") || path.starts_with("..") => ("xpath", part),
        _ => ("css", part),
    })
}

fn push_part(steps: &mut Vec<Step>, part: &str, depth: usize) -> Result<()> {
    let (written_kind, value) = kind_and_value(part);
    let kind = written_kind.strip_prefix("internal:").unwrap_or(written_kind);
    let internal = kind != written_kind;
    if value.is_empty() {
        return Err(invalid(format!("nothing follows `{written_kind}=`")));
    }
    let nested = || within_one_document(parse_chain(&scanner::unquoted(value), deeper(depth)?)?);
    let step = match kind {
        "css" => Step::Css(css::parse(value, depth)?),
        "xpath" => Step::Xpath(value.to_owned()),
        "text" if !internal && scanner::whole_string(value).is_some() => Step::OwnText(Pattern::parse(value)?),
        "text" => Step::Text(Pattern::parse(value)?),
        "role" => Step::Role(Box::new(attributes::parse_role(value, internal)?)),
        "label" => Step::Label(Pattern::parse(value)?),
        "placeholder" | "alt" | "title" => Step::Attribute { name: kind.to_owned(), value: Pattern::parse(value)? },
        "attr" | "testid" if internal => attributes::parse_attribute(value)?,
        "testid" | "test-id" => exact_attribute("data-testid", value),
        "id" | "data-testid" | "data-test-id" | "data-test" => exact_attribute(kind, value),
        "nth" => Step::Nth(value.parse().map_err(|_| {
            invalid(format!("`nth=` takes a whole number, not `{value}`")).hint("the first is nth=0, the last nth=-1")
        })?),
        "visible" => Step::Visible(attributes::parse_boolean("visible", value)?),
        "has-text" | "has-not-text" => Step::HasText { text: Pattern::parse(value)?, wanted: kind == "has-text" },
        "has" | "has-not" => Step::Has { steps: nested()?, wanted: kind == "has" },
        "chain" => Step::Any(vec![nested()?]),
        "or" => Step::Any(vec![take_operand(steps, kind)?, nested()?]),
        "and" => Step::Both(take_operand(steps, kind)?, nested()?),
        "control" if value == "enter-frame" => Step::EnterFrame,
        "describe" if internal => return Ok(()),
        _ => return Err(unknown_kind(written_kind, value)),
    };
    steps.push(step);
    Ok(())
}

fn exact_attribute(name: &str, value: &str) -> Step {
    Step::Attribute { name: name.to_owned(), value: Pattern::exact(&scanner::unquoted(value)) }
}

/// Removes the left side of `and` or `or`: every step since the last frame was entered.
fn take_operand(steps: &mut Vec<Step>, operator: &str) -> Result<Vec<Step>> {
    let start = steps.iter().rposition(|step| *step == Step::EnterFrame).map_or(0, |frame| frame + 1);
    if start == steps.len() {
        return Err(invalid(format!("`{operator}` needs a selector before it")));
    }
    Ok(steps.split_off(start))
}

fn within_one_document(steps: Vec<Step>) -> Result<Vec<Step>> {
    if steps.contains(&Step::EnterFrame) { Err(invalid("a nested selector cannot enter a frame")) } else { Ok(steps) }
}

fn unknown_kind(kind: &str, value: &str) -> Error {
    let known = TEXT_KINDS.into_iter().chain(OTHER_KINDS);
    let hint = match closest(kind, known.clone()).filter(|&likely| likely != kind) {
        Some(likely) => format!("did you mean `{likely}={value}`?"),
        None => format!(
            "an attribute is matched with [{kind}={:?}]; the kinds are {}",
            scanner::unquoted(value),
            known.collect::<Vec<_>>().join(", ")
        ),
    };
    invalid(format!("`{kind}=` is not a kind of selector")).hint(hint)
}
