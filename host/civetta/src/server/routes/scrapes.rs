//! Scraping addresses in sessions of their own: one while the caller waits, or many through the queue.

use axum::Json;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sessions::SESSIONS;
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::http::{Answer, Api, Body, Done, Paging, Query};
use crate::server::scrapes::OneShot;
use crate::server::sessions::Reserved;
use crate::server::wire::{Batch, ScrapeRequest, Scraped, SessionRequest};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewBatch {
    #[schemars(length(min = 1, max = 1000))]
    urls: Vec<String>,
    #[serde(flatten)]
    scrape: ScrapeRequest,
    #[serde(flatten)]
    session: SessionRequest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichItems {
    #[schemars(range(min = 1, max = 1000))]
    page: Option<u32>,
    /// Default 10.
    #[schemars(range(min = 1, max = 1000))]
    page_size: Option<u32>,
}

pub fn add(api: &mut Api) {
    api.route("POST /scrape", SESSIONS, "Scrape one address in a session of its own", once);
    api.route("POST /scrape/batch", SESSIONS, "Queue a scrape of each of many addresses", queue);
    api.route("GET /scrape/batch/{batch_id}", SESSIONS, "Tell how far a batch is, with its results", describe);
    api.route("DELETE /scrape/batch/{batch_id}", SESSIONS, "Stop what is left of a batch", stop);
}

async fn once(
    State(server): State<Server>,
    caller: Caller,
    Reserved(place): Reserved,
    Body(request): Body<OneShot>,
) -> Answer<Json<Scraped>> {
    Ok(Json(server.scrape_once(&caller, request, place, &Default::default()).await?))
}

async fn queue(State(server): State<Server>, caller: Caller, Body(new): Body<NewBatch>) -> Answer<Json<Batch>> {
    let id = server.queue_scrapes(&caller, new.urls, &new.scrape, &new.session).await?;
    Ok(Json(server.batch(&caller, &id, &Paging::default()).await?))
}

async fn describe(
    State(server): State<Server>,
    caller: Caller,
    Path(id): Path<String>,
    Query(which): Query<WhichItems>,
) -> Answer<Json<Batch>> {
    let usual = Paging::default();
    let paging = Paging {
        page: which.page.unwrap_or(usual.page),
        page_size: which.page_size.unwrap_or(usual.page_size),
        ..usual
    };
    Ok(Json(server.batch(&caller, &id, &paging).await?))
}

async fn stop(State(server): State<Server>, caller: Caller, Path(id): Path<String>) -> Answer<Json<Done>> {
    server.batch(&caller, &id, &Paging::default()).await?;
    server.stop_jobs_of(&id).await?;
    Ok(Done::saying("the batch is stopped"))
}
