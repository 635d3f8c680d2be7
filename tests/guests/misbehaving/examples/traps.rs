//! Ends in each way but a return.

use std::hint::black_box;

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Panics with this text.
#[tool]
fn panic(Text { text }: Text) -> Result<()> {
    panic!("{text}")
}

/// Recurses without end.
#[tool]
fn recurse() -> Result<u32> {
    fn deeper(depth: u32) -> u32 {
        if black_box(true) { black_box(deeper(depth + 1)) + 1 } else { depth }
    }
    Ok(deeper(0))
}

/// Tries to end the host.
#[tool]
fn exit() -> Result<()> {
    wasip2::cli::exit::exit(Ok(()));
    Ok(())
}
