//! A function's runs. Each is a job, which goes on by itself once it is started.

use std::sync::Arc;
use std::time::{Duration, Instant};

use civetta_core::Result;
use civetta_store::failed;
use civetta_workflow::{Notice, Notifier, RunOptions, diff};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::program::Program;
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::http::{Listed, Paging, invalid, not_found};
use crate::server::jobs::{Claim, Work};
use crate::server::records::from_json;
use crate::server::sessions::Place;
use crate::server::wire::{CloseReason, FunctionInfo, FunctionRun, RunInput, RunStatus};

const MOST_LOG_LINES: usize = 10_000;
const SHORTEST_BETWEEN_SAVES: Duration = Duration::from_millis(100);

impl Server {
    /// A record for a run that is yet to be started.
    pub async fn create_run(&self, caller: &Caller, function_id: &str) -> Result<FunctionRun> {
        self.function(caller, function_id).await?;
        let (id, now) = (uuid::Uuid::new_v4().to_string(), Timestamp::now());
        let run = FunctionRun {
            function_id: function_id.to_owned(),
            workflow_id: function_id.to_owned(),
            function_run_id: id.clone(),
            workflow_run_id: id,
            status: RunStatus::Active,
            created_at: now,
            updated_at: now,
            function_version: None,
            session_id: None,
            variables: Default::default(),
            logs: Vec::new(),
            result: None,
            repaired_workflow: None,
            repair: None,
        };
        self.records().save_unstarted(&caller.owner, &run).await.map(|()| run)
    }

    /// Whatever goes wrong from here on is the run's result. A run starts at most once.
    pub async fn start_run(
        &self,
        caller: &Caller,
        function_id: &str,
        run_id: &str,
        input: RunInput,
    ) -> Result<FunctionRun> {
        let (function, _) = (self.function(caller, function_id).await?, input.notifiers()?);
        let mut run = self.function_run(caller, function_id, run_id).await?;
        if run.function_version.replace(function.latest_version).is_some() {
            return Err(invalid("this run has been started already").hint("create another"));
        }
        self.submit(caller, vec![(&run, Work::Function(input))]).await.map(|()| run)
    }

    /// From the start, or from where an earlier attempt stopped.
    pub(in crate::server) async fn run_function(
        &self,
        claim: &Claim,
        caller: &Caller,
        input: RunInput,
        place: Place,
    ) -> Result<()> {
        let run: FunctionRun = claim.record().await?;
        let (function, notifiers) = (self.function(caller, &run.function_id).await?, input.notifiers()?);
        let (progress, following) = watch::channel(run);
        let result = tokio::select! {
            result = self.carry_out(claim, caller, &function, input, place, &progress) => result,
            never = keep_saving(claim, following) => never,
        };
        let (status, text, result) = match result {
            Ok(value) => (RunStatus::Closed, value.to_string(), value),
            Err(error) if claim.is_handed_on() => return Err(error),
            Err(error) => (RunStatus::Failed, error.to_string(), error.to_string().into()),
        };
        let run = FunctionRun {
            status,
            result: Some(text.clone()),
            updated_at: Timestamp::now(),
            ..progress.borrow().clone()
        };
        let saved = claim.save(&run).await;
        if saved.is_err() && claim.is_handed_on() {
            return saved;
        }
        tracing::info!(function = run.function_id, run = run.function_run_id, ?status, "function run ended");
        let data = json!({"function_id": run.function_id, "function_run_id": run.function_run_id, "status": status, "result": result});
        let name = function.name.unwrap_or(function.function_id);
        let notice = Notice { kind: "function", name, success: status == RunStatus::Closed, message: text, data };
        self.notify(&notifiers, &notice).await;
        saved
    }

    async fn carry_out(
        &self,
        claim: &Claim,
        caller: &Caller,
        function: &FunctionInfo,
        input: RunInput,
        place: Place,
        progress: &watch::Sender<FunctionRun>,
    ) -> Result<Value> {
        let version = progress.borrow().function_version.clone().unwrap_or_default();
        let source = self.source(&function.function_id, &version).await?;
        let program = self.program(function.name.as_deref().unwrap_or("function"), &source).await?;
        let variables = input.variables.unwrap_or_default();
        progress.send_modify(|run| run.variables = program.without_secrets(&variables));
        program.check(&variables)?;
        let live = self.start_session(caller, input.session.unwrap_or_default(), Some(place)).await?;
        let in_use = live.hold();
        progress.send_modify(|run| run.session_id = Some(live.session().id().to_owned()));

        let logging = progress.clone();
        let log = move |line: &str| {
            logging.send_modify(|run| match run.logs.len() {
                ..MOST_LOG_LINES => run.logs.push(line.to_owned()),
                MOST_LOG_LINES => run.logs.push(format!("over {MOST_LOG_LINES} lines; the rest is dropped")),
                _ => {}
            });
        };
        let model = self.model(caller, None);
        let heal_with_model = function.self_healing && model.is_ok() && self.options().model.is_some();
        let options = RunOptions {
            model,
            heal_with_model,
            cancellation: live.ending().child_token(),
            log: Arc::new(log),
            ..RunOptions::default()
        };
        let mut running = std::pin::pin!(program.run(live.session(), variables, &options, claim));
        let ended = match claim.cancellation.run_until_cancelled(&mut running).await {
            Some(ended) => ended,
            None => {
                options.cancellation.cancel();
                running.await
            }
        };
        drop(in_use);
        live.end(CloseReason::Manual).await;
        let (result, report) = ended?;
        if let (Program::Workflow(workflow), Some(report)) = (&program, report) {
            let repaired = workflow.repaired(&report.repairs);
            let repair = repaired.as_ref().map(|repaired| diff(&workflow.file, &workflow.text, repaired));
            progress.send_modify(|run| (run.repaired_workflow, run.repair) = (repaired, repair));
        }
        Ok(result)
    }

    pub async fn function_run(&self, caller: &Caller, function_id: &str, run_id: &str) -> Result<FunctionRun> {
        let run: FunctionRun = self.records().get(&caller.owner, run_id).await?;
        Some(run).filter(|run| run.function_id == function_id).ok_or_else(|| not_found("function run", run_id))
    }

    /// Does nothing to one that has ended.
    pub async fn stop_run(&self, caller: &Caller, function_id: &str, run_id: &str) -> Result<FunctionRun> {
        self.function_run(caller, function_id, run_id).await?;
        self.stop_job(run_id).await?;
        self.function_run(caller, function_id, run_id).await
    }

    /// The newest first.
    pub async fn function_runs(
        &self,
        caller: &Caller,
        function_id: &str,
        paging: &Paging,
    ) -> Result<Listed<FunctionRun>> {
        self.function(caller, function_id).await?;
        let query = sqlx::query_scalar(
            "SELECT record FROM server_records WHERE session_id = $1 AND (node <> '' OR $2 = 0)
             ORDER BY created_at DESC LIMIT $3 OFFSET $4",
        );
        let query =
            query.bind(function_id).bind(i64::from(paging.only_active)).bind(paging.limit()).bind(paging.offset());
        let rows = query.fetch_all(self.store().pool().await?).await.map_err(failed)?;
        Ok(paging.starting(rows.into_iter().map(from_json).collect::<Result<Vec<_>>>()?))
    }
}

/// A long log takes longer to save, and is saved less often.
async fn keep_saving<Never>(claim: &Claim, mut progress: watch::Receiver<FunctionRun>) -> Never {
    while progress.changed().await.is_ok() {
        let (run, began) = (progress.borrow_and_update().clone(), Instant::now());
        // The save at the end tells of a failure.
        let _ = claim.save(&run).await;
        tokio::time::sleep((began.elapsed() * 10).clamp(SHORTEST_BETWEEN_SAVES, Duration::from_secs(5))).await;
    }
    std::future::pending().await
}

impl RunInput {
    pub fn notifiers(&self) -> Result<Vec<Notifier>> {
        let callback = self.callback_url.iter().map(|url| json!({"type": "webhook", "url": url}));
        self.notifier_config.clone().map(Value::from).into_iter().chain(callback).map(Notifier::from_json).collect()
    }
}
