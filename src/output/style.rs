//! What all text outputs have in common: their header and trailer, their record ends and their encoding.

use super::buffer::Buffer;
use super::grammar::{Frames, Grammar};
use super::packing::Packing;
use super::text::{RowWriter, TextScratch};
use super::{Unwritable, xml};
use crate::columns::{Schema, Table};
use crate::decode::Encoder;
use crate::error::{Error, Result};

pub(crate) struct Style {
    pub grammar: Grammar,
    pub has_header: bool,
    pub(super) end: String,
    pub(super) has_final_end: bool,
    pub(super) has_bom: bool,
    pub(super) encoder: Encoder,
    pub(super) packing: Option<Packing>,
}

/// What is the same for every file of one table.
pub(super) struct Sheet {
    /// As they are stored.
    pub header: Vec<u8>,
    pub trailer: Vec<u8>,
    /// If no record end follows the last row, one precedes each. A file's first row loses so many bytes of that.
    pub first_skip: usize,
    frames: Frames,
}

impl Style {
    fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.encoder.encode(&String::from_utf8_lossy(text), out).map_err(|c| self.encoder.lacks(c))
    }

    pub(super) fn sheet(&self, schema: &Schema) -> Result<Sheet> {
        let (mut start, names) = (Buffer::default(), || schema.iter().map(|(name, _)| name.as_bytes()));
        if self.has_bom && self.encode("\u{feff}".as_bytes(), &mut Vec::new()).is_ok() {
            start.push("\u{feff}".as_bytes());
        }
        let has_line = self.has_header && !schema.is_empty();
        let in_header = |error: Error| error.preceded_by("in the header, ");
        match &self.grammar {
            Grammar::Delimited(delimited) if has_line => {
                delimited.write_header(names(), &mut start).map_err(in_header)?
            }
            Grammar::Fixed(fixed) if !schema.is_empty() => fixed.write_header(names(), has_line, &mut start)?,
            Grammar::Xml => start.push(xml::opening(&self.encoder.encoding).as_bytes()),
            _ => {}
        }
        start.push(if has_line && self.has_final_end { self.end.as_bytes() } else { b"" });
        let is_xml = matches!(self.grammar, Grammar::Xml);
        let [mut header, mut trailer, mut end] = Default::default();
        self.encode(start.filled(), &mut header).map_err(in_header)?;
        self.encode(if is_xml { xml::CLOSING } else { b"" }, &mut trailer)?;
        self.encode(self.end.as_bytes(), &mut end)?;
        Ok(Sheet {
            header,
            trailer,
            first_skip: if self.has_final_end || has_line { 0 } else { end.len() },
            frames: Frames::new(&self.grammar, schema),
        })
    }
}

/// Writes the rows of one [`Table`] in any style.
pub(super) struct StyledWriter<'a> {
    style: &'a Style,
    table: &'a Table<'a>,
    rows: RowWriter<'a>,
    encoded: Vec<u8>,
}

impl<'a> StyledWriter<'a> {
    pub fn new(style: &'a Style, sheet: &'a Sheet, table: &'a Table<'a>, scratch: &'a mut TextScratch) -> Self {
        Self { style, table, rows: RowWriter::new(&style.grammar, &sheet.frames, table, scratch), encoded: Vec::new() }
    }

    /// The writer of the rows, if nothing is left to do to them.
    pub fn as_plain(&mut self) -> Option<&mut RowWriter<'a>> {
        let style = self.style;
        (style.end == "\n" && style.has_final_end && style.encoder.encoding.is_utf8()).then_some(&mut self.rows)
    }

    /// Takes rows in order, by their numbers, and returns the number of bytes written.
    pub fn write(&mut self, n: usize, out: &mut Buffer) -> Result<usize, Unwritable> {
        let (start, style) = (out.len(), self.style);
        if !style.has_final_end {
            out.push(style.end.as_bytes());
        }
        let mut written = self.rows.write(n, out).map(|_| out.truncate(out.len() - 1));
        if style.has_final_end {
            out.push(style.end.as_bytes());
        } else if written.is_ok() && out.len() == start + style.end.len() {
            let error = Error::bad_data("this row would be empty, and with no final line end could be lost")
                .coded("needs_quotes")
                .with_help("give null a text with --out-null");
            written = Err(Unwritable { row: n, column: Some(0), error });
        }
        let outcome = written.and_then(|()| self.recode(n, start, out));
        outcome.map(|()| out.len() - start).inspect_err(|_| out.truncate(start))
    }

    fn recode(&mut self, n: usize, start: usize, out: &mut Buffer) -> Result<(), Unwritable> {
        let (encoder, row) = (&self.style.encoder, &out.filled()[start..]);
        if encoder.keeps(row) {
            return Ok(());
        }
        self.encoded.clear();
        if let Err(c) = encoder.encode(simdutf8::basic::from_utf8(row).unwrap_or_default(), &mut self.encoded) {
            let has_it = |column| {
                self.table
                    .text(n, column, &mut Vec::new())
                    .is_some_and(|text| String::from_utf8_lossy(text).contains(c))
            };
            return Err(Unwritable {
                row: n,
                column: self.table.layout.columns.iter().position(has_it),
                error: encoder.lacks(c),
            });
        }
        out.truncate(start);
        out.push(&self.encoded);
        Ok(())
    }
}
