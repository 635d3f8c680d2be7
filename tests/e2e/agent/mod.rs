//! The agent and all else that uses a model, against a scripted model server and a real browser.

mod command;
mod context;
mod demo;
mod eval;
mod fallback;
mod mcp;
mod models;
mod reading;
mod safety;
mod steps;
pub mod tiny_model;

use std::time::Duration;

use civetta::{Agent, AgentOptions, Backoff, Host, Model, ModelOptions, Session};
use civetta_test_support::script::*;
use civetta_test_support::{Reply, Run, ScriptedModel, Workspace};
use serde_json::{Value, json};

/// A host in this process, with one session.
struct Rig {
    host: Host,
    session: Session,
    _workspace: Workspace,
}

impl Rig {
    async fn new() -> Self {
        let workspace = crate::workspace();
        let host = Host::start(crate::host_options(&workspace)).await.unwrap();
        Self { session: host.session(), host, _workspace: workspace }
    }

    fn agent(&self, server: &ScriptedModel, options: AgentOptions) -> Agent {
        self.host.agent(&self.session, model(server, "openai/scripted"), options)
    }

    async fn execute(&self, action: Value) {
        self.session.page().await.unwrap().execute(action).await.unwrap();
    }
}

fn options_for(server: &ScriptedModel, name: &str) -> ModelOptions {
    ModelOptions {
        base_url: Some(server.base_url(name)),
        key: Some(ScriptedModel::KEY.into()),
        context_window: Some(128_000),
        backoff: Backoff { first_delay: Duration::from_millis(1), ..Backoff::default() },
        ..ModelOptions::default()
    }
}

fn model(server: &ScriptedModel, name: &str) -> Model {
    Model::new(name, options_for(server, name)).unwrap()
}

/// Runs the binary with `server` as its model.
fn civetta(workspace: &Workspace, server: &ScriptedModel, arguments: &[&str]) -> Run {
    Run::of(server.serve(&mut workspace.command(arguments)))
}
