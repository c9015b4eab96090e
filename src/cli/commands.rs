//! The commands, and which flags of [`Options`] each takes and shows.

use std::any::TypeId;

use clap::{Arg, ArgAction, Args, Command};

use crate::options::Options;
use crate::options::heading::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Ls,
    Peek,
    Sniff,
    Count,
    Convert,
    Split,
    Plan,
    Commit,
}

pub(super) struct Subcommand {
    pub verb: Verb,
    pub name: &'static str,
    pub about: &'static str,
    pub examples: &'static [&'static str],
    /// The groups of flags that mean something to it, and the flags of other groups that do. A job file may hold any.
    takes: &'static [&'static str],
    /// The flags that `--help` shows.
    shows: &'static [&'static [&'static str]],
}

const FINDS: &[&str] = &["job", "match", "member", "anonymous"];
const READS: &[&str] = &[
    "preset",
    "encoding",
    "delimiter",
    "null",
    "widths",
    "skip-lines",
    "header",
    "footer-lines",
    "limit",
    "names",
    "select",
    "columns",
];
const CHECKS: &[&str] = &["on-error", "rejects", "memory"];
const WRITES: &[&str] = &["output", "to", "overwrite", "dry-run", "prune", "union"];

pub(super) static SUBCOMMANDS: [Subcommand; 8] = [
    Subcommand {
        verb: Verb::Ls,
        name: "ls",
        about: "List the files that would be read",
        examples: &["ls 's3://exports/2026/**/*.csv'", "ls drop.zip --member '*.csv'"],
        takes: &[FINDING],
        shows: &[FINDS, &["exclude", "modified-after", "files-from"]],
    },
    Subcommand {
        verb: Verb::Peek,
        name: "peek",
        about: "Show the first rows as a table, with their types",
        examples: &[
            "peek s3://exports/orders.csv.gz",
            "peek accounts.txt --raw",
            "peek accounts.txt --widths 6,20,8 --limit 5",
        ],
        takes: &[FINDING, READING, POSITIONS, LINES, COLUMNS, VALUES, TUNING, "on-error", "fall-back", "raw-records"],
        shows: &[FINDS, READS],
    },
    Subcommand {
        verb: Verb::Sniff,
        name: "sniff",
        about: "Print how the files would be read, as a job file",
        examples: &["sniff exports/ > job.toml", "convert --job job.toml -o orders.parquet"],
        takes: &[FINDING, READING, POSITIONS, LINES, COLUMNS, VALUES, BAD_DATA, TUNING],
        shows: &[FINDS, READS],
    },
    Subcommand {
        verb: Verb::Count,
        name: "count",
        about: "Check every record, and print the number of rows",
        examples: &["count exports/", "count orders.csv --columns qty:int --on-error skip-row --rejects bad.csv"],
        takes: &[
            FINDING,
            READING,
            POSITIONS,
            LINES,
            COLUMNS,
            VALUES,
            BAD_DATA,
            SHARDING,
            TUNING,
            "guard-formulas",
            "overwrite",
            "out-profile",
        ],
        shows: &[FINDS, READS, CHECKS],
    },
    Subcommand {
        verb: Verb::Convert,
        name: "convert",
        about: "Write all rows to one output; CSV on standard output without -o",
        examples: &[
            "convert 'exports/*.csv' --select id,price -o orders.jsonl",
            "convert s3://exports/drop.zip -o s3://clean/orders.parquet",
            "convert accounts.txt --widths 6,20,8 --names id,name,opened",
        ],
        takes: &[
            FINDING,
            READING,
            POSITIONS,
            LINES,
            COLUMNS,
            VALUES,
            BAD_DATA,
            WRITING,
            SPELLING,
            SHARDING,
            TUNING,
            "max-outputs",
        ],
        shows: &[FINDS, READS, CHECKS, WRITES],
    },
    Subcommand {
        verb: Verb::Split,
        name: "split",
        about: "Write one output for each value of a column",
        examples: &[
            "split 's3://exports/2026/*.csv' -o 'az://clean/{region}.csv'",
            "split orders.csv -o 'lake/month={day:yyyy-MM}/data.parquet' --dry-run",
        ],
        takes: &[
            FINDING, READING, POSITIONS, LINES, COLUMNS, VALUES, BAD_DATA, WRITING, SPELLING, SPLITTING, SHARDING,
            TUNING,
        ],
        shows: &[FINDS, READS, CHECKS, WRITES],
    },
    Subcommand {
        verb: Verb::Plan,
        name: "plan",
        about: "Cut a job into shards, for many machines",
        examples: &[
            "plan 's3://exports/2026/*.csv' --shards 32 -o s3://work/plan.json",
            "convert --plan s3://work/plan.json --shard 0 -o 's3://clean/{shard}.parquet'",
        ],
        takes: &[
            FINDING,
            READING,
            POSITIONS,
            LINES,
            COLUMNS,
            VALUES,
            BAD_DATA,
            PLANNING,
            TUNING,
            "output",
            "overwrite",
            "out-profile",
        ],
        shows: &[FINDS, READS, &["shards", "output", "overwrite"]],
    },
    Subcommand {
        verb: Verb::Commit,
        name: "commit",
        about: "Check that all shards of a plan have finished, and write their manifest",
        examples: &["commit s3://work/plan.json"],
        takes: &["prune", "manifest", "dry-run", "profile", "out-profile", "anonymous"],
        shows: &[&["prune", "dry-run"]],
    },
];

/// The flags of [`Options`], and its sources.
pub(super) fn option_flags() -> Vec<Arg> {
    let plain =
        |arg: &Arg| if is_switch(arg) { arg.clone().num_args(0).default_missing_value("true") } else { arg.clone() };
    Options::augment_args(Command::new("")).get_arguments().map(plain).collect()
}

/// The flags that only a terminal has a use for, and that no job file holds.
pub(super) fn own_flags(verb: Verb) -> Vec<Arg> {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    let mut flags = vec![
        flag("verbose", "Log each file and each retry; twice for every detail").short('v').action(ArgAction::Count),
        flag("log-format", "How messages are written to standard error (default: text)")
            .action(ArgAction::Set)
            .value_name("FORMAT")
            .value_parser(["text", "json"])
            .hide_short_help(true),
    ];
    if verb == Verb::Peek {
        flags.push(flag("raw", "For peek: show the decoded lines under a ruler, in place of the table"));
        flags.push(flag("from-data", "With --raw: start at the first row, and not at the top").requires("raw"));
    }
    flags
}

pub(super) fn is_switch(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<bool>()
}

impl Subcommand {
    pub fn takes(&self, arg: &Arg) -> bool {
        let flag = arg.get_long().map(|flag| flag.trim_start_matches("no-"));
        arg.get_help_heading().is_none_or(|heading| self.takes.contains(&heading))
            || flag.is_some_and(|flag| self.takes.contains(&flag))
    }

    /// With `flags`, of which it hides those that it does not take: they are then refused by name.
    pub fn command(&self, flags: impl IntoIterator<Item = Arg>) -> Command {
        let examples: String = self.examples.iter().map(|example| format!("\n  flatwater {example}")).collect();
        let shown = |arg: Arg| {
            let is_common = arg.get_long().is_none_or(|flag| self.shows.iter().any(|flags| flags.contains(&flag)));
            let is_hidden = arg.is_hide_set() || !self.takes(&arg);
            match self.verb {
                Verb::Commit if arg.is_positional() => arg.value_name("PLAN").help("The plan's path or URL"),
                _ => arg.hide(is_hidden).hide_short_help(!is_common),
            }
        };
        Command::new(self.name)
            .about(self.about)
            .after_help(format!("Examples:{examples}"))
            .args_override_self(true)
            .disable_help_flag(true)
            .args(own_flags(self.verb))
            .arg(Arg::new("help").long("help").short('h').action(ArgAction::HelpShort).help("Show the common flags"))
            .arg(Arg::new("help-all").long("help-all").action(ArgAction::HelpLong).help("Show every flag"))
            .args(flags.into_iter().map(shown))
    }
}

/// The whole command, with each subcommand as `build` makes it.
pub(super) fn root(build: impl FnMut(&Subcommand) -> Command) -> Command {
    Command::new("flatwater")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help("Start with:\n  flatwater peek FILE\n  flatwater convert FILE -o out.parquet")
        .max_term_width(120)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(SUBCOMMANDS.iter().map(build))
        .subcommand(super::generate::command())
}
