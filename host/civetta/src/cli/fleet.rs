use civetta::server::{Moved, NodeInfo, move_into_fleet};
use civetta::{Error, ErrorCode, Home, Result, Services};

use super::output;
use super::remote::ServerFlag;

/// Look at a fleet of servers, or move this machine's data into one.
#[derive(clap::Args)]
#[command(after_help = "The fleet is the one that CIVETTA_DATABASE_URL, CIVETTA_NATS_URL and CIVETTA_S3_URL name.\n\n\
    Example:\n  civetta fleet nodes")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the nodes, with their sessions.
    #[command(after_help = "Example:\n  civetta fleet nodes --json")]
    Nodes(ServerFlag),
    /// Copy all that CIVETTA_HOME has into the fleet: records, vaults, keys, plugins, files and recordings.
    #[command(after_help = "Example:\n  civetta fleet move")]
    Move,
}

pub async fn run(Arguments { command }: Arguments, json: bool) -> Result<()> {
    match command {
        Command::Nodes(server) => {
            let nodes: Vec<NodeInfo> = server.client().await?.get(&["nodes"]).field("items").await?;
            let lines: Vec<_> = nodes.iter().map(line).collect();
            output::print(json, &nodes, if lines.is_empty() { "no nodes".to_owned() } else { lines.join("\n") })
        }
        Command::Move => {
            let services = Services::from_env()?.ok_or_else(|| {
                Error::new(ErrorCode::InvalidInput, "the environment names no fleet")
                    .hint("set the variables that its nodes have, CIVETTA_DATABASE_URL among them")
            })?;
            let moved = move_into_fleet(&Home::from_env()?, services).await?;
            let Moved { records, records_left, files, recordings } = moved;
            if records_left > 0 {
                output::remark(format!("note: the fleet had {records_left} records already, and keeps its own"));
            }
            output::print(
                json,
                &moved,
                format!("copied {records} records, {files} files and {recordings} parts of recordings"),
            )
        }
    }
}

fn line(NodeInfo { node_id, address, max_sessions, sessions, draining, .. }: &NodeInfo) -> String {
    format!("{node_id}  {address}  {sessions} of {max_sessions} sessions{}", if *draining { "  draining" } else { "" })
}
