//! The reference machine: the definition of delimited text, a byte at a time.
//!
//! - A quote opens a quoted field only as the field's first byte. Anywhere else in an unquoted field it is text.
//! - Inside quotes, two quotes stand for one, and delimiters and line ends are text.
//! - A closing quote is followed by a delimiter, a line end or the end of the input. Anything else is a fault.
//! - LF, CRLF and CR each end a record, unless the dialect has a record end of its own.
//! - An escape takes the next byte with it, so that byte is no mark.
//! - Where a record end and a delimiter both match, it is the record end.

use crate::options::{Dialect, Escapes};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    FieldStart,
    Unquoted,
    Quoted,
    /// A quote was seen inside quotes. The next byte tells whether it closed the field.
    AfterQuote,
    /// Text followed a closing quote. Scanning stops at that byte.
    TextAfterQuote,
    /// A record ended inside quotes, where the dialect allows no line break. Scanning stops at that byte.
    EndInQuotes,
    /// What should give the length of a record does not. Scanning stops before it.
    BadPrefix,
}

impl State {
    pub fn is_broken(self) -> bool {
        matches!(self, Self::TextAfterQuote | Self::EndInQuotes | Self::BadPrefix)
    }
}

/// A text, and how far to scan it.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub text: &'a [u8],
    /// Marks that start before this are scanned, even if they end after it.
    pub stop: usize,
    /// Whether nothing follows the text. If something may, scanning pauses before what could be the start of a mark.
    pub is_final: bool,
    pub dialect: &'a Dialect,
    pub keep_ends: bool,
}

impl<'a> Input<'a> {
    pub fn whole(text: &'a [u8], dialect: &'a Dialect, keep_ends: bool) -> Self {
        Self { text, stop: text.len(), is_final: true, dialect, keep_ends }
    }
}

/// The end of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Line {
    /// The position of the first byte of its record end.
    pub end: u32,
    /// How many fields had ended by then, its last one included.
    pub fields: u32,
}

/// What has been found in a text so far. Scanning resumes from here when the text grows.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Scan {
    /// The first byte not yet scanned.
    pub at: usize,
    pub state: State,
    /// How many fields have ended.
    pub fields: u32,
    /// The position of the mark that ended each field, if field ends are wanted.
    pub ends: Vec<u32>,
    pub lines: Vec<Line>,
}

impl Scan {
    pub fn clear(&mut self) {
        (self.at, self.state, self.fields) = (0, State::FieldStart, 0);
        self.ends.clear();
        self.lines.clear();
    }

    pub fn end_field(&mut self, keep_ends: bool) {
        self.fields += 1;
        if keep_ends {
            self.ends.push(self.at as u32);
        }
    }

    pub fn end_record(&mut self, keep_ends: bool) {
        self.end_field(keep_ends);
        self.lines.push(Line { end: self.at as u32, fields: self.fields });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Quote,
    Delimiter,
    RecordEnd,
    /// The LF of a CRLF, which has been dealt with at its CR.
    Nothing,
    Text,
}

/// The quote that scanning heeds. If a delimiter always ends a field, quotes matter only when a value is read.
pub(super) fn scanned_quote(dialect: &Dialect) -> &[u8] {
    if dialect.delimiter_in_quotes { &dialect.quote } else { &[] }
}

/// The token at `at` and its length, or `None` if that depends on what follows the text.
#[inline(always)]
fn token(input: &Input<'_>, at: usize, is_quoted: bool) -> Option<(Token, usize)> {
    let (rest, dialect) = (&input.text[at..], input.dialect);
    let starts = |mark: &[u8]| match mark.first() == Some(&rest[0]) {
        true if rest.len() < mark.len() && !input.is_final && mark.starts_with(rest) => None,
        may => Some(may && (mark.len() == 1 || rest.starts_with(mark))),
    };
    let byte_after = |mark: &[u8]| match rest.get(mark.len()) {
        None if !input.is_final => None,
        byte => Some(byte),
    };
    let quote = scanned_quote(dialect);
    if starts(quote)? {
        return Some((Token::Quote, quote.len()));
    }
    if (is_quoted || dialect.escapes != Escapes::Quoted) && starts(&dialect.escape)? {
        return Some((Token::Text, dialect.escape.len() + usize::from(byte_after(&dialect.escape)?.is_some())));
    }
    if !is_quoted || !dialect.breaks_in_quotes {
        match rest[0] {
            _ if starts(&dialect.record_end)? => return Some((Token::RecordEnd, dialect.record_end.len())),
            b'\n' if dialect.record_end.is_empty() && follows_cr(input.text, at) => return Some((Token::Nothing, 1)),
            b'\n' | b'\r' if dialect.record_end.is_empty() => return Some((Token::RecordEnd, 1)),
            _ => {}
        }
    }
    if !is_quoted && starts(&dialect.delimiter)? {
        let has_space = dialect.skip_space && byte_after(&dialect.delimiter)? == Some(&b' ');
        return Some((Token::Delimiter, dialect.delimiter.len() + usize::from(has_space)));
    }
    Some((Token::Text, 1))
}

/// Scans to `input.stop`, or to the byte that breaks the text, or to where it must pause.
pub(super) fn scan(input: Input<'_>, scan: &mut Scan) {
    use State::*;
    let dialect = input.dialect;
    let lead = |mark: &[u8]| mark.first().copied().unwrap_or(b'\n');
    let leads = [
        lead(&dialect.delimiter),
        lead(&dialect.quote),
        lead(&dialect.escape),
        lead(&dialect.record_end),
        b'\n',
        b'\r',
    ];
    while scan.at < input.stop && !scan.state.is_broken() {
        let ordinary =
            input.text[scan.at..input.stop].iter().take_while(|&&byte| leads.iter().all(|&lead| lead != byte)).count();
        let next =
            if ordinary > 0 { Some((Token::Text, ordinary)) } else { token(&input, scan.at, scan.state == Quoted) };
        let Some((token, length)) = next else { return };
        scan.state = match (scan.state, token) {
            (state, Token::Nothing) => state,
            (Quoted, Token::Quote) => AfterQuote,
            (Quoted, Token::RecordEnd) => EndInQuotes,
            (Quoted, _) | (FieldStart | AfterQuote, Token::Quote) => Quoted,
            (_, Token::Delimiter) => {
                scan.end_field(input.keep_ends);
                FieldStart
            }
            (_, Token::RecordEnd) => {
                scan.end_record(input.keep_ends);
                FieldStart
            }
            (AfterQuote, _) if !dialect.loose_quotes => TextAfterQuote,
            _ => Unquoted,
        };
        scan.at += if scan.state.is_broken() { 0 } else { length };
    }
}

pub(super) fn follows_cr(text: &[u8], at: usize) -> bool {
    at > 0 && text[at - 1] == b'\r'
}

/// The position after the record end that starts at `end`.
#[inline(always)]
pub(super) fn after_record_end(text: &[u8], end: usize, dialect: &Dialect) -> usize {
    match text[end..] {
        [] => end,
        _ if !dialect.record_end.is_empty() => end + dialect.record_end.len(),
        [b'\r', b'\n', ..] => end + 2,
        _ => end + 1,
    }
}

/// Where the raw line that goes on at `from` ends, and where the next starts. Quotes and escapes count for nothing.
pub(super) fn raw_line_end(text: &[u8], from: usize, dialect: &Dialect) -> Option<(usize, usize)> {
    let found = match &dialect.record_end[..] {
        [] => memchr::memchr2(b'\n', b'\r', &text[from..]),
        end => memchr::memmem::find(&text[from..], end),
    };
    found.map(|at| (from + at, after_record_end(text, from + at, dialect)))
}

/// The start of the field after the delimiter at `end`.
#[inline(always)]
pub(super) fn after_delimiter(text: &[u8], end: usize, dialect: &Dialect) -> usize {
    let start = end + dialect.delimiter.len();
    start + usize::from(dialect.skip_space && text.get(start) == Some(&b' '))
}
