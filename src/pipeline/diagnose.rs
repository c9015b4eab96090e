//! Turns a damaged record, a bad value or a wrong footer into an error that gives its place and the way out.

use std::ops::Range;

use super::ledger::OUTGROWN;
use super::open::OpenFile;
use crate::columns::{Flaw, Misfit, Origin, Outcome, SpecRole, Table};
use crate::decode::resembles_ebcdic;
use crate::error::{Error, Place, counted};
use crate::options::{OnError, Type, spelling};
use crate::records::{Fault, Problem, Records, place, shown};

pub(super) const AMBIGUOUS_QUOTE: &str = "ambiguous_quote";
const QUOTES_ARE_TEXT: &str = "if quotes are ordinary text in this file, pass --quote none";
const GO_ON: &str = "to go on past bad rows and list them, pass --on-error skip-row --rejects rejects.csv";

pub(super) fn flaw_code(misfit: Misfit) -> &'static str {
    match misfit {
        Misfit::Malformed | Misfit::Truncated | Misfit::AmbiguousMark => "bad_value",
        Misfit::LosesDigits => "lost_digits",
        Misfit::OutOfRange => "out_of_range",
        Misfit::NoSuchDate => "no_such_date",
        Misfit::NoZone => "no_zone",
        Misfit::AmbiguousTime => "ambiguous_time",
        Misfit::Required | Misfit::NothingToRepeat => "missing_value",
        Misfit::TooLong => "value_too_long",
        Misfit::Quoted => "quoted_value",
    }
}

/// What is known about the place where something went wrong.
pub(super) struct Scene<'a> {
    pub records: Records<'a>,
    pub file: &'a OpenFile,
    /// Empty if the header itself is damaged.
    pub names: &'a [String],
    /// Whether the file has rows before these records.
    pub has_rows_before: bool,
}

impl<'a> Scene<'a> {
    pub fn place(&self, at: usize, within: Range<usize>) -> Place {
        place(&self.file.source.name, self.records.text, self.records.origin, at, within, self.records.rules)
    }

    pub fn fault(&self, fault: Fault) -> Error {
        let (mut error, column) = self.describe(fault);
        if self.records.rules.reading.on_error == OnError::Fail && !self.names.is_empty() && !fault.problem.is_fatal() {
            error = error.with_help(GO_ON);
        }
        if self.records.rules.reading.redacts_records {
            error = error.with_help("the record is not shown, because it holds columns that the job leaves out; to see it, pass --raw-records");
        }
        error.at(Place { column: column.map(str::to_owned), ..self.place(fault.at, fault.record..fault.end) })
    }

    /// What is wrong, and in which column if in one.
    pub fn describe(&self, fault: Fault) -> (Error, Option<&'a str>) {
        let (Fault { problem, record, at, end }, rules) = (fault, self.records.rules);
        let (most, bad) = (rules.max_record_size, |code, message: &str| Error::bad_data(message).coded(code));
        let error = match problem {
            Problem::Miscut(miscut) => return self.miscut(miscut, fault),
            Problem::TooLong { in_quotes } => {
                let mut error = bad("record_too_long", &format!("this record is longer than {most} bytes"));
                if in_quotes {
                    error = error.with_help(format!("it may have an unclosed quote: {QUOTES_ARE_TEXT}"));
                } else if !rules.dialect.record_end.is_empty() {
                    error = error.with_help("check --record-end");
                }
                error.with_help("if it is meant to be this long, raise --max-record-size, and --memory with it")
            }
            Problem::FooterTooLong => {
                bad("bad_footer", &format!("the lines that may be the footer are together longer than {most} bytes"))
                    .with_help("check --footer-lines, or raise --max-record-size")
            }
            Problem::TextAfterQuote => {
                let mut error = bad("text_after_quote", "text follows a closing quote");
                if self.records.text[record..at].ends_with(b"\\\"") {
                    error = error.with_help(r"if a backslash escapes quotes in this file, pass --escape '\'");
                }
                error
                    .with_help("to take that text as part of the field, pass --loose-quotes")
                    .with_help(QUOTES_ARE_TEXT)
            }
            Problem::UnclosedQuote if !rules.dialect.breaks_in_quotes || rules.reading.recovers() => {
                bad("unclosed_quote", "an unclosed quote opens here, and runs to the end of the line")
                    .with_help(QUOTES_ARE_TEXT)
            }
            Problem::UnclosedQuote => {
                bad("unclosed_quote", "an unclosed quote opens here, and runs to the end of the file")
                    .with_help("if the file was cut short, export it again")
                    .with_help(QUOTES_ARE_TEXT)
            }
            Problem::AmbiguousQuote => {
                let quote = spelling(&rules.dialect.quote);
                bad(
                    AMBIGUOUS_QUOTE,
                    "this quote either opens a value of several lines, or is text in one of several rows",
                )
                .with_help("if each line is a row, pass --quote none")
                .with_help(format!("if the lines are one row, pass --quote '{quote}'"))
            }
            Problem::InvalidText => {
                let (encoding, byte) =
                    (&self.file.encoding.name, shown(&self.records.text[at..end.min(at + 3)], rules));
                bad("invalid_text", &format!("invalid {encoding}: the byte {}", byte.get(..4).unwrap_or_default()))
                    .with_help(self.suggest_encoding(record..end))
            }
            Problem::InvalidEscape => {
                bad("invalid_text", "the octal or hex escapes in this row spell bytes that are not UTF-8")
                    .with_help("export the table again as UTF-8, or leave the escapes as they are with --escapes marks")
            }
            Problem::NewHeader => bad("new_header", "this line names other columns than the header above it")
                .with_help("cut the file in two at this line, and read both parts with --union"),
            Problem::Ragged { fields } => {
                let has_rows_before =
                    self.has_rows_before || self.records.rows().first().is_some_and(|row| row.span().start < record);
                self.ragged(fields, !has_rows_before).coded(if fields < rules.width {
                    "too_few_fields"
                } else {
                    "too_many_fields"
                })
            }
        };
        if let Some(cutter) = &rules.cutter {
            return (
                error,
                cutter
                    .field_at(&self.records.text[record..at])
                    .filter(|_| problem == Problem::InvalidText)
                    .and_then(|field| self.names.get(field))
                    .map(String::as_str),
            );
        }
        let is_in_a_field = at > record || matches!(problem, Problem::UnclosedQuote | Problem::InvalidText);
        (error, is_in_a_field.then(|| self.names.get(self.records.column_of(fault))).flatten().map(String::as_str))
    }

    /// The help for invalid text in the record at `span`.
    pub fn suggest_encoding(&self, span: Range<usize>) -> &'static str {
        if self.file.encoding.is_utf8()
            && resembles_ebcdic(&self.records.text[span.start..span.end.min(span.start + 4096)])
        {
            "the bytes look like EBCDIC: pass --encoding cp037, or the code page that the mainframe uses, such as cp500 or cp1047"
        } else {
            "name the file's encoding, as in --encoding windows-1252, --encoding cp850 or --encoding shift-jis"
        }
    }

    pub fn flaw(&self, table: &Table<'_>, flaw: &Flaw) -> Error {
        let (column, spec) = (table.flaw_column(flaw), &table.layout.converted[flaw.slot].spec);
        let kind = spec.kind;
        let error = Error::bad_data(table.flaw_message(flaw)).coded(flaw_code(flaw.misfit));
        let error =
            error.at(Place { column: Some(column.to_owned()), ..table.locate_row(&self.file.source.name, flaw.row) });
        if flaw.outcome == Outcome::Outgrown {
            let error = match flaw.misfit {
                Misfit::AmbiguousMark => {
                    error.with_help("if every file has the same decimal mark, pass --decimal-mark")
                }
                _ => error,
            };
            return error
                .preceded_by("a type that was inferred from earlier rows does not fit: ")
                .coded(OUTGROWN)
                .with_help("give this column a type with --columns, as in --columns 'name:text', or pass --all-text")
                .with_help("a job that reads files and writes files, with no plan, widens the type by itself");
        }
        let kind_read = self
            .records
            .rules
            .reading
            .record_types()
            .and_then(|types| Some((types, types.read().nth(table.layout.table)?)));
        let parent = kind_read.and_then(|(types, kind)| match table.layout.converted[flaw.slot].origin {
            Origin::Field(field) => Some(&types.all[kind.carried.get(field)?.0].name),
            _ => None,
        });
        let error = parent.into_iter().fold(error, |error, parent| {
            error.with_help(format!("this value is carried down from the \"{parent}\" record above"))
        });
        let is_number = kind.is_number();
        let error = match flaw.misfit {
            Misfit::Malformed if spec.role == SpecRole::DateKey => {
                error.with_help("a date in the output's name needs one format, with no doubt of day and month: pass --date-mask or --timestamp-mask")
            }
            Misfit::Truncated => error.with_help("the line may have been cut short; if this column is left-aligned, set its align to left"),
            Misfit::NothingToRepeat | Misfit::AmbiguousMark => error,
            Misfit::Malformed if table.layout.converted[flaw.slot].spec.options.is_bare_digits() => {
                error.with_help("check the column's position and how it is stored; if this stands for no value, name it with --null")
            }
            _ if !self.file.profile.types.is_empty() && matches!(flaw.misfit, Misfit::Malformed | Misfit::NoSuchDate) => {
                error.with_help("the type is from the table's header: give the column another with --columns, or pass --all-text")
            }
            Misfit::Malformed => error.with_help("if it stands for no value, name it with --null").with_help(match kind {
                Type::Bool => "a bool is true, t, yes, y, on or 1, or their opposites; for others, give the column another type with --columns",
                _ if is_number => "if numbers are written another way, pass --decimal-mark, --group-mark, --currency or --number-mask",
                Type::Timestamptz => "check it against its mask, or give one; a zone must be an offset, Z, UTC or GMT, and no other name",
                _ => "if it is written another way, give a mask, as in --columns 'day:date(dd/MM/yyyy)'",
            }),
            Misfit::LosesDigits if !is_number => error.with_help("times are kept to the microsecond, and a date has none: make the column text with --columns"),
            Misfit::LosesDigits | Misfit::OutOfRange => error.with_help("give the column a wider type with --columns"),
            Misfit::NoSuchDate => error.with_help("check the order of day and month in its mask, or pass --lenient-dates to roll it over"),
            Misfit::NoZone => error.with_help("name its zone with --time-zone, or make the column a timestamp with --columns"),
            Misfit::AmbiguousTime => error.with_help("give --time-zone a fixed offset, or make the column a timestamp with --columns"),
            Misfit::Required => error.with_help("to fill it in, pass --default"),
            Misfit::TooLong => error.with_help("raise --max-length, or pass --truncate"),
            Misfit::Quoted => error.with_help("to allow that, pass --quoted-values"),
        };
        if self.records.rules.reading.on_error == OnError::Fail { error.with_help(GO_ON) } else { error }
    }

    fn ragged(&self, fields: usize, is_first_row: bool) -> Error {
        let (rules, profile) = (self.records.rules, &self.file.profile);
        let (reading, found) = (&rules.reading, counted(fields, "field"));
        let model = match profile.has_header {
            _ if reading.names.is_some()
                || self.file.promise.as_ref().is_some_and(|promise| promise.hints.names.is_some()) =>
            {
                "the list of names"
            }
            true => "the header",
            false => "the first row",
        };
        let mut error = Error::bad_data(match rules.trailing_delimiter {
            _ if fields > reading.max_columns => {
                format!("this row has {found}, and the limit is {}", reading.max_columns)
            }
            true if fields == rules.width => {
                "this row has text after its last column, where the others end with a delimiter".to_owned()
            }
            true => format!("this row has {found}, and the others have {}, counting an empty last one", rules.width),
            false => format!("this row has {found}, and {model} has {}", rules.width),
        });
        if is_first_row {
            error = error.with_help("if there are lines above the header, pass --skip-lines");
        }
        if is_first_row && !reading.given.delimiter {
            error = error.with_help(format!(
                "if fields are not parted by '{}', pass --delimiter",
                spelling(&rules.dialect.delimiter)
            ));
        }
        if is_first_row && profile.has_header && fields == rules.width + 1 {
            error = error.with_help("if the first field holds row names, which the header lacks a name for, pass --header, and --names with a name for every field");
        }
        match fields < rules.width {
            true => error
                .with_help("to fill short rows with nulls, pass --allow-short-rows")
                .with_help("if this line is a footer or a comment, pass --footer-lines or --drop-lines"),
            false => error
                .with_help("a value that holds the delimiter must be quoted or escaped: see --quote and --escape")
                .with_help(
                    "if the extra fields are the last ones, take or leave them with --keep-extra-columns or --ignore-extra-columns",
                ),
        }
    }
}
