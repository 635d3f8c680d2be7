//! Gives a file to the page.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Uploads this file.
#[tool]
fn upload(page: &Page, Text { text }: Text) -> Result<String> {
    page.locate("input[type=file]").upload(&text).map(|()| text)
}
