#![no_main]

use std::sync::LazyLock;

use flatwater::Options;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

// Schema files and dictionaries are parsed and checked. No job is run, because one may name any path or host.
libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let schema = FOLDER.path().join("schema");
    std::fs::write(&schema, data).unwrap();
    _ = flatwater_fuzz::job(Options { schema: Some(schema.display().to_string()), ..Options::default() }, b"");
    if let Ok(text) = str::from_utf8(data) {
        let (columns, widths) = (text.parse().ok(), text.parse().ok());
        _ = flatwater_fuzz::job(Options { columns, widths, ..Options::default() }, b"");
    }
});
