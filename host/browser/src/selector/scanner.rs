//! A cursor over a selector's text, with the tokens that its small languages share.

use civetta_core::{Error, Result};

use super::invalid;

pub struct Scanner<'a> {
    pub rest: &'a str,
}

/// The content of `text`, if all of it is one quoted string.
pub fn whole_string(text: &str) -> Option<String> {
    let mut scanner = Scanner { rest: text };
    scanner.string().ok().filter(|_| scanner.rest.is_empty())
}

pub fn unquoted(text: &str) -> String {
    whole_string(text).unwrap_or_else(|| text.to_owned())
}

impl<'a> Scanner<'a> {
    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn advance(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Takes `token` and the spaces before it.
    pub fn expect(&mut self, token: &str) -> Result<()> {
        self.skip_spaces();
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expect_end(&mut self) -> Result<()> {
        self.skip_spaces();
        if self.rest.is_empty() { Ok(()) } else { Err(invalid(format!("unexpected `{}`", self.rest))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.rest {
            "" => invalid(format!("expected {what} at the end")),
            rest => invalid(format!("expected {what} at `{rest}`")),
        }
    }

    pub fn skip_spaces(&mut self) {
        self.take_while(|c| c.is_ascii_whitespace());
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// What has been taken since `rest` was `earlier`.
    pub fn since(&self, earlier: &'a str) -> &'a str {
        &earlier[..earlier.len() - self.rest.len()]
    }

    /// A CSS name with its escapes resolved; empty if there is none here.
    pub fn name(&mut self) -> String {
        let mut name = String::new();
        loop {
            name += self.take_while(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_') || !c.is_ascii());
            if !self.eat("\\") {
                return name;
            }
            name.extend(self.css_escape());
        }
    }

    /// A quoted string with JSON's escapes, as Playwright writes them outside CSS.
    pub fn string(&mut self) -> Result<String> {
        self.quoted(|scanner| match scanner.advance()? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'u' => Some(scanner.utf16_escape().unwrap_or('u')),
            other => Some(other),
        })
    }

    pub fn css_string(&mut self) -> Result<String> {
        self.quoted(Self::css_escape)
    }

    fn quoted(&mut self, escape: impl Fn(&mut Self) -> Option<char>) -> Result<String> {
        let start = self.rest;
        let quote = self.peek().filter(|c| matches!(c, '"' | '\'')).ok_or_else(|| self.expected("quoted text"))?;
        self.advance();
        let mut text = String::new();
        loop {
            match self.advance() {
                None => return Err(invalid(format!("the quote at `{start}` is never closed"))),
                Some('\\') => text.extend(escape(self)),
                Some(character) if character == quote => return Ok(text),
                Some(character) => text.push(character),
            }
        }
    }

    fn css_escape(&mut self) -> Option<char> {
        let digits = self.rest.bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
        let Ok(code) = u32::from_str_radix(&self.rest[..digits], 16) else { return self.advance() };
        self.rest = &self.rest[digits..];
        if !self.eat("\r\n") && self.peek().is_some_and(|c| c.is_ascii_whitespace()) {
            self.advance();
        }
        Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    /// What follows `\u`: one code unit, or a surrogate pair.
    fn utf16_escape(&mut self) -> Option<char> {
        ["XXXX".len(), r"XXXX\uXXXX".len()].into_iter().find_map(|length| {
            let (digits, rest) = self.rest.split_at_checked(length)?;
            let character = serde_json::from_str(&format!(r#""\u{digits}""#)).ok()?;
            self.rest = rest;
            Some(character)
        })
    }
}
