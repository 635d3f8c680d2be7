//! Following and stopping a job, wherever it runs. The record is the truth, and news only says when to read it.

use std::time::Duration;

use civetta_core::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};

use super::claim::stopped;
use crate::server::Server;
use crate::server::records::Record;

/// News can be lost, and does not pass between servers that only share a home.
const LONGEST_WITHOUT_LOOKING: Duration = Duration::from_secs(2);

impl Server {
    /// A record as it is now and after each change, until it has ended or this server leaves.
    pub(in crate::server) async fn follow<R: Record>(&self, owner: &str, id: &str) -> BoxStream<'static, R> {
        let news = stream::iter([()]).chain(self.news_of(id).await);
        let state = (self.clone(), owner.to_owned(), id.to_owned(), news);
        let records = stream::unfold(Some(state), |state| async move {
            let (server, owner, id, mut news) = state?;
            news.next().await?;
            let record: R = server.records().get(&owner, &id).await.ok()?;
            let goes_on = record.is_active() && !server.0.closing.is_cancelled();
            Some((record, goes_on.then_some((server, owner, id, news))))
        });
        records.boxed()
    }

    /// Its record ends at once, and with that its claim. Does nothing to one that has ended.
    pub(in crate::server) async fn stop_job(&self, id: &str) -> Result<()> {
        self.records().fail(id, None, &stopped()).await?;
        self.tell(&stop_topic(id)).await;
        self.tell(id).await;
        Ok(())
    }

    /// Stops all the jobs of a function or a batch.
    pub(in crate::server) async fn stop_jobs_of(&self, parent_id: &str) -> Result<()> {
        for id in self.records().started_in(parent_id).await? {
            self.stop_job(&id).await?;
        }
        Ok(())
    }

    pub(in crate::server) async fn tell(&self, topic: &str) {
        match self.fleet() {
            Some(fleet) => fleet.tell(topic).await,
            None => drop(self.0.jobs.news.send(topic.to_owned())),
        }
    }

    /// Has an item whenever there may be something new.
    pub(super) async fn news_of(&self, topic: &str) -> BoxStream<'static, ()> {
        let from_here = || {
            stream::unfold((self.0.jobs.news.subscribe(), topic.to_owned()), |(mut news, topic)| async move {
                while news.recv().await.is_ok_and(|other| other != topic) {}
                Some(((), (news, topic)))
            })
        };
        let heard = match self.fleet() {
            Some(fleet) => fleet.news_of(topic).await,
            None => from_here().boxed(),
        };
        let looks = stream::repeat(LONGEST_WITHOUT_LOOKING).then(tokio::time::sleep);
        stream::select(heard, looks).ready_chunks(64).map(drop).boxed()
    }
}

pub(super) fn stop_topic(id: &str) -> String {
    format!("{id}-stop")
}
