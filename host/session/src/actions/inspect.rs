//! Actions that read the page, and script.

use civetta_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Act, BuiltIn, WITH_DIALOGS, download};
use crate::{Access, Effect, ObserveOptions, Outcome, Page, ScrapeOptions, ScreenshotOptions};

const READING_TIMEOUT_MS: u64 = 120_000;
const DEFAULT_LOG_ENTRIES: usize = 50;

/// Read the page with its IDs: all of it, on from a cursor, or the lines that have a text.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Observe {
    #[serde(flatten)]
    options: ObserveOptions,
}

/// Read the page as Markdown.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Scrape {
    #[serde(flatten)]
    options: ScrapeOptions,
}

/// Take a picture of the viewport, the whole page or an element.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Screenshot {
    #[serde(flatten)]
    options: ScreenshotOptions,
}

/// Run JavaScript in the page, and return its awaited value.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Evaluate {
    /// An expression, a function, or statements with `return`.
    code: String,
}

/// Read what the page has logged or thrown.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadConsole {
    #[serde(flatten)]
    excerpt: Excerpt,
}

/// List the session's requests, with their status.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadNetwork {
    #[serde(flatten)]
    excerpt: Excerpt,
}

#[derive(Deserialize, JsonSchema)]
struct Excerpt {
    /// Only the lines that contain this text.
    search: Option<String>,
    /// How many of the latest lines (default 50).
    limit: Option<usize>,
}

/// The page as the action's caller has it, since that is who reads the result.
fn callers_page(act: &Act) -> Page {
    let mut page = act.page.clone();
    page.depth -= 1;
    page
}

impl BuiltIn for Observe {
    const NAME: &'static str = "observe";
    const EFFECT: Effect = Effect::ReadOnly;
    const MANNER: &'static [&'static str] = &[];
    const DEFAULT_TIMEOUT_MS: u64 = READING_TIMEOUT_MS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        Ok(Outcome::new("observed the page").with_data(callers_page(act).observe(&self.options).await?.text))
    }
}

impl BuiltIn for Scrape {
    const NAME: &'static str = "scrape";
    const EFFECT: Effect = Effect::ReadOnly;
    const MANNER: &'static [&'static str] = &[];
    const DEFAULT_TIMEOUT_MS: u64 = READING_TIMEOUT_MS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        Ok(Outcome::new("scraped the page").with_data(callers_page(act).scrape(&self.options).await?.to_string()))
    }
}

impl BuiltIn for Screenshot {
    const NAME: &'static str = "screenshot";
    const EFFECT: Effect = Effect::ReadOnly;
    const MANNER: &'static [&'static str] = &[];
    const DEFAULT_TIMEOUT_MS: u64 = READING_TIMEOUT_MS;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let name = if self.options.png { "screenshot.png" } else { "screenshot.jpg" };
        download::save(act, name, act.page.screenshot(&self.options).await?.bytes).await
    }
}

impl BuiltIn for Evaluate {
    const NAME: &'static str = "evaluate_js";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = WITH_DIALOGS;
    const DEFAULT_TIMEOUT_MS: u64 = 45_000;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let document = act.top_document(Access::Script).await?;
        act.page.admit_script(&document).await?;
        document.begin_action().await?;
        act.touch(&document);
        Ok(Outcome::new("ran the script").with_data(act.tab.evaluate(&self.code, act.timeout).await?))
    }
}

impl BuiltIn for ReadConsole {
    const NAME: &'static str = "read_console";
    const EFFECT: Effect = Effect::ReadOnly;
    const MANNER: &'static [&'static str] = &[];

    async fn perform(self, act: &Act) -> Result<Outcome> {
        // Messages do not say which frame they came from.
        act.page.may_picture(&act.tab).await?;
        let messages = act.tab.console().await?.into_iter();
        Ok(self.excerpt.of(
            act,
            "console messages",
            messages.map(|message| format!("{}: {}", message.level, message.text.replace('\n', "\n  "))),
        ))
    }
}

impl BuiltIn for ReadNetwork {
    const NAME: &'static str = "read_network";
    const EFFECT: Effect = Effect::ReadOnly;
    const MANNER: &'static [&'static str] = &[];
    const NEEDS_DOCUMENT: bool = false;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let mut lines = Vec::new();
        for mut entry in act.context.network_log() {
            act.page.session.0.passwords.hide(&mut entry.url);
            if act.page.policy.permit(Access::Read, &entry.origin).await.is_ok() {
                let end = entry.status.map(|status| status.to_string()).or(entry.failure);
                lines.push(format!(
                    "{} {} {} {}",
                    entry.method,
                    entry.url,
                    entry.kind,
                    end.as_deref().unwrap_or("pending")
                ));
            }
        }
        Ok(self.excerpt.of(act, "requests", lines.into_iter()))
    }
}

impl Excerpt {
    fn of(&self, act: &Act, what: &str, lines: impl Iterator<Item = String>) -> Outcome {
        let search = self.search.as_deref().unwrap_or_default().to_lowercase();
        // Before the search, which could otherwise spell a secret out.
        let lines = act.page.session.scrubbed(lines.collect::<Vec<_>>()).into_iter();
        let lines: Vec<_> = lines.filter(|line| line.to_lowercase().contains(&search)).collect();
        let latest = &lines[lines.len().saturating_sub(self.limit.unwrap_or(DEFAULT_LOG_ENTRIES))..];
        match latest.len() {
            0 => Outcome::new(format!("no {what}")),
            count => {
                Outcome::new(format!("{what}: the latest {count} of {}", lines.len())).with_data(latest.join("\n"))
            }
        }
    }
}
