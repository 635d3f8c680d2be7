//! Small guests that misbehave, one tool for each limit and right. They share a component so that it is compiled once;
//! each test installs it with a manifest of its own.

mod ambient;
mod limits;
mod page;
mod providers;
mod rights;

use civetta_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Amount {
    amount: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

/// Shows that the plugin still answers.
#[tool(read_only)]
fn ping() -> Result<&'static str> {
    Ok("pong")
}
