use civetta::{Result, ScrapeOptions};
use serde_json::json;

use super::flags::BrowserFlags;
use super::output;

/// Print a rendered page as Markdown.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  civetta scrape example.com --only-main-content")]
pub struct Arguments {
    url: String,
    /// Leave out navigation, sidebars and footers.
    #[arg(long)]
    only_main_content: bool,
    #[command(flatten)]
    browser: BrowserFlags,
}

pub async fn run(Arguments { url, only_main_content, browser }: Arguments, json: bool) -> Result<()> {
    let scraping = browser.with_host(async |host| {
        let page = host.session().page().await?;
        page.execute(json!({"type": "goto", "url": url})).await?.events.iter().for_each(output::remark);
        let scrape = page.scrape(&ScrapeOptions { only_main_content, ..ScrapeOptions::default() }).await?;
        output::print(json, &scrape, &scrape)
    });
    scraping.await
}
