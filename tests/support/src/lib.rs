//! What the end-to-end tests share: a [`Site`] that serves fixtures on loopback, a [`Workspace`] that runs the real
//! binary in folders of its own, an [`Mcp`] client, and a [`ScriptedModel`].

mod mcp;
mod model;
pub mod script;
mod site;
mod workspace;

pub use mcp::{Mcp, id_of};
pub use model::{Asked, Message, Reply, ScriptedModel};
pub use site::{Request, Site};
pub use workspace::{Run, Workspace};
