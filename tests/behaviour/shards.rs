//! Plans, shards and commits.

use fastrand::Rng;
use flatwater::{Job, Options, Size};
use serde_json::Value;

use crate::harness::{Folder, block_on, convert, options, table, table_by_key};
use crate::server::Server;

/// Text in which quotes, escapes and line ends look as they should not, and which now and then is damaged.
fn hostile(random: &mut Rng, is_damaged: bool) -> Vec<u8> {
    let mut text = b"a,b,c\n".to_vec();
    let (inner, end) = (
        ["\n", ",", "\"\"", "x", "\r\n", "1,2,3\n", "\"\",\"\"\n", "é", "\\\\"],
        *random.choice(&["\n", "\r\n"]).unwrap(),
    );
    for row in 0..random.usize(1..60) {
        let field = |_| match random.u8(..12) {
            0..5 => {
                format!("\"{}\"", (0..random.usize(..5)).map(|_| *random.choice(&inner).unwrap()).collect::<String>())
            }
            5 => "5\" nail".into(),
            6 if is_damaged && random.u8(..6) == 0 => random.choice(["\"open", "\"a\"b", "1,2", "\\"]).unwrap().into(),
            _ => row.to_string(),
        };
        text.extend(((0..3).map(field).collect::<Vec<_>>().join(",") + end).bytes());
    }
    text
}

#[test]
fn the_shards_together_give_the_rows_of_a_single_run_or_one_fails() {
    let mut random = Rng::with_seed(7);
    let (mut cut_and_whole, jobs) = (
        0,
        [
            "",
            "",
            "on_error = 'skip-row'",
            "escape = '\\'",
            "encoding = 'latin-1'",
            "loose_quotes = true\non_error = 'skip-row'",
        ],
    );
    for round in 0..400 {
        let files: Vec<_> = ["a.csv", "b.csv", "c.csv"]
            .into_iter()
            .take(random.usize(1..4))
            .map(|name| (name, hostile(&mut random, round % 2 == 1)))
            .collect();
        let (folder, count) = (Folder::with(&files), random.usize(1..12));
        let job = format!(
            "to = 'jsonl'\ndelimiter = ','\nquote = '\"'\nheader = true\nskip_lines = 0\n{}",
            random.choice(jobs).unwrap()
        );
        let single = Options { sources: Some(vec![folder.join("").display().to_string()]), ..options(&job) };
        let plan = block_on(Job::new(Options { shards: Some(count), ..single.clone() }).unwrap().plan()).unwrap();
        let shard = |shard| Options {
            plan: Some(plan.clone()),
            shard: Some(shard),
            chunk_size: Some(Size(random.usize(1..200))),
            ..options("to = 'jsonl'")
        };
        let (shards, single): (Vec<_>, _) =
            ((0..count).map(shard).map(|options| convert(options, b"")).collect(), convert(single, b""));
        if shards.iter().all(|shard| shard.end.is_ok()) {
            let rows: String = shards.iter().map(|shard| &*shard.text).collect();
            assert!(rows == single.text && (single.end.is_ok() || rows.is_empty()), "round {round}: {plan}");
            cut_and_whole += usize::from(plan.contains("\"bytes\""));
        } else {
            assert!(round % 2 == 1, "a shard of a sound file failed in round {round}: {shards:?}");
        }
    }
    assert!(cut_and_whole > 150, "{cut_and_whole}");
}

fn parts(plan: &str) -> Vec<usize> {
    let plan: Value = serde_json::from_str(plan).unwrap();
    plan["shards"].as_array().unwrap().iter().map(|parts| parts.as_array().unwrap().len()).collect()
}

#[test]
fn shards_read_only_their_bytes_of_a_bucket_and_a_commit_writes_the_manifest() {
    let input = table(40_000, 3);
    let server = Server::with(&[("in.csv", input.as_str())]);
    server.run("plan s3://b/in.csv --shards 4 -o s3://b/work/plan.json").ok();
    assert_eq!(parts(&server.files("work/")["plan.json"]), [1; 4]);
    let shard = |number| {
        server.run(&format!("split --plan s3://b/work/plan.json --shard {number} -o s3://b/out/{{key}}/{{shard}}.csv"))
    };
    for number in [3, 1, 1, 0] {
        server.bucket().bytes_sent = 0;
        shard(number).ok();
        assert!(server.bucket().bytes_sent < input.len() / 2);
    }
    server.run("commit s3://b/work/plan.json").fails(1, &["2", "4"]);
    assert!(!server.bucket().objects.contains_key("out/_flatwater.json"));
    shard(2).ok();
    let run = server.run_json("commit s3://b/work/plan.json");
    assert_eq!([run.get_log_field("rows_written"), run.get_log_field("files_written")], [40_000, 12]);
    assert!(server.run("convert s3://b/out/k1/").ok() == table_by_key(&input)["k1.csv"]);
    assert_eq!(server.run("count s3://b/out/_flatwater.json").ok(), "40000\n");
}

#[test]
fn all_shards_have_the_columns_and_types_of_the_plan() {
    let folder = Folder::with(&[("in/a.csv", "n,t\n1.5,x\n"), ("in/b.csv", "t,n\n07,2\n\n"), ("in/c.csv", "")]);
    folder.run("plan in --shards 4 --prefix {file}_ -o plan.json").ok();
    (0..4).for_each(|number| {
        _ = folder.run(&format!("convert --plan plan.json --shard {number} -o out/{{shard}}/x.parquet")).ok()
    });
    folder.run("commit plan.json").ok();
    let tables: Vec<_> =
        folder.files("out").keys().map(|name| crate::columnar::read_parquet(&folder.join("out").join(name))).collect();
    assert!(tables.iter().all(|table| table.0 == ["Decimal128(18, 1)", "Utf8"]), "{tables:?}");
    let texts = (0..4).map(|number| folder.run(&format!("convert --plan plan.json --shard {number} --to jsonl")).ok());
    assert!(texts.collect::<String>() == folder.run("convert in --prefix a_ --to jsonl").ok());
    assert_eq!(tables.iter().map(|table| table.1.len()).sum::<usize>(), 2);
}

#[test]
fn fixed_width_files_are_cut_and_zip_members_are_dealt_out() {
    let rows: String = (0..300).map(|n| format!("{n:5}")).collect();
    let folder = Folder::with(&[("in.dat", rows)]);
    folder.write(
        "in.zip",
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/zip_mixed_members/drop.zip")).unwrap(),
    );
    for (source, count) in [("in.dat --widths 5 --record-length 5", 3), ("in.zip --member data/*.csv*", 2)] {
        folder.run(&format!("plan {source} --shards {count} -o plan.json --overwrite")).ok();
        assert!(!parts(&folder.read("plan.json")).contains(&0));
        let rows: String = (0..count)
            .map(|number| folder.run(&format!("convert --plan plan.json --shard {number} --to jsonl")).ok())
            .collect();
        assert_eq!(rows, folder.run(&format!("convert {source} --to jsonl")).ok());
    }
}

#[test]
fn options_that_need_order_keep_a_file_whole_or_are_refused() {
    let folder = Folder::with(&[("in.csv", table(500, 3))]);
    for flags in ["--footer-lines 1", "--repeat", "--add line", "--add file_row", "--stop-at END", "--wrapped-lines 1"]
    {
        assert_eq!(parts(&folder.run(&format!("plan in.csv --shards 3 {flags}")).ok()), [1, 0, 0], "{flags}");
    }
    for flags in ["--limit", "--add row", "--trace", "--on-error skip-file"] {
        folder
            .run(&format!("plan in.csv --shards 3 {flags} {}", if flags.contains(' ') { "" } else { "5" }))
            .fails(2, &[flags]);
    }
    folder.run("plan - --shards 2").fails(2, &[]);
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    assert!(!server.run("plan URL/in.csv?token=hush --shards 2").fails(2, &["s3://"]).contains("hush"));
}

#[test]
fn a_plan_that_no_longer_fits_is_refused() {
    let folder = Folder::with(&[("in.csv", table(500, 3) + "x,y,z\n"), ("out/00000.csv", "mine".into())]);
    folder.run("plan in.csv --shards 2 --columns id:int -o plan.json").ok();
    let shard = |rest: &str| folder.run(&format!("convert --plan plan.json {rest}"));
    shard("--shard 0 -o out/{shard}.csv").fails(2, &["out/00000.csv", "--overwrite"]);
    shard("--shard 0 -o out/{shard}.csv").fails(2, &["out/00000.csv", "--overwrite"]);
    shard("--shard 0 -o new/{shard}.csv --columns id:int").ok();
    let run = shard("--shard 1 -o new/{shard}.csv --log-format json");
    let error = run.parse_error();
    assert!(error["line"].is_null() && error["offset"] == table(500, 3).len(), "{error}");
    run.fails_with_code(1, "bad_value", &["column \"id\""]);
    folder.run("commit plan.json").fails(1, &["1", "2", error["message"].as_str().unwrap()]);
    shard("--shard 0 --select key").fails(2, &["--select"]);
    shard("--shard 2").fails(2, &["--shard", "2", "0", "1"]);
    shard("--shard 0 -o one.csv").fails(2, &["{shard}"]);
    folder.write("in.csv", table(500, 3) + "1,y,z\n");
    shard("--shard 0").fails(3, &["in.csv"]);
    folder.run("plan in.csv --shards 2 -o plan.json --overwrite").ok();
    shard("--shard 1 -o new/{shard}.csv").ok();
    folder.run("commit plan.json").fails(1, &["0", "2"]);
    shard("--shard 0 -o new/{shard}.csv --overwrite --out-delimiter ;").ok();
    folder.run("commit plan.json").fails(2, &["0", "1"]);
    folder.write("plan.json", folder.read("plan.json").replace("\"flatwater_plan\": 1", "\"flatwater_plan\": 9"));
    shard("--shard 0").fails(2, &["plan.json", "9"]);
}
