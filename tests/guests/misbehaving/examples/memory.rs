//! Goes past the limit on memory.

use std::hint::black_box;

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Takes this many MiB.
#[tool]
fn hog(Amount { amount }: Amount) -> Result<usize> {
    Ok(black_box(vec![0_u8; (amount as usize) << 20]).len() >> 20)
}
