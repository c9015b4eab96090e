#![no_main]

const LAYOUTS: [&str; 8] = [
    "widths = '2,3,*'",
    "widths = '2-4,1-2,6-7'\nheader = true",
    "widths = 'auto'",
    "widths = [2, 3, 2]\nrecord_length = 7\ncolumns = 'a:packed,b:zoned(3,1),c:binary'",
    "widths = [2, 3]\nrecord_length = 5",
    "widths = '1,*'\nlength_prefix = 'rdw'",
    "record_type = 'd'\nrecord_types = [{ name = 'h', id = 'H', columns = [{ name = 'a', start = 2, width = 2 }] },
     { name = 'd', id = 'D', parent = 'h', columns = [{ name = 'b', start = 2 }] }]",
    "record_type = 'd'\nrecord_types = [{ name = 'h', id = 'H', columns = 'k,a' },
     { name = 'd', id = 'D', parent = 'h', columns = 'k,b' }]",
];

const CHOICES: [&str; 13] = [
    "width_unit = 'bytes'",
    "width_unit = 'utf16'",
    "encoding = 'cp037'",
    "encoding = 'shift-jis'",
    "encoding = 'utf-16le'",
    "allow_short_rows = true",
    "ignore_extra_columns = true",
    "on_error = 'skip-row'",
    "footer_lines = 1",
    "skip_lines = 1",
    "pad = '0'",
    "drop_lines = ['x']",
    "length_prefix = 'bdw'",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [low, high, chunk, input @ ..] = data {
        let bits = u32::from(u16::from_le_bytes([*low, *high]));
        let layout = flatwater_fuzz::chosen(&LAYOUTS, 1 << (bits % 8));
        let options = flatwater_fuzz::chosen(&CHOICES, bits >> 3).over(&layout).unwrap();
        flatwater_fuzz::convert_two_ways(&options, input, *chunk);
    }
});
