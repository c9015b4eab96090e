//! Delimited text, its header and its damage. Every case runs at every chunk size, with each kernel.

use flatwater::ErrorKind;

use crate::harness::{
    Folder, assert_error_code, assert_fails, assert_fails_with_kind, assert_mentions, assert_reads, read,
};

#[test]
fn a_quote_inside_an_unquoted_field_is_text() {
    assert_reads("id,size\n1,12\" ruler\n2,3\"\n", "", "id,size\n1,\"12\"\" ruler\"\n2,\"3\"\"\"\n");
}

#[test]
fn line_ends_may_be_mixed_and_the_last_may_be_missing() {
    assert_reads("a,b\r\n1,2\r3,4\n5,6", "", "a,b\n1,2\n3,4\n5,6\n");
    assert_reads("a,b\r1,\"2\"\r", "", "a,b\n1,2\n");
    assert_reads("a,b\r\n1,2\r\n\x1a", "", "a,b\n1,2\n");
}

#[test]
fn line_breaks_in_quotes_are_kept_byte_for_byte() {
    let text = "a,b\n\"x\r\ny\rz\n\",\"\n\n\"\n";
    assert_reads(text, "", text);
}

#[test]
fn unquoted_empty_is_null_and_quoted_empty_is_text() {
    assert_reads("a,b,c\n,\"\",x\n", "", "a,b,c\n,\"\",x\n");
    assert_reads("a,b,c\n,\"\",x\n", "to = 'jsonl'", "{\"a\":null,\"b\":\"\",\"c\":\"x\"}\n");
}

#[test]
fn the_delimiter_and_the_quote_can_be_chosen() {
    assert_reads("a;b\n'x;''y';\"z,\n", "delimiter = ';'\nquote = \"'\"", "a,b\nx;'y,\"\"\"z,\"\n");
    assert_reads("a\x01b\n\"x\x01y\"\n", "delimiter = '\\x01'\nquote = 'none'", "a,b\n\"\"\"x\",\"y\"\"\"\n");
}

#[test]
fn a_byte_order_mark_is_dropped() {
    assert_reads("\u{feff}\"a\",b\n1,2\n", "", "a,b\n1,2\n");
    assert_reads("\u{feff}", "", "");
}

#[test]
fn blank_lines_are_skipped_and_counted() {
    let summary = assert_reads("\n\na,b\n\n1,2\n  \n,\n,,,\r\n3,4\n\n", "", "a,b\n1,2\n3,4\n");
    assert_eq!((summary.rows_read, summary.rows_written, summary.rows_skipped), (7, 2, 5));
}

#[test]
fn blank_lines_can_be_kept_as_nulls() {
    assert_reads("\na,b\n\n1,2\n,\n", "keep_blank_lines = true", "a,b\n,\n1,2\n,\n");
    assert_reads("a\n\n1\n", "keep_blank_lines = true\nto = 'jsonl'", "{\"a\":null}\n{\"a\":\"1\"}\n");
}

#[test]
fn header_names_are_trimmed_filled_in_and_made_distinct() {
    assert_reads(" a ,,a\n1,2,3\n", "", "a,column_2,a_2\n1,2,3\n");
    assert_reads("x,y\n3,4\n", "header = false", "column_1,column_2\nx,y\n3,4\n");
}

#[test]
fn select_picks_and_orders_columns() {
    assert_reads("a,b,C\n1,\"x,y\",3\n4,5,6\n", "select = ['c', 'a', 'b']", "C,a,b\n3,1,\"x,y\"\n6,4,5\n");
    let error = assert_fails_with_kind("price,qty\n1,2\n", "select = ['prcie']", ErrorKind::Usage, &["prcie"]);
    assert!(error.help()[0].contains("price") && !error.help()[0].contains("qty"), "{error}");
    let error = assert_fails_with_kind("qty,QTY\n1,2\n", "select = ['Qty']", ErrorKind::Usage, &["Qty"]);
    assert_mentions(error.message(), &["qty", "QTY"]);
    assert_fails_with_kind("qty,b\n1,2\n", "select = ['qty', 'QTY']", ErrorKind::Usage, &["--select", "qty"]);
}

#[test]
fn what_lies_beyond_the_limit_raises_no_error() {
    let summary = assert_reads("a,b\n\n1,2\n3,4\n\n5\n\"", "limit = 2", "a,b\n1,2\n3,4\n");
    assert_eq!(summary.rows_skipped, 1);
    assert_reads("a,b\n1\n", "limit = 0", "a,b\n");
    assert_fails("a,b\n1,2\n3\n", "limit = 2", "too_few_fields", &["line 3"]);
}

#[test]
fn a_ragged_row_is_an_error_at_its_physical_line() {
    let error = assert_fails(
        "a,b\n\"1\r\n\",2\n\n3,4,5\n",
        "",
        "too_many_fields",
        &["in.csv, line 5", "3", "2", "3,4,5", "--ignore-extra-columns"],
    );
    assert_eq!(error.kind(), ErrorKind::BadData);
    assert_fails("a,b\n1,2\n3", "", "too_few_fields", &["line 3", "1", "2"]);
}

#[test]
fn quoting_errors_point_at_the_quote() {
    assert_fails("a,b\n\"1\n\",\"x\n2,y\n", "", "unclosed_quote", &["line 3", "column \"b\"", "--quote none"]);
    assert_fails("a,b\n1,\"x\"y\n", "", "text_after_quote", &["line 2", "column \"b\"", "offset 9"]);
}

#[test]
fn invalid_utf8_is_an_error_that_shows_the_byte() {
    assert_fails(b"a,b\n1,caf\xe9\n", "", "invalid_text", &["line 2", "column \"b\"", "offset 9", "1,caf\\xE9"]);
    assert_fails(b"a,b\n1,\xc3", "", "invalid_text", &["line 2", "UTF-8"]);
}

#[test]
fn a_record_may_reach_the_limit_and_not_pass_it() {
    assert_reads("a,b\r\n1,345678\r\n", "max_record_size = 8", "a,b\n1,345678\n");
    assert_fails("a,b\n1,3456789\n", "max_record_size = 8", "record_too_long", &["line 2", "8", "--max-record-size"]);
    assert_fails("a,b\n1,\"x\n2,y\n3,z\n", "max_record_size = 8", "record_too_long", &["line 2", "--quote none"]);
}

#[test]
fn too_many_columns_are_refused() {
    assert_fails_with_kind("a,b,c\n1,2,3\n", "max_columns = 2", ErrorKind::BadData, &["2", "--max-columns"]);
    assert_fails(format!("a,b\n1{}\n", ",".repeat(600_000)), "", "too_many_fields", &["line 2", "600001"]);
}

#[test]
fn the_first_error_in_the_input_is_the_one_reported_and_the_rows_before_it_are_delivered() {
    let outcome = read(b"a,b\n1,2\n3\n4,\xff\n\"", "");
    assert_eq!(outcome.text, "a,b\n1,2\n");
    assert_error_code(&outcome.end.unwrap_err(), "too_few_fields", &["line 3"]);
}

#[test]
fn an_error_cannot_drive_the_terminal() {
    let error = assert_fails("a,b\n\x1b[2J\x07\n", "", "too_few_fields", &["\\u{1b}[2J"]);
    assert!(!error.to_string().contains(['\x1b', '\x07']));
}

#[test]
fn files_are_matched_by_column_name() {
    let folder =
        Folder::with(&[("1.csv", "a,b\n1,2\n"), ("2.csv", "b,a\n4,3"), ("3.csv", ""), ("4.csv", "a,cost,b\n5,x,6\n")]);
    assert_eq!(folder.run("convert [123].csv").ok(), "a,b\n1,2\n3,4\n");
    assert_eq!(folder.run("convert . --select b,a").ok(), "b,a\n2,1\n4,3\n6,5\n");
    folder.run_json("count *.csv").fails_with_code(1, "other_columns", &["4.csv, line 1", "cost", "1.csv", "--select"]);
    folder.run_json("count 4.csv 1.csv").fails_with_code(1, "other_columns", &["1.csv, line 1", "cost", "4.csv"]);
}
