use std::fmt::Write;

use civetta::{Report, Result};

use super::flags::BrowserFlags;
use super::output;

/// List the agent's past runs, or show one with its steps.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  civetta runs 3f2a --json")]
pub struct Arguments {
    /// A run's ID, or the start of it.
    id: Option<String>,
    /// How many to list, the latest first.
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "id")]
    limit: u32,
}

pub async fn run(Arguments { id, limit }: Arguments, json: bool) -> Result<()> {
    let flags = BrowserFlags::default();
    let showing = flags.with_host(async |host| {
        if let Some(id) = id {
            let report = host.runs().get(&id).await?;
            return output::print(json, &report, history(&report));
        }
        let reports = host.runs().latest(limit).await?;
        let lines: Vec<_> = reports.iter().map(line).collect();
        output::print(json, &reports, if lines.is_empty() { "no runs yet".to_owned() } else { lines.join("\n") })
    });
    showing.await
}

fn line(Report { id, started_at, ending, task, .. }: &Report) -> String {
    format!("{id:.8}  {started_at:.0}  {:12}  {:.70}", ending.to_string(), task.replace('\n', " "))
}

fn history(report: &Report) -> String {
    let mut text = format!("task: {}\nmodel: {}\n", report.task, report.model);
    for step in &report.steps {
        let (model, browser) = (step.model_ms, step.browser_ms);
        let _ = writeln!(text, "step {} at {}", step.number, step.url);
        let _ = writeln!(text, "  {}; model {model:.0} ms, browser {browser:.0} ms", step.usage);
        let unusable = step.malformed.iter().map(|problem| format!("unusable reply: {problem}"));
        let verdict = step.verdict.iter().map(ToString::to_string);
        for line in unusable.chain(step.actions.iter().map(ToString::to_string)).chain(verdict) {
            let _ = writeln!(text, "  {line}");
        }
    }
    text + &format!("{}\n{}", report.summary(), report.answer)
}
