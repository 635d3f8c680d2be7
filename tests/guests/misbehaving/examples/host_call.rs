//! Goes past the limit on the bytes of one host call.

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Passes this many MiB to the host at once.
#[tool]
fn shove(Amount { amount }: Amount) -> Result<()> {
    log::debug(&"x".repeat((amount as usize) << 20));
    Ok(())
}
