//! A function's runs. One goes on by itself once it is started, and whoever wants may follow or stop it.

use std::collections::HashMap;
use std::sync::Arc;

use civetta_core::{Error, ErrorCode, Result};
use civetta_store::failed;
use civetta_workflow::{Notice, Notifier, RunOptions, diff};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::program::Program;
use crate::server::Server;
use crate::server::access::Caller;
use crate::server::http::{Listed, Paging, invalid, not_found};
use crate::server::records::{Record, from_json};
use crate::server::wire::{CloseReason, FunctionInfo, FunctionRun, RunInput, RunStatus};

const MOST_LOG_LINES: usize = 10_000;

/// The runs in progress, by ID.
#[derive(Default)]
pub struct Running(Mutex<HashMap<String, (watch::Receiver<Progress>, CancellationToken)>>);

pub struct Progress {
    pub run: FunctionRun,
    /// Once it has ended: what it gave, or why it failed.
    pub result: Value,
}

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
        self.records().save(&caller.owner, &run).await.map(|()| run)
    }

    /// Whatever goes wrong from here on is the run's result. A run starts at most once.
    pub async fn start_run(
        &self,
        caller: &Caller,
        function_id: &str,
        run_id: &str,
        input: RunInput,
    ) -> Result<watch::Receiver<Progress>> {
        let (function, notifiers) = (self.function(caller, function_id).await?, input.notifiers()?);
        let before = self.function_run(caller, function_id, run_id).await?;
        let run = FunctionRun { function_version: Some(function.latest_version.clone()), ..before.clone() };
        if before.function_version.is_some() || !before.is_active() || !self.records().replace(&before, &run).await? {
            return Err(invalid("this run has been started or stopped already").hint("create another"));
        }
        let (progress, following) = watch::channel(Progress { run, result: Value::Null });
        let cancellation = self.0.closing.child_token();
        self.0.running.0.lock().insert(run_id.to_owned(), (following.clone(), cancellation.clone()));
        let (server, caller) = (self.clone(), caller.clone());
        self.spawn(async move {
            let result = server.carry_out(&caller, &function, input, &progress, cancellation).await;
            let notice = server.conclude_run(&caller, &function, &progress, result).await;
            server.notify(&notifiers, &notice).await;
        });
        Ok(following)
    }

    async fn carry_out(
        &self,
        caller: &Caller,
        function: &FunctionInfo,
        input: RunInput,
        progress: &watch::Sender<Progress>,
        cancellation: CancellationToken,
    ) -> Result<Value> {
        let source = self.source(&function.function_id, &function.latest_version).await?;
        let program = self.program(function.name.as_deref().unwrap_or("function"), &source).await?;
        let variables = input.variables.unwrap_or_default();
        progress.send_modify(|progress| progress.run.variables = program.without_secrets(&variables));
        program.check(&variables)?;
        let live = self.start_session(caller, input.session.unwrap_or_default()).await?;
        let in_use = live.hold();
        progress.send_modify(|progress| progress.run.session_id = Some(live.session().id().to_owned()));
        let started = progress.borrow().run.clone();
        self.records().save(&caller.owner, &started).await?;

        let logging = progress.clone();
        let log = move |line: &str| {
            logging.send_modify(|Progress { run, .. }| match run.logs.len() {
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
        let mut running = std::pin::pin!(program.run(live.session(), variables, &options));
        let (result, report) = match cancellation.run_until_cancelled(&mut running).await {
            Some(ended) => ended,
            None => {
                options.cancellation.cancel();
                running.await
            }
        };
        drop(in_use);
        live.end(CloseReason::Manual).await;
        if let (Program::Workflow(workflow), Some(report), true) = (&program, report, result.is_ok()) {
            let repaired = workflow.repaired(&report.repairs);
            let repair = repaired.as_ref().map(|repaired| diff(&workflow.file, &workflow.text, repaired));
            progress.send_modify(|progress| (progress.run.repaired_workflow, progress.run.repair) = (repaired, repair));
        }
        result
    }

    async fn conclude_run(
        &self,
        caller: &Caller,
        function: &FunctionInfo,
        progress: &watch::Sender<Progress>,
        result: Result<Value>,
    ) -> Notice {
        let (status, text, result) = match result {
            Ok(value) => (RunStatus::Closed, value.to_string(), value),
            Err(error) => (RunStatus::Failed, error.to_string(), error.to_string().into()),
        };
        let run = FunctionRun {
            status,
            result: Some(text.clone()),
            updated_at: Timestamp::now(),
            ..progress.borrow().run.clone()
        };
        if let Err(error) = self.records().save(&caller.owner, &run).await {
            tracing::error!(run = run.function_run_id, "the run's end was not recorded: {}", error.message);
        }
        tracing::info!(function = run.function_id, run = run.function_run_id, ?status, "function run ended");
        self.0.running.0.lock().remove(&run.function_run_id);
        let data = json!({"function_id": run.function_id, "function_run_id": run.function_run_id, "status": status, "result": result});
        progress.send_replace(Progress { run, result });
        let name = function.name.clone().unwrap_or_else(|| function.function_id.clone());
        Notice { kind: "function", name, success: status == RunStatus::Closed, message: text, data }
    }

    pub async fn function_run(&self, caller: &Caller, function_id: &str, run_id: &str) -> Result<FunctionRun> {
        let stored: FunctionRun = self.records().get(&caller.owner, run_id).await?;
        let live = self.0.running.0.lock().get(run_id).map(|(progress, _)| progress.borrow().run.clone());
        Some(live.unwrap_or(stored))
            .filter(|run| run.function_id == function_id)
            .ok_or_else(|| not_found("function run", run_id))
    }

    /// Does nothing to one that has ended.
    pub async fn stop_run(&self, caller: &Caller, function_id: &str, run_id: &str) -> Result<FunctionRun> {
        let run = self.function_run(caller, function_id, run_id).await?;
        let stopped = Error::new(ErrorCode::Cancelled, "the run was stopped").to_string();
        if run.is_active() && run.function_version.is_none() {
            self.records()
                .replace(&run, &FunctionRun { status: RunStatus::Failed, result: Some(stopped), ..run.clone() })
                .await?;
        }
        self.0.running.stop(run_id).await;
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

    pub(in crate::server) async fn remove_old_runs(&self) -> Result<()> {
        let delete = sqlx::query("DELETE FROM server_records WHERE kind = $1 AND node = '' AND saved_at < $2");
        let delete =
            delete.bind(FunctionRun::KIND).bind((Timestamp::now() - self.options().retention).as_microsecond());
        delete.execute(self.store().pool().await?).await.map(drop).map_err(failed)
    }
}

impl Running {
    pub(super) fn has_any_of(&self, function_id: &str) -> bool {
        !self.of(function_id).is_empty()
    }

    pub(super) async fn stop_all_of(&self, function_id: &str) {
        for run_id in self.of(function_id) {
            self.stop(&run_id).await;
        }
    }

    fn of(&self, function_id: &str) -> Vec<String> {
        let all = self.0.lock();
        all.iter()
            .filter(|(_, (progress, _))| progress.borrow().run.function_id == function_id)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Returns once it has ended.
    async fn stop(&self, run_id: &str) {
        let found = self.0.lock().get(run_id).cloned();
        if let Some((mut progress, cancellation)) = found {
            cancellation.cancel();
            let _ = progress.wait_for(|progress| !progress.run.is_active()).await;
        }
    }
}

impl RunInput {
    pub fn notifiers(&self) -> Result<Vec<Notifier>> {
        let callback = self.callback_url.iter().map(|url| json!({"type": "webhook", "url": url}));
        self.notifier_config.clone().map(Value::from).into_iter().chain(callback).map(Notifier::from_json).collect()
    }
}
