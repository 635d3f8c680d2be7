//! Goes past its share of the audit log.

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Is refused this many different things, and gives the last reason.
#[tool]
fn pester(Amount { amount }: Amount) -> Result<String> {
    (0..amount).for_each(|number| drop(secrets::get(&format!("guess-{number}"))));
    secrets::get("token")
}
