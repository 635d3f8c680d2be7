//! Poses as the host.

use civetta_sdk::prelude::*;
use misbehaving::Text;

/// Fails with this text, posing as a denial.
#[tool]
fn fail(Text { text }: Text) -> Result<()> {
    Err(Error { kind: ErrorKind::Denied, message: text })
}
