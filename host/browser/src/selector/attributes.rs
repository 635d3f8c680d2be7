//! The bracketed conditions of `role=button[name="Save"i][pressed]` and `internal:attr=[alt="Logo"s]`.

use civetta_core::Result;
use serde::Serialize;

use super::pattern::{Pattern, Position};
use super::scanner::Scanner;
use super::{Step, invalid};

const OPERATORS: [(&str, Position); 6] = [
    ("=", Position::Whole),
    ("*=", Position::Anywhere),
    ("^=", Position::Start),
    ("$=", Position::End),
    ("~=", Position::Word),
    ("|=", Position::BeforeDash),
];

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleQuery {
    pub(super) role: String,
    pub(super) name: Option<Pattern>,
    /// Each state's name with the value that its `aria-` attribute would have.
    pub(super) states: Vec<(String, String)>,
    pub(super) include_hidden: bool,
}

enum Value {
    Absent,
    Regex(Pattern),
    Text { text: String, position: Position, ignore_case: bool },
}

/// In Playwright's `internal:` forms, the `i` flag also makes `=` match a substring.
pub(super) fn parse_role(source: &str, internal: bool) -> Result<RoleQuery> {
    let mut scanner = Scanner { rest: source };
    let mut query = RoleQuery { role: scanner.name().to_ascii_lowercase(), ..RoleQuery::default() };
    if query.role.is_empty() {
        return Err(scanner.expected("a role such as `button`"));
    }
    while !scanner.rest.is_empty() {
        let (name, value) = condition(&mut scanner)
            .map_err(|error| error.hint(format!(r#"write role={}[name="Save"]"#, query.role)))?;
        match name.as_str() {
            "name" => query.name = Some(value.into_pattern(&name, internal)?),
            "include-hidden" => query.include_hidden = parse_boolean(&name, &value.into_word(&name)?)?,
            _ => {
                let state = parse_state(&name, value)?;
                query.states.push((name, state));
            }
        }
    }
    Ok(query)
}

pub(super) fn parse_attribute(source: &str) -> Result<Step> {
    let mut scanner = Scanner { rest: source };
    let (name, value) = condition(&mut scanner)?;
    scanner.expect_end()?;
    Ok(Step::Attribute { value: value.into_pattern(&name, true)?, name })
}

pub(super) fn parse_boolean(name: &str, word: &str) -> Result<bool> {
    word.parse().map_err(|_| invalid(format!("`{name}` is true or false, not `{word}`")))
}

fn parse_state(name: &str, value: Value) -> Result<String> {
    let word = value.into_word(name);
    match name {
        "checked" | "pressed" if word.as_deref() == Ok("mixed") => word,
        "checked" | "pressed" | "selected" | "expanded" | "disabled" => Ok(parse_boolean(name, &word?)?.to_string()),
        "level" => word?.parse::<u8>().map(|level| level.to_string()).map_err(|_| invalid("`level` takes a number")),
        _ => Err(invalid(format!("a role cannot be narrowed by `{name}`"))
            .hint("use name, checked, pressed, selected, expanded, disabled, level or include-hidden")),
    }
}

fn condition(scanner: &mut Scanner<'_>) -> Result<(String, Value)> {
    scanner.expect("[")?;
    scanner.skip_spaces();
    let name = scanner.name().to_ascii_lowercase();
    if name.is_empty() {
        return Err(scanner.expected("a name"));
    }
    scanner.skip_spaces();
    let value = match OPERATORS.into_iter().find(|(operator, _)| scanner.eat(operator)) {
        Some((_, position)) => value(scanner, position)?,
        None => Value::Absent,
    };
    scanner.expect("]")?;
    Ok((name, value))
}

fn value(scanner: &mut Scanner<'_>, position: Position) -> Result<Value> {
    scanner.skip_spaces();
    match scanner.peek() {
        Some('/') => regex(scanner).map(Value::Regex),
        Some('"' | '\'') => {
            let text = scanner.string()?;
            scanner.skip_spaces();
            let flag = ["i", "I", "s", "S"].into_iter().find(|flag| scanner.eat(flag));
            Ok(Value::Text { text, position, ignore_case: matches!(flag, Some("i" | "I")) })
        }
        _ => Ok(Value::Text { text: scanner.take_while(|c| c != ']').trim().to_owned(), position, ignore_case: false }),
    }
}

fn regex(scanner: &mut Scanner<'_>) -> Result<Pattern> {
    scanner.advance();
    let start = scanner.rest;
    let mut in_class = false;
    while in_class || scanner.peek() != Some('/') {
        match scanner.advance().ok_or_else(|| scanner.expected("`/`"))? {
            '\\' => _ = scanner.advance(),
            '[' => in_class = true,
            ']' => in_class = false,
            _ => {}
        }
    }
    let source = scanner.since(start);
    scanner.advance();
    Pattern::regex(source, scanner.take_while(|c| c.is_ascii_alphabetic()))
}

impl Value {
    fn into_pattern(self, name: &str, internal: bool) -> Result<Pattern> {
        match self {
            Self::Absent => Err(invalid(format!("`{name}` needs a value"))),
            Self::Regex(pattern) => Ok(pattern),
            Self::Text { text, position: Position::Whole, ignore_case: true } if internal => Ok(Pattern::loose(&text)),
            Self::Text { text, position, ignore_case } => Ok(Pattern::literal(&text, position, ignore_case)),
        }
    }

    fn into_word(self, name: &str) -> Result<String> {
        match self {
            Self::Absent => Ok("true".to_owned()),
            Self::Text { text, position: Position::Whole, .. } => Ok(text),
            _ => Err(invalid(format!("`{name}` takes `=` and a plain value"))),
        }
    }
}
