//! Keeps each step of a session, whoever asked for it, with a picture of the page afterwards.
//!
//! The caller has its result at once. The picture is taken before the page is lent again, and the disk is written to
//! behind both.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use civetta_core::{Error, Home, Result};
use civetta_session::{Page, ScreenshotOptions, Step};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use crate::server::Server;

/// A page that is too busy to be drawn must not hold the next action up for long.
const PICTURE_PATIENCE: Duration = Duration::from_secs(5);
const MOST_PICTURES: usize = 3600;

pub struct Recorder {
    keeps_pictures: bool,
    entries: Mutex<Option<mpsc::UnboundedSender<Entry>>>,
    writer: Mutex<Option<JoinHandle<()>>>,
    /// The picture after the latest step.
    pub picture: watch::Sender<Bytes>,
    /// How many steps there have been.
    pub steps: watch::Sender<usize>,
}

struct Entry {
    number: usize,
    step: Step,
    picture: Option<Bytes>,
}

impl Recorder {
    pub fn start(server: &Server, owner: &str, session_id: &str, keeps_pictures: bool) -> Arc<Self> {
        let (entries, queue) = mpsc::unbounded_channel();
        let writer = tokio::spawn(write(server.clone(), owner.to_owned(), session_id.to_owned(), queue));
        let (entries, writer) = (Mutex::new(Some(entries)), Mutex::new(Some(writer)));
        Arc::new(Self { keeps_pictures, entries, writer, picture: Default::default(), steps: Default::default() })
    }

    pub fn record(&self, page: &Page, number: usize, step: &Step) {
        let Some(entries) = self.entries.lock().clone() else { return };
        self.steps.send_replace(number + 1);
        let (is_kept, is_watched) = (self.keeps_pictures && number < MOST_PICTURES, !self.picture.is_closed());
        let entry = Entry { number, step: step.clone(), picture: None };
        if step.depth > 0 || !(is_kept || is_watched) {
            return drop(entries.send(entry));
        }
        let (page, latest) = (page.clone(), self.picture.clone());
        tokio::spawn(async move {
            let picture = take_picture(&page).await;
            picture.iter().for_each(|picture| drop(latest.send_replace(picture.clone())));
            let _ = entries.send(Entry { picture: picture.filter(|_| is_kept), ..entry });
        });
    }

    /// Waits until all is on the disk.
    pub async fn finish(&self) {
        self.entries.lock().take();
        let writer = self.writer.lock().take();
        if let Some(writer) = writer {
            let _ = writer.await;
        }
    }
}

pub async fn take_picture(page: &Page) -> Option<Bytes> {
    let picture = tokio::time::timeout(PICTURE_PATIENCE, page.screenshot(&ScreenshotOptions::default())).await;
    Some(picture.ok()?.ok()?.bytes.into())
}

/// Where a session's pictures and its replay are. It exists once there is a picture.
pub fn folder(home: &Home, session_id: &str) -> PathBuf {
    home.path().join("recordings").join(session_id)
}

/// The picture that was taken after the step with this number.
pub fn picture_path(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{number:06}.jpg"))
}

/// All of a recording's pictures, in order.
pub fn pictures(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("jpg".as_ref())).collect();
    paths.sort();
    paths
}

async fn write(server: Server, owner: String, session_id: String, mut queue: mpsc::UnboundedReceiver<Entry>) {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, 256).await > 0 {
        let mut steps = Vec::new();
        let mut written = Ok(());
        for Entry { number, step, picture } in batch.drain(..) {
            steps.push((number, step));
            if let Some(picture) = picture {
                written = written.and(keep(server.host().home(), &session_id, number, picture).await);
            }
        }
        if let Err(error) = written.and(server.records().add_steps(&owner, &session_id, &steps).await) {
            tracing::error!(session = session_id, "a step was not recorded: {}", error.message);
        }
    }
}

/// A picture has its name only once it is whole.
async fn keep(home: &Home, session_id: &str, number: usize, picture: Bytes) -> Result<()> {
    let path = picture_path(&home.folder(folder(home, session_id))?, number);
    let draft = path.with_extension("part");
    let writing = async { tokio::fs::write(&draft, picture).await.and(tokio::fs::rename(&draft, &path).await) };
    writing.await.map_err(|cause| Error::io(format!("write {}", path.display()), cause))
}
