use civetta_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Greeting {
    /// Who to greet.
    name: String,
}

// To use the page, take `page: &Page` as well, and ask for the rights in plugin.toml.
/// Greet someone by name.
#[tool]
fn greet(greeting: Greeting) -> Result<String> {
    Ok(format!("Hello, {}!", greeting.name))
}
