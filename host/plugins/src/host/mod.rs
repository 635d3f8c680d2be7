//! The interfaces that a guest imports. Each has one module here, named as in `wit/`.

mod config;
mod files;
mod http;
pub(crate) mod log;
mod model;
pub(crate) mod network;
mod page;
mod secrets;
mod state;
mod system;
pub(crate) mod tls;

pub(crate) use files::check_folder;

use crate::runtime::Call;
use crate::runtime::bindings::types;

/// What a host function gives the guest.
type Reply<T> = Result<T, types::Error>;

impl types::Host for Call {}
