//! What the end-to-end tests share: a [`Site`] that serves fixtures on loopback, a [`Workspace`] that runs the real
//! binary in folders of its own, and an [`Mcp`] client.

mod mcp;
mod site;
mod workspace;

pub use mcp::{Mcp, id_of};
pub use site::{Request, Site};
pub use workspace::{Run, Workspace};
