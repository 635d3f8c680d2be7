//! Keeps data between calls.

use std::collections::BTreeMap;

use civetta_sdk::prelude::*;
use misbehaving::Data;

/// Stores or removes a value, and lists the keys with their lengths.
#[tool]
fn keep(Data { name, kib }: Data) -> Result<BTreeMap<String, usize>> {
    match kib {
        Some(0) => state::remove(&name)?,
        Some(kib) => state::set(&name, &"x".repeat(kib << 10))?,
        None => {}
    }
    state::keys()?
        .into_iter()
        .map(|key| Ok((key.clone(), state::get::<String>(&key)?.unwrap_or_default().len())))
        .collect()
}
