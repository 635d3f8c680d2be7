//! A plugin's scrapers, as the registry calls them.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use civetta_core::{Result, origin_of};
use civetta_session::{NamedScraper, Page, Scrape, ScrapeOptions};
use url::Url;

use crate::ScraperInfo;
use crate::plugin::{Plugin, exported};
use crate::rights::{Kind, Right};
use crate::runtime::bindings::scrapers;
use crate::runtime::{Call, Entry};
use crate::text::printable;

struct Scraper {
    plugin: Arc<Plugin>,
    info: ScraperInfo,
}

impl Plugin {
    pub fn scrapers(self: &Arc<Self>) -> Vec<NamedScraper> {
        let named = |info: &ScraperInfo| NamedScraper {
            name: self.qualified(&info.name),
            sites: info.urls.iter().map(|pattern| pattern.site().clone()).collect(),
            scraper: Arc::new(Scraper { plugin: self.clone(), info: info.clone() }),
        };
        self.release.offer.scrapers.iter().map(named).collect()
    }
}

#[async_trait]
impl civetta_session::Scraper for Scraper {
    async fn scrape(&self, page: Page, options: &ScrapeOptions) -> Result<Option<Scrape>> {
        if options.scraper.is_some() {
            return self.run(page, options).await;
        }
        if !self.suits(&page.url(), options) {
            return Ok(None);
        }
        Ok(self.run(page, options).await.unwrap_or_else(|error| {
            tracing::warn!(
                "the scraper `{}` was passed over: {}",
                self.plugin.qualified(&self.info.name),
                error.message
            );
            None
        }))
    }
}

impl Scraper {
    /// Whether it takes a page without being named. The contract has no way to pass the other options on.
    fn suits(&self, url: &Url, options: &ScrapeOptions) -> bool {
        let is_plain = options.selector.is_none()
            && options.ignored_tags.is_empty()
            && !options.only_images
            && !options.use_link_placeholders;
        is_plain
            && self.info.urls.iter().any(|pattern| pattern.matches(url))
            && Right::parse(Kind::Read, &origin_of(url)).is_ok_and(|read| self.plugin.authority.has(&read))
    }

    async fn run(&self, page: Page, options: &ScrapeOptions) -> Result<Option<Scrape>> {
        let entry = Entry { name: &self.info.name, page: Some(page.clone()), read_only: true };
        let name = self.info.name.clone();
        let options = scrapers::ScrapeOptions {
            only_main_content: options.only_main_content,
            links: options.scrape_links,
            images: options.scrape_images,
        };
        let scraped = Call::run(&self.plugin, entry, async move |code, store, instance| {
            let scrapers = exported(&code.scrapers)?.load(&mut *store, &instance)?;
            Ok(match scrapers.call_scrape(&mut *store, &name, options).await? {
                Ok(markdown) => Ok(markdown.map(|markdown| store.data().output(&markdown)).transpose()?),
                Err(error) => Err(error),
            })
        });
        let Some(markdown) = scraped.await? else { return Ok(None) };
        let title = page.tabs().await?.into_iter().find(|tab| tab.current).map(|tab| tab.title).unwrap_or_default();
        Ok(Some(Scrape { url: page.url().into(), title, markdown: printable(&markdown), links: BTreeMap::new() }))
    }
}
