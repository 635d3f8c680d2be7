use civetta::Result;
use clap::Command;
use clap_complete::Shell;

use super::flags::BrowserFlags;
use super::{output, page};

/// Print a shell's completion script.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  civetta completions bash > ~/.local/share/bash-completion/completions/civetta")]
pub struct Arguments {
    shell: Shell,
}

pub async fn run(Arguments { shell }: Arguments, root: Command) -> Result<()> {
    let flags = BrowserFlags::default();
    let page = flags.with_host(async |host| page::command(host.registry())).await?;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root.mut_subcommand("page", |_| page), "civetta", &mut script);
    output::print(false, &(), String::from_utf8_lossy(&script).trim_end())
}
