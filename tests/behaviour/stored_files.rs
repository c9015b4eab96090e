//! The files in `tests/stored`, which releases wrote, open whole.

use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::harness::Folder;

/// 2026-12-01T00:00:00Z, the version of `orders.csv` in the plan.
const PINNED_TIME: Duration = Duration::from_secs(1_796_083_200);
const FIRST_RECEIPT: &str = "plan/_plan.json.shards/df1cdffd04c88e72-00000.json";

fn copy_tree(source: &Path, prefix: &str, directory: &Folder) {
    let root = directory.join("").canonicalize().unwrap();
    for entry in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        match std::fs::read_to_string(entry.path()) {
            Ok(text) => directory.write(&name, text.replace("/tmp/stored", root.to_str().unwrap())),
            Err(_) => copy_tree(&entry.path(), &format!("{name}/"), directory),
        }
    }
}

fn copy_format_1() -> Folder {
    let directory = Folder::empty();
    copy_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/format-1"), "", &directory);
    let source = std::fs::File::options().append(true).open(directory.join("orders.csv")).unwrap();
    source.set_modified(SystemTime::UNIX_EPOCH + PINNED_TIME).unwrap();
    directory
}

fn sort_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn a_job_file_and_a_schema_file_give_their_rows() {
    let directory = copy_format_1();
    let expected = directory.read("expected.jsonl");
    assert_eq!(directory.run("convert --job job.toml --infer --to jsonl").ok(), expected);
    assert_eq!(directory.run("convert orders.txt --schema schema.toml --to jsonl").ok(), expected);
}

#[test]
fn a_manifest_gives_its_rows_and_is_extended_by_a_later_split() {
    let directory = copy_format_1();
    let rows = directory.run("convert split/_flatwater.json --infer --to jsonl").ok();
    assert_eq!(sort_lines(&rows), sort_lines(&directory.read("expected.jsonl")));

    directory.write("west.csv", "id,region,day,amount\n1,west,01.12.2026,\"0,50\"\n");
    directory.run("split west.csv -o split/{region}.csv --roll-rows 15").ok();
    assert_eq!(directory.run("count split/_flatwater.json").ok(), "61\n");
}

#[test]
fn a_plan_gives_its_rows_and_its_receipts_commit() {
    let directory = copy_format_1();
    directory.run("commit plan/plan.json").ok();
    let expected = directory.read("expected.jsonl");
    assert_eq!(directory.run("convert shards/_flatwater.json --infer --to jsonl").ok(), expected);

    let read_shard = |index| directory.run(&format!("convert --plan plan/plan.json --shard {index} --to jsonl")).ok();
    assert_eq!(read_shard(0) + &read_shard(1), expected);
}

#[test]
pub fn a_receipt_that_does_not_parse_is_an_error() {
    let directory = copy_format_1();
    directory.write(FIRST_RECEIPT, &directory.read(FIRST_RECEIPT)[..40]);
    directory.run_json("commit plan/plan.json").fails_with_code(1, "bad_receipt", &["00000.json"]);
    let rerun = "convert --plan plan/plan.json --shard 0 -o shards/{shard}.csv";
    directory.run_json(rerun).fails_with_code(1, "bad_receipt", &["00000.json"]);
    assert!(!directory.join("shards/_flatwater.json").exists());
}
