//! What a function's file runs as. Nothing here starts a process: code runs only as a component, in the sandbox.

use std::sync::{Arc, LazyLock};

use civetta_core::{Error, ErrorCode, Result, decode_text};
use civetta_plugins::Package;
use civetta_session::{Action, Session};
use civetta_workflow::{RunOptions, RunReport, Status, Variables, Workflow, workflow_in_script};
use regex::Regex;
use serde_json::Value;

use super::Source;
use crate::server::Server;
use crate::server::http::invalid;
use crate::server::jobs::Claim;
use crate::server::wire::Parameter;

const WASM_MAGIC: &[u8] = b"\0asm";

pub enum Program {
    Workflow(Workflow),
    /// A component's tool.
    Tool(Arc<Action>),
    /// Kept, as Notte's clients expect, but not run.
    Python(String),
}

impl Server {
    /// `name` is what errors call the file.
    pub(super) async fn program(&self, name: &str, source: &Source) -> Result<Program> {
        if source.bytes.starts_with(WASM_MAGIC) {
            let tool = self.host().plugins().lone_tool(&Package::parse(&source.bytes)?, source.trusted).await?;
            return Ok(Program::Tool(Arc::new(tool)));
        }
        let text = decode_text(&source.bytes, "the file")?;
        match workflow_in_script(&text).or_else(|| text.trim_start().starts_with(['{', '[']).then(|| text.clone())) {
            Some(json) => Workflow::parse(name, &json, self.host().registry()).map(Program::Workflow),
            None => Ok(Program::Python(text)),
        }
    }
}

impl Program {
    pub fn parameters(&self) -> Vec<Parameter> {
        match self {
            Self::Workflow(workflow) => {
                let parameter = |input: &civetta_workflow::Input| {
                    let default = input.default.as_ref().filter(|_| !input.secret).map(Value::to_string);
                    Parameter { name: input.name.clone(), kind: Some("str".to_owned()), default, secret: input.secret }
                };
                workflow.inputs.iter().map(parameter).collect()
            }
            Self::Tool(tool) => {
                let parameter = |(name, schema, _): (&str, &Value, _)| Parameter {
                    name: name.to_owned(),
                    kind: schema["type"].as_str().map(str::to_owned),
                    default: schema.get("default").map(Value::to_string),
                    secret: false,
                };
                tool.parameters().map(parameter).collect()
            }
            Self::Python(code) => python_parameters(code),
        }
    }

    /// Whether it can run with these variables.
    pub fn check(&self, variables: &Variables) -> Result<()> {
        match self {
            Self::Workflow(workflow) => workflow.variables(variables.clone()).map(drop),
            Self::Tool(tool) => tool.validate(&variables.clone().into()),
            Self::Python(_) => Err(not_runnable()),
        }
    }

    pub fn without_secrets(&self, variables: &Variables) -> Variables {
        match self {
            Self::Workflow(workflow) => workflow.without_secrets(variables),
            _ => variables.clone().into_iter().filter(|(name, _)| !name.to_lowercase().contains("password")).collect(),
        }
    }

    /// Its result, and for a workflow the whole report.
    pub async fn run(
        &self,
        session: &Session,
        mut variables: Variables,
        options: &RunOptions,
        claim: &Claim,
    ) -> Result<(Value, Option<RunReport>)> {
        match self {
            Self::Workflow(workflow) => {
                let report = workflow.run(session, variables, options, Some(claim.journal().await?)).await;
                match report.error {
                    // The workflow's own hint names flags of the command line.
                    Some(error) if report.status == Status::Uncertain => {
                        Err(error.hint("see whether it did; a `check` on the step would decide by itself"))
                    }
                    Some(error) => Err(error),
                    None => Ok((report.output.clone().into(), Some(report))),
                }
            }
            Self::Tool(tool) => {
                // A component keeps no journal.
                claim.forbid_repeat().await?;
                variables.insert("type".to_owned(), tool.name.as_str().into());
                let calling = async { session.page().await?.offering(tool.clone()).execute(variables.into()).await };
                let log = options.log.clone();
                let calling = civetta_plugins::listen(move |remark| log(&remark.to_string()), calling);
                let stopped = || Err(Error::new(ErrorCode::Cancelled, "the run was stopped"));
                let outcome = options.cancellation.run_until_cancelled(calling).await.unwrap_or_else(stopped);
                Ok((outcome?.data.unwrap_or_default(), None))
            }
            Self::Python(_) => Err(not_runnable()),
        }
    }
}

fn not_runnable() -> Error {
    invalid("this function is Python source, which runs only in the sandbox, as a component (an exported script runs as long as it is not edited)").hint(
        "run `civetta plugin new NAME --lang python`, move the code into a tool called `run`, run `civetta plugin build NAME`, and upload NAME/plugin.wasm",
    )
}

/// Those of `def run(...)`, as written.
fn python_parameters(code: &str) -> Vec<Parameter> {
    const ITEM: &str = r#"(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\([^()]*\)|\{[^{}]*\}|[^,=()\[\]{}"'\#])"#;
    static HEAD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^(?:async +)?def +run *\(").unwrap());
    static NEXT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"^(?:\s|#.*)*([*/\w]+)\s*(?::({ITEM}*))?(?:=({ITEM}*))?,?")).unwrap());
    let mut rest = HEAD.find(code).map_or("", |head| &code[head.end()..]);
    let mut parameters = Vec::new();
    while let Some(found) = NEXT.captures(rest) {
        let part = |index| found.get(index).map(|part| part.as_str().trim().to_owned());
        if !found[1].starts_with(['*', '/']) {
            parameters.push(Parameter { name: found[1].to_owned(), kind: part(2), default: part(3), secret: false });
        }
        rest = &rest[found[0].len()..];
    }
    parameters
}
