//! What sniffing found, as a job file.

use std::fmt::Write;

use super::summary::{FileDialect, Summary};
use crate::columns::Survey;
use crate::error::{Printable, Result, and_more, counted};
use crate::options::{ColumnOptions, Options, table};
use crate::secrets::has_secret;

/// A commented job file that gives the same rows as the given options do. `completed` has their schema and preset too.
pub(super) fn job_file(
    (given, completed): &(Options, Options),
    (summary, names): (&Summary, &[String]),
    survey: &Survey,
) -> Result<String> {
    let mut text = format!("# A job file for {}. Pass it to --job.\n", counted(summary.files_read, "file"));
    let mut comment = |line: String| _ = writeln!(text, "# {}", Printable(&line));
    for dialect in &summary.dialects {
        let others = and_more(dialect.files.len() as u64);
        let layers =
            dialect.compression.iter().copied().chain([dialect.encoding.as_str()]).collect::<Vec<_>>().join(", ");
        comment(format!("{}{others}: {layers}", dialect.files[0]));
    }
    comment(format!("Columns: {}", names.join(", ")));
    summary.notes.iter().for_each(|note| comment(format!("In {}, {}.", note.file, note.message)));

    let mut given = given.clone();
    given.widths.take_if(|widths| widths.0.is_none());
    given.job = None;
    let inferred = inferred_columns(completed, summary, survey);
    if !inferred.is_empty() {
        comment("A type marked as inferred holds for Parquet, Arrow and --infer, and is widened if it must be.".into());
        comment("To make it binding for every output, delete its `inferred` line.".into());
        given.columns.get_or_insert_default().0.extend(inferred);
    }
    let (chosen, mut own) = (
        table(&Options { widths: completed.widths.clone().filter(|widths| widths.0.is_some()), ..completed.clone() })?,
        table(&given)?,
    );
    // A job file is made to be kept, and a URL in any option may hold a password or a signed query.
    own.retain(|key, value| {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let is_secret = values.iter().filter_map(toml::Value::as_str).any(has_secret);
        if is_secret {
            comment(format!("The key {key} is left out, because a URL in it may hold a secret. Pass it as a flag."));
        }
        !is_secret
    });
    let tables: toml::Table =
        ["filters", "columns", "record_types"].into_iter().filter_map(|key| own.remove_entry(key)).collect();
    // A text that looks like a variable is only a text here.
    _ = write!(text, "\n{}", own.to_string().replace("${", "$${"));

    let found =
        |dialect| sniffed(dialect).into_iter().filter(|(key, ..)| !chosen.contains_key(*key)).collect::<Vec<_>>();
    let is_unanimous = summary.dialects.iter().all(|dialect| found(dialect) == found(&summary.dialects[0]));
    if is_unanimous {
        for (key, value, why) in summary.dialects.first().map(found).unwrap_or_default() {
            _ = write!(text, "\n# {why}\n{key} = {value}\n");
        }
    } else {
        text += "\n# The files differ, so each will be sniffed again when it is read.\n";
        for dialect in &summary.dialects {
            _ = writeln!(text, "\n# As in {}:", Printable(&dialect.files[0]));
            found(dialect).into_iter().for_each(|(key, value, _)| _ = writeln!(text, "# {key} = {value}"));
        }
    }
    if !tables.is_empty() {
        _ = write!(text, "\n{}", tables.to_string().replace("${", "$${"));
    }
    Ok(text)
}

/// The types that were found, for the columns that have no options yet.
fn inferred_columns(options: &Options, summary: &Summary, survey: &Survey) -> Vec<ColumnOptions> {
    let (mut findings, given) = (survey.findings(), options.columns.as_ref().map_or(&[][..], |columns| &columns.0));
    let found = survey
        .names
        .iter()
        .flatten()
        .filter_map(|name| Some(ColumnOptions { name: name.to_string(), ..findings.remove(&(0, name.clone()))? }));
    let found: Vec<_> =
        found.filter(|found| !given.iter().any(|column| column.name.eq_ignore_ascii_case(&found.name))).collect();
    // Without a header, a list of columns goes by position, and so must be whole and in the file's own order.
    let is_by_name = options.names.is_some() || summary.dialects.iter().all(|dialect| dialect.header);
    let is_whole = given.is_empty()
        && options.select.is_none()
        && options.drop.is_none()
        && options.add.is_none()
        && options.union.is_none();
    let is_laid_out =
        options.record_types.is_some() || summary.dialects.iter().any(|dialect| dialect.aligned.is_some());
    match !is_laid_out
        && options.rename.is_none()
        && options.prefix.is_none()
        && found.iter().any(|column| column.r#type.is_some())
    {
        true if is_by_name => found.into_iter().filter(|column| column.r#type.is_some()).collect(),
        true if is_whole => found,
        _ => Vec::new(),
    }
}

/// The keys that would make sniffing needless, with their values and what they mean.
fn sniffed(dialect: &FileDialect) -> Vec<(&'static str, toml::Value, &'static str)> {
    if let Some(aligned) = &dialect.aligned {
        let mut keys = vec![
            (
                "widths",
                aligned.widths.to_string().into(),
                "Proposed, because blanks line up there. Without this, the file is read as delimited.",
            ),
            ("header", aligned.has_header.into(), "Whether the first line names the columns."),
        ];
        keys.extend(aligned.has_short_lines.then(|| ("allow_short_rows", true.into(), "Some lines end early.")));
        return keys;
    } else if dialect.format != "delimited" {
        return Vec::new();
    }
    let mut keys = vec![
        ("delimiter", dialect.delimiter.as_str().into(), "The text between fields."),
        ("quote", dialect.quote.as_str().into(), "The character around fields."),
        ("escape", dialect.escape.as_str().into(), "The character that makes the next one text."),
    ];
    // Either value would keep the padding, which only sniffing trims.
    if !dialect.has_padded_fields {
        keys.push(("skip_space", dialect.skip_space.into(), "Whether a space after each delimiter is skipped."));
    }
    // `false` would also keep a blank last name that only the header has.
    keys.extend(
        dialect.trailing_delimiter.then(|| ("trailing_delimiter", true.into(), "Every row ends with a delimiter.")),
    );
    // A header in a comment is found again by its mark.
    if dialect.header_prefix.is_none() {
        keys.push((
            "skip_lines",
            (dialect.skip_lines as i64).into(),
            "The lines above the header, or above the first row.",
        ));
        keys.push(("header", dialect.header.into(), "Whether the first record names the columns."));
    }
    keys
}
