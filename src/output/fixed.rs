//! Fixed-width text. A value is never cut to fit.

use std::ops::Range;

use super::buffer::Buffer;
use crate::decode::{Encoder, Encoding, Measure};
use crate::error::{Error, Result, counted};
use crate::options::{Align, REST, Spelling, Type, WidthUnit};

pub(crate) struct Fixed {
    /// `None` for a last field that is as long as its value.
    pub widths: Vec<Option<usize>>,
    pub unit: WidthUnit,
    pub pad: char,
    pub align: Option<Align>,
    pub null: String,
    pub(super) end: String,
    encoder: Encoder,
    /// Whether an ASCII character takes one unit, text is followed by spaces, and null is only those.
    pads_simply: bool,
}

impl Fixed {
    pub(super) fn new(spelling: &Spelling, end: &str, encoding: &Encoding) -> Result<Self> {
        let this = Self {
            widths: spelling.widths.iter().map(|place| (place.end != REST).then(|| place.len())).collect(),
            unit: spelling.width_unit.unwrap_or(WidthUnit::Chars),
            pad: spelling.pad.unwrap_or(' '),
            align: spelling.align,
            null: spelling.null.clone(),
            end: end.to_owned(),
            encoder: Encoder::new(encoding.clone()),
            pads_simply: encoding.least_character_size() == 1
                && spelling.null.is_empty()
                && spelling.pad.is_none_or(|pad| pad == ' ')
                && spelling.align.is_none_or(|align| align == Align::Left),
        };
        let refusals = [
            (this.widths.is_empty(), "fixed-width output needs --out-widths, as in --out-widths 10,8,*"),
            (end.is_empty() && this.widths.contains(&None), "records with no line ends need a width for every field"),
            (
                encoding.is_stateful() || this.width_of(this.pad.to_string().as_bytes()).ok() != Some(1),
                "the pad character must take one unit of --out-width-unit",
            ),
        ];
        refusals.into_iter().find(|refusal| refusal.0).map_or(Ok(this), |(_, why)| Err(Error::usage(why)))
    }

    #[inline]
    fn width_of(&self, value: &[u8]) -> Result<usize> {
        let measure = match self.unit {
            WidthUnit::Chars => Measure::Characters(1, 0),
            WidthUnit::Utf16 => Measure::Characters(1, 1),
            WidthUnit::Bytes => self.encoder.encoding.measure(),
        };
        let encoded = || {
            let mut bytes = Vec::new();
            self.encoder
                .encode(&String::from_utf8_lossy(value), &mut bytes)
                .map(|()| bytes.len())
                .map_err(|c| self.encoder.lacks(c))
        };
        measure.of(value).map_or_else(encoded, |width| Ok(width as usize))
    }

    pub(super) fn write_header<'n>(
        &self,
        names: impl ExactSizeIterator<Item = &'n [u8]>,
        is_wanted: bool,
        out: &mut Buffer,
    ) -> Result<()> {
        if names.len() != self.widths.len() {
            let (widths, columns) = (counted(self.widths.len(), "width"), counted(names.len(), "column"));
            return Err(Error::usage(format!("--out-widths has {widths}, and the output has {columns}")));
        }
        let mut names = names.enumerate().filter(|_| is_wanted);
        names
            .try_for_each(|(number, name)| self.write_padded(name, (' ', Align::Left), number, out))
            .map_err(|error| error.preceded_by("in the header, "))
    }

    pub(super) fn align_of(&self, is_number: bool) -> Align {
        self.align.unwrap_or(if is_number { Align::Right } else { Align::Left })
    }

    /// Writes the text at `span`, which has no record end, if it is ASCII and is simply padded on its right.
    #[inline(always)]
    pub(super) fn copy(&self, text: &[u8], span: Range<usize>, number: usize, out: &mut Buffer) -> bool {
        let (value, width) = (&text[span.clone()], self.widths[number].unwrap_or(span.len()));
        let is_usual =
            self.pads_simply && value.len() <= width && value.iter().fold(0, |bits, byte| bits | byte) < 0x80;
        if is_usual {
            let mut pen = out.pen(width);
            pen.copy(text, span);
            pen.fill(b' ', width - value.len());
        }
        is_usual
    }

    #[inline]
    pub(super) fn write(&self, value: Option<&[u8]>, kind: Type, number: usize, out: &mut Buffer) -> Result<()> {
        let is_number = kind.is_number();
        let align = self.align_of(is_number);
        if !self.null.is_empty() && value == Some(self.null.as_bytes()) {
            return Err(Error::bad_data(format!(
                "\"{}\" would be read as null, and fixed-width text has no quotes",
                self.null
            ))
            .coded("needs_quotes")
            .with_help("choose another --out-null"));
        }
        // Zeros would change a null, and whatever they follow.
        let is_altered = self.pad.is_ascii_digit() && (value.is_none() || align != Align::Right);
        self.write_padded(
            value.unwrap_or(self.null.as_bytes()),
            (if is_altered { ' ' } else { self.pad }, align),
            number,
            out,
        )
    }

    #[inline]
    fn write_padded(
        &self,
        mut value: &[u8],
        (pad, align): (char, Align),
        number: usize,
        out: &mut Buffer,
    ) -> Result<()> {
        let shown = || format!("\"{:.80}\"", String::from_utf8_lossy(value));
        let is_broken = match self.end.as_bytes() {
            [] => false,
            b"\n" | b"\r\n" | b"\r" => value.iter().any(|byte| matches!(byte, b'\r' | b'\n')),
            end => memchr::memmem::find(value, end).is_some(),
        };
        if is_broken {
            return Err(Error::bad_data(format!("{} holds a record end, and fixed-width text has no quotes", shown()))
                .coded("needs_quotes")
                .with_help("choose another --out-record-end, or none"));
        }
        let found = self.width_of(value)?;
        let width = self.widths[number].unwrap_or(found);
        let spare = width.checked_sub(found).ok_or_else(|| {
            Error::bad_data(format!("{} is {found} wide, and its field is {width}", shown()))
                .coded("value_too_long")
                .with_help("raise its width in --out-widths, or cut text with --max-length and --truncate")
        })?;
        let before = match align {
            Align::Left => 0,
            Align::Right => spare,
            Align::Center => spare / 2,
        };
        if let ('0', [b'-', digits @ ..]) = (pad, value) {
            out.push(b"-");
            value = digits;
        }
        out.repeat(pad, before);
        out.push(value);
        out.repeat(pad, spare - before);
        Ok(())
    }
}
