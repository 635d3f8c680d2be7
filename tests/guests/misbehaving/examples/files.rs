//! Uses whatever path it is given.

use civetta_sdk::prelude::*;
use misbehaving::Data;

/// Writes or reads a file in the folder `data`.
#[tool]
fn file(Data { name, kib }: Data) -> Result<String> {
    match kib {
        Some(0) => files::remove("data", &name).map(|()| name),
        Some(kib) => files::write("data", &name, "x".repeat(kib << 10)),
        None => Ok(String::from_utf8(files::read("data", &name)?)?),
    }
}

/// Lists the folder `data`.
#[tool]
fn list_files() -> Result<Vec<String>> {
    Ok(files::entries("data", "")?.into_iter().map(|entry| entry.name).collect())
}
