//! The formats, and one output that is whole or absent.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::{Folder, assert_reads, convert, options, table};

#[test]
fn fields_are_quoted_only_where_they_need_it() {
    let input = "\"a\",\"b,c\"\n\"x\",y\tz\n\"p,q\",\"r\"\"\"\n";
    assert_reads(input, "", "a,\"b,c\"\nx,y\tz\n\"p,q\",\"r\"\"\"\n");
    assert_reads(input, "to = 'tsv'", "a\tb,c\nx\t\"y\tz\"\np,q\t\"r\"\"\"\n");
    assert_reads("a;b\n1,5;2\n", "delimiter = ';'", "a,b\n\"1,5\",2\n");
    assert_reads("a,b\n1;5,2\n", "out_delimiter = ';'\nout_header = false", "\"1;5\";2\n");
}

#[test]
fn spaces_alone_on_a_line_are_quoted_so_that_they_read_back() {
    assert_reads("a,b\n1,  \n2, x\n", "select = ['b']", "b\n\"  \"\n x\n");
}

#[test]
fn json_lines_escape_names_and_values() {
    let expected = "{\"a\\\"\":\"\\\\\\t\\u0001é\",\"b\":\"\\r\\n\\\"\"}\n";
    assert_reads("a\",b\n\\\t\x01é,\"\r\n\"\"\"\n", "to = 'jsonl'", expected);
    assert_reads("a\tb\n1\t\"x\ty\"\n", "delimiter = 'tab'\nto = 'jsonl'", "{\"a\":\"1\",\"b\":\"x\\ty\"}\n");
}

#[test]
fn rows_that_grow_a_hundredfold_keep_their_order() {
    let name = "n".repeat(500);
    let input = format!("{name}\n{}", (0..20_000).map(|n| format!("{n}\n")).collect::<String>());
    let expected: String = (0..20_000).map(|n| format!("{{\"{name}\":\"{n}\"}}\n")).collect();
    assert!(convert(options("sources = ['-']\nto = 'jsonl'\nthreads = 3"), input.as_bytes()).text == expected);
}

#[test]
fn the_extension_picks_the_format() {
    let folder = Folder::with(&[("in.csv", "a,b\n1,2\n")]);
    let json = "{\"a\":\"1\",\"b\":\"2\"}\n";
    for (output, expected) in
        [("o.TSV", "a\tb\n1\t2\n"), ("new/o.jsonl", json), ("o.txt", "a,b\n1,2\n"), ("o.json --to jsonl", json)]
    {
        folder.run(&format!("convert in.csv -o {output}")).ok();
        assert_eq!(folder.read(output.split(' ').next().unwrap()), expected);
    }
    folder.run("convert in.csv -o o.xlsx").fails(2, &[".xlsx", "--to"]);
    folder.run("convert in.csv -o p.jsonl --out-delimiter ;").fails(2, &["--out-delimiter"]);
}

#[test]
fn zero_rows_give_a_header_only_file() {
    let folder = Folder::with(&[("in.csv", "a,b\n")]);
    folder.run("convert in.csv -o out.csv").ok();
    assert_eq!(folder.read("out.csv"), "a,b\n");
}

#[test]
fn bad_input_leaves_nothing_behind() {
    for (damage, code) in [
        (&b"1,2\n"[..], "too_few_fields"),
        (b"1,2,\"x\n", "unclosed_quote"),
        (b"1,2,\xff\n", "invalid_text"),
        (&[b'x'; 5000], "record_too_long"),
    ] {
        let folder = Folder::with(&[("in.csv", [table(9000, 5).as_bytes(), damage].concat())]);
        for job in ["convert in.csv -o new/out.csv", "split in.csv -o new/{key}/out.csv"] {
            let run = folder.run_json(&format!("{job} --max-record-size 4k"));
            run.fails_with_code(1, code, &["in.csv, line 10002", "--on-error"]);
            assert_eq!(folder.entries(), ["in.csv"]);
        }
    }
}

#[test]
fn an_existing_file_is_replaced_only_on_request_and_only_by_a_whole_one() {
    let folder = Folder::with(&[("in.csv", "a\n1\n"), ("bad.csv", "a\n\"1\n"), ("out.csv", "old")]);
    fs::set_permissions(folder.join("out.csv"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("out.csv", folder.join("link.csv")).unwrap();
    folder.run("convert in.csv -o out.csv").fails(2, &["out.csv", "--overwrite"]);
    folder.run_json("convert bad.csv -o out.csv --overwrite").fails_with_code(1, "unclosed_quote", &["bad.csv"]);
    assert_eq!(folder.read("out.csv"), "old");
    folder.run("convert in.csv -o link.csv --overwrite").ok();
    assert_eq!(folder.read("out.csv"), "a\n1\n");
    assert_eq!(fs::metadata(folder.join("out.csv")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_device_is_written_to_and_a_folder_is_refused() {
    let folder = Folder::with(&[("in.csv", "a\n1\n"), ("sub/x", "")]);
    assert_eq!(folder.run("convert in.csv -o /dev/stdout").ok(), "a\n1\n");
    folder.run("convert in.csv -o sub --overwrite").fails(2, &["sub"]);
    if fs::exists("/dev/full").unwrap() {
        folder.run("convert in.csv -o /dev/full").fails(3, &["/dev/full"]);
    }
}
