#![no_main]

use std::sync::LazyLock;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

// The input is both the table and its memo file.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for name in ["t.dbf", "t.dbt", "t.fpt"] {
        std::fs::write(FOLDER.path().join(name), data).unwrap();
    }
    let mut options = flatwater_fuzz::chosen(&["on_error = 'null-field'", "encoding = 'cp437'"], data.len() as u32);
    options.sources = Some(vec![FOLDER.path().join("t.dbf").display().to_string()]);
    flatwater_fuzz::convert_two_ways(&options, b"", data.last().copied().unwrap_or(0));
});
