//! Manifests as sources. `tests/cases` has one of each vendor's.

use crate::harness::Folder;
use crate::server::Server;

fn manifest(entries: &str) -> String {
    format!(r#"{{"entries": [{entries}], "schema": {{"elements": [{{"name": "id"}}, {{"name": "name"}}]}}}}"#)
}

#[test]
fn entries_are_read_from_the_bucket_that_they_name() {
    let entries = r#"{"url": "s3://b/p[0]", "meta": {"content_length": 4, "record_count": 1}},
        {"url": "s3://b/p1", "meta": {"record_count": 2}}, {"url": "s3://b/gone", "mandatory": false}"#;
    let server = Server::with(&[("m", manifest(entries).as_str()), ("p[0]", "1|a\n"), ("p1", "id|name\n2|b\n")]);
    assert_eq!(server.run("convert s3://b/m").ok(), "id,name\n1,a\n2,b\n");
    assert_eq!(server.run("ls s3://b/m").ok(), "s3://b/p[0]\ns3://b/p1\n");
    server.bucket().objects.insert("p[0]".into(), b"1|abc\n"[..].into());
    server.run("count s3://b/m").fails(1, &["s3://b/p[0]", "4", "6"]);
    server.bucket().objects.remove("p[0]");
    server.run_json("count s3://b/m").fails_with_code(2, "missing_file", &["s3://b/p[0]", "--rebase"]);
}

#[test]
fn a_manifest_cannot_point_outside_a_bucket() {
    let server = Server::with(&[("unused", "")]);
    server.folder.write("secret.csv", "1|a\n");
    let file_url = format!("file://{}", server.folder.join("secret.csv").display());
    for url in ["secret.csv", &file_url, "s3://b/../secret.csv"] {
        server.folder.write("d/m.json", manifest(&format!(r#"{{"url": "{url}"}}"#)));
        let run = server.run("convert d/m.json --rebase d");
        assert_eq!(run.stdout, "", "{url}");
        run.fails(1, &["d/m.json"]);
    }
}

#[test]
fn a_parts_first_row_is_data_unless_it_has_the_manifests_names() {
    let manifest = r#"{"entries":[{"url":"s3://b/p"}],"schema":{"elements":[{"name":"id"},{"name":"n"}]}}"#;
    for (part, rows) in
        [("x|TBD\n2|3\n3|4\n", "x,TBD\n2,3\n3,4\n"), ("#1|x\nCy|y\n", "#1,x\nCy,y\n"), ("id|n\n1|2\n", "1,2\n")]
    {
        let folder = Folder::with(&[("manifest", manifest), ("parts/p", part)]);
        assert_eq!(folder.run("convert manifest --rebase parts").ok(), format!("id,n\n{rows}"));
    }
}

#[test]
fn a_row_of_nulls_is_read_back_through_its_manifest() {
    let folder = Folder::with(&[("in.csv", "a,b\n1,\n3,4\n")]);
    folder.run("split in.csv --select b -o out/{a}.csv").ok();
    assert_eq!(folder.run("convert out/_flatwater.json --to jsonl").ok(), "{\"b\":null}\n{\"b\":\"4\"}\n");
}
