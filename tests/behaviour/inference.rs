//! Types that are inferred.

use crate::columnar::read_parquet;
use crate::harness::{Folder, Run, assert_mentions, assert_reads};
use crate::server::Server;

#[track_caller]
fn infers(values: &[&str], json: &[&str]) {
    let rows: String = values.iter().map(|value| format!("\"{value}\"\n")).collect();
    let expected: String = json.iter().map(|value| format!("{{\"v\":{value}}}\n")).collect();
    assert_reads(format!("v\n{rows}"), "header = true\ninfer = true\nto = 'jsonl'", &expected);
}

#[test]
fn ordinary_spellings_are_known_where_a_column_leaves_no_doubt() {
    infers(&["1", "-20", ""], &["1", "-20", "null"]);
    infers(&["1.5", "2"], &["1.5", "2.0"]);
    infers(&["1,5", "1.234,25"], &["1.50", "1234.25"]);
    infers(&["1,234", "1,234,567"], &["1234", "1234567"]);
    infers(&["1.5e-7", "2"], &["1.5e-7", "2.0"]);
    infers(&["TRUE", "false"], &["true", "false"]);
    infers(&["31.12.2026", "01.02.2027"], &["\"2026-12-31\"", "\"2027-02-01\""]);
    infers(&["2026-01-02 03:04:05+01:00"], &["\"2026-01-02T02:04:05Z\""]);
}

#[test]
fn a_column_that_a_type_would_damage_stays_text() {
    let columns: [&[&str]; 11] = [
        &["1,234", "1.234"],
        &["12345678901234567890123", "1.5"],
        &["00501", "10001"],
        &["12345678901234567890123"],
        &["1E5", "2E3"],
        &["1", "NA"],
        &["03/04/2025", "05/06/2025"],
        &["1,234", "5,678"],
        &["+4930123456"],
        &["192.168.100.200"],
        &["2026-01-02 03:04:05Z", "2026-01-02 03:04:05"],
    ];
    for values in columns {
        let quoted: Vec<_> = values.iter().map(|value| format!("\"{value}\"")).collect();
        infers(values, &quoted.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

fn late() -> String {
    format!("a,b,c\n{}2.5,7,3\n{}3,007,4\n", "1,1,1\n".repeat(10_500), "1,1,1\n".repeat(60_000))
}

#[test]
fn late_values_widen_every_type_in_one_rerun_whatever_the_policy() {
    let folder = Folder::with(&[("in.csv", late())]);
    folder.run("convert in.csv -o out.parquet --on-error skip-row --rejects bad.csv").ok();
    let (types, rows) = read_parquet(&folder.join("out.parquet"));
    assert_eq!(types, ["Decimal128(18, 1)", "Utf8", "Int64"]);
    assert_eq!((rows.len(), &*rows[10_500], &*rows[70_501]), (70_502, "2.5,7,3", "3.0,007,4"));
    assert_eq!(folder.read("bad.csv").lines().count(), 1);
    assert_eq!(folder.entries(), ["bad.csv", "in.csv", "out.parquet"]);
}

#[test]
fn where_a_rerun_is_impossible_a_late_value_is_an_error() {
    let folder = Folder::with(&[("in.csv", late())]);
    folder.run_json("convert in.csv --infer").fails_with_code(1, "outgrown_type", &["line 10502", "2.5", "--columns"]);
    let mut command = folder.command("convert - -o out.parquet --log-format json");
    Run::of(&mut command, late().as_bytes()).fails_with_code(1, "outgrown_type", &["line 10502", "--columns"]);
    assert_eq!(folder.entries(), ["in.csv"]);
}

#[test]
fn a_pipe_loses_nothing_to_the_survey() {
    let (folder, rows) = (Folder::empty(), (0..400_000).map(|n| format!("{n},x{n}\n")).collect::<String>());
    assert!(
        Run::of(&mut folder.command("convert - --infer"), format!("a,b\n{rows}").as_bytes()).ok()
            == format!("a,b\n{rows}")
    );
}

#[test]
fn sniff_writes_down_the_types_and_its_job_gives_the_same_rows() {
    let folder = Folder::with(&[("in.csv", "zip;day;price\n00501;31.12.2026;1,5\n"), ("late.csv", &late())]);
    let job = folder.run("sniff in.csv").ok();
    assert_mentions(&job, &["[[columns]]", "\"date\"", "decimal(18,1)", "inferred = true"]);
    folder.write("job.toml", job);
    assert_eq!(folder.run("convert --job job.toml").ok(), folder.run("convert in.csv").ok());
    assert_eq!(folder.run("convert --job job.toml --infer").ok(), "zip,day,price\n00501,2026-12-31,1.5\n");
    folder.write("job.toml", folder.run("sniff late.csv").ok());
    folder.run("convert --job job.toml -o out.parquet").ok();
    assert_eq!(read_parquet(&folder.join("out.parquet")).0, ["Decimal128(18, 1)", "Utf8", "Int64"]);
}

#[test]
fn a_split_names_its_files_for_the_text_of_a_key() {
    let folder = Folder::with(&[("in.csv", "k,v\n1.1,a\n1.10,b\n2,c\n")]);
    folder.run("split in.csv -o out/{k}.parquet").ok();
    assert_eq!(folder.files("out").into_keys().collect::<Vec<_>>(), ["1.1.parquet", "1.10.parquet", "2.parquet"]);
}

#[test]
fn a_bucket_is_surveyed_only_if_a_column_has_no_type() {
    let server = Server::with(&[("in.csv", "a,b\n1,2.5\n")]);
    let run = |columns: &str| {
        server
            .run(&format!("convert s3://b/in.csv -o out.parquet --overwrite --summary s.json --columns {columns}"))
            .ok();
        let summary: serde_json::Value = serde_json::from_str(&server.folder.read("s.json")).unwrap();
        (read_parquet(&server.folder.join("out.parquet")).0, summary["requests"].as_u64().unwrap())
    };
    assert_eq!(run("a:text,b:float"), (vec!["Utf8".into(), "Float64".into()], 1));
    assert_eq!(run("a:text"), (vec!["Utf8".into(), "Decimal128(18, 1)".into()], 3));
}

#[test]
fn another_column_does_not_decide_between_fractions_and_thousands() {
    let assert_rows = |rows: &str, expected: &str| {
        assert_reads(format!("a;b\n{rows}"), "infer = true\nout_delimiter = ';'", &format!("a;b\n{expected}"))
    };
    assert_rows("1.200;19,90\n950;5,00\n", "1.200;19.90\n950;5.00\n");
    assert_rows("2,125;19,90\n3;5,00\n", "2,125;19.90\n3;5.00\n");
    assert_rows("1,200;19.90\n950;5.00\n", "1,200;19.90\n950;5.00\n");
    assert_rows("1.200;19.90\n950;5.00\n", "1.200;19.90\n950;5.00\n");
    let run = Folder::with(&[("in.csv", "qty;b\n12.000;x\n950;y\n")]).run("convert in.csv --infer");
    assert_mentions(&run.stderr, &["qty", "--decimal-mark"]);
    assert_eq!(run.ok(), "qty,b\n12.000,x\n950,y\n");
}

#[test]
fn widening_a_saved_type_is_told_with_the_value_that_forced_it() {
    let folder = Folder::with(&[("old.csv", "id,day\n1,2026-02-27\n"), ("new.csv", "id,day\n1,2026-02-30\n")]);
    folder.write("job.toml", folder.run("sniff old.csv").ok());
    let run = folder.run("convert new.csv --job job.toml -o out.parquet");
    assert_mentions(&run.stderr, &["warning", "day", "2026-02-30"]);
    run.ok();
    folder.write("job.toml", folder.read("job.toml") + "output = 'x.csv'\n");
    folder.run("convert --job job.toml").fails(2, &["output", "[[table]]"]);
}
