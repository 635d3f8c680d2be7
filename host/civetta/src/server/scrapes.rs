//! Scrapes: of a session's page, of one address in a session of its own, and of a batch of addresses.

use civetta_agent::{Extraction, Model, Schema};
use civetta_core::{Error, ErrorCode, Result, parse_address};
use civetta_session::{Page, ScrapeOptions};
use civetta_store::failed;
use jiff::{SignedDuration, Timestamp};
use pulldown_cmark::{Event, Tag};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Server;
use super::access::Caller;
use super::http::{Paging, invalid, not_found};
use super::jobs::{Claim, Work};
use super::records::{Record, from_json, to_json};
use super::sessions::Place;
use super::wire::{Batch, BatchItem, CloseReason, ExtractedData, RunStatus, ScrapeRequest, Scraped, SessionRequest};

/// Each scrape of a batch is stored with a copy of them.
const LARGEST_OPTIONS_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneShot {
    url: String,
    #[serde(flatten)]
    scrape: ScrapeRequest,
    #[serde(flatten)]
    session: SessionRequest,
}

impl Server {
    pub(super) async fn scrape_once(
        &self,
        caller: &Caller,
        request: OneShot,
        place: Option<Place>,
        cancellation: &CancellationToken,
    ) -> Result<Scraped> {
        let OneShot { url, scrape, session } = request;
        let wanted = Scraping::of(self, caller, scrape)?;
        parse_address(&url)?;
        let session = SessionRequest { recording: session.recording.or(Some(false)), ..session };
        let live = self.start_session(caller, session, place).await?;
        let scraping = async {
            let (page, _hold) = live.page().await?;
            page.execute(json!({"type": "goto", "url": url})).await?;
            wanted.run(caller.limit(page)).await
        };
        let scraped = cancellation.run_until_cancelled(scraping).await;
        live.end(CloseReason::Manual).await;
        scraped.unwrap_or_else(|| Err(Error::new(ErrorCode::Cancelled, "the scrape was stopped")))
    }

    /// Returns the batch's ID.
    pub(super) async fn queue_scrapes(
        &self,
        caller: &Caller,
        urls: Vec<String>,
        scrape: &ScrapeRequest,
        session: &SessionRequest,
    ) -> Result<String> {
        if self.0.reach.is_none() {
            return Err(invalid("a batch needs the queue of a server that listens"));
        } else if to_json(&(scrape, session)).len() > LARGEST_OPTIONS_BYTES {
            return Err(invalid("a batch's options may have 64 KiB"));
        }
        Scraping::of(self, caller, scrape.clone())?;
        urls.iter().try_for_each(|url| parse_address(url).map(drop))?;
        let (batch_id, now) = (uuid::Uuid::new_v4().to_string(), Timestamp::now());
        let item = |(index, url)| BatchItem {
            batch_id: batch_id.clone(),
            item_id: uuid::Uuid::new_v4().to_string(),
            url,
            status: RunStatus::Active,
            // So that their times give their order.
            created_at: now + SignedDuration::from_micros(index),
            result: None,
            error: None,
        };
        let items: Vec<_> = (0..).zip(urls).map(item).collect();
        let work = |item: &BatchItem| {
            Work::Scrape(OneShot { url: item.url.clone(), scrape: scrape.clone(), session: session.clone() })
        };
        let jobs = items.iter().map(|item| (item, work(item))).collect();
        self.submit(caller, jobs).await.map(|()| batch_id)
    }

    pub(super) async fn run_queued_scrape(
        &self,
        claim: &Claim,
        caller: &Caller,
        request: OneShot,
        place: Place,
    ) -> Result<()> {
        let result = Some(self.scrape_once(caller, request, Some(place), &claim.cancellation).await?);
        let item = BatchItem { status: RunStatus::Closed, result, ..claim.record().await? };
        claim.save(&item).await
    }

    pub(super) async fn batch(&self, caller: &Caller, id: &str, paging: &Paging) -> Result<Batch> {
        let pool = self.store().pool().await?;
        let count = sqlx::query_as(
            "SELECT COUNT(*), COUNT(*) FILTER (WHERE node = '') FROM server_records
             WHERE owner = $1 AND kind = $2 AND session_id = $3",
        );
        let count = count.bind(&caller.owner).bind(BatchItem::KIND).bind(id);
        let (total, ended): (i64, i64) = count.fetch_one(pool).await.map_err(failed)?;
        if total == 0 {
            return Err(not_found("batch", id));
        }
        let select = sqlx::query_scalar(
            "SELECT record FROM server_records WHERE session_id = $1 ORDER BY created_at LIMIT $2 OFFSET $3",
        );
        let rows = select.bind(id).bind(paging.limit()).bind(paging.offset()).fetch_all(pool).await.map_err(failed)?;
        let page = paging.starting(rows.into_iter().map(from_json).collect::<Result<Vec<_>>>()?);
        Ok(Batch {
            batch_id: id.to_owned(),
            total: total as u32,
            ended: ended as u32,
            items: page.items,
            has_next: page.has_next,
        })
    }
}

/// A scrape whose model and schema have been checked.
pub struct Scraping {
    options: ScrapeOptions,
    extraction: Option<(Model, Extraction)>,
}

impl Scraping {
    pub fn of(server: &Server, caller: &Caller, request: ScrapeRequest) -> Result<Self> {
        let options = ScrapeOptions {
            only_main_content: request.only_main_content,
            selector: request.selector.filter(|selector| !selector.is_empty()),
            scrape_links: request.scrape_links,
            scrape_images: request.scrape_images || request.only_images,
            only_images: request.only_images,
            ignored_tags: request.ignored_tags.unwrap_or_default(),
            use_link_placeholders: request.use_link_placeholders,
            scraper: request.scraper,
        };
        let response_format = request.response_format.map(|schema| Schema::new(schema.into())).transpose()?;
        let is_structured = request.instructions.is_some() || response_format.is_some();
        let model = is_structured.then(|| server.model(caller, request.model.as_deref())).transpose()?;
        Ok(Self {
            options,
            extraction: model.map(|model| (model, Extraction { instructions: request.instructions, response_format })),
        })
    }

    pub async fn run(self, page: Page) -> Result<Scraped> {
        let scrape = page.scrape(&self.options).await?;
        drop(page);
        let structured = match &self.extraction {
            Some((model, wanted)) => Some(model.extract(&scrape, wanted).await?),
            None => None,
        };
        Ok(Scraped {
            images: self.options.only_images.then(|| images_in(&scrape.markdown)),
            structured: structured.map(|found| ExtractedData {
                success: found.success,
                error: found.error,
                data: found.data,
            }),
            markdown: scrape.markdown,
            url: scrape.url,
            title: scrape.title,
            links: scrape.links,
        })
    }
}

/// The Markdown is a list of images, so all its text is their descriptions.
fn images_in(markdown: &str) -> Vec<Value> {
    let mut images: Vec<(String, String)> = Vec::new();
    for event in pulldown_cmark::Parser::new(markdown) {
        match (event, images.last_mut()) {
            (Event::Start(Tag::Image { dest_url, .. }), _) => images.push((dest_url.into_string(), String::new())),
            (Event::Text(text), Some((_, description))) => description.push_str(&text),
            _ => {}
        }
    }
    images.into_iter().map(|(url, description)| json!({"url": url, "description": description})).collect()
}
