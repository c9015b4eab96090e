//! Values as Arrow arrays, which take over most of their memory.

use std::mem::take;
use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int64Type, Time64MicrosecondType, TimestampMicrosecondType,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{ArrowError, DataType, Field, SchemaRef, TimeUnit};

use crate::columns::{Schema, Values};
use crate::error::{Error, Result};
use crate::options::Type;

pub(super) fn unwritable(cause: ArrowError) -> Error {
    Error::usage(format!("cannot write Arrow: {cause}"))
}

pub(super) fn schema(schema: &Schema) -> SchemaRef {
    let fields = schema.iter().map(|(name, kind)| Field::new(&**name, data_type(*kind), true));
    Arc::new(arrow_schema::Schema::new(fields.collect::<Vec<_>>()))
}

fn data_type(kind: Type) -> DataType {
    match kind {
        Type::Text => DataType::Utf8,
        Type::Int => DataType::Int64,
        Type::Float => DataType::Float64,
        Type::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        Type::Bool => DataType::Boolean,
        Type::Date => DataType::Date32,
        Type::Time => DataType::Time64(TimeUnit::Microsecond),
        Type::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        Type::Timestamptz => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
    }
}

pub(super) fn array(kind: Type, values: &mut Values) -> Result<ArrayRef> {
    fn of<T: ArrowPrimitiveType>(kind: Type, numbers: Buffer, nulls: Option<NullBuffer>) -> ArrayRef {
        Arc::new(PrimitiveArray::<T>::new(numbers.into(), nulls).with_data_type(data_type(kind)))
    }
    let count = values.len();
    let nulls = (values.null_count() > 0).then(|| BooleanBuffer::collect_bool(count, |n| values.valid[n]).into());
    let words = take(&mut values.words);
    Ok(match kind {
        Type::Text => Arc::new(texts(values, nulls)?),
        Type::Bool => Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(count, |n| words[n] != 0), nulls)),
        Type::Int => of::<Int64Type>(kind, words.into(), nulls),
        Type::Float => of::<Float64Type>(kind, words.into(), nulls),
        Type::Time => of::<Time64MicrosecondType>(kind, words.into(), nulls),
        Type::Timestamp | Type::Timestamptz => of::<TimestampMicrosecondType>(kind, words.into(), nulls),
        Type::Date => of::<Date32Type>(kind, words.iter().map(|&days| days as i32).collect(), nulls),
        Type::Decimal { precision: 19.., .. } => of::<Decimal128Type>(kind, take(&mut values.wide).into(), nulls),
        Type::Decimal { .. } => of::<Decimal128Type>(kind, words.into_iter().map(i128::from).collect(), nulls),
    })
}

/// The bytes are copied, because a vector that has grown to hold them is up to twice their size.
#[allow(unsafe_code)]
fn texts(values: &mut Values, nulls: Option<NullBuffer>) -> Result<StringArray> {
    let offsets = OffsetBuffer::<i32>::new(ScalarBuffer::from(Buffer::from_vec(take(&mut values.offsets))));
    let is_cut_well = |text: &str| offsets.iter().all(|&offset| text.is_char_boundary(offset as usize));
    let is_sound = simdutf8::basic::from_utf8(&values.bytes).is_ok_and(is_cut_well)
        && nulls.as_ref().is_none_or(|nulls| nulls.len() + 1 == offsets.len());
    let bytes = Buffer::from_vec(values.bytes.clone());
    match is_sound {
        // SAFETY: these are the checks of `try_new`, whose own test of UTF-8 is several times slower.
        true => Ok(unsafe { StringArray::new_unchecked(offsets, bytes, nulls) }),
        false => StringArray::try_new(offsets, bytes, nulls).map_err(unwritable),
    }
}
