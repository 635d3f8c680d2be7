use std::fmt;

use civetta_core::Error;

use crate::Download;

/// Something that the browser did and that a caller should hear of.
#[derive(Debug, Clone)]
pub enum Happening {
    Dialog {
        kind: String,
        message: String,
        accepted: bool,
        origin: url::Url,
    },
    TabOpened {
        followed: bool,
    },
    TabClosed,
    TooManyTabs {
        limit: usize,
    },
    FileChooser,
    Downloaded(Download),
    DownloadFailed {
        name: String,
        reason: String,
    },
    /// A tab or frame was kept from loading a document.
    Refused {
        top: bool,
        error: Error,
    },
    LoadFailed {
        url: String,
        reason: String,
    },
    /// A tab's document came with an error status.
    Status(u16),
    /// The wait for this ended before it did.
    StillLoading(String),
    Crashed,
    /// A tab was closed, since nothing else would stop its page.
    GivenUp,
}

impl fmt::Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dialog { kind, message, accepted: true, .. } => write!(f, "{kind} dialog {message:?} was accepted"),
            Self::Dialog { kind, message, .. } => {
                write!(f, "{kind} dialog {message:?} was dismissed; to accept it, act again with dialog=\"accept\"")
            }
            Self::TabOpened { followed: true } => f.write_str("a new tab opened and is now the current one"),
            Self::TabOpened { followed: false } => f.write_str("a new tab opened in the background"),
            Self::TabClosed => f.write_str("a tab closed"),
            Self::TooManyTabs { limit } => write!(f, "a new tab was closed, since {limit} are open"),
            Self::FileChooser => f.write_str("a file chooser opened; use upload_file on that element"),
            Self::Downloaded(download) => write!(f, "downloaded {:?}", download.suggested_name),
            Self::DownloadFailed { name, reason } => write!(f, "the download of {name:?} failed: {reason}"),
            Self::Refused { error, .. } => write!(f, "refused: {}", error.message),
            Self::LoadFailed { url, reason } => write!(f, "could not load {url}: {reason}"),
            Self::Status(status) => write!(f, "the server answered with HTTP status {status}"),
            Self::StillLoading(what) => write!(f, "still loading: {what}"),
            Self::GivenUp => f.write_str("the page would not stop, so its tab was closed"),
            Self::Crashed => f.write_str("the tab crashed"),
        }
    }
}
