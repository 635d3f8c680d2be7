use std::path::PathBuf;

use civetta::{Error, ObserveOptions, Result, ScreenshotOptions};
use serde_json::json;

use super::flags::BrowserFlags;
use super::output;
use super::run::ModelFlag;

/// Print a page as compact text, with an ID for each element.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  civetta observe example.com --search \"more information\"")]
pub struct Arguments {
    url: String,
    /// About how many tokens to print; 0 means no limit [default: 8000].
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Begin at a cursor that an earlier observation gave.
    #[arg(long, value_name = "N")]
    cursor: Option<usize>,
    /// Print only the lines that contain this text, with their neighbours.
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Also save a picture with the IDs drawn: PNG if the name ends so, else JPEG.
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Picture the whole page, not only the viewport.
    #[arg(long, requires = "screenshot")]
    full_page: bool,
    /// How long the page may take to load, in milliseconds [default: 30000].
    #[arg(long, value_name = "MS")]
    timeout: Option<u64>,
    /// Have a model describe the page, name its category, and group what can be done on it.
    #[arg(long, conflicts_with_all = ["max_tokens", "cursor", "search"])]
    deep: bool,
    /// Have a model list the actions that these words call for, as JSON. None is taken.
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["max_tokens", "cursor", "search", "deep"])]
    instructions: Option<String>,
    #[command(flatten)]
    model: ModelFlag,
    #[command(flatten)]
    browser: BrowserFlags,
}

pub async fn run(arguments: Arguments, json: bool) -> Result<()> {
    let Arguments {
        url,
        max_tokens,
        cursor,
        search,
        screenshot,
        full_page,
        timeout,
        deep,
        instructions,
        model,
        browser,
    } = arguments;
    let model = (deep || instructions.is_some()).then(|| model.model()).transpose()?;
    let observing = browser.with_host(async |host| {
        let page = host.session().page().await?;
        page.execute(json!({"type": "goto", "url": url, "timeout": timeout}))
            .await?
            .events
            .iter()
            .for_each(output::remark);
        let observation = page.observe(&ObserveOptions { max_tokens, cursor, search }).await?;
        if let Some(file) = screenshot {
            let png = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
            let picture =
                page.screenshot(&ScreenshotOptions { full_page, draw_ids: true, png, ..Default::default() }).await?;
            std::fs::write(&file, picture.bytes)
                .map_err(|cause| Error::io(format!("write {}", file.display()), cause))?;
        }
        match (model, instructions) {
            (None, _) => output::print(json, &observation, &observation.text),
            (Some(model), None) => model.describe(&page).await.and_then(|space| output::print(json, &space, &space)),
            (Some(model), Some(instructions)) => {
                let actions = model.suggest(&page, &instructions).await?;
                output::print(true, &actions, "")
            }
        }
    });
    observing.await
}
