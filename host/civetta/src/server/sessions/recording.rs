//! Keeps each step of a session, whoever asked for it, with a picture of the page afterwards.
//!
//! The caller has its result at once, and the disk is written to behind it. A picture holds up only the next action,
//! not the reading of the page or a model's thinking. A new or scrolled page is always pictured.
//! Steps that follow each other
//! quickly on one page share a picture, which is taken when the session falls quiet or is about to leave the page.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use civetta_core::{Error, Home, Result};
use civetta_session::{Page, Session, Step, Stillness};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use crate::server::Server;

/// A page that is too busy to be drawn must not hold the next action up for long.
const PICTURE_PATIENCE: Duration = Duration::from_secs(5);
const MOST_PICTURES: usize = 3600;
/// A caller that has been away for this long is thinking, and is not about to act.
const QUIET: Duration = Duration::from_millis(100);
/// Once an action has waited for a shared picture, none waits for another until this many times as long has passed.
const REST: u32 = 15;

pub struct Recorder {
    keeps_pictures: bool,
    entries: Mutex<Option<mpsc::UnboundedSender<Entry>>>,
    writer: Mutex<Option<JoinHandle<()>>>,
    camera: Mutex<Camera>,
    /// How many steps there have been.
    pub steps: watch::Sender<usize>,
    /// The steps before this one have all the pictures that they will have.
    pictured: watch::Sender<usize>,
}

struct Camera {
    /// How many have begun.
    actions: usize,
    /// The steps that have no picture yet.
    waiting: Vec<usize>,
    latest: Option<Bytes>,
    /// The address after the latest step.
    url: String,
    /// How long the latest picture took.
    took: Duration,
    rested_at: Instant,
    /// The first of the steps that share the latest picture.
    latest_from: usize,
    /// For each document, the first step whose picture may show it.
    first_shown: HashMap<Option<u64>, usize>,
}

enum Entry {
    Step(usize, Box<Step>),
    Picture(Vec<usize>, Option<Bytes>),
    /// The pictures of these steps may show what has since become a secret.
    Spoilt(Range<usize>),
}

impl Recorder {
    pub fn start(server: &Server, owner: &str, session_id: &str, keeps_pictures: bool) -> Arc<Self> {
        let ((entries, queue), pictured) = (mpsc::unbounded_channel(), watch::Sender::new(0));
        let writing = write(server.clone(), owner.to_owned(), session_id.to_owned(), queue, pictured.clone());
        let (entries, writer) = (Mutex::new(Some(entries)), Mutex::new(Some(tokio::spawn(writing))));
        let camera = Camera {
            actions: 0,
            waiting: Vec::new(),
            latest: None,
            url: String::new(),
            took: Duration::ZERO,
            rested_at: Instant::now(),
            latest_from: 0,
            first_shown: HashMap::new(),
        };
        Arc::new(Self { keeps_pictures, entries, writer, camera: camera.into(), steps: Default::default(), pictured })
    }

    pub fn before(self: &Arc<Self>, page: &Page, action: &Value) {
        let name = action["type"].as_str().unwrap_or_default();
        let only_enters = name.ends_with("fill") || matches!(name, "check" | "select_dropdown_option");
        let mut camera = self.camera.lock();
        camera.actions += 1;
        if !camera.waiting.is_empty()
            && (!only_enters || action["press_enter"] == true)
            && camera.rested_at <= Instant::now()
        {
            camera.rested_at = Instant::now() + camera.took * REST;
            self.picture_now(page.session());
        }
    }

    pub fn record(self: &Arc<Self>, page: &Page, number: usize, step: &Step) {
        self.send(Entry::Step(number, Box::new(step.clone())));
        self.steps.send_replace(number + 1);
        if self.keeps_pictures {
            self.spoil_if_secret(page.document_serial(), number, step);
        }
        if step.depth > 0 || !self.keeps_pictures || number >= MOST_PICTURES {
            return;
        }
        let mut camera = self.camera.lock();
        let is_new_page = std::mem::replace(&mut camera.url, step.url.clone()) != step.url
            || step.spot.is_some_and(|spot| spot.scrolled)
            || step.action["type"].as_str().is_some_and(|name| name.starts_with("scroll"))
            || step.result.as_ref().is_ok_and(|outcome| outcome.page_replaced);
        if is_new_page {
            // Their page is gone, and this is the last that was seen of it.
            self.send(Entry::Picture(std::mem::take(&mut camera.waiting), camera.latest.take()));
        }
        camera.waiting.push(number);
        if is_new_page {
            return self.picture_now(page.session());
        }
        let (recorder, session, actions) = (self.clone(), page.session().clone(), camera.actions);
        tokio::spawn(async move {
            tokio::time::sleep(QUIET).await;
            let camera = recorder.camera.lock();
            if camera.actions == actions {
                recorder.picture_now(&session);
            }
        });
    }

    /// Pictures the steps that are waiting.
    pub async fn catch_up(&self, session: &Session) {
        self.picture(session, session.wait_to_hold_still().await).await;
    }

    /// Waits, for a short time, until a step that has been taken has its picture on the disk.
    pub async fn until_pictured(&self, number: usize) {
        if self.keeps_pictures && number < MOST_PICTURES.min(*self.steps.borrow()) {
            let _ = timeout(PICTURE_PATIENCE, self.pictured.subscribe().wait_for(|next| *next > number)).await;
        }
    }

    /// Waits until all is on the disk.
    pub async fn finish(&self) {
        self.entries.lock().take();
        let writer = self.writer.lock().take();
        if let Some(writer) = writer {
            let _ = writer.await;
        }
    }

    fn spoil_if_secret(&self, document: Option<u64>, number: usize, step: &Step) {
        let camera = &mut *self.camera.lock();
        // It may have loaded just before the latest picture.
        let first = *camera.first_shown.entry(document).or_insert(camera.latest_from);
        if step.action["type"] == "totp_save" && step.result.is_ok() {
            camera.latest = None;
            self.send(Entry::Spoilt(first..number));
        }
    }

    fn picture_now(self: &Arc<Self>, session: &Session) {
        let Some(stillness) = session.hold_still() else { return };
        let (recorder, session) = (self.clone(), session.clone());
        tokio::spawn(async move { recorder.picture(&session, stillness).await });
    }

    async fn picture(&self, session: &Session, _stillness: Stillness) {
        let began = Instant::now();
        if self.camera.lock().waiting.is_empty() {
            return;
        }
        let picture = timeout(PICTURE_PATIENCE, session.picture()).await.ok().and_then(Result::ok).flatten();
        let mut camera = self.camera.lock();
        (camera.latest, camera.took) = (picture.map(|picture| picture.bytes.into()), began.elapsed());
        camera.latest_from = camera.waiting.first().copied().unwrap_or(camera.latest_from);
        self.send(Entry::Picture(std::mem::take(&mut camera.waiting), camera.latest.clone()));
    }

    fn send(&self, entry: Entry) {
        if let Some(entries) = &*self.entries.lock() {
            let _ = entries.send(entry);
        }
    }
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

async fn write(
    server: Server,
    owner: String,
    session_id: String,
    mut queue: mpsc::UnboundedReceiver<Entry>,
    pictured: watch::Sender<usize>,
) {
    let mut batch = Vec::new();
    // A picture can arrive after a later step.
    let mut unwanted: Vec<Range<usize>> = Vec::new();
    while queue.recv_many(&mut batch, 256).await > 0 {
        let mut steps = Vec::new();
        let mut written = Ok(());
        for entry in batch.drain(..) {
            match entry {
                Entry::Step(number, step) => steps.push((number, *step)),
                Entry::Spoilt(spoilt) => {
                    written = written.and(discard(server.host().home(), &session_id, spoilt.clone()).await);
                    unwanted.push(spoilt);
                }
                Entry::Picture(numbers, picture) => {
                    for number in numbers {
                        let is_wanted = !unwanted.iter().any(|spoilt| spoilt.contains(&number));
                        if let Some(picture) = picture.clone().filter(|_| is_wanted) {
                            written = written.and(keep(server.host().home(), &session_id, number, picture).await);
                        }
                        pictured.send_replace(number + 1);
                    }
                }
            }
        }
        if !steps.is_empty() {
            written = written.and(server.records().add_steps(&owner, &session_id, &steps).await);
        }
        if let Err(error) = written {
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

async fn discard(home: &Home, session_id: &str, steps: Range<usize>) -> Result<()> {
    for path in steps.take(MOST_PICTURES).map(|number| picture_path(&folder(home, session_id), number)) {
        match tokio::fs::remove_file(&path).await {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                return Err(Error::io(format!("remove {}", path.display()), cause));
            }
            _ => {}
        }
    }
    Ok(())
}
