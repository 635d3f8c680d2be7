//! Gives an agent a tool that is the application's own code. It needs a model, such as the one in `CIVETTA_MODEL`.
//!
//! ```text
//! cargo run --example native_tool -- "Open example.com and tell how many links it has"
//! ```

use civetta::client::Client;
use civetta::{Action, Effect, Page};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Count {
    /// A CSS selector.
    selector: String,
}

async fn count(page: Page, Count { selector }: Count) -> civetta::Result<usize> {
    Ok(page.query(&selector, None).await?.len())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client = Client::in_process().await?;
    client.add_tool(Action::native("count", "Count the elements that match a selector.", Effect::ReadOnly, count))?;
    let session = client.session().await?;
    let report = session.agent().run(&std::env::args().nth(1).ok_or(anyhow::anyhow!("give a task"))?).await?;
    println!("{}", report.outcome()?);
    Ok(())
}
