//! What is asked of a store, and what happens when it misbehaves.

use std::io::Write;
use std::time::Duration;

use crate::command::terminate;
use crate::harness::{Run, table, table_by_key, wait_until};
use crate::server::{Fault, Server};

const SOURCES: [&str; 2] = ["s3://b/in.csv", "URL/in.csv"];

#[test]
fn ranges_of_any_size_give_the_same_rows() {
    let input = table(3000, 5);
    let server = Server::with(&[("in.csv", input.as_str()), ("empty.csv", "")]);
    for source in SOURCES {
        for flags in ["", "--block-size 1000 --chunk-size 333", "--block-size 7777 --read-ahead 0 --threads 3"] {
            assert!(server.run(&format!("convert {} {source} {flags}", source.replace("in.", "empty."))).ok() == input);
        }
    }
}

#[test]
fn read_ahead_bounds_the_ranges_in_flight() {
    for (ahead, allowed) in [(0, 1..=1), (4, 2..=5)] {
        let server = Server::with(&[("in.csv", table(3000, 5))]);
        server.misbehave(|_, _| Some(Fault::Late(Duration::from_millis(20))));
        server.run(&format!("count s3://b/in.csv --block-size 16k --read-ahead {ahead}")).ok();
        assert!(allowed.contains(&server.bucket().most_in_flight), "{ahead}: {}", server.bucket().most_in_flight);
    }
}

#[test]
fn a_limit_stops_the_downloads() {
    let server = Server::with(&[("in.csv", table(200_000, 5))]);
    for source in ["s3://b/in.csv", "s3://b/*.csv", "URL/in.csv"] {
        assert_eq!(server.run(&format!("count {source} --limit 10 --threads 8")).ok(), "10\n");
        assert!(std::mem::take(&mut server.bucket().bytes_sent) < 1 << 20, "{source}");
    }
}

#[test]
fn a_glob_lists_only_its_prefix_and_asks_for_each_object_once() {
    let keys: Vec<String> = (0..25).map(|n| format!("d/sales_{n:02}.csv")).chain(["d/other.csv".into()]).collect();
    let server = Server::with(&keys.iter().map(|key| (key.as_str(), "a\n1\n")).collect::<Vec<_>>());
    assert_eq!(server.run("count s3://b/d/sales_*.csv").ok(), "25\n");
    let log = std::mem::take(&mut server.bucket().log);
    assert!(log.iter().all(|line| line.contains("sales_") && line.starts_with("GET")), "{log:#?}");
    assert_eq!(log.iter().filter(|line| line.starts_with("GET /b/d/sales_0")).count(), 10);
}

#[test]
fn an_object_that_is_replaced_mid_read_fails_the_job() {
    for source in SOURCES {
        let server = Server::with(&[("in.csv", table(9000, 5))]);
        server.misbehave(|request, objects| {
            if request.headers.contains_key("if-match") {
                objects.insert("in.csv".into(), table(9000, 4).as_bytes().into());
            }
            None
        });
        server.run(&format!("convert {source} -o out.csv")).fails(3, &["in.csv"]);
        assert!(server.folder.entries().is_empty());
    }
}

#[test]
fn throttling_and_cut_connections_are_retried() {
    let input = table(9000, 7);
    for source in SOURCES {
        let server = Server::with(&[("in.csv", &input)]);
        let mut turn = 0;
        server.misbehave(move |request, _| {
            turn += 1;
            match turn % 5 {
                1 => Some(Fault::Status(503)),
                3 if request.headers.contains_key("range") => Some(Fault::Cut),
                _ => None,
            }
        });
        server.run(&format!("split {source} -o s3://b/out/{{key}}.csv --block-size 64k")).ok();
        assert!(server.files("out/") == table_by_key(&input));
    }
}

#[test]
fn a_server_that_cannot_pin_ranges_is_read_in_one_get() {
    let input = table(9000, 5);
    for (ignores_ranges, has_no_etags) in [(true, false), (false, true)] {
        let server = Server::with(&[("in.csv", &input)]);
        server.bucket().ignores_ranges = ignores_ranges;
        server.bucket().has_no_etags = has_no_etags;
        assert!(server.run("convert URL/in.csv").ok() == input);
        assert_eq!(server.bucket().log.len(), 2);
        server.misbehave(|request, _| (!request.headers.contains_key("range")).then_some(Fault::Cut));
        server.run("count URL/in.csv").fails(3, &["/b/in.csv"]);
    }
}

#[test]
fn a_missing_or_forbidden_source_is_bad_usage_and_no_secret_is_shown() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    assert_eq!(server.run("count URL/in.csv?signature=hush").ok(), "1\n");
    assert_eq!(server.bucket().log, ["GET /b/in.csv?signature=hush"]);
    for is_denied in [false, true] {
        server.misbehave(move |_, _| is_denied.then_some(Fault::Status(403)));
        for source in ["s3://b/gone.csv", "s3://b/*.tsv", "URL/gone.csv?signature=hush"] {
            let run = |flags| {
                Run::of(server.command(&format!("count -vv {source} {flags}")).env("AWS_SESSION_TOKEN", "hush"), b"")
            };
            let json_log = match is_denied {
                true => run("--log-format json").fails(2, &["403"]),
                false => run("--log-format json").fails_with_code(2, "missing_file", &[]),
            };
            assert!(!json_log.contains("hush") && !run("").fails(2, &[]).contains("hush"), "{source}");
        }
    }
}

#[test]
fn without_credentials_the_error_says_so_and_anonymous_needs_none() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    // The metadata endpoint is this server, which here never answers in time.
    server.misbehave(|request, _| request.key.contains("latest").then_some(Fault::Late(Duration::from_secs(30))));
    let run = |flags: &str, disabled: &str| {
        let mut command = server.command(&format!("count s3://b/in.csv {flags}"));
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        Run::of(command.env("AWS_EC2_METADATA_DISABLED", disabled), b"")
    };
    run("", "true").fails(2, &["s3://b", "AWS_ACCESS_KEY_ID", "--anonymous"]);
    assert!(server.bucket().log.is_empty());
    run("", "false").fails(2, &["s3://b", "--anonymous"]);
    assert_eq!(run("--anonymous", "true").ok(), "1\n");
}

#[test]
fn a_proxy_is_used_where_one_is_set() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    assert_eq!(Run::of(server.command("count s3://b/in.csv").env("HTTP_PROXY", &server.url), b"").ok(), "1\n");
    assert_eq!(server.bucket().log, [format!("GET {}/b/in.csv", server.url)]);
}

#[test]
fn large_and_small_values_reach_a_bucket_through_the_spill() {
    let mut input = table(280_000, 3);
    input.extend(table(9000, 300).replace(",k", ",small").split_inclusive('\n').skip(1));
    let server = Server::with(&[("in.csv", &input)]);
    server.run("split s3://b/in.csv -o s3://b/out/{key}.csv --memory 64MiB --temp-dir .").ok();
    assert!(server.files("out/") == table_by_key(&input));
    assert_eq!(server.bucket().log.iter().filter(|line| line.contains("?uploads")).count(), 3);
    assert!(server.folder.entries().is_empty());
    server.run("split s3://b/in.csv -o s3://b/2/{key}.csv --memory 64MiB --temp-dir gone").fails(2, &["--temp-dir"]);
}

#[test]
fn a_failed_or_stopped_job_aborts_its_uploads() {
    let input = table(150_000, 3);
    let server = Server::with(&[("bad.csv", input.clone() + "1,2\n")]);
    server.run_json("convert s3://b/bad.csv -o s3://b/out/all.csv --memory 64MiB").fails_with_code(
        1,
        "too_few_fields",
        &["s3://b/bad.csv"],
    );

    let mut child = server.command("convert - -o s3://b/out/all.csv --memory 64MiB").spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(input.as_bytes()).unwrap();
    wait_until("an upload is open", || !server.bucket().uploads.is_empty());
    terminate(child).fails(143, &[]);

    server.misbehave(|request, _| request.query.contains_key("partNumber").then_some(Fault::Status(403)));
    Run::of(&mut server.command("convert - -o s3://b/out/all.csv --memory 64MiB"), input.as_bytes()).fails(2, &["403"]);
    assert!(server.files("out/").is_empty() && server.bucket().uploads.is_empty());
}

#[test]
fn an_existing_object_is_refused_in_a_sparse_folder_and_in_a_crowded_one() {
    for neighbours in [0, 30] {
        let server = Server::with(&[("in.csv", table(50, 5).as_str()), ("out/k3.csv", "old")]);
        server.bucket().objects.extend((0..neighbours).map(|n| (format!("out/a{n}"), [].into())));
        server.run("split s3://b/in.csv -o s3://b/out/{key}.csv").fails(2, &["s3://b/out/k3.csv", "--overwrite"]);
        assert_eq!(server.files("out/k").into_values().collect::<Vec<_>>(), ["old"]);
    }
}

#[test]
fn a_commit_that_fails_names_what_it_published() {
    let server = Server::with(&[("in.csv", "k\na\nb\n")]);
    server.misbehave(|request, objects| match request.key.as_str() {
        // It fails only once the other is out: until then it is told to come back later.
        "out/b.csv" => Some(Fault::Status(if objects.contains_key("out/a.csv") { 403 } else { 503 })),
        _ => None,
    });
    let facts = ["s3://b/out/b.csv", "403", "s3://b/out/a.csv"];
    server.run("split s3://b/in.csv -o s3://b/out/{k}.csv --overwrite").fails(2, &facts);
}

#[test]
fn an_object_that_appears_during_a_long_upload_is_not_replaced() {
    let server = Server::with(&[("in.csv", table(70_000, 3))]);
    server.misbehave(|request, objects| {
        if request.query.contains_key("partNumber") {
            objects.insert("out.csv".into(), b"theirs"[..].into());
        }
        None
    });
    server.run("convert s3://b/in.csv -o s3://b/out.csv --memory 64MiB").fails(2, &["s3://b/out.csv", "--overwrite"]);
    assert_eq!(server.files("out.csv")[""], "theirs");
}

#[test]
fn a_taken_destination_comes_before_bad_data_as_it_does_on_disk() {
    let server = Server::with(&[("in.csv", "k,v\nA,1\nbad\n"), ("A.csv", "old")]);
    server.run("convert s3://b/in.csv -o s3://b/A.csv").fails(2, &["s3://b/A.csv", "--overwrite"]);
    server.run("split s3://b/in.csv -o s3://b/{k}.csv").fails(2, &["s3://b/A.csv", "--overwrite"]);
}

#[test]
fn the_summary_counts_requests_and_retries() {
    for source in ["s3://b/in.csv", "URL/in.csv"] {
        let (server, mut refusal) = (Server::with(&[("in.csv", "a\n1\n")]), Some(Fault::Status(503)));
        server.misbehave(move |_, _| refusal.take());
        server.run(&format!("count {source} --summary s.json")).ok();
        let summary: serde_json::Value = serde_json::from_str(&server.folder.read("s.json")).unwrap();
        assert_eq!([&summary["requests"], &summary["retries"], &summary["bytes_read"]], [2, 1, 4], "{source}");
    }
}
