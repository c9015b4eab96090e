//! Compressed files, roll-over, date parts, the report and the manifest.

use serde_json::{Value, json};

use crate::harness::{Folder, assert_mentions, table, table_by_key};
use crate::server::Server;

fn names(folder: &Folder, subfolder: &str) -> Vec<String> {
    folder.files(subfolder).into_keys().collect()
}

#[test]
fn compressed_files_are_whole_streams_at_any_chunk_size() {
    let input = table(3000, 3);
    let folder = Folder::with(&[("in.csv", input.as_str()), ("none.csv", "")]);
    folder.run("convert in.csv -o out.csv.gz --chunk-size 20k").ok();
    assert!(folder.shell("gzip -dc out.csv.gz").ok() == input);
    let stored = std::fs::read(folder.join("out.csv.gz")).unwrap();
    assert_eq!(stored[stored.len() - 4..], (input.len() as u32).to_le_bytes(), "it is not a single member");
    assert!(folder.shell("$0 convert in.csv --out-compression zstd --chunk-size 20k | $0 convert -").ok() == input);
    folder.run("split in.csv -o out/{key}.csv.gz").ok();
    assert!(folder.shell("gzip -dc out/k1.csv.gz").ok() == table_by_key(&input)["k1.csv"]);
    for name in ["empty.csv.gz", "empty.csv.zst"] {
        folder.run(&format!("convert none.csv -o {name}")).ok();
        assert_eq!(
            (folder.run(&format!("count {name}")).ok(), folder.join(name).metadata().unwrap().len() > 0),
            ("0\n".into(), true)
        );
    }
}

#[test]
fn an_output_rolls_over_by_rows_or_bytes() {
    let folder = Folder::with(&[("in.csv", "k,n\na,1\nb,2\na,3\na,44\nb,5\n")]);
    for chunk in ["1", "9", "64k"] {
        let run = |line: &str| folder.run(&format!("{line} --overwrite --chunk-size {chunk}")).ok();
        run("convert in.csv -o rows/a.b.csv --roll-rows 2");
        assert_eq!(
            folder.files("rows").values().collect::<Vec<_>>(),
            ["k,n\na,1\nb,2\n", "k,n\na,3\na,44\n", "k,n\nb,5\n"]
        );
        run("convert in.csv -o bytes/{part}/x.csv --roll-bytes 12");
        assert_eq!(
            folder.files("bytes").values().collect::<Vec<_>>(),
            ["k,n\na,1\nb,2\n", "k,n\na,3\n", "k,n\na,44\n", "k,n\nb,5\n"]
        );
        run("split in.csv -o split/{k}.xml --roll-rows 2");
        assert_eq!(names(&folder, "split"), ["a-00001.xml", "a-00002.xml", "b-00001.xml"]);
        assert!(folder.read("split/a-00002.xml").ends_with("<dataroot>\n<row><k>a</k><n>44</n></row>\n</dataroot>\n"));
        run("convert in.csv -o typed/all.parquet --roll-rows 3");
        run("split in.csv -o typed/by/{k}.parquet --roll-rows 2");
        let rows = |name| crate::columnar::read_parquet(&folder.join(name)).1.len();
        assert_eq!(
            [
                "typed/all-00001.parquet",
                "typed/all-00002.parquet",
                "typed/by/a-00001.parquet",
                "typed/by/a-00002.parquet"
            ]
            .map(rows),
            [3, 2, 2, 1]
        );
    }
    assert_eq!(names(&folder, "rows"), ["a.b-00001.csv", "a.b-00002.csv", "a.b-00003.csv"]);
    folder.run("convert in.csv -o rows/a.b.csv --roll-rows 9 --overwrite").ok();
    assert_eq!(names(&folder, "rows"), ["a.b-00001.csv"]);
    folder
        .run("convert in.csv -o many/a.csv --roll-rows 1 --max-outputs 2")
        .fails(2, &["--roll-rows", "--max-outputs"]);
}

#[test]
fn a_template_takes_parts_of_a_date_in_utc() {
    let folder = Folder::with(&[
        ("in.csv", "at,day\n2026-12-31T23:30:00-01:00,31.12.2026\n2026-12-01,01.12.2026\n,\n"),
        ("bad.csv", "at\nsoon\n"),
    ]);
    folder.run("split in.csv -o a/{at:yyyy/MM}/x.csv").ok();
    assert_eq!(names(&folder, "a"), ["2026/12/x.csv", "2027/01/x.csv"]);
    assert_eq!(folder.read("a/2027/01/x.csv"), "at,day\n2026-12-31T23:30:00-01:00,31.12.2026\n");
    folder.run("split in.csv -o b/month={day:yyyy-MM}.csv --columns day:date(dd.MM.yyyy)").ok();
    assert_eq!(names(&folder, "b"), ["month=2026-12.csv"]);
    folder.run_json("split bad.csv -o c/{at:yyyy}.csv").fails_with_code(
        1,
        "bad_value",
        &["soon", "timestamp", "line 2"],
    );
}

#[test]
fn a_report_a_schema_and_a_list_account_for_the_files() {
    let folder = Folder::with(&[("in.csv", "k,n\nb,1\na,2\nb,3\n")]);
    let run = folder.run("split in.csv -o out/{k}.tsv --no-out-header --report r.csv --out-schema s.dic --list-files");
    assert_mentions(&run.stderr, &["out/a.tsv: 1 row", "out/b.tsv: 2 rows"]);
    assert_eq!(folder.read("r.csv"), "filename,record_count\nout/a.tsv,1\nout/b.tsv,2\n");
    assert_eq!(folder.run("convert out --schema s.dic").ok(), "k,n\na,2\nb,1\nb,3\n");
    assert_eq!(folder.run("count --files-from r.csv --no-header").ok(), "3\n");
    folder.run("convert in.csv -o one.txt --out-widths 2,3 --report r.tsv --no-report-header --out-schema f.dic").ok();
    assert_eq!(
        (folder.read("r.tsv"), folder.read("f.dic")),
        ("one.txt\t3\n".into(), "Type:fixed\nk:(1-2)\nn:(3-5)\n".into())
    );
    folder.run("convert in.csv -o two.csv --report r.csv").fails(2, &["r.csv", "--overwrite"]);
    folder.run_json("convert in.csv -o two.csv --report r2.csv --columns k:int").fails_with_code(
        1,
        "bad_value",
        &["line 2, column \"k\""],
    );
    folder.run("convert in.csv -o new/two.csv --no-create-folders").fails(2, &["new", "--create-folders"]);
    assert_eq!(folder.entries(), ["f.dic", "in.csv", "one.txt", "out", "r.csv", "r.tsv", "s.dic"]);
}

const DAYS: [(&str, &str); 2] = [("1.csv", "day,n\nmon,1\ntue,2\n"), ("2.csv", "day,n\ntue,33\nwed,4\n")];

#[test]
fn a_daily_split_keeps_earlier_days_until_it_is_told_to_prune() {
    let server = Server::with(&[("out/mine.csv", "x")]);
    DAYS.iter().chain(&[("out/mine.csv", "x")]).for_each(|(name, text)| server.folder.write(name, text));
    for out in ["out", "s3://b/out"] {
        let names = || {
            if out == "out" { server.folder.files("out") } else { server.files("out/") }.into_keys().collect::<Vec<_>>()
        };
        server.run(&format!("split 1.csv -o {out}/{{day}}.csv --no-out-header")).ok();
        let second = server.run(&format!("split 2.csv -o {out}/{{day}}.csv --no-out-header --overwrite --summary -"));
        assert!(!second.stderr.contains("--prune"), "{}", second.stderr);
        assert_eq!(second.parse_summary()["files_remaining"], 1);
        assert_eq!(server.run(&format!("convert {out}/_flatwater.json")).ok(), "day,n\nmon,1\ntue,33\nwed,4\n");
        server.run(&format!("split 1.csv -o {out}/{{day}}.tsv")).ok();
        let prune = format!("split 2.csv -o {out}/{{day}}.csv --overwrite --prune");
        server.run(&format!("{prune} --limit 1")).fails(2, &["--prune", "--limit"]);
        server.run(&format!("{prune} missing.csv --on-error skip-file")).fails(1, &["--prune"]);
        assert_eq!(server.run(&format!("{prune} --summary -")).parse_summary()["files_pruned"], 1);
        assert_eq!(names(), ["mine.csv", "mon.tsv", "tue.csv", "tue.tsv", "wed.csv"]);
    }
    let file = |name, bytes| json!({ "name": name, "rows": 1, "bytes": bytes });
    let group =
        |template, files| json!({ "template": template, "columns": ["day", "n"], "header": true, "files": files });
    let expected = json!({ "flatwater": 1, "outputs": [
        group("{day}.tsv", [file("mon.tsv", 12), file("tue.tsv", 12)]),
        group("{day}.csv", [file("tue.csv", 13), file("wed.csv", 12)]),
    ] });
    assert_eq!(serde_json::from_str::<Value>(&server.folder.read("out/_flatwater.json")).unwrap(), expected);
}

#[test]
fn a_manifest_that_another_job_writes_meanwhile_is_merged() {
    let server = Server::with(&DAYS);
    server.run("split s3://b/1.csv -o s3://b/out/{day}.csv").ok();
    let mut other = server.bucket().objects.remove("out/_flatwater.json");
    server.misbehave(move |request, objects| {
        objects.extend(
            other
                .take_if(|_| request.method == "PUT" && request.key.ends_with(".json"))
                .map(|other| (request.key.clone(), other)),
        );
        None
    });
    server.run("split s3://b/2.csv -o s3://b/out/{day}.csv --overwrite").ok();
    assert_eq!(server.run("count s3://b/out/_flatwater.json").ok(), "3\n");
}

#[test]
fn a_manifest_cannot_have_files_outside_its_folder_deleted() {
    let manifest = r#"{"flatwater":1,"outputs":[{"template":"{day}.csv","columns":[],"header":true,"files":[{"name":"../1.csv","rows":1,"bytes":1}]}]}"#;
    let folder = Folder::with(&[DAYS[0], DAYS[1], ("out/_flatwater.json", manifest)]);
    folder.run("split 2.csv -o out/{day}.csv --prune").fails(2, &["_flatwater.json", "../1.csv"]);
    assert!(folder.join("1.csv").exists() && names(&folder, "out").is_empty());
}

#[test]
fn an_input_is_never_damaged_by_an_output() {
    let folder = Folder::with(&[DAYS[0], ("list.txt", "1.csv\n"), ("s.toml", "header = true")]);
    folder.run("split 1.csv -o out/{day}.csv").ok();
    let before = folder.files("");
    for line in [
        "convert 1.csv -o 1.csv",
        "convert 1.csv -o x.csv --report 1.csv",
        "convert 1.csv -o x.csv --out-schema ./1.csv",
        "convert --files-from list.txt -o list.txt",
        "convert 1.csv --schema s.toml -o x.csv --out-schema s.toml",
        "convert out/_flatwater.json --select n -o out/mon.csv",
        "split out/_flatwater.json --select n -o out/{day}.csv",
    ] {
        folder.run(&format!("{line} --overwrite")).fails(2, &["--exclude"]);
    }
    assert_eq!(folder.files(""), before);
    // An earlier run's file that is now a source is not pruned.
    folder.run("split out/mon.csv --rename day=was,n=day -o out/{day}.csv --overwrite --prune").ok();
    assert_eq!(names(&folder, "out"), ["1.csv", "mon.csv"]);
}

#[test]
fn no_output_replaces_another_however_it_is_spelled() {
    let folder = Folder::with(&[("in.csv", "k,v\na,1\n")]);
    for flag in ["--report", "--summary", "--out-schema", "--rejects", "--trace 1 --trace-to"] {
        for (line, name) in [
            ("split in.csv -o e/{k}.csv FLAG e/a.csv", "e/a.csv"),
            ("convert in.csv -o e/y.csv FLAG ./e/../e/y.csv", "e/y.csv"),
            ("convert in.csv -o e/o.csv --roll-rows 1 FLAG e/o-00001.csv", "e/o-00001.csv"),
        ] {
            let option = flag.rsplit(' ').next().unwrap();
            folder.run(&format!("{} --overwrite", line.replace("FLAG", flag))).fails(2, &[name, option]);
        }
    }
    folder.run("split in.csv -o f/{k}.csv --summary f/_flatwater.json").fails(2, &["f/_flatwater.json", "--summary"]);
}

#[test]
fn only_the_files_that_a_split_wrote_are_ever_deleted() {
    let folder = Folder::with(&[
        ("a.csv", "k,v\na,1\na,2\n"),
        ("b.csv", "k,v\na-00003,2\nb,1\nc,1\nd,1\n"),
        ("none.csv", "k,v\n"),
    ]);
    let split = |rest: &str| folder.run(&format!("split -o m/{{k}}.csv --overwrite {rest}"));
    split("b.csv").ok();
    split("a.csv --roll-rows 1").ok();
    split("a.csv --roll-rows 5").ok();
    assert_eq!(names(&folder, "m"), ["a-00001.csv", "a-00003.csv", "b.csv", "c.csv", "d.csv"]);
    split("a.csv").ok();
    assert_eq!(names(&folder, "m"), ["a-00003.csv", "a.csv", "b.csv", "c.csv", "d.csv"]);
    split("none.csv --prune").fails(1, &["--prune"]);
    folder.write("m/b.csv", "mine");
    let run = split("a.csv --prune --report m/c.csv --summary -");
    assert_mentions(&run.stderr, &["warning: ", "m/b.csv"]);
    assert_eq!(run.parse_summary()["files_pruned"], 2);
    assert_eq!(names(&folder, "m"), ["a.csv", "b.csv", "c.csv"]);
}

#[test]
fn columnar_parts_keep_near_their_size() {
    let folder = Folder::with(&[("in.csv", table(6000, 50))]);
    folder.run("convert in.csv -o out/x.arrow --roll-bytes 30000").ok();
    let sizes: Vec<_> =
        names(&folder, "out").iter().map(|name| folder.join("out").join(name).metadata().unwrap().len()).collect();
    assert!(sizes.iter().all(|&size| size <= 31_000) && (15..40).contains(&sizes.len()), "{sizes:?}");
}
