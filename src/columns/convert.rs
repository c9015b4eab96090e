//! Applies each column's rules and type to a run of records, a column at a time.

use std::ops::Range;

use super::converted::{Flaw, Outcome};
use super::layout::{Column, Origin};
use super::parse::{
    MICROS_PER_DAY, Misfit, Number, quick_date, quick_decimal, quick_float, quick_time, quick_timestamp, quick_wide,
    read_digits,
};
use super::spec::{Quick, SpecRole, read_bool};
use super::table::{Table, trimmed};
use super::values::{Item, Values};
use crate::options::{OnError, Trim, Type};
use crate::records::{Records, Row};

pub(super) struct Converter<'a> {
    pub(super) table: Table<'a>,
    pub(super) scratch: Vec<u8>,
    pub(super) number: Number,
    pub(super) flaws: &'a mut Vec<Flaw>,
    pub(super) unusual: &'a mut Vec<u32>,
}

/// A column, and its place among the converted ones.
type Target<'c> = (&'c Column, usize);

impl Converter<'_> {
    /// `values` has those of all rows before `rows`.
    pub(super) fn convert(&mut self, target: Target<'_>, rows: Range<usize>, values: &mut Values) {
        let spec = &*target.0.spec;
        let Some((field, quick)) = self.table.layout.quick(target.0) else {
            return rows.for_each(|n| values.push(self.convert_one(n, target)));
        };
        if spec.kind == Type::Text {
            return self.convert_texts(target, (field, rows), values);
        }
        values.valid.resize(rows.end, true);
        let Values { valid, words, wide, .. } = values;
        let to = (target, field, &mut valid[..]);
        match (quick, spec.kind) {
            (Quick::Digits, Type::Decimal { precision: 19.., .. }) => self.quickly(to, wide, |_, _| None),
            (Quick::Number(mark), Type::Decimal { precision: precision @ 19.., scale }) => {
                let limit = 10_i128.pow(precision.into());
                self.quickly(
                    to,
                    wide,
                    #[inline(always)]
                    |text, span| quick_wide(&text[span], (mark, scale)).filter(|n| n.abs() < limit),
                );
            }
            (Quick::Digits, _) => {
                let (factor, limit, is_zoned) = spec.digits_to_word();
                self.quickly(
                    to,
                    words,
                    #[inline(always)]
                    |text, span| {
                        let number = i64::try_from(read_digits(&text[span], is_zoned)?).ok()?;
                        number.checked_mul(factor?).filter(|number| number.unsigned_abs() < limit)
                    },
                );
            }
            (Quick::Number(mark), Type::Float) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| Some(quick_float(text, span.start, span.end, mark)?.to_bits() as i64),
            ),
            (Quick::Number(mark), Type::Decimal { precision, scale }) => {
                let limit = 10_i64.pow(precision.into());
                self.quickly(
                    to,
                    words,
                    #[inline(always)]
                    |text, span| {
                        quick_decimal(text, span.start, span.end, (mark, scale)).filter(|digits| digits.abs() < limit)
                    },
                );
            }
            (Quick::Number(_), _) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| quick_decimal(text, span.start, span.end, (b'.', 0)),
            ),
            (Quick::Word, _) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| read_bool(&text[span], !spec.is_inferred).map(i64::from),
            ),
            (Quick::Stencil(stencil), Type::Date) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| Some(stencil.read(&text[span])? / MICROS_PER_DAY),
            ),
            (Quick::Stencil(stencil), _) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| stencil.read(&text[span]),
            ),
            (Quick::Iso(_), Type::Date) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| quick_date(&text[span]),
            ),
            (Quick::Iso(_), Type::Time) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| quick_time(&text[span]),
            ),
            (Quick::Iso(_), Type::Timestamp) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| quick_timestamp(&text[span]),
            ),
            (Quick::Iso(parser), _) => self.quickly(
                to,
                words,
                #[inline(always)]
                |text, span| parser.quick_instant(&text[span], !spec.is_inferred),
            ),
        }
    }

    fn convert_texts(&mut self, target: Target<'_>, (field, rows): (usize, Range<usize>), values: &mut Values) {
        let (spec, records, layout) = (&*target.0.spec, self.table.records, self.table.layout);
        let (most, trims) = (spec.options.max_length.unwrap_or(usize::MAX), spec.trim != Trim::None);
        let is_bare = layout.bare_test(target.0, &records.rules.dialect);
        let is_kept =
            |raw: &[u8]| is_bare(raw) && raw.len() <= most && !(trims && raw[0].min(raw[raw.len() - 1]) <= b' ');
        values.add_texts(
            records.values,
            records.spans(&records.rows()[rows.clone()], field),
            is_kept,
            |n, span, bytes| {
                self.unusual.push(span.start as u32);
                let Item::Text(text) = self.convert_one(rows.start + n, target) else { return false };
                bytes.extend_from_slice(text);
                true
            },
        );
    }

    /// Fills `numbers` up to the length of `valid`. It tries `quick` on each raw field, and converts those that it does not take in full.
    #[inline(always)]
    fn quickly<T: Copy + Default + TryFrom<i128>>(
        &mut self,
        (target, field, valid): (Target<'_>, usize, &mut [bool]),
        numbers: &mut Vec<T>,
        quick: impl Fn(&[u8], Range<usize>) -> Option<T> + Copy,
    ) {
        let (records, options, mut done) = (self.table.records, &target.0.spec.options, numbers.len());
        let (rows, dialect) = (&records.rows()[..valid.len()], &records.rules.dialect);
        let quote = dialect.quote.first().filter(|_| dialect.quote.len() == 1 && options.quoted_values != Some(false));
        let in_quotes = |text: &[u8], span: Range<usize>| match &text[span.clone()] {
            [first, _, .., last] if first == last && Some(first) == quote => quick(text, span.start + 1..span.end - 1),
            _ => None,
        };
        let is_null_plain = options.default.is_none() && options.required != Some(true);
        numbers.resize(rows.len(), T::default());
        while done < rows.len() {
            // In runs, so that the loop has nothing to do but parse and store.
            done += parse_while(records, (&rows[done..], field), &mut numbers[done..], quick);
            let quoted = parse_while(records, (&rows[done..], field), &mut numbers[done..], in_quotes);
            done += quoted;
            let Some(&row) = rows.get(done).filter(|_| quoted == 0) else { continue };
            let span = records.span(row, field).unwrap_or_default();
            let item = if span.is_empty() && is_null_plain { Item::Null } else { self.convert_one(done, target) };
            match item {
                Item::Number(number) => numbers[done] = number.try_into().unwrap_or_default(),
                _ => valid[done] = false,
            }
            self.unusual.push(span.start as u32);
            done += 1;
        }
    }

    /// In this order: trim, null markers, default, and then the type or the length.
    #[inline(never)]
    fn convert_one<'v>(&'v mut self, n: usize, (column, slot): Target<'v>) -> Item<'v> {
        let (spec, records) = (&*column.spec, self.table.records);
        let (row, options, is_text) = (records.rows()[n], &spec.options, spec.kind == Type::Text);
        let trim = if is_text { spec.trim } else { Trim::Both };
        let text = self.table.raw_text(row, column, trim, &mut self.scratch).map(|text| &text[trimmed(text, trim)]);
        let text = text.filter(|text| is_text || !text.is_empty());
        let default = options.default.as_ref().map(String::as_bytes);
        let is_quoted = || matches!(column.origin, Origin::Field(field) if records.span(row, field).is_some_and(|span| records.is_quoted(span)));

        let mut convert = |text| match text {
            None if options.required == Some(true) => Err(Misfit::Required),
            None => Ok(Item::Null),
            Some(text) if is_text => {
                within_length(text, options.max_length, options.truncate == Some(true)).map(Item::Text)
            }
            Some(text) => spec.parse(text, &mut self.number).map(Item::Number),
        };
        let refuses_quotes = text.is_some() && !is_text && !spec.is_inferred && options.quoted_values == Some(false);
        let converted = if refuses_quotes && is_quoted() { Err(Misfit::Quoted) } else { convert(text.or(default)) };
        converted.unwrap_or_else(|misfit| {
            let falls_back = options.fall_back == Some(true) && (default.is_some() || options.required != Some(true));
            let outcome = match records.rules.reading.on_error {
                _ if spec.is_inferred && misfit != Misfit::Required => Outcome::Outgrown,
                _ if falls_back => Outcome::Replaced,
                OnError::NullField if options.required != Some(true) => Outcome::Replaced,
                _ => Outcome::Rejected,
            };
            if spec.role != SpecRole::TypedDateKey {
                self.flaws.push(Flaw { row, slot, misfit, outcome });
            }
            convert(default.filter(|_| falls_back)).unwrap_or(Item::Null)
        })
    }
}

/// Returns how many of the rows had a field that `quick` took.
#[inline(never)]
fn parse_while<T>(
    records: Records<'_>,
    (rows, field): (&[Row], usize),
    words: &mut [T],
    quick: impl Fn(&[u8], Range<usize>) -> Option<T>,
) -> usize {
    let mut pairs = records.spans(rows, field).zip(words);
    pairs
        .position(|(span, word)| quick(records.values, span).map(|value| *word = value).is_none())
        .unwrap_or(rows.len())
}

fn within_length(text: &[u8], most: Option<usize>, truncates: bool) -> Result<&[u8], Misfit> {
    let beyond = |most| (0..text.len()).filter(|&at| text[at] & 0xC0 != 0x80).nth(most);
    match most.filter(|&most| text.len() > most).and_then(beyond) {
        None => Ok(text),
        Some(end) if truncates => Ok(&text[..end]),
        Some(_) => Err(Misfit::TooLong),
    }
}
