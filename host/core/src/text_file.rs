use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, ErrorCode, Result};

const LARGEST_BYTES: u64 = 64 << 20;

/// A text file, in UTF-8 or in the encoding that its first bytes mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST_BYTES).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::io(format!("read {}", path.display()), cause))? as u64 == LARGEST_BYTES {
        return Err(Error::new(ErrorCode::LimitExceeded, format!("{} is over 64 MiB", path.display())));
    }
    decode_text(&bytes, &path.display().to_string())
}

/// `what` names them in the error.
pub fn decode_text(bytes: &[u8], what: &str) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => {
            Err(Error::new(ErrorCode::InvalidInput, format!("{what} is not UTF-8 text")).hint("save it again as UTF-8"))
        }
    }
}
