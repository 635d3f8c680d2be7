//! A user's own suite: a JSON list of tasks, each with what must be true afterwards.

use std::path::Path;

use async_trait::async_trait;
use civetta::{Agent, Error, ErrorCode, Result, ScrapeOptions, Session, Task};
use serde::Deserialize;

use super::{Suite, Trial};
use crate::cli::run::read_json;

pub struct FileSuite(Vec<Entry>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    task: String,
    url: Option<String>,
    answer_contains: Option<String>,
    url_contains: Option<String>,
    page_contains: Option<String>,
}

impl FileSuite {
    pub fn read(path: &Path) -> Result<Self> {
        let entries: Vec<Entry> = read_json(path)?;
        let is_unjudged = |entry: &&Entry| {
            [&entry.answer_contains, &entry.url_contains, &entry.page_contains]
                .into_iter()
                .flatten()
                .all(String::is_empty)
        };
        match entries.iter().find(is_unjudged) {
            Some(entry) => {
                Err(Error::new(ErrorCode::InvalidInput, format!("nothing says when `{}` has passed", entry.name))
                    .hint("give it answer_contains, url_contains or page_contains"))
            }
            None => Ok(Self(entries)),
        }
    }
}

#[async_trait]
impl Suite for FileSuite {
    fn tasks(&self) -> Vec<String> {
        self.0.iter().map(|entry| entry.name.clone()).collect()
    }

    async fn trial(&self, index: usize, _round: u32, session: &Session, agent: &mut Agent) -> Result<Trial> {
        let entry = &self.0[index];
        let report = agent.run(Task { url: entry.url.clone(), ..Task::new(&entry.task) }).await;
        let page = session.page().await?;
        let plain = ScrapeOptions { scrape_links: false, scrape_images: false, ..ScrapeOptions::default() };
        // Markdown escapes punctuation.
        let text = page.scrape(&plain).await.map(|scrape| scrape.markdown.replace('\\', "")).unwrap_or_default();
        let passed = [
            (report.outcome().unwrap_or_default(), &entry.answer_contains),
            (page.url().as_str(), &entry.url_contains),
            (&text, &entry.page_contains),
        ]
        .iter()
        .all(|(found, wanted)| {
            wanted.as_ref().is_none_or(|wanted| found.to_lowercase().contains(&wanted.to_lowercase()))
        });
        Ok(Trial { passed, report })
    }
}
