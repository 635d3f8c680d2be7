//! Reads a page, in this process or on a server.
//!
//! ```text
//! cargo run --example browse -- https://example.com
//! CIVETTA_SERVER=http://127.0.0.1:8000 CIVETTA_API_KEY=... cargo run --example browse -- https://example.com
//! ```

use std::env;

use civetta::client::Client;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client = match env::var("CIVETTA_SERVER") {
        Ok(url) => Client::connect(&url, &env::var("CIVETTA_API_KEY")?)?,
        Err(_) => Client::in_process().await?,
    };
    let session = client.session().await?;
    session.goto(&env::args().nth(1).ok_or(anyhow::anyhow!("give an address"))?).await?;
    println!("{}", session.observe().await?.text);
    Ok(())
}
