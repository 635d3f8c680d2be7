//! Goes past the limit on logs.

use civetta_sdk::prelude::*;
use misbehaving::Amount;

/// Logs this many lines that try to drive the terminal.
#[tool]
fn chatter(Amount { amount }: Amount) -> Result<&'static str> {
    for line in 0..amount {
        log::warn(&format!("\x1b]0;title\x07\x1b[2J\u{9b}\u{202e}line {line}\r\nerror: forged"));
    }
    Ok("\x1b[31mred")
}
