//! The words for a record that could not be cut by its positions, its length or its type.

use super::diagnose::Scene;
use crate::error::{Error, counted};
use crate::options::WidthUnit;
use crate::records::dbf::BadMemo;
use crate::records::{Fault, Miscut};

const CHECK_THE_UNIT: &str = "check the widths, and whether they count bytes or characters, which --width-unit says";

impl<'a> Scene<'a> {
    /// What is wrong, and in which column if in one.
    pub fn miscut(&self, miscut: Miscut, fault: Fault) -> (Error, Option<&'a str>) {
        let (rules, record) = (self.records.rules, &self.records.text[fault.record..fault.end]);
        let (shapes, types) =
            (rules.cutter.as_ref().map_or(&[][..], |cutter| &cutter.shapes), rules.reading.record_types());
        let all = types.map_or(&[][..], |types| &types.all);
        let subject = |kind: usize| {
            all.get(kind).map_or("this record".to_owned(), |kind| format!("this \"{}\" record", kind.name))
        };
        let unit = match rules.reading.positional.as_ref().map(|positional| positional.unit) {
            Some(WidthUnit::Chars) => "character",
            Some(WidthUnit::Utf16) => "UTF-16 unit",
            _ => "byte",
        };
        let bad = |code, message: String| Error::bad_data(message).coded(code);
        let name = |kind: usize, field: usize| {
            Some(shapes[kind].names[field].as_str())
                .filter(|name| !name.is_empty())
                .or(self.names.get(field).map(String::as_str))
        };
        match miscut {
            Miscut::ShortRecord { found, expected } => {
                let message = format!(
                    "the file ends within a record: {} found, and the record length is {expected}",
                    counted(found, unit)
                );
                let error =
                    bad("short_record", message).with_help("the file may have been cut short, or transferred as text");
                (
                    error.with_help(
                        "check --record-length or --length-prefix; a length in characters needs --width-unit chars",
                    ),
                    None,
                )
            }
            Miscut::BadPrefix => {
                let message = format!(
                    "a record descriptor word was expected, which is a length and two zero bytes, and {record:02X?} was found"
                );
                let error = bad("bad_prefix", message)
                    .with_help("check --length-prefix: the words may be in blocks, or not count themselves");
                (error.with_help("records that span blocks cannot be read"), None)
            }
            Miscut::ShortLine { kind, found, expected } => {
                let error = bad(
                    "too_few_fields",
                    format!("{} has {}, and its fields need {expected}", subject(kind), counted(found, unit)),
                )
                .with_help(if rules.reading.allow_short_rows {
                    "it ends within a number, and may have been cut short; if that number is left-aligned, pass --align left"
                } else {
                    "if the blanks at its end were stripped, pass --allow-short-rows"
                })
                .with_help("if it is a title or a footer, pass --skip-lines or --footer-lines");
                (if record.is_ascii() { error } else { error.with_help(CHECK_THE_UNIT) }, None)
            }
            Miscut::LongLine { kind, expected } => {
                let error = bad(
                    "too_many_fields",
                    format!("{} has text after {unit} {expected}, where its last field ends", subject(kind)),
                )
                .with_help("to take that text or leave it, end the widths with * or pass --ignore-extra-columns");
                (if record.is_ascii() { error } else { error.with_help(CHECK_THE_UNIT) }, None)
            }
            Miscut::CutCharacter { kind, field } => {
                let message = format!(
                    "this field starts or ends within a character, counting in {unit}s of {}",
                    self.file.encoding.name
                );
                (bad("cut_character", message).with_help(CHECK_THE_UNIT), name(kind, field))
            }
            Miscut::Invalid { kind, field } => {
                let message = format!("this field has bytes that are not valid {}", self.file.encoding.name);
                (
                    bad("invalid_text", message).with_help(self.suggest_encoding(fault.record..fault.end)),
                    field.and_then(|field| name(kind, field)),
                )
            }
            Miscut::Straddles { field } => {
                let error = bad(
                    "bad_widths",
                    "a value lies across the start of this field, where the first lines all have a blank".into(),
                );
                (error.with_help("give the widths, as in --widths 10,8,*"), name(0, field))
            }
            Miscut::UnknownId => {
                let id = rules.cutter.as_ref().map(|cutter| cutter.id_of(record, rules)).unwrap_or_default();
                let id = if rules.reading.redacts_records { "***".into() } else { id };
                let known: Vec<_> = all.iter().map(|kind| format!("\"{}\"", kind.id)).collect();
                let error = bad(
                    "unknown_record",
                    format!("this record has the id \"{id}\", and the known ids are {}", known.join(", ")),
                );
                (error.with_help("add its type, check --record-id, or pass --unknown-records skip"), None)
            }
            Miscut::Orphan { kind } => {
                let parent = all[kind].parent.map_or("", |parent| &all[parent].name);
                (
                    bad(
                        "orphan_record",
                        format!("{} has no sound \"{parent}\" record above it to belong to", subject(kind)),
                    ),
                    None,
                )
            }
            Miscut::Ragged { kind, found } => {
                let expected = shapes[kind].names.len();
                let code = if found < expected { "too_few_fields" } else { "too_many_fields" };
                let error = bad(
                    code,
                    format!("{} has {}, and its type has {expected}", subject(kind), counted(found, "field")),
                );
                (error.with_help("to allow that, pass --allow-short-rows or --ignore-extra-columns"), None)
            }
            Miscut::CarriesTooMuch { most } => {
                let error = bad(
                    "record_too_long",
                    format!("the fields that are carried down from this record are longer than {most} bytes"),
                );
                (error.with_help("carry fewer of them"), None)
            }
            Miscut::Memo { field, why } => {
                let (message, help) = match why {
                    BadMemo::NoBlockNumber => (
                        "this field should have the number of a block in the memo file, and has not".into(),
                        "the table is damaged",
                    ),
                    BadMemo::BeyondTheFile => (
                        "this memo lies beyond the end of the memo file".into(),
                        "that file may have been cut short, or belong to another table",
                    ),
                    BadMemo::TooLong => (
                        format!("with this memo, the record is longer than {} bytes", rules.max_record_size),
                        "raise --max-record-size, and --memory with it",
                    ),
                };
                (bad("bad_memo", message).with_help(help), name(0, field))
            }
        }
    }
}
