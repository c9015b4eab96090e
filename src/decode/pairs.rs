//! Decodes the characters of one and two bytes in an East Asian encoding by table, several times as fast as in full.

use std::sync::{Arc, OnceLock};

use encoding_rs::Encoding;
use parking_lot::Mutex;

/// A character's UTF-8 with its length in the last place, or zeros if the bytes are not just one such character.
type Entry = [u8; 4];

#[derive(Debug)]
pub(super) struct Pairs {
    pub encoding: &'static Encoding,
    /// For each first byte from 0x80, by the second. Each is made when it is first met.
    rows: [OnceLock<Box<[Entry; 256]>>; 128],
}

impl Pairs {
    /// All jobs of a process share it.
    pub fn of(encoding: &'static Encoding) -> Arc<Self> {
        static ALL: Mutex<Vec<Arc<Pairs>>> = Mutex::new(Vec::new());
        let mut all = ALL.lock();
        let known = all.iter().find(|pairs| pairs.encoding == encoding).cloned();
        known.unwrap_or_else(|| {
            all.push_mut(Arc::new(Self { encoding, rows: [const { OnceLock::new() }; 128] })).clone()
        })
    }

    fn entry(&self, bytes: [u8; 2]) -> Entry {
        let (mut entry, text) = ([0; 4], self.encoding.decode_without_bom_handling_and_without_replacement(&bytes));
        if let Some(text) = text.filter(|text| text.len() < 4 && text.chars().count() == 1) {
            entry[..text.len()].copy_from_slice(text.as_bytes());
            entry[3] = text.len() as u8;
        }
        entry
    }

    /// Decodes up to the first character that it does not know. Returns how many bytes it has read, and written.
    pub fn decode(&self, bytes: &[u8], out: &mut [u8]) -> (usize, usize) {
        let (mut read, mut written) = (0, 0);
        while let Some(&[first, second]) = bytes[read..].first_chunk() {
            let entry = match first.checked_sub(0x80) {
                Some(row) => {
                    let make = || Box::new(std::array::from_fn(|second| self.entry([first, second as u8])));
                    self.rows[usize::from(row)].get_or_init(make)[usize::from(second)]
                }
                None => [first, 0, 0, 1],
            };
            if entry[3] == 0 {
                break;
            }
            out[written..written + 4].copy_from_slice(&entry);
            (read, written) = (read + 1 + usize::from(first >> 7), written + usize::from(entry[3]));
        }
        (read, written)
    }
}
