//! The types of values, and their names.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The type of a column. As text: `text`, `int`, `float`, `decimal(12,2)`, `bool`, `date`, `time`, `timestamp` or
/// `timestamptz`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Type {
    /// UTF-8 text.
    Text,
    /// A 64-bit integer.
    Int,
    /// A 64-bit float.
    Float,
    /// An exact number of up to 38 digits, of which `scale` follow the decimal mark.
    #[allow(missing_docs)]
    Decimal { precision: u8, scale: u8 },
    /// True or false.
    Bool,
    /// A day.
    Date,
    /// A time of day, to the microsecond.
    Time,
    /// A day and a time, to the microsecond, in no zone.
    Timestamp,
    /// An instant, to the microsecond, kept as UTC.
    Timestamptz,
}

impl Type {
    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::Decimal { .. })
    }

    /// The narrowest type that holds the values of both.
    pub(crate) fn widened(self, other: Self) -> Self {
        let digits = |kind| match kind {
            Self::Int => Some((19, 0)),
            Self::Decimal { precision, scale } => Some((precision - scale, scale)),
            _ => None,
        };
        match (self, other, digits(self), digits(other)) {
            _ if self == other => self,
            (.., Some(one), Some(other)) => Self::Decimal {
                precision: (one.0.max(other.0) + one.1.max(other.1)).min(38),
                scale: one.1.max(other.1),
            },
            (Self::Date, Self::Timestamp, ..) | (Self::Timestamp, Self::Date, ..) => Self::Timestamp,
            _ => Self::Text,
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.to_ascii_lowercase().replace(' ', "");
        let digits = plain.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')'));
        Ok(match (plain.as_str(), digits.map(|digits| digits.split_once(',').unwrap_or((digits, "0")))) {
            ("text" | "string", _) => Self::Text,
            ("int" | "integer", _) => Self::Int,
            ("float" | "double", _) => Self::Float,
            ("bool" | "boolean", _) => Self::Bool,
            ("date", _) => Self::Date,
            ("time", _) => Self::Time,
            ("timestamp", _) => Self::Timestamp,
            ("timestamptz" | "timestampwithzone" | "timestampwithtimezone", _) => Self::Timestamptz,
            (_, Some((precision, scale))) => match (precision.parse(), scale.parse()) {
                (Ok(precision @ 1..=38), Ok(scale)) if scale <= precision => Self::Decimal { precision, scale },
                _ => return Err(format!("'{text}' needs a precision of 1 to 38, and a scale no greater than that")),
            },
            _ => {
                return Err(format!(
                    "'{text}' is not text, int, float, decimal(p,s), bool, date, time, timestamp or timestamptz"
                ));
            }
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}

impl TryFrom<String> for Type {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Type> for String {
    fn from(kind: Type) -> Self {
        kind.to_string()
    }
}
