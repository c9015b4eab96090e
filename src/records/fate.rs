//! What becomes of a line that is out of the ordinary: a row after all, a dropped line, or a fault.

use super::fault::{Fault, Problem};
use super::index::{DropReason, Row};
use super::machine::{Input, Scan, State};
use super::relay::{FILTERED_LINE, PAGE_FOOTER_LINE, REMOVED_LINE, STOP_LINE};
use super::rules::Rules;
use super::unescape::unescape;
use crate::options::{Dialect, Escapes, Verdict};

/// The first octal or hex escape of a row whose escapes do not add up to UTF-8.
pub(super) fn invalid_escape(raw: &[u8], dialect: &Dialect) -> Option<usize> {
    let lead = *dialect.escape.last().filter(|_| dialect.escapes == Escapes::Postgres)?;
    let at = memchr::memchr_iter(lead, raw).find(|&at| matches!(raw.get(at + 1), Some(b'x' | b'2'..=b'7')))?;
    let mut value = Vec::new();
    unescape(raw, dialect, &mut value);
    str::from_utf8(&value).is_err().then(|| (at + 1).saturating_sub(dialect.escape.len()))
}

#[derive(Clone, Copy)]
pub(super) enum Fate {
    Row(Row),
    Dropped(DropReason),
    /// It only stands in for a physical line that was joined to another or belonged to a page.
    Removed,
    Stop,
    Fault(Fault),
}

pub(super) fn fate(raw: &[u8], row: Row, widths: &std::ops::RangeInclusive<usize>, rules: &Rules) -> Fate {
    let (reading, end, fields) = (&*rules.reading, row.end as usize, row.width());
    let fault = |problem| Fate::Fault(Fault { problem, record: row.start as usize, at: row.start as usize, end });
    let is_blank = is_blank(raw, fields, &rules.dialect);
    let verdict = match raw {
        // The ends of its fields, and of those after it, have not been kept.
        _ if fields > reading.max_columns + 1 => return fault(Problem::Ragged { fields }),
        _ if is_blank && (!reading.keep_blank_lines || matches!(raw, b"\n" | b"\r\n")) => {
            return Fate::Dropped(DropReason::Blank);
        }
        REMOVED_LINE if reading.is_relaid() => return Fate::Removed,
        PAGE_FOOTER_LINE if reading.is_relaid() => return Fate::Dropped(DropReason::PageFooter),
        FILTERED_LINE if reading.is_relaid() => Verdict::Drop,
        STOP_LINE if reading.is_relaid() => Verdict::Stop,
        _ if reading.header_prefix.as_ref().is_some_and(|prefix| raw.starts_with(prefix.as_bytes())) => {
            if raw != rules.header {
                return fault(Problem::NewHeader);
            }
            Verdict::Drop
        }
        _ => rules.judge(raw),
    };
    let ends_in_delimiter = || {
        let raw = raw.strip_suffix(b" ").filter(|_| rules.dialect.skip_space).unwrap_or(raw);
        raw.ends_with(&rules.dialect.delimiter)
    };
    let has_surplus =
        rules.trailing_delimiter && fields == rules.width && !reading.ignore_extra_columns && !ends_in_delimiter();
    match verdict {
        Verdict::Stop => Fate::Stop,
        Verdict::Drop | Verdict::Unwanted => Fate::Dropped(DropReason::Filtered),
        Verdict::Keep if is_blank && fields != rules.width && rules.width > 0 => Fate::Row(Row { fields: 0, ..row }),
        Verdict::Keep if widths.contains(&fields) && !has_surplus => Fate::Row(row),
        Verdict::Keep => fault(Problem::Ragged { fields }),
    }
}

/// Whether a line is empty, or only spaces, or only delimiters.
#[inline]
pub(super) fn is_blank(raw: &[u8], fields: usize, dialect: &Dialect) -> bool {
    raw.len() == (fields - 1) * dialect.delimiter.len()
        || raw.iter().all(|&byte| is_spacing(byte) || (dialect.skip_space && dialect.delimiter == [byte]))
}

/// Where records have another end, an editor still adds a line break after the last.
#[inline]
pub(super) fn is_spacing(byte: u8) -> bool {
    matches!(byte, b' ' | b'\r' | b'\n')
}

pub(super) fn too_long(text: &[u8], record: usize, rules: &Rules) -> Fault {
    let mut scan = Scan::default();
    rules.scanner.scan(Input::whole(&text[record..record + rules.max_record_size], &rules.dialect, false), &mut scan);
    Fault {
        problem: Problem::TooLong { in_quotes: scan.state == State::Quoted },
        record,
        at: record,
        end: record + rules.max_record_size,
    }
}
