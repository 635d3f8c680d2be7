use civetta_agent::Report;
use civetta_core::{Error, ErrorCode, Result};
use civetta_session::schema_of;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::{AgentInfo, AgentRequest, AgentStatus, Client, Reply, Session};

/// Short enough for any reverse proxy.
const WAIT_SECONDS: u8 = 25;

/// Does tasks in one session, with the host's model unless another is named.
pub struct Agent<'a> {
    session: &'a Session,
    settings: AgentRequest,
}

/// A task that an agent is doing or has done. It goes on when this is dropped, until its session ends.
pub struct Run {
    client: Client,
    id: String,
}

impl Session {
    pub fn agent(&self) -> Agent<'_> {
        self.agent_with(AgentRequest::default())
    }

    /// The settings' `session_id` and `task` are filled in for each run.
    pub fn agent_with(&self, mut settings: AgentRequest) -> Agent<'_> {
        settings.use_vision.get_or_insert(false);
        Agent { session: self, settings }
    }
}

impl Agent<'_> {
    /// Does a task. The report says how it ended.
    pub async fn run(&self, task: &str) -> Result<Report> {
        self.start(task).await?.report().await
    }

    /// Does a task whose answer is a `T`.
    pub async fn run_for<T: JsonSchema + DeserializeOwned>(&self, task: &str) -> Result<T> {
        let settings = AgentRequest { response_format: schema_of::<T>().as_object().cloned(), ..self.settings.clone() };
        serde_json::from_str(Self { settings, ..*self }.run(task).await?.outcome()?)
            .map_err(|cause| Error::new(ErrorCode::ModelFailed, format!("the answer does not fit its type: {cause}")))
    }

    /// Returns once the task has begun.
    pub async fn start(&self, task: &str) -> Result<Run> {
        let request =
            AgentRequest { session_id: self.session.id().to_owned(), task: task.to_owned(), ..self.settings.clone() };
        let client = self.session.client.clone();
        Ok(Run { id: client.post(&["agents", "start"], request).field("agent_id").await?, client })
    }
}

impl Run {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub async fn info(&self) -> Result<AgentInfo> {
        self.client.get(&["agents", &self.id]).read().await
    }

    /// Waits until it has ended or has a question.
    pub async fn wait(&self) -> Result<AgentInfo> {
        loop {
            let info: AgentInfo =
                self.client.get(&["agents", &self.id]).query("wait_seconds", WAIT_SECONDS).read().await?;
            if info.status == AgentStatus::Closed || info.question.is_some() {
                return Ok(info);
            }
        }
    }

    /// Waits until it has ended. A question is an error here, and leaves the run waiting for a reply.
    pub async fn report(&self) -> Result<Report> {
        match self.wait().await? {
            AgentInfo { report: Some(report), .. } => Ok(report),
            AgentInfo { question: Some(question), .. } => {
                Err(Error::new(ErrorCode::NeedsPerson, format!("the agent asks: {}", question.text))
                    .hint("use `wait` and `reply`"))
            }
            AgentInfo { answer, .. } => Err(Error::new(ErrorCode::TaskFailed, answer.unwrap_or_default())),
        }
    }

    pub async fn reply(&self, reply: Reply) -> Result<()> {
        self.client.post(&["agents", &self.id, "answer"], reply).done().await
    }

    pub async fn stop(&self) -> Result<AgentInfo> {
        self.client.delete(&["agents", &self.id, "stop"]).read().await
    }
}
