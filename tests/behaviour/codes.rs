//! Every error code in `docs/bad-data.md`, with a minimal job that causes it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::dbf::{build_numeric_table, with_memos};
use crate::harness::{Folder, assert_mentions, read};

const RECORD_TYPES: &str = "record_type = 'child'
[[record_types]]
name = 'parent'\nid = 'P'\ncolumns = 'tag,name'
[[record_types]]
name = 'child'\nid = 'C'\nparent = 'parent'\ncolumns = 'tag,qty'";

/// The code, the content of `in.csv`, and the arguments of a `convert` that fails with that code.
const FAILING_JOBS: &[(&str, &[u8], &str)] = &[
    ("bad_value", b"v\nx\n", "in.csv --columns v:int"),
    ("lost_digits", b"v\n1.5\n", "in.csv --columns v:int"),
    ("out_of_range", b"v\n9223372036854775808\n", "in.csv --columns v:int"),
    ("no_such_date", b"v\n2025-02-29\n", "in.csv --columns v:date"),
    ("no_zone", b"v\n2026-01-01T00:00:00\n", "in.csv --columns v:timestamptz"),
    ("ambiguous_time", b"v\n2026-03-29T02:30:00\n", "in.csv --columns v:timestamptz --time-zone Europe/Berlin"),
    ("missing_value", b"k,v\n1,\n", "in.csv --required"),
    ("value_too_long", b"v\nabc\n", "in.csv --max-length 2"),
    ("quoted_value", b"v\n\"1\"\n", "in.csv --columns v:int --no-quoted-values"),
    ("too_few_fields", b"a,b\n1,2\n3\n", "in.csv"),
    ("too_many_fields", b"a,b\n1,2\n3,4,5\n", "in.csv"),
    ("unclosed_quote", b"a,b\n1,\"x\n", "in.csv"),
    ("text_after_quote", b"a,b\n1,\"x\"y\n", "in.csv"),
    ("invalid_text", b"a,b\n1,\xFF\n", "in.csv"),
    ("record_too_long", b"a,b\n1,3456789\n", "in.csv --max-record-size 8"),
    ("short_record", b"abcd", "in.csv --widths 3 --record-length 3"),
    ("cut_character", "aé\n".as_bytes(), "in.csv --widths 2,1 --width-unit bytes"),
    ("bad_widths", b"", "misaligned.txt --widths auto"),
    ("unknown_record", b"P,a\nX,1\n", "in.csv --job types.toml"),
    ("orphan_record", b"C,1\n", "in.csv --job types.toml"),
    ("bad_memo", b"", "truncated_memo.dbf"),
    ("bad_footer", b"a,b\n1,2\n", "in.csv --footer-match ^END"),
    ("new_header", b"#Fields: a b\n1 2\n#Fields: b a\n2 1\n", "in.csv --preset w3c-log"),
    ("other_columns", b"a,b\n1,2\n", "in.csv other.csv"),
    ("wrong_count", b"", "truncated.dbf"),
    ("bad_prefix", b"\0\x07\x01\0abc", "in.csv --widths 3 --length-prefix rdw"),
    ("bad_header", b"", "encrypted.dbf"),
    ("missing_memo", b"", "no_memo.dbf"),
    ("not_flat", b"PAR1\x15\x04\x15", "in.csv"),
    ("missing_file", b"", "missing.csv"),
    ("outgrown_type", b"", "late_fraction.csv --infer"),
    ("other_types", b"", "tables"),
    ("bad_cut", b"", "--plan plan.json --shard 0"),
    ("too_many_errors", b"v\n1\nx\n", "in.csv --columns v:int --on-error skip-row --max-errors 0"),
    ("ambiguous_delimiter", b"a|b;c\n1|2;3\n", "in.csv"),
    ("ambiguous_header", b"Sales,\nid,qty\n1,2\n3,4\n", "in.csv --header-lines 2"),
    ("ambiguous_quote", b"id,name,size\n1,\"Big,5\n2,nail,6\n3,pipe 5\",7\n", "in.csv"),
    ("unknown_column", b"a,b\n1,2\n", "in.csv --select c"),
    ("no_columns", b"", "in.csv --to parquet"),
    ("needs_quotes", b"a,b\n\"1,2\",3\n", "in.csv --out-quoting never"),
    ("unwritable_character", "v\né\n".as_bytes(), "in.csv --out-encoding ascii"),
    ("value_too_long", b"v\nabc\n", "in.csv --out-widths 2"),
];

/// The codes of `split` and `commit`, each with the test that causes it.
const OTHER_CODES: &[(&str, fn())] = &[
    ("bad_receipt", crate::stored_files::a_receipt_that_does_not_parse_is_an_error),
    ("unsafe_prune", prune_is_refused_after_a_rejected_row),
];

/// As [`FAILING_JOBS`], for the codes that only the rejects table has. These jobs succeed.
const REJECTS_ONLY_JOBS: &[(&str, &[u8], &str)] = &[
    ("unreadable_file", b"\x1F\x8B\x08\0\0", "in.csv other.csv --on-error skip-file"),
    ("warning", b"Title\n\na,b\n1,2\n", "in.csv"),
];

/// The inputs that are too long for the tables, or consist of several files.
fn create_fixtures() -> Folder {
    let [_, _, (_, memo_table, memos)] = with_memos();
    let integers = build_numeric_table(0, "12");
    let mut encrypted = integers.clone();
    encrypted[15] = 1;
    let directory = Folder::with(&[
        ("types.toml", RECORD_TYPES.as_bytes()),
        ("other.csv", b"x,y\n1,2\n"),
        ("misaligned.txt", format!("{}abcdefgh\n", "ab   12\n".repeat(1200)).as_bytes()),
        ("late_fraction.csv", format!("v\n{}2.5\n", "1\n".repeat(200_000)).as_bytes()),
        ("truncated.dbf", &integers[..integers.len() - 3]),
        ("encrypted.dbf", &encrypted),
        ("tables/1.dbf", &integers),
        ("tables/2.dbf", &build_numeric_table(3, "1.234")),
        ("no_memo.dbf", &memo_table),
        ("truncated_memo.dbf", &memo_table),
        ("truncated_memo.fpt", &memos[..memos.len() - 2]),
        // The quote is still open at the boundary between the two shards.
        ("open_quote.csv", format!("a,b\n1,2\n3,\"x\n{}", "4,5\n".repeat(100)).as_bytes()),
    ]);
    directory.run("plan open_quote.csv --shards 2 -o plan.json").ok();
    directory
}

/// The names in the first column of each table whose header starts with `Code`.
fn read_documented_codes() -> BTreeSet<String> {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/bad-data.md")).unwrap();
    let rows = page.split("\n\n").filter(|block| block.starts_with("| Code")).flat_map(|table| table.lines().skip(2));
    rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2)).map(String::from).collect()
}

#[test]
fn the_jobs_cover_exactly_the_documented_codes() {
    let documented = read_documented_codes();
    let job_codes = FAILING_JOBS.iter().chain(REJECTS_ONLY_JOBS).map(|job| job.0);
    let tested: BTreeSet<_> = job_codes.chain(OTHER_CODES.iter().map(|test| test.0)).map(String::from).collect();
    let mismatches: Vec<_> = documented.symmetric_difference(&tested).collect();
    assert!(mismatches.is_empty(), "{mismatches:?} must be in both docs/bad-data.md and {}", file!());
}

#[test]
fn a_failed_job_has_its_code_in_the_log_and_in_the_summary() {
    let directory = create_fixtures();
    for &(code, input, arguments) in FAILING_JOBS {
        directory.write("in.csv", input);
        let (exit_code, kind) =
            if ["missing_file", "unknown_column"].contains(&code) { (2, "usage") } else { (1, "bad_data") };
        let summary_name = if arguments.contains("--shard") { "summary-{shard}.json" } else { "summary-00000.json" };
        let run = directory.run_json(&format!("convert {arguments} --summary {summary_name}"));
        assert_eq!(run.code, Some(exit_code), "{code}: {}", run.stderr);
        run.fails_with_code(exit_code, code, &[]);
        let summary: Value = serde_json::from_str(&directory.read("summary-00000.json")).unwrap();
        assert_eq!([&summary["error"]["code"], &summary["error"]["kind"]], [code, kind]);
        std::fs::remove_file(directory.join("summary-00000.json")).unwrap();
    }
}

#[test]
fn prune_is_refused_after_a_rejected_row() {
    let directory = Folder::with(&[("1.csv", "k,n\na,1\nb,2\n"), ("2.csv", "k,n\na,x\nb,3\n")]);
    directory.run("split 1.csv -o out/{k}.csv").ok();
    let before = directory.files("out");
    let line = "split 2.csv -o out/{k}.csv --columns n:int --on-error skip-row --overwrite --prune";
    directory.run_json(line).fails_with_code(1, "unsafe_prune", &["--prune"]);
    assert_eq!(directory.files("out"), before);
}

#[test]
fn the_rejects_table_has_codes_for_unreadable_files_and_warnings() {
    for &(code, input, arguments) in REJECTS_ONLY_JOBS {
        let directory = Folder::with(&[("in.csv", input), ("other.csv", b"x,y\n1,2\n")]);
        directory.run(&format!("convert {arguments} --rejects rejects.jsonl")).ok();
        let reject: Value = serde_json::from_str(&directory.read("rejects.jsonl")).unwrap();
        assert_eq!([&reject["code"], &reject["file"]], [code, "in.csv"]);
    }
}

/// The other tests read an error's location from its fields, so this one checks that users see it too.
#[test]
fn the_text_of_an_error_has_all_of_its_fields() {
    let input = format!("id,qty\n{}77,many\n", "1,2\n".repeat(40));
    let error = read(&input, "columns = 'qty:int'").end.unwrap_err();
    let stderr = Folder::with(&[("in.csv", input)]).run("convert in.csv --columns qty:int").fails(1, &[]);
    for text in [error.to_string(), stderr] {
        assert_mentions(&text, &[error.message(), "in.csv", "42", "167", "qty", "77,many"]);
        assert_mentions(&text, &[&error.help()[0], error.help().last().unwrap()]);
    }
}
