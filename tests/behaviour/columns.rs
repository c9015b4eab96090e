//! Drift between files, renaming, and columns that are not in the file.

use flatwater::ErrorKind;

use crate::harness::{Folder, Run, assert_fails_with_kind, assert_reads};

#[test]
fn a_union_takes_every_column_in_the_order_first_seen() {
    let folder = Folder::with(&[("d/1.csv", "b;c\n1;2\n"), ("d/2.csv", ""), ("d/3.csv", "c,a\n3,4\n")]);
    folder.run_json("count d").fails_with_code(1, "other_columns", &["d/3.csv, line 1", "--union"]);
    assert_eq!(folder.run("convert d --union").ok(), "b,c,a\n1,2,\n,3,4\n");
    assert_eq!(folder.run("convert d --union --select a,b").ok(), "a,b\n,1\n4,\n");
    assert_eq!(Run::of(&mut folder.command("convert - --union"), b"a\n1\n").ok(), "a\n1\n");
    assert_eq!(Run::of(&mut folder.command("convert d - --union"), b"z\n9\n").ok(), "b,c,a,z\n1,2,,\n,3,4,\n,,,9\n");
}

#[test]
fn columns_are_renamed_then_prefixed_then_selected() {
    let job = "rename = ['A = id', 'c=']\nprefix = '{file}_'";
    assert_reads("a,b,c,d\n1,2,3,4\n", job, "id,in_b,in_d\n1,2,4\n");
    assert_reads("a,b,c,d\n1,2,3,4\n", &format!("{job}\nselect = ['in_d', 'id']"), "in_d,id\n4,1\n");
    assert_reads("a,b,c\n1,2,3\n", "drop = ['B']", "a,c\n1,3\n");
    assert_reads("a,b\n1,2\n", "rename = ['a=b', 'b=a']", "b,a\n1,2\n");
    assert_fails_with_kind("a,qty\n1,2\n", "rename = ['a=qty']", ErrorKind::Usage, &["qty", "--rename"]);
    assert_fails_with_kind("a,b\n1,2\n", "drop = ['a', 'b']", ErrorKind::Usage, &["--drop"]);
}

#[test]
fn rows_and_lines_are_numbered_at_any_chunk_size() {
    let job = "add = ['n=row', 'line']\ndrop_lines = ['^skip']\nselect = ['n', 'a']";
    assert_reads("T\n\na,b\n1,\"x\r\ny\"\n\nskip\n2,z\n", job, "n,a,line\n1,1,4\n2,2,8\n");
    let folder = Folder::with(&[("1.csv", "a\nx\ny\n"), ("2.csv", "a\nz\n")]);
    assert_eq!(folder.run("convert . --add row,file_row").ok(), "a,row,file_row\nx,1,1\ny,2,2\nz,3,1\n");
}

#[test]
fn a_files_name_and_listing_can_be_columns() {
    let folder = Folder::with(&[("d e/.x,1.CSV", "a\n1\n")]);
    let in_2020 = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_577_880_000);
    std::fs::File::open(folder.join("d e/.x,1.CSV")).unwrap().set_modified(in_2020).unwrap();
    let added = |kinds| folder.run(&format!("convert d␣e/.x* --no-out-header --add {kinds}")).ok();
    assert_eq!(added("file,base_name,extension,folder"), "1,\"d e/.x,1.CSV\",\".x,1.CSV\",CSV,d e\n");
    assert_eq!(added("size,hidden,modified,root_uri"), "1,4,true,2020-01-01T12:00:00Z,file:///\n");
    assert!(added("uri").starts_with("1,file:///") && added("uri").ends_with("/d%20e/.x%2C1.CSV\n"));
    folder.run("count . --add colour").fails(2, &["base_name"]);
}

#[test]
fn key_value_folders_are_columns_and_read_back_what_a_split_wrote() {
    let folder = Folder::with(&[("in.csv", "k,n\na/b %,1\n,2\n\"\",3\n")]);
    folder.run("split in.csv -o out/k={k}/{base_name}.csv --add base_name --drop k,base_name").ok();
    assert_eq!(folder.run("convert out --add partitions").ok(), "n,k\n3,\"\"\n2,\n1,a/b %\n");
}
