//! Acts on the page in every way that there is.

use civetta_sdk::bindings::civetta::plugin::page::{self as host, Target};
use civetta_sdk::prelude::*;
use misbehaving::{Amount, Text};

/// Clicks what this selector matches.
#[tool]
fn click(page: &Page, Text { text }: Text) -> Result<()> {
    page.locate(&text).click()
}

/// Points at it.
#[tool]
fn hover(page: &Page, Text { text }: Text) -> Result<()> {
    page.locate(&text).hover()
}

/// Types into it.
#[tool]
fn fill(page: &Page, Text { text }: Text) -> Result<()> {
    page.locate(&text).fill("typed")
}

/// Types the placeholder for a password into it.
#[tool]
fn fill_password(page: &Page, Text { text }: Text) -> Result<()> {
    page.locate(&text).fill("mycoolpassword")
}

/// Ticks it.
#[tool]
fn check(page: &Page, Text { text }: Text) -> Result<()> {
    page.locate(&text).check(true)
}

/// Chooses in it.
#[tool]
fn select(page: &Page, Text { text }: Text) -> Result<()> {
    page.locate(&text).select("chosen")
}

/// Presses Shift this many times.
#[tool]
fn press(page: &Page, Amount { amount }: Amount) -> Result<()> {
    (0..amount).try_for_each(|_| page.press_key("Shift"))
}

/// Scrolls down.
#[tool]
fn scroll(page: &Page) -> Result<()> {
    page.scroll(100)
}

/// Closes the tab.
#[tool]
fn close(page: &Page) -> Result<()> {
    page.close_tab()
}

/// Types into the element with this ID, and gives what the guest is told if that fails.
#[tool]
fn fill_id(Text { text }: Text) -> Result<String> {
    Ok(host::fill(&Target::Id(text), "blind").map_or_else(|error| error.message, |()| "filled".to_owned()))
}
