//! dBASE III tables. A header gives the number of records and the width of each field, so the rows are gone through twice.

use std::collections::HashSet;

use super::columnar::{Emit, for_each_row};
use crate::columns::{Item, Schema, write_typed};
use crate::decode::{Encoder, Encoding};
use crate::error::{Error, Printable, Result};
use crate::options::Type;
use crate::records::dbf::driver_of;

pub(super) const LONGEST_VALUE: usize = 254;
const LONGEST_NAME: usize = 10;
/// The header's length must fit in 16 bits.
const MOST_FIELDS: usize = 2046;

pub(super) fn encoder(encoding: Encoding) -> Result<Encoder> {
    match encoding.is_utf8() || driver_of(&encoding).is_some() {
        true => Ok(Encoder::new(encoding)),
        false => Err(Error::usage(format!("a DBF header has no way to say {}", encoding.name))
            .with_help("choose UTF-8, or a DOS or Windows code page such as cp850 or windows-1252")),
    }
}

/// The bytes of a value's field, without padding.
pub(super) fn spell(item: Item<'_>, kind: Type, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    match (item, kind) {
        (Item::Null, _) => {}
        (Item::Text(text), _) if encoder.keeps(text) => out.extend_from_slice(text),
        (Item::Text(text), _) => encoder.encode(&String::from_utf8_lossy(text), out).map_err(|c| encoder.lacks(c))?,
        (Item::Number(number), Type::Bool) => out.push(if number == 0 { b'F' } else { b'T' }),
        (Item::Number(number), _) => write_typed(kind, number, out),
    }
    if kind == Type::Date {
        out.retain(|&byte| byte != b'-');
    }
    match out.len() {
        length if length > LONGEST_VALUE => {
            Err(Error::bad_data(format!("this value has {length} bytes, and a DBF field holds {LONGEST_VALUE}"))
                .coded("value_too_long")
                .with_help("cut it with --max-length and --truncate, or write another format"))
        }
        _ => Ok(()),
    }
}

/// The names as the format holds them: ten bytes at most, and distinct in any letter case.
pub(super) fn names(schema: &Schema, encoder: &Encoder) -> Result<Vec<Vec<u8>>> {
    if schema.len() > MOST_FIELDS {
        return Err(Error::usage(format!(
            "a DBF table has at most {MOST_FIELDS} fields, and the output has {}",
            schema.len()
        )));
    }
    let mut taken = HashSet::new();
    let shortened = |(name, _): &(std::sync::Arc<str>, Type)| {
        let mut stem: String = name.chars().take(LONGEST_NAME).map(|c| if c.is_control() { '_' } else { c }).collect();
        let mut number = 1;
        loop {
            let (short, mut bytes) = (if number == 1 { stem.clone() } else { format!("{stem}_{number}") }, Vec::new());
            encoder.encode(&short, &mut bytes).map_err(|c| encoder.lacks(c).preceded_by("in the header, "))?;
            if bytes.len() > LONGEST_NAME {
                stem.pop();
            } else if !taken.insert(short.to_uppercase()) {
                number += 1;
            } else {
                if short != **name {
                    let (name, short) = (Printable(name), Printable(&short));
                    tracing::warn!(
                        "a DBF name has {LONGEST_NAME} bytes, so \"{name}\" is written as \"{short}\"; to choose, pass --rename"
                    );
                }
                return Ok(bytes);
            }
        }
    };
    schema.iter().map(shortened).collect()
}

/// Gives its argument all of a file's packed rows, in pieces that are cut anywhere.
type Rows<'a> = &'a mut dyn FnMut(Emit<'_>) -> Result<()>;

/// Writes one table. Its rows were packed with each value as the text that [`spell`] made.
pub(super) fn write(
    rows: Rows<'_>,
    (schema, names): (&Schema, &[Vec<u8>]),
    encoder: &Encoder,
    emit: Emit<'_>,
) -> Result<()> {
    let least = |&(_, kind): &(_, Type)| match kind {
        Type::Date => 8,
        Type::Decimal { scale, .. } => usize::from(scale) + 2,
        _ => 1,
    };
    let (mut widths, mut fractions, mut count) =
        (schema.iter().map(least).collect::<Vec<_>>(), vec![0; schema.len()], 0_u64);
    for_each_row(rows, |values| {
        count += 1;
        for (((value, width), fraction), (_, kind)) in values.zip(&mut widths).zip(&mut fractions).zip(&**schema) {
            *width = value.len().max(*width);
            if *kind == Type::Float {
                *fraction = value.iter().rev().position(|&byte| byte == b'.').unwrap_or(0).max(*fraction);
            }
        }
        Ok(())
    })?;
    let too_large =
        |what| Error::bad_data(format!("the rows {what} than a DBF table allows")).with_help("write another format");
    let length = u16::try_from(1 + widths.iter().sum::<usize>()).map_err(|_| too_large("are wider"))?;
    // The date is always the same, so that the same rows give the same bytes.
    let mut out = vec![0x03, 100, 1, 1];
    out.extend(u32::try_from(count).map_err(|_| too_large("are more"))?.to_le_bytes());
    out.extend([(33 + 32 * names.len() as u16).to_le_bytes(), length.to_le_bytes()].as_flattened());
    out.resize(32, 0);
    out[29] = driver_of(&encoder.encoding).unwrap_or(0);
    for (field, name) in names.iter().enumerate() {
        let mut entry = [0; 32];
        entry[..name.len()].copy_from_slice(name);
        entry[16] = widths[field] as u8;
        (entry[11], entry[17]) = match schema[field].1 {
            Type::Int => (b'N', 0),
            Type::Decimal { scale, .. } => (b'N', scale),
            Type::Float => (b'F', fractions[field].max(1) as u8),
            Type::Bool => (b'L', 0),
            Type::Date => (b'D', 0),
            _ => (b'C', 0),
        };
        out.extend(entry);
    }
    out.push(0x0D);
    for_each_row(rows, |values| {
        out.push(b' ');
        for ((value, width), (_, kind)) in values.zip(&widths).zip(&**schema) {
            let (end, is_number) = (out.len() + width, kind.is_number());
            out.resize(if is_number { end - value.len() } else { out.len() }, b' ');
            out.extend_from_slice(value);
            out.resize(end, b' ');
        }
        if out.len() < 256 << 10 { Ok(()) } else { emit(out.drain(..).as_slice()) }
    })?;
    out.push(0x1A);
    emit(&out)
}
