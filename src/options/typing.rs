//! The type and the value rules of one column or of all, as they are given.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Type;
use super::{Align, Options, Stored, Trim};

/// The type and rules of one column. A field that is `None` takes the option of the same name in [`Options`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields are those of `Options`")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct ColumnOptions {
    /// The name in the header, or the name to give it if there is no header.
    pub name: String,
    /// If `None`, it is text, or inferred where types are.
    pub r#type: Option<Type>,
    /// The type is only a finding of `sniff`: it holds where types are inferred, and is widened if it must be.
    pub inferred: Option<bool>,
    /// A number or date mask.
    pub mask: Option<String>,
    /// In a fixed-width file, its first position, from 1. If `None`, it follows the column before.
    pub start: Option<usize>,
    /// In a fixed-width file, its width. If `None`, it takes the rest of the record.
    pub width: Option<usize>,
    /// How a number is stored, if not as ordinary text.
    pub stored: Option<Stored>,
    /// How many of a number's digits follow a decimal mark that is not in the file.
    pub implied_decimals: Option<u8>,
    pub pad: Option<String>,
    pub align: Option<Align>,
    pub trim: Option<Trim>,
    pub null: Option<Vec<String>>,
    pub default: Option<String>,
    pub repeat: Option<bool>,
    pub required: Option<bool>,
    pub max_length: Option<usize>,
    pub truncate: Option<bool>,
    pub quoted_values: Option<bool>,
    pub fall_back: Option<bool>,
    pub decimal_mark: Option<String>,
    pub group_mark: Option<String>,
    pub currency: Option<String>,
    pub locale: Option<String>,
    pub lenient_dates: Option<bool>,
    pub first_year: Option<i16>,
    pub time_zone: Option<String>,
    /// The mask by which text outputs write it.
    pub out_mask: Option<String>,
    pub out_decimal_mark: Option<String>,
    pub out_group_mark: Option<String>,
}

impl ColumnOptions {
    /// Whether its bytes are not text.
    pub(crate) fn is_binary(&self) -> bool {
        self.stored.is_some_and(|stored| stored != Stored::Zoned)
    }

    /// Whether it has a decimal mark or a group mark, either of which settles what `1.250` means.
    pub(crate) fn has_explicit_marks(&self) -> bool {
        self.decimal_mark.is_some() || self.group_mark.is_some()
    }

    /// Whether it is a number whose text is only digits and a sign.
    pub(crate) fn is_bare_digits(&self) -> bool {
        self.stored.is_some() || self.implied_decimals.is_some()
    }

    /// These options, with `other` filling in where and how the field is stored.
    pub(super) fn placed_as(self, other: &Self) -> Self {
        let other = other.clone();
        Self {
            mask: self.mask.or(other.mask.filter(|_| other.r#type == self.r#type)),
            start: self.start.or(other.start),
            width: self.width.or(other.width),
            stored: self.stored.or(other.stored),
            implied_decimals: self.implied_decimals.or(other.implied_decimals),
            pad: self.pad.or(other.pad),
            align: self.align.or(other.align),
            ..self
        }
    }

    /// A stored number that has no type takes the narrowest that holds whatever its field can.
    pub(crate) fn typed_by_storage(self) -> Self {
        let digits = match (self.stored, self.width.map(|width| width.min(38))) {
            (_, None) => 18,
            (Some(Stored::Packed), Some(width)) => (2 * width).saturating_sub(1),
            (Some(Stored::Zoned) | None, Some(width)) => width,
            (Some(_), Some(width)) => (width * 241).div_ceil(100),
        };
        let scale = self.implied_decimals.unwrap_or(0).min(38);
        let is_word = self.width == Some(8) && matches!(self.stored, Some(Stored::Binary | Stored::BinaryLe));
        let kind = match scale == 0 && (digits <= 18 || is_word) {
            true => Type::Int,
            false => Type::Decimal { precision: (digits as u8).clamp(scale.max(1), 38), scale },
        };
        Self { r#type: self.r#type.or(self.is_bare_digits().then_some(kind)), ..self }
    }

    /// These options without their type and its spelling.
    pub(crate) fn without_type(&self, for_all: &Self) -> Self {
        let spelling = if self.inferred == Some(true) { for_all } else { self };
        let (decimal_mark, group_mark) = (spelling.decimal_mark.clone(), spelling.group_mark.clone());
        Self { r#type: None, inferred: None, mask: None, decimal_mark, group_mark, ..self.clone() }
    }

    /// These options with the type and the spelling that were `found`.
    pub(crate) fn with_type(self, found: &Self) -> Self {
        let found = found.clone();
        let (decimal_mark, group_mark) =
            (found.decimal_mark.or(self.decimal_mark), found.group_mark.or(self.group_mark));
        Self { r#type: found.r#type, inferred: found.inferred, mask: found.mask, decimal_mark, group_mark, ..self }
    }

    /// What `options` say about every column.
    pub(super) fn for_all(options: &Options) -> Self {
        let options = options.clone();
        Self {
            pad: options.pad,
            align: options.align,
            trim: options.trim,
            null: options.null,
            default: options.default,
            repeat: options.repeat,
            required: options.required,
            max_length: options.max_length,
            truncate: options.truncate,
            quoted_values: options.quoted_values,
            fall_back: options.fall_back,
            decimal_mark: options.decimal_mark,
            group_mark: options.group_mark,
            currency: options.currency,
            locale: options.locale,
            lenient_dates: options.lenient_dates,
            first_year: options.first_year,
            time_zone: options.time_zone,
            out_decimal_mark: options.out_decimal_mark,
            out_group_mark: options.out_group_mark,
            ..Self::default()
        }
    }
}

/// A list of columns: `[[columns]]` tables in a job file, or text such as `id:int,day:date(dd/MM/yyyy),note`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Columns(pub Vec<ColumnOptions>);

impl Columns {
    /// A column that is given again replaces the one `below`, in its place and with its position.
    pub(super) fn merged(above: &Option<Self>, below: &Option<Self>) -> Option<Self> {
        let Some(Self(mut all)) = below.clone() else { return above.clone() };
        for column in above.iter().flat_map(|columns| columns.0.clone()) {
            match all.iter_mut().find(|known| known.name == column.name) {
                Some(known) => *known = column.placed_as(known),
                None => all.push(column),
            }
        }
        Some(Self(all))
    }
}

impl FromStr for Columns {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut depth = 0;
        let is_between = move |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth <= 0
        };
        text.split(is_between).map(column).collect::<Result<_, _>>().map(Self)
    }
}

/// A name may hold colons and brackets too, so the type is found from the right.
fn column(text: &str) -> Result<ColumnOptions, String> {
    if let Some(column) = stored_column(text) {
        return Ok(column);
    }
    let typed = |(colon, _)| {
        let (name, kind): (&str, &str) = (&text[..colon], text[colon + 1..].trim());
        let masked = kind.strip_suffix(')').and_then(|kind| {
            // A decimal has brackets of its own before those of its mask.
            let open = kind
                .find(")(")
                .filter(|_| kind.to_ascii_lowercase().starts_with("decimal"))
                .map(|at| at + 1)
                .or(kind.find('('))?;
            Some((&kind[..open], &kind[open + 1..]))
        });
        match (kind.parse(), masked.map(|(kind, mask)| (kind.parse(), mask))) {
            (Err(_), Some((Ok(kind), mask))) => Ok((name, Some(kind), Some(mask.to_owned()))),
            (kind, _) => kind.map(|kind| (name, Some(kind), None)),
        }
    };
    let readings = || text.rmatch_indices(':').map(typed);
    let (name, r#type, mask) =
        readings().find(Result::is_ok).or_else(|| readings().next()).unwrap_or(Ok((text, None, None)))?;
    Ok(ColumnOptions { name: name.trim().to_owned(), r#type, mask, ..ColumnOptions::default() })
}

/// `amount:packed(7,2)` is a decimal of 7 digits, of which 2 are implied decimals. `count:zoned` is an integer.
fn stored_column(text: &str) -> Option<ColumnOptions> {
    let (name, kind) = text.rsplit_once(':')?;
    let (word, digits) = kind.split_at(kind.find('(').unwrap_or(kind.len()));
    let stored = match word.trim().to_ascii_lowercase() {
        word if word == "implied" && !digits.is_empty() => None,
        word => Some(toml::Value::String(word).try_into().ok()?),
    };
    let r#type = if digits.is_empty() { None } else { Some(format!("decimal{digits}").parse().ok()?) };
    let implied_decimals = if let Some(Type::Decimal { scale, .. }) = r#type { Some(scale) } else { None };
    Some(ColumnOptions { name: name.trim().to_owned(), r#type, stored, implied_decimals, ..ColumnOptions::default() })
}

impl TryFrom<toml::Value> for Columns {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => text.parse(),
            tables => tables.try_into().map(Self).map_err(|cause| cause.message().to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_columns_allows_commas_and_colons_where_they_cannot_mislead() {
        let Columns(columns) = "a:b:decimal(12, 2), at:Time(HH:mm),note,cs(x):date(d MMM, yyyy)".parse().unwrap();
        let found: Vec<_> =
            columns.iter().map(|column| (&*column.name, column.r#type, column.mask.as_deref())).collect();
        let decimal = Type::Decimal { precision: 12, scale: 2 };
        let expected = [
            ("a:b", Some(decimal), None),
            ("at", Some(Type::Time), Some("HH:mm")),
            ("note", None, None),
            ("cs(x)", Some(Type::Date), Some("d MMM, yyyy")),
        ];
        assert_eq!(found, expected);
        assert!("a:itn".parse::<Columns>().is_err() && "a:decimal(39,0)".parse::<Columns>().is_err());
    }
}
