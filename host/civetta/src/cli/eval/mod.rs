//! `civetta eval`: runs a [`Suite`] of tasks with the user's model. The suite judges each [`Trial`] by what happened,
//! never by what the model claims.

mod file;
mod miniwob;
mod shop;

use std::fmt;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use civetta::{Agent, AgentOptions, Ending, Error, ErrorCode, Report, Result, Session, Usage};
use civetta_core::closest;
use serde::Serialize;

use self::file::FileSuite;
use self::miniwob::MiniWob;
use self::shop::ShopSuite;
use super::flags::BrowserFlags;
use super::output;
use super::run::{AgentFlags, interruption, show};

/// Run a suite of tasks with your model, and report success, calls, tokens and time.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  civetta eval shop --model openai/gpt-5.4-mini --rounds 3")]
pub struct Arguments {
    /// `shop`, `miniwob`, or a JSON file of your own tasks.
    suite: String,
    /// Run only this task. May be repeated.
    #[arg(long = "task", value_name = "NAME")]
    tasks: Vec<String>,
    /// How many times to run each task.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rounds: u32,
    /// The folder that has MiniWoB++ [default: the installed Python package].
    #[arg(long, value_name = "FOLDER")]
    pages: Option<PathBuf>,
    /// List the suite's tasks, and run none.
    #[arg(long)]
    list: bool,
    /// Show each step.
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    browser: BrowserFlags,
}

#[async_trait]
trait Suite {
    fn tasks(&self) -> Vec<String>;

    /// If not, a validator has nothing to go by.
    fn pages_show_success(&self) -> bool {
        true
    }

    /// Has `agent`, which is new like its `session`, do the task at `index`.
    async fn trial(&self, index: usize, round: u32, session: &Session, agent: &mut Agent) -> Result<Trial>;
}

struct Trial {
    passed: bool,
    report: Report,
}

#[derive(Default, Serialize)]
struct Results {
    model: String,
    passed: usize,
    usage: Usage,
    seconds: f64,
    trials: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    task: String,
    round: u32,
    passed: bool,
    ending: Ending,
    usage: Usage,
    seconds: f64,
    /// For `civetta runs`.
    run: String,
}

pub async fn run(arguments: Arguments, json: bool) -> Result<()> {
    let Arguments { suite, tasks, rounds, pages, list, verbose, agent: flags, browser } = arguments;
    let suite = open(&suite, pages.as_deref()).await?;
    let names = suite.tasks();
    let chosen = choose(&names, &tasks)?;
    if list {
        return output::print(json, &names, names.join("\n"));
    }
    let (model, options, interrupted) = (flags.model.model()?, flags.options(), interruption());
    let options = AgentOptions { validate: options.validate && suite.pages_show_success(), ..options };
    let mut results = Results { model: model.name().to_owned(), ..Results::default() };
    let running = browser.with_host(async |host| {
        host.lend_model(&model);
        for (round, index) in (1..=rounds).flat_map(|round| chosen.iter().map(move |index| (round, *index))) {
            let session = host.session();
            let mut agent = host.agent(&session, model.clone(), options.clone());
            if verbose {
                agent.on_event(show);
            }
            let trial = interrupted.run_until_cancelled(suite.trial(index, round, &session, &mut agent)).await;
            let trial = trial.ok_or_else(|| Error::new(ErrorCode::Cancelled, "the evaluation was interrupted"))??;
            session.close().await;
            // With no key, server or browser, a failure says nothing of the model.
            if let Some(error) = trial.report.error.as_ref().filter(|error| is_fault_of_set_up(error, &trial.report)) {
                return Err(error.clone());
            }
            let verdict = if trial.passed { "passed" } else { "FAILED" };
            output::remark(format!("{} {verdict}: {}", names[index], trial.report.summary()));
            trial.report.error.iter().for_each(output::remark);
            results.add(&names[index], round, trial);
        }
        Ok(())
    });
    let ended = running.await;
    if !results.trials.is_empty() {
        output::print(json, &results, &results)?;
    }
    ended
}

async fn open(suite: &str, pages: Option<&Path>) -> Result<Box<dyn Suite + Sync>> {
    Ok(match suite {
        "shop" => Box::new(ShopSuite),
        "miniwob" => Box::new(MiniWob::serve(pages).await?),
        path if Path::new(path).exists() => Box::new(FileSuite::read(Path::new(path))?),
        _ => {
            return Err(Error::new(ErrorCode::NotFound, format!("there is no suite or file `{suite}`"))
                .hint("give shop, miniwob or the path of a JSON file"));
        }
    })
}

/// The places of the `wanted` tasks, or of all.
fn choose(names: &[String], wanted: &[String]) -> Result<Vec<usize>> {
    let place = |wanted: &String| {
        names.iter().position(|name| name == wanted).ok_or_else(|| {
            let meant = closest(wanted, names.iter().map(String::as_str));
            Error::new(ErrorCode::NotFound, format!("the suite has no task `{wanted}`"))
                .hint(meant.map_or("--list lists them".to_owned(), |meant| format!("did you mean `{meant}`?")))
        })
    };
    match wanted {
        _ if names.is_empty() => Err(Error::new(ErrorCode::InvalidInput, "the suite has no tasks")),
        [] => Ok((0..names.len()).collect()),
        wanted => wanted.iter().map(place).collect(),
    }
}

fn is_fault_of_set_up(error: &Error, report: &Report) -> bool {
    let never_answered = error.code == ErrorCode::ModelFailed && report.usage.calls == 0;
    never_answered || matches!(error.code, ErrorCode::MissingKey | ErrorCode::BrowserNotFound)
}

impl Results {
    fn add(&mut self, task: &str, round: u32, Trial { passed, report }: Trial) {
        let Report { id: run, ending, usage, duration_ms, .. } = report;
        let seconds = duration_ms / 1000.0;
        self.passed += usize::from(passed);
        self.usage += usage;
        self.seconds += seconds;
        self.trials.push(Row { task: task.to_owned(), round, passed, ending, usage, seconds, run });
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.trials.iter().map(|row| row.task.chars().count()).fold(4, usize::max);
        writeln!(f, "{:width$}  passed  ending        calls  tokens in   cached     out  seconds  run", "task")?;
        for Row { task, passed, ending, usage, seconds, run, .. } in &self.trials {
            let (passed, ending) = (if *passed { "yes" } else { "no" }, ending.to_string());
            let Usage { calls, input_tokens, cached_tokens, output_tokens } = usage;
            write!(f, "{task:width$}  {passed:6}  {ending:12}  {calls:5}  {input_tokens:9}  {cached_tokens:7}")?;
            writeln!(f, "  {output_tokens:6}  {seconds:7.1}  {run:.8}")?;
        }
        let (Self { model, passed, usage, seconds, .. }, count) = (self, self.trials.len());
        write!(f, "\n{model}: {passed} of {count} passed in {seconds:.1} s; {usage}")
    }
}
