//! What a component says that it provides, asked once at install and checked before anything else sees it.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use civetta_core::{Error, Result, SitePattern};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::manifest::is_identifier;
use crate::package::invalid;
use crate::runtime::bindings::{scrapers, tools};
use crate::text::one_line;

const MOST_ENTRIES: usize = 128;
const LONGEST_DESCRIPTION: usize = 1024;
const LARGEST_SCHEMA: usize = 32 << 10;
/// The longest name of a tool that model providers accept.
const LONGEST_ACTION_NAME: usize = 64;

/// All that a plugin provides.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub tools: Vec<ToolInfo>,
    pub scrapers: Vec<ScraperInfo>,
    pub personas: bool,
    pub captchas: bool,
}

/// A tool, as its plugin describes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolInfo {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    pub read_only: bool,
    pub repeatable: bool,
}

/// A scraper, as its plugin describes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScraperInfo {
    pub name: String,
    pub description: String,
    pub urls: Vec<UrlPattern>,
}

/// A site, then a path in which `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct UrlPattern {
    site: SitePattern,
    path: String,
}

/// The name by which users and models know a plugin's tool or scraper.
pub fn qualified(plugin: &str, entry: &str) -> String {
    format!("{plugin}__{entry}")
}

impl Offer {
    pub(crate) fn checked(plugin: &str, tools: Vec<tools::Tool>, scrapers: Vec<scrapers::Scraper>) -> Result<Self> {
        check_names(plugin, tools.iter().map(|tool| &tool.name))?;
        check_names(plugin, scrapers.iter().map(|scraper| &scraper.name))?;
        let mut offer = Self::default();
        for tool in tools {
            let parameters = parameters(&tool.parameters).map_err(|cause| {
                invalid(format!("the parameters of tool `{}` {}", tool.name, one_line(&cause, 300)))
            })?;
            offer.tools.push(ToolInfo {
                description: one_line(&tool.description, LONGEST_DESCRIPTION),
                parameters,
                read_only: tool.effect == tools::Effect::ReadOnly,
                repeatable: tool.effect != tools::Effect::MaySubmit,
                name: tool.name,
            });
        }
        for scraper in scrapers {
            if scraper.urls.len() > MOST_ENTRIES {
                return Err(invalid(format!("scraper `{}` has more than {MOST_ENTRIES} patterns", scraper.name)));
            }
            offer.scrapers.push(ScraperInfo {
                description: one_line(&scraper.description, LONGEST_DESCRIPTION),
                urls: scraper.urls.iter().map(|url| one_line(url, 300).parse()).collect::<Result<_>>()?,
                name: scraper.name,
            });
        }
        offer.tools.sort_by(|a, b| a.name.cmp(&b.name));
        offer.scrapers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(offer)
    }
}

fn check_names<'a>(plugin: &str, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        let fault = if !is_identifier(name) {
            "must be lower-case letters, digits and single underscores".to_owned()
        } else if qualified(plugin, name).len() > LONGEST_ACTION_NAME {
            format!("is over {LONGEST_ACTION_NAME} characters with the plugin's in front")
        } else if !seen.insert(name) {
            "is used twice".to_owned()
        } else if seen.len() > MOST_ENTRIES {
            format!("is one too many: a plugin has at most {MOST_ENTRIES}")
        } else {
            continue;
        };
        return Err(invalid(format!("the name `{}` {fault}", one_line(name, 80))));
    }
    Ok(())
}

/// A tool's schema as the registry wants it. The error follows "the parameters".
fn parameters(json: &str) -> Result<Value, String> {
    if json.len() > LARGEST_SCHEMA {
        return Err(format!("take over {} KiB to describe", LARGEST_SCHEMA >> 10));
    }
    let mut schema: Value = serde_json::from_str(json).map_err(|cause| format!("are not JSON: {cause}"))?;
    tidy(&mut schema)?;
    let Some(object) = schema.as_object_mut().filter(|object| object.get("type") == Some(&json!("object"))) else {
        return Err("must be an object with named fields".into());
    };
    object.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "description"));
    if object.entry("properties").or_insert(json!({})).get("type").is_some() {
        return Err("include `type`, which is taken: it names the action".into());
    }
    // So that a misspelt parameter is an error.
    if !["allOf", "anyOf", "oneOf"].iter().any(|key| object.contains_key(*key)) {
        object.entry("additionalProperties").or_insert(false.into());
    }
    jsonschema::validator_for(&schema).map_err(|cause| format!("have a broken schema: {cause}"))?;
    Ok(schema)
}

/// References are refused because the host validates outside the sandbox, where they could make that take for ever.
fn tidy(value: &mut Value) -> Result<(), String> {
    match value {
        Value::String(text) => *text = crate::text::printable(text),
        Value::Array(items) => items.iter_mut().try_for_each(tidy)?,
        Value::Object(object) => {
            if ["$ref", "$dynamicRef", "$recursiveRef"].iter().any(|key| object.contains_key(*key)) {
                return Err("use `$ref`; a type that contains itself cannot be a parameter".into());
            }
            if object.keys().any(|key| key.chars().any(char::is_control)) {
                return Err("have a control character in a name".into());
            }
            // Rust's names for number types, which some model providers refuse.
            let is_numeric = |format: &str| format.contains("int") || matches!(format, "float" | "double");
            object.retain(|key, value| key != "format" || !value.as_str().is_some_and(is_numeric));
            object.values_mut().try_for_each(tidy)?;
        }
        _ => {}
    }
    Ok(())
}

impl UrlPattern {
    pub fn site(&self) -> &SitePattern {
        &self.site
    }

    pub fn matches(&self, url: &Url) -> bool {
        self.site.matches(url)
            && wildmatch::WildMatchPattern::<'*', '\0'>::new(&self.path)
                .matches(&url[url::Position::BeforePath..url::Position::AfterQuery])
    }
}

impl FromStr for UrlPattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let host_start = text.find("://").map_or(0, |at| at + 3);
        let path_start = text[host_start..].find('/').map(|at| host_start + at);
        let (site, path) = path_start.map_or((text, "/*"), |at| text.split_at(at));
        Ok(Self { site: site.parse()?, path: path.to_owned() })
    }
}

impl fmt::Display for UrlPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.site, self.path)
    }
}

civetta_core::stored_as_text!(UrlPattern);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_schema_has_a_limit() {
        let of_size = |size: usize| parameters(&format!("{:size$}", r#"{"type": "object"}"#));
        assert!(of_size(32 << 10).is_ok());
        assert_eq!(of_size((32 << 10) + 1).unwrap_err(), "take over 32 KiB to describe");
    }

    #[test]
    fn url_patterns_keep_the_site_apart_from_the_path() {
        let pattern: UrlPattern = "*.wiki.example/wiki/*".parse().unwrap();
        assert!(pattern.matches(&"https://en.wiki.example/wiki/Owl?x=1".parse().unwrap()));
        assert!(!pattern.matches(&"https://en.wiki.example/w/Owl".parse().unwrap()));
        assert!(!pattern.matches(&"https://other.example/a.wiki.example/wiki/Owl".parse().unwrap()));
    }

    #[test]
    fn schemas_that_the_registry_cannot_serve_are_refused() {
        for (schema, fault) in [
            (r#"{"type": "string"}"#, "must be an object"),
            (r#"{"type": "object", "properties": {"type": {}}}"#, "is taken"),
            (r##"{"type": "object", "allOf": [{"$ref": "#"}]}"##, "$ref"),
            (r#"{"type": "object", "required": 3}"#, "broken schema"),
        ] {
            assert!(parameters(schema).unwrap_err().contains(fault), "{schema}");
        }
    }
}
