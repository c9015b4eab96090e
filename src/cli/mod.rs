//! The command: data to standard output, everything else to standard error.

mod args;
mod commands;
mod generate;
mod log;
mod peek;
mod process;
mod progress;
mod report;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};

use clap::ArgMatches;
use futures::TryStreamExt;
use indicatif::ProgressBar;

use self::commands::Verb;
use crate::error::{Error, ErrorKind, Printable, Result};
use crate::pipeline::{Job, Summary};

/// As for a panic that reaches `main`.
const PANIC_EXIT_CODE: u8 = 101;

/// Runs the command, whose own name is the first of `arguments`, and returns its exit code.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (invocation, bar, mut signal) = (args::parse(arguments.into_iter().collect()), ProgressBar::hidden(), None);
    process::record_panics();
    let matches = &invocation.matches;
    let word = |id| matches.try_get_one::<String>(id).ok().flatten().map_or("", String::as_str);
    let is_json = word("log-format") == "json";
    log::start(matches.try_get_one("verbose").ok().flatten().copied().unwrap_or(0), is_json, &bar);
    let outcome = match invocation.subcommand {
        None => generate::generate(word(generate::WHAT)).map_err(unwritable).and_then(print),
        Some(sub) => invocation.options(sub).and_then(Job::new).and_then(|job| {
            let bar = (!is_json && io::stderr().is_terminal()).then_some(&bar);
            run((sub.verb, matches), job, bar, &mut signal)
        }),
    };
    let Err(error) = outcome else { return 0 };
    let code = match error.kind() {
        // A panic on one thread reaches the others as a closed channel or a failed request.
        _ if process::has_panicked() => PANIC_EXIT_CODE,
        ErrorKind::Internal => PANIC_EXIT_CODE,
        ErrorKind::ClosedPipe => return 0,
        ErrorKind::BadData => 1,
        ErrorKind::Usage => 2,
        ErrorKind::Transient => 3,
        ErrorKind::Stopped => signal.map_or(3, |signal| 128 + signal),
    };
    log::error(&error, is_json);
    code
}

fn run(
    (verb, matches): (Verb, &ArgMatches),
    job: Job,
    bar: Option<&ProgressBar>,
    signal: &mut Option<u8>,
) -> Result<()> {
    let options = job.options().clone();
    let is_file = |to: &Option<String>| to.as_deref().is_some_and(|to| to != "-");
    let (has_output, is_dry) = (is_file(&options.output), options.dry_run == Some(true));
    // With nothing staged, a signal may as well end the process, even in a write that blocks.
    let is_staged = has_output
        || [&options.rejects, &options.summary, &options.trace_to, &options.report, &options.out_schema]
            .into_iter()
            .any(is_file);
    // A bar would be drawn among the rows, or over a pager that shows them.
    let streams = verb == Verb::Convert && !has_output && !is_dry;
    let shown = bar.filter(|_| !streams || process::writes_to_file()).map(|bar| (bar, job.progress()));
    process::fit_allocator(crate::budget::total(options.memory.map(|size| size.0)));
    let (stopper, runtime) = (is_staged.then(|| job.stopper()), process::runtime()?);
    let outcome = runtime.block_on(async {
        let rows = async |job| match verb {
            Verb::Count => Job::count(job).await,
            Verb::Convert => job.convert().await,
            _ => job.split().await,
        };
        let summary: Summary = match verb {
            Verb::Ls => return list(job).await,
            Verb::Peek => return peek::peek(job, matches).await,
            Verb::Sniff => return print(job.sniff().await?),
            Verb::Plan => return job.plan().await.and_then(|plan| if has_output { Ok(()) } else { print(plan) }),
            Verb::Commit => job.commit().await?,
            _ => progress::show(process::stop_on_signal(rows(job), stopper, signal), shown).await?,
        };
        match verb {
            Verb::Count => print(format!("{}\n", summary.rows_written))?,
            _ if streams => {}
            _ => print(report::steps(&summary)).map(|()| report::closing_line(&summary, &options))?,
        }
        report::left_out(&summary, &options);
        Ok(())
    });
    // Nothing that is still running matters, and closing hundreds of connections one by one takes time.
    std::mem::forget(runtime);
    outcome
}

async fn list(job: Job) -> Result<()> {
    let (mut files, mut out) = (job.list(), io::stdout().lock());
    while let Some(file) = files.try_next().await? {
        writeln!(out, "{}", Printable(&file.name)).map_err(unwritable)?;
    }
    Ok(())
}

fn print(text: impl AsRef<[u8]>) -> Result<()> {
    io::stdout().write_all(text.as_ref()).map_err(unwritable)
}

fn unwritable(cause: io::Error) -> Error {
    Error::io("write standard output", &cause)
}
