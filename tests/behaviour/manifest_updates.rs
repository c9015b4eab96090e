//! How a split updates its own manifest.

use std::io::Write;

use crate::harness::{Folder, Run, wait_until};
use crate::server::{Fault, Server};

const SPLIT: &str = "split - -o s3://b/out/{site}.csv";

fn split_rows(server: &Server, rows: &str, flags: &str) -> Run {
    Run::of(&mut server.command(&format!("{SPLIT} {flags}")), format!("site,n\n{rows}").as_bytes())
}

fn create_earlier_run() -> Server {
    let server = Server::with(&[("unused", "")]);
    split_rows(&server, "Hull,1\nYork,2\n", "").ok();
    server.bucket().log.clear();
    server
}

#[test]
fn merges_with_a_version_written_while_the_job_ran() {
    let server = create_earlier_run();
    let mut slow_job = server.command(SPLIT).spawn().unwrap();
    let mut stdin = slow_job.stdin.take().unwrap();
    // The job opens its output only once it has a sample to sniff.
    stdin.write_all(format!("site,n\n{}", "Bath,3\n".repeat(400_000)).as_bytes()).unwrap();
    wait_until("the job has read the manifest", || {
        server.bucket().log.iter().any(|line| line.contains("_flatwater.json"))
    });
    split_rows(&server, "Hull,10\nHull,11\nEly,4\n", "--overwrite").ok();
    drop(stdin);
    Run::from(slow_job.wait_with_output().unwrap()).ok();
    assert_eq!(server.run("count s3://b/out/_flatwater.json").ok(), "400004\n");
}

#[test]
fn a_failed_conditional_write_is_never_repeated_without_its_condition() {
    for status in [400, 403, 500] {
        let server = create_earlier_run();
        let mut failure_count = 0;
        server.misbehave(move |request, objects| {
            if request.method != "PUT" || !request.key.ends_with("_flatwater.json") {
                return None;
            }
            let marker = if request.headers.contains_key("if-match") { "conditional" } else { "unconditional" };
            objects.insert(format!("writes/{marker}"), [].into());
            failure_count += 1;
            (failure_count <= 2).then_some(Fault::Status(status))
        });
        split_rows(&server, "Bath,3\n", "");
        assert_eq!(server.files("writes/").into_keys().collect::<Vec<_>>(), ["conditional"], "{status}");
    }
}

#[test]
fn keeps_the_entry_of_a_damaged_file() {
    for damaged in ["site,n\n", "site,n\nYork,2\nYork,3\n"] {
        let server = create_earlier_run();
        server.bucket().objects.insert("out/York.csv".into(), damaged.as_bytes().into());
        split_rows(&server, "Bath,3\n", "").ok();
        server.run("count s3://b/out/_flatwater.json").fails(1, &["out/York.csv"]);
    }
}

#[test]
fn reads_a_manifest_larger_than_the_record_size_limit() {
    let rows: String = (0..300).map(|index| format!("site-{index},1\n")).collect();
    let directory = Folder::with(&[("in.csv", format!("site,n\n{rows}"))]);
    directory.run("split in.csv -o out/{site}.csv").ok();
    // Trailing whitespace would never be parsed, so the padding precedes the last brace.
    let manifest = directory.read("out/_flatwater.json");
    let padded = format!("{}{}}}", manifest.trim_end().strip_suffix('}').unwrap(), " ".repeat(5 << 20));
    directory.write("out/_flatwater.json", padded);
    assert_eq!(directory.run("count out/_flatwater.json --memory 64MiB").ok(), "300\n");
}

#[test]
fn no_manifest_writes_only_data_files() {
    let server = Server::with(&[("unused", "")]);
    split_rows(&server, "Hull,1\n", "--no-manifest").ok();
    assert_eq!(server.bucket().objects.keys().collect::<Vec<_>>(), ["out/Hull.csv", "unused"]);
    split_rows(&server, "Hull,1\n", "--no-manifest --overwrite --prune").fails(2, &["--prune", "--no-manifest"]);
}
