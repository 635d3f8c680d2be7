//! `civetta run`: an agent does a task while its steps show on the terminal.

mod flags;
mod terminal;

use std::io::IsTerminal;
use std::sync::Arc;

use civetta::{AgentOptions, CancellationToken, Ending, Report, Result, Task};
use civetta_workflow::Notice;

pub use self::flags::{AgentFlags, ModelFlag, read_json, response_format};
use self::terminal::Terminal;
pub use self::terminal::{interruption, show};
use super::flags::BrowserFlags;
use super::output;
use super::workflow::NotifyFlag;

/// Have a model do a task in the browser.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  civetta run \"What is this domain for?\" --url example.com --model openai/gpt-5.4-mini"
)]
pub struct Arguments {
    /// What to do, in words.
    task: String,
    /// Where to start.
    #[arg(long)]
    url: Option<String>,
    /// A JSON Schema that the answer must fit, in place or as a file's path.
    #[arg(long, value_name = "SCHEMA")]
    response_format: Option<String>,
    /// Show what is about to be submitted, and wait for a yes.
    #[arg(long)]
    approve: bool,
    /// Read answers from standard input even if it is no terminal, and then further tasks, one a line.
    #[arg(long, short)]
    interactive: bool,
    #[command(flatten)]
    notify: NotifyFlag,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    browser: BrowserFlags,
}

pub async fn run(arguments: Arguments, json: bool) -> Result<()> {
    let Arguments { task, url, response_format: format, approve, interactive, notify, agent: flags, browser } =
        arguments;
    let (response_format, model) = (response_format(format.as_deref())?, flags.model.model()?);
    let notifiers = notify.notifiers()?;
    let cancellation = interruption();
    let running = browser.with_host(async |host| {
        host.lend_model(&model);
        let mut agent = host.agent(&host.session(), model, AgentOptions { approve, ..flags.options() });
        if host.viewer().is_none() && (interactive || std::io::stdin().is_terminal()) {
            agent = agent.with_person(Arc::new(Terminal));
        }
        agent.on_event(show);
        let mut task = Task { url, response_format, cancellation: cancellation.clone(), ..Task::new(task) };
        loop {
            let report = agent.run(task.clone()).await;
            let result = print(&report, json);
            notifiers.send(&Notice::of_agent(&report)).await;
            if !interactive || report.ending == Ending::Cancelled {
                return result;
            }
            // The reason for a failure has to be seen before the next task is chosen.
            if !report.success {
                output::remark(&report.answer);
            }
            let Some(text) = next_task(&cancellation).await else { return result };
            task = Task { text, url: None, ..task };
        }
    });
    running.await
}

/// As JSON, the report is printed however the run ended.
fn print(report: &Report, json: bool) -> Result<()> {
    if json || report.success {
        output::print(json, report, &report.answer)?;
    }
    report.outcome().map(drop)
}

async fn next_task(cancellation: &CancellationToken) -> Option<String> {
    let asking = Terminal.ask("Next task, or Enter to end: ");
    cancellation.run_until_cancelled(asking).await.flatten().filter(|text| !text.is_empty())
}
