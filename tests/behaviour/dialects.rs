//! Delimiters, quotes, escapes, record ends and nulls that are not plain CSV's.

use flatwater::ErrorKind;

use crate::harness::{assert_fails, assert_fails_with_kind, assert_reads};

#[test]
fn marks_may_be_any_text() {
    assert_reads("a::b\n\"x::y\"::z:\n:::w\n", "delimiter = '::'", "a,b\nx::y,z:\n,:w\n");
    assert_reads("a¦b~þ1¦þþþ¦x\ny~", "delimiter = '¦'\nquote = 'þ'\nrecord_end = '~'", "a,b\n1¦þ,\"x\ny\"\n");
    assert_reads("a,,b\n1,2,,3\n", "delimiter = ',,'", "a,b\n\"1,2\",3\n");
    assert_reads(b"ao\xFFb\n1o\xFF\xE9\n", "delimiter = '$[6F,FF]'\nencoding = 'latin-1'", "a,b\n1,é\n");
    assert_fails_with_kind("a\n", "delimiter = '$[6F,FF]'", ErrorKind::Usage, &["--delimiter", "--encoding"]);
    assert_fails_with_kind(
        "a\n",
        "delimiter = '|~|'\nrecord_end = '~'",
        ErrorKind::Usage,
        &["--delimiter", "--record-end"],
    );
}

#[test]
fn one_kind_of_line_end_can_be_required() {
    assert_reads("a,b\r\n1,x\ny\r\n2,z\r\r\n", "record_end = 'crlf'", "a,b\n1,\"x\ny\"\n2,\"z\r\"\n");
    assert_reads("a,b\n1,x\r\n", "record_end = 'lf'\nto = 'jsonl'", "{\"a\":\"1\",\"b\":\"x\\r\"}\n");
    assert_fails_with_kind("a,b\n1,2\n", "record_end = 'crlf'", ErrorKind::BadData, &["--record-end"]);
}

#[test]
fn an_escape_acts_only_before_a_mark_or_itself() {
    let job = "escape = '\\'";
    assert_reads(
        "a,b\nx\\,y,A\\B\\\\\n\"q\\\"\"\"\",\\\"z\\\r\nw\n1,\\",
        job,
        "a,b\n\"x,y\",A\\B\\\n\"q\"\"\"\"\",\"\"\"z\r\nw\"\n1,\\\n",
    );
    assert_reads("a,b\nC:\\,\"x\\\"y\\\\\"\n", "escapes = 'quoted'", "a,b\nC:\\,\"x\"\"y\\\"\n");
    assert_reads("a,b\n\"x\"\"y\",2\n", "escape = '\"'", "a,b\n\"x\"\"y\",2\n");
}

#[test]
fn database_escapes_have_their_sequences() {
    assert_reads(
        "\\303\\251\\x41\\q\\v\t\\N\n\t\n\\.\n\"junk",
        "preset = 'postgres'\nout_header = false",
        "éAq\x0B,\n\"\",\"\"\n",
    );
    assert_reads("\\0\\Z\\101\t1\n", "preset = 'mysql'\nout_header = false", "\0\x1A101,1\n");
    assert_fails("ok\tok\nx\tcaf\\351\n", "preset = 'postgres'", "invalid_text", &["line 2", "column_2", "--escapes"]);
}

#[test]
fn quotes_can_be_loose_or_kept_to_a_line_or_to_a_field() {
    assert_reads("a,b\n\"x,\"y\"z,2\n", "loose_quotes = true", "a,b\n\"x,y\"\"z\",2\n");
    assert_fails("a,b\n1,\"x\ny\"\n", "breaks_in_quotes = false", "unclosed_quote", &["line 2"]);
    let job = "delimiter = 'tab'\ndelimiter_in_quotes = false";
    assert_reads("a\tb\n\"x\t\"y\"\"z\"\n", job, "a,b\n\"\"\"x\",\"y\"\"z\"\n");
}

#[test]
fn empty_fields_and_markers_can_mean_null_or_text() {
    let input = "a,b,c,d,e\n,\"\",NA,\"NA\",~\n";
    assert_reads(input, "empty = 'null'\nout_header = false", ",,NA,NA,~\n");
    assert_reads(input, "empty = 'text'\nnull = ['NA']\nout_header = false", "\"\",\"\",,NA,~\n");
    assert_reads(input, "empty_marker = '~'\nout_header = false", ",\"\",NA,NA,\"\"\n");
}

#[test]
fn short_and_long_rows_can_be_allowed() {
    assert_reads("a,b,c\n1\n2,\"x\"\n3,4,5\n", "allow_short_rows = true", "a,b,c\n1,,\n2,x,\n3,4,5\n");
    assert_reads("a,b\n1,2,3\n4,5\n", "ignore_extra_columns = true", "a,b\n1,2\n4,5\n");
    assert_reads("a,b\nx,y,z,w\n", "keep_extra_columns = true", "a,b,column_3,column_4\nx,y,z,w\n");
    assert_fails(
        "a,b\n1,2\n3,4,5\n",
        "allow_short_rows = true",
        "too_many_fields",
        &["line 3", "--ignore-extra-columns"],
    );
    assert_fails("a,b\n1,2\n3\n", "ignore_extra_columns = true", "too_few_fields", &["line 3", "--allow-short-rows"]);
}

#[test]
fn a_web_log_may_be_parted_by_spaces_and_must_keep_its_fields() {
    let log = "#Software: IIS\n#Fields: day verb\n2026-01-01 GET\n#Date: later\n#Fields: day verb\n2026-01-02 -\n";
    assert_reads(log, "preset = 'w3c-log'", "day,verb\n2026-01-01,GET\n2026-01-02,\n");
    assert_fails(format!("{log}#Fields: verb day\nGET 2026-01-03\n"), "preset = 'w3c-log'", "new_header", &["line 7"]);
}
