//! One file per value, on disk.

use crate::harness::{Folder, assert_mentions, table, table_by_key};

fn names(folder: &Folder) -> Vec<String> {
    folder.files("out").into_keys().collect()
}

#[test]
fn each_value_gets_its_rows_in_order_under_any_strategy() {
    for (keys, flags) in
        [(3, "--threads 1"), (50, "--threads 8 --chunk-size 997"), (2000, "--threads 3 --memory 48MiB")]
    {
        let input = table(30_000, keys);
        let folder = Folder::with(&[("in.csv", &input)]);
        folder.shell(&format!("ulimit -n 64 && $0 split in.csv -o 'out/{{key}}.csv' {flags}")).ok();
        assert!(folder.files("out") == table_by_key(&input), "{flags}");
    }
}

#[test]
fn a_value_is_the_same_however_it_is_quoted() {
    let folder = Folder::with(&[("in.csv", "k,n\na,1\n\"a\",2\nlonger than a word,3\n\"longer than a word\",4\n")]);
    folder.run("split in.csv -o out/{k}.tsv --select n").ok();
    assert_eq!(folder.files("out").into_values().collect::<Vec<_>>(), ["n\n1\n2\n", "n\n3\n4\n"]);
}

#[test]
fn several_columns_make_folders_and_names() {
    let folder = Folder::with(&[("in.csv", "Day,k\n2026-01-01,a-b\n2026-01-01-a,b\n,\"\"\n")]);
    folder.run("split in.csv -o out/day={day}/{day}-{k}.jsonl").ok();
    let expected = [
        "day=2026-01-01-a/2026-01-01-a-b.jsonl",
        "day=2026-01-01/2026-01-01-a%2Db.jsonl",
        "day=__HIVE_DEFAULT_PARTITION__/%null-%empty.jsonl",
    ];
    assert_eq!(names(&folder), expected);
}

#[test]
fn values_that_run_together_are_refused() {
    let folder = Folder::with(&[("in.csv", "a,b\n1,23\n12,3\n")]);
    folder.run("split in.csv -o out/{a}{b}.csv --overwrite").fails(2, &["123.csv"]);
    assert_eq!(folder.entries(), ["in.csv"]);
}

#[test]
fn a_value_cannot_leave_the_destination() {
    let folder = Folder::with(&[("in.csv", "k\n..\n../../x\n/etc/x\n.\n")]);
    folder.run("split in.csv -o out/{k}/{k}").ok();
    assert_eq!((names(&folder).len(), folder.files("").len()), (4, 5));
}

#[test]
fn an_existing_file_stops_the_split_before_anything_is_published() {
    let folder = Folder::with(&[("in.csv", "k\na\nb\nc\n"), ("out/c.csv", "old"), ("out/other.csv", "kept")]);
    folder.run("split in.csv -o out/{k}.csv").fails(2, &["out/c.csv", "--overwrite"]);
    assert_eq!(names(&folder), ["c.csv", "other.csv"]);
    folder.run("split in.csv -o out/{k}.csv --overwrite").ok();
    assert_eq!(folder.files("out").into_values().collect::<Vec<_>>(), ["k\na\n", "k\nb\n", "k\nc\n", "kept"]);
}

#[test]
fn zero_rows_give_no_file() {
    let folder = Folder::with(&[("in.csv", "k\n")]);
    folder.run("split in.csv -o out/{k}.csv").ok();
    assert!(names(&folder).is_empty());
}

#[test]
fn the_number_of_outputs_has_a_limit() {
    let folder = Folder::with(&[("in.csv", table(100, 10))]);
    folder.run("split in.csv -o out/{key}.csv --max-outputs 9").fails(2, &["9", "--max-outputs"]);
    folder.run("split in.csv -o out/{key}.csv --max-outputs 10").ok();
}

#[test]
fn the_template_must_fit_the_command_and_the_file() {
    let folder = Folder::with(&[("in.csv", "region\na\n")]);
    let run = folder.run_json("split in.csv -o out/{regoin}.csv");
    assert_mentions(run.parse_error()["help"].as_str().unwrap(), &["region"]);
    run.fails(2, &["regoin"]);
    folder.run("split in.csv -o out.csv").fails(2, &["{region}"]);
    folder.run("convert in.csv -o {region}.csv").fails(2, &["{region}", "split"]);
    assert_eq!(folder.entries(), ["in.csv"]);
}

#[test]
fn links_that_merge_two_values_are_refused() {
    let folder = Folder::with(&[("in.csv", "k\na\nb\n"), ("out/b/.keep", "")]);
    std::os::unix::fs::symlink("b", folder.join("out/a")).unwrap();
    folder.run("split in.csv -o out/{k}/d.csv --overwrite").fails(2, &["out/b/d.csv"]);
    assert!(!folder.join("out/b/d.csv").exists());
}
