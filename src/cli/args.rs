//! Parses the command line.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};

use super::commands::{SUBCOMMANDS, Subcommand, Verb, is_switch, option_flags, root};
use crate::error::{Error, Result};
use crate::options::Options;

pub(super) struct Invocation {
    /// `None` for `generate`, which runs no job.
    pub subcommand: Option<&'static Subcommand>,
    pub matches: ArgMatches,
    flags: Vec<Arg>,
}

/// Every switch has a `--no-` form, so that a flag can turn off what a job file turns on.
fn negation(switch: &Arg) -> Arg {
    let long = format!("no-{}", switch.get_long().unwrap_or_default());
    Arg::new(long.clone())
        .long(long)
        .action(ArgAction::Set)
        .num_args(0)
        .default_missing_value(switch.get_id().to_string())
        .overrides_with(switch.get_id())
        .help_heading(switch.get_help_heading().unwrap_or_default().to_owned())
        .hide(true)
}

/// Exits the process on `--help`, and on a command line that cannot be parsed.
pub(super) fn parse(arguments: Vec<OsString>) -> Invocation {
    let mut flags = option_flags();
    flags.extend(flags.iter().filter(|arg| is_switch(arg)).map(negation).collect::<Vec<_>>());
    // Building every command would take longer than a small job.
    let build = |sub: &Subcommand| match arguments.iter().take(3).any(|word| word == sub.name) {
        true => sub.command(flags.clone()),
        false => Command::new(sub.name).about(sub.about),
    };
    let (name, matches) = root(build).get_matches_from(&arguments).remove_subcommand().unwrap_or_default();
    Invocation { subcommand: SUBCOMMANDS.iter().find(|sub| sub.name == name), matches, flags }
}

impl Invocation {
    pub fn options(&self, sub: &Subcommand) -> Result<Options> {
        let matches = &self.matches;
        let given = || self.flags.iter().filter(|arg| matches.contains_id(arg.get_id().as_str()));
        if let Some(flag) = given().find(|arg| !sub.takes(arg)).and_then(Arg::get_long) {
            return Err(Error::usage(format!("--{flag} has no meaning for {}", sub.name)));
        }
        let negated = given().map(|arg| arg.get_id().as_str()).filter(|id| id.starts_with("no-"));
        let turned_off: String =
            negated.filter_map(|id| matches.get_one::<String>(id)).map(|key| format!("{key}=false\n")).collect();
        let mut flags = Options::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
        if sub.verb == Verb::Commit {
            let plans = <[String; 1]>::try_from(flags.sources.take().unwrap_or_default());
            [flags.plan] = plans.map_err(|_| Error::usage("commit takes one plan"))?.map(Some);
        }
        flags.over(&Options::from_toml(&turned_off)?)
    }
}
