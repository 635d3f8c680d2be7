use std::sync::Arc;

use tokio::sync::{Semaphore, watch};

use crate::server::agents::Run;

/// What the viewers of a session share.
pub struct Stage {
    /// The runs of its agents, the latest last.
    pub runs: watch::Sender<Vec<Arc<Run>>>,
    /// Each viewer holds a receiver. It is true once one has come.
    pub audience: watch::Sender<bool>,
    /// Held by the viewer who has taken over.
    pub controls: Semaphore,
}

impl Stage {
    pub fn new() -> Self {
        Self { runs: Default::default(), audience: Default::default(), controls: Semaphore::new(1) }
    }

    pub async fn first_viewer(&self) {
        let _ = self.audience.subscribe().wait_for(|has_come| *has_come).await;
    }
}
