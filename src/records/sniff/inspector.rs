//! Works down the top of a delimited file: its skipped lines, its dialect, its header and its width.

use std::sync::Arc;

use super::cell::Kind;
use super::choose::{COMMON, Choice, choose};
use super::padding::has_padded_fields;
use super::sample::{Record, Sample};
use super::sampled_rows::{SampledRows, shows_quoting};
use super::table::Table;
use super::{BOM, Hints, Profile, SAMPLE_BYTES, aligned, declared_delimiter, foreign, texts};
use crate::error::{Error, Result};
use crate::options::{Dialect, Reading, spelling};
use crate::records::machine::{Scan, raw_line_end};
use crate::records::rules::Rules;

/// If this many records leave no doubt, the rest of the sample at most has its fields counted. Most files are such, and many are small.
const FEW_RECORDS: usize = 6;
const MANY_RECORDS: usize = 4000;

/// Whether the first records are a table, and could not be a block of metadata above one.
fn is_unmistakable(table: &Table<'_>, hints: &Hints) -> bool {
    let top = &table.records[0];
    top.filled().count() > 3
        && (hints.first_file.as_ref().is_some_and(|first_file| first_file.is_header(top)) || table.has_proven_header())
}

/// Whether a table with no header may be one column of amounts such as `12,05`.
fn may_be_decimal_commas(table: &Table<'_>) -> bool {
    let is_amount =
        |row: &Record<'_>| row.width() == 2 && row.cells[1].raw.len() == 2 && Kind::of(row.raw) == Kind::Number;
    !table.has_header && table.rows().all(is_amount)
}

pub(super) struct Inspector<'a> {
    pub(super) text: &'a [u8],
    pub(super) is_whole: bool,
    pub(super) hints: Hints,
    pub(super) profile: Profile,
}

impl<'a> Inspector<'a> {
    /// The raw line at `rows_start`, and where the next starts.
    fn line(&self) -> Option<(&'a [u8], usize)> {
        let (start, length) = (self.profile.rows_start, self.text.len());
        let found = raw_line_end(self.text, start, &self.profile.rules.dialect);
        found
            .or((self.is_whole && start < length).then_some((length, length)))
            .map(|(end, next)| (&self.text[start..end], next))
    }

    fn skip_to(&mut self, start: usize) {
        while let Some((_, next)) = self.line().filter(|&(_, next)| next <= start) {
            (self.profile.rows_start, self.profile.skipped_lines) = (next, self.profile.skipped_lines + 1);
        }
        self.profile.first_record = self.profile.rows_start;
    }

    /// Azure's cost exports have a second byte-order mark before their first row.
    fn skip_bom(&mut self) {
        self.profile.rows_start += if self.text[self.profile.rows_start..].starts_with(BOM) { BOM.len() } else { 0 };
    }

    fn note(&mut self, note: impl Into<String>) {
        self.profile.notes.push(note.into());
    }

    /// Returns whether there was enough text.
    pub(super) fn run(&mut self) -> Result<bool> {
        let base = self.profile.rules.clone();
        let reading = &*base.reading;
        self.skip_bom();
        self.check_text()?;
        for _ in 0..reading.skip_lines.unwrap_or(0) {
            let Some((_, next)) = self.line() else { return Ok(self.is_whole) };
            self.skip_to(next);
        }
        let mut given = reading.given.delimiter.then(|| base.dialect.clone());
        if let Some((mark, next)) = self.line().and_then(|(line, next)| Some((declared_delimiter(line)?, next))) {
            let declared = Dialect { delimiter: mark.into(), ..base.dialect.clone() };
            given = given.or(declared.check().is_ok().then_some(declared));
            self.skip_to(next);
        }
        let prefixed = match &reading.header_prefix {
            Some(prefix) => match self.find_prefixed(prefix)? {
                None => return Ok(self.is_whole),
                names => names,
            },
            None => None,
        };

        let (start, hints) = (self.profile.rows_start, self.hints.clone());
        let end = self.text.len().min(start + SAMPLE_BYTES);
        if !self.is_whole && end < start + SAMPLE_BYTES && start > SAMPLE_BYTES / 2 {
            return Ok(false);
        }
        let (text, is_whole) = (self.text, self.is_whole);
        let sample = |end, max_records| Sample {
            text: &text[..end],
            start,
            is_whole: is_whole && end == text.len(),
            max_records,
            rules: &base,
        };
        let mut choice = choose(sample(end, FEW_RECORDS), given.clone(), &hints).ok().flatten();
        let needs_all = reading.keep_extra_columns || reading.footer_lines > 0 || reading.header_lines > 1;
        if needs_all
            || !choice.as_ref().is_some_and(|choice| {
                choice.is_clear
                    && !choice.table.rows().all(Record::ends_empty)
                    && (is_unmistakable(&choice.table, &hints)
                        || sample(end, 0).is_uniform(&choice.dialect, choice.table.width))
            })
        {
            choice = choose(sample(end, MANY_RECORDS), given.clone(), &hints)?;
        }
        // A header that is longer than the sample.
        let is_short = |choice: &Choice<'_>| {
            let table = &choice.table;
            table.records.len() < table.first + reading.header_lines || table.records[table.first].is_damaged
        };
        if choice.as_ref().is_none_or(is_short) && !(self.is_whole && end == self.text.len()) {
            let max_records = if choice.is_some() { usize::MAX } else { MANY_RECORDS };
            choice = choose(sample(self.text.len(), max_records), given.clone(), &hints)?;
            let lacks_lines =
                |choice: &Choice<'_>| choice.table.records.len() < choice.table.first + reading.header_lines;
            if !self.is_whole && choice.as_ref().is_none_or(lacks_lines) {
                self.profile.rules.dialect = given.unwrap_or(base.dialect);
                return Ok(false);
            }
        }

        if let Some(choice) = &choice {
            self.profile.has_records = true;
            self.adopt_dialect(choice, given.is_some());
        }
        match (prefixed, &choice) {
            (Some(line), _) => self.name_by_prefixed(line, choice.as_ref(), &base),
            (None, Some(choice)) => {
                check_title(&choice.table, reading, |offset| base.count_lines(&self.text[..offset]))?;
                self.name_by_table(choice);
            }
            (None, None) => {}
        }
        self.settle_width(choice.as_ref())?;
        if let Some(choice) = &choice {
            self.detect_padding(choice);
            self.keep_sampled_rows(choice, sample(end, 0));
        }
        if given.is_none() && (self.profile.names.len() == 1 || self.profile.rules.dialect.delimiter == b" ") {
            self.look_for_widths(start..end);
        }
        Ok(true)
    }

    fn detect_padding(&mut self, choice: &Choice<'_>) {
        let rules = &mut self.profile.rules;
        if !rules.reading.given.skip_space
            && self.hints.header.is_none()
            && has_padded_fields(&choice.table, &choice.dialect)
        {
            // Trimming needs the fields' ends, even in a count.
            (self.profile.has_padded_fields, rules.keep_ends) = (true, true);
            self.note("the spaces around each delimiter are trimmed; to keep them, pass --no-skip-space");
        }
    }

    /// Keeps the rows against which a record of several lines, or a footer, is compared.
    fn keep_sampled_rows(&mut self, choice: &Choice<'_>, sample: Sample<'_>) {
        let (rules, dialect) = (&mut self.profile.rules, &choice.dialect);
        rules.may_have_stray_quotes = !rules.reading.given.quote
            && dialect.record_end.is_empty()
            && !self.hints.has_no_blank_lines
            && !shows_quoting(Sample { start: self.profile.first_record, ..sample }, dialect, rules.width);
        if rules.may_have_stray_quotes || rules.reading.footer_lines > 0 {
            let rows = choice.table.rows().filter(|row| !row.is_damaged && row.span.start >= self.profile.rows_start);
            rules.sampled_rows = Arc::new(SampledRows::new(rows.map(|row| row.raw)));
        }
    }

    fn look_for_widths(&mut self, sample: std::ops::Range<usize>) {
        let mut lines: Vec<_> =
            self.text[sample].split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty()).take(1000).collect();
        lines.truncate(
            lines.len().saturating_sub(usize::from(!self.is_whole) + self.profile.rules.reading.footer_lines),
        );
        self.profile.aligned =
            aligned(lines.iter().copied(), &self.profile.rules).filter(|found| found.is_padded && lines.len() > 1);
        if self.profile.aligned.is_some() {
            self.note("the blanks of the lines are aligned; if the fields have fixed widths, pass --widths auto");
        }
    }

    /// Refuses a text that plainly is not what the options say.
    fn check_text(&self) -> Result<()> {
        foreign::refuse(&self.text[self.profile.rows_start..], &self.profile.rules.reading)?;
        let start = &self.text[..self.text.len().min(200)];
        let line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let (dialect, nuls) = (&self.profile.rules.dialect, |parity| {
            line.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count()
        });
        if nuls(0).max(nuls(1)) > (line.len() / 4).max(1)
            && !dialect.delimiter.contains(&0)
            && !dialect.record_end.contains(&0)
        {
            let order = if nuls(0) > nuls(1) { "be" } else { "le" };
            return Err(Error::bad_data("the first line has NUL bytes all through it")
                .with_help(format!("if the file is UTF-16 with no byte-order mark, pass --encoding utf-16{order}")));
        }
        let sample = &self.text[..self.text.len().min(SAMPLE_BYTES)];
        let ends_in_breaks = dialect.record_end.iter().any(|byte| b"\r\n".contains(byte));
        if ends_in_breaks
            && raw_line_end(sample, 0, dialect).is_none()
            && sample
                .trim_ascii_end()
                .split(|byte| dialect.quote.last() == Some(byte))
                .step_by(2)
                .any(|unquoted| self.profile.rules.scanner.count_breaks(unquoted) > 0)
            && self.is_whole
        {
            return Err(Error::bad_data(format!(
                "the file has line breaks, and no '{}'",
                spelling(&dialect.record_end)
            ))
            .with_help("pass --record-end any, or the record end that it has"));
        }
        Ok(())
    }

    /// Skips to the line after the one that has the header's prefix, and returns the rest of that one.
    fn find_prefixed(&mut self, prefix: &str) -> Result<Option<&'a [u8]>> {
        while let Some((line, next)) = self.line() {
            if let Some(names) = line.strip_prefix(prefix.as_bytes()) {
                (self.profile.rows_start, self.profile.rules.header) = (next, line.to_vec());
                (self.profile.has_header, self.profile.header_prefix) = (true, Some(prefix.to_owned()));
                let words = String::from_utf8_lossy(names).split_whitespace().map(str::to_owned).collect();
                self.hints = Hints { names: Some(words), header: Some(false), ..Hints::default() };
                return Ok(Some(names));
            }
            // Only lines with the same mark may be passed over, so that no row is.
            if !line.trim_ascii().is_empty() && line.first() != prefix.as_bytes().first() {
                return Err(Error::bad_data(format!("a line comes before any that starts with '{prefix}'"))
                    .with_help("check --header-prefix, or pass --skip-lines"));
            }
            self.skip_to(next);
        }
        Ok(None)
    }

    fn adopt_dialect(&mut self, choice: &Choice<'_>, is_delimiter_given: bool) {
        let dialect = &choice.dialect;
        let base = std::mem::replace(&mut self.profile.rules.dialect, dialect.clone());
        if !is_delimiter_given && choice.table.width == 1 && dialect.delimiter == b";" {
            self.note("the commas are taken to be within one column of numbers; if they separate fields, pass --delimiter ','");
        } else if !is_delimiter_given && dialect.delimiter == b"," && may_be_decimal_commas(&choice.table) {
            self.note("the commas are taken to separate fields; if they are decimal marks, pass --delimiter ';'");
        } else if !is_delimiter_given && !COMMON.iter().any(|mark| mark.as_bytes() == dialect.delimiter) {
            let mark = spelling(&dialect.delimiter);
            self.note(format!(
                "fields are taken to be parted by '{mark}'; if there is one column, pass --delimiter ','"
            ));
        }
        if dialect.skip_space != base.skip_space {
            self.note("the space after every delimiter is skipped; to keep it, pass --no-skip-space");
        }
        if dialect.quote != base.quote {
            self.note("single quotes are taken to enclose fields; if they are text, pass --quote '\"'");
        }
        if dialect.escape != base.escape {
            self.note("a backslash is taken to escape the mark after it; if it is text, pass --escape none");
        }
    }

    /// The names are parted as the rows' fields are or, as in web logs, by spaces.
    fn name_by_prefixed(&mut self, line: &[u8], choice: Option<&Choice<'_>>, base: &Rules) {
        let sample = Sample { text: line.trim_ascii_start(), start: 0, is_whole: true, max_records: 1, rules: base };
        let cells = sample.record(0, &self.profile.rules.dialect, &mut Scan::default()).map(|record| texts(&record));
        let is_one_column = choice.is_some_and(|choice| choice.table.width == 1);
        self.profile.names =
            cells.filter(|cells| cells.len() > 1 || is_one_column).or(self.hints.names.take()).unwrap_or_default();
        self.hints.names = None;
    }

    fn name_by_table(&mut self, choice: &Choice<'_>) {
        let (table, reading) = (&choice.table, self.profile.rules.reading.clone());
        let first = &table.records[table.first];
        if table.first > 0 {
            let before = self.profile.skipped_lines;
            self.skip_to(first.span.start);
            let lines = match self.profile.skipped_lines - before {
                1 => "line is".to_owned(),
                count => format!("{count} lines are"),
            };
            self.note(format!(
                "the first {lines} skipped as a title or comments; to choose for yourself, pass --skip-lines"
            ));
        }
        if !table.has_header {
            let width = table.rows().next().filter(|row| !row.is_damaged).map_or(0, Record::width);
            self.profile.names = vec![String::new(); if table.rows().next().is_some() { width } else { first.width() }];
            if reading.header.or(self.hints.header).is_none() {
                self.profile.has_sniffed_no_header = true;
                self.note("the first row is taken for data, not for names; if it is a header, pass --header");
            }
            return;
        }

        let lines = &table.records[table.first..table.records.len().min(table.first + reading.header_lines)];
        self.skip_to(first.span.start);
        self.profile.has_header = true;
        if lines.iter().any(|line| {
            line.is_damaged || str::from_utf8(line.raw).is_err() || line.raw.len() > self.profile.rules.max_record_size
        }) {
            return;
        }
        let mut names = vec![String::new(); lines.iter().map(Record::width).max().unwrap_or(0)];
        for (name, text) in lines.iter().flat_map(|line| texts(line).into_iter().enumerate()) {
            let name = &mut names[name];
            *name += if name.is_empty() || text.trim().is_empty() { "" } else { " " };
            *name += text.trim();
        }
        let mark = table.header_mark.map(String::from_utf8_lossy).filter(|_| !names[0].starts_with("# of "));
        if let Some(mark) = mark.filter(|_| !first.cells[0].is_quoted) {
            names[0] = names[0].trim_start_matches(&*mark).to_owned();
            self.note(format!(
                "the line that starts with {mark} is taken for the header; if it is a comment, pass --skip-lines"
            ));
            self.profile.header_prefix = Some(mark.into_owned());
        } else if reading.header.is_none() && reading.names.is_some() {
            self.note(
                "the first row is taken for a header, and its names are replaced; if it is data, pass --no-header",
            );
        } else if reading.header.or(self.hints.header).is_none() && table.has_assumed_header(&self.hints) {
            self.profile.has_assumed_header = true;
            let line = self.profile.skipped_lines + 1;
            self.note(format!(
                "line {line} is taken for the header, though it may be a row; if it is data, pass --no-header"
            ));
        } else if reading.header.is_none() && table.has_doubtful_header() {
            self.note("the first row is taken for a header, though it has numbers; if it is data, pass --no-header");
        }
        if table.has_row_names {
            names.insert(0, String::new());
            self.note("the first column is taken for row names, which the header has no name for; if the last column is the unnamed one, pass --keep-extra-columns");
        }
        if reading.skip_lines.is_none() && names.len() > 2 && names[1..].iter().all(String::is_empty) {
            self.note("the header has only one name; if it is a title, pass --skip-lines");
        }
        if reading.header_lines == 1 && table.has_units_row() {
            self.note("the first row has no numbers, and is kept as data; if it holds units, pass --header-lines 2, and if it is the header, --skip-lines");
        }
        (self.profile.names, self.profile.rules.header) = (names, first.raw.to_vec());
        self.profile.rows_start = lines[lines.len() - 1].next;
        if let Some(index) = table.rule_line {
            self.profile.rows_start = table.records[index].next;
            self.note("the line of dashes under the header is skipped; if it is a row, pass --header-lines 1");
        }
        self.skip_bom();
    }

    /// Settles the trailing delimiter, the given names and any extra columns.
    fn settle_width(&mut self, choice: Option<&Choice<'_>>) -> Result<()> {
        let reading = self.profile.rules.reading.clone();
        let given = reading.names.as_ref().or(self.hints.names.as_ref()).cloned();
        let skipped = usize::from(self.profile.has_header) * (reading.header_lines - 1);
        let rows =
            || choice.into_iter().flat_map(|choice| choice.table.rows().skip(skipped)).filter(|row| !row.is_damaged);
        let names = &mut self.profile.names;
        if names.is_empty() && (choice.is_some() || given.is_none()) {
            return Ok(());
        }

        let surely_named = if self.profile.has_header { 1 } else { reading.positional_names.len().max(1) };
        let ends_unnamed = names.len() > surely_named && names.last().is_some_and(|name| name.trim().is_empty());
        let named = given.as_ref().map_or(names.len() - usize::from(ends_unnamed).min(names.len()), Vec::len);
        let (one_more, exact) =
            (rows().filter(|row| row.width() == named + 1).count(), rows().filter(|row| row.width() == named).count());
        // A part whose last column is all null looks as if it had a trailing delimiter.
        let is_last_column_null = self.hints.first_file.as_ref().is_some_and(|first_file| {
            !self.profile.has_header && !first_file.has_trailing_delimiter && first_file.field_count == named + 1
        });
        let is_trailing = reading.trailing_delimiter.unwrap_or_else(|| {
            one_more > exact
                && !is_last_column_null
                && rows().all(|row| row.width() != named + 1 || row.ends_empty())
                && !reading.keep_extra_columns
        });
        if is_trailing && reading.trailing_delimiter.is_none() {
            let note = "every row ends with a delimiter, and the empty field after it is dropped; to keep it, pass --no-trailing-delimiter";
            self.profile.notes.push(note.into());
        }
        // Or only the header ends with a delimiter.
        let is_header_trailing =
            self.profile.has_header && exact >= one_more && reading.trailing_delimiter != Some(false);
        if ends_unnamed && (is_trailing || is_header_trailing) {
            names.pop();
        }
        if let Some(given) = given {
            *names = given;
        } else if !self.profile.has_header {
            names.resize(names.len().max(reading.positional_names.len()), String::new());
            names[..reading.positional_names.len()].clone_from_slice(&reading.positional_names);
        }
        if reading.keep_extra_columns {
            let widest = rows().map(|row| row.width() - usize::from(is_trailing)).max().unwrap_or(0);
            names.resize(names.len().max(widest), String::new());
        }
        if names.len() > reading.max_columns {
            return Err(Error::bad_data(format!("this file has more than {} columns", reading.max_columns))
                .with_help("if its line ends are as they should be, raise --max-columns"));
        }
        self.profile.rules.trailing_delimiter = is_trailing;
        self.profile.rules.width = names.len() + usize::from(is_trailing);
        Ok(())
    }
}

/// The first of several header lines often has few cells, as a title has. A wrong guess would take a row for names.
fn check_title(table: &Table<'_>, reading: &Reading, count_lines_above: impl Fn(usize) -> u64) -> Result<()> {
    if let Some(rival) = table.rival_header {
        let [first, rival] = [table.first, rival].map(|index| count_lines_above(table.records[index].span.start));
        return Err(Error::bad_data(format!(
            "the header could equally be line {} or, below a title, line {}",
            first + 1,
            rival + 1
        ))
        .coded("ambiguous_header")
        .with_help(format!("pass --skip-lines {first} or --skip-lines {rival}")));
    }
    let is_as_wide = table.first.checked_sub(1).is_some_and(|above| table.records[above].width() == table.width);
    let last = table.records.get(table.first + reading.header_lines - 1).filter(|_| table.first > 0);
    let ends_in_values = last.is_some_and(|last| last.filled().any(|cell| cell.kind().is_typed()));
    if reading.header_lines > 1 && (is_as_wide || ends_in_values) && !table.has_units_row() {
        return Err(Error::bad_data("a line with few cells may be a title, or the first of the header's lines")
            .coded("ambiguous_header")
            .with_help("pass --skip-lines with the number of lines above the header, which may be 0"));
    }
    Ok(())
}
