//! Taking waiting jobs, the oldest first, and making those of dead servers wait again.

use std::time::Duration;

use civetta_core::Result;
use tokio::time::{sleep, timeout};

use crate::server::Server;

const TICK: Duration = Duration::from_secs(1);

impl Server {
    pub(in crate::server) async fn work_on_queue(self) {
        loop {
            self.until_room().await;
            if let Err(error) = self.take_next_job().await {
                tracing::error!("the queue could not be read: {}", error.message);
                sleep(TICK).await;
            }
        }
    }

    pub(in crate::server) async fn tend_queue(self) {
        loop {
            sleep(TICK).await;
            if let Err(error) = self.recover().await {
                tracing::error!("what dead servers left could not be recovered: {}", error.message);
            }
        }
    }

    /// Hands on the jobs of the servers that have died, and ends their other records.
    pub(in crate::server) async fn recover(&self) -> Result<()> {
        for node in self.records().other_nodes().await? {
            if !self.records().has_lock(&node) {
                self.records().release(&node).await?;
            }
        }
        Ok(())
    }

    async fn take_next_job(&self) -> Result<()> {
        match self.records().oldest_due().await?.zip(self.free_place()) {
            Some((id, place)) => self.take_job(&id, place).await,
            None => {
                let _ = timeout(TICK, self.0.jobs.arrived.notified()).await;
                Ok(())
            }
        }
    }
}
