//! Error policies, rejects and the summary.

use serde_json::{Value, json};

use crate::columnar::read_parquet;
use crate::harness::{Folder, Run, assert_fails, assert_reads, read};

const MIXED: &str = "id,qty,txt\n1,5,\"two\nlines\"\n2,x,a\n3,1\n\n4,1,\"b\"c\n5,2,ok\n";

fn rejects(folder: &Folder, keys: &[&str]) -> Value {
    let row = |line| serde_json::from_str::<Value>(line).unwrap();
    folder
        .read("bad.jsonl")
        .lines()
        .map(row)
        .map(|row| keys.iter().map(|&key| row[key].clone()).collect::<Value>())
        .collect()
}

#[test]
fn rejects_give_each_records_line_reason_and_raw_text_at_any_chunk_size() {
    for size in [1, 2, 3, 5, 8, 13, 1000] {
        let folder = Folder::with(&[("in.csv", MIXED)]);
        let flags =
            format!("--columns qty:int --on-error skip-row --rejects bad.jsonl --summary s.json --chunk-size {size}");
        assert_eq!(folder.run(&format!("convert in.csv {flags}")).ok(), "id,qty,txt\n1,5,\"two\nlines\"\n5,2,ok\n");
        let expected = json!([
            ["in.csv", 4, 27, "qty", "bad_value", "2,x,a"],
            ["in.csv", 5, 33, null, "too_few_fields", "3,1"],
            ["in.csv", 7, 38, "txt", "text_after_quote", "4,1,\"b\"c"]
        ]);
        assert_eq!(rejects(&folder, &["file", "line", "offset", "column", "code", "record"]), expected);
        let summary: Value = serde_json::from_str(&folder.read("s.json")).unwrap();
        let counts =
            ["rows_read", "rows_written", "rows_rejected", "rows_skipped"].map(|key| summary[key].as_u64().unwrap());
        assert_eq!((counts, &summary["error"]), ([6, 2, 3, 1], &Value::Null));
    }
}

#[test]
fn a_failed_job_leaves_its_rejects_and_summary_and_no_output() {
    let folder = Folder::with(&[("in.csv", MIXED)]);
    folder
        .run_json("convert in.csv -o out.csv --columns qty:int --rejects bad.jsonl --summary s.json")
        .fails_with_code(1, "bad_value", &["line 4"]);
    assert_eq!(folder.entries(), ["bad.jsonl", "in.csv", "s.json"]);
    assert_eq!(rejects(&folder, &["line", "code"]), json!([[4, "bad_value"]]));
    let summary: Value = serde_json::from_str(&folder.read("s.json")).unwrap();
    assert_eq!([&summary["error"]["line"], &summary["files_written"]], [4, 0]);
}

#[test]
fn a_bad_value_may_become_null_or_the_default_and_is_still_told() {
    let job = "columns = 'a:int,b:int'\non_error = 'null-field'\nadd = ['error_count', 'error_fields']";
    let summary = assert_reads("a,b\n1,2\nx,y\n3\n", job, "a,b,error_count,error_fields\n1,2,0,\n,,2,a; b\n");
    assert_eq!((summary.rows_read, summary.rows_repaired, summary.rows_rejected), (3, 1, 1));
    let job = "columns = 'a:int'\non_error = 'null-field'\nadd = ['error_messages']";
    let error = assert_fails("a,b\n1,2\nx,3\n", "columns = 'a:int'", "bad_value", &["line 3"]);
    let (names, rows) = read("a,b\n1,2\nx,3\n", &format!("{job}\nto = 'jsonl'")).table();
    assert_eq!(json!(names), json!(["a", "b", "error_messages"]));
    assert_eq!(json!(rows), json!([["1", "2", null], [null, "3", error.message()]]));
    let job = "[[columns]]\nname = 'b'\ntype = 'int'\ndefault = '0'\nfall_back = true";
    assert_eq!(assert_reads("a,b\n1,2\n3,y\n", job, "a,b\n1,2\n3,0\n").rows_repaired, 1);
}

#[test]
fn too_many_errors_fail_the_job() {
    let job = |more: &str| format!("columns = 'qty:int'\non_error = 'skip-row'\n{more}");
    assert_fails(MIXED, &job("max_errors = 2"), "too_many_errors", &["2", "line 4", "--max-errors"]);
    assert_fails(MIXED, &job("max_errors = '50%'"), "too_many_errors", &["3", "5", "50%", "--max-errors"]);
    assert_reads(MIXED, &job("max_errors = '60%'\nselect = ['id', 'qty']"), "id,qty\n1,5\n5,2\n");
    assert_fails("id,qty\n1,x\n", &job(""), "too_many_errors", &["line 2", "column \"qty\"", "1,x"]);
}

#[test]
fn an_unclosed_quote_costs_only_its_own_line() {
    assert_reads("a,b\n1,\"x\n2,y\n3,z\n", "on_error = 'skip-row'", "a,b\n2,y\n3,z\n");
}

#[test]
fn a_bad_file_gives_no_row_and_does_not_decide_the_columns() {
    let late = format!("x,y\n{}1\n", "1,2\n".repeat(100_000));
    let files = [
        ("d/1.csv", late.as_bytes()),
        ("d/2.csv", b"a,b\n3,4\n"),
        ("d/3.csv.gz", b"\x1f\x8b\x08\0\0"),
        ("d/4.csv", b"b,a\n6,5\n"),
    ];
    let folder = Folder::with(&files);
    let mut command = folder.command("convert d gone.csv - --on-error skip-file --rejects bad.jsonl");
    assert_eq!(Run::of(&mut command, b"a,b\n7,8\n").ok(), "a,b\n3,4\n5,6\n7,8\n");
    let expected =
        json!([["d/1.csv", "too_few_fields"], ["d/3.csv.gz", "unreadable_file"], ["gone.csv", "missing_file"]]);
    assert_eq!(rejects(&folder, &["file", "code"]), expected);
    folder.run_json("convert d/1.csv --on-error skip-file").fails_with_code(
        1,
        "too_few_fields",
        &["d/1.csv, line 100002"],
    );
}

#[test]
fn rejects_may_be_split_by_file_in_any_format_and_hold_warnings() {
    let folder = Folder::with(&[("a.csv", "Title\nn,m\n1,2\nx,3\n"), ("b.csv", "n,m\n4,5\n6\n")]);
    folder.run("count a.csv b.csv --columns n:int --on-error skip-row --rejects bad/{file}.parquet --overwrite").ok();
    let codes = |name| {
        read_parquet(&folder.join(name))
            .1
            .iter()
            .map(|row| row.split(',').nth(4).unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(codes("bad/a.csv.parquet"), ["bad_value", "warning"]);
    assert_eq!(codes("bad/b.csv.parquet"), ["too_few_fields"]);
}
