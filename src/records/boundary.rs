//! Finds a record start in the middle of a file that holds whatever came before it.
//!
//! The machine is run over a window from every state that it could be in. A place is kept only if each run either
//! reaches it as a record start, or breaks a rule or a limit.

use super::frame::Frame;
use super::machine::{Input, Scan, State, after_record_end, scanned_quote};
use super::rules::Rules;

/// What a window of a file shows.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Boundary {
    At(usize),
    /// The runs disagree, and more of the file may settle it.
    InDoubt,
    None,
}

/// One run of the machine.
struct Run {
    starts: Vec<usize>,
    /// Where it broke, if it did.
    broke_at: Option<usize>,
}

/// `window` lies `offset` bytes after the file's first row.
pub(crate) fn boundary(window: &[u8], (offset, ends_file): (u64, bool), rules: &Rules) -> Boundary {
    match rules.frame {
        Some(frame @ Frame::Length(_)) => return frame.guess(window, offset).map_or(Boundary::InDoubt, Boundary::At),
        Some(_) => return Boundary::None,
        None => {}
    }
    let dialect = &rules.dialect;
    let states = [State::FieldStart, State::Unquoted, State::Quoted, State::AfterQuote];
    let states = &states[..if scanned_quote(dialect).is_empty() { 2 } else { 4 }];
    // The window may start within a mark, or just after an escape.
    let marks = [dialect.separator().len(), dialect.quote.len(), dialect.escape.len() + 1, dialect.record_end.len()];
    let longest = marks.into_iter().max().unwrap_or(1).min(window.len());
    let runs: Vec<_> = (0..longest)
        .flat_map(|at| states.iter().map(move |&state| run(window, (at, state), ends_file, rules)))
        .collect();
    // In a damaged file all may break, and the true one is likeliest to have gone furthest.
    let furthest = runs.iter().map(|run| run.broke_at.unwrap_or(usize::MAX)).max();
    let standing: Vec<_> = runs.iter().filter(|run| Some(run.broke_at.unwrap_or(usize::MAX)) == furthest).collect();
    // After a CR, whether a line has ended depends on the next byte, which the shard before would lack.
    let is_agreed = |&&at: &&usize| {
        at < window.len() && window[at - 1] != b'\r' && standing.iter().all(|run| run.starts.binary_search(&at).is_ok())
    };
    match standing.first().and_then(|first| first.starts.iter().find(is_agreed)) {
        Some(&at) => Boundary::At(at),
        None if ends_file || furthest != Some(usize::MAX) => Boundary::None,
        None => Boundary::InDoubt,
    }
}

fn run(text: &[u8], (at, state): (usize, State), ends_file: bool, rules: &Rules) -> Run {
    let (mut scan, dialect) = (Scan { at, state, ..Scan::default() }, &rules.dialect);
    let (mut starts, mut last_start) = (Vec::new(), 0);
    // In steps, so that a window of short lines does not fill memory. Runs that will agree do so early.
    while scan.at < text.len() && !scan.state.is_broken() {
        let (before, stop) = (scan.at, text.len().min(scan.at + (64 << 10)));
        rules.scanner.scan(Input { text, stop, is_final: ends_file, dialect, keep_ends: false }, &mut scan);
        let found = scan.lines.drain(..).map(|line| after_record_end(text, line.end as usize, dialect));
        found.for_each(|start| {
            last_start = start;
            starts.extend((starts.len() < 1 << 16).then_some(start));
        });
        if scan.at.saturating_sub(last_start) > rules.max_record_size {
            return Run { starts, broke_at: Some(last_start) };
        } else if scan.at == before {
            break;
        }
    }
    let is_unclosed = ends_file && scan.state == State::Quoted;
    Run { starts, broke_at: if scan.state.is_broken() { Some(scan.at) } else { is_unclosed.then_some(last_start) } }
}
