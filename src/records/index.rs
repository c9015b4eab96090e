//! Turns a scan into rows: holds back the footer, drops blank and filtered lines, and finds damaged records.

use std::ops::Range;

use super::cut::{Cut, Sighting};
use super::fate::{Fate, fate, invalid_escape, is_blank, is_spacing, too_long};
use super::fault::{Fault, Problem};
use super::machine::{self, Input, Line, Scan, State, after_delimiter, raw_line_end};
use super::relay::{PAGE_FOOTER_LINE, REMOVED_LINE};
use super::rules::Rules;
use super::sniff::BOM;
use crate::options::{Dialect, Escapes, Verdict};

/// One record's raw span, without its record end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(super) start: u32,
    pub(super) end: u32,
    /// The index of its first field's end.
    pub(super) first: u32,
    pub(super) fields: u32,
}

impl Row {
    #[inline]
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// How many fields it has. It reads as null in any column beyond them.
    #[inline]
    pub fn width(self) -> usize {
        self.fields as usize
    }
}

/// A line that is no row and no error.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dropped {
    pub start: u32,
    pub end: u32,
    pub reason: DropReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DropReason {
    Blank,
    Filtered,
    PageFooter,
}

/// The extent of a record that a quote has kept open over many lines. A later line of it that opens a quote itself
/// runs just as far, so it is rejected with no second scan. Rescanning would take quadratic time.
#[derive(Clone, Copy)]
struct OpenQuote {
    end: usize,
    /// Whether the record is damaged at `end`, and not only too long.
    is_broken: bool,
}

/// What follows a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sequel {
    /// Records that are known to outnumber the footer's.
    Rows,
    Unknown,
    Nothing,
}

/// The records of a text that starts at a record start.
#[derive(Default)]
pub(super) struct Index {
    pub scan: Scan,
    /// The whole and sound records, up to a stop filter, or a fault that ends the file.
    pub rows: Vec<Row>,
    pub dropped: Vec<Dropped>,
    /// In order. Unless the job recovers from them, there is at most one.
    pub faults: Vec<Fault>,
    /// The lines that were cut from a record with a quoting or length error, by their numbers.
    cut_lines: Vec<(usize, Fault)>,
    /// How many lines are known not to need cutting.
    sound_lines: usize,
    /// How far the quote of the last line that was cut is known to stay open.
    open_quote: Option<OpenQuote>,
    pub is_stopped: bool,
    /// Where the first row that equals the header starts.
    pub repeated_header: Option<usize>,
    /// The last records that are not blank, which are the footer if the file ends here.
    pub held: Vec<Range<usize>>,
    /// Where the held and unfinished records start, or the text's length if there are none.
    pub rest: usize,
    /// The physical lines and the stored bytes before `rest`.
    pub extent: (u64, Option<u64>),
    /// The last record of each parent type.
    pub sightings: Vec<Sighting>,
    pub cut: Cut,
}

impl Index {
    pub fn clear(&mut self) {
        self.scan.clear();
        self.rows.clear();
        self.dropped.clear();
        self.held.clear();
        self.faults.clear();
        self.cut_lines.clear();
        self.sightings.clear();
        self.cut.tables.iter_mut().for_each(Vec::clear);
        (self.cut.overflow, self.open_quote) = (None, None);
        (self.sound_lines, self.is_stopped, self.repeated_header, self.rest, self.extent) =
            (0, false, None, 0, (0, Some(0)));
    }

    /// Whether nothing after this text can be read.
    pub fn ends_reading(&self, rules: &Rules) -> bool {
        self.is_stopped
            || self.faults.last().is_some_and(|fault| !rules.resumes() || fault.problem == Problem::FooterTooLong)
    }

    /// Scans what has been added to `text` since the last call.
    pub fn extend(&mut self, text: &[u8], is_final: bool, rules: &Rules) {
        // In steps, so that the ends of a record with far too many fields never pile up. It is refused by their number.
        const STEP: usize = 256 << 10;
        if let Some(frame) = rules.frame {
            return frame.scan(text, is_final, &mut self.scan);
        }
        let recovers = rules.resumes();
        loop {
            while self.cut_line_within_open_quote(text, rules) {}
            let scan = &mut self.scan;
            let (before, pending) = (scan.at, scan.fields - scan.lines.last().map_or(0, |line| line.fields));
            let is_hopeless =
                scan.ends.len() < scan.fields as usize || pending as usize > rules.reading.max_columns + 1;
            let (stop, keep_ends) = (text.len().min(scan.at + STEP), rules.keep_ends && (recovers || !is_hopeless));
            rules.scanner.scan(Input { text, stop, is_final, dialect: &rules.dialect, keep_ends }, scan);
            let is_at_end = scan.at == before || scan.at >= text.len();
            if !(recovers && self.cut_damaged_line(text, is_final, rules)) && is_at_end {
                return;
            }
        }
    }

    /// Gives up the first physical line of a record with a quoting or length error, so that scanning resumes after it.
    /// Returns whether it did, which takes that line's end to be in sight.
    fn cut_damaged_line(&mut self, text: &[u8], is_final: bool, rules: &Rules) -> bool {
        let (dialect, lines) = (&rules.dialect, self.sound_lines..self.scan.lines.len());
        let long = lines.clone().find(|&n| self.line(text, n, rules).0.len() > rules.max_record_size);
        self.sound_lines = long.unwrap_or(lines.end);
        let (fault, reach) = match long {
            Some(n) => {
                let span = self.line(text, n, rules).0;
                (Some(too_long(text, span.start, rules)), span.end)
            }
            None => (self.last_fault(text, is_final && self.scan.at >= text.len(), rules), self.scan.at),
        };
        let Some(fault) = fault else { return false };
        let Some((end, next)) =
            raw_line_end(text, fault.record, dialect).or(is_final.then_some((text.len(), text.len())))
        else {
            return false;
        };
        // All that is wrong with this line alone is that a quote in it is still open.
        let fault = match fault.at > end {
            true => Fault {
                problem: Problem::UnclosedQuote,
                at: fault.record + last_field(&text[fault.record..end], dialect).1,
                ..fault
            },
            false if matches!(fault.problem, Problem::TooLong { .. }) && end < fault.end => {
                Fault { problem: Problem::TooLong { in_quotes: true }, ..fault }
            }
            false => fault,
        };
        let is_broken = fault.problem == Problem::UnclosedQuote;
        if reach > next {
            self.open_quote = Some(OpenQuote { end: reach, is_broken });
        }
        self.cut_line(fault, end..next, rules);
        true
    }

    /// Cuts the next line if it lies within the last open quote and ends in an open quote. Returns whether it did.
    fn cut_line_within_open_quote(&mut self, text: &[u8], rules: &Rules) -> bool {
        let Some(OpenQuote { end: reach, is_broken }) = self.open_quote else { return false };
        let (start, dialect) = (self.scan.at, &rules.dialect);
        let is_at_record_start = self.scan.lines.len() == self.sound_lines && start == self.unfinished(text, rules);
        if start >= reach || !is_at_record_start || self.scan.state != State::FieldStart {
            return false;
        }
        let Some((end, next)) = raw_line_end(text, start, dialect).filter(|&(_, next)| next < reach) else {
            return false;
        };
        let line = &text[start..end];
        let is_too_long = reach - start > rules.max_record_size;
        let is_escaped = !dialect.escape.is_empty() && line.ends_with(&dialect.escape);
        if !(is_too_long || is_broken) || is_escaped || line.len() > rules.max_record_size {
            return false;
        }
        let mut scan = Scan::default();
        rules.scanner.scan(Input { is_final: false, ..Input::whole(&text[start..next], dialect, false) }, &mut scan);
        if scan.state != State::Quoted {
            // The line is a record, or is damaged by itself. It is scanned alone, so that the next can be cut too.
            let input = Input { text, stop: next, is_final: false, dialect, keep_ends: rules.keep_ends };
            rules.scanner.scan(input, &mut self.scan);
            let has_ended = self.scan.at == next && self.scan.lines.len() == self.sound_lines + 1;
            self.sound_lines += usize::from(has_ended);
            return has_ended;
        }
        let (problem, at) = match is_too_long {
            true => (Problem::TooLong { in_quotes: true }, start),
            false => (Problem::UnclosedQuote, start + last_field(line, dialect).1),
        };
        self.cut_line(Fault { problem, record: start, at, end }, end..next, rules);
        true
    }

    /// Ends the first record that is not known to be sound at `terminator`, and notes its `fault`.
    fn cut_line(&mut self, fault: Fault, terminator: Range<usize>, rules: &Rules) {
        let scan = &mut self.scan;
        scan.lines.truncate(self.sound_lines);
        scan.fields = scan.lines.last().map_or(0, |line| line.fields);
        scan.ends.truncate(scan.fields as usize);
        scan.at = terminator.start;
        scan.end_record(rules.keep_ends);
        (scan.at, scan.state) = (terminator.end, State::FieldStart);
        let end = terminator.start.min(fault.record + rules.max_record_size);
        self.cut_lines.push((self.sound_lines, Fault { end, ..fault }));
        self.sound_lines += 1;
    }

    /// Where the record that has not ended starts.
    pub fn unfinished(&self, text: &[u8], rules: &Rules) -> usize {
        self.scan.lines.last().map_or(0, |line| rules.after_record(text, line.end as usize))
    }

    /// Builds the rows, once.
    pub fn finish(&mut self, text: &[u8], sequel: Sequel, rules: &Rules) {
        let is_open = rules.frame.is_some() || self.scan.state == State::Quoted || self.scan.state.is_broken();
        if sequel == Sequel::Nothing && !is_open && self.unfinished(text, rules) < text.len() {
            self.scan.end_record(rules.keep_ends);
        }
        let last_fault = self.last_fault(text, sequel == Sequel::Nothing, rules).filter(|_| !rules.resumes());
        let may_be_footer = sequel != Sequel::Rows && last_fault.is_none();
        let lines = if may_be_footer { self.hold_back(text, rules) } else { self.scan.lines.len() };
        if rules.frame.is_some() {
            self.frame_rows(text, lines, rules)
        } else {
            self.build_rows(text, lines, rules)
        }
        if !self.ends_reading(rules) {
            let is_too_long = self.unfinished(text, rules) - self.rest > rules.max_footer_size();
            let footer =
                Fault { problem: Problem::FooterTooLong, record: self.rest, at: self.rest, end: self.rest + 256 };
            self.faults.extend(last_fault.or(is_too_long.then_some(footer)));
        }
        self.extent = (rules.count_lines(&text[..self.rest]), rules.measure.of(&text[..self.rest]));
        if rules.may_have_stray_quotes {
            self.find_ambiguous_quote(text, rules);
        }
        self.sightings = rules.cutter.as_ref().map(|cutter| cutter.sightings(text, self, rules)).unwrap_or_default();
    }

    /// Turns the first row that may be several rows with stray quotes into a fault.
    fn find_ambiguous_quote(&mut self, text: &[u8], rules: &Rules) {
        let record_count = self.rows.len() + self.dropped.len() + self.faults.len();
        let has_open_line = text[..self.rest].last().is_some_and(|byte| !b"\r\n".contains(byte));
        let line_count = self.extent.0 + u64::from(has_open_line);
        // A fault that ends the file lies beyond `rest`.
        if line_count <= record_count as u64 && self.faults.is_empty() {
            return;
        }
        let is_ambiguous = |row: &Row| rules.sampled_rows.could_be_separate_rows(&text[row.span()], rules);
        if let Some(index) = self.rows.iter().position(is_ambiguous) {
            let Range { start: record, end } = self.rows.remove(index).span();
            let first_line = text[record..end].split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
            let at = record + last_field(first_line, &rules.dialect).1;
            self.faults.push(Fault { problem: Problem::AmbiguousQuote, record, at, end });
            self.faults.sort_by_key(|fault| fault.record);
        }
    }

    /// What is wrong with the record that has not ended.
    fn last_fault(&self, text: &[u8], ends_file: bool, rules: &Rules) -> Option<Fault> {
        let (record, end) = (self.unfinished(text, rules), self.scan.at);
        if let Some(frame) = rules.frame {
            return frame.fault(text, record, ends_file).filter(|_| !rules.may_follow_records(&text[record..]));
        }
        let unclosed = || {
            let at = record + last_field(&text[record..end], &rules.dialect).1;
            Fault { problem: Problem::UnclosedQuote, record, at, end }
        };
        match self.scan.state {
            _ if end.saturating_sub(record) > rules.max_record_size => Some(too_long(text, record, rules)),
            State::TextAfterQuote => Some(Fault { problem: Problem::TextAfterQuote, record, at: end, end }),
            State::EndInQuotes => Some(unclosed()),
            State::Quoted if ends_file => Some(unclosed()),
            _ => None,
        }
    }

    /// The span of line `n`, and its number of fields.
    fn line(&self, text: &[u8], n: usize, rules: &Rules) -> (Range<usize>, usize) {
        let (line, before) = (self.scan.lines[n], n.checked_sub(1).map(|before| self.scan.lines[before]));
        let start = before.map_or(0, |before| rules.after_record(text, before.end as usize));
        (start..line.end as usize, (line.fields - before.map_or(0, |before| before.fields)) as usize)
    }

    /// Finds the records that may be the footer, and returns how many lines lie before them.
    fn hold_back(&mut self, text: &[u8], rules: &Rules) -> usize {
        let mut lines = self.scan.lines.len();
        for n in (0..lines).rev() {
            if self.held.len() == rules.reading.footer_lines {
                break;
            }
            let (span, fields) = self.line(text, n, rules);
            let raw = &text[span.clone()];
            if raw.len() > rules.max_record_size {
                break;
            } else if rules.frame.is_some()
                || !(is_blank(raw, fields, &rules.dialect)
                    || (rules.reading.is_relaid() && [REMOVED_LINE, PAGE_FOOTER_LINE].contains(&raw)))
            {
                self.held.push(span);
                lines = n;
            }
        }
        self.held.reverse();
        lines
    }

    /// Records with no line ends are never blank, and what is wrong within one is found when it is cut.
    fn frame_rows(&mut self, text: &[u8], lines: usize, rules: &Rules) {
        self.rows.reserve(lines);
        for &Line { end, .. } in &self.scan.lines[..lines] {
            let row = Row { start: self.rest as u32, end, first: 0, fields: 1 };
            match rules.judge(&text[row.span()]) {
                Verdict::Keep => self.rows.push(row),
                Verdict::Drop | Verdict::Unwanted => {
                    self.dropped.push(Dropped { start: row.start, end: row.end, reason: DropReason::Filtered })
                }
                Verdict::Stop => return self.is_stopped = true,
            }
            self.rest = end as usize;
        }
    }

    fn build_rows(&mut self, text: &[u8], lines: usize, rules: &Rules) {
        let (dialect, reading, widths) = (&rules.dialect, &*rules.reading, rules.widths());
        let is_screened = reading.filters.is_some() || reading.is_relaid() || reading.header_prefix.is_some();
        let needs_a_look = is_screened
            || dialect.escapes == Escapes::Postgres
            || rules.trailing_delimiter
            || (rules.width == 0 && rules.cutter.is_none())
            || !self.cut_lines.is_empty();
        let (delimiter, header, width) = (dialect.delimiter[0], &rules.header[..], rules.width as u32);
        let (any_width, is_stored) =
            (if rules.cutter.is_some() { *widths.end() as u32 } else { 0 }, rules.stored.is_some());
        let whole = &text[..lines.checked_sub(1).map_or(0, |last| self.scan.lines[last].end as usize)];
        let invalid_from = |from: usize| {
            rules.scanner.first_invalid_utf8(&whole[from..]).filter(|_| !is_stored).map_or(usize::MAX, |at| from + at)
        };
        let (mut start, mut first, mut invalid, mut cut_lines) =
            (0, 0, invalid_from(0), self.cut_lines.iter().peekable());
        self.rows.reserve(lines);
        for (n, &Line { end, fields }) in self.scan.lines[..lines].iter().enumerate() {
            let (row, end) = (Row { start: start as u32, end, first, fields: fields - first }, end as usize);
            let raw = &text[start..end];
            let is_usual = !needs_a_look
                && (row.fields == width || row.fields <= any_width)
                && invalid > end
                && raw.len() <= rules.max_record_size
                && raw.first().is_some_and(|&lead| {
                    let has_text = || raw.iter().any(|&byte| !is_spacing(byte) && byte != delimiter);
                    lead != delimiter && (lead > b' ' || has_text()) && lead != BOM[0] && Some(&lead) != header.first()
                });
            if is_usual {
                self.rows.push(row);
            } else {
                let fault = |problem, at| Fate::Fault(Fault { problem, record: start, at, end });
                let fate = match (cut_lines.next_if(|(line, _)| *line == n), fate(raw, row, &widths, rules)) {
                    (Some(&(_, fault)), _) => Fate::Fault(fault),
                    (None, Fate::Stop) => Fate::Stop,
                    _ if raw.len() > rules.max_record_size => Fate::Fault(too_long(text, start, rules)),
                    _ if invalid < end => fault(Problem::InvalidText, invalid),
                    (None, Fate::Row(row)) => invalid_escape(raw, dialect)
                        .map_or(Fate::Row(row), |at| fault(Problem::InvalidEscape, start + at)),
                    (None, fate) => fate,
                };
                match fate {
                    Fate::Row(row) => {
                        self.repeated_header = self
                            .repeated_header
                            .or((!raw.is_empty() && raw.strip_prefix(BOM).unwrap_or(raw) == header).then_some(start));
                        self.rows.push(row);
                    }
                    Fate::Dropped(reason) => self.dropped.push(Dropped { start: row.start, end: row.end, reason }),
                    Fate::Removed => {}
                    Fate::Stop => self.is_stopped = true,
                    Fate::Fault(fault) => self.faults.push(fault),
                }
                if self.is_stopped || (!self.faults.is_empty() && !reading.recovers()) {
                    break;
                }
                invalid = if invalid < end { invalid_from(end) } else { invalid };
            }
            (start, first) = (machine::after_record_end(text, end, dialect), fields);
        }
        self.rest = start;
    }
}

/// The number and the start of the last field of an unfinished record.
pub(super) fn last_field(record: &[u8], dialect: &Dialect) -> (usize, usize) {
    let (mut scan, mut start) = (Scan::default(), 0);
    // In steps, because only the last end is wanted and a hostile record has millions.
    for stop in (0..record.len()).step_by(4096) {
        machine::scan(Input { stop: record.len().min(stop + 4096), ..Input::whole(record, dialect, true) }, &mut scan);
        start = scan.ends.drain(..).next_back().map_or(start, |end| after_delimiter(record, end as usize, dialect));
    }
    (scan.fields as usize, start)
}
