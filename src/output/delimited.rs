//! Delimited text with any marks and any quoting, a value at a time.

use memchr::memmem;

use super::buffer::Buffer;
use crate::columns::{Origin, Table};
use crate::error::{Error, Result};
use crate::options::{Dialect, Quoting, Spelling, Type};
use crate::records::{BOM, CTRL_Z, Marks};

pub(crate) struct Delimited {
    pub delimiter: String,
    /// Empty for none.
    pub quote: String,
    pub null: String,
    end: String,
    quoting: Quoting,
    guards_formulas: bool,
    /// Whether a byte may start a mark. A value with no such byte cannot be misread.
    is_lead: Box<[bool; 256]>,
}

impl Delimited {
    pub(super) fn new(spelling: &Spelling, usual_delimiter: &str, end: &str) -> Result<Self> {
        let delimiter = spelling.delimiter.clone().unwrap_or_else(|| usual_delimiter.into());
        let quote = spelling.quote.clone().unwrap_or_else(|| "\"".into());
        let dialect = Dialect {
            delimiter: delimiter.clone().into(),
            quote: quote.clone().into(),
            record_end: end.into(),
            ..Dialect::default()
        };
        dialect.check().map_err(|error| error.replacing("--", "--out-"))?;
        let quoting = match spelling.quoting {
            _ if end.is_empty() => return Err(Error::usage("delimited text needs an --out-record-end")),
            Quoting::Always if quote.is_empty() => {
                return Err(Error::usage("--out-quoting always has no meaning together with --out-quote none"));
            }
            Quoting::Needed if quote.is_empty() => Quoting::Never,
            quoting => quoting,
        };
        let mut is_lead = Box::new([false; 256]);
        for lead in [&*delimiter, &quote, end, "\n", "\r"].into_iter().filter_map(|mark| mark.bytes().next()) {
            is_lead[usize::from(lead)] = true;
        }
        let (null, end, guards_formulas) = (spelling.null.clone(), end.to_owned(), spelling.guards_formulas);
        let this = Self { delimiter, quote, null, end, quoting, guards_formulas, is_lead };
        match this.breaks_row(this.null.as_bytes()) {
            true => Err(Error::usage("--out-null holds a delimiter or a record end, or starts with a quote")),
            false => Ok(this),
        }
    }

    /// What stands on each side of a value that needs no quotes.
    pub(super) fn usual_quote(&self) -> &str {
        if self.quoting == Quoting::Always { &self.quote } else { "" }
    }

    /// The bytes that a value must have if it is to need quotes, unless it is no [ordinary](Self::is_ordinary) one.
    pub(super) fn specials(&self) -> Vec<u8> {
        let leads = [&self.delimiter, &self.quote, &self.end].into_iter().filter_map(|mark| mark.bytes().next());
        leads.chain([BOM[0], CTRL_Z]).collect()
    }

    /// Whether a text that is not empty is written as its bytes alone decide.
    #[inline(always)]
    pub(super) fn is_ordinary(&self, value: &[u8], is_alone: bool) -> bool {
        value != self.null.as_bytes() && !(is_alone && value[0] == b' ') && !(self.guards_formulas && is_formula(value))
    }

    pub(super) fn is_all_ordinary(&self, is_alone: bool) -> bool {
        self.null.is_empty() && !is_alone && !self.guards_formulas
    }

    /// Marks the fields of `table` that may be no ordinary values.
    pub(super) fn mark_exceptions(&self, table: &Table<'_>, marks: &mut Marks) {
        let (records, columns) = (&table.records, &table.layout.columns);
        marks.add_each(records.values, self.null.as_bytes());
        for column in columns.iter().filter(|_| self.guards_formulas || columns.len() == 1) {
            let Origin::Field(field) = column.origin else { continue };
            let spans = records.spans(records.rows(), field).filter(|span| !span.is_empty());
            spans
                .filter(|span| !self.is_ordinary(&records.values[span.clone()], columns.len() == 1))
                .for_each(|span| marks.add(span.start));
        }
    }

    /// Whether a value that has `byte`, and that the input has between `quote`s, is written in just those.
    #[inline(always)]
    pub(super) fn keeps_quotes(&self, quote: &[u8], byte: u8) -> bool {
        matches!((quote, self.quote.as_bytes()), ([given], [own]) if given == own)
            && (self.quoting == Quoting::Always || (self.quoting == Quoting::Needed && self.is_lead[usize::from(byte)]))
    }

    /// Whether a reader would not take `value`, unquoted, for one whole field.
    fn breaks_row(&self, value: &[u8]) -> bool {
        let (marks, has_line_ends) =
            ([self.delimiter.as_bytes(), self.end.as_bytes()], self.end.contains(['\r', '\n']));
        // The end of a value and the start of the mark after it may together look like a mark.
        let is_early = |after: &[u8]| {
            let joined = [value, after].concat();
            marks.iter().any(|mark| memmem::find(&joined, mark).is_some_and(|at| at < value.len()))
        };
        marks.into_iter().any(is_early)
            || (has_line_ends && memchr::memchr2(b'\r', b'\n', value).is_some())
            || (!self.quote.is_empty() && value.starts_with(self.quote.as_bytes()))
    }

    pub(super) fn write_header<'n>(
        &self,
        names: impl ExactSizeIterator<Item = &'n [u8]>,
        out: &mut Buffer,
    ) -> Result<()> {
        let is_alone = names.len() == 1;
        names.enumerate().try_for_each(|(number, name)| {
            out.push(if number > 0 { self.delimiter.as_bytes() } else { b"" });
            self.write(Some(name), Type::Text, is_alone, out)
        })
    }

    /// `is_alone` is whether the value is the only one of its row.
    #[inline]
    pub(super) fn write(&self, value: Option<&[u8]>, kind: Type, is_alone: bool, out: &mut Buffer) -> Result<()> {
        let Some(value) = value else {
            out.push_short(self.null.as_bytes());
            return Ok(());
        };
        let guard: &[u8] = if self.guards_formulas && kind == Type::Text && is_formula(value) { b"'" } else { b"" };
        let (has_lead, is_null) =
            (value.iter().any(|&byte| self.is_lead[usize::from(byte)]), value == self.null.as_bytes());
        let is_at_risk = value.starts_with(BOM) || value.last() == Some(&CTRL_Z);
        let is_quoted = match self.quoting {
            Quoting::Always => true,
            // Bare, these would read back as null or as a blank line, or would lose a byte at either end of a file.
            Quoting::Needed => {
                let is_at_risk = is_at_risk || (!guard.is_empty() && guard == self.quote.as_bytes());
                has_lead
                    || is_null
                    || value.is_empty()
                    || is_at_risk
                    || (is_alone && value.iter().all(|&byte| byte == b' '))
            }
            Quoting::Never if (is_null && !value.is_empty()) || is_at_risk || (has_lead && self.breaks_row(value)) => {
                let why = if is_null {
                    "be read as null"
                } else if is_at_risk {
                    "risk losing a character"
                } else {
                    "break its row"
                };
                return Err(Error::bad_data(format!(
                    "without quotes, \"{:.80}\" would {why}",
                    String::from_utf8_lossy(value)
                ))
                .coded("needs_quotes")
                .with_help("choose other marks, or to write it as it is, pass --out-quoting forced"));
            }
            Quoting::Never | Quoting::Forced => false,
        };
        if !is_quoted {
            out.push_short(guard);
            out.push(value);
            return Ok(());
        }
        let quote = self.quote.as_bytes();
        out.push_short(quote);
        if !guard.is_empty() {
            out.push(&guard.repeat(1 + usize::from(guard == quote)));
        }
        let mut start = 0;
        let leads = has_lead.then(|| memchr::memchr_iter(quote[0], value)).into_iter().flatten();
        for at in leads.filter(|&at| quote.len() == 1 || value[at..].starts_with(quote)) {
            // The quote ends this stretch and starts the next, and so is doubled.
            out.push(&value[start..at + quote.len()]);
            start = at;
        }
        out.push(&value[start..]);
        out.push_short(quote);
        Ok(())
    }
}

/// Whether a spreadsheet would evaluate it. A number with a sign is only that.
#[inline(always)]
fn is_formula(value: &[u8]) -> bool {
    match value.trim_ascii_start() {
        _ if matches!(value, [b'\t' | b'\r', ..]) => true,
        [b'+' | b'-', rest @ ..] => !rest.iter().all(|byte| byte.is_ascii_digit() || b".,".contains(byte)),
        start => matches!(start, [b'=' | b'@', ..]),
    }
}
