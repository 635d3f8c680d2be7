//! What the end-to-end tests share: a [`Site`] that serves fixtures on loopback, a [`Workspace`] that runs the real
//! binary in folders of its own, an [`Mcp`] client, a server that is [`Served`], and a [`ScriptedModel`].

mod mcp;
mod model;
pub mod script;
mod served;
mod site;
mod workspace;

pub use mcp::{Mcp, id_of};
pub use model::{Asked, Bill, Message, Reply, ScriptedModel};
pub use served::{Answer, Api, Served};
pub use site::{Request, Site};
pub use workspace::{Run, Workspace, test_tool};
