//! Values of excluded columns, secrets in URLs and formulas must not reach any output.

use crate::harness::{Folder, Run, assert_mentions};
use crate::server::Server;

const SECRET: &str = "hunter2";

/// Standard output, standard error and every file below `out`.
fn collect_output(directory: &Folder, run: Run) -> String {
    run.stdout + &run.stderr + &directory.files("out").into_values().collect::<String>()
}

#[test]
fn an_excluded_column_appears_only_with_raw_records() {
    let records = [
        &b"2,hunter2,x"[..],
        b"2,a,hunter2,3",
        b"hunter2,3",
        b"2,\"hunter2\"x,3",
        b"2,\"hunter2,3",
        b"2,hunter2\xFF,3",
    ];
    let exclusions = ["--drop pin", "--select id,n", "--rename pin="];
    for (record, exclusion) in records.into_iter().flat_map(|record| exclusions.map(|exclusion| (record, exclusion))) {
        for policy in ["fail", "skip-row --rejects out/rejects.csv -vv"] {
            let run_job = |flags: &str| {
                let directory = Folder::with(&[("in.csv", [b"id,pin,n\n1,a,1\n", record, b"\n3,b,3\n"].concat())]);
                let line = format!("convert in.csv --columns n:int --summary out/summary.json {exclusion}");
                collect_output(&directory, directory.run(&format!("{line} --on-error {policy} {flags}")))
            };
            let output = run_job("");
            assert!(!output.contains(SECRET), "{output}");
            assert_mentions(&output, &[if policy == "fail" { "line 3" } else { "in.csv,3," }]);
            assert_mentions(&run_job("--raw-records"), &[SECRET]);
        }
    }
}

#[test]
fn a_dropped_fixed_width_column_is_not_in_the_excerpt() {
    let directory = Folder::with(&[("in.txt", "1hunter2 x\n")]);
    let stderr = directory.run("convert in.txt --widths 1,7,2 --columns id,pin,n:int --drop pin").fails(1, &["line 1"]);
    assert!(!stderr.contains(SECRET), "{stderr}");
}

#[test]
fn drop_removes_every_spelling_of_a_column_in_a_union() {
    for (first, second) in [("pin", "PIN"), ("Pin", "pin"), ("Pin", "PIN"), ("pin", " Pin ")] {
        let directory =
            Folder::with(&[("a.csv", format!("id,{first}\n1,a\n")), ("b.csv", format!("id,{second}\n2,b\n"))]);
        assert_eq!(directory.run("convert a.csv b.csv --union --drop pin").ok(), "id\n1\n2\n");
    }
}

#[test]
fn url_secrets_stay_out_of_sniff_output_plans_and_errors() {
    let objects = [("in.csv", "k,n\na,1\n"), ("schema.toml", "header = true"), ("list.txt", "in.csv\n")];
    for scheme in ["http", "HTTP"] {
        for (line, object, is_success) in [
            ("sniff in.csv --schema", "schema.toml", true),
            ("sniff in.csv --job", "schema.toml", true),
            ("sniff --files-from", "list.txt", true),
            ("sniff in.csv --optional", "in.csv", true),
            ("sniff", "in.csv", true),
            ("plan in.csv --shards 1 -o out/plan.json --schema", "schema.toml", true),
            ("plan --shards 1 -o out/plan.json --files-from", "list.txt", false),
            ("count --summary out/summary.json", "missing", false),
            ("count in.csv --schema", "missing", false),
            ("count in.csv --job", "missing", false),
            ("count --files-from", "missing", false),
            ("convert in.csv -o", "missing", false),
            ("convert in.csv --rejects", "missing", false),
        ] {
            let server = Server::with(&objects);
            server.folder.write("in.csv", objects[0].1);
            let address = server.url.strip_prefix("http://").unwrap();
            let run = server.run(&format!("{line} {scheme}://kim:{SECRET}@{address}/b/{object}?Token={SECRET}"));
            assert_eq!(run.code == Some(0), is_success, "{line} {scheme}: {}", run.stderr);
            let output = collect_output(&server.folder, run);
            assert!(!output.contains(SECRET), "{line}: {output}");
        }
    }
}

#[test]
fn guards_formulas_in_the_rejects_the_report_and_the_trace() {
    let directory = Folder::with(&[("in.csv", "k,n\n=A1,1\n+B2,x\n")]);
    let outputs = "-o {k}.csv --rejects rejects.tsv --report report.csv --trace 1- --trace-to trace.csv";
    directory.run(&format!("split in.csv --guard-formulas --columns n:int --on-error skip-row {outputs}")).ok();
    assert_mentions(&directory.read("rejects.tsv"), &["\t'+B2,x"]);
    assert_mentions(&directory.read("trace.csv"), &["\n'=A1,1"]);
    directory.write("in.csv", "k,n\n@A1,1\n-B2,2\n");
    directory.run("split in.csv --guard-formulas -o {k}.csv --report report.csv --overwrite").ok();
    assert_eq!(directory.read("report.csv"), "filename,record_count\n'-B2.csv,1\n'@A1.csv,1\n");
}

#[test]
fn a_row_that_is_taken_for_a_header_shows_no_excluded_value() {
    for part in ["Kim,hunter2\nRaj,b\n", "7,hunter2\n8,b\n", "later,hunter2\n8,b\n9,c\n"] {
        let directory = Folder::with(&[("a.csv", "id,pin\n1,a\n"), ("b.csv", part)]);
        for (arguments, exit_code, code) in
            [("a.csv b.csv --drop pin", 1, "other_columns"), ("a.csv b.csv --drop pin --union", 1, "ambiguous_header")]
        {
            let run = directory.run_json(&format!("convert {arguments}"));
            assert!(!run.stdout.contains(SECRET), "{}", run.stdout);
            let log = run.fails_with_code(exit_code, code, &["b.csv"]);
            assert!(!log.contains(SECRET), "{log}");
        }
    }
    let run = Folder::with(&[("in.csv", "Kim,hunter2\nRaj,b\n")]).run_json("convert in.csv --select id");
    assert!(!run.fails_with_code(2, "unknown_column", &["--raw-records"]).contains(SECRET));
}

#[test]
fn a_row_with_shifted_fields_is_given_by_its_location() {
    for record in ["2,a,hunter2,3", "hunter2,3"] {
        let directory = Folder::with(&[("in.csv", format!("id,pin,n\n1,a,1\n{record}\n"))]);
        let line = "convert in.csv --drop pin --columns id:int,n:int --allow-short-rows --ignore-extra-columns";
        for policy in ["fail", "null-field --rejects out/rejects.csv"] {
            let output = collect_output(&directory, directory.run(&format!("{line} --on-error {policy}")));
            assert!(output.contains("in.csv") && !output.contains(SECRET), "{output}");
        }
    }
}

#[test]
fn a_trailer_count_that_is_no_number_is_not_shown() {
    let directory = Folder::with(&[("in.csv", "id,pin\n1,a\nT,hunter2\n")]);
    let run = directory.run_json("convert in.csv --drop pin --footer-match T,(?<rows>.*)");
    assert!(!run.fails_with_code(1, "bad_footer", &["line 3"]).contains(SECRET));
}

#[test]
fn drop_removes_every_column_of_its_name() {
    let directory = Folder::with(&[("a.csv", "id,pin,pin,n\n1,a,hunter2,2\n"), ("b.csv", "id,pin,n\n3,b,4\n")]);
    for arguments in ["a.csv b.csv --drop pin", "a.csv b.csv --union --drop pin", "a.csv b.csv --rename pin="] {
        assert_eq!(directory.run(&format!("convert {arguments}")).ok(), "id,n\n1,2\n3,4\n");
    }
    assert_eq!(directory.run("convert b.csv a.csv --drop pin").ok(), "id,n\n3,4\n1,2\n");
    assert_eq!(directory.run("convert a.csv --drop pin,pin_2").ok(), "id,n\n1,2\n");
    assert_eq!(directory.run("convert a.csv --drop pin --rename pin_2=kept").ok(), "id,kept,n\n1,hunter2,2\n");
}
