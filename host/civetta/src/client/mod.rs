//! Sessions, agents, vaults, personas and profiles that behave alike in this process and on a server.
//!
//! ```no_run
//! # async fn example() -> civetta::Result<()> {
//! use civetta::client::Client;
//!
//! let client = Client::in_process().await?; // or Client::connect("https://browser.example.com", "KEY")?
//! let session = client.session().await?;
//! session.goto("https://example.com").await?;
//! println!("{}", session.observe().await?.text);
//! # Ok(())
//! # }
//! ```
//!
//! They are alike because they are the same code: a client in this process calls the server's routes, without a socket.

mod agent;
mod identity;
mod session;
mod transport;

use std::sync::Arc;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::Action;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::agent::{Agent, Run};
pub use self::identity::{Persona, Profile, Vault};
pub use self::session::Session;
pub use self::transport::Call;
use self::transport::Transport;
use crate::server::Server;
pub use crate::server::wire::*;
use crate::{Host, HostOptions};
pub use civetta_agent::{Ending, Report};
pub use civetta_core::Cookie;
pub use civetta_identity::Secret;

/// A way to a host. Clones share it.
#[derive(Clone)]
pub struct Client(Arc<Transport>);

impl Client {
    /// With a host of its own in this process, which keeps its state in `CIVETTA_HOME`.
    pub async fn in_process() -> Result<Self> {
        Self::on(Host::start(HostOptions::from_env()?).await?).await
    }

    /// With a host that the application has set up.
    pub async fn on(host: Host) -> Result<Self> {
        Ok(Self(Arc::new(Transport::in_process(Server::in_process(host).await?))))
    }

    /// With the server at `url`. Nothing is sent until it is used.
    pub fn connect(url: &str, key: &str) -> Result<Self> {
        Transport::remote(url, key).map(Arc::new).map(Self)
    }

    /// The host, if it is in this process.
    pub fn host(&self) -> Option<&Host> {
        self.0.server().map(Server::host)
    }

    /// Offers a tool of the application's own to sessions and agents.
    pub fn add_tool(&self, tool: Action) -> Result<()> {
        let host = self.host().ok_or_else(|| {
            Error::new(
                ErrorCode::InvalidInput,
                format!("`{}` is code in this process, which a server cannot call", tool.name),
            )
            .hint("make it a plugin, or run the server in this process with `Server::bind`")
        })?;
        host.registry().add_tool(tool)
    }

    pub async fn actions(&self) -> Result<Vec<ActionInfo>> {
        self.get(&["actions"]).field("items").await
    }

    /// Any route, by the segments of its path. The same holds for `post`, `patch` and `delete`.
    pub fn get(&self, path: &[&str]) -> Call {
        Call::new(self, reqwest::Method::GET, path)
    }

    pub fn post(&self, path: &[&str], body: impl Serialize) -> Call {
        Call::new(self, reqwest::Method::POST, path).json(body)
    }

    pub fn patch(&self, path: &[&str], body: impl Serialize) -> Call {
        Call::new(self, reqwest::Method::PATCH, path).json(body)
    }

    pub fn delete(&self, path: &[&str]) -> Call {
        Call::new(self, reqwest::Method::DELETE, path)
    }

    /// Every page of a list, such as `keys`.
    pub async fn list<T: DeserializeOwned>(&self, collection: &str, only_active: bool) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1.. {
            let call =
                self.get(&[collection]).query("page", page).query("page_size", 1000).query("only_active", only_active);
            let listed: crate::server::Listed<T> = call.read().await?;
            all.extend(listed.items);
            if !listed.has_next {
                break;
            }
        }
        Ok(all)
    }
}
