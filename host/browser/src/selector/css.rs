//! CSS, taken apart far enough to cross shadow boundaries and to add Playwright's pseudo-classes.
//!
//! The browser matches what is left of each compound, so every pseudo-class it knows works.

use civetta_core::Result;
use serde::Serialize;

use super::pattern::Pattern;
use super::scanner::Scanner;
use super::{deeper, invalid};

/// Compounds from left to right, as in `form > .row input`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Complex(Vec<Compound>);

#[derive(Debug, Clone, PartialEq, Serialize)]
struct Compound {
    /// How it relates to the compound on its left: a space, `>`, `+` or `~`.
    combinator: char,
    /// What the browser can match on one element.
    native: String,
    conditions: Vec<Condition>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "camelCase")]
enum Condition {
    Scope,
    Visible,
    /// Added wherever the `value` attribute is tested, so that guessing cannot spell out a password.
    NotSecret,
    HasText(Pattern),
    Text(Pattern),
    OwnText(Pattern),
    Is(Vec<Complex>),
    Not(Vec<Complex>),
    Has(Vec<Complex>),
    NthMatch(Vec<Complex>, usize),
}

pub(super) fn parse(source: &str, depth: usize) -> Result<Vec<Complex>> {
    if ["getBy", "get_by_", "page.getBy", "page.get_by_", "page.locator(", "locator("]
        .iter()
        .any(|call| source.starts_with(call) && source.contains('('))
    {
        return Err(invalid("this is a call to Playwright's API, not a selector")
            .hint(r#"write role=button[name="Save"], text=Save, label=Email, placeholder=Search or testid=cart"#));
    }
    let mut scanner = Scanner { rest: source };
    let list = list(&mut scanner, depth)?;
    scanner.expect_end()?;
    Ok(list)
}

fn list(scanner: &mut Scanner<'_>, depth: usize) -> Result<Vec<Complex>> {
    let mut list = vec![complex(scanner, depth)?];
    // A number after a comma is the last argument of `:nth-match()`.
    while scanner
        .rest
        .strip_prefix(',')
        .is_some_and(|rest| !rest.trim_start().starts_with(|c: char| c.is_ascii_digit()))
    {
        scanner.advance();
        list.push(complex(scanner, depth)?);
    }
    Ok(list)
}

fn complex(scanner: &mut Scanner<'_>, depth: usize) -> Result<Complex> {
    let mut compounds = Vec::new();
    loop {
        scanner.skip_spaces();
        if !compounds.is_empty() && matches!(scanner.peek(), None | Some(',' | ')')) {
            return Ok(Complex(compounds));
        }
        let combinator = scanner.peek().filter(|c| matches!(c, '>' | '+' | '~'));
        if combinator.is_some() {
            scanner.advance();
            scanner.skip_spaces();
            if compounds.is_empty() {
                compounds.push(Compound { combinator: ' ', native: String::new(), conditions: vec![Condition::Scope] });
            }
        }
        compounds.push(compound(scanner, combinator.unwrap_or(' '), depth)?);
    }
}

fn compound(scanner: &mut Scanner<'_>, combinator: char, depth: usize) -> Result<Compound> {
    let mut compound = Compound { combinator, native: String::new(), conditions: Vec::new() };
    let beginning = scanner.rest;
    if !scanner.eat("*") {
        scanner.name();
    }
    compound.native += scanner.since(beginning);
    loop {
        let start = scanner.rest;
        if scanner.eat("#") || scanner.eat(".") {
            if scanner.name().is_empty() {
                return Err(scanner.expected("a name"));
            }
        } else if scanner.eat("[") {
            if attribute_is_value(scanner)? {
                compound.conditions.push(Condition::NotSecret);
            }
        } else if scanner.eat(":") {
            if let Some(condition) = pseudo_class(scanner, depth)? {
                compound.conditions.push(condition);
                continue;
            }
        } else if start.len() == beginning.len() {
            return Err(scanner.expected("a tag, `.class`, `#id` or `[attribute]`"));
        } else if scanner.peek().is_none_or(|c| c.is_ascii_whitespace() || ",)>+~".contains(c)) {
            return Ok(compound);
        } else {
            return Err(invalid(format!("unexpected `{start}`")));
        }
        compound.native += scanner.since(start);
    }
}

/// Takes the rest of `[name op value flag]`. It is strict, so that the browser cannot read another name there.
fn attribute_is_value(scanner: &mut Scanner<'_>) -> Result<bool> {
    scanner.skip_spaces();
    _ = scanner.eat("*|") || scanner.eat("|");
    let name = scanner.name();
    if name.is_empty() {
        return Err(scanner.expected("an attribute's name"));
    }
    scanner.skip_spaces();
    if ["=", "*=", "^=", "$=", "~=", "|="].iter().any(|operator| scanner.eat(operator)) {
        scanner.skip_spaces();
        if matches!(scanner.peek(), Some('"' | '\'')) {
            scanner.css_string()?;
        } else {
            scanner.name();
        }
        scanner.skip_spaces();
        _ = ["i", "I", "s", "S"].iter().any(|flag| scanner.eat(flag));
    }
    scanner.expect("]").map_err(|error| error.hint(format!(r#"quote the value, as in [{name}="a b"]"#)))?;
    Ok(name.eq_ignore_ascii_case("value"))
}

/// Takes what follows a colon. `None` leaves it to the browser.
fn pseudo_class(scanner: &mut Scanner<'_>, depth: usize) -> Result<Option<Condition>> {
    if scanner.peek() == Some(':') {
        return Err(invalid("a pseudo-element is not an element").hint("name the element that it belongs to"));
    }
    let name = scanner.name().to_ascii_lowercase();
    if !scanner.eat("(") {
        return match name.as_str() {
            "" => Err(scanner.expected("a pseudo-class")),
            "scope" => Ok(Some(Condition::Scope)),
            "visible" => Ok(Some(Condition::Visible)),
            _ => Ok(None),
        };
    }
    let condition = match name.as_str() {
        "is" | "where" => Some(Condition::Is(list(scanner, deeper(depth)?)?)),
        "not" => Some(Condition::Not(list(scanner, deeper(depth)?)?)),
        "has" => Some(Condition::Has(list(scanner, deeper(depth)?)?)),
        "nth-match" => Some(Condition::NthMatch(list(scanner, deeper(depth)?)?, position(scanner)?)),
        "has-text" => Some(Condition::HasText(Pattern::loose(&text_argument(scanner)?))),
        "text" => Some(Condition::Text(Pattern::loose(&text_argument(scanner)?))),
        "text-is" => Some(Condition::OwnText(Pattern::exact(&text_argument(scanner)?))),
        "text-matches" => {
            let source = text_argument(scanner)?;
            let flags = if scanner.eat(",") { text_argument(scanner)? } else { String::new() };
            Some(Condition::Text(Pattern::regex(&source, &flags)?))
        }
        "contains" => return Err(invalid("`:contains()` is not CSS").hint(r#"use :has-text("…")"#)),
        "left-of" | "right-of" | "above" | "below" | "near" => {
            return Err(invalid(format!("`:{name}()` is not supported, as it depends on the layout"))
                .hint(r#"name what holds both elements, as in `tr:has-text("Total") >> input`"#));
        }
        _ => {
            skip_native_arguments(scanner, &name)?;
            None
        }
    };
    scanner.expect(")")?;
    Ok(condition)
}

fn text_argument(scanner: &mut Scanner<'_>) -> Result<String> {
    scanner.skip_spaces();
    let text = scanner.css_string()?;
    scanner.skip_spaces();
    Ok(text)
}

fn position(scanner: &mut Scanner<'_>) -> Result<usize> {
    scanner.expect(",")?;
    scanner.skip_spaces();
    let position = scanner.take_while(|c| c.is_ascii_digit()).parse().ok().filter(|&position| position > 0);
    position.ok_or_else(|| invalid("`:nth-match()` counts from 1"))
}

/// Stops before the closing parenthesis.
fn skip_native_arguments(scanner: &mut Scanner<'_>, name: &str) -> Result<()> {
    let mut open = 0_usize;
    loop {
        scanner.name();
        match scanner.peek() {
            Some(')') if open == 0 => return Ok(()),
            Some('"' | '\'') => _ = scanner.css_string()?,
            // A comment could hide a bracket or a quote from this scan.
            None | Some('/') => return Err(scanner.expected("`)`")),
            _ => match scanner.advance() {
                Some('(') => open += 1,
                Some(')') => open -= 1,
                Some('[') if attribute_is_value(scanner)? => {
                    return Err(invalid(format!("`[value]` cannot be tested inside `:{name}()`"))
                        .hint(r#"use :nth-match([value="…"], 2) or :is([value="…"])"#));
                }
                _ => {}
            },
        }
    }
}
