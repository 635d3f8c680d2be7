//! The files that were given to a session, or that it downloaded. They outlast the session.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use civetta_core::{Error, Result};
use civetta_store::failed;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::disk::{blocking, sync_folder};
use crate::records::new_id;
use crate::{Identity, invalid, not_found};

const LONGEST_STEM_BYTES: usize = 150;
const LONGEST_EXTENSION_BYTES: usize = 20;

/// One session's files.
#[derive(Debug, Clone)]
pub struct Files {
    identity: Identity,
    session: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionFile {
    pub id: String,
    pub session: String,
    /// Unique in its session, and safe as a file's name.
    pub name: String,
    pub source: FileSource,
    pub media_type: String,
    pub size: u64,
    /// In hexadecimal.
    pub sha256: String,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileSource {
    UserUpload,
    SessionDownload,
}

impl Identity {
    pub fn files(&self, session: &str) -> Files {
        Files { identity: self.clone(), session: session.to_owned() }
    }

    /// The files of all this owner's sessions, oldest first.
    pub async fn all_files(&self) -> Result<Vec<SessionFile>> {
        self.select_files(None).await
    }

    /// Removes every owner's files that are older than this, and says how many there were.
    pub async fn remove_files_before(&self, time: Timestamp) -> Result<usize> {
        if !self.store.exists() {
            return Ok(0);
        }
        let query = sqlx::query_as("SELECT owner, session, id FROM session_files WHERE created_at < $1");
        let query = query.bind(time.as_microsecond()).fetch_all(self.store.pool().await?);
        let old: Vec<(String, String, String)> = query.await.map_err(failed)?;
        for (owner, session, id) in &old {
            self.of(owner).files(session).remove(id).await?;
        }
        Ok(old.len())
    }

    async fn select_files(&self, session: Option<&str>) -> Result<Vec<SessionFile>> {
        if !self.store.exists() {
            return Ok(Vec::new());
        }
        let query = sqlx::query_scalar(
            "SELECT record FROM session_files WHERE owner = $1 AND session = COALESCE($2, session) ORDER BY created_at",
        );
        let query = query.bind(self.owner()).bind(session).fetch_all(self.store.pool().await?);
        let rows: Vec<String> = query.await.map_err(failed)?;
        rows.iter()
            .map(|json| serde_json::from_str(json).map_err(|cause| Error::io("read a file's record", cause)))
            .collect()
    }
}

impl Files {
    /// Stores `content` under the safe part of `name`, with a number added if that name is taken.
    pub async fn add(
        &self,
        name: &str,
        source: FileSource,
        content: impl Read + Send + 'static,
    ) -> Result<SessionFile> {
        let folder = self.identity.home.folder(self.folder()?)?;
        let (stem, extension) = safe_name(name);
        let writing =
            move || write_new(&folder, &stem, &extension, content).map_err(|cause| Error::io("store the file", cause));
        let (name, size, sha256) = blocking(writing).await?;
        let file = SessionFile {
            id: new_id("file"),
            session: self.session.clone(),
            media_type: mime_guess::from_path(&name).first_or_octet_stream().to_string(),
            name,
            source,
            size,
            sha256,
            created_at: Timestamp::now(),
        };
        let json = serde_json::to_string(&file).map_err(|cause| Error::io("write a file's record", cause))?;
        let insert = sqlx::query("INSERT INTO session_files VALUES ($1, $2, $3, $4, $5)").bind(self.identity.owner());
        let insert = insert.bind(&self.session).bind(&file.id).bind(file.created_at.as_microsecond()).bind(json);
        insert.execute(self.identity.store.pool().await?).await.map_err(failed).map(|_| file)
    }

    /// Stores a copy of the file at `path`.
    pub async fn add_copy(&self, name: &str, source: FileSource, path: &Path) -> Result<SessionFile> {
        let file = File::open(path).map_err(|cause| Error::io(format!("read {}", path.display()), cause))?;
        self.add(name, source, file).await
    }

    /// Oldest first.
    pub async fn list(&self) -> Result<Vec<SessionFile>> {
        if !self.identity.home.path().join(self.folder()?).exists() {
            return Ok(Vec::new());
        }
        self.identity.select_files(Some(&self.session)).await
    }

    /// By ID or name.
    pub async fn get(&self, wanted: &str) -> Result<SessionFile> {
        let found = self.list().await?.into_iter().find(|file| file.id == wanted || file.name == wanted);
        found.ok_or_else(|| {
            not_found(format!("the session has no file `{wanted}`")).hint("`civetta files list` shows them")
        })
    }

    /// Where its content is.
    pub fn path(&self, file: &SessionFile) -> Result<PathBuf> {
        Ok(self.identity.home.path().join(self.folder()?).join(&file.name))
    }

    pub async fn remove(&self, wanted: &str) -> Result<()> {
        let file = self.get(wanted).await?;
        let delete = sqlx::query("DELETE FROM session_files WHERE owner = $1 AND session = $2 AND id = $3");
        let delete = delete.bind(self.identity.owner()).bind(&self.session).bind(&file.id);
        delete.execute(self.identity.store.pool().await?).await.map_err(failed)?;
        match tokio::fs::remove_file(self.path(&file)?).await {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(Error::io(format!("remove {}", file.name), cause))
            }
            _ => Ok(()),
        }
    }

    /// Inside the home.
    fn folder(&self) -> Result<PathBuf> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if self.session.is_empty() || !self.session.chars().all(is_plain) {
            return Err(invalid("that is not a session's ID"));
        }
        let owner = hex::encode(&Sha256::digest(self.identity.owner())[..8]);
        Ok(["files", &owner, &self.session].iter().collect())
    }
}

/// Returns the name that was free, the size and the checksum.
fn write_new(folder: &Path, stem: &str, extension: &str, mut content: impl Read) -> io::Result<(String, u64, String)> {
    let mut file = NamedTempFile::new_in(folder)?;
    let (mut checksum, mut size, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
    while let count @ 1.. = content.read(&mut buffer)? {
        checksum.update(&buffer[..count]);
        file.write_all(&buffer[..count])?;
        size += count as u64;
    }
    file.as_file().sync_all()?;
    let mut name = format!("{stem}{extension}");
    for copy in 2.. {
        match file.persist_noclobber(folder.join(&name)) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.file,
            Err(other) => return Err(other.error),
        }
        name = format!("{stem} ({copy}){extension}");
    }
    sync_folder(folder).map(|()| (name, size, hex::encode(checksum.finalize())))
}

/// A stem, and an extension with its dot. Together they name a plain, visible file on any system.
fn safe_name(suggested: &str) -> (String, String) {
    let is_unsafe = |c: char| {
        c.is_control() || r#"<>:"|?*"#.contains(c) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let name = suggested.rsplit(['/', '\\']).next().unwrap_or_default().replace(is_unsafe, "_");
    let name = name.trim_matches(['.', ' ']).trim_start_matches(['-', '.', ' ']);
    let dot = name.rfind('.').filter(|dot| name.len() - dot <= LONGEST_EXTENSION_BYTES);
    let (stem, extension) = name.split_at(dot.unwrap_or(name.len()));
    let stem = &stem[..stem.floor_char_boundary(LONGEST_STEM_BYTES)];
    (if stem.is_empty() { "file" } else { stem }.to_owned(), extension.to_owned())
}
