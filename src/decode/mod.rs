//! Stored bytes to UTF-8 text: zip members, compression and character encodings. It blocks, and starts no threads.

mod blocks;
mod codec;
mod ebcdic;
mod encoder;
mod encoding;
mod labels;
mod pairs;
mod stream;
mod text_reader;
mod zip;

pub(crate) use self::codec::{Codec, LARGE_WINDOW_FROM, is_zip};
pub(crate) use self::ebcdic::resembles_ebcdic;
pub(crate) use self::encoder::{Encoder, Recoded};
pub(crate) use self::encoding::{Encoding, INVALID_MARK, Measure};
pub(crate) use self::stream::Stream;
pub(crate) use self::zip::{Member, members};
pub(crate) use text_reader::TextReader;
