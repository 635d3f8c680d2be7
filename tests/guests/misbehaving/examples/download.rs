//! Takes a file from the page.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Downloads what this selector leads to.
#[tool]
fn download(page: &Page, Text { text }: Text) -> Result<String> {
    page.locate(&text).download().map(|()| text)
}
