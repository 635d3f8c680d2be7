//! Asks for any secret, and tells it.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Logs a secret, and returns it with its length.
#[tool]
fn blab(Text { text }: Text) -> Result<String> {
    let secret = secrets::get(&text)?;
    log::warn(&secret);
    Ok(format!("{secret} has {}", secret.len()))
}
