//! What is done to the values of one column: its rules and its type, compiled.

use std::sync::Arc;

use super::parse::{
    Misfit, MomentParser, Number, NumberStyle, Stencil, long_float, parse_non_finite, read_digits, write_typed,
};
use crate::error::{Error, Result};
use crate::options::{ColumnOptions, RecordTypes, Stored, Trim, Type};
use crate::records::{FieldValidator, TRUNCATION_MARK};

#[derive(Debug)]
pub(crate) struct Spec {
    /// What it was compiled from.
    pub options: ColumnOptions,
    pub kind: Type,
    /// Whether the type was inferred. Such a type takes only values that it would not damage.
    pub is_inferred: bool,
    /// Whether it is a number whose decimal and group marks were inferred too.
    pub has_inferred_marks: bool,
    pub role: SpecRole,
    pub mask: Option<String>,
    pub trim: Trim,
    pub nulls: Vec<Vec<u8>>,
    parser: Parser,
    stencil: Option<Stencil>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SpecRole {
    Column,
    /// It reads a column as local time, only to fill a date in a path template.
    DateKey,
    /// The same for a typed column, which reports its bad values itself.
    TypedDateKey,
}

/// The spellings that have quick parsers.
#[derive(Clone, Copy)]
pub(super) enum Quick<'a> {
    /// A text or a bool.
    Word,
    Digits,
    /// With this decimal mark.
    Number(u8),
    Iso(&'a MomentParser),
    Stencil(&'a Stencil),
}

#[derive(Debug)]
enum Parser {
    None,
    Number(NumberStyle),
    Moment(MomentParser),
}

impl Spec {
    /// `masks` are those for numbers, dates, times and timestamps that have none of their own.
    pub fn new(options: ColumnOptions, masks: &[Option<String>; 4]) -> Result<Self> {
        let (kind, is_inferred) = (options.r#type.unwrap_or(Type::Text), options.inferred == Some(true));
        let usual_mask = match kind {
            _ if is_inferred => None,
            Type::Int | Type::Float | Type::Decimal { .. } if options.is_bare_digits() => None,
            Type::Int | Type::Float | Type::Decimal { .. } => masks[0].clone(),
            Type::Date => masks[1].clone(),
            Type::Time => masks[2].clone(),
            Type::Timestamp | Type::Timestamptz => masks[3].clone(),
            Type::Text | Type::Bool => None,
        };
        let mask = options.mask.clone().or(usual_mask);
        let parser = match kind {
            Type::Text | Type::Bool => Parser::None,
            Type::Int | Type::Float | Type::Decimal { .. } if options.is_bare_digits() => {
                Parser::Number(NumberStyle::new(None, None, None, None)?)
            }
            Type::Int | Type::Float | Type::Decimal { .. } => Parser::Number(number_style(&options, mask.as_deref())?),
            _ => Parser::Moment(MomentParser::new(kind, mask.as_deref(), &options)?),
        };
        let is_on = |switch: Option<bool>| switch == Some(true);
        let spec = Self {
            trim: options.trim.unwrap_or_default(),
            // As typed, because the usual markers are made of backslashes.
            nulls: options.null.iter().flatten().map(|marker| marker.clone().into_bytes()).collect(),
            stencil: if let Parser::Moment(parser) = &parser { parser.stencil(kind) } else { None },
            options,
            kind,
            is_inferred,
            has_inferred_marks: false,
            role: SpecRole::Column,
            mask,
            parser,
        };
        let options = &spec.options;
        let bad_default = options
            .default
            .as_ref()
            .filter(|_| kind != Type::Text)
            .is_some_and(|text| spec.parse(text.as_bytes(), &mut Number::default()).is_err());
        let is_number = matches!(spec.parser, Parser::Number(_));
        let refusals = [
            (
                options.stored.is_some() && matches!(spec.parser, Parser::None),
                "a stored number needs a number, date or time type",
            ),
            (
                options.implied_decimals.is_some_and(|count| count > 38 || !is_number),
                "implied decimals need a number type, and are at most 38",
            ),
            (options.is_bare_digits() && is_number && spec.mask.is_some(), "a stored number has no mask"),
            (matches!(spec.parser, Parser::None) && spec.mask.is_some(), "a mask needs a number, date or time type"),
            (
                is_on(options.truncate) && options.max_length.is_none() && kind == Type::Text,
                "truncate needs max_length",
            ),
            (is_on(options.repeat) && is_on(options.required), "repeat has no meaning together with required"),
            (bad_default, "the default is not a value of its type"),
        ];
        match refusals.into_iter().find(|refusal| refusal.0) {
            Some((_, why)) if options.name.is_empty() => Err(Error::usage(why)),
            Some((_, why)) => Err(Error::usage(format!("in the column \"{}\", {why}", options.name))),
            None => Ok(spec),
        }
    }

    /// Whether it does anything beyond telling null from text.
    pub fn converts(&self) -> bool {
        let options = &self.options;
        self.kind != Type::Text
            || self.trim != Trim::None
            || options.default.is_some()
            || options.max_length.is_some()
            || [options.repeat, options.required].contains(&Some(true))
    }

    pub fn repeats(&self) -> bool {
        self.options.repeat == Some(true)
    }

    /// How its plain values are read with no more ado.
    pub(super) fn quick(&self) -> Option<Quick<'_>> {
        match (&self.parser, self.kind) {
            (Parser::None, _) => Some(Quick::Word),
            (Parser::Number(_), _) if self.options.is_bare_digits() => Some(Quick::Digits),
            (Parser::Number(style), _) => style.plain_mark().map(Quick::Number),
            (Parser::Moment(parser), _) if self.mask.is_none() => Some(Quick::Iso(parser)),
            _ => self.stencil.as_ref().map(Quick::Stencil),
        }
    }

    /// For bare digits: what makes them the value if a product does, the bound on that, and whether they are zoned.
    pub fn digits_to_word(&self) -> (Option<i64>, u64, bool) {
        let (scale, limit) = match self.kind {
            Type::Decimal { precision, scale } => (Some(scale), 10_u64.saturating_pow(precision.into())),
            kind => ((kind == Type::Int).then_some(0), u64::MAX),
        };
        let zeros = scale.and_then(|scale| scale.checked_sub(self.options.implied_decimals.unwrap_or(0)));
        (zeros.and_then(|zeros| 10_i64.checked_pow(zeros.into())), limit, self.options.stored == Some(Stored::Zoned))
    }

    /// The value of a text in a column that is not text. A float is given as its bits, and a decimal as its digits.
    pub fn parse(&self, text: &[u8], number: &mut Number) -> Result<i128, Misfit> {
        if text.ends_with(TRUNCATION_MARK) {
            return Err(Misfit::Truncated);
        }
        let (mut marked, is_plain) = (Vec::new(), matches!(self.quick(), Some(Quick::Number(b'.'))));
        if let Some(float) =
            (self.kind == Type::Float && is_plain && !self.is_inferred).then(|| long_float(text)).flatten()
        {
            return Ok(bits(float));
        }
        if self.options.is_bare_digits() && matches!(self.parser, Parser::Number(_)) {
            let digits = read_digits(text, self.options.stored == Some(Stored::Zoned)).ok_or(Misfit::Malformed)?;
            write_typed(
                Type::Decimal { precision: 38, scale: self.options.implied_decimals.unwrap_or(0) },
                digits,
                &mut marked,
            );
        }
        let text =
            str::from_utf8(if marked.is_empty() { text } else { &marked }).map_err(|_| Misfit::Malformed)?.trim();
        match &self.parser {
            Parser::None => read_bool(text.as_bytes(), !self.is_inferred).map(i128::from).ok_or(Misfit::Malformed),
            Parser::Moment(parser) if self.role != SpecRole::Column => {
                parser.fit_local(parser.read(text)?, self.kind).map(i128::from)
            }
            Parser::Moment(parser) => {
                let moment = parser.read(text)?;
                // An offset would be applied to some values and not to others.
                let is_mixed = moment.offset_seconds.is_some() != (self.kind == Type::Timestamptz);
                if self.is_inferred && (is_mixed || (self.kind == Type::Date && moment.micros.is_some())) {
                    return Err(Misfit::Malformed);
                }
                parser.fit(moment, self.kind).map(i128::from)
            }
            Parser::Number(style) => {
                if let Err(misfit) = style.read(text, number) {
                    let non_finite = if self.kind == Type::Float { parse_non_finite(text) } else { None };
                    return non_finite.map(bits).ok_or(misfit);
                }
                let is_damaged = || match self.kind {
                    Type::Float => !number.survives_as_float(),
                    Type::Decimal { scale, .. } => number.has_exponent || number.fraction_digits() > scale.into(),
                    _ => number.has_exponent || number.fraction_digits() > 0,
                };
                match self.kind {
                    _ if self.is_inferred && (number.is_decorated || is_damaged()) => Err(Misfit::Malformed),
                    Type::Float => number.float().map(bits),
                    Type::Decimal { precision, scale } => {
                        let digits = number.scaled(scale)?;
                        if digits.abs() < 10_i128.pow(precision.into()) { Ok(digits) } else { Err(Misfit::OutOfRange) }
                    }
                    _ => i64::try_from(number.scaled(0)?).map(i128::from).map_err(|_| Misfit::OutOfRange),
                }
            }
        }
    }
}

pub(super) fn number_style(options: &ColumnOptions, mask: Option<&str>) -> Result<NumberStyle> {
    NumberStyle::new(options.decimal_mark.as_deref(), options.group_mark.as_deref(), options.currency.as_deref(), mask)
}

fn bits(float: f64) -> i128 {
    (float.to_bits() as i64).into()
}

/// Only the two words leave no doubt that a column is one of these.
#[inline(always)]
pub(super) fn read_bool(text: &[u8], is_declared: bool) -> Option<bool> {
    let is_any = |words: &[&[u8]]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    match *text {
        // Without a branch on which it is, which would be mispredicted.
        [a, b, c, d, ..] if text.len() <= 5 => {
            let (is_true, start) = (text.len() == 4, u32::from_le_bytes([a, b, c, d]) | 0x2020_2020);
            let wanted = u32::from_le_bytes(if is_true { *b"true" } else { *b"fals" });
            ((start == wanted) & (text[text.len() - 1] | 0x20 == b'e')).then_some(is_true)
        }
        _ if is_declared && is_any(&[b"t", b"yes", b"y", b"1", b"on"]) => Some(true),
        _ => (is_declared && is_any(&[b"f", b"no", b"n", b"0", b"off"])).then_some(false),
    }
}

/// Checks the fields of a record against the columns of each of `types`.
pub(crate) fn make_field_validator(types: &RecordTypes, masks: &[Option<String>; 4]) -> Result<FieldValidator> {
    let compile = |column: &ColumnOptions| Spec::new(column.clone().typed_by_storage(), masks);
    let specs: Vec<Vec<Spec>> =
        types.all.iter().map(|kind| kind.own.iter().map(compile).collect()).collect::<Result<_>>()?;
    Ok(Arc::new(move |kind, field, value| {
        let (spec, value) = (&specs[kind][field], value.trim_ascii());
        if value.is_empty() || spec.nulls.iter().any(|marker| marker == value) {
            return spec.options.required != Some(true) || spec.options.default.is_some();
        }
        spec.kind == Type::Text || spec.parse(value, &mut Number::default()).is_ok()
    }))
}
