//! Observing the page.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use civetta_browser::{CaptureRequest, Context, Happening, Tab, TabSummary};
use civetta_core::{Error, ErrorCode, Result};
use civetta_perception::{Portion, Shown, View};

use crate::page::abridged;
use crate::{Access, Observation, ObserveOptions, Page};

pub const DEFAULT_MAX_TOKENS: usize = 8000;
/// For a navigation that the page began by itself.
pub(crate) const USABLE_PATIENCE: Duration = Duration::from_secs(10);
const READ_PATIENCE: Duration = Duration::from_secs(30);
/// A page may navigate while it is being read, and again.
const READ_TRIES: usize = 4;

/// The view that the session's caller was last shown, and which of its lines.
pub(crate) struct LastSeen {
    view: Arc<View>,
    lines: Vec<bool>,
    /// The same for the tab that was left for this one.
    before: Option<Box<LastSeen>>,
}

impl Page {
    pub async fn observe(&self, options: &ObserveOptions) -> Result<Observation> {
        let view = self.view().await?;
        let search = options.search.as_deref().filter(|search| !search.trim().is_empty());
        let shown =
            view.show(Portion { max_tokens: budget(options.max_tokens), cursor: options.cursor, search, brief: false });
        self.present(view, shown, false).await
    }

    /// What changed since the last observation; the page itself if it is another one.
    pub async fn changes(&self, max_tokens: Option<usize>) -> Result<Observation> {
        let (view, max_tokens) = (self.view().await?, budget(max_tokens));
        let context = self.session.context().await?;
        let changes = {
            let last = self.session.0.last_seen.lock();
            let last = last.as_ref().filter(|_| self.depth == 0);
            // When a popup closes, the caller is back on a page that it knows.
            let last = last.and_then(|last| match context.document(last.view.document) {
                Some(_) => Some(last),
                None => last.before.as_deref(),
            });
            last.and_then(|last| civetta_perception::changes(&last.view, &last.lines, &view, max_tokens))
        };
        let is_diff = changes.is_some();
        changes.iter().for_each(|changes| self.session.note_appeared(&changes.text));
        let shown = changes
            .unwrap_or_else(|| view.show(Portion { max_tokens, brief: max_tokens.is_some(), ..Portion::default() }));
        self.present(view, shown, is_diff).await
    }

    /// The changes after an action, or why there are none to give: it has been taken, whether or not the page can be read.
    pub async fn changes_in_words(&self) -> String {
        self.changes(None).await.map_or_else(|error| error.to_string(), |seen| seen.text)
    }

    /// What the last observation was made from: all its elements, and the viewport.
    pub fn last_view(&self) -> Option<Arc<View>> {
        self.session.0.last_seen.lock().as_ref().map(|last| last.view.clone())
    }

    /// The page for a reader other than its caller, whose next [`Page::changes`] are then not affected.
    #[must_use]
    pub fn aside(&self) -> Self {
        self.nested(crate::page::Call::default())
    }

    /// Makes the next [`Page::changes`] the whole page, for a caller who did not see the last observation.
    pub fn forget_observation(&self) {
        *self.session.0.last_seen.lock() = None;
    }

    /// The open tabs, in the order that `switch_tab` counts them. One that may not be read has no title or path.
    pub async fn tabs(&self) -> Result<Vec<TabSummary>> {
        let mut tabs = self.session.tabs().await?;
        for tab in &mut tabs {
            if self.policy.permit(Access::Read, &tab.origin).await.is_err() {
                (tab.title, tab.url) = (String::new(), tab.origin.clone());
            }
        }
        Ok(tabs)
    }

    /// The top document's markup, without the values of password fields.
    pub async fn html(&self) -> Result<String> {
        self.read(|tab| async move {
            let document = tab.document()?;
            self.policy.permit(Access::Read, document.origin()).await?;
            self.session.scrubbed(document.markup().await)
        })
        .await
    }

    /// The names and values of the cookies that the browser would send to `url`, but for those that hold a secret.
    /// No guard is asked.
    pub async fn cookies_for(&self, url: &url::Url) -> Result<Vec<(String, String)>> {
        let mut cookies = self.session.context().await?.tab().await?.cookies_for(url).await?;
        if let Some(scrubber) = self.session.scrubber().map(|scrubber| scrubber.vital()) {
            cookies.retain(|(name, value)| scrubber.find(name).is_empty() && scrubber.find(value).is_empty());
        }
        Ok(cookies)
    }

    /// Captures the page, and brings the session's IDs up to date with it.
    pub(crate) async fn view(&self) -> Result<View> {
        let request = &CaptureRequest { positions: self.needs_positions, ..CaptureRequest::default() };
        let captured = self.read(|tab| async move { tab.capture(request, None, &self.policy).await }).await?;
        let captured = self.session.scrubbed(captured);
        let context = self.session.context().await?;
        let is_another_document = self.last_view().is_none_or(|last| last.document != captured.top().serial);
        let mut ids = self.session.0.ids.lock();
        if is_another_document {
            ids.keep_documents(|serial| context.document(serial).is_some());
        }
        let mut view = View::of(&captured, &mut ids);
        self.session.0.passwords.hide(&mut view.url);
        Ok(view)
    }

    /// Reads the current tab, and again if its document was replaced meanwhile.
    pub(crate) async fn read<T, F: Future<Output = Result<T>>>(&self, read: impl Fn(Tab) -> F) -> Result<T> {
        let context = self.session.context().await?;
        for _ in 0..READ_TRIES {
            let tab = context.tab().await?;
            tab.until_usable(USABLE_PATIENCE).await?;
            let document = tab.document()?;
            self.policy.permit(Access::Read, document.origin()).await?;
            match tokio::time::timeout(READ_PATIENCE, read(tab.clone())).await {
                Ok(Err(error)) if error.code == ErrorCode::PageGone => {}
                // What was permitted must be what was read.
                Ok(_) if tab.document().is_ok_and(|now| now.serial() != document.serial()) => {}
                Ok(result) => return result.map_err(|error| self.session.scrubbed(error)),
                Err(_) => return Err(unresponsive(&tab, READ_PATIENCE).await),
            }
        }
        Err(Error::new(ErrorCode::PageGone, "the page keeps navigating, so it could not be read")
            .hint("wait, then try again"))
    }

    /// Puts what the browser did by itself into words, and keeps the files that it downloaded.
    pub(crate) async fn take_in(&self, happenings: Vec<Happening>) -> Vec<String> {
        let mut events = Vec::new();
        for happening in happenings {
            events.push(match &happening {
                Happening::Downloaded(download) => match self.keep_download(download).await {
                    Ok(words) => words,
                    Err(error) => format!("a download was not kept: {}", error.message),
                },
                _ => happening.to_string(),
            });
        }
        self.session.scrubbed(events)
    }

    async fn keep_download(&self, download: &civetta_browser::Download) -> Result<String> {
        let kept = async {
            self.policy.permit(Access::Download, &download.origin).await?;
            let file = std::fs::File::open(&download.path).map_err(|cause| Error::io("read the download", cause))?;
            let name = self.session.scrubbed(download.suggested_name.clone());
            match self.session.scrubbed_file(&download.path).await? {
                Some(clean) => {
                    self.report("the download held a secret, which was taken out");
                    self.session.0.files.keep(&name, std::io::Cursor::new(clean)).await
                }
                None => self.session.0.files.keep(&name, file).await,
            }
        };
        let kept = kept.await;
        let _ = tokio::fs::remove_file(&download.path).await;
        let (path, size) = kept?;
        self.call.downloads.lock().push(path.clone());
        Ok(format!("downloaded {} ({size} bytes)", path.display()))
    }

    async fn present(&self, view: View, mut shown: Shown, is_diff: bool) -> Result<Observation> {
        let context = self.session.context().await?;
        let mut text = view.header();
        // What a plugin reads is not what its caller has seen or been told.
        if self.depth == 0 {
            let notes = abridged(self.take_in(context.take_happenings()).await);
            notes.iter().for_each(|event| text.extend(["\nnote: ", event]));
            self.write_tabs(&context, &mut text).await?;
        }
        if let Some(kind) = view.captcha {
            let _ = write!(text, "\ncaptcha: {kind}, unanswered; if it is in the way, use captcha_solve");
        }
        text.push_str(&std::mem::take(&mut shown.text));
        let observation =
            self.session.scrubbed(Observation { url: view.url.clone(), title: view.title.clone(), text, is_diff });
        if self.depth == 0 {
            self.session.0.witness.get().inspect(|witness| witness.observed(self, &observation.text));
            let mut last = self.session.0.last_seen.lock();
            let before = last.take().and_then(|last| {
                let is_left_open =
                    last.view.document != view.document && context.document(last.view.document).is_some();
                if is_left_open { Some(Box::new(LastSeen { before: None, ..last })) } else { last.before }
            });
            let before = before.filter(|before| before.view.document != view.document);
            *last = Some(LastSeen { view: Arc::new(view), lines: shown.lines, before });
        }
        Ok(observation)
    }

    async fn write_tabs(&self, context: &Context, text: &mut String) -> Result<()> {
        if context.tabs().len() > 1 {
            text.push_str("\ntabs:");
            for (index, tab) in self.tabs().await?.iter().enumerate() {
                let title = format!("{:.60}", if tab.title.is_empty() { tab.url.as_str() } else { &tab.title });
                let _ = write!(text, " {index} {title:?}{}", if tab.current { " (current)" } else { "" });
            }
        }
        Ok(())
    }
}

fn budget(max_tokens: Option<usize>) -> Option<usize> {
    Some(max_tokens.unwrap_or(DEFAULT_MAX_TOKENS)).filter(|tokens| *tokens > 0)
}

/// Frees a tab that does not answer, and says so.
pub(crate) async fn unresponsive(tab: &Tab, waited: Duration) -> Error {
    tab.interrupt().await;
    let message = format!(
        "the page did not answer within {:.0} s, so its loading and its running script were stopped",
        waited.as_secs_f32()
    );
    Error::new(ErrorCode::Timeout, message).hint("observe it, or reload it")
}
