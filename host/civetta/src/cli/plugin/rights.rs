//! One option for each kind of right, made from the same table that manifests use.

use civetta_plugins::{Kind, Right, Rights};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

pub struct RightOptions(pub Rights);

fn option(kind: Kind) -> Arg {
    let value = match kind {
        Kind::Tls => "HOST:PORT",
        Kind::ReadFiles | Kind::WriteFiles | Kind::Secrets => "NAME",
        _ if kind.amounts().is_some() => "N",
        _ => "SITE",
    };
    let parse = move |text: &str| Right::parse(kind, text).map_err(|error| error.message);
    let flag: &str = kind.flag().leak();
    let option = Arg::new(flag).long(flag).action(ArgAction::Append).value_parser(parse);
    let option = option.help(format!("It may {}", kind.phrase(value))).help_heading("Rights");
    if kind == Kind::State { option.num_args(0).default_missing_value("") } else { option.value_name(value) }
}

impl Args for RightOptions {
    fn augment_args(command: Command) -> Command {
        command.args(Kind::all().map(option))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for RightOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(Kind::all().flat_map(|kind| matches.get_many::<Right>(&kind.flag())).flatten().cloned().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}
