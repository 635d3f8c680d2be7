use async_trait::async_trait;
use civetta_core::Result;
use url::Url;

/// What a caller wants to do with a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// Observe, scrape, query, picture or save it.
    Read,
    /// Click, type or scroll in it, or close its tab.
    Interact,
    /// Go to its URL by name, by history or by switching to its tab.
    Navigate,
    /// Let a tab or frame load it as a result of the caller's action: a link, form, redirect or popup. Asked before the
    /// request is sent, also for each hop of a `goto`.
    Load,
    /// Let a frame inside a page load it, as a result of the caller's action. Asked like [`Access::Load`], in its place.
    LoadInFrame,
    /// Run script in it.
    Script,
    /// Give it a file.
    Upload,
    /// Save a file from it.
    Download,
}

/// Decides what a model or plugin may do with the page it was lent.
#[async_trait]
pub trait Guard: Send + Sync {
    /// For an existing document, `url` is the origin of the very frame concerned, as the browser has it. A document
    /// with no origin, such as a new tab, is `about:blank`. A frame that may not be read is left out of what is read.
    async fn permit(&self, access: Access, url: &Url) -> Result<()>;
}
