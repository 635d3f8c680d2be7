//! Steps that only look: conditions, and reading into variables.

use std::time::Duration;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{ElementInfo, Page};
use regex::Regex;
use serde_json::{Map, Value};
use tokio::time::Instant;
use url::{Position, Url};

use super::Run;
use crate::invalid;
use crate::template::{self, Piece, quoted};
use crate::workflow::{Condition, Read, Step, milliseconds};

impl Run<'_> {
    pub(super) async fn see_effect(&self, step: &Step) -> Result<()> {
        if let Some(expected) = &step.notes.expect {
            self.require(expected).await?;
        }
        if let Some(text) = &step.notes.shows
            && !self
                .comes_to_hold(&Condition { text: Some(text.clone()), ..Condition::default() }, Duration::ZERO)
                .await?
        {
            self.say(step, &format!("the page does not show {text:?}, as it did when this was recorded"));
        }
        Ok(())
    }

    pub(super) async fn require(&self, condition: &Condition) -> Result<()> {
        if self.comes_to_hold(condition, self.options.timeout).await? {
            return Ok(());
        }
        let Condition { url, text, selector, value, equals, contains, not, .. } = condition;
        let equals = equals.as_ref().map(template::as_text);
        let parts = [
            ("the address", url),
            ("the text", text),
            ("the element", selector),
            ("the value", value),
            ("equal to", &equals),
            ("containing", contains),
        ];
        let mut words = Vec::new();
        for (what, part) in parts.into_iter().filter_map(|(what, part)| Some((what, part.as_deref()?))) {
            words.push(format!("{what} `{:.200}`", template::text(part, &self.lookup())?));
        }
        let alerts = self.session.page().await?.query("[role=alert]:visible", None).await?;
        let alert = alerts
            .into_iter()
            .find(|alert| !alert.text.is_empty())
            .map(|alert| format!(", which says {:.200?}", alert.text));
        let (verb, url) = (if *not { "did not expect" } else { "expected" }, self.session.url());
        let message =
            format!("{verb} {}; the page is {:.200}{}", words.join(", "), url.as_str(), alert.unwrap_or_default());
        Err(Error::new(ErrorCode::AssertionFailed, message))
    }

    /// Waits for the condition's own timeout, or else for `patience`.
    pub(super) async fn comes_to_hold(&self, condition: &Condition, patience: Duration) -> Result<bool> {
        let deadline = Instant::now() + milliseconds(condition.timeout).unwrap_or(patience);
        let is_about_page = condition.url.is_some() || condition.text.is_some() || condition.selector.is_some();
        let page = self.session.page().await?;
        while self.holds(&page, condition).await? == condition.not {
            if !is_about_page || Instant::now() >= deadline {
                return Ok(false);
            }
            page.next_change().await?;
        }
        Ok(true)
    }

    async fn holds(&self, page: &Page, condition: &Condition) -> Result<bool> {
        let fill = |template: &str| template::text(template, &self.lookup());
        if let Some(value) = condition.value.as_deref().map(fill).transpose()? {
            let equals = condition.equals.as_ref().map(|other| fill(&template::as_text(other))).transpose()?;
            let contains = condition.contains.as_deref().map(fill).transpose()?;
            let is_set = !["", "false", "no", "0", "[]"].contains(&value.trim().to_lowercase().as_str());
            let fits = match (equals, contains) {
                (None, None) => is_set,
                (equals, contains) => {
                    equals.is_none_or(|other| other == value) && contains.is_none_or(|part| value.contains(&part))
                }
            };
            if !fits {
                return Ok(false);
            }
        }
        if !condition.url.as_deref().map_or(Ok(true), |pattern| self.is_at(pattern, &page.url()))? {
            return Ok(false);
        }
        let selector = condition.selector.as_deref().map(|own| template::selector(own, &self.lookup())).transpose()?;
        let selector = match (selector, condition.text.as_deref().map(fill).transpose()?) {
            (None, None) => return Ok(true),
            (Some(selector), None) => selector,
            (None, Some(text)) => format!("internal:text={}i", quoted(&text)),
            (Some(selector), Some(text)) => format!("{selector} >> has-text={}i", quoted(&text)),
        };
        match page.query(&selector, None).await {
            Ok(found) => Ok(found.iter().any(|element| element.visible)),
            Err(error) if error.code == ErrorCode::StaleId => Ok(condition.not),
            Err(error) => Err(error),
        }
    }

    /// A pattern that begins with `/` is about the path. A query or fragment counts only if the pattern has one.
    fn is_at(&self, pattern: &str, url: &Url) -> Result<bool> {
        let mut expression = String::new();
        for piece in template::pieces(pattern.trim_end_matches('/')) {
            expression += &match piece {
                Piece::Literal(text) => regex::escape(text).replace(r"\*", ".*"),
                Piece::Variable(name) => regex::escape(self.lookup()(name)?.trim_end_matches('/')),
            };
        }
        let expression = Regex::new(&format!("^{expression}/?$")).map_err(|cause| invalid(cause.to_string()))?;
        let start = if pattern.starts_with('/') { Position::BeforePath } else { Position::BeforeScheme };
        let with_route = format!("{}#{}", &url[start..Position::AfterPath], url.fragment().unwrap_or_default());
        let forms = [&url[start..Position::AfterPath], &url[start..Position::AfterQuery], &url[start..], &with_route];
        let decoded = |form: &str| percent_encoding::percent_decode_str(form).decode_utf8_lossy().into_owned();
        Ok(forms.into_iter().any(|form| expression.is_match(form) || expression.is_match(&decoded(form))))
    }

    pub(super) async fn read(&self, read: &Read) -> Result<Value> {
        let selector = template::selector(&read.selector, &self.lookup())?;
        let is_list = read.all || read.fields.is_some();
        // A list may well be empty.
        let patience =
            milliseconds(read.timeout).unwrap_or(if is_list { Duration::ZERO } else { self.options.timeout });
        self.comes_to_hold(&Condition { selector: Some(read.selector.clone()), ..Condition::default() }, patience)
            .await?;
        let page = self.session.page().await?;
        let mut found = page.query(&selector, None).await?;
        found.retain(|element| element.visible || read.attribute.is_some());
        let content = |element| content(element, read.attribute.as_deref(), &page.url());
        match (&read.fields, &found[..]) {
            (Some(fields), rows) => {
                let mut records = Vec::new();
                for row in rows {
                    records.push(self.record(&page, row, fields).await?);
                }
                Ok(records.into())
            }
            (None, all) if is_list => Ok(all.iter().map(content).collect()),
            (None, [one]) => Ok(content(one)),
            (None, []) => {
                Err(Error::new(ErrorCode::ElementNotFound, format!("nothing visible matches `{selector:.200}`")))
            }
            (None, several) => Err(Error::new(
                ErrorCode::AmbiguousSelector,
                format!("`{selector:.200}` matches {} elements", several.len()),
            )
            .hint(r#"narrow it, or set "all": true"#)),
        }
    }

    async fn record(&self, page: &Page, row: &ElementInfo, fields: &Map<String, Value>) -> Result<Value> {
        let reading = fields.iter().map(|(name, field)| async move {
            let field = field.as_str().unwrap_or_default();
            let is_attribute = |(_, name): &(_, &str)| name.chars().all(|c| c.is_alphanumeric() || c == '-');
            let (selector, attribute) =
                field.rsplit_once('@').filter(is_attribute).map_or((field, None), |(own, name)| (own, Some(name)));
            let selector = template::selector(selector.trim(), &self.lookup())?;
            let found =
                if selector.is_empty() { vec![row.clone()] } else { page.query(&selector, Some(&row.id)).await? };
            let first = found.iter().find(|element| element.visible || attribute.is_some());
            Result::<_>::Ok((
                name.clone(),
                first.map_or(Value::Null, |element| content(element, attribute, &page.url())),
            ))
        });
        Ok(futures::future::try_join_all(reading.collect::<Vec<_>>()).await?.into_iter().collect::<Map<_, _>>().into())
    }
}

fn content(element: &ElementInfo, attribute: Option<&str>, base: &Url) -> Value {
    match attribute.map(|name| (name, element.attributes.get(name))) {
        Some(("href" | "src", Some(address))) => {
            base.join(address).map_or_else(|_| address.clone(), String::from).into()
        }
        Some((_, value)) => value.cloned().into(),
        None => {
            element.checked.map_or_else(|| element.value.as_ref().unwrap_or(&element.text).as_str().into(), Value::from)
        }
    }
}
