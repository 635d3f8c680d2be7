use std::fmt::Display;
use std::io::{ErrorKind, Stderr, Write};
use std::process::ExitCode;

use civetta::{Error, Result};
use serde::Serialize;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::fmt::SubscriberBuilder;
use tracing_subscriber::fmt::format::{DefaultFields, Format};

/// Prints a command's result: `data` as one line of JSON, or else `words`.
pub fn print(json: bool, data: &impl Serialize, words: impl Display) -> Result<()> {
    let text = match json {
        true => serde_json::to_string(data).map_err(|cause| Error::io("write JSON", cause))?,
        false => printable(words),
    };
    match writeln!(std::io::stdout(), "{text}") {
        // The reader, such as `head`, has all that it wants.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::io("write the output", cause)),
        _ => Ok(()),
    }
}

/// Says something on standard error.
pub fn remark(words: impl Display) {
    // With a full disk or a closed pipe, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{}", printable(words));
}

/// A log on standard error.
pub fn log() -> SubscriberBuilder<DefaultFields, Format, LevelFilter, fn() -> Stderr> {
    // It would report a failure to write by writing there again, and panic.
    tracing_subscriber::fmt().with_writer(std::io::stderr as fn() -> Stderr).with_ansi(false).log_internal_errors(false)
}

/// Tells of a command's failure.
pub fn exit(json: bool, result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    remark(if json { serde_json::json!({"error": error}).to_string() } else { error.to_string() });
    ExitCode::FAILURE
}

/// Without the control characters by which a page's text could command the terminal.
pub fn printable(words: impl Display) -> String {
    words.to_string().replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
}
