//! Tells spaces that only lay a table out from spaces that belong to its values.

use super::sample::{Cell, Record};
use super::table::Table;
use crate::options::Dialect;

/// Whether `table`, read with the space after each delimiter skipped, shows that the space is no part of the values.
pub(super) fn is_consistently_spaced(table: &Table<'_>) -> bool {
    let is_spaced = |record: &Record<'_>| {
        // The space after a last delimiter may have been trimmed from the line, and a quoted field loses nothing.
        let mut cells = record.cells.iter().enumerate().skip(1);
        record.is_damaged
            || cells.all(|(index, cell)| {
                cell.follows_space || cell.is_quoted || (index + 1 == record.width() && cell.raw.is_empty())
            })
    };
    let spaced_cells = || table.get_kept_records().flat_map(|record| &record.cells).filter(|cell| cell.follows_space);
    let are_rows_spaced = table.rows().all(is_spaced);
    // `1, Kim` is two fields, while `Lee, Kim` may be one.
    let is_keyed_text = |row: &Record<'_>| row.has_typed_cell() && row.filled().count() == row.width();
    // A header is often typed without the spaces that a program writes in the rows.
    let is_header_exempt = || {
        spaced_cells().any(|cell| cell.is_quoted)
            || (table.rows().count() > 1
                && (table.width > 2
                    || table.rows().all(is_keyed_text)
                    || spaced_cells().any(|cell| cell.kind().is_typed())))
    };
    table.width > 1
        && spaced_cells().next().is_some()
        && (spaced_cells().all(|cell| cell.is_quoted)
            || (are_rows_spaced && (is_spaced(&table.records[table.first]) || is_header_exempt())))
}

/// Whether the fields of `table` are padded with more than the one space that `dialect` may skip.
pub(super) fn has_padded_fields(table: &Table<'_>, dialect: &Dialect) -> bool {
    let records = || table.get_kept_records().filter(|record| !record.is_damaged && record.width() == table.width);
    let has_padding = |cell: &Cell<'_>| cell.raw.starts_with(b" ") || cell.raw.ends_with(b" ");
    if table.width < 2
        || dialect.delimiter.contains(&b' ')
        || !records().any(|record| record.cells.iter().any(has_padding))
    {
        return false;
    }
    let has_spaces_around_delimiters = |record: &Record<'_>| {
        record.cells.array_windows().enumerate().all(|(index, [left, right])| {
            let is_line_start = index == 0 && left.raw.is_empty();
            let is_line_end = index + 2 == record.width() && right.raw.is_empty();
            (left.raw.ends_with(b" ") || (left.raw.is_empty() && left.follows_space) || is_line_start)
                && (right.follows_space || right.raw.starts_with(b" ") || is_line_end)
        })
    };
    let header = &table.records[table.first];
    let is_header_padded = table.has_header && header.cells.iter().any(has_padding);
    let is_aligned = || {
        let get_offsets = |record: &Record<'_>| -> Vec<usize> {
            let text = String::from_utf8_lossy(record.raw);
            let delimiter = String::from_utf8_lossy(&dialect.delimiter);
            text.match_indices(&*delimiter).map(|(offset, _)| text[..offset].chars().count()).collect()
        };
        let pads_inner_field = |record: &Record<'_>| record.cells[..table.width - 1].iter().any(has_padding);
        records().count() > 2
            && records().any(pads_inner_field)
            && records().take(50).all(|record| get_offsets(record) == get_offsets(header))
    };
    let is_padded_quote = |cell: &Cell<'_>| {
        let inner = cell
            .raw
            .trim_ascii()
            .strip_prefix(&dialect.quote[..])
            .and_then(|rest| rest.strip_suffix(&dialect.quote[..]));
        !dialect.quote.is_empty() && cell.raw.starts_with(b" ") && inner.is_some()
    };
    let has_padded_quote = |record: &Record<'_>| record.cells.iter().any(is_padded_quote);
    records().all(has_spaces_around_delimiters)
        || (is_header_padded && (table.rule_line.is_some() || dialect.skip_space || is_aligned()))
        || (dialect.skip_space && records().any(has_padded_quote))
        || (table.rows().next().is_some() && table.rows().all(has_padded_quote))
}
