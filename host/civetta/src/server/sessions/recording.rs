//! Keeps each step of a session, whoever asked for it, with a picture of the page afterwards.
//!
//! No action waits for the disk. A step is pictured in the pause after it, or by a screenshot that its caller takes
//! anyway. Where there is no pause, an agent waits for the picture. A script does not: what is on the screen
//! is now and then kept while its next action runs, and so is what it observed, for the console to sketch the step from.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use civetta_core::Result;
use civetta_session::{Page, Session, Step};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::album::Shot;
use crate::server::Server;

/// For a page that is too busy to be drawn.
const PICTURE_PATIENCE: Duration = Duration::from_secs(10);
/// The longest that an action waits for the picture of the step before it.
const HOLD_PATIENCE: Duration = Duration::from_secs(5);
const MOST_PICTURES: usize = 3600;
/// More than a sketch has room for.
const MOST_SEEN_CHARACTERS: usize = 3000;
/// A caller that has been away for this long is thinking, and is not about to act.
const PAUSE: Duration = Duration::from_millis(100);
/// A hurried picture takes about 10 ms of processor time from an action, so the next waits for this long, and for twice
/// as long if the view is still the same.
const REST: Duration = Duration::from_secs(1);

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

#[derive(Default)]
struct Camera {
    /// How many have begun.
    actions: usize,
    pictures: usize,
    /// The latest step, until it is pictured or the next one begins.
    unpictured: Option<usize>,
    /// The latest step, and what its caller first observed after it.
    seen: Option<(usize, String)>,
    /// The step that the latest picture follows.
    latest: usize,
    /// The address after the latest step.
    url: String,
    /// The page has been left or scrolled since the latest picture.
    has_new_view: bool,
    hurried_at: Option<Instant>,
    taking: Option<JoinHandle<()>>,
    /// For each document, the first step whose picture may show it.
    first_shown: HashMap<Option<u64>, usize>,
}

enum Entry {
    Step(usize, Box<Step>),
    Picture(Shot, Option<Bytes>),
    /// What was observed after a step that may get no picture.
    Seen(usize, String),
    /// All that was observed so far may hold what has since become a secret.
    SpoiltSeen,
    /// The pictures of these steps may show what has since become a secret.
    Spoilt(Range<usize>),
}

impl Recorder {
    pub fn start(server: &Server, owner: &str, session_id: &str, keeps_pictures: bool) -> Arc<Self> {
        let ((entries, queue), pictured) = (mpsc::unbounded_channel(), watch::Sender::new(0));
        let writing = write(server.clone(), owner.to_owned(), session_id.to_owned(), queue, pictured.clone());
        let (entries, writer) = (Mutex::new(Some(entries)), Mutex::new(Some(tokio::spawn(writing))));
        Arc::new(Self {
            keeps_pictures,
            entries,
            writer,
            camera: Mutex::default(),
            steps: Default::default(),
            pictured,
        })
    }

    pub fn before(self: &Arc<Self>, page: &Page, action: &Value) {
        let camera = &mut *self.camera.lock();
        camera.actions += 1;
        let (unpictured, session) = (camera.unpictured.take(), page.session().clone());
        let is_hurried = unpictured.is_some() || camera.taking.as_ref().is_some_and(|taking| !taking.is_finished());
        if let Some((after, text)) = camera.seen.take().filter(|_| is_hurried) {
            self.send(Entry::Seen(after, text));
        }
        let name = action["type"].as_str().unwrap_or_default();
        let only_enters = name.ends_with("fill") || matches!(name, "check" | "select_dropdown_option");
        // A form is worth a picture once it is filled in.
        let Some(after) = unpictured.filter(|_| !only_enters || action["press_enter"] == true) else { return };
        // Secrets can be blacked out only on a page that holds still.
        if session.may_show_secrets() {
            return;
        }
        let rest = if camera.has_new_view { REST } else { REST * 2 };
        if camera.hurried_at.is_none_or(|at| at.elapsed() >= rest) {
            camera.hurried_at = Some(Instant::now());
            let recorder = self.clone();
            camera.take(after, async move {
                let glimpse = timeout(PICTURE_PATIENCE, session.glimpse()).await.ok().and_then(Result::ok).flatten();
                recorder.send(Entry::Picture(Shot { after, is_hurried: true }, glimpse.map(Bytes::from)));
            });
        }
    }

    pub fn record(self: &Arc<Self>, page: &Page, number: usize, step: &Step) {
        self.send(Entry::Step(number, Box::new(step.clone())));
        self.steps.send_replace(number + 1);
        if !self.keeps_pictures {
            return;
        }
        let camera = &mut *self.camera.lock();
        camera.seen = None;
        // It may have loaded just before the latest picture.
        let first = *camera.first_shown.entry(page.document_serial()).or_insert(camera.latest);
        if step.action["type"] == "totp_save" && step.result.is_ok() {
            self.send(Entry::Spoilt(first..number));
        }
        if step.depth > 0 {
            return;
        } else if camera.pictures >= MOST_PICTURES {
            return self.send(Entry::Picture(Shot { after: number, is_hurried: false }, None));
        }
        camera.has_new_view |= std::mem::replace(&mut camera.url, step.url.clone()) != step.url
            || step.spot.is_some_and(|spot| spot.scrolled)
            || step.action["type"].as_str().is_some_and(|name| name.starts_with("scroll"))
            || step.result.as_ref().is_ok_and(|outcome| outcome.page_replaced);
        camera.unpictured = Some(number);
        let (recorder, session) = (self.clone(), page.session().clone());
        tokio::spawn(async move {
            tokio::time::sleep(PAUSE).await;
            recorder.picture(session, |unpictured| unpictured == number);
        });
    }

    /// Keeps a picture of the viewport that the session's caller has just taken.
    pub fn adopt(&self, jpeg: &[u8]) {
        let camera = &mut *self.camera.lock();
        if let Some(after) = camera.unpictured.take() {
            camera.count(after);
            self.send(Entry::Picture(Shot { after, is_hurried: false }, Some(Bytes::copy_from_slice(jpeg))));
        }
    }

    pub fn note_seen(&self, session: &Session, text: &str) {
        let latest = self.steps.borrow().checked_sub(1);
        // With a vault, some of the text may yet become a secret.
        if let Some(after) = latest.filter(|_| self.keeps_pictures && !session.may_show_secrets()) {
            self.camera.lock().seen.get_or_insert_with(|| (after, text.chars().take(MOST_SEEN_CHARACTERS).collect()));
        }
    }

    /// For a session that has just been given a vault.
    pub fn forget_seen(&self) {
        self.camera.lock().seen = None;
        self.send(Entry::SpoiltSeen);
    }

    /// Lets the last step be pictured before the next begins, unless the page is too busy to be drawn.
    pub async fn hold_still(self: &Arc<Self>, session: &Session) {
        let _ = timeout(HOLD_PATIENCE, self.catch_up(session)).await;
    }

    /// Pictures the last step, if that is still to be done.
    pub async fn catch_up(self: &Arc<Self>, session: &Session) {
        self.picture(session.clone(), |_| true);
        let taking = self.camera.lock().taking.take();
        if let Some(taking) = taking {
            let _ = taking.await;
        }
    }

    /// Waits, for a short time, until a step that has been taken, or a later one, has its picture on the disk.
    pub async fn until_pictured(&self, number: usize) {
        if self.keeps_pictures && number < *self.steps.borrow() {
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

    fn picture(self: &Arc<Self>, session: Session, is_meant: impl Fn(usize) -> bool) {
        let camera = &mut *self.camera.lock();
        let Some(after) = camera.unpictured.take_if(|unpictured| is_meant(*unpictured)) else { return };
        let (recorder, actions) = (self.clone(), camera.actions);
        camera.take(after, async move {
            let had_secrets = session.may_show_secrets();
            let picture = timeout(PICTURE_PATIENCE, session.picture()).await.ok().and_then(Result::ok).flatten();
            let is_hurried = recorder.camera.lock().actions != actions;
            let picture = picture.filter(|_| !(is_hurried && (had_secrets || session.may_show_secrets())));
            recorder.send(Entry::Picture(Shot { after, is_hurried }, picture.map(|picture| picture.bytes.into())));
        });
    }

    fn send(&self, entry: Entry) {
        if let Some(entries) = &*self.entries.lock() {
            let _ = entries.send(entry);
        }
    }
}

impl Camera {
    fn take(&mut self, after: usize, taking: impl Future<Output = ()> + Send + 'static) {
        self.count(after);
        self.taking = Some(tokio::spawn(taking));
    }

    fn count(&mut self, after: usize) {
        (self.pictures, self.latest, self.has_new_view) = (self.pictures + 1, after, false);
    }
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
    // Those that could not be written are tried again with the next, and at the end.
    let mut steps = Vec::new();
    let mut is_open = true;
    while is_open {
        is_open = queue.recv_many(&mut batch, 256).await > 0;
        let mut written = Ok(());
        for entry in batch.drain(..) {
            match entry {
                Entry::Step(number, step) => steps.push((number, *step)),
                Entry::Seen(after, text) => {
                    written = written.and(async { server.album(&session_id)?.keep_seen(after, text).await }.await);
                }
                Entry::SpoiltSeen => {
                    written = written.and(async { server.album(&session_id)?.discard_seen().await }.await);
                }
                Entry::Spoilt(spoilt) => {
                    written = written.and(async { server.album(&session_id)?.discard(&spoilt).await }.await);
                    unwanted.push(spoilt);
                }
                Entry::Picture(shot, picture) => {
                    let is_wanted = !unwanted.iter().any(|spoilt| spoilt.contains(&shot.after));
                    if let Some(picture) = picture.filter(|_| is_wanted) {
                        written = written.and(async { server.album(&session_id)?.keep(shot, picture).await }.await);
                    }
                    pictured.send_modify(|next| *next = (*next).max(shot.after + 1));
                }
            }
        }
        if !steps.is_empty() {
            written =
                written.and(server.records().add_steps(&owner, &session_id, &steps).await.map(|()| steps.clear()));
        }
        if let Err(error) = written {
            tracing::error!(session = session_id, "a step was not recorded: {}", error.message);
        }
    }
}
