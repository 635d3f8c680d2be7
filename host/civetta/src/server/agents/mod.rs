//! Agents that run in the server's sessions, one at a time in each. A [`Run`] goes on by itself, and whoever wants may
//! follow its [`Progress`], answer its questions or stop it.

mod followed;
mod frames;
mod models;
mod queued;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use civetta_agent::{AgentOptions, AgentStep, Approval, CancellationToken, Model, Person, Schema, Submission, Task};
use civetta_core::Result;
use civetta_workflow::{Notice, Notifier};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};

pub use self::frames::{closing_frame, frames_of};
pub use self::models::Models;
use super::Server;
use super::access::Caller;
use super::http::invalid;
use super::sessions::Live;
use super::wire::{AgentInfo, AgentRequest, AgentStatus, Question, Reply};

/// After this long with no reply, the run ends.
const REPLY_PATIENCE: Duration = Duration::from_mins(10);

/// The runs in progress, by ID.
#[derive(Default)]
pub struct Agents(Mutex<HashMap<String, Arc<Run>>>);

pub struct Run {
    owner: String,
    pub progress: watch::Sender<Progress>,
    cancellation: CancellationToken,
    questions: Mutex<Questions>,
}

pub struct Progress {
    pub info: AgentInfo,
    /// The log stream so far, without its closing frame.
    pub frames: Vec<Value>,
    /// The last may still be under way.
    pub steps: Vec<AgentStep>,
}

#[derive(Default)]
struct Questions {
    asked: usize,
    waiting: Option<oneshot::Sender<Reply>>,
}

/// A request that has been checked.
struct Plan {
    model: Model,
    notifier: Option<Notifier>,
    options: AgentOptions,
    task: Task,
}

impl Server {
    /// Returns once the run has begun, or has been queued for want of a session.
    pub async fn start_agent(&self, caller: &Caller, request: AgentRequest) -> Result<AgentInfo> {
        if request.session_id.is_empty() {
            return self.queue_agent(caller, request).await;
        } else if request.session.is_some() {
            return Err(invalid("give `session_id` or `session`, not both"));
        }
        let (live, plan) = (self.session(caller, &request.session_id).await?, self.plan(caller, &request)?);
        let info = AgentInfo::begun(&request.session_id, request.task.clone(), request.url.clone(), plan.model.name());
        Ok(self.begin_agent(caller, live, request, plan, info).await?.info())
    }

    fn plan(&self, caller: &Caller, request: &AgentRequest) -> Result<Plan> {
        let model = self.model(caller, request.reasoning_model.as_deref())?;
        let notifier = request.notifier_config.clone().map(|config| Notifier::from_json(config.into())).transpose()?;
        let options = AgentOptions {
            max_steps: request.max_steps.unwrap_or(AgentOptions::default().max_steps),
            max_tokens: request.max_tokens,
            use_vision: request.use_vision.unwrap_or(true),
            validate: request.validate.unwrap_or(true),
            approve: request.approve,
            allowed_sites: request.allowed_sites.iter().map(|site| site.parse()).collect::<Result<_>>()?,
            ..AgentOptions::default()
        };
        let task = Task {
            text: request.task.clone(),
            material: None,
            url: request.url.clone(),
            response_format: request.response_format.clone().map(|schema| Schema::new(schema.into())).transpose()?,
            session_offset: request.session_offset,
            cancellation: CancellationToken::new(),
        };
        caller.may_use(&request.vault_id, &request.persona_id)?;
        Ok(Plan { model, notifier, options, task })
    }

    async fn begin_agent(
        &self,
        caller: &Caller,
        live: Arc<Live>,
        request: AgentRequest,
        plan: Plan,
        info: AgentInfo,
    ) -> Result<Arc<Run>> {
        let Plan { model, notifier, options, mut task } = plan;
        task.cancellation = live.ending().child_token();
        let seat = live.agent_seat.clone().try_lock_owned().map_err(|_| {
            invalid("an agent is already running in this session")
                .hint("wait for it or stop it, or start another session")
        })?;
        if request.vault_id.is_some() || request.persona_id.is_some() {
            live.session().equip(request.vault_id, request.persona_id).await?;
            live.recorder().forget_seen();
        }
        self.records().save(&caller.owner, &info).await?;
        let id = info.agent_id.clone();
        let run = Run::begin(&live, info, task.cancellation.clone());
        let mut agent = self.host().agent(live.session(), model, options);
        if request.interactive || request.approve {
            agent = agent.with_person(run.clone());
        }
        let (progress, narrator) = (run.progress.clone(), Mutex::new(frames::Narrator::new()));
        agent.on_event(move |event| progress.send_modify(|progress| narrator.lock().tell(event, progress)));

        self.0.agents.0.lock().insert(id, run.clone());
        self.metrics().agents_active.inc();
        let (server, running) = (self.clone(), run.clone());
        self.spawn(async move {
            let _in_use = live.hold();
            let report = agent.run(task).await;
            let notice = Notice::of_agent(&report);
            let info = server.conclude(&running, report).await;
            // Whoever hears that it has ended may start the next at once.
            server.0.agents.0.lock().remove(&info.agent_id);
            running.progress.send_modify(|progress| {
                drop(seat);
                progress.frames.extend(info.steps.last().cloned());
                progress.info = info;
            });
            server.notify(notifier.as_slice(), &notice).await;
        });
        Ok(run)
    }

    /// The run, if it is in progress.
    pub fn running_agent(&self, caller: &Caller, id: &str) -> Option<Arc<Run>> {
        let run = self.0.agents.0.lock().get(id).cloned();
        run.filter(|run| run.owner == caller.owner && caller.may_see(&run.progress.borrow().info.session_id))
    }

    pub async fn agent_info(&self, caller: &Caller, id: &str) -> Result<AgentInfo> {
        if let Some(run) = self.running_agent(caller, id) {
            return Ok(run.info());
        }
        let info: AgentInfo = self.records().get(&caller.owner, id).await?;
        caller.may_see(&info.session_id).then_some(info).ok_or_else(|| super::http::not_found("agent", id))
    }

    async fn conclude(&self, run: &Run, report: civetta_agent::Report) -> AgentInfo {
        let mut info =
            AgentInfo { status: AgentStatus::Closed, closed_at: Some(Timestamp::now()), question: None, ..run.info() };
        self.metrics().agent_ended(report.ending);
        tracing::info!(agent = info.agent_id, session = info.session_id, ending = %report.ending, "agent ended");
        info.steps.push(frames::completion(&report));
        (info.success, info.answer, info.report) = (Some(report.success), Some(report.answer.clone()), Some(report));
        if let Err(error) = self.records().save(&run.owner, &info).await {
            tracing::error!(agent = info.agent_id, "the run was not recorded: {}", error.message);
        }
        info
    }
}

impl Agents {
    pub fn cancel_all(&self) {
        self.0.lock().values().for_each(|run| run.cancellation.cancel());
    }
}

impl Run {
    fn begin(live: &Live, info: AgentInfo, cancellation: CancellationToken) -> Arc<Self> {
        let progress = watch::Sender::new(Progress { info, frames: Vec::new(), steps: Vec::new() });
        let run =
            Arc::new(Self { owner: live.owner().to_owned(), progress, cancellation, questions: Mutex::default() });
        live.stage.runs.send_modify(|runs| runs.push(run.clone()));
        run
    }

    pub fn info(&self) -> AgentInfo {
        self.progress.borrow().info.clone()
    }

    /// Waits until `is_reached` holds or the run has ended.
    pub async fn until(&self, is_reached: impl Fn(&AgentInfo) -> bool) -> AgentInfo {
        let mut progress = self.progress.subscribe();
        let _ = progress.wait_for(|now| now.info.status == AgentStatus::Closed || is_reached(&now.info)).await;
        self.info()
    }

    pub async fn stop(&self) -> AgentInfo {
        self.cancellation.cancel();
        self.until(|_| false).await
    }

    pub fn reply(&self, reply: Reply) -> Result<()> {
        let mut questions = self.questions.lock();
        let is_current = reply.question.is_none_or(|number| number == questions.asked);
        let waiting = questions.waiting.take_if(|_| is_current);
        let waiting = waiting.ok_or_else(|| invalid("the agent is not waiting for that reply"))?;
        self.progress.send_modify(|progress| progress.info.question = None);
        waiting.send(reply).map_err(|_| invalid("the agent has stopped waiting"))
    }

    async fn ask(&self, text: String, submission: Option<Value>) -> Option<Reply> {
        let (sender, reply) = oneshot::channel();
        {
            let mut questions = self.questions.lock();
            *questions = Questions { asked: questions.asked + 1, waiting: Some(sender) };
            let question = Question { number: questions.asked, text, submission };
            self.progress.send_modify(|progress| {
                progress
                    .frames
                    .push(json!({"validation": format!("The agent asks: {}", question.text), "question": question}));
                progress.info.question = Some(question);
            });
        }
        tokio::time::timeout(REPLY_PATIENCE, reply).await.ok()?.ok()
    }
}

#[async_trait]
impl Person for Run {
    async fn help(&self, question: &str) -> Option<String> {
        Some(self.ask(question.to_owned(), None).await?.answer)
    }

    async fn approve(&self, submission: &Submission) -> Option<Approval> {
        let Reply { answer, approve, .. } =
            self.ask(format!("may it do {submission}"), Some(json!(submission))).await?;
        Some(if approve { Approval::Granted } else { Approval::Refused(answer) })
    }
}
