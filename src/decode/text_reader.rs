//! Decodes a whole stream in order, for the encodings and layouts that cannot be decoded in pieces.

use std::io::{self, BufRead, Read};

use encoding_rs::Decoder;

use super::encoding::{Encoding, run};
use super::stream::Stream;

/// A whole stream as UTF-8, decoded in order.
pub(crate) struct TextReader {
    input: Stream,
    encoding: Encoding,
    stateful: Option<Decoder>,
    max_record_size: usize,
    text: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl TextReader {
    pub fn new(input: Stream, encoding: Encoding, max_record_size: usize) -> Self {
        let stateful = encoding.is_stateful().then(|| encoding_rs::ISO_2022_JP.new_decoder_without_bom_handling());
        Self { input, encoding, stateful, max_record_size, text: Vec::new(), unread: 0..0 }
    }
}

impl BufRead for TextReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.unread.is_empty() {
            let next =
                self.encoding.next_whole(&mut self.input, 64 << 10, self.max_record_size).map_err(io::Error::other)?;
            let bytes = next.as_deref().unwrap_or_default();
            self.unread = 0..match &mut self.stateful {
                Some(decoder) => {
                    self.text.resize(3 * bytes.len() + 16, 0);
                    run(decoder, bytes, next.is_none(), &mut self.text)
                }
                None => self.encoding.decode(bytes, &mut self.text),
            };
            if next.is_none() {
                self.stateful = None;
                break;
            }
        }
        Ok(&self.text[self.unread.clone()])
    }

    fn consume(&mut self, length: usize) {
        self.unread.start += length;
    }
}

impl Read for TextReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
