//! Runs script in the page.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Gives the value of this code.
#[tool]
fn script(page: &Page, Text { text }: Text) -> Result<String> {
    page.evaluate(&text)
}
