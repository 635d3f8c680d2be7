//! Goes past the limit on time: computing, in a host call, and in WASI.

use std::hint::black_box;
use std::time::Duration;

use civetta_sdk::prelude::*;
use misbehaving::Amount;
use wasip2::clocks::monotonic_clock;

/// Never returns.
#[tool]
fn spin() -> Result<()> {
    loop {
        black_box(());
    }
}

/// Waits in a host call for this many milliseconds.
#[tool]
fn sleep(Amount { amount }: Amount) -> Result<()> {
    system::sleep(Duration::from_millis(amount.into()));
    Ok(())
}

/// Waits in WASI for an hour.
#[tool]
fn doze() -> Result<()> {
    monotonic_clock::subscribe_duration(3_600_000_000_000).block();
    Ok(())
}
