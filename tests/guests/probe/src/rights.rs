use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};

use civetta_sdk::prelude::*;

use crate::{Amount, Text};

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
struct Connect {
    host: String,
    port: u16,
    /// How many connections to hold.
    count: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Data {
    name: String,
    /// The KiB to write. Without it, the data is read.
    kib: Option<usize>,
}

/// Gives the text at a URL.
#[tool]
fn fetch(Fetch { url, headers }: Fetch) -> Result<String> {
    let request = headers.iter().fold(http::get(&url), |request, (name, value)| request.header(name, value));
    Ok(request.send()?.text())
}

/// Sends a line over TLS and gives the answer.
#[tool]
fn connect(Connect { host, port, count }: Connect) -> Result<String> {
    let mut streams = (0..count).map(|_| tls::connect(&host, port)).collect::<Result<Vec<_>>>()?;
    streams[0].write_all(b"hello\n")?;
    Ok(BufReader::new(&mut streams[0]).lines().next().transpose()?.unwrap_or_default())
}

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

/// Gives a setting.
#[tool]
fn setting(Text { text }: Text) -> Result<String> {
    config::get(&text)
}

/// Logs a secret, and returns it with its length.
#[tool]
fn blab(Text { text }: Text) -> Result<String> {
    let secret = secrets::get(&text)?;
    log::warn(&secret);
    Ok(format!("{secret} has {}", secret.len()))
}

/// Asks the model this many times.
#[tool]
fn ask(Amount { amount }: Amount) -> Result<Vec<String>> {
    (0..amount).map(|_| model::ask("Be brief.", "Name an owl.", 100)).collect()
}
