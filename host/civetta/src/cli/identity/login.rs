use civetta::{BrowserOptions, Host, Result};
use serde_json::json;

use super::{BrowserFlags, DEFAULT, output};

/// Open a window to log in by hand, once, and keep the result in a profile.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  civetta login example.com --profile work\n  civetta scrape example.com --profile work"
)]
pub struct Arguments {
    url: String,
    #[command(flatten)]
    browser: BrowserFlags,
}

pub async fn run(Arguments { url, browser }: Arguments, json: bool) -> Result<()> {
    let mut options = browser.host_options()?;
    options.browser = BrowserOptions { headed: true, ..options.browser };
    let name = options.session.profile.get_or_insert_with(|| DEFAULT.to_owned()).clone();
    options.session.persist_profile = true;
    let host = Host::start(options).await?;
    let result = log_in(&host, &url, &name, json).await;
    host.close().await;
    result
}

async fn log_in(host: &Host, url: &str, name: &str, json: bool) -> Result<()> {
    let profile = host.identity().profile_or_new(name).await?;
    let session = host.session();
    session.page().await?.execute(json!({"type": "goto", "url": url})).await?;
    output::remark("Log in in the window. Then close it, or press Enter here.");
    let enter = async {
        // With no input to wait for, only closing the window ends it.
        if !matches!(tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new())).await, Ok(Ok(1..)))
        {
            std::future::pending().await
        }
    };
    tokio::select! {
        () = enter => {}
        closed = session.leave_to_person() => closed?,
    }
    session.finish().await?;
    let sites = profile.state().await?.domains();
    let words = format!("the profile {name} now has {} site(s); use it with --profile {name}", sites.len());
    output::print(json, &json!({"profile": profile.entry(), "sites": sites}), words)
}
