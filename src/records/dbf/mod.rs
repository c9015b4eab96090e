//! DBF tables, from dBASE II to 7 and FoxPro: a header that describes the fields, and then records of one length.

mod code_page;
mod field;
mod memo;

use std::sync::Arc;

pub(crate) use self::code_page::{driver_of, encoding_in_cpg};
use self::field::Kind;
pub(super) use self::field::{Field, Written};
pub(crate) use self::memo::{BadMemo, Joiner};
use super::cut::{Cutter, Form, Padding, Shape, Slot, Truncation};
use super::frame::Frame;
use super::rules::Rules;
use super::sniff::Profile;
use crate::decode::{Encoding, Measure};
use crate::error::{Error, Result};
use crate::options::{Dialect, Type};

/// The first byte of a deleted record, and of what follows the last record.
pub(super) const DELETED: u8 = b'*';
pub(super) const END: u8 = 0x1A;
const END_OF_FIELDS: u8 = 0x0D;

/// A header gives its own length in 16 bits.
pub(crate) const LONGEST_HEADER: usize = 1 << 16;
/// Enough of a file to tell whether it may be a table.
pub(crate) const SIGNATURE: usize = 12;

/// What cutting a record needs to know beyond its fields.
pub(in crate::records) struct Marks {
    pub record_length: usize,
}

/// The families whose headers or field types differ.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Two,
    Three,
    VisualFoxPro,
    Seven,
}

fn level(version: u8) -> Option<Level> {
    Some(match version {
        0x02 => Level::Two,
        0x30..=0x32 => Level::VisualFoxPro,
        0x04 | 0x8C => Level::Seven,
        0x03 | 0x05 | 0x07 | 0x13 | 0x43 | 0x63 | 0x7B | 0x83 | 0x87 | 0x8B | 0x8E | 0xB3 | 0xCB | 0xE5 | 0xEB
        | 0xF5 | 0xFB => Level::Three,
        _ => return None,
    })
}

/// Whether a file starts with a version byte, and has the zero or control bytes that no text has there.
pub(crate) fn may_be_one(head: &[u8]) -> bool {
    let is_control = |byte: &u8| *byte < b' ' && !b"\t\r\n".contains(byte);
    head.len() >= SIGNATURE && level(head[0]).is_some() && head[1..SIGNATURE].iter().any(is_control)
}

struct Described {
    name: Vec<u8>,
    code: u8,
    length: usize,
    decimals: u8,
    is_nullable: bool,
}

pub(crate) struct Header {
    version: u8,
    level: Level,
    length: usize,
    record_length: usize,
    records: u64,
    fields: Vec<Described>,
    /// The language driver's number, and in dBASE 7 its name.
    driver: (u8, String),
}

impl Header {
    /// `bytes` is the start of a file, up to [`LONGEST_HEADER`].
    pub fn read(bytes: &[u8], file: &str) -> Result<Self> {
        let damaged =
            |how: String| Error::bad_data(format!("{file} is not a sound DBF table: {how}")).coded("bad_header");
        let number = |at: usize, size: usize| {
            bytes[at..at + size].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
        };
        let Some(head) = bytes.first_chunk::<32>() else {
            return Err(damaged(format!("a header has at least 32 bytes, and the file has {}", bytes.len())));
        };
        let unknown =
            || damaged(format!("its first byte is {:#04X}, which is no version that Flatwater knows", head[0]));
        let mut level = level(head[0]).ok_or_else(unknown)?;
        // FoxBASE has the version byte of dBASE II and the header of III, and dBASE IV that of 7.
        let is_third = number(8, 2).checked_sub(33).is_some_and(|fields| fields % 32 <= 1)
            && bytes.get(43).is_some_and(u8::is_ascii_uppercase);
        if (level == Level::Two && is_third && !head[19].is_ascii_uppercase()) || (head[0] == 0x04 && is_third) {
            level = Level::Three;
        }
        // Where the fields start, the size of each, and the places of its type, its length and its decimals.
        let ((records, length, record_length), [first, size, code, width, decimals]) = match level {
            Level::Two => ((number(1, 2), 521, number(6, 2)), [8, 16, 11, 12, 15]),
            Level::Seven => ((number(4, 4), number(8, 2), number(10, 2)), [68, 48, 32, 33, 34]),
            _ => ((number(4, 4), number(8, 2), number(10, 2)), [32, 32, 11, 16, 17]),
        };
        let Some(described) = bytes.get(first..length) else {
            return Err(damaged(format!(
                "its header claims {length} bytes, and it needs {first} and the file has {}",
                bytes.len()
            )));
        };
        let field = |bytes: &[u8]| Described {
            name: bytes[..code].split(|&byte| byte == 0).next().unwrap_or_default().to_vec(),
            code: bytes[code].to_ascii_uppercase(),
            length: bytes[width].into(),
            decimals: bytes[decimals],
            is_nullable: level == Level::VisualFoxPro && bytes[18] & 2 != 0,
        };
        let entries = described
            .chunks_exact(size)
            .take_while(|entry| entry[0] != END_OF_FIELDS && (entry[0], entry[code]) != (0, 0));
        let mut fields: Vec<_> = entries.map(field).collect();
        // Clipper and FoxPro keep the high byte of a long text's length where its decimals would be.
        let long =
            |field: &Described| field.length + if field.code == b'C' { 256 * usize::from(field.decimals) } else { 0 };
        if fields.iter().map(long).sum::<usize>() < record_length {
            fields.iter_mut().for_each(|field| field.length = long(field));
        }
        let needed = 1 + fields.iter().map(|field| field.length).sum::<usize>();
        if needed > record_length {
            return Err(damaged(format!(
                "its fields take {needed} bytes a record, and its header says {record_length}"
            )));
        } else if level != Level::Two && level != Level::VisualFoxPro && head[15] == 1 {
            return Err(damaged("it is encrypted".into()));
        }
        let name =
            bytes.get(32..64).filter(|_| level == Level::Seven).and_then(|name| name.split(|&byte| byte == 0).next());
        let driver = (
            if level == Level::Two { 0 } else { head[29] },
            String::from_utf8_lossy(name.unwrap_or_default()).into_owned(),
        );
        let header = Self { version: head[0], level, length, record_length, records: records as u64, fields, driver };
        match header.fields.iter().find(|field| header.kind(field).is_none() && field.code != b'0') {
            Some(Described { name, code, length, .. }) => Err(damaged(format!(
                "its field \"{}\" has the type '{}' and {length} bytes, which is none that Flatwater knows",
                name.escape_ascii(),
                code.escape_ascii()
            ))),
            None => Ok(header),
        }
    }

    /// Whether it is beyond doubt, whatever the file's name.
    pub fn is_convincing(&self) -> bool {
        !self.fields.is_empty()
    }

    /// The encoding that it names, if it does.
    pub fn encoding(&self) -> Option<Encoding> {
        code_page::of_driver(self.driver.0, &self.driver.1)
    }

    /// How a field is read and what type it has. The field of null flags has none.
    fn kind(&self, field: &Described) -> Option<(Kind, Type)> {
        let (width, scale, is_seven) = (field.length, field.decimals, self.level == Level::Seven);
        // A number that is too wide for its field may have been written without its fraction.
        let precision = (width + usize::from(scale)).clamp(1, if width <= 18 { 18 } else { 38 }) as u8;
        Some(match (field.code, width) {
            (b'C', _) => (Kind::Text, Type::Text),
            (b'V', 1..) if self.level == Level::VisualFoxPro => (Kind::Varying, Type::Text),
            (b'V', _) => (Kind::Text, Type::Text),
            (b'Q', 1..) => (Kind::Bytes, Type::Text),
            (b'N', ..=18) if scale == 0 => (Kind::Number, Type::Int),
            (b'N', _) if scale <= precision => (Kind::Number, Type::Decimal { precision, scale }),
            (b'N' | b'F', _) => (Kind::Number, Type::Float),
            (b'D', _) => (Kind::Date, Type::Date),
            (b'L', 1..) => (Kind::Logical, Type::Bool),
            (b'I' | b'+', 4) if is_seven => (Kind::OrderedInt, Type::Int),
            (b'I' | b'+' | b'4', 4) | (b'I' | b'2', 2) | (b'I', 8) => (Kind::Int, Type::Int),
            (b'Y', 8) => (Kind::Currency, Type::Decimal { precision: 19, scale: 4 }),
            (b'O', 8) if is_seven => (Kind::OrderedDouble, Type::Float),
            (b'B' | b'O' | b'8', 8) => (Kind::Double, Type::Float),
            (b'@', 8) if is_seven => (Kind::Milliseconds, Type::Timestamp),
            (b'T' | b'@', 8) => (Kind::DayAndTime, Type::Timestamp),
            (b'M', 4 | 10) => (Kind::Memo, Type::Text),
            (b'B' | b'G' | b'P' | b'W', 4 | 10) => (Kind::BinaryMemo, Type::Text),
            _ => return None,
        })
    }

    /// Each field with where it starts.
    fn placed(&self) -> impl Iterator<Item = (usize, &Described)> {
        self.fields.iter().scan(1, |at, field| Some((std::mem::replace(at, *at + field.length), field)))
    }

    fn memo_fields(&self) -> Vec<std::ops::Range<usize>> {
        let memos =
            self.placed().filter(|(_, field)| matches!(self.kind(field), Some((Kind::Memo | Kind::BinaryMemo, _))));
        memos.map(|(at, field)| at..at + field.length).collect()
    }

    /// The extensions that its memo file may have, likeliest first. There are none if it has no memo field.
    pub fn memo_extensions(&self) -> &'static [&'static str] {
        match (self.level, self.version) {
            _ if self.memo_fields().is_empty() => &[],
            (Level::VisualFoxPro, _) | (_, 0xF5) => &["fpt", "dbt"],
            _ => &["dbt", "fpt"],
        }
    }

    /// How its records are read. With `missing_memos`, they have not been joined to their memos, and that is why.
    pub fn profile(&self, base: &Rules, encoding: &Encoding, missing_memos: Option<Error>) -> Result<Profile> {
        let reading = &base.reading;
        let of_lines = [
            ("--skip-lines", reading.skip_lines > Some(0)),
            ("--footer-lines", reading.footer_lines > 0),
            ("a line filter", reading.filters.is_some()),
            ("--wrapped-lines or --page-lines", reading.is_relaid()),
        ];
        if let Some((flag, _)) = of_lines.into_iter().find(|&(_, is_given)| is_given) {
            return Err(Error::usage(format!("{flag} has no meaning for a DBF table")));
        }
        let flags =
            self.placed().find(|(_, field)| field.code == b'0').map(|(at, field)| 8 * at..8 * (at + field.length));
        let (mut bits, mut profile, mut slots) = (flags.unwrap_or_default(), Profile::empty(base.clone()), Vec::new());
        for (at, described) in self.placed() {
            let Some((kind, of)) = self.kind(described) else { continue };
            let length_bit = matches!(kind, Kind::Varying | Kind::Bytes).then(|| bits.next()).flatten();
            let field = Field { kind, length_bit, null_bit: described.is_nullable.then(|| bits.next()).flatten() };
            let name = String::from_utf8(encoding.decode_all(described.name.clone().into()).into()).map_err(|_| {
                Error::bad_data(format!(
                    "the name \"{}\" is not valid {}",
                    described.name.escape_ascii(),
                    encoding.name
                ))
                .with_help("name the table's encoding, as in --encoding cp850 or --encoding windows-1252")
            })?;
            if let (Kind::Memo | Kind::BinaryMemo, Some(error)) = (kind, &missing_memos) {
                let help = format!("to read the table without it, leave out the memo columns, as in --drop '{name}'");
                profile.unreadable.push((slots.len(), error.clone().with_help(help)));
            }
            let is_plain = kind == Kind::Text && field.null_bit.is_none();
            let form = if is_plain { Form::Text(Padding::AFTER_TEXT) } else { Form::Dbf(field) };
            slots.push(Slot { place: at..at + described.length, form, truncation: Truncation::Harmless });
            profile.names.push(name);
            profile.types.push(of);
        }
        match &reading.names {
            Some(names) if names.len() != slots.len() => {
                return Err(Error::usage(format!(
                    "the table has {} fields, and --names gives {}",
                    slots.len(),
                    names.len()
                )));
            }
            Some(names) => profile.names.clone_from(names),
            // A shapefile's table may have no fields, and still has a row for each shape.
            None => profile.names.resize(slots.len().max(1), String::new()),
        }
        let is_joined = missing_memos.is_none() && !self.memo_fields().is_empty();
        let (shapes, dbf) =
            (vec![Shape::new(profile.names.clone(), slots)], Some(Marks { record_length: self.record_length }));
        profile.rules = Rules {
            frame: Some(if is_joined { Frame::Joined } else { Frame::Length(self.record_length) }),
            cutter: Some(Arc::new(Cutter { shapes, types: None, ruler: Measure::Bytes, dbf })),
            stored: Some(encoding.clone()),
            dialect: Dialect::of_cut_fields(),
            measure: Measure::Bytes,
            ..profile.rules
        };
        (profile.has_records, profile.has_header, profile.rows_start) = (true, true, self.length);
        profile.promised_records = Some(self.records);
        Ok(profile)
    }
}
