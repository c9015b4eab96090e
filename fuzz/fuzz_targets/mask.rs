#![no_main]

use flatwater::{ColumnOptions, Columns, OnError, Options};

const TYPES: [&str; 8] =
    ["int", "float", "decimal(12,3)", "decimal(38,20)", "date", "time", "timestamp", "timestamptz"];

// A line with the mask for reading, a line with the mask for writing, and then the values.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&kind, Ok(text))) = data.split_first().map(|(kind, rest)| (kind, str::from_utf8(rest))) else { return };
    let mut parts = text.splitn(3, '\n');
    let mut mask = || parts.next().filter(|mask| !mask.is_empty()).map(str::to_owned);
    let (mask, out_mask, values) = (mask(), mask(), mask().unwrap_or_default());
    let r#type = TYPES[usize::from(kind % 8)].parse().ok();
    let column = ColumnOptions { name: "v".into(), r#type, mask, out_mask, ..ColumnOptions::default() };
    let choices =
        ["lenient_dates = true", "currency = '€'", "decimal_mark = ','", "locale = 'fr'", "time_zone = 'Europe/Paris'"];
    let options = Options {
        columns: Some(Columns(vec![column])),
        delimiter: Some("\x01".into()),
        header: Some(false),
        on_error: Some(OnError::NullField),
        ..flatwater_fuzz::chosen(&choices, (kind >> 3).into())
    };
    _ = flatwater_fuzz::convert(options, values.as_bytes());
});
