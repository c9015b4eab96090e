//! Options that users of other tools expect, and the ways in which they combine them.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_reads};

#[test]
fn a_sparse_header_line_is_not_taken_for_a_title() {
    assert_fails_with_kind(
        "net;;\nkg;count;x\n1;2;3\n4;5;6\n",
        "header_lines = 2",
        ErrorKind::BadData,
        &["--skip-lines"],
    );
    assert_fails_with_kind("Report\nid,a,b\n1,2,3\n", "header_lines = 2", ErrorKind::BadData, &["--skip-lines"]);
    assert_reads("Title;;\nnet;n;x\nkg;1/s;m\n1;2;3\n4;5;6\n", "header_lines = 2", "net kg,n 1/s,x m\n1,2,3\n4,5,6\n");
}

#[test]
fn a_preset_keeps_its_null_marker_beside_others() {
    let job = "preset = 'mysql'\nnull = ['-']\ncolumns = [{ name = 'a' }, { name = 'b', null = ['?'] }]";
    assert_reads("\\N\t\\N\n-\t?\nx\t-\n", job, "a,b\n,\n,\nx,-\n");
}

#[test]
fn snowflake_escapes_nothing_in_enclosed_fields() {
    assert_reads(
        "\"C:\\\",\"a\\\\b\",\\N\n",
        "preset = 'snowflake'\nquote = '\"'\nnames = 'a,b,c'",
        "a,b,c\nC:\\,a\\\\b,\n",
    );
}

#[test]
fn marks_and_encodings_may_be_given_as_words() {
    assert_reads(
        "a b\n1 2\n",
        "delimiter = 'space'\nout_delimiter = 'Pipe'\nencoding = 'auto'\nout_encoding = 'auto'",
        "a|b\n1|2\n",
    );
}

#[test]
fn a_line_break_after_the_last_record_end_is_no_row() {
    assert_reads("a,b~1,2~3,4~\r\n", "record_end = '~'", "a,b\n1,2\n3,4\n");
    assert_reads("a~1~2~\n", "record_end = '~'", "a\n1\n2\n");
}

#[test]
fn a_null_marker_may_count_inside_quotes() {
    assert_reads(
        "\"a\",\"b\"\n\"NA\",\"NA\"\n\"1\",\"NAN\"\n",
        "null = ['NA']\nnull_in_quotes = true\ncolumns = 'a:int'",
        "a,b\n,\n1,NAN\n",
    );
}

#[test]
fn one_column_may_fall_back_to_null() {
    let job = "columns = [{ name = 'day', type = 'date', fall_back = true }, { name = 'n', type = 'int' }]";
    assert_eq!(assert_reads("day,n\nsoon,1\n", job, "day,n\n,1\n").rows_repaired, 1);
    assert_fails("day,n\nsoon,x\n", job, "bad_value", &["line 2, column \"n\""]);
}

#[test]
fn bad_rows_and_bad_files_may_both_be_skipped() {
    let folder = Folder::with(&[
        ("a.csv", &b"a,b\n1,2\n3\n4,5\n"[..]),
        ("cut.gz", b"\x1F\x8B\x08\0\0\0\0\0\0\x03\x4B"),
        ("other.csv", b"x,y\n1,2\n"),
    ]);
    let run =
        folder.run_json("convert a.csv cut.gz none.csv other.csv --on-error skip-row --skip-bad-files --rejects r.csv");
    assert_eq!([run.get_log_field("rows_rejected"), run.get_log_field("files_failed")], [1, 3]);
    assert_eq!((run.ok().as_str(), folder.run("count r.csv").ok().as_str()), ("a,b\n1,2\n4,5\n", "4\n"));
}
