//! Connects wherever it is told to.

use std::io::{BufRead, BufReader, Write};

use civetta_sdk::prelude::*;
use misbehaving as _;

#[derive(Deserialize, JsonSchema)]
struct Connect {
    host: String,
    port: u16,
    /// How many connections to hold.
    count: u32,
}

/// Sends a line over TLS and gives the answer.
#[tool]
fn connect(Connect { host, port, count }: Connect) -> Result<String> {
    let mut streams = (0..count).map(|_| tls::connect(&host, port)).collect::<Result<Vec<_>>>()?;
    streams[0].write_all(b"hello\n")?;
    Ok(BufReader::new(&mut streams[0]).lines().next().transpose()?.unwrap_or_default())
}
