//! What a run has done so far, on disk, so that the next run of the same job goes on from there.
//!
//! One file has the JSON lines of all of a job's rows. That a step which may submit something has begun reaches the
//! disk before the step is taken. A line that is lost in a crash can therefore only make a run more careful.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use civetta_core::{Cookie, Error, Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{RunReport, fingerprint, invalid};

pub struct Journal {
    file: Arc<JournalFile>,
    pasts: Mutex<HashMap<String, Past>>,
}

struct JournalFile {
    path: PathBuf,
    file: File,
    has_submitted: AtomicBool,
}

/// One row's part of a journal.
pub struct RowJournal {
    file: Arc<JournalFile>,
    row: String,
    pub(crate) past: Past,
}

/// What earlier runs did for a row. A step is known by its number and the rounds of the loops around it.
#[derive(Default)]
pub(crate) struct Past {
    pub shape: String,
    pub ended: HashMap<String, Ended>,
    /// The step that began and was not seen to end.
    pub in_doubt: Option<String>,
    /// The last step that led to a page, and that page's address.
    pub checkpoint: Option<(String, String)>,
    pub cookies: Vec<Cookie>,
    pub report: Option<RunReport>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ended {
    pub value: Value,
    pub submitted: bool,
    pub led_to: Option<String>,
    pub cookies: Option<Vec<Cookie>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// The row starts from nothing, in a workflow of this shape.
    Started(String),
    Began(String),
    /// The step that began turned out to have sent nothing.
    Withdrawn,
    Ended(String, Ended),
    Finished(Box<RunReport>),
}

impl Journal {
    /// The journal of the job with this name. With `restart`, what it has is forgotten.
    pub fn open(home: &Home, job: &str, restart: bool) -> Result<Self> {
        let path = home.folder("journals")?.join(format!("{}.jsonl", fingerprint(job)));
        let unusable = |cause| Error::io(format!("use the journal {}", path.display()), cause);
        let file = File::options().read(true).append(true).create(true).open(&path).map_err(unusable)?;
        file.try_lock().map_err(|refusal| match refusal {
            TryLockError::WouldBlock => invalid("this workflow is running already, with the same variables"),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        if restart {
            file.set_len(0).map_err(unusable)?;
        }
        let mut pasts: HashMap<String, Past> = HashMap::new();
        for line in BufReader::new(&file).split(b'\n') {
            // A crash may have cut a line short.
            if let Ok((row, entry)) = serde_json::from_slice(&line.map_err(unusable)?) {
                pasts.entry(row).or_default().apply(entry);
            }
        }
        (&file).write_all(b"\n").map_err(unusable)?;
        File::open(home.folder("journals")?).and_then(|folder| folder.sync_all()).map_err(unusable)?;
        let has_submitted = pasts.values().any(Past::has_submitted).into();
        Ok(Self { file: Arc::new(JournalFile { path, file, has_submitted }), pasts: pasts.into() })
    }

    pub fn row(&self, name: &str) -> RowJournal {
        let row = fingerprint(name);
        let past = self.pasts.lock().expect("nothing panics with the lock").remove(&row).unwrap_or_default();
        RowJournal { file: self.file.clone(), row, past }
    }

    /// Removes it, unless the job is unfinished and doing it again would submit something twice. Returns whether it stays.
    pub fn close(self, is_finished: bool) -> Result<bool> {
        let JournalFile { path, has_submitted, .. } = &*self.file;
        if !is_finished && has_submitted.load(Ordering::Relaxed) {
            return Ok(true);
        }
        std::fs::remove_file(path)
            .map(|()| false)
            .map_err(|cause| Error::io(format!("remove {}", path.display()), cause))
    }
}

impl RowJournal {
    pub(crate) async fn write(&mut self, entry: Entry) -> Result<()> {
        let line =
            serde_json::to_string(&(&self.row, &entry)).map_err(|cause| Error::io("write the journal", cause))?;
        let unwritable = |cause| Error::io(format!("write {}", self.file.path.display()), cause);
        (&self.file.file).write_all((line + "\n").as_bytes()).map_err(unwritable)?;
        if matches!(entry, Entry::Began(_)) {
            let journal = self.file.clone();
            let syncing = tokio::task::spawn_blocking(move || journal.file.sync_data());
            syncing.await.map_err(std::io::Error::other).flatten().map_err(unwritable)?;
        }
        self.past.apply(entry);
        Ok(())
    }
}

impl Drop for RowJournal {
    fn drop(&mut self) {
        self.file.has_submitted.fetch_or(self.past.has_submitted(), Ordering::Relaxed);
    }
}

impl Past {
    pub fn has_submitted(&self) -> bool {
        self.in_doubt.is_some() || self.ended.values().any(|ended| ended.submitted)
    }

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Started(shape) => *self = Self { shape, ..Self::default() },
            Entry::Began(step) => self.in_doubt = Some(step),
            Entry::Withdrawn => self.in_doubt = None,
            Entry::Ended(step, mut ended) => {
                self.in_doubt = None;
                self.checkpoint = ended.led_to.take().map(|url| (step.clone(), url)).or(self.checkpoint.take());
                self.cookies = ended.cookies.take().unwrap_or(std::mem::take(&mut self.cookies));
                self.ended.insert(step, ended);
            }
            Entry::Finished(report) => self.report = Some(*report),
        }
    }
}
