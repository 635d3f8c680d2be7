//! Files out of the page, and into the session's own.

use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use civetta_browser::{Button, Document, Happening};
use civetta_core::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{timeout, timeout_at};
use url::Url;

use super::{Act, BuiltIn, Locator, ON_ELEMENT, navigate};
use crate::{Access, Effect, Outcome};

/// From the page's having settled after a click to the browser's word that a download has begun.
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(5);

/// Save what a link, button or image leads to among the session's files. With no element, the file that the tab shows.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Download {
    #[serde(flatten)]
    locator: Locator,
}

/// Print the page to a PDF among the session's files.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SavePdf {
    /// The file's name (default page.pdf).
    file_name: Option<String>,
}

impl BuiltIn for Download {
    const NAME: &'static str = "download_file";
    const EFFECT: Effect = Effect::MaySubmit;
    const MANNER: &'static [&'static str] = ON_ELEMENT;
    const DEFAULT_TIMEOUT_MS: u64 = 120_000;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        let shown = act.top_document(Access::Download).await?;
        let is_page = is_markup(&shown).await?;
        // A file that the browser shows by itself has no elements worth naming.
        if self.locator.is_given() && is_page {
            self.start_from_element(act, &shown).await?;
        } else {
            fetch(act, &shown, &act.tab.url()).await?;
        }
        if timeout_at(act.deadline, act.context.until_downloads_end()).await.is_err() {
            let message = format!(
                "the download had not finished after {:.0} s; it goes on in the background",
                act.timeout.as_secs_f32()
            );
            return Err(Error::new(ErrorCode::Timeout, message).hint("a later result will say when it has arrived"));
        }
        let earlier = act.page.call.downloads.lock().len();
        let (saved, others): (Vec<_>, Vec<_>) =
            act.context.take_happenings().into_iter().partition(|happening| {
                matches!(happening, Happening::Downloaded(_) | Happening::DownloadFailed { .. })
            });
        act.page.take_in(others).await.into_iter().for_each(|event| act.page.report(event));
        let message = act.page.take_in(saved).await.join("; ");
        match act.page.call.downloads.lock().get(earlier) {
            Some(path) => Ok(Outcome::new(message).with_data(file_data(path))),
            None => Err(Error::new(ErrorCode::NoEffect, message)),
        }
    }
}

impl Download {
    async fn start_from_element(&self, act: &Act, shown: &Document) -> Result<()> {
        let (element, facts) = act.page.find_live(&self.locator, Access::Download, act.deadline).await?;
        if let Some(address) = facts.address.filter(|_| facts.tag == "img").and_then(|address| address.parse().ok()) {
            return fetch(act, element.document(), &address).await;
        }
        let (begun, tabs) = (act.context.downloads_begun(), act.context.tabs().len());
        let mut quarry = act.find(&self.locator, Access::Interact).await?;
        quarry.click(Button::Left, 1, 0).await?;
        act.settle().await?;
        let tab = act.context.tab().await?;
        let now = tab.document()?;
        if act.context.downloads_begun() == begun && now.serial() != shown.serial() && !is_markup(&now).await? {
            fetch(act, &now, &tab.url()).await?;
            return match act.context.tabs().len() > tabs {
                true => tab.close().await,
                false => navigate::travel(act, -1, "back").await.map(drop),
            };
        }
        let patience = if act.is_patient { act.timeout } else { DOWNLOAD_PATIENCE };
        let nothing =
            |_| Error::new(ErrorCode::NoEffect, format!("{} was clicked, but no download began", quarry.name));
        timeout(patience, act.context.until_download_begins(begun)).await.map_err(nothing)?
    }
}

async fn is_markup(document: &Document) -> Result<bool> {
    Ok(document.content_type().await?.contains("html"))
}

async fn fetch(act: &Act, document: &Document, url: &Url) -> Result<()> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::new(
            ErrorCode::NotActionable,
            format!("there is no file to download at a `{}:` address", url.scheme()),
        ));
    }
    act.page.policy.permit(Access::Download, document.origin()).await?;
    act.page.policy.permit(Access::LoadInFrame, url).await?;
    match document.content_type().await?.split('/').next() {
        Some("audio" | "video") => act.context.save_shown(document).await,
        _ => act.context.fetch(document, url).await,
    }
}

impl BuiltIn for SavePdf {
    const NAME: &'static str = "save_pdf";
    const EFFECT: Effect = Effect::ReadOnly;
    const DEFAULT_TIMEOUT_MS: u64 = 60_000;

    async fn perform(self, act: &Act) -> Result<Outcome> {
        act.page.may_picture(&act.tab).await?;
        let pdf = match act.page.session.scrubber() {
            Some(scrubber) => act.tab.pdf_without(&crate::secrecy::Unpictured(scrubber.vital().into())).await?,
            None => Some(act.tab.pdf().await?),
        };
        let Some(pdf) = pdf else {
            return Err(Error::new(ErrorCode::PermissionDenied, "the page shows a secret, which a PDF would keep")
                .hint("take a screenshot, which covers it"));
        };
        save(act, self.file_name.as_deref().unwrap_or("page.pdf"), pdf).await
    }
}

pub(super) async fn save(act: &Act, name: &str, bytes: Vec<u8>) -> Result<Outcome> {
    act.top_document(Access::Download).await?;
    let (path, size) = act.page.session.0.files.keep(name, Cursor::new(bytes)).await?;
    Ok(Outcome::new(format!("saved {} ({size} bytes)", path.display())).with_data(file_data(&path)))
}

fn file_data(path: &Path) -> Value {
    json!({"name": name_of(path)})
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
