//! The agent: it looks at a session's page, asks a model what to do, does it, and goes on until the task is done.
//!
//! An [`Agent`] keeps its `conversation` and `memory` from one [`Task`] to the next. Each task is a `run` of steps. The
//! `toolbox` says what the model may call and `style` how it says so, `acting` carries the calls out, `sight` and
//! `fold` decide how little of the page is enough, and the `validator` checks a claim of success.

mod abridged;
mod acting;
mod circles;
mod conversation;
mod fold;
mod memory;
mod options;
mod person;
mod report;
mod run;
mod sight;
mod style;
mod telling;
mod tool;
mod toolbox;
mod validator;

use std::sync::Arc;

use civetta_core::{Error, ErrorCode, Result};
use civetta_session::{Page, Session};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use url::Url;

use self::conversation::Conversation;
use self::memory::Memory;
pub use self::options::{AgentOptions, Task};
pub use self::person::{Approval, Person, Submission};
pub use self::report::{ActionRecord, AgentStep, Ending, Event, Report, Verdict};
pub(crate) use self::sight::element_ids;
pub use self::style::AgentType;
pub(crate) use self::toolbox::{Call, Toolbox};
use crate::guard::ModelGuard;
use crate::{Model, Runs, Schema};

type Listener = Box<dyn Fn(&Event) + Send + Sync>;

/// Does tasks in one session, and remembers the earlier ones.
pub struct Agent {
    session: Session,
    model: Model,
    options: AgentOptions,
    person: Option<Arc<dyn Person>>,
    listeners: Vec<Listener>,
    readers: Vec<UnboundedSender<Event>>,
    runs: Option<Runs>,
    guard: Arc<ModelGuard>,
    conversation: Conversation,
    memory: Memory,
    /// Where the first task began. It decides which plugins' tools are listed, so that the list stays the same.
    first_url: Option<Url>,
    /// The length of the session's history when the last task ended.
    left_at: Option<usize>,
}

impl Agent {
    pub fn new(session: &Session, model: Model, options: AgentOptions) -> Self {
        Self {
            session: session.clone(),
            guard: Arc::new(ModelGuard::new(options.allowed_sites.clone())),
            conversation: Conversation::new(model.context_window()),
            memory: Memory::default(),
            model,
            options,
            person: None,
            listeners: Vec::new(),
            readers: Vec::new(),
            runs: None,
            first_url: None,
            left_at: None,
        }
    }

    /// Who answers questions and gives approvals. With nobody, a run that needs either ends.
    #[must_use]
    pub fn with_person(self, person: Arc<dyn Person>) -> Self {
        Self { person: Some(person), ..self }
    }

    /// Where each run's report is kept.
    #[must_use]
    pub fn keeping_runs(self, runs: Runs) -> Self {
        Self { runs: Some(runs), ..self }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// For the tasks from now on.
    pub fn set_max_steps(&mut self, max_steps: usize) {
        self.options.max_steps = max_steps;
    }

    /// Calls `listener` as each thing happens. The run waits for it.
    pub fn on_event(&mut self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        self.listeners.push(Box::new(listener));
    }

    /// The events from now on, for a reader that must not hold the run up.
    pub fn events(&mut self) -> UnboundedReceiver<Event> {
        let (sender, receiver) = unbounded_channel();
        self.readers.retain(|reader| !reader.is_closed());
        self.readers.push(sender);
        receiver
    }

    /// Does a task. However it ends, the report says how, and the agent can take another.
    pub async fn run(&mut self, task: impl Into<Task>) -> Report {
        let report = run::Run::new(self, task.into()).finish().await;
        self.left_at = Some(self.session.offset());
        if let Some(runs) = &self.runs
            && let Err(error) = runs.save(&report).await
        {
            // The task is done all the same, and its answer must not be lost.
            tracing::warn!("this run's history was not saved: {}", error.message);
        }
        self.emit(Event::Ended { report: Box::new(report.clone()) });
        report
    }

    /// Does a task whose answer is a `T`.
    pub async fn run_for<T: JsonSchema + DeserializeOwned>(&mut self, task: impl Into<Task>) -> Result<T> {
        let report = self.run(Task { response_format: Some(Schema::of::<T>()?), ..task.into() }).await;
        serde_json::from_str(report.outcome()?)
            .map_err(|cause| Error::new(ErrorCode::ModelFailed, format!("the answer does not fit its type: {cause}")))
    }

    /// The page is borrowed for one action at a time, so that a person can use it while the model thinks.
    async fn page(&self) -> Result<Page> {
        Ok(self.session.page().await?.guarded(self.guard.clone()).unhurried())
    }

    fn emit(&self, event: Event) {
        self.listeners.iter().for_each(|listener| listener(&event));
        self.readers.iter().for_each(|reader| drop(reader.send(event.clone())));
    }
}
