//! Watching a tab for the length of a picture. The secrets that it draws at the start are located, and the picture is
//! good only if no frame drawn since had a secret anywhere else.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use civetta_core::{Error, ErrorCode, Result};
use serde::Deserialize;
use serde_json::json;

use crate::secrecy::Patch;
use crate::{Document, Point, Tab};

/// Knows the secrets, which the browser layer does not.
pub trait SecretFinder: Sync {
    /// For texts that are drawn one after another: the index of each that holds some of a secret, and which bytes.
    fn find(&self, texts: &[&str]) -> Vec<(usize, Range<usize>)>;
}

pub(crate) struct Vigil {
    id: u64,
    tab: Tab,
    watched: Vec<Watched>,
    /// The serial numbers of the tab's documents at the start. A later one has not been watched.
    documents: HashSet<u64>,
}

struct Watched {
    document: Arc<Document>,
    /// Of its secrets, in its own viewport.
    corners: Vec<[Point; 2]>,
    patches: Vec<Patch>,
}

/// What `page/vigil.js` saw in one document.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    /// Each text in each place that it had, and whether that place has any size.
    pieces: Vec<(String, bool)>,
    /// The pieces of each different state, the first state first.
    states: Vec<Vec<usize>>,
    /// A frame came, or an entrusted field showed its value in a new place.
    has_unread_place: bool,
    has_moved_frame: bool,
}

impl Vigil {
    pub async fn begin(tab: &Tab, secrets: &impl SecretFinder) -> Result<Self> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed);
        let mut vigil = Self { id, tab: tab.clone(), watched: Vec::new(), documents: HashSet::new() };
        for document in tab.documents()? {
            vigil.documents.insert(document.serial());
            // Listed first, so that the watch is ended even if this is cancelled.
            let index = vigil.watched.len();
            vigil.watched.push(Watched { document, corners: Vec::new(), patches: Vec::new() });
            let watched = &mut vigil.watched[index];
            match watched.begin(id, tab, secrets).await {
                Err(error) if watched.has_gone(&error) => vigil.watched.truncate(index),
                begun => begun?,
            }
        }
        Ok(vigil)
    }

    /// Where the secrets were at the start.
    pub fn patches(&self) -> Vec<Patch> {
        self.watched.iter().flat_map(|watched| watched.patches.iter().copied()).collect()
    }

    /// Whether those patches cover every secret that was drawn since.
    pub async fn has_held(mut self, secrets: &impl SecretFinder) -> Result<bool> {
        for watched in &self.watched {
            let holds_secret_frame = self.has_secret_below(&watched.document);
            match watched.has_held(self.id, &self.tab, holds_secret_frame, secrets).await {
                Ok(true) => {}
                Err(error) if !watched.has_gone(&error) => return Err(error),
                _ => return Ok(false),
            }
        }
        // Each report has ended its watch.
        self.watched.clear();
        let documents: HashSet<u64> = self.tab.documents()?.iter().map(|document| document.serial()).collect();
        Ok(documents == self.documents)
    }

    fn has_secret_below(&self, document: &Document) -> bool {
        let mut showing = self.watched.iter().filter(|watched| !watched.patches.is_empty());
        showing.any(|inner| inner.document.lineage().skip(1).any(|outer| outer.serial() == document.serial()))
    }
}

impl Drop for Vigil {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let id = self.id;
        for Watched { document, .. } in self.watched.drain(..) {
            runtime.spawn(async move { document.call::<()>("endVigil", json!([id])).await });
        }
    }
}

impl Watched {
    async fn begin(&mut self, id: u64, tab: &Tab, secrets: &impl SecretFinder) -> Result<()> {
        tab.learn_closed_roots(&self.document).await?;
        let texts: Vec<String> = self.document.call("beginVigil", json!([id])).await?;
        let parts = parts_in_utf16(&texts, secrets);
        self.corners = self.document.call("locateSecrets", json!([id, parts])).await?;
        self.patches = self.document.place_on_page(self.corners.clone()).await?;
        Ok(())
    }

    async fn has_held(
        &self,
        id: u64,
        tab: &Tab,
        holds_secret_frame: bool,
        secrets: &impl SecretFinder,
    ) -> Result<bool> {
        let report: Report = self.document.call("reportVigil", json!([id])).await?;
        if report.has_unread_place || (report.has_moved_frame && holds_secret_frame) || report.has_stray(secrets) {
            return Ok(false);
        }
        // A closed shadow root that is new has not been watched.
        let has_new_roots = tab.learn_closed_roots(&self.document).await?;
        Ok(!has_new_roots && self.document.place_on_page(self.corners.clone()).await? == self.patches)
    }

    fn has_gone(&self, error: &Error) -> bool {
        !self.document.is_top() && matches!(error.code, ErrorCode::StaleId | ErrorCode::PageGone)
    }
}

impl Report {
    /// Whether some state drew a secret where the first did not.
    fn has_stray(&self, secrets: &impl SecretFinder) -> bool {
        let [first, later @ ..] = self.states.as_slice() else { return true };
        if later.is_empty() {
            return false;
        }
        let covered = self.secrets_in(first, secrets);
        later.iter().any(|state| !self.secrets_in(state, secrets).is_subset(&covered))
    }

    /// The pieces that draw some of a secret, and which of their bytes.
    fn secrets_in(&self, state: &[usize], secrets: &impl SecretFinder) -> HashSet<(usize, Range<usize>)> {
        let texts: Vec<&str> = state.iter().map(|&piece| self.pieces[piece].0.as_str()).collect();
        let found = secrets.find(&texts).into_iter().map(|(index, bytes)| (state[index], bytes));
        found.filter(|(piece, _)| self.pieces[*piece].1).collect()
    }
}

/// The index of each text that holds some of a secret, and the start and end of that, as a script counts.
fn parts_in_utf16(texts: &[String], secrets: &impl SecretFinder) -> Vec<(usize, usize, usize)> {
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let units = |index: usize, end: usize| texts[index][..end].encode_utf16().count();
    let found = secrets.find(&texts);
    found.into_iter().map(|(index, bytes)| (index, units(index, bytes.start), units(index, bytes.end))).collect()
}
