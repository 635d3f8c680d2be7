//! Taking waiting jobs, the oldest first, and making those of dead servers wait again.

use std::time::Duration;

use civetta_core::Result;
use tokio::time::{sleep, timeout};

use crate::server::Server;

const TICK: Duration = Duration::from_secs(1);

impl Server {
    pub(in crate::server) async fn work_on_queue(self) {
        while self.until_room().await {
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
        let others = self.records().other_nodes().await?;
        let dead = match self.fleet() {
            Some(fleet) => fleet.dead_among(others).await?,
            None => others.into_iter().filter(|node| !self.records().has_lock(node)).collect(),
        };
        for node in dead {
            self.records().release(&node).await?;
            self.0.jobs.arrived.notify_one();
        }
        Ok(())
    }

    pub(in crate::server) async fn until_job_may_be_due(&self) {
        let _ = timeout(TICK, self.0.jobs.arrived.notified()).await;
    }

    async fn take_next_job(&self) -> Result<()> {
        if let Some(fleet) = self.fleet() {
            return self.take_job_from(fleet).await;
        }
        match self.records().oldest_due().await?.zip(self.free_place()) {
            Some((id, place)) => self.take_job(&id, place).await,
            None => {
                self.until_job_may_be_due().await;
                Ok(())
            }
        }
    }
}
