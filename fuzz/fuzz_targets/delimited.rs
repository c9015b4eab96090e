#![no_main]

const CHOICES: [&str; 16] = [
    "delimiter = '||'",
    "delimiter = ','",
    "quote = \"'\"",
    "escapes = 'postgres'",
    "escape = '\\'",
    "record_end = '~\\n'",
    "loose_quotes = true",
    "breaks_in_quotes = false",
    "skip_space = true",
    "allow_short_rows = true",
    "ignore_extra_columns = true",
    "on_error = 'skip-row'",
    "footer_lines = 1",
    "encoding = 'shift-jis'",
    "wrapped_lines = 1",
    "max_record_size = 40",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [low, high, chunk, input @ ..] = data {
        let options = flatwater_fuzz::chosen(&CHOICES, u16::from_le_bytes([*low, *high]).into());
        flatwater_fuzz::convert_two_ways(&options, input, *chunk);
    }
});
