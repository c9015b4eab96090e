//! UTF-8 to any encoding that can be read. A character that the encoding lacks is never replaced.

use std::io::{self, BufRead, Read};

use encoding_rs::EncoderResult;

use super::encoding::{Encoding, Kind};
use super::text_reader::TextReader;
use crate::error::Error;

#[derive(Clone)]
pub(crate) struct Encoder {
    pub encoding: Encoding,
    /// For an encoding of single bytes: the byte of each character up to the last that it has.
    bytes: Vec<Option<u8>>,
}

impl Encoder {
    pub fn new(encoding: Encoding) -> Self {
        let mut bytes = Vec::new();
        if let Kind::Table(table, _) = &encoding.kind {
            // Of two bytes for one character the first counts, which in EBCDIC makes NEL the line end.
            for (byte, entry) in table.iter().enumerate().rev() {
                for c in str::from_utf8(&entry[..entry[3].into()]).unwrap_or_default().chars() {
                    bytes.resize(bytes.len().max(c as usize + 1), None);
                    bytes[c as usize] = Some(byte as u8);
                }
            }
        }
        Self { encoding, bytes }
    }

    /// Whether `text` is the same bytes in this encoding.
    #[inline]
    pub fn keeps(&self, text: &[u8]) -> bool {
        self.encoding.is_utf8() || (self.encoding.keeps_ascii() && text.is_ascii() && !self.encoding.is_stateful())
    }

    pub fn lacks(&self, c: char) -> Error {
        Error::bad_data(format!("{} has no '{c}' (U+{:04X})", self.encoding.name, u32::from(c)))
            .coded("unwritable_character")
            .with_help("choose an --out-encoding that has it, such as utf-8")
    }

    /// Appends `text`, up to the first character that cannot be written.
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        match self.encoding.kind {
            _ if self.keeps(text.as_bytes()) => {
                out.extend_from_slice(text.as_bytes());
            }
            Kind::Utf8 | Kind::Table(..) => {
                let mut rest = text;
                while let Some(c) = rest.chars().next() {
                    let ascii = if self.encoding.keeps_ascii() {
                        encoding_rs::Encoding::ascii_valid_up_to(rest.as_bytes())
                    } else {
                        0
                    };
                    match ascii {
                        0 => out.push(self.bytes.get(c as usize).copied().flatten().ok_or(c)?),
                        _ => out.extend_from_slice(&rest.as_bytes()[..ascii]),
                    }
                    rest = &rest[ascii.max(c.len_utf8())..];
                }
            }
            Kind::Utf16 { big_endian } => {
                let mut units = vec![0; text.len() + 1];
                let count = encoding_rs::mem::convert_str_to_utf16(text, &mut units);
                out.extend(
                    units[..count]
                        .iter()
                        .flat_map(|unit| if big_endian { unit.to_be_bytes() } else { unit.to_le_bytes() }),
                );
            }
            Kind::Utf32 { big_endian } => {
                out.extend(
                    text.chars()
                        .map(u32::from)
                        .flat_map(|c| if big_endian { c.to_be_bytes() } else { c.to_le_bytes() }),
                );
            }
            Kind::EastAsian(ref pairs) => {
                let encoding = pairs.encoding;
                // The Japanese encoders write these as their look-alikes: the backslash, the tilde, and full-width forms.
                let is_altered = |c: &char| match encoding.name() {
                    "Shift_JIS" | "EUC-JP" => "¥‾−".contains(*c),
                    "ISO-2022-JP" => matches!(c, '−' | '\u{FF61}'..='\u{FF9F}'),
                    _ => false,
                };
                text.chars().find(is_altered).map_or(Ok(()), Err)?;
                let mut encoder = encoding.new_encoder();
                out.reserve(encoder.max_buffer_length_from_utf8_without_replacement(text.len()).unwrap_or(0));
                if let (EncoderResult::Unmappable(c), _) =
                    encoder.encode_from_utf8_to_vec_without_replacement(text, out, true)
                {
                    return Err(c);
                }
            }
        }
        Ok(())
    }
}

/// Reads as a text in another encoding than the one that it was saved in.
pub(crate) struct Recoded {
    text: TextReader,
    encoder: Encoder,
    file: String,
    /// What has been read of a character that is not yet whole.
    pending: Vec<u8>,
    bytes: io::Cursor<Vec<u8>>,
}

impl Recoded {
    pub fn new(text: TextReader, encoding: Encoding, file: &str) -> Self {
        Self {
            text,
            encoder: Encoder::new(encoding),
            file: file.to_owned(),
            pending: Vec::new(),
            bytes: io::Cursor::default(),
        }
    }
}

impl Read for Recoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.bytes.fill_buf()?.is_empty() {
            let count = self.text.by_ref().take(64 << 10).read_to_end(&mut self.pending)?;
            if self.pending.is_empty() {
                break;
            }
            let wrong = |what: String| {
                io::Error::other(Error::bad_data(format!("{} has {what}", self.file)).coded("invalid_text"))
            };
            let text = self
                .pending
                .utf8_chunks()
                .next()
                .map(|piece| piece.valid())
                .filter(|text| !text.is_empty() || count > 0);
            let (text, mut bytes) =
                (text.ok_or_else(|| wrong("bytes that are not valid after its byte-order mark".into()))?, Vec::new());
            let name = &self.encoder.encoding.name;
            self.encoder
                .encode(text, &mut bytes)
                .map_err(|c| wrong(format!("a '{c}', whose bytes cannot be counted in {name}")))?;
            if text.is_empty() && self.pending.len() > 4 {
                return Err(wrong("bytes that are not valid after its byte-order mark".into()));
            }
            self.pending.drain(..text.len());
            self.bytes = io::Cursor::new(bytes);
        }
        self.bytes.read(buffer)
    }
}
