//! Reads the page's cookies.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Gives the value of this cookie.
#[tool]
fn cookies(page: &Page, Text { text }: Text) -> Result<Option<String>> {
    Ok(page.cookies()?.into_iter().find(|cookie| cookie.name == text).map(|cookie| cookie.value))
}
