//! Spends the model.

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Asks the model this many times.
#[tool]
fn ask(Amount { amount }: Amount) -> Result<Vec<String>> {
    (0..amount).map(|_| model::ask("Be brief.", "Name an owl.", 100)).collect()
}
