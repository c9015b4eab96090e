//! Everything that the command says on standard error is an event, which is written as a line of text or of JSON.

use std::fmt;
use std::io::{self, Write};

use indicatif::ProgressBar;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, layer};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::error::Error;

/// The targets that are always written, and with no word before them: the closing lines, and `--list-files`.
pub(super) const REPORT: &str = "flatwater::report";
const FILES: &str = "flatwater::files";

/// The message alone, in the style of the errors.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Plain {
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut written = line.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ if [REPORT, FILES].contains(&event.metadata().target()) => "",
            _ => "log: ",
        });
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                written = written.and_then(|()| writeln!(line, "{value:?}"));
            }
        });
        written
    }
}

/// Standard error, with the bar out of the way. It is given whole lines, and does not mind if nobody is listening.
struct AboveBar(ProgressBar);

impl Write for AboveBar {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        _ = self.0.suspend(|| io::stderr().write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn start(verbosity: u8, is_json: bool, bar: &ProgressBar) {
    let level = [Level::WARN, Level::INFO, Level::DEBUG][usize::from(verbosity.min(2))];
    // Only Flatwater's own events: the HTTP clients log whole URLs, which may be signed.
    let ours = Targets::new().with_targets([("flatwater", level), (REPORT, Level::INFO), (FILES, Level::INFO)]);
    let bar = bar.clone();
    let lines = layer().with_writer(move || AboveBar(bar.clone()));
    let lines = if is_json { lines.json().flatten_event(true).boxed() } else { lines.event_format(Plain).boxed() };
    _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
}

pub(super) fn error(error: &Error, is_json: bool) {
    let (place, help) = (error.place(), error.help().join("\n"));
    tracing::error!(
        kind = error.kind().name(),
        code = error.code(),
        file = error.file(),
        line = place.map(|place| place.line).filter(|&line| line > 0),
        offset = place.and_then(|place| place.offset),
        column = place.and_then(|place| place.column.as_deref()),
        help = Some(&help).filter(|help| !help.is_empty()),
        "{}",
        if is_json { error.message().to_owned() } else { error.to_string() }
    );
}
