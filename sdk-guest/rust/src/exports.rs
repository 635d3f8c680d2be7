//! The component's exports, which serve whatever `#[tool]` and `#[scraper]` registered. Only the macros use this.

pub use inventory::submit;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bindings::civetta::plugin::{log, types};
pub use crate::bindings::exports::civetta::plugin::tools::Effect;
use crate::bindings::exports::civetta::plugin::{scrapers, tools};
use crate::{Error, Page, Result, ScrapeOptions, bindings};

pub const PAGE: Page = Page(());

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub schema: fn() -> String,
    pub run: fn(&str) -> Result<String>,
}

pub struct Scraper {
    pub name: &'static str,
    pub description: &'static str,
    pub urls: &'static [&'static str],
    pub run: fn(&Page, &ScrapeOptions) -> Result<Option<String>>,
}

inventory::collect!(Tool);
inventory::collect!(Scraper);

#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

pub fn schema<T: JsonSchema>() -> String {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value().to_string()
}

pub fn with_json<A: DeserializeOwned, R: Serialize>(json: &str, run: impl FnOnce(A) -> Result<R>) -> Result<String> {
    let arguments = serde_json::from_str(json).map_err(|cause| Error::invalid(cause.to_string()))?;
    Ok(serde_json::to_string(&run(arguments)?)?)
}

/// Runs an author's code so that a panic, which is otherwise a bare trap, reaches the host with its message.
pub(crate) fn enter<T>(run: impl FnOnce() -> Result<T>) -> Result<T, types::Error> {
    std::panic::set_hook(Box::new(|panic| log::panic(&panic.to_string())));
    run().map_err(Error::into_host)
}

struct Exports;

impl tools::Guest for Exports {
    fn describe() -> Vec<tools::Tool> {
        let describe = |tool: &Tool| tools::Tool {
            name: tool.name.into(),
            description: tool.description.into(),
            parameters: (tool.schema)(),
            effect: tool.effect,
        };
        inventory::iter::<Tool>().map(describe).collect()
    }

    fn call(name: String, arguments: String) -> Result<String, types::Error> {
        let tool = inventory::iter::<Tool>().find(|tool| tool.name == name);
        enter(|| (tool.ok_or_else(|| Error::not_found(format!("no tool `{name}`")))?.run)(&arguments))
    }
}

impl scrapers::Guest for Exports {
    fn describe() -> Vec<scrapers::Scraper> {
        let describe = |scraper: &Scraper| scrapers::Scraper {
            name: scraper.name.into(),
            description: scraper.description.into(),
            urls: scraper.urls.iter().map(|&url| url.into()).collect(),
        };
        inventory::iter::<Scraper>().map(describe).collect()
    }

    fn scrape(name: String, options: ScrapeOptions) -> Result<Option<String>, types::Error> {
        let scraper = inventory::iter::<Scraper>().find(|scraper| scraper.name == name);
        enter(|| (scraper.ok_or_else(|| Error::not_found(format!("no scraper `{name}`")))?.run)(&PAGE, &options))
    }
}

bindings::export!(Exports with_types_in bindings);
