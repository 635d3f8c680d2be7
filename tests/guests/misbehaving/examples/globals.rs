//! Tries to keep something from one call to the next.

use std::sync::atomic::{AtomicU32, Ordering};

use civetta_sdk::prelude::*;
use misbehaving as _;

/// Counts its calls in a global.
#[tool]
fn count() -> Result<u32> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    log::progress(1, Some(1), "counted");
    Ok(CALLS.fetch_add(1, Ordering::Relaxed) + 1)
}
