//! Reading the files that people save, and writing files so that a crash leaves the old or the new, never a part.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use civetta_core::{Error, ErrorCode, Result};
use tempfile::NamedTempFile;

use crate::invalid;

const LARGEST_TEXT_BYTES: u64 = 64 << 20;

/// A text file, in UTF-8 or in the encoding that its first bytes mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| io::copy(&mut io::Read::take(file, LARGEST_TEXT_BYTES), &mut bytes));
    if read.map_err(|cause| Error::io(format!("read {}", path.display()), cause))? == LARGEST_TEXT_BYTES {
        return Err(Error::new(ErrorCode::LimitExceeded, format!("{} is over 64 MiB", path.display())));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(invalid(format!("{} is not UTF-8 text", path.display())).hint("save it again as UTF-8")),
    }
}

/// The file is on disk when this returns, and only this user can read it.
pub(crate) fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    sync_folder(folder)
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Runs work that waits for the disk or another program.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::io("finish working on a file", cause))?
}
