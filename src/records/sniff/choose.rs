//! Chooses the parts of a dialect that the user did not give.
//!
//! Each candidate is read into a [`Table`]. Those that fit about equally well are ranked by clean quoting, by typed
//! columns, by how many cells look like whole values, then by exact fit and width.

use super::Hints;
use super::cell::Kind;
use super::compound;
use super::padding::is_consistently_spaced;
use super::sample::{Record, Sample};
use super::table::Table;
use crate::error::{Error, Result};
use crate::options::{Dialect, spelling};

/// Control characters are in no ordinary text, so they need no more evidence than a comma.
pub(super) const COMMON: [&str; 6] = [",", ";", "\t", "|", "\x01", "\x1F"];
const RARE: [&str; 8] = ["^", "~", "¦", "§", "¬", "#", ":", " "];

pub(super) struct Choice<'a> {
    pub dialect: Dialect,
    pub table: Table<'a>,
    /// Whether nothing competed and everything fitted, so that more records would not change it.
    pub is_clear: bool,
}

struct Chooser<'a> {
    sample: Sample<'a>,
    hints: &'a Hints,
}

/// `None` if the sample has no record.
pub(super) fn choose<'a>(sample: Sample<'a>, given: Option<Dialect>, hints: &'a Hints) -> Result<Option<Choice<'a>>> {
    let chooser = Chooser { sample, hints };
    if let Some(dialect) = given {
        return Ok(chooser.refined(dialect));
    }
    let Some(first_file) = hints.first_file.as_ref().filter(|first_file| first_file.field_count > 1) else {
        return chooser.choose_by_own_evidence();
    };
    let has_same_width = |choice: &Choice<'_>| choice.table.width == first_file.field_count;
    let inherited = chooser.read_with(first_file.delimiter.as_bytes());
    let inherited = inherited.filter(|choice| has_same_width(choice) && choice.table.misfit() == 0.0);
    // No evidence overrules the first file's header above rows that fit it.
    if inherited.as_ref().is_some_and(|choice| first_file.is_header(&choice.table.records[choice.table.first])) {
        return Ok(inherited);
    }
    match (chooser.choose_by_own_evidence(), inherited) {
        (Ok(own), _) if own.as_ref().is_none_or(has_same_width) => Ok(own),
        (_, Some(inherited)) => Ok(Some(inherited.into_unclear())),
        (own, None) => own,
    }
}

impl Choice<'_> {
    fn into_unclear(self) -> Self {
        Self { is_clear: false, ..self }
    }

    fn fits(&self) -> bool {
        self.table.misfit() <= tolerance(&self.table)
    }
}

impl<'a> Chooser<'a> {
    fn choose_by_own_evidence(&self) -> Result<Option<Choice<'a>>> {
        let (sample, base) = (self.sample, &self.sample.rules.dialect);
        let seen =
            &sample.text[sample.start..sample.text.len().min(sample.start + sample.max_records.saturating_mul(256))];
        let read_present = |marks: &[&str]| -> Vec<Choice<'a>> {
            let present = marks.iter().filter(|mark| memchr::memmem::find(seen, mark.as_bytes()).is_some());
            present.filter_map(|mark| self.read_with(mark.as_bytes())).collect()
        };
        if let Some(choice) = self.read_as_decimal_commas(seen) {
            return Ok(Some(choice));
        }

        let mut likely = read_present(&COMMON);
        likely.retain(|choice| is_likely(&choice.table));
        if let Some(log) = self.read_as_quoted_log(seen) {
            let cells = || log.table.get_kept_records().flat_map(|record| &record.cells);
            let occurs_unquoted = |mark: &[u8]| cells().any(|cell| !cell.is_quoted && cell.raw.contains(&mark[0]));
            if !likely.iter().any(|choice| occurs_unquoted(&choice.dialect.delimiter)) {
                return Ok(Some(log));
            }
        }
        if let Some(choice) = self.read_with_compound(seen, &likely) {
            return Ok(Some(choice));
        }
        if !likely.iter().any(Choice::fits) {
            likely.extend(read_present(&RARE).into_iter().filter(|choice| is_strong(choice, self.hints)));
        }
        let is_alone = likely.len() == 1;
        match best(likely)? {
            Some(choice) if is_doubled(&choice) => {
                let dialect = Dialect { delimiter: choice.dialect.delimiter.repeat(2), ..choice.dialect };
                Ok(self.read(dialect).map(Choice::into_unclear))
            }
            Some(choice) => Ok(Some(Choice { is_clear: choice.is_clear && is_alone, ..choice })),
            None => {
                base.check()?;
                Ok(self.refined(base.clone()).map(Choice::into_unclear))
            }
        }
    }

    fn read_with(&self, delimiter: &[u8]) -> Option<Choice<'a>> {
        let dialect = Dialect { delimiter: delimiter.into(), ..self.sample.rules.dialect.clone() };
        dialect.check().ok()?;
        self.refined(dialect)
    }

    /// One column of numbers such as `1,50` under a header that has no comma. It is read as a semicolon file.
    fn read_as_decimal_commas(&self, seen: &[u8]) -> Option<Choice<'a>> {
        let first_line = seen.split(|byte| b"\r\n".contains(byte)).next()?;
        if first_line.contains(&b',') || first_line.iter().any(|byte| b";\t|".contains(byte)) {
            return None;
        }
        let choice = self.read_with(b";")?;
        let has_comma = |row: &&Record<'_>| !row.cells[0].is_quoted && row.raw.contains(&b',');
        let is_number = |row: &Record<'_>| row.width() == 1 && row.cells[0].kind() == Kind::Number;
        let with_commas = || choice.table.rows().filter(has_comma);
        let has_plain_header = choice.table.has_header && !has_comma(&&choice.table.records[choice.table.first]);
        let is_one_column = has_plain_header && with_commas().next().is_some() && with_commas().all(is_number);
        is_one_column.then(|| choice.into_unclear())
    }

    /// A log whose fields are separated by spaces, and quoted where they hold one.
    fn read_as_quoted_log(&self, seen: &[u8]) -> Option<Choice<'a>> {
        const MIN_WIDTH: usize = 4;
        memchr::memmem::find(&seen[..seen.len().min(4096)], b" \"")?;
        let choice = self.read_with(b" ")?;
        let (table, row_count) = (&choice.table, choice.table.rows().count());
        let is_log_row =
            |row: &&Record<'_>| !row.is_damaged && row.cells.iter().any(|cell| cell.is_quoted) && row.has_typed_cell();
        let is_log = table.width >= MIN_WIDTH
            && table.misfit() <= tolerance(table) - 1.0
            && 2 * table.rows().filter(is_log_row).count() > row_count
            && stray_quotes(&choice) <= row_count / 10;
        is_log.then(|| choice.into_unclear())
    }

    /// The reading with a delimiter of several characters, unless one of `others` that is no part of it fits.
    fn read_with_compound(&self, seen: &[u8], others: &[Choice<'a>]) -> Option<Choice<'a>> {
        let delimiter = compound::find_candidate(seen)?;
        let choice = self.read_with(delimiter)?;
        let (table, misfit) = (&choice.table, choice.table.misfit());
        let has_rival = others.iter().any(|other| match delimiter.contains(&other.dialect.delimiter[0]) {
            true => other.table.misfit() < misfit,
            false => (other.table.misfit(), table.typed_columns()) <= (misfit, other.table.typed_columns()),
        });
        // Two columns of text may be one column of names such as `std::vector`.
        let is_table = table.width > 2
            || table.typed_columns() > 0
            || table.records[table.first].reads_as_names()
            || delimiter.iter().any(|&byte| byte != b':');
        let is_chosen =
            table.width > 1 && choice.fits() && !has_rival && is_table && compound::leaves_no_signs(table, delimiter);
        is_chosen.then(|| choice.into_unclear())
    }
}

/// Whether fields are parted by `||`, so that every second one has neither a name nor any value.
fn is_doubled(choice: &Choice<'_>) -> bool {
    let table = &choice.table;
    let has_gaps = |record: &Record<'_>| record.cells.iter().skip(1).step_by(2).all(|cell| cell.raw.is_empty());
    choice.dialect.delimiter == b"|"
        && table.has_header
        && table.width > 2
        && table.records[table.first..].iter().all(has_gaps)
}

/// The misfit that one bad row, or a few among many, account for.
fn tolerance(table: &Table<'_>) -> f64 {
    (table.records.len() as f64 / 10.0).max(1.0)
}

fn is_likely(table: &Table<'_>) -> bool {
    let rows = table.rows().count();
    let fitting = table.rows().filter(|row| row.width() == table.width).count();
    let first = &table.records[table.first];
    first.width() > 1 || (table.width > 1 && 5 * fitting >= 4 * rows && !first.reads_as_names())
}

/// A rare mark must fit, and must also cut out values that the whole lines are not.
fn is_strong(choice: &Choice<'_>, hints: &Hints) -> bool {
    let (table, rows) = (&choice.table, choice.table.rows().count());
    let quoted =
        table.rows().filter(|row| !row.is_damaged && row.cells.iter().skip(1).any(|cell| cell.is_quoted)).count();
    // Quotes that it parts cleanly from their neighbours, row after row, speak for it even if the rows are ragged.
    if rows > 2 && 2 * quoted > rows && stray_quotes(choice) <= rows / 10 {
        return true;
    } else if table.width < 2 || table.misfit() > tolerance(table) - 1.0 + 0.5 * table.titles().min(2) as f64 {
        return false;
    }
    let typed = table.typed_columns();
    let is_proven = table.has_proven_header() || typed == table.width || (typed > 0 && table.width > 3);
    match &choice.dialect.delimiter[..] {
        _ if hints.names.as_ref().is_some_and(|names| names.len() == table.width) => true,
        _ if rows > 0 && 2 * table.rows().filter(|row| Kind::of(row.raw).is_typed()).count() > rows => false,
        _ if table.has_row_names => true,
        b" " | b":" => table.records.len() > 2 && (quoted > 0 || (is_proven && !is_one_code(table))),
        // Text such as `Order #1001` and `C#` holds this sign too.
        b"#" => {
            let is_named = table.has_header && table.records[table.first].reads_as_names();
            table.records.len() > 1 && (is_named || ((is_proven || table.width > 2) && !is_one_code(table)))
        }
        _ => table.records.len() > 1,
    }
}

/// Whether each row is more likely one code than several values: `INV 1001`, or digits in groups as a phone's are.
fn is_one_code(table: &Table<'_>) -> bool {
    let Some(first) = table.rows().next() else { return false };
    let is_group = |raw: &[u8]| raw.len() > 1 && raw.iter().all(u8::is_ascii_digit);
    let is_grouped = |row: &Record<'_>| {
        row.cells.iter().zip(&first.cells).all(|(cell, above)| is_group(cell.raw) && cell.raw.len() == above.raw.len())
    };
    let has_one_prefix =
        first.cells[0].kind() == Kind::Text && table.rows().all(|row| row.cells[0].raw == first.cells[0].raw);
    (table.width == 2 && has_one_prefix) || (!table.has_header && table.rows().all(is_grouped))
}

/// What a choice costs by one measure, and how much more than the least it may cost and still be in the running.
type Criterion = (fn(&Choice<'_>) -> f64, f64);

fn best(mut choices: Vec<Choice<'_>>) -> Result<Option<Choice<'_>>> {
    // No line is called a title while another delimiter makes it part of a faultless table.
    if choices.iter().any(|choice| choice.table.misfit() == 0.0) {
        choices.retain(|choice| choice.table.titles() == 0);
    }
    let slack = choices.first().map_or(0.0, |choice| tolerance(&choice.table));
    let criteria: [Criterion; 7] = [
        (|choice| choice.table.misfit(), slack),
        (|choice| stray_quotes(choice) as f64, 2.0),
        (rows_with_tabs_inside, 0.5),
        (|choice| -(choice.table.typed_columns() as f64), 0.0),
        (|choice| -whole_values(choice), 0.02),
        (|choice| choice.table.misfit(), 0.0),
        (|choice| -(choice.table.width as f64), 0.0),
    ];
    for (cost, slack) in criteria {
        if choices.len() > 1 {
            let least = choices.iter().map(cost).fold(f64::INFINITY, f64::min);
            choices.retain(|choice| cost(choice) <= least + slack);
        }
    }
    if let [one, other, ..] = &choices[..] {
        let (one, other) = (spelling(&one.dialect.delimiter), spelling(&other.dialect.delimiter));
        return Err(Error::bad_data(format!("the delimiter could equally be '{one}' or '{other}'"))
            .coded("ambiguous_delimiter")
            .with_help(format!("pass --delimiter '{one}' or --delimiter '{other}'")));
    }
    Ok(choices.pop())
}

/// How many cells have a quote at an end, and are not properly quoted.
fn stray_quotes(choice: &Choice<'_>) -> usize {
    let quote = &choice.dialect.quote;
    let cells = choice.table.records[choice.table.first..].iter().flat_map(|record| &record.cells);
    let is_stray =
        |raw: &[u8]| !quote.is_empty() && (raw.trim_ascii().starts_with(quote) || raw.trim_ascii().ends_with(quote));
    cells.filter(|cell| !cell.is_quoted && is_stray(cell.raw)).count()
}

/// The share of rows with a tab in an unquoted value, where people hardly ever type one.
fn rows_with_tabs_inside(choice: &Choice<'_>) -> f64 {
    let has_tab =
        |row: &&Record<'_>| row.cells.iter().any(|cell| !cell.is_quoted && cell.raw.trim_ascii().contains(&b'\t'));
    choice.table.rows().filter(has_tab).count() as f64 / choice.table.rows().count().max(1) as f64
}

/// The share of cells that do not look like several values: those that are typed, quoted, or free of other delimiters.
fn whole_values(choice: &Choice<'_>) -> f64 {
    let cells = || choice.table.records[choice.table.first..].iter().flat_map(|record| &record.cells);
    let score = |cell: &super::sample::Cell<'_>| {
        // Prose has a space after its commas and semicolons, and a list of fields seldom has.
        let mut marks = cell.raw.iter().enumerate().filter(|(_, byte)| b",;\t|".contains(byte));
        match cell.kind().is_typed() || cell.is_quoted || marks.clone().next().is_none() {
            true if cell.raw.starts_with(b" ") => 0.7,
            true => 1.0,
            false if marks.all(|(at, &byte)| byte != b'\t' && cell.raw.get(at + 1) == Some(&b' ')) => 0.8,
            false => 0.0,
        }
    };
    cells().map(score).sum::<f64>() / cells().count().max(1) as f64
}

impl<'a> Chooser<'a> {
    fn read(&self, dialect: Dialect) -> Option<Choice<'a>> {
        let table = Table::find(self.sample.read(&dialect), &dialect, &self.sample.rules.reading, self.hints)?;
        Some(Choice {
            is_clear: table.first == 0
                && table.records[0].comment_mark().is_none()
                && table.has_header
                && table.rival_header.is_none()
                && table.misfit() == 0.0
                && !table.has_assumed_header(self.hints),
            dialect,
            table,
        })
    }

    /// The best reading with this delimiter: with a space after it, another quote or an escape, if those are called for.
    fn refined(&self, dialect: Dialect) -> Option<Choice<'a>> {
        let given = self.sample.rules.reading.given;
        let mut choice = self.read(dialect)?;
        let cells = || choice.table.records.iter().map(|record| &record.cells);
        let is_after_space = |cell: &super::sample::Cell<'_>| cell.raw.starts_with(b" ");
        let may_be_spaced =
            choice.table.misfit() > 0.0 || cells().any(|cells| cells.iter().skip(1).any(is_after_space));
        let is_damaged = choice.table.records.iter().any(|record| record.is_damaged);
        let may_be_single_quoted = cells().flatten().any(|cell| cell.raw.trim_ascii_start().starts_with(b"'"));
        let has_backslash = memchr::memchr(b'\\', self.sample.text).is_some();
        let mut consider =
            |is_open: bool, change: fn(&mut Dialect), is_better: &dyn Fn(&Choice<'a>, &Choice<'a>) -> bool| {
                let mut dialect = choice.dialect.clone();
                change(&mut dialect);
                let is_clear = choice.is_clear && !is_open;
                let other = Some(dialect)
                    .filter(|dialect| is_open && dialect.check().is_ok())
                    .and_then(|dialect| self.read(dialect));
                if let Some(other) = other.filter(|other| is_better(&choice, other)) {
                    choice = other;
                }
                choice.is_clear = is_clear;
            };
        // A space after a closing quote is damage, unless it belongs to the delimiter.
        let pad_delimiter = |dialect: &mut Dialect| dialect.delimiter = [b" ", &dialect.delimiter[..], b" "].concat();
        consider(!given.delimiter && !given.skip_space && is_damaged, pad_delimiter, &|plain, padded| {
            padded.table.width > 1 && padded.table.misfit() == 0.0 && plain.table.misfit() > 0.0
        });
        consider(!given.skip_space && may_be_spaced, |dialect| dialect.skip_space = true, &always_spaced);
        consider(
            !given.skip_space && !given.quote && may_be_spaced && may_be_single_quoted,
            |dialect| (dialect.skip_space, dialect.quote) = (true, b"'".into()),
            &|plain, spaced| always_spaced(plain, spaced) && needs_single_quotes(plain, spaced),
        );
        consider(!given.quote && may_be_single_quoted, |dialect| dialect.quote = b"'".into(), &needs_single_quotes);
        consider(!given.escape && has_backslash, |dialect| dialect.escape = b"\\".into(), &needs_escape);
        Some(choice)
    }
}

fn always_spaced(plain: &Choice<'_>, spaced: &Choice<'_>) -> bool {
    spaced.table.misfit() <= plain.table.misfit() && is_consistently_spaced(&spaced.table)
}

fn needs_single_quotes(double: &Choice<'_>, single: &Choice<'_>) -> bool {
    let quoted = |choice: &Choice<'_>| {
        choice.table.records.iter().filter(|record| record.cells.iter().any(|cell| cell.is_quoted)).count()
    };
    let (records, gain) = (single.table.records.len(), double.table.misfit() - single.table.misfit());
    let joins_no_lines = records >= double.table.records.len() || gain > 0.0;
    quoted(single) > quoted(double).max(1)
        && (gain > 1.0 || (gain >= 0.0 && joins_no_lines && 2 * quoted(single) >= records))
}

/// Only where the plain reading fails on several records, and on most that have a backslash before a mark.
fn needs_escape(plain: &Choice<'_>, escaped: &Choice<'_>) -> bool {
    let dialect = &escaped.dialect;
    let has_escaped_mark = |record: &&Record<'_>| {
        let marks: [&[u8]; 3] = [&dialect.quote, &dialect.delimiter, b"\n"];
        let is_before_mark =
            |at: usize| marks.iter().any(|mark| !mark.is_empty() && record.raw[at + 1..].starts_with(mark));
        memchr::memchr_iter(b'\\', record.raw).any(is_before_mark)
    };
    let affected = escaped.table.records.iter().filter(has_escaped_mark).count() as f64;
    let gain = plain.table.misfit() - escaped.table.misfit();
    affected >= 2.0 && gain >= 0.8 * affected && escaped.table.misfit() < tolerance(&escaped.table).max(1.5)
}
