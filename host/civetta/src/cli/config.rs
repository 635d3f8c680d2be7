//! The config file, which gives flags their defaults.
//!
//! Each table is a command, such as `[serve]` or `[plugin.install]`, and each key one of its flags. `[browser]` has the
//! flags that all commands with a browser share.

use std::path::PathBuf;

use civetta::{Error, ErrorCode, Home, Result};
use civetta_core::{closest, read_text};
use clap::{Arg, Args, Command};
use toml::{Table, Value};

use super::flags::BrowserFlags;

const BROWSER: &str = "browser";

#[derive(Default)]
pub struct Config {
    /// `None` if there is no file.
    pub path: Option<PathBuf>,
    tables: Table,
}

impl Config {
    /// From `CIVETTA_CONFIG`, or else from `config.toml` in the home, if that is there.
    pub fn load() -> Result<Self> {
        let named = std::env::var_os("CIVETTA_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let in_home = || Some(Home::from_env().ok()?.path().join("config.toml")).filter(|path| path.exists());
        let Some(path) = named.or_else(in_home) else { return Ok(Self::default()) };
        let bad = |cause| Error::new(ErrorCode::InvalidInput, format!("bad {}: {cause}", path.display()));
        let tables =
            read_text(&path)?.parse::<Table>().map_err(|cause| bad(cause.to_string().trim_end().to_owned()))?;
        Ok(Self { path: Some(path), tables })
    }

    /// Fails on a key that is no flag, or a value that its flag refuses.
    pub fn check(&self, root: fn() -> Command) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let page = super::page::Shared::augment_args(Command::new("page"));
        let root =
            root().mut_subcommand("page", |_| page).subcommand(BrowserFlags::augment_args(Command::new(BROWSER)));
        check(&self.tables, &root, "")
            .map_err(|error| Error { message: format!("bad {}: {}", path.display(), error.message), ..error })
    }

    pub fn text(&self, table: &str, key: &str) -> Option<&str> {
        self.tables.get(table)?.get(key)?.as_str()
    }

    /// For the whole command line, or for one of its commands.
    pub fn apply(&self, command: Command) -> Command {
        match command.get_name() {
            _ if self.path.is_none() => command,
            "civetta" => self.set_defaults(command, Some(&self.tables)),
            name => {
                let table = self.tables.get(name).and_then(Value::as_table);
                self.set_defaults(command, table)
            }
        }
    }

    fn set_defaults(&self, command: Command, table: Option<&Table>) -> Command {
        let browser = self.tables.get(BROWSER).and_then(Value::as_table);
        let shared = BrowserFlags::augment_args(Command::new(BROWSER));
        let command = command.mut_args(|arg| {
            let is_shared =
                shared.get_arguments().any(|own| own.get_id() == arg.get_id() && own.get_long() == arg.get_long());
            let mut entries = table.into_iter().chain(browser.filter(|_| is_shared)).flatten();
            match entries.find(|(key, value)| is_key_of(key, &arg) && !value.is_table()) {
                Some((_, value)) => arg.default_values(words_of(value)).required(false),
                None => arg,
            }
        });
        command.mut_subcommands(|inner| {
            let table = table.and_then(|table| table.get(inner.get_name())?.as_table());
            self.set_defaults(inner, table)
        })
    }
}

fn is_key_of(key: &str, arg: &Arg) -> bool {
    arg.get_long() == Some(&key.replace('_', "-"))
}

fn words_of(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(words_of).collect(),
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

fn check(table: &Table, command: &Command, prefix: &str) -> Result<()> {
    for (key, value) in table {
        let inner = command.find_subcommand(key).zip(value.as_table());
        let arg = command.get_arguments().find(|arg| is_key_of(key, arg) && !value.is_table());
        match (inner, arg) {
            (Some((inner, table)), _) => check(table, inner, &format!("{prefix}{key}."))?,
            (None, Some(arg)) => check_value(arg, value)
                .map_err(|why| Error::new(ErrorCode::InvalidInput, format!("`{prefix}{key}` {why}")))?,
            (None, None) => {
                let flags = command.get_arguments().filter_map(Arg::get_long);
                let known: Vec<_> = flags
                    .chain(command.get_subcommands().filter(|inner| !inner.is_hide_set()).map(Command::get_name))
                    .map(|name| name.replace('-', "_"))
                    .collect();
                let hint = closest(key, known.iter().map(String::as_str)).map_or_else(
                    || format!("the keys there are: {}", known.join(", ")),
                    |meant| format!("did you mean `{meant}`?"),
                );
                return Err(Error::new(ErrorCode::InvalidInput, format!("there is no key `{prefix}{key}`")).hint(hint));
            }
        }
    }
    Ok(())
}

fn check_value(arg: &Arg, value: &Value) -> Result<(), String> {
    if !arg.get_action().takes_values() {
        return value.as_bool().map(drop).ok_or_else(|| "takes true or false".to_owned());
    }
    let alone =
        Arg::new("value").long("value").action(arg.get_action().clone()).value_parser(arg.get_value_parser().clone());
    let words = words_of(value).into_iter().map(|word| format!("--value={word}"));
    let parsed = Command::new("config").no_binary_name(true).arg(alone).try_get_matches_from(words);
    parsed.map(drop).map_err(|cause| match std::error::Error::source(&cause) {
        Some(why) => format!("cannot be {value}: {why}"),
        None => format!("cannot be {value}"),
    })
}
