//! The command line: one module a command, each with its `Arguments` and a `run`. Data goes to standard output, and
//! all else to standard error.

mod actions;
mod batch;
mod eval;
mod flags;
mod mcp;
mod observe;
mod output;
mod plugin;
mod run;
mod runs;
mod scrape;

use std::process::ExitCode;

use anyhow::Context;
use civetta::Result;
use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// A browser-agent host with sandboxed WebAssembly plugins.
#[derive(Parser)]
#[command(name = "civetta", version, after_help = "Example:\n  civetta observe https://example.com")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print results and errors as JSON.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Observe(observe::Arguments),
    Scrape(scrape::Arguments),
    Run(run::Arguments),
    Runs(runs::Arguments),
    Eval(eval::Arguments),
    Mcp(mcp::Arguments),
    Actions(actions::Arguments),
    Plugin(plugin::Arguments),
}

pub fn main() -> anyhow::Result<ExitCode> {
    let Cli { command, json } = Cli::parse();
    let log = tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false);
    match EnvFilter::try_from_env("CIVETTA_LOG") {
        Ok(filter) => log.with_env_filter(filter).init(),
        // What plugins say, and why one does not run, is for the operator.
        Err(_) => {
            log.with_env_filter("civetta_plugins=info").without_time().with_level(false).with_target(false).init()
        }
    }
    let runtime = tokio::runtime::Runtime::new().context("could not start the runtime")?;
    let result = runtime.block_on(run(command, json));
    // A thread that is blocked on standard input would hold up an orderly end.
    runtime.shutdown_timeout(std::time::Duration::from_millis(100));
    Ok(result.map_or_else(|error| output::fail(json, &error), |()| ExitCode::SUCCESS))
}

async fn run(command: Command, json: bool) -> Result<()> {
    match command {
        Command::Observe(arguments) => observe::run(arguments, json).await,
        Command::Scrape(arguments) => scrape::run(arguments, json).await,
        Command::Run(arguments) => run::run(arguments, json).await,
        Command::Runs(arguments) => runs::run(arguments, json).await,
        Command::Eval(arguments) => eval::run(arguments, json).await,
        Command::Mcp(arguments) => mcp::run(arguments).await,
        Command::Actions(arguments) => actions::run(arguments, json).await,
        Command::Plugin(arguments) => plugin::run(arguments, json).await,
    }
}
