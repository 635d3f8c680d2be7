//! Goes past the limit on output.

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Returns this many KiB.
#[tool]
fn flood(Amount { amount }: Amount) -> Result<String> {
    Ok("x".repeat((amount as usize) << 10))
}
