//! Where keys come from. A `.env` file is only ever searched for one key by name: it is never loaded into the
//! environment, so a folder that someone else wrote cannot redirect requests or choose the browser.

use std::io::ErrorKind;

use civetta_core::{Error, ErrorCode, Result};

/// An environment variable that is set and not blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A key from the environment, else from `.env` in the working folder.
pub fn key(name: &str) -> Result<Option<String>> {
    if let Some(key) = variable(name) {
        return Ok(Some(key));
    }
    match std::fs::read(".env") {
        Ok(bytes) => find(&bytes, name),
        // A Python virtual environment is often a folder of this name.
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => Ok(None),
        Err(cause) => Err(Error::io("read .env", cause)),
    }
}

/// Reads only the key's own line, so that another program's syntax or encoding elsewhere in the file does no harm.
fn find(file: &[u8], name: &str) -> Result<Option<String>> {
    let (file, ..) = encoding_rs::UTF_8.decode(file);
    let assigns =
        |line: &&str| line.split('=').next().is_some_and(|left| left.trim_start_matches("export ").trim() == name);
    let Some(line) = file.split(['\n', '\r']).map(str::trim).rfind(assigns) else { return Ok(None) };
    let unreadable = |why: &str| {
        Error::new(ErrorCode::MissingKey, format!("the line for {name} in .env {why}"))
            .hint(format!("write it as {name}=KEY"))
    };
    // It would be filled in from the environment, and sent to the provider.
    if line.contains('$') {
        return Err(unreadable("refers to another variable"));
    }
    match dotenvy::from_read_iter(line.as_bytes()).next() {
        Some(Ok((_, key))) => Ok(Some(key).filter(|key| !key.is_empty())),
        _ => Err(unreadable("cannot be read")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_found_in_files_as_people_save_them() {
        let utf16: Vec<u8> = "\u{feff}A_API_KEY=k\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [
            b"A_API_KEY=k".as_slice(),
            b"\xef\xbb\xbfA_API_KEY=k\r\nB=2\r\n",
            b"# caf\xe9\nnot a 'line\nexport A_API_KEY = \"k\" # mine\n",
            b"A_API_KEY=old\nA_API_KEY='k'\n#A_API_KEY=off",
            &utf16,
        ] {
            assert_eq!(find(file, "A_API_KEY").unwrap().as_deref(), Some("k"), "{file:?}");
        }
        assert_eq!(find(b"A_API_KEY=\nAA_API_KEY=k", "A_API_KEY").unwrap(), None);
        assert!(find(b"A_API_KEY=${HOME}", "A_API_KEY").is_err() && find(b"A_API_KEY='k", "A_API_KEY").is_err());
    }
}
