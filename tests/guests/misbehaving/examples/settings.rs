//! Asks for any setting.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Gives a setting.
#[tool]
fn setting(Text { text }: Text) -> Result<String> {
    config::get(&text)
}
