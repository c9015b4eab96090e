//! The thin ordered step that settles, for each chunk, all that depends on what came before it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::column_census::ColumnCensus;
use super::diagnose::Scene;
use super::intake::{Payload, Piece};
use super::ledger::Ledger;
use super::open::OpenFile;
use super::progress::Progress;
use super::side::Trace;
use super::summary::Summary;
use super::work::{Run, Work};
use crate::columns::{Layout, MarkChecker, OTHER_TYPES, RepeatState, Table, UNKNOWN_COLUMN};
use crate::error::{Error, ErrorKind, Printable, Result, counted};
use crate::output::Output;
use crate::records::{DropReason, Records, looks_like_total};
use crate::storage::Failures;

/// The code of the error that asks for a survey.
pub(super) const UNTYPED: &str = "untyped";
/// A peek reads this much text for its types, and more only for its rows.
pub(super) const PEEKED_BYTES: u64 = 512 << 10;

/// Why the input is read.
#[derive(Default)]
pub(super) enum Purpose {
    #[default]
    Rows,
    /// The same, in the hope that every column has been given a type.
    TypedRows,
    /// To infer types, if any column needs one.
    Survey,
    /// To show this many rows of each table, with the types of a few more.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    Peek(usize),
    /// To find the bad files.
    Verify(Arc<Failures>),
}

/// What a pass has found so far.
#[derive(Default)]
pub(super) struct Account {
    pub summary: Summary,
    /// The text that was read, once decompressed and decoded.
    pub bytes: u64,
    /// The file that the job's columns were taken from.
    pub model: Option<String>,
    pub layouts: Vec<Arc<Layout>>,
    /// Taken only by the pass that finds bad files.
    pub census: ColumnCensus,
    /// For a peek, the first rows of each table.
    pub shown: Vec<Vec<Vec<Option<String>>>>,
}

pub(super) struct Order<'a, 'r> {
    purpose: Purpose,
    output: Option<&'a Output>,
    trace: Option<&'a mut Trace>,
    ledger: &'a mut Ledger<'r>,
    /// How many more rows may be written.
    room: u64,
    /// How many rows of each table have been written.
    written: Vec<u64>,
    file: FileState,
    account: &'a mut Account,
    progress: Progress,
    /// The bytes of the files before the current one, as progress counts them.
    stored: u64,
}

/// What has been seen of the current file.
#[derive(Default)]
struct FileState {
    rows: u64,
    /// Its rows, its rejects, and the lines that filters left out.
    records: u64,
    ends_with_total: bool,
    repeats_header: bool,
    has_overflow: bool,
    /// These have one for each table.
    row_counts: Vec<u64>,
    repeat_states: Vec<RepeatState>,
    mark_checkers: Vec<MarkChecker>,
}

/// Whether the job has all the rows that it wants.
type IsFull = bool;

impl<'a, 'r> Order<'a, 'r> {
    pub fn new(
        (purpose, limit): (Purpose, Option<u64>),
        (output, trace): (Option<&'a Output>, Option<&'a mut Trace>),
        ledger: &'a mut Ledger<'r>,
        (account, progress): (&'a mut Account, Progress),
    ) -> Self {
        let (written, file) = Default::default();
        Self {
            purpose,
            output,
            trace,
            ledger,
            room: limit.unwrap_or(u64::MAX),
            written,
            file,
            account,
            progress,
            stored: 0,
        }
    }

    /// Decides which rows of the next chunk are written. They are written even if the job breaks off after them.
    pub fn settle(&mut self, work: &mut Work) -> ControlFlow<Result<()>> {
        let piece = match work.piece.take() {
            Some(Ok(piece)) => piece,
            Some(Err(error)) => return ControlFlow::Break(Err(error)),
            None => return ControlFlow::Continue(()),
        };
        let (file, mut outcome) = (&piece.file, self.settle_piece(&piece, work));
        // A file that changed is the true cause of any fault found in it.
        if let Some(disk) = file.disk.as_ref().filter(|_| piece.is_last || outcome != Ok(false)) {
            outcome = disk.check_unchanged().and(outcome);
        }
        outcome = outcome.or_else(|error| match &self.purpose {
            // A wrong option is no fault of the file's. If every file lacks a column, the job still fails.
            Purpose::Verify(failures)
                if (error.kind() == ErrorKind::BadData
                    || error.place().is_none()
                    || error.code() == Some(UNKNOWN_COLUMN))
                    && error.code() != Some(OTHER_TYPES) =>
            {
                file.is_abandoned.store(true, Relaxed);
                failures.add(&file.source.name, error).map(|()| false)
            }
            _ => Err(error.about(&file.source.name)),
        });
        // Only a decompressor knows how much of its file it has taken.
        let is_packed = !file.compression.is_empty() && file.source.member.is_none();
        let stored = self.stored + if is_packed { file.taken.load(Relaxed) } else { piece.end };
        self.progress.set(stored, self.account.summary.rows_written);
        self.stored = if piece.is_last { stored } else { self.stored };
        work.piece = Some(Ok(piece));
        if outcome == Ok(false) { ControlFlow::Continue(()) } else { ControlFlow::Break(outcome.map(drop)) }
    }

    fn settle_piece(&mut self, piece: &Piece, work: &mut Work) -> Result<IsFull> {
        let (file, rules, layouts) = (&*piece.file, &piece.file.profile.rules, &*work.layouts.clone());
        self.account.summary.files_passed_over += piece.passed_over;
        if piece.is_first && self.begin_file(file, layouts)? {
            return Ok(true);
        } else if file.is_abandoned.load(Relaxed) {
            return Ok(false);
        } else if self.room == 0 && !layouts.is_empty() {
            return self.leave_file_early(file, "--limit").map(|()| true);
        } else if let Payload::Failed(error) = &piece.payload {
            return Err(error.clone());
        }
        work.repeat_values(piece, &mut self.file.repeat_states);
        let text = work.text.of(piece);
        self.account.bytes += text.len() as u64;
        let parts = work.chunk.records(text, rules);
        for (records, runs) in parts.into_iter().zip(&mut work.runs) {
            if self.admit(self.scene(records, file, layouts), layouts, runs)? {
                return self.leave_file_early(file, "--limit").map(|()| true);
            } else if records.is_stopped() {
                file.is_abandoned.store(true, Relaxed);
                self.leave_file_early(file, "--stop-at")?;
                return self.check_header_count(file).map(|()| false);
            }
        }
        if piece.is_last {
            self.check_marks()?;
        }
        if piece.is_last && file.ends_early && !work.is_between_records {
            return Err(Error::bad_data(format!(
                "this shard's part of {} does not end where a record does",
                file.source.name
            ))
            .coded("bad_cut")
            .with_help("a quote may be unclosed near its end: mend the file, or read it without shards"));
        } else if piece.is_last && !file.ends_early {
            self.check_header_count(file)?;
            self.end_file(&self.scene(parts[work.chunk.last_records()], file, &[]))?;
        }
        let Account { summary, bytes, .. } = &self.account;
        Ok(matches!(self.purpose, Purpose::Peek(rows) if *bytes > PEEKED_BYTES && summary.rows_written >= rows as u64))
    }

    fn begin_file(&mut self, file: &OpenFile, layouts: &[Arc<Layout>]) -> Result<IsFull> {
        self.file = FileState { row_counts: vec![0; layouts.len()], ..FileState::default() };
        self.file.repeat_states.resize_with(layouts.len(), RepeatState::default);
        self.file.mark_checkers.resize_with(layouts.len(), MarkChecker::default);
        self.ledger.begin_file(&file.source.name)?;
        if matches!(self.purpose, Purpose::Verify(_)) {
            self.account.census.add_file(&file.source.name, &file.profile.names);
        }
        self.account.summary.add_file(file);
        if matches!(self.purpose, Purpose::Rows | Purpose::TypedRows) {
            tracing::info!("reading {}", Printable(&file.source.name));
        }
        self.account.bytes += file.profile.rows_start as u64;
        if layouts.is_empty() || self.account.model.is_some() {
            return Ok(false);
        }
        (self.account.model, self.written) = (Some(file.source.name.clone()), vec![0; layouts.len()]);
        (self.account.layouts, self.account.shown) = (layouts.to_vec(), vec![Vec::new(); layouts.len()]);
        match (&self.purpose, layouts.iter().flat_map(|layout| layout.untyped()).next()) {
            (Purpose::TypedRows, Some(_)) => Err(Error::usage("a column has no type").coded(UNTYPED)),
            (purpose, untyped) => {
                self.output.map(|output| output.begin(layouts)).transpose()?;
                let has_date_keys = layouts.iter().any(|layout| !layout.keys.is_empty());
                Ok(matches!(purpose, Purpose::Survey) && untyped.is_none() && !has_date_keys)
            }
        }
    }

    fn admit(&mut self, scene: Scene<'_>, layouts: &[Arc<Layout>], runs: &mut [Run]) -> Result<IsFull> {
        let (records, summary) = (scene.records, &mut self.account.summary);
        let (mut tables, mut admitted, rejected) = (Vec::new(), Vec::new(), summary.rows_rejected);
        for ((layout, run), in_file) in layouts.iter().zip(runs).zip(&self.file.row_counts) {
            let records = records.of_table(layout.table);
            run.before = (self.written[layout.table], *in_file);
            tables.push(Table::new(records, layout, &run.converted, run.before));
            admitted.push(&mut run.rows);
        }
        // Nothing that starts after the last row that is wanted counts.
        let last_wanted = start_of_row(self.room, &tables);
        let wanted = last_wanted.map_or(usize::MAX, |start| start + 1);
        let (end, outcome) = match self.ledger.judge(&scene, &tables, wanted, summary) {
            Ok(()) => (wanted, Ok(last_wanted.is_some())),
            Err((at, error)) => (at, Err(error)),
        };
        let (mut written, is_writing) = (0, matches!(self.purpose, Purpose::Rows | Purpose::TypedRows));
        for (table, admitted) in tables.into_iter().zip(admitted) {
            let (rows, number) = (table.records.rows(), table.layout.table);
            *admitted = 0..rows.partition_point(|row| row.span().start < end);
            if let Purpose::Peek(most) = self.purpose {
                let shown = &mut self.account.shown[number];
                shown.extend(admitted.clone().take(most - shown.len()).map(|n| table.texts(n)));
            }
            if self.output.is_some() && is_writing && !scene.file.has_proven_marks {
                self.file.mark_checkers[number].examine_rows(&table, admitted.end, |flaw| scene.flaw(&table, flaw));
            }
            if let Some(trace) = &mut self.trace {
                trace.copy(table, self.written[number], admitted.end)?;
            }
            for count in [&mut written, &mut self.written[number], &mut self.file.row_counts[number]] {
                *count += admitted.end as u64;
            }
            if let Some(last) = rows[admitted.clone()].last().filter(|_| records.rules.frame.is_none()) {
                self.file.ends_with_total = looks_like_total(&records.text[last.span()]);
            }
        }
        let (rows, reasons) = (records.rows(), [DropReason::Blank, DropReason::Filtered, DropReason::PageFooter]);
        let [blank, filtered, page_footers] = reasons.map(|reason| records.count_dropped(reason, end));
        summary.footer_lines += page_footers;
        summary.rows_read += written + blank + filtered;
        summary.rows_written += written;
        summary.rows_skipped += blank;
        summary.rows_filtered += filtered;
        self.room -= written;
        self.file.rows += written;
        self.file.records += written + filtered + summary.rows_rejected - rejected;
        if records.overflow().is_some_and(|at| at < end) && !std::mem::replace(&mut self.file.has_overflow, true) {
            summary.note(
                "a number that was too wide for its field is stored as asterisks, and is read as null",
                &scene.file.source.name,
            );
        }
        let is_kept = |at: usize| at < end && rows.binary_search_by_key(&at, |row| row.span().start).is_ok();
        if records.repeated_header().is_some_and(is_kept) && !std::mem::replace(&mut self.file.repeats_header, true) {
            let note = "the header comes again among the rows, and is kept as data; to leave it out, pass --drop-lines";
            summary.note(note, &scene.file.source.name);
        }
        outcome
    }

    fn scene<'s>(&self, records: Records<'s>, file: &'s OpenFile, layouts: &'s [Arc<Layout>]) -> Scene<'s> {
        Scene {
            records,
            file,
            names: layouts.first().map_or(&[], |layout| &layout.fields),
            has_rows_before: self.file.rows > 0,
        }
    }

    fn check_marks(&self) -> Result<()> {
        self.file.mark_checkers.iter().try_for_each(MarkChecker::check_proofs)
    }

    /// Ends a file before its footer, because of the option `flag`.
    fn leave_file_early(&mut self, file: &OpenFile, flag: &str) -> Result<()> {
        if file.profile.rules.reading.footer_match.is_some() {
            let note = format!("--footer-match is not checked, because {flag} ends the reading before the footer");
            self.account.summary.note(&note, &file.source.name);
        }
        self.check_marks()
    }

    /// A DBF table must have the records that its header promises, deleted ones included.
    fn check_header_count(&self, file: &OpenFile) -> Result<()> {
        let (name, found) = (&file.source.name, self.file.records);
        let Some(expected) = file.profile.promised_records.filter(|&expected| expected != found) else { return Ok(()) };
        let help = if found < expected {
            "the file may have been cut short: copy it again"
        } else {
            "the program that wrote it may not have closed it"
        };
        Err(Error::bad_data(format!(
            "the header of {name} promises {}, and {found} were found",
            counted(expected, "record")
        ))
        .coded("wrong_count")
        .with_help(help))
    }

    /// The scene's records are the file's last.
    fn end_file(&mut self, scene: &Scene<'_>) -> Result<()> {
        let (file, name) = (scene.file, &scene.file.source.name);
        if self.file.ends_with_total && self.file.rows > 1 && scene.records.rules.reading.footer_lines == 0 {
            let note = "the last row looks like a total, and is kept as data; to leave it out, pass --footer-lines 1";
            self.account.summary.note(note, name);
        }
        scene.check_footer(self.file.records)?;
        self.account.summary.footer_lines += scene.records.footer().len() as u64;
        let Some((promise, expected)) = file.promise.as_ref().and_then(|promise| Some((promise, promise.records?)))
        else {
            return Ok(());
        };
        let found = self.file.records + u64::from(promise.counts_header && file.profile.has_header);
        if found != expected {
            let (manifest, expected) = (&promise.manifest, counted(expected, "record"));
            return Err(Error::bad_data(format!("{manifest} says that {name} has {expected}, and {found} were found"))
                .coded("wrong_count")
                .with_help(
                    "check that the options match the export's: its escape, its quotes, its header and its blank lines",
                ));
        }
        Ok(())
    }
}

/// Where the row with this number, from 1, starts among those of all `tables`.
fn start_of_row(number: u64, tables: &[Table<'_>]) -> Option<usize> {
    let count: usize = tables.iter().map(|table| table.records.rows().len()).sum();
    let index = usize::try_from(number).ok()?.checked_sub(1).filter(|&index| index < count)?;
    let mut starts: Vec<_> = tables.iter().flat_map(|table| table.records.rows()).map(|row| row.span().start).collect();
    Some(*starts.select_nth_unstable(index).1)
}
