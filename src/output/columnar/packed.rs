//! Typed rows as bytes, in which form they wait for their file in a split.
//!
//! A row is its length in four bytes, and then its values. A value is a byte that tells whether it is null and, unless
//! it is, a number as it lies in memory or a text after its length.

use super::Emit;
use crate::columns::{Item, Storage, Table, Values};
use crate::decode::Encoder;
use crate::error::Result;
use crate::output::buffer::Buffer;
use crate::output::{Unwritable, dbf};

/// Returns the number of bytes written. For a DBF table, each value is packed as the text of its field.
pub(in crate::output) fn pack(
    table: &Table<'_>,
    (n, dbf): (usize, Option<&Encoder>),
    (scratch, spelled): &mut (Vec<u8>, Vec<u8>),
    out: &mut Buffer,
) -> Result<usize, Unwritable> {
    let start = out.len();
    out.push(&[0; 4]);
    for (number, column) in table.layout.columns.iter().enumerate() {
        let mut item = table.item(n, column, scratch);
        if let Some(encoder) = dbf {
            dbf::spell(item, column.spec.kind, encoder, spelled).map_err(|error| Unwritable {
                row: n,
                column: Some(number),
                error,
            })?;
            item = Item::Text(spelled);
        }
        match item {
            Item::Null => out.push(&[0]),
            Item::Text(text) => {
                let mut pen = out.pen(5 + text.len());
                pen.put(&[1]);
                pen.put(&(text.len() as u32).to_le_bytes());
                pen.put(text);
            }
            Item::Number(number) => {
                out.push(&[1]);
                match Storage::of(column.spec.kind) {
                    Storage::Wide => out.push(&number.to_le_bytes()),
                    _ => out.push(&(number as i64).to_le_bytes()),
                }
            }
        }
    }
    let length = out.len() - start;
    out.overwrite(start, &(length as u32 - 4).to_le_bytes());
    Ok(length)
}

fn sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let taken;
    (taken, *bytes) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    Some(taken)
}

/// Gives `take` the values of each row that is all text. `rows` hands over the bytes, in pieces that are cut anywhere.
pub(in crate::output) fn for_each_row(
    rows: &mut dyn FnMut(Emit<'_>) -> Result<()>,
    mut take: impl FnMut(&mut dyn Iterator<Item = &[u8]>) -> Result<()>,
) -> Result<()> {
    let mut held = Vec::new();
    rows(&mut |piece| {
        held.extend_from_slice(piece);
        let mut rest = &held[..];
        while let Some(mut row) = sized(&mut rest) {
            take(&mut std::iter::from_fn(|| row.split_off_first().and_then(|_| sized(&mut row))))?;
        }
        held.drain(..held.len() - rest.len());
        Ok(())
    })
}

/// The end of the first row that reaches `min_length`, if `bytes` holds all of that row.
pub(super) fn find_run_end(bytes: &[u8], min_length: usize) -> Option<usize> {
    if bytes.len() < min_length {
        return None;
    }
    let mut rest = bytes;
    while bytes.len() - rest.len() < min_length {
        sized(&mut rest)?;
    }
    Some(bytes.len() - rest.len())
}

/// Adds each row of `bytes` to `columns`.
pub(super) fn unpack(bytes: &[u8], columns: &mut [Values]) {
    fn item<'a>(row: &mut &'a [u8], storage: Storage) -> Option<Item<'a>> {
        Some(match (row.split_off_first()?, storage) {
            (0, _) => Item::Null,
            (_, Storage::Text) => Item::Text(sized(row)?),
            (_, Storage::Word) => Item::Number(i64::from_le_bytes(*row.split_off(..8)?.first_chunk()?).into()),
            (_, Storage::Wide) => Item::Number(i128::from_le_bytes(*row.split_off(..16)?.first_chunk()?)),
        })
    }
    let mut rest = bytes;
    while let Some(mut row) = sized(&mut rest) {
        for values in &mut *columns {
            values.push(item(&mut row, values.storage).expect("a packed row has a value for each column"));
        }
    }
}
