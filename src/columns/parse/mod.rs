//! Text to typed values, and typed values back to text. Masks are compiled once, and plain spellings have fast paths.

mod calendar;
mod date_mask;
mod digits;
mod display;
mod mask_syntax;
mod moment;
mod number;
mod quick_moment;
mod quick_number;
mod writer;

pub(crate) use self::calendar::MICROS_PER_DAY;
pub(crate) use self::digits::read_digits;
pub(crate) use self::display::{is_written_as, write_typed};
pub(crate) use self::moment::{Moment, MomentParser};
pub(crate) use self::number::{Number, NumberStyle, parse_non_finite};
pub(crate) use self::quick_moment::{Stencil, quick_date, quick_time, quick_timestamp};
pub(crate) use self::quick_number::{long_float, quick_decimal, quick_float, quick_wide};
pub(crate) use self::writer::ValueWriter;

/// Why a text is not a value of its column's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misfit {
    /// It is not spelled as the type, or its mask, says.
    Malformed,
    /// The type has no room for one of its digits.
    LosesDigits,
    OutOfRange,
    NoSuchDate,
    /// It is an instant with no offset, and no zone was given.
    NoZone,
    /// The clocks of its zone showed that time twice, or never.
    AmbiguousTime,
    Required,
    TooLong,
    Quoted,
    /// It is a number whose last digits a short line lacks.
    Truncated,
    /// It is like `1.250`, and no value of its column and file proves what the mark means.
    AmbiguousMark,
    /// It is null in a column that repeats, and the value to repeat was in a damaged record or was itself bad.
    NothingToRepeat,
}
