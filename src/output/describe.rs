//! An output's columns and dialect, as a schema file or a dictionary that reads it back.

use std::fmt::Write;

use super::form::Form;
use super::grammar::Grammar;
use crate::columns::Layout;
use crate::error::{Error, Result};
use crate::options::{ColumnOptions, Columns, Options, Type, spelling, table};

/// A schema file or, if `name` ends as one does, a dictionary.
pub(crate) fn describe(form: &Form, layout: Option<&Layout>, name: &str) -> Result<String> {
    let columns = layout.map_or(&[][..], |layout| &layout.columns);
    let column = |column: &crate::columns::Column| {
        let (options, is_number) = (&column.spec.options, column.spec.kind.is_number());
        let of_numbers = |mark: &Option<String>| mark.clone().filter(|_| is_number && column.writer.is_some());
        ColumnOptions {
            name: column.name.to_string(),
            r#type: Some(column.spec.kind),
            mask: options.out_mask.clone(),
            locale: options.locale.clone().filter(|_| options.out_mask.is_some() && !is_number),
            decimal_mark: of_numbers(&options.out_decimal_mark),
            group_mark: of_numbers(&options.out_group_mark),
            currency: of_numbers(&options.currency),
            ..ColumnOptions::default()
        }
    };
    let (mut options, mut columns) = (Options::default(), columns.iter().map(column).collect::<Vec<_>>());
    let null = |text: &String| (!text.is_empty()).then(|| vec![text.clone()]);
    match form.style().map(|style| &style.grammar) {
        Some(Grammar::Delimited(delimited)) => {
            let quote = if delimited.quote.is_empty() { "none".into() } else { spelling(delimited.quote.as_bytes()) };
            (options.delimiter, options.quote, options.null) =
                (Some(spelling(delimited.delimiter.as_bytes())), Some(quote), null(&delimited.null));
            (options.escape, options.skip_space, options.trailing_delimiter) =
                (Some("none".into()), Some(false), Some(false));
        }
        Some(Grammar::Fixed(fixed)) => {
            let mut start = 1;
            for (column, &width) in columns.iter_mut().zip(&fixed.widths) {
                let is_number = column.r#type.is_some_and(Type::is_number);
                // Zeros go only before values that are aligned to the right.
                let is_padded = fixed.pad != ' '
                    && !(fixed.pad.is_ascii_digit() && fixed.align_of(is_number) != crate::options::Align::Right);
                column.pad = is_padded.then(|| spelling(fixed.pad.to_string().as_bytes()));
                (column.start, column.width, column.align) = (Some(start), width, Some(fixed.align_of(is_number)));
                start += width.unwrap_or(0);
            }
            (options.width_unit, options.null) = (Some(fixed.unit), null(&fixed.null));
        }
        _ => {}
    }
    if let Some(style) = form.style().filter(|style| matches!(style.grammar, Grammar::Delimited(_) | Grammar::Fixed(_)))
    {
        options.record_end = Some(if style.end.is_empty() { "none".into() } else { spelling(style.end.as_bytes()) });
        options.encoding = Some(style.encoder.encoding.name.clone());
        (options.header, options.skip_lines, options.keep_blank_lines) = (Some(style.has_header), Some(0), Some(true));
    }
    if [".dic", ".dict"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending)) {
        let has_masks = columns.iter().any(|column| column.mask.is_some() || column.decimal_mark.is_some());
        let is_recoded = form.style().is_some_and(|style| !style.encoder.encoding.is_utf8());
        let needs = [
            (options.header == Some(true), "--header"),
            (options.null.is_some(), "--null"),
            (is_recoded, "--encoding"),
            (has_masks, "--columns"),
        ];
        let flags: Vec<_> = needs.into_iter().filter_map(|(is_needed, flag)| is_needed.then_some(flag)).collect();
        if !flags.is_empty() && layout.is_some() {
            tracing::warn!(
                "a dictionary has only names and places; to read the output with it, also pass {}",
                flags.join(" and ")
            );
        }
        return dictionary(form, &columns);
    }
    options.columns = Some(Columns(columns));
    Ok(format!(
        "# The columns of an output. Pass this file to --schema to read it.\n\n{}",
        table(&options)?.to_string().replace("${", "$${")
    ))
}

fn dictionary(form: &Form, columns: &[ColumnOptions]) -> Result<String> {
    let mut text = match form.style().map(|style| &style.grammar) {
        Some(Grammar::Delimited(delimited)) if delimited.delimiter.chars().count() == 1 => {
            format!("Type:variable({})", delimited.delimiter)
        }
        Some(Grammar::Fixed(fixed)) if !fixed.widths.contains(&None) => "Type:fixed".to_owned(),
        _ => {
            return Err(Error::usage(
                "a dictionary describes only text with a delimiter of one character, or with a width for every field",
            ));
        }
    };
    text += if columns.iter().all(|column| column.name.is_ascii()) { "\n" } else { ":utf-8\n" };
    for column in columns {
        if column.name.contains(['\r', '\n']) {
            return Err(Error::usage(format!("a dictionary cannot hold the name \"{}\"", column.name))
                .with_help("pass --rename"));
        }
        let place = column.start.zip(column.width).map(|(start, width)| format!("({start}-{})", start + width - 1));
        _ = writeln!(text, "{}:{}", column.name, place.unwrap_or_default());
    }
    Ok(text)
}
