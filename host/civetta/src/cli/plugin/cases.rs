//! `civetta plugin test`: runs a plugin's cases against its fixture pages, in a home that is thrown away afterwards.

use std::collections::BTreeMap;

use civetta::{Error, ErrorCode, Home, Host, HostOptions, Result, ScrapeOptions};
use civetta_plugins::{Grant, Package, Right, Settings, Terms, listen, qualified, read_toml};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Context;
use super::author::Folder;
use crate::cli::{fixtures, output};

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    plugin: Folder,
    /// Run only the cases whose names contain this
    #[arg(long = "case", value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Use the plugin.wasm that is there
    #[arg(long)]
    no_build: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    #[serde(default)]
    config: BTreeMap<String, String>,
    /// Where each secret is kept, as for `plugin set`.
    #[serde(default)]
    secrets: BTreeMap<String, String>,
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    page: Option<String>,
    tool: Option<String>,
    scraper: Option<String>,
    #[serde(default)]
    arguments: Map<String, Value>,
    /// Equal to the result, which may have further fields.
    result: Option<Value>,
    #[serde(default)]
    contains: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    /// Text that the page's observation must have afterwards.
    #[serde(default)]
    page_contains: Vec<String>,
    /// The call must fail with this in its error.
    error: Option<String>,
}

#[derive(Serialize)]
struct Verdict {
    name: String,
    failure: Option<String>,
}

impl Test {
    pub async fn run(self, context: &Context) -> Result<()> {
        let tests = self.plugin.folder.join("tests");
        let cases: Cases = read_toml(&tests.join("cases.toml"))
            .map_err(|error| error.hint("`civetta plugin new DIR` writes a tests/cases.toml to copy from"))?;
        let chosen: Vec<_> = cases.case.iter().filter(|case| case.name.contains(&self.filter)).collect();
        if chosen.is_empty() {
            return Err(Error::new(ErrorCode::NotFound, format!("no case has `{}` in its name", self.filter))
                .hint("leave out --case to run all of tests/cases.toml"));
        }
        let source = self.plugin.source()?;
        let package =
            if self.no_build { context.plugins.fetch(&source, None).await? } else { self.plugin.build().await? };
        let origin = fixtures::serve(tests.join("pages")).await?;

        let folder = tempfile::tempdir().map_err(|cause| Error::io("make a temporary home", cause))?;
        let Context { home, plugins, .. } = Context::new(Home::new(folder.path()), None, false);
        let terms = Terms { grant: Some(test_grant(&package, &origin)?), ..Terms::default() };
        plugins.accept(plugins.propose(&package, &source, &terms).await?).await?;
        let name = &package.manifest.name;
        plugins
            .configure(name, Settings { config: cases.config, secrets: cases.secrets, ..Settings::default() }, &[])
            .await?;

        let host = Host::start(HostOptions::new(home)).await?;
        let mut verdicts = Vec::new();
        for case in chosen {
            let session = host.session();
            let checked =
                async { case.check(&session.page().await.map_err(|error| error.to_string())?, name, &origin).await };
            let failure = listen(output::remark, checked).await.err();
            session.close().await;
            eprintln!("{} {}", if failure.is_some() { "FAILED" } else { "ok" }, case.name);
            failure
                .iter()
                .flat_map(|failure| failure.lines())
                .for_each(|line| output::remark(format_args!("    {line}")));
            verdicts.push(Verdict { name: case.name.clone(), failure });
        }
        host.close().await;
        let failed = verdicts.iter().filter(|verdict| verdict.failure.is_some()).count();
        context.print(&verdicts, format!("{} passed, {failed} failed", verdicts.len() - failed))?;
        if failed > 0 {
            Err(Error::new(ErrorCode::PluginFailed, format!("{failed} of {} cases failed", verdicts.len()))
                .hint("correct the plugin or its cases; --case TEXT runs only some"))
        } else {
            Ok(())
        }
    }
}

/// What the manifest asks for, with its page rights moved to the fixtures so that no case can touch a real site.
fn test_grant(package: &Package, origin: &str) -> Result<Grant> {
    let moved =
        |right: &Right| if right.kind.concerns_page() { Right::parse(right.kind, origin) } else { Ok(right.clone()) };
    Ok(Grant { allowed: package.manifest.request().iter().map(moved).collect::<Result<_>>()?, ..Grant::default() })
}

impl Case {
    /// The error says how the case failed.
    async fn check(&self, page: &civetta::Page, plugin: &str, origin: &str) -> Result<(), String> {
        if let Some(path) = &self.page {
            let goto = json!({"type": "goto", "url": format!("{origin}/{}", path.trim_start_matches('/'))});
            page.execute(goto).await.map_err(|error| error.to_string())?;
        }
        let result = match (&self.tool, &self.scraper) {
            (Some(tool), None) => {
                let mut action = Value::Object(self.arguments.clone());
                action["type"] = qualified(plugin, tool).into();
                page.execute(action).await.map(|outcome| outcome.data.unwrap_or_default())
            }
            (None, Some(scraper)) => {
                let options = ScrapeOptions { scraper: Some(qualified(plugin, scraper)), ..ScrapeOptions::default() };
                page.scrape(&options).await.map(|scrape| scrape.markdown.into())
            }
            _ => return Err("a case names either a `tool` or a `scraper`".into()),
        };
        match (result, &self.error) {
            (Err(error), Some(expected)) if error.to_string().contains(expected) => {}
            (Err(error), _) => return Err(error.to_string()),
            (Ok(value), Some(expected)) => return Err(format!("expected the error `{expected}`, but got {value}")),
            (Ok(value), None) => self.check_result(&value)?,
        }
        if self.page_contains.is_empty() {
            return Ok(());
        }
        let whole = civetta::ObserveOptions { max_tokens: Some(0), ..Default::default() };
        expect_in(
            "the page",
            &page.observe(&whole).await.map_err(|error| error.to_string())?.text,
            &self.page_contains,
            true,
        )
    }

    fn check_result(&self, value: &Value) -> Result<(), String> {
        if let Some(expected) = self.result.as_ref().filter(|expected| !fits(value, expected)) {
            return Err(format!("expected {expected}\nbut got  {value}"));
        }
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        expect_in("the result", &text, &self.contains, true).and(expect_in("the result", &text, &self.lacks, false))
    }
}

fn expect_in(what: &str, text: &str, parts: &[String], present: bool) -> Result<(), String> {
    let wrong = parts.iter().find(|part| text.contains(*part) != present);
    wrong.map_or(Ok(()), |part| Err(format!("{what} {} `{part}`:\n{text}", if present { "lacks" } else { "contains" })))
}

fn fits(value: &Value, expected: &Value) -> bool {
    match (value, expected) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, field)| fits(&value[name], field)),
        (Value::Array(items), Value::Array(wanted)) => {
            items.len() == wanted.len() && items.iter().zip(wanted).all(|(a, b)| fits(a, b))
        }
        _ => value == expected,
    }
}
