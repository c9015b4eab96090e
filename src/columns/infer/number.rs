//! Infers the number type and the marks of a column.

use std::hash::BuildHasher;

use crate::columns::number_marks::{MarkConvention, MarkEvidence};
use crate::columns::parse::{Number, NumberStyle, parse_non_finite};
use crate::columns::spec::number_style;
use crate::error::Result;
use crate::options::{ColumnOptions, Type};

/// The decimal mark and the group mark of each candidate style, in order of preference.
const STYLES: [Marks; 6] = [(".", "none"), (".", ","), (",", "."), (".", " "), (",", " "), (".", "'")];
/// The most digits that fit in 64 bits, and in 128.
const PRECISIONS: [u8; 2] = [18, 38];
/// The low bits of a fraction's key count its trailing zeros.
const ZERO_COUNT_BITS: u32 = 6;

type Marks = (&'static str, &'static str);

/// The number styles that a column may have. A style has no marks if the user gave the group mark.
pub(super) struct CandidateStyles {
    styles: Vec<(NumberStyle, Option<Marks>)>,
    has_explicit_marks: bool,
}

/// Why a column of numbers is left as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextReason {
    AmbiguousMark,
    MixedMarks,
    TrailingZeros,
}

#[derive(Clone, Debug, Default)]
pub(super) struct NumberEvidence {
    by_style: [StyleEvidence; STYLES.len()],
    /// Whether some value is a number in no style.
    pub has_non_number: bool,
    has_finite: bool,
    has_non_finite: bool,
    /// For each non-zero fraction in the current file's sample: a hash of its value, and its count of trailing zeros.
    fraction_keys: Vec<u64>,
    /// Whether one file has two texts for one value, as `3.1` and `3.10` are.
    has_merged_values: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct StyleEvidence {
    is_ruled_out: bool,
    whole_digits: usize,
    fraction_digits: usize,
    is_beyond_int: bool,
    is_beyond_float: bool,
    is_grouped: bool,
    /// Whether groups are separated by an ordinary space, as those of a telephone number are.
    has_ascii_space: bool,
    /// Whether some value has other than three dots, as no IP address has.
    has_non_address: bool,
    has_exponent: bool,
    /// Whether some value has a fraction or a signed exponent, as a code such as `1E5` has not.
    has_non_code: bool,
    /// Whether some value has no fraction, and whether some fraction ends in a zero. Programs seldom write both.
    has_whole: bool,
    has_padded_fraction: bool,
    /// Of the current file.
    marks: MarkEvidence,
    /// Whether some finished file has ambiguous values without the proof that they need.
    lacks_proof: bool,
    /// Whether some finished file has values like `1.250` that are fractions only by default.
    assumes_decimal_dot: bool,
}

impl CandidateStyles {
    pub fn new(options: &ColumnOptions) -> Result<Self> {
        let mut styles = Vec::new();
        for (decimal, group) in STYLES {
            if options.group_mark.is_none() && options.decimal_mark.as_deref().is_none_or(|given| given == decimal) {
                let style = NumberStyle::new(Some(decimal), Some(group), options.currency.as_deref(), None)?;
                styles.push((style, Some((decimal, group))));
            }
        }
        if styles.is_empty() {
            styles.push((number_style(options, None)?, None));
        }
        Ok(Self { styles, has_explicit_marks: options.has_explicit_marks() })
    }
}

impl NumberEvidence {
    /// Takes one trimmed, non-empty value. `is_in_sample` says whether it is among the first rows of its file.
    pub fn add_value(&mut self, text: &str, candidates: &CandidateStyles, is_in_sample: bool, number: &mut Number) {
        if self.has_non_number {
            return;
        } else if parse_non_finite(text).is_some() {
            self.has_non_finite = true;
            return;
        }
        let is_only_digits = text.bytes().all(|byte| byte.is_ascii_digit());
        let (mut is_number, mut digits_evidence) = (false, None);
        for (seen, (style, marks)) in self.by_style.iter_mut().zip(&candidates.styles) {
            // A style that is ruled out still tells mixed marks from text.
            if seen.is_ruled_out && is_number {
                continue;
            }
            let evidence = digits_evidence.unwrap_or_else(|| StyleEvidence::of_value(text, style, *marks, number));
            if is_only_digits {
                digits_evidence = Some(evidence);
            } else if is_in_sample && !is_number && !evidence.is_ruled_out {
                self.fraction_keys.extend(make_fraction_key(number));
            }
            is_number |= !evidence.is_ruled_out;
            seen.merge(evidence);
        }
        self.has_finite |= is_number;
        self.has_non_number |= !is_number;
    }

    /// Adds the evidence of later rows of the same file.
    pub fn merge(&mut self, other: Self) {
        self.by_style.iter_mut().zip(other.by_style).for_each(|(seen, other)| seen.merge(other));
        self.has_non_number |= other.has_non_number;
        self.has_finite |= other.has_finite;
        self.has_non_finite |= other.has_non_finite;
        self.fraction_keys.extend(other.fraction_keys);
    }

    /// Draws the conclusions that hold for one file, and resets its evidence.
    pub fn finish_file(&mut self, candidates: &CandidateStyles, convention: MarkConvention) {
        for (seen, (_, marks)) in self.by_style.iter_mut().zip(&candidates.styles) {
            let evidence = std::mem::take(&mut seen.marks);
            let Some((decimal, _)) = marks.filter(|_| !candidates.has_explicit_marks) else { continue };
            let decimal_mark = decimal.as_bytes()[0];
            seen.lacks_proof |= evidence.lacks_group_proof();
            if convention.requires_fraction_proof(decimal_mark) {
                seen.lacks_proof |= evidence.has_only_stray_fraction_proof(decimal_mark, convention);
            } else {
                seen.assumes_decimal_dot |= evidence.lacks_fraction_proof();
            }
        }
        let mut keys = std::mem::take(&mut self.fraction_keys);
        if keys.iter().any(|key| key & ((1 << ZERO_COUNT_BITS) - 1) != 0) {
            keys.sort_unstable();
            self.has_merged_values |=
                keys.array_windows().any(|[left, right]| (1..1 << ZERO_COUNT_BITS).contains(&(left ^ right)));
        }
    }

    fn remaining_styles<'a>(
        &'a self,
        candidates: &'a CandidateStyles,
    ) -> impl Iterator<Item = (&'a StyleEvidence, Option<Marks>)> {
        let marks = candidates.styles.iter().map(|(_, marks)| *marks);
        self.by_style.iter().zip(marks).filter(|(seen, _)| !seen.is_ruled_out)
    }

    /// The decimal mark, if the values are fractions that prove it.
    pub fn find_proven_mark(&self, candidates: &CandidateStyles) -> Option<&'static str> {
        let (seen, marks) = self.remaining_styles(candidates).find(|(seen, _)| !seen.lacks_proof)?;
        let is_proven = !self.has_non_number && seen.fraction_digits > 0 && !seen.assumes_decimal_dot;
        if is_proven { Some(marks?.0) } else { None }
    }

    /// The type and marks, or `None` if the values are not numbers. `other_marks` are the decimal marks that the job's
    /// columns prove. They can make this column text, and never change its scale.
    pub fn conclude(
        &self,
        candidates: &CandidateStyles,
        other_marks: &[&str],
    ) -> Result<Option<ColumnOptions>, TextReason> {
        if self.has_non_number || !self.has_finite {
            return Ok(None);
        }
        self.remaining_styles(candidates).next().ok_or(TextReason::MixedMarks)?;
        let (seen, marks) =
            self.remaining_styles(candidates).find(|(seen, _)| !seen.lacks_proof).ok_or(TextReason::AmbiguousMark)?;
        let may_be_thousands = match other_marks {
            [] => seen.has_whole && seen.has_padded_fraction,
            _ => other_marks.contains(&","),
        };
        if seen.assumes_decimal_dot && may_be_thousands {
            return Err(TextReason::AmbiguousMark);
        }
        let Some(data_type) = seen.choose_type(self.has_non_finite) else { return Ok(None) };
        if self.has_merged_values && data_type != Type::Int {
            return Err(TextReason::TrailingZeros);
        }
        let (decimal_mark, group_mark) =
            marks.map(|(decimal, group)| (decimal, if seen.is_grouped { group } else { "none" })).unzip();
        Ok(Some(ColumnOptions {
            r#type: Some(data_type),
            decimal_mark: decimal_mark.filter(|&mark| mark != ".").map(str::to_owned),
            group_mark: group_mark.map(str::to_owned),
            ..ColumnOptions::default()
        }))
    }
}

/// `None` for a number with an exponent, or whose fraction is absent or all zeros.
fn make_fraction_key(number: &Number) -> Option<u64> {
    let (digits, exponent) = number.significant();
    if number.has_exponent || exponent >= 0 || digits.is_empty() {
        return None;
    }
    let zero_count = (number.fraction_digits() - exponent.unsigned_abs() as usize).min((1 << ZERO_COUNT_BITS) - 1);
    let hash = foldhash::quality::FixedState::default().hash_one((number.is_negative, digits, exponent));
    Some(hash << ZERO_COUNT_BITS | zero_count as u64)
}

impl StyleEvidence {
    fn of_value(text: &str, style: &NumberStyle, marks: Option<Marks>, number: &mut Number) -> Self {
        if style.read(text, number).is_err() || number.is_decorated {
            return Self { is_ruled_out: true, ..Self::default() };
        }
        let (fraction_digits, unsigned) = (number.fraction_digits(), text.trim_matches('-'));
        let digit_count = number.whole_digits + fraction_digits;
        let decimal_mark = marks.map_or(b'.', |(decimal, _)| decimal.as_bytes()[0]);
        Self {
            whole_digits: number.whole_digits,
            fraction_digits,
            is_beyond_int: digit_count > 18 && !number.scaled(0).is_ok_and(|whole| i64::try_from(whole).is_ok()),
            is_beyond_float: (digit_count > 15 || number.has_exponent) && !number.survives_as_float(),
            is_grouped: number.is_grouped,
            has_ascii_space: number.is_grouped && marks.is_some_and(|(_, group)| group == " ") && text.contains(' '),
            has_non_address: marks.is_none() || !number.is_grouped || text.matches('.').count() != 3,
            has_exponent: number.has_exponent,
            has_whole: fraction_digits == 0 && text != "0",
            has_padded_fraction: fraction_digits > 0 && unsigned.ends_with('0'),
            has_non_code: fraction_digits > 0 || (number.has_exponent && unsigned.contains(['-', '+'])),
            marks: MarkEvidence::of_value(text.as_bytes(), decimal_mark),
            ..Self::default()
        }
    }

    fn merge(&mut self, other: Self) {
        self.is_ruled_out |= other.is_ruled_out;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.fraction_digits = self.fraction_digits.max(other.fraction_digits);
        self.is_beyond_int |= other.is_beyond_int;
        self.is_beyond_float |= other.is_beyond_float;
        self.is_grouped |= other.is_grouped;
        self.has_ascii_space |= other.has_ascii_space;
        self.has_non_address |= other.has_non_address;
        self.has_exponent |= other.has_exponent;
        self.has_non_code |= other.has_non_code;
        self.has_whole |= other.has_whole;
        self.has_padded_fraction |= other.has_padded_fraction;
        self.marks.merge(other.marks);
    }

    fn choose_type(&self, has_non_finite: bool) -> Option<Type> {
        // Telephone numbers and IP addresses have groups too, and no fractions.
        let is_label = self.is_grouped && self.fraction_digits == 0 && (self.has_ascii_space || !self.has_non_address);
        let is_identifier = self.whole_digits > 19 && !self.has_exponent;
        let is_code = self.has_exponent && !self.has_non_code;
        let precision = PRECISIONS.into_iter().find(|&max| self.whole_digits + self.fraction_digits <= max.into());
        match precision {
            _ if is_label || is_identifier || is_code => None,
            Some(_) if !self.has_exponent && !has_non_finite && self.fraction_digits == 0 => {
                (!self.is_beyond_int).then_some(Type::Int)
            }
            Some(precision) if !self.has_exponent && !has_non_finite => {
                Some(Type::Decimal { precision, scale: self.fraction_digits as u8 })
            }
            _ => (!self.is_beyond_float).then_some(Type::Float),
        }
    }
}
