use std::fmt;

use crate::ErrorKind;
use crate::bindings::civetta::plugin::types;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. `?` turns any standard error into one.
#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Other, message: message.into() }
    }

    /// The caller's arguments are at fault.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::InvalidInput, message: message.into() }
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::NotFound, message: message.into() }
    }

    /// Puts words in front of the message. The host's code and hint survive this.
    #[must_use]
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    pub(crate) fn from_host(error: types::Error) -> Self {
        Self { kind: error.kind, message: error.message }
    }

    pub(crate) fn into_host(self) -> types::Error {
        types::Error { kind: self.kind, message: self.message }
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::new(cause.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
