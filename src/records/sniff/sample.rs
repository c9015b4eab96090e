//! The first records of a text, read in one dialect, past any damage.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use super::cell::{Kind, is_usual_name};
use crate::options::{Dialect, Verdict};
use crate::records::fate::is_blank;
use crate::records::machine::{Input, Scan, State, after_delimiter, after_record_end, raw_line_end};
use crate::records::rules::Rules;
use crate::records::unescape::{Field, classify, decode};

const COMMENT_MARKS: [&[u8]; 5] = [b"#", b"//", b"--", b"%", b"/*"];
/// Each damaged record may be scanned to the sample's end, so only so many are looked past.
const MAX_DAMAGED: usize = 64;

/// The text that sniffing looks at.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub text: &'a [u8],
    /// Where its first line starts.
    pub start: usize,
    /// Whether the file ends with it.
    pub is_whole: bool,
    pub max_records: usize,
    pub rules: &'a Rules,
}

pub(super) struct Cell<'a> {
    pub raw: &'a [u8],
    pub value: Cow<'a, [u8]>,
    kind: OnceCell<Kind>,
    pub is_quoted: bool,
    pub follows_space: bool,
}

impl Cell<'_> {
    /// Found when it is first asked for, because most cells of most files never matter.
    pub fn kind(&self) -> Kind {
        *self.kind.get_or_init(|| Kind::of(&self.value))
    }
}

/// A record that is not blank.
pub(super) struct Record<'a> {
    pub span: Range<usize>,
    pub raw: &'a [u8],
    /// Where the next line starts.
    pub next: usize,
    /// If its quotes are wrong, it is its first physical line alone, cut at every delimiter.
    pub is_damaged: bool,
    pub follows_blank: bool,
    pub cells: Vec<Cell<'a>>,
    pub verdict: Verdict,
}

impl Record<'_> {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn filled(&self) -> impl Iterator<Item = &Cell<'_>> {
        self.cells.iter().filter(|cell| !cell.value.trim_ascii().is_empty())
    }

    pub fn has_typed_cell(&self) -> bool {
        self.cells.iter().any(|cell| cell.kind().is_typed())
    }

    /// Whether it starts as `Account:` does.
    pub fn is_labelled(&self) -> bool {
        self.cells[0].value.trim_ascii_end().ends_with(b":")
    }

    /// Whether it reads as one sentence, with a space after each delimiter.
    pub fn is_prose(&self) -> bool {
        self.filled().skip(1).all(|cell| cell.raw.starts_with(b" "))
    }

    /// Whether most of its cells are words that columns are often named with.
    pub fn reads_as_names(&self) -> bool {
        let usual = self.filled().filter(|cell| is_usual_name(&cell.value)).count();
        usual > 0 && 2 * usual >= self.filled().count() && self.filled().all(|cell| !cell.kind().is_typed())
    }

    /// Whether it could be a row whose first value starts with a comment mark, as `#1001` and `#ff0000` do.
    pub fn is_marked_row(&self, width: usize) -> bool {
        let after_mark = self.comment_mark().and_then(|mark| self.cells[0].value.get(mark.len()));
        width > 1 && self.width() == width && after_mark.is_some_and(u8::is_ascii_alphanumeric)
    }

    pub fn ends_empty(&self) -> bool {
        self.width() > 1 && self.cells[self.width() - 1].raw.is_empty()
    }

    /// The mark that makes it look like a comment. A first cell that is only the mark is a name, as in `#,name`.
    pub fn comment_mark(&self) -> Option<&'static [u8]> {
        let is_name =
            |mark: &[u8]| self.width() > 1 && self.cells[0].value.trim_ascii() == mark && self.filled().count() > 1;
        let first = if self.cells[0].is_quoted { &self.cells[0].value } else { self.raw };
        COMMENT_MARKS.into_iter().find(|mark| first.starts_with(mark) && !is_name(mark))
    }
}

impl<'a> Sample<'a> {
    pub fn read(&self, dialect: &Dialect) -> Vec<Record<'a>> {
        let (mut records, mut scan, mut damaged) = (Vec::new(), Scan::default(), 0);
        let (mut at, mut follows_blank) = (self.start, false);
        let wanted = self.max_records.saturating_add(self.rules.reading.footer_lines);
        while at < self.text.len() && records.len() < wanted && damaged < MAX_DAMAGED {
            let Some(record) = self.record(at, dialect, &mut scan) else { break };
            at = record.next;
            if is_blank(record.raw, record.width(), dialect) {
                follows_blank = true;
            } else if record.verdict == Verdict::Stop && !records.is_empty() {
                return records;
            } else {
                damaged += usize::from(record.is_damaged);
                records.push(Record { follows_blank: std::mem::take(&mut follows_blank), ..record });
            }
        }
        // These are the footer, or may be. The first record is kept, to be the header.
        records.truncate(records.len().saturating_sub(self.rules.reading.footer_lines).max(1));
        records
    }

    /// Whether every whole record has `width` fields, and none is damaged. It builds nothing, and so is quick.
    pub fn is_uniform(&self, dialect: &Dialect, width: usize) -> bool {
        let mut scan = Scan::default();
        self.rules
            .scanner
            .scan(Input { is_final: false, ..Input::whole(&self.text[self.start..], dialect, false) }, &mut scan);
        !scan.state.is_broken() && scan.lines.iter().zip(1..).all(|(line, count)| line.fields as usize == count * width)
    }

    /// `None` if the sample ends before the record does.
    pub fn record(&self, start: usize, dialect: &Dialect, scan: &mut Scan) -> Option<Record<'a>> {
        let text = &self.text[start..];
        let first_line = raw_line_end(text, 0, dialect).or(self.is_whole.then_some((text.len(), text.len())))?;
        let input = Input { text, stop: first_line.1, is_final: self.is_whole, dialect, keep_ends: true };
        let scanner = self.rules.scanner;
        scan.clear();
        scanner.scan(input, scan);
        while scan.lines.is_empty() && !scan.state.is_broken() && scan.at < text.len() {
            let before = scan.at;
            scanner.scan(
                Input { stop: raw_line_end(text, before, dialect).map_or(text.len(), |(_, next)| next), ..input },
                scan,
            );
            if scan.at == before {
                return None;
            }
        }
        let is_damaged = scan.lines.is_empty() && (scan.state.is_broken() || scan.state == State::Quoted);
        // A quote that is open at the end of a part of the file may close later, but a title's would swallow the table.
        let is_undecided = !(self.is_whole || scan.state.is_broken() || (is_damaged && self.is_title_place(start)));
        let unquoted;
        let dialect = if scan.lines.is_empty() && is_undecided {
            return None;
        } else if is_damaged {
            unquoted = Dialect { quote: Vec::new(), ..dialect.clone() };
            scan.clear();
            scanner.scan(Input::whole(&text[..first_line.0], &unquoted, true), scan);
            &unquoted
        } else {
            dialect
        };
        if scan.lines.is_empty() {
            scan.end_record(true);
        }

        let (line, mut from) = (scan.lines[0], 0);
        let cell = |&end: &u32| {
            let span = std::mem::replace(&mut from, after_delimiter(text, end as usize, dialect))..end as usize;
            let (raw, is_quoted) =
                (&text[span.clone()], !dialect.quote.is_empty() && text[span.clone()].starts_with(&dialect.quote));
            let follows_space = text[..span.start].ends_with(b" ");
            let value = match classify(text, span, dialect) {
                Field::Bare => Cow::Borrowed(raw),
                Field::Quoted(inner) if !text[inner.clone()].contains(&dialect.quote[0]) => Cow::Borrowed(&text[inner]),
                _ => {
                    let mut value = Vec::new();
                    decode(raw, dialect, &mut value);
                    Cow::Owned(value)
                }
            };
            Cell { raw, kind: OnceCell::new(), value, is_quoted, follows_space }
        };
        // Beyond the limit it is refused, and only that must be seen.
        let cells =
            scan.ends[..line.fields as usize].iter().take(self.rules.reading.max_columns + 2).map(cell).collect();
        let (end, reading) = (line.end as usize, &self.rules.reading);
        let is_stand_in = reading.is_relaid() && text[..end].len() == 3 && text.starts_with(&[0xEF, 0xB7]);
        Some(Record {
            span: start..start + end,
            raw: &text[..end],
            next: start + after_record_end(text, end, dialect),
            is_damaged,
            follows_blank: false,
            cells,
            verdict: if is_stand_in { Verdict::Drop } else { self.rules.judge(&text[..end]) },
        })
    }

    /// Whether the line at `start` is among the first few, and much text follows it.
    fn is_title_place(&self, start: usize) -> bool {
        start - self.start < 4096 && self.rules.reading.skip_lines.is_none() && self.max_records != usize::MAX
    }
}
