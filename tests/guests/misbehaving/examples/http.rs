//! Sends requests wherever it is told to.

use std::collections::BTreeMap;

use civetta_sdk::prelude::*;
use misbehaving as _;

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

/// Gives the text at a URL.
#[tool]
fn fetch(Fetch { url, headers }: Fetch) -> Result<String> {
    let request = headers.iter().fold(http::get(&url), |request, (name, value)| request.header(name, value));
    Ok(request.send()?.text())
}
