//! Civetta, a browser-agent host. A [`Host`] owns the browser and the plugins, and opens [`Session`]s.

mod agents;
pub mod client;
mod host;
pub mod mcp;
mod model;
mod model_actions;
pub mod server;

pub use civetta_agent::*;
pub use civetta_core::{Cookie, Error, ErrorCode, Home, Result, SitePattern, SiteState};
pub use civetta_identity as identity;
pub use civetta_plugins as plugins;
pub use civetta_session::*;
pub use civetta_store::Services;
pub use civetta_workflow as workflow;
pub use host::{Host, HostOptions};
