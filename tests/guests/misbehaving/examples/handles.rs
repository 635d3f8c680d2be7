//! Goes past the limit on handles.

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Holds this many handles.
#[tool]
fn hoard(Amount { amount }: Amount) -> Result<usize> {
    Ok((0..amount).map(|_| wasip2::cli::stdout::get_stdout()).collect::<Vec<_>>().len())
}
