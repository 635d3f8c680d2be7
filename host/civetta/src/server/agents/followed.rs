//! Agents that someone else runs, shown and answered as the server's own are.

use std::sync::Arc;

use async_trait::async_trait;
use civetta_agent::{Agent, Approval, CancellationToken, Event, Person, Submission};
use parking_lot::Mutex;

use super::Run;
use super::frames::Narrator;
use crate::server::Server;
use crate::server::sessions::Live;
use crate::server::wire::AgentInfo;

/// Whoever watches the session.
struct Audience {
    live: Arc<Live>,
    on_question: Box<dyn Fn() + Send + Sync>,
}

impl Server {
    pub(in crate::server) fn follow_agent(
        &self,
        live: Arc<Live>,
        mut agent: Agent,
        model: &str,
        on_question: impl Fn() + Send + Sync + 'static,
    ) -> Agent {
        let audience = Arc::new(Audience { live: live.clone(), on_question: Box::new(on_question) });
        let (server, model, narrator) = (self.clone(), model.to_owned(), Mutex::new(Narrator::new()));
        agent.on_event(move |event| {
            if let Event::Started { task, .. } = event {
                let info = AgentInfo::begun(live.session().id(), task.clone(), None, &model);
                Run::begin(&live, info, CancellationToken::new());
                server.metrics().agents_active.inc();
            }
            let Some(run) = live.stage.runs.borrow().last().cloned() else { return };
            run.progress.send_modify(|progress| narrator.lock().tell(event, progress));
            if let Event::Ended { report } = event {
                let (recording, report, seat) = (server.clone(), (**report).clone(), live.agent_seat.clone());
                // The session's end waits for the seat.
                let seat = seat.try_lock_owned();
                server.spawn(async move {
                    let info = recording.conclude(&run, report).await;
                    run.progress.send_modify(|progress| progress.info = info);
                    drop(seat);
                });
            }
        });
        agent.with_person(audience)
    }
}

impl Audience {
    fn asking(&self) -> Option<Arc<Run>> {
        (self.on_question)();
        self.live.stage.runs.borrow().last().cloned()
    }
}

#[async_trait]
impl Person for Audience {
    async fn help(&self, question: &str) -> Option<String> {
        self.asking()?.help(question).await
    }

    async fn approve(&self, submission: &Submission) -> Option<Approval> {
        self.asking()?.approve(submission).await
    }
}
