use civetta_core::Result;

use crate::{Page, Registry, Step};

/// One browser context, with its own tabs, cookies and files. Clones share it.
#[derive(Clone)]
pub struct Session {
    registry: Registry,
}

impl Session {
    /// Lends the page, once nobody else has it.
    pub async fn page(&self) -> Result<Page> {
        todo!()
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// How many steps the session has taken.
    pub fn offset(&self) -> usize {
        todo!()
    }

    /// The steps from `offset` on.
    pub fn history(&self, _offset: usize) -> Vec<Step> {
        todo!()
    }

    pub async fn close(&self) {}
}
