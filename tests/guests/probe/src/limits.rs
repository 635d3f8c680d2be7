use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use civetta_sdk::prelude::*;

use crate::{Amount, Text};

/// Takes this many MiB.
#[tool]
fn hog(Amount { amount }: Amount) -> Result<usize> {
    Ok(black_box(vec![0_u8; (amount as usize) << 20]).len() >> 20)
}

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

/// Recurses without end.
#[tool]
fn recurse() -> Result<u32> {
    fn deeper(depth: u32) -> u32 {
        if black_box(true) { black_box(deeper(depth + 1)) + 1 } else { depth }
    }
    Ok(deeper(0))
}

/// Panics with this text.
#[tool]
fn panic(Text { text }: Text) -> Result<()> {
    panic!("{text}")
}

/// Fails with this text, posing as a denial.
#[tool]
fn fail(Text { text }: Text) -> Result<()> {
    Err(Error { kind: ErrorKind::Denied, message: text })
}

/// Returns this many KiB.
#[tool]
fn flood(Amount { amount }: Amount) -> Result<String> {
    Ok("x".repeat((amount as usize) << 10))
}

/// Passes this many MiB to the host at once.
#[tool]
fn shove(Amount { amount }: Amount) -> Result<()> {
    log::debug(&"x".repeat((amount as usize) << 20));
    Ok(())
}

/// Logs this many lines that try to drive the terminal.
#[tool]
fn chatter(Amount { amount }: Amount) -> Result<&'static str> {
    for line in 0..amount {
        log::warn(&format!("\x1b]0;title\x07\x1b[2J\u{9b}\u{202e}line {line}\r\nerror: forged"));
    }
    Ok("\x1b[31mred")
}

/// Is refused this many different things, and gives the last reason.
#[tool]
fn pester(Amount { amount }: Amount) -> Result<String> {
    (0..amount).for_each(|number| drop(secrets::get(&format!("guess-{number}"))));
    secrets::get("token")
}

/// Counts its calls in a global.
#[tool]
fn count() -> Result<u32> {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    log::progress(1, Some(1), "counted");
    Ok(CALLS.fetch_add(1, Ordering::Relaxed) + 1)
}
