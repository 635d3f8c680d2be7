use civetta::Result;
use serde_json::json;

use super::flags::BrowserFlags;
use super::output;
use super::run::ModelFlag;

/// Take one action that is given in words, and print what it changed.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  civetta act \"open the first link\" --url example.com")]
pub struct Arguments {
    /// The action, in words.
    words: String,
    /// The page to take it on.
    #[arg(long)]
    url: String,
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten)]
    browser: BrowserFlags,
}

pub async fn run(Arguments { words, url, model, browser }: Arguments, json: bool) -> Result<()> {
    let model = model.model()?;
    let acting = browser.with_host(async |host| {
        let page = host.session().page().await?;
        page.execute(json!({"type": "goto", "url": url})).await?.events.iter().for_each(output::remark);
        page.changes(None).await?;
        let (action, outcome) = model.act(&page, &words).await?;
        let changes = page.changes_in_words().await;
        let data = json!({"action": action, "outcome": outcome, "changes": changes});
        output::print(json, &data, format_args!("{outcome}\n\n{changes}"))
    });
    acting.await
}
