//! What the host offers besides the page: one module for each interface of the contract.

use crate::bindings::civetta::plugin as raw;
use crate::{Error, Result};

/// Requests of the plugin's own, without the browser's cookies. Needs the `http` right.
pub mod http {
    pub use raw::http::{Request, Response};
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    use super::*;

    pub fn get(url: &str) -> Request {
        request("GET", url)
    }

    pub fn post(url: &str) -> Request {
        request("POST", url)
    }

    pub fn request(method: &str, url: &str) -> Request {
        Request { method: method.into(), url: url.into(), headers: Vec::new(), body: Vec::new() }
    }

    impl Request {
        #[must_use]
        pub fn header(mut self, name: &str, value: &str) -> Self {
            self.headers.push((name.into(), value.into()));
            self
        }

        #[must_use]
        pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
            Self { body: body.into(), ..self }
        }

        pub fn json(self, body: &impl Serialize) -> Result<Self> {
            Ok(self.header("content-type", "application/json").body(serde_json::to_vec(body)?))
        }

        /// Any status is a response, not an error.
        pub fn send(&self) -> Result<Response> {
            raw::http::send(self).map_err(Error::from_host)
        }
    }

    impl Response {
        pub fn text(&self) -> String {
            String::from_utf8_lossy(&self.body).into_owned()
        }

        pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
            Ok(serde_json::from_slice(&self.body)?)
        }
    }
}

/// A stream to a server, for protocols such as IMAP. Needs the `tls` right.
pub mod tls {
    use std::io;

    use super::*;

    pub struct Stream(raw::tls::Connection);

    pub fn connect(host: &str, port: u16) -> Result<Stream> {
        raw::tls::connect(host, port).map(Stream).map_err(Error::from_host)
    }

    impl io::Read for Stream {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let limit = buffer.len().try_into().unwrap_or(u32::MAX);
            let bytes = self.0.read(limit).map_err(|error| io::Error::other(error.message))?;
            buffer[..bytes.len()].copy_from_slice(&bytes);
            Ok(bytes.len())
        }
    }

    impl io::Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes).map(|()| bytes.len()).map_err(|error| io::Error::other(error.message))
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}

/// Files in the folders that the manifest names under `read_files` and `write_files`.
pub mod files {
    pub use raw::files::Entry;

    use super::*;

    pub fn read(folder: &str, path: &str) -> Result<Vec<u8>> {
        raw::files::read(folder, path).map_err(Error::from_host)
    }

    /// The empty path is the folder itself.
    pub fn entries(folder: &str, path: &str) -> Result<Vec<Entry>> {
        raw::files::entries(folder, path).map_err(Error::from_host)
    }

    /// Replaces the file at once, and gives its full path for the user.
    pub fn write(folder: &str, path: &str, content: impl AsRef<[u8]>) -> Result<String> {
        raw::files::write(folder, path, content.as_ref()).map_err(Error::from_host)
    }

    pub fn remove(folder: &str, path: &str) -> Result<()> {
        raw::files::remove(folder, path).map_err(Error::from_host)
    }
}

/// Values that outlast calls and updates, kept as JSON. Needs the `state` right.
pub mod state {
    use serde::Serialize;
    use serde::de::DeserializeOwned;

    use super::*;

    pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
        let bytes = raw::state::get(key).map_err(Error::from_host)?;
        Ok(bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    pub fn set(key: &str, value: &impl Serialize) -> Result<()> {
        raw::state::set(key, &serde_json::to_vec(value)?).map_err(Error::from_host)
    }

    pub fn remove(key: &str) -> Result<()> {
        raw::state::remove(key).map_err(Error::from_host)
    }

    pub fn keys() -> Result<Vec<String>> {
        raw::state::keys().map_err(Error::from_host)
    }
}

/// The settings that the manifest declares under `[config]`.
pub mod config {
    use super::*;

    /// The operator's value, else the manifest's default.
    pub fn get(name: &str) -> Result<String> {
        raw::config::get(name).map_err(Error::from_host)
    }
}

/// Keys and passwords that the operator has bound. Needs the `secrets` right.
pub mod secrets {
    use super::*;

    pub fn get(name: &str) -> Result<String> {
        raw::secrets::get(name).map_err(Error::from_host)
    }
}

/// The host's language model. Needs a `model_tokens` budget.
pub mod model {
    use super::*;

    pub fn ask(instructions: &str, prompt: &str, max_tokens: u32) -> Result<String> {
        raw::model::ask(instructions, prompt, max_tokens).map_err(Error::from_host)
    }
}

/// Words for the operator.
pub mod log {
    use raw::log::Level;

    use super::*;

    pub fn debug(message: &str) {
        raw::log::write(Level::Debug, message);
    }

    pub fn info(message: &str) {
        raw::log::write(Level::Info, message);
    }

    pub fn warn(message: &str) {
        raw::log::write(Level::Warn, message);
    }

    pub fn error(message: &str) {
        raw::log::write(Level::Error, message);
    }

    pub fn progress(done: u32, total: Option<u32>, message: &str) {
        raw::log::progress(done, total, message);
    }
}

/// The clock and random numbers.
pub mod system {
    use std::time::{Duration, SystemTime};

    use super::*;

    pub fn now() -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(raw::system::now())
    }

    /// Fit for keys.
    pub fn random() -> u64 {
        raw::system::random()
    }

    /// Counts against the time limit.
    pub fn sleep(duration: Duration) {
        raw::system::sleep(crate::page::milliseconds(duration));
    }
}
