use civetta_core::{Home, Result};
use civetta_session::{Registry, Session};

#[derive(Debug, Clone)]
pub struct HostOptions {
    pub home: Home,
}

/// Owns the browser, the registry and the plugins. Clones share them.
#[derive(Clone)]
pub struct Host {
    home: Home,
    registry: Registry,
}

impl Host {
    pub async fn start(options: HostOptions) -> Result<Self> {
        Ok(Self { home: options.home, registry: Registry::default() })
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn session(&self) -> Session {
        todo!()
    }
}
