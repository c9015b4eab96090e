//! Regroups the lines of wrapped records and paged printouts into one record a line.
//!
//! Every line that is joined to another or left out leaves a stand-in behind, so later stages still count physical
//! lines. The stand-ins are noncharacters, which Unicode sets aside for such private use.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::sync::Arc;

use super::machine::raw_line_end;
use super::sniff::declared_delimiter;
use crate::error::Error;
use crate::options::{Reading, Verdict};

pub(super) const REMOVED_LINE: &[u8] = "\u{FDD0}".as_bytes();
pub(super) const FILTERED_LINE: &[u8] = "\u{FDD1}".as_bytes();
pub(super) const STOP_LINE: &[u8] = "\u{FDD2}".as_bytes();
pub(super) const PAGE_FOOTER_LINE: &[u8] = "\u{FDD3}".as_bytes();

/// Reads as the regrouped text of `input`.
pub(crate) struct Relay<R> {
    input: R,
    /// Text that has been read and not yet cut into lines, and how much of it has no line end.
    uncut: Vec<u8>,
    searched: usize,
    is_done: bool,
    lines: Lines,
}

struct Lines {
    reading: Arc<Reading>,
    max_record_size: usize,
    to_skip: usize,
    is_at_top: bool,
    /// The last lines that are not blank, any of which may be the footer, each with the blank lines after it.
    held: VecDeque<(Vec<u8>, usize)>,
    /// The lines of header that are still to come on this page, and then of footer.
    header_left: usize,
    footer_left: usize,
    /// From 1.
    page_number: u64,
    /// The last record of the previous page, without its digits and spaces.
    last_record_words: Vec<u8>,
    /// The lines of the first page's header, and whether this page's has one of them.
    first_header: Vec<Vec<u8>>,
    has_matching_header: bool,
    error: Option<Error>,
    records_on_page: usize,
    /// The record being joined, how many lines it has, and the stand-ins that will follow it.
    record: Vec<u8>,
    joined: usize,
    stand_ins: Vec<&'static [u8]>,
    is_stopped: bool,
    out: VecDeque<u8>,
}

impl<R: BufRead> Relay<R> {
    pub fn new(input: R, reading: Arc<Reading>, max_record_size: usize) -> Self {
        let lines = Lines {
            max_record_size,
            to_skip: reading.skip_lines.unwrap_or(0),
            is_at_top: true,
            held: VecDeque::new(),
            header_left: header_lines(&reading),
            footer_left: 0,
            page_number: 1,
            last_record_words: Vec::new(),
            first_header: Vec::new(),
            has_matching_header: false,
            error: None,
            records_on_page: 0,
            record: Vec::new(),
            joined: 0,
            stand_ins: Vec::new(),
            is_stopped: false,
            out: VecDeque::new(),
            reading,
        };
        Self { input, uncut: Vec::new(), searched: 0, is_done: false, lines }
    }

    fn advance(&mut self) -> io::Result<()> {
        let more = self.input.fill_buf()?;
        let (count, reading) = (more.len(), self.lines.reading.clone());
        self.uncut.extend_from_slice(more);
        self.input.consume(count);
        // A last CR may be half of a CRLF.
        let text = self.uncut.strip_suffix(b"\r").filter(|_| count > 0).unwrap_or(&self.uncut);
        let mut start = 0;
        while let Some((end, next)) = raw_line_end(text, start.max(self.searched), &reading.dialect) {
            self.lines.take(&text[start..end]);
            start = next;
        }
        self.searched = (text.len() - start).saturating_sub(reading.dialect.record_end.len());
        self.uncut.drain(..start);
        // A record that is too long is passed on as it is, to be refused in its place.
        let is_too_long = self.uncut.len().max(self.lines.record.len()) > self.lines.max_record_size + 64;
        if self.lines.error.is_some() {
            self.is_done = true;
        } else if count == 0 || is_too_long || self.lines.is_stopped {
            self.lines.finish(self.uncut.strip_suffix(b"\x1A").unwrap_or(&self.uncut), is_too_long);
            self.is_done = true;
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Relay<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.lines.out.is_empty() && !self.is_done {
            self.advance()?;
        }
        match self.lines.error.take_if(|_| self.lines.out.is_empty()) {
            Some(error) => Err(io::Error::other(error)),
            None => self.lines.out.read(buffer),
        }
    }
}

fn header_lines(reading: &Reading) -> usize {
    if reading.header == Some(false) { 0 } else { reading.header_lines }
}

fn strip_digits_and_spaces(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_digit() && *byte != b' ').collect()
}

impl Lines {
    fn emit(&mut self, line: &[u8]) {
        if self.error.is_some() {
            return;
        }
        let end = &self.reading.dialect.record_end;
        self.out.extend(line);
        self.out.extend(if end.is_empty() { b"\n" } else { &end[..] });
    }

    /// Emits a line that is no part of a record, after the record that is being joined.
    fn stand_in(&mut self, line: &'static [u8]) {
        if self.joined > 0 { self.stand_ins.push(line) } else { self.emit(line) }
    }

    fn take(&mut self, line: &[u8]) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return self.emit(line);
        } else if std::mem::take(&mut self.is_at_top) && declared_delimiter(line).is_some() {
            return self.emit(line);
        }
        // Printouts start each page with a form feed.
        let line = line.strip_prefix(b"\x0C").unwrap_or(line);
        let is_blank = line.iter().all(|&byte| byte == b' ');
        match self.held.back_mut() {
            Some((_, blanks)) if is_blank => *blanks += 1,
            None if is_blank => self.place_blank(),
            _ if self.reading.footer_lines == 0 => self.place(line),
            _ => self.held.push_back((line.to_vec(), 0)),
        }
        if self.held.len() > self.reading.footer_lines {
            self.release();
        }
    }

    fn release(&mut self) {
        if let Some((line, blanks)) = self.held.pop_front() {
            self.place(&line);
            (0..blanks).for_each(|_| self.place_blank());
        }
    }

    /// A blank line between the records of a page is one of its `page_lines`.
    fn place_blank(&mut self) {
        self.stand_in(b"");
        if self.footer_left == 0 && self.header_left == 0 && self.joined == 0 {
            self.count_page_line();
        }
    }

    /// Gives a line that is not blank, and not the file's footer, its part on the page.
    fn place(&mut self, line: &[u8]) {
        if self.is_stopped {
            return;
        } else if self.footer_left > 0 {
            self.footer_left -= 1;
            return self.stand_in(PAGE_FOOTER_LINE);
        } else if self.header_left > 0 {
            return self.place_header_line(line);
        }
        self.record.extend_from_slice(line);
        self.stand_ins.extend((self.joined > 0).then_some(REMOVED_LINE));
        self.joined += 1;
        if self.joined > self.reading.wrapped_lines {
            self.end_record();
        }
    }

    /// A page of another length would have a row removed as its header, so each header must resemble the first.
    fn place_header_line(&mut self, line: &[u8]) {
        self.header_left -= 1;
        if self.page_number == 1 {
            self.first_header.push(line.to_vec());
            return self.emit(line);
        }
        // Page numbers and dates may differ, if the rest of the line tells a header from a row.
        let words = strip_digits_and_spaces(line);
        let is_distinctive = words != self.last_record_words && !words.iter().all(u8::is_ascii_punctuation);
        let is_match = |first: &Vec<u8>| first == line || (is_distinctive && strip_digits_and_spaces(first) == words);
        self.has_matching_header |= self.first_header.iter().any(is_match);
        if self.header_left == 0 && !std::mem::take(&mut self.has_matching_header) && self.error.is_none() {
            let message = format!("page {} does not start with the header of the first page", self.page_number);
            let help = "check --page-lines, which counts blank and filtered lines too, and --footer-lines, which counts no blank line";
            let header_help =
                "if the pages have no header, pass --no-header; if each has a title too, count it in --header-lines";
            self.error = Some(Error::bad_data(message).coded("new_header").with_help(help).with_help(header_help));
        }
        self.stand_in(REMOVED_LINE);
    }

    fn end_record(&mut self) {
        if std::mem::take(&mut self.joined) == 0 {
            return;
        }
        let (mut record, mut stand_ins) = (std::mem::take(&mut self.record), std::mem::take(&mut self.stand_ins));
        // A record that is too long is refused, whatever the filters make of its start.
        let filters = self.reading.filters.as_ref().filter(|_| record.len() <= self.max_record_size);
        let verdict = filters.map_or(Verdict::Keep, |filters| filters.judge(&record));
        self.is_stopped |= verdict == Verdict::Stop;
        self.emit(match verdict {
            Verdict::Keep => &record,
            Verdict::Drop | Verdict::Unwanted => FILTERED_LINE,
            Verdict::Stop => STOP_LINE,
        });
        stand_ins.drain(..).for_each(|line| self.emit(line));
        if Some(self.records_on_page + 1) == self.reading.page_lines {
            self.last_record_words = strip_digits_and_spaces(&record);
        }
        record.clear();
        (self.record, self.stand_ins) = (record, stand_ins);
        self.count_page_line();
    }

    fn count_page_line(&mut self) {
        self.records_on_page += 1;
        if Some(self.records_on_page) == self.reading.page_lines {
            (self.footer_left, self.header_left) = (self.reading.footer_lines, header_lines(&self.reading));
            (self.records_on_page, self.page_number) = (0, self.page_number + 1);
        }
    }

    fn finish(&mut self, last_line: &[u8], is_cut_short: bool) {
        if is_cut_short {
            (0..self.held.len()).for_each(|_| self.release());
            self.record.extend_from_slice(last_line);
            self.joined += 1;
            self.end_record();
            // The record must not be mistaken for the footer.
            return (0..self.reading.footer_lines).for_each(|_| self.emit(STOP_LINE));
        }
        if !last_line.is_empty() {
            self.take(last_line);
        }
        self.end_record();
        for (line, blanks) in std::mem::take(&mut self.held) {
            self.emit(&line);
            (0..blanks).for_each(|_| self.emit(b""));
        }
    }
}
