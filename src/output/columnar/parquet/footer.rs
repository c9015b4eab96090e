//! A Parquet file's footer, with each row group kept as the bytes that it will be written as.
//!
//! As structures, the row groups of a large, wide file would outgrow the memory budget. The library writes only whole
//! footers, so a group is cut out of one that has it alone. In Thrift's compact form a footer is a head that ends
//! before the number of rows, that number, the list of groups, and a tail. Neither head nor tail depends on the groups.

use std::sync::Arc;

use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData};
use parquet::schema::types::SchemaDescriptor;

use super::encodings::{varint, zigzag};
use super::{MAGIC, unwritable};
use crate::error::{Error, Result};

const MAKER: &str = concat!("flatwater version ", env!("CARGO_PKG_VERSION"));
/// The next field is a list, and the low bits of its first byte say that its items are structures.
const LIST_FIELD: u8 = 0x19;
const STRUCTURES: u8 = 0x0C;

#[derive(Default)]
pub(super) struct Footer {
    /// The footer of a file with no rows, and the length of its head.
    empty: Option<(Vec<u8>, usize)>,
    groups: Vec<Vec<u8>>,
    rows: i64,
}

/// A footer without its length and the file's last mark.
fn whole(descriptor: &Arc<SchemaDescriptor>, group: Option<RowGroupMetaData>) -> Result<Vec<u8>> {
    let orders = descriptor.columns().iter().map(|column| {
        let is_unsigned = matches!(column.physical_type(), Physical::BYTE_ARRAY | Physical::BOOLEAN);
        ColumnOrder::TYPE_DEFINED_ORDER(if is_unsigned { SortOrder::UNSIGNED } else { SortOrder::SIGNED })
    });
    let rows = group.as_ref().map_or(0, RowGroupMetaData::num_rows);
    let file = FileMetaData::new(1, rows, Some(MAKER.into()), None, descriptor.clone(), Some(orders.collect()));
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file, group.into_iter().collect()))
        .finish()
        .map_err(unwritable)?;
    bytes.truncate(bytes.len() - size_of::<u32>() - MAGIC.len());
    set_type_defined_orders(&mut bytes, descriptor.num_columns())?;
    Ok(bytes)
}

/// The library writes IEEE_754_TOTAL_ORDER for a double whatever it is asked, and readers that predate that order
/// reject the file or ignore its statistics. The orders are the footer's last field: a union of three bytes each.
fn set_type_defined_orders(footer: &mut [u8], column_count: usize) -> Result<()> {
    const TYPE_DEFINED_ORDER: [u8; 3] = [0x1C, 0, 0];
    const IEEE_754_TOTAL_ORDER: [u8; 3] = [0x2C, 0, 0];
    let stop_offset = footer.len() - 1;
    for order in footer[..stop_offset].as_rchunks_mut().1.iter_mut().rev().take(column_count) {
        if ![TYPE_DEFINED_ORDER, IEEE_754_TOTAL_ORDER].contains(order) {
            return Err(report_unknown_form());
        }
        *order = TYPE_DEFINED_ORDER;
    }
    Ok(())
}

fn report_unknown_form() -> Error {
    Error::internal("the parquet crate wrote a footer with an unexpected layout")
}

/// What lies between the head and the first group.
fn counts(rows: i64, groups: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    zigzag(rows, &mut bytes);
    bytes.extend([LIST_FIELD, (groups.min(15) as u8) << 4 | STRUCTURES]);
    if groups >= 15 {
        varint(groups as u64, &mut bytes);
    }
    bytes
}

impl Footer {
    /// `group` has at least one row.
    pub fn add(&mut self, group: RowGroupMetaData, descriptor: &Arc<SchemaDescriptor>) -> Result<()> {
        let (rows, alone) = (group.num_rows(), whole(descriptor, Some(group))?);
        let (empty, head) = match &mut self.empty {
            Some(known) => known,
            none => {
                let empty = whole(descriptor, None)?;
                let head = empty.iter().zip(&alone).take_while(|(one, other)| one == other).count();
                none.insert((empty, head))
            }
        };
        let cut = || {
            let tail = empty[*head..].strip_prefix(&counts(0, 0)[..])?;
            alone.strip_prefix(&empty[..*head])?.strip_prefix(&counts(rows, 1)[..])?.strip_suffix(tail)
        };
        self.groups.push(cut().ok_or_else(report_unknown_form)?.to_vec());
        self.rows += rows;
        Ok(())
    }

    /// The last bytes of the file.
    pub fn finish(self, descriptor: &Arc<SchemaDescriptor>) -> Result<Vec<Vec<u8>>> {
        let mut pieces = match self.empty {
            None => vec![whole(descriptor, None)?],
            Some((empty, head)) => {
                let start = [&empty[..head], &counts(self.rows, self.groups.len())].concat();
                [start].into_iter().chain(self.groups).chain([empty[head + counts(0, 0).len()..].to_vec()]).collect()
            }
        };
        let length = u32::try_from(pieces.iter().map(Vec::len).sum::<usize>()).map_err(|_| {
            Error::usage("cannot write Parquet: the footer is too long")
                .with_help("raise --memory, or split the output")
        })?;
        pieces.push([&length.to_le_bytes(), MAGIC].concat());
        Ok(pieces)
    }
}
