//! Agents that were given no session, and wait for one of their own.

use civetta_core::Result;
use futures::StreamExt;

use crate::server::Server;
use crate::server::access::{Caller, Scope};
use crate::server::jobs::{Claim, Work};
use crate::server::sessions::Place;
use crate::server::wire::{AgentInfo, AgentRequest, CloseReason};

impl Server {
    pub(super) async fn queue_agent(&self, caller: &Caller, request: AgentRequest) -> Result<AgentInfo> {
        caller.require(Scope::Sessions)?;
        let plan = self.plan(caller, &request)?;
        let info = AgentInfo::begun("", request.task.clone(), request.url.clone(), plan.model.name());
        self.submit(caller, vec![(&info, Work::Agent(request))]).await.map(|()| info)
    }

    pub(in crate::server) async fn run_queued_agent(
        &self,
        claim: &Claim,
        caller: &Caller,
        mut request: AgentRequest,
        place: Place,
    ) -> Result<()> {
        let (plan, queued) = (self.plan(caller, &request)?, claim.record().await?);
        let live = self.start_session(caller, request.session.take().unwrap_or_default(), Some(place)).await?;
        let running = async {
            // An agent keeps no journal, so a second try could submit something again.
            claim.forbid_repeat().await?;
            let info = AgentInfo { session_id: live.session().id().to_owned(), ..queued };
            let run = self.begin_agent(caller, live.clone(), request, plan, info).await?;
            self.tell(&run.info().agent_id).await;
            claim.cancellation.run_until_cancelled(run.until(|_| false)).await;
            run.stop().await;
            Ok(())
        };
        let result = running.await;
        live.end(CloseReason::Manual).await;
        result
    }

    /// Returns once the agent has a session or has ended, and at once if it is not the caller's.
    pub(in crate::server) async fn until_agent_begins(&self, caller: &Caller, id: &str) {
        if self.agent_info(caller, id).await.is_ok_and(|info| info.session_id.is_empty()) {
            let mut states = self.follow::<AgentInfo>(&caller.owner, id).await;
            while states.next().await.is_some_and(|info| info.session_id.is_empty()) {}
        }
    }
}
