//! What is said of a value that does not fit.

use super::converted::Flaw;
use super::parse::Misfit;
use super::table::Table;
use crate::options::{Stored, Trim, Type};
use crate::records::TRUNCATION_MARK;

impl<'a> Table<'a> {
    pub fn flaw_column(&self, flaw: &Flaw) -> &'a str {
        &self.layout.converted[flaw.slot].name
    }

    /// The value in quotes, unless it may belong to a column that the job leaves out.
    fn quote_flaw_value(&self, flaw: &Flaw) -> String {
        let (column, mut scratch) = (&self.layout.converted[flaw.slot], Vec::new());
        if self.records.rules.reading.redacts_records
            && (self.may_be_shifted(flaw.row)
                || !self.layout.columns.iter().any(|output| output.origin == column.origin))
        {
            return "the value".into();
        }
        let raw = self.raw_text(flaw.row, column, Trim::None, &mut scratch).unwrap_or_default();
        let value = String::from_utf8_lossy(raw.strip_suffix(TRUNCATION_MARK).unwrap_or(raw));
        format!("\"{value:.80}{}\"", if value.chars().nth(80).is_some() { "..." } else { "" })
    }

    pub fn flaw_message(&self, flaw: &Flaw) -> String {
        let (spec, value) = (&self.layout.converted[flaw.slot].spec, self.quote_flaw_value(flaw));
        let kind = spec.kind;
        let (a, mask) =
            (if kind == Type::Int { "an" } else { "a" }, spec.mask.as_ref().map(|mask| format!(" written as {mask}")));
        match flaw.misfit {
            Misfit::Malformed if spec.options.is_bare_digits() && (value.starts_with("\"X'") || kind.is_number()) => {
                let expected = match spec.options.stored {
                    Some(Stored::Packed) => "a packed decimal, whose half-bytes are digits and then a sign from A to F",
                    Some(Stored::Zoned) => "a zoned decimal, which is digits with a sign punched over the last",
                    Some(_) => "a whole binary number",
                    None => "a number with implied decimals, which is only digits and a sign",
                };
                format!("{value} is not {expected}")
            }
            Misfit::Malformed => format!("{value} is not {a} {kind}{}", mask.unwrap_or_default()),
            Misfit::LosesDigits => format!("{value} is not {a} {kind}: some of it would be lost"),
            Misfit::OutOfRange => format!("{value} is beyond the range of {a} {kind}"),
            Misfit::NoSuchDate => format!("{value} is not a {kind} that exists"),
            Misfit::NoZone => format!("{value} has no offset from UTC"),
            Misfit::AmbiguousTime => {
                format!("{value} came twice in its zone, or never, because the clocks were changed")
            }
            Misfit::Required => "a value is required, and there is none".to_owned(),
            Misfit::TooLong => format!("{value} is longer than {} characters", spec.options.max_length.unwrap_or(0)),
            Misfit::Truncated => format!("{value} is only the start of a number: the line ends within its field"),
            Misfit::AmbiguousMark => {
                format!("{value} could be a fraction or thousands, and no value in its file shows which")
            }
            Misfit::NothingToRepeat => "the value to repeat was in a damaged record, or was a bad value".to_owned(),
            Misfit::Quoted => format!("{value} is in quotes, and is {a} {kind}"),
        }
    }
}
