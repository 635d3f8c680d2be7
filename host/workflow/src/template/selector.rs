//! Variables in selectors. How a value must be spelt depends on the kind of part that it stands in.

use std::sync::LazyLock;

use civetta_core::Result;
use regex::Regex;

use super::{Lookup, Piece, pieces};
use crate::invalid;

/// Stands for each variable in turn while the selector is taken apart.
const SLOT: char = '\u{f8ff}';

/// A part whose text is not quoted, and may hold an apostrophe.
static BARE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = "text|label|placeholder|alt|title|has-text|has-not-text|id|testid|data-testid";
    Regex::new(&format!(r#"^\s*((?:internal:)?(?:{kinds}))\s*=\s*([^"'/\s].*?)\s*(>>|$)"#)).unwrap()
});
static PART: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!(r#"(?s)^((?:{STRING}|\\.|.)*?)(>>|$)"#)).unwrap());
static STRING_OR_SLOT: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("(?s){STRING}|{SLOT}")).unwrap());
static XPATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\s*(xpath\s*=|\(*(/|\./|\.\.))").unwrap());
/// Parts in which a quoted string is a selector or a pattern, and no plain text.
static OF_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(internal:)?(has|has-not|or|and|chain)\s*=|:text-matches|=\s*/").unwrap());
const STRING: &str = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;

/// `text` as a selector's string.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\'', r"\'").replace(['\n', '\r'], " ")
}

pub(crate) fn selector(template: &str, lookup: Lookup) -> Result<String> {
    let (mut slotted, mut values) = (String::new(), Vec::new());
    for piece in pieces(template) {
        match piece {
            Piece::Literal(text) => slotted += text,
            Piece::Variable(name) => {
                slotted.push(SLOT);
                values.push(lookup(name)?);
            }
        }
    }
    let mut values = Values(values.into_iter());
    if values.0.len() == 0 {
        return Ok(slotted);
    } else if slotted.starts_with('~') {
        return values.put(&slotted, |value| Ok(value.to_owned()));
    } else if slotted.trim() == SLOT.to_string() {
        return Err(
            invalid("a variable is text, and cannot be a whole selector").hint(format!("write text={template}"))
        );
    }
    let (mut filled, mut rest) = (String::new(), slotted.as_str());
    while !rest.is_empty() {
        let bare = BARE_TEXT.captures(rest);
        let part = bare.or_else(|| PART.captures(rest)).expect("any text begins with a part");
        rest = &rest[part[0].len()..];
        match part.get(3) {
            Some(joint) if part[2].contains(SLOT) => {
                let text = quoted(&values.put(&part[2], |value| Ok(value.to_owned()))?);
                filled += &format!(
                    "{}={text}{} {}",
                    &part[1],
                    if part[1].ends_with("id") { "" } else { "i" },
                    joint.as_str()
                );
            }
            _ => filled += &values.put_in_part(&part[0])?,
        }
    }
    Ok(filled)
}

struct Values(std::vec::IntoIter<String>);

impl Values {
    fn put(&mut self, slotted: &str, spell: impl Fn(&str) -> Result<String>) -> Result<String> {
        let mut literals = slotted.split(SLOT);
        let first = literals.next().unwrap_or_default().to_owned();
        literals.try_fold(first, |filled, literal| Ok(filled + &spell(&self.0.next().unwrap_or_default())? + literal))
    }

    fn put_in_part(&mut self, part: &str) -> Result<String> {
        let (is_xpath, is_code) = (XPATH.is_match(part), OF_CODE.is_match(part));
        let (mut filled, mut end) = (String::new(), 0);
        for found in STRING_OR_SLOT.find_iter(part).filter(|found| found.as_str().contains(SLOT)) {
            let token = found.as_str();
            filled += &part[end..found.start()];
            filled += &match token.starts_with(SLOT) {
                false if is_xpath => xpath_string(&self.put(&token[1..token.len() - 1], |value| Ok(value.to_owned()))?),
                false if !is_code => self.put(token, |value| Ok(escaped(value)))?,
                _ => self.put(token, word)?,
            };
            end = found.end();
        }
        Ok(filled + &part[end..])
    }
}

/// XPath has no escapes. A backslash is a piece of its own, since a selector's chain is split by the usual rules.
fn xpath_string(text: &str) -> String {
    let pieces = text.split_inclusive(['"', '\\']).flat_map(|piece| {
        match piece.split_at(piece.len() - usize::from(piece.ends_with(['"', '\\']))) {
            (start, "\"") => vec![format!("\"{start}\""), "'\"'".to_owned()],
            (start, "\\") => vec![format!("\"{start}\""), r#"substring("\\", 2)"#.to_owned()],
            _ => vec![format!("\"{piece}\"")],
        }
    });
    format!("concat({}, \"\")", pieces.chain(["\"\"".to_owned()]).collect::<Vec<_>>().join(", "))
}

fn word(value: &str) -> Result<String> {
    if !value.is_empty() && value.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) {
        return Ok(value.to_owned());
    }
    Err(invalid("a value that is not one plain word would change the meaning of the selector there")
        .hint(r#"put the variable in quotes, as in [id="{{name}}"] or :has-text("{{name}}")"#))
}
