//! Skipped lines, headers, footers, filters, and wrapped and paged layouts.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_reads, table};

#[test]
fn skipped_lines_are_raw_and_still_count() {
    assert_reads("\"open\n\nx,y\r\na,b\n1,2\n", "skip_lines = 3", "a,b\n1,2\n");
    assert_fails("junk\na,b\n1\n", "skip_lines = 1", "too_few_fields", &["line 3"]);
    assert_reads("a\n", "skip_lines = 5", "");
    assert_reads(format!("{}a,b\n1,2\n", "junk line\n".repeat(60_000)), "skip_lines = 60000", "a,b\n1,2\n");
}

#[test]
fn a_header_may_have_several_lines_or_a_prefix() {
    assert_reads("id,net,gross\n,kg,kg\n1,2,3\n", "header_lines = 2", "id,net kg,gross kg\n1,2,3\n");
    assert_reads("! about\n!names: a;\"b c\"\n1;2\n", "header_prefix = '!names:'", "a,b c\n1,2\n");
    assert_fails_with_kind(
        "1;2\n!names: a;b\n",
        "header_prefix = '!names:'",
        ErrorKind::BadData,
        &["line 1", "--header-prefix"],
    );
}

#[test]
fn a_second_byte_order_mark_is_dropped() {
    assert_reads("\u{feff}a,b\r\n\u{feff}\"1\",2\r\n", "", "a,b\n1,2\n");
}

#[test]
fn a_footer_is_the_last_records_that_are_not_blank() {
    assert_reads("a,b\n1,\"x\ny\"\n2,z\n\nend\n\n\"of\nfile\",,,x\n\n", "footer_lines = 2", "a,b\n1,\"x\ny\"\n2,z\n");
    assert_reads("a,b\nend\n", "footer_lines = 3", "a,b\n");
    // It is counted before filters.
    assert_reads("a\nx\ny\n#t\n", "footer_lines = 1\ndrop_lines = ['^#']", "a\nx\ny\n");
}

#[test]
fn a_trailer_is_checked_against_the_records_before_filters() {
    let job = "footer_match = '^T,(?<rows>\\d+)$'\ndrop_lines = ['x']";
    assert_reads("a,b\n1,x\n\n2,y\nT,0002\n", job, "a,b\n2,y\n");
    assert_reads("a,b\n2,y\nT,3", &format!("{job}\nfooter_offset = 2"), "a,b\n2,y\n");
    assert_fails("a,b\n2,y\nT,3\n", job, "bad_footer", &["line 3", "3", "1", "--footer-offset"]);
    assert_fails("a,b\n", job, "bad_footer", &["^T,"]);
    assert_fails("", job, "bad_footer", &["^T,"]);
}

#[test]
fn filters_keep_drop_and_stop_and_spare_the_header() {
    let summary = assert_reads(
        "k,n\nA,1\nAx,2\nB,3\nragged\n",
        "keep_lines = ['^A', '^B']\ndrop_lines = ['x']",
        "k,n\nA,1\nB,3\n",
    );
    assert_eq!((summary.rows_read, summary.rows_filtered), (4, 2));
    assert_reads(b"k,n\nA,1\nEND\n\xff\"", "stop_at = ['^END']", "k,n\nA,1\n");
    let job = "[[filters]]\naction = 'drop'\ntext = 'a.'\nposition = 2\nignore_case = true";
    assert_reads("k,n\néA.,1\na.b,2\nxab,3\n", job, "k,n\na.b,2\nxab,3\n");
}

#[test]
fn a_stop_ends_only_its_own_file() {
    let first = format!("{}END\n{}", table(5, 2), "\"x\"y\n".repeat(200_000));
    let folder = Folder::with(&[("1.csv", first), ("2.csv", table(7, 2))]);
    assert_eq!(folder.shell("gzip -k 1.csv && $0 count 1.csv 1.csv.gz 2.csv --stop-at ^END").ok(), "17\n");
}

#[test]
fn wrapped_records_are_joined_and_keep_their_line_numbers() {
    let job = "wrapped_lines = 1\nadd = ['line']\ndrop_lines = ['^#']\nfooter_lines = 1";
    assert_reads("a;b\nr1\n;x\n\n# no\n;z\nr2;\n\ny\nend\n", job, "a,b,line\nr1,x,2\nr2,y,7\n");
    assert_fails("a;b\nr1\n;x\nr2\n", "wrapped_lines = 1", "too_few_fields", &["line 4", "1"]);
    assert_reads(
        "r1\n;x\nSTOP\nr2\n",
        "wrapped_lines = 1\nheader = false\nstop_at = ['STOP']",
        "column_1,column_2\nr1,x\n",
    );
}

#[test]
fn a_printout_loses_the_header_and_footer_of_every_page() {
    let job = "skip_lines = 1\npage_lines = 2\nfooter_lines = 1";
    assert_reads("DOC\nH\na\nb\nF\n\x0CH\nc\nd\nF\n", job, "H\na\nb\nc\nd\n");
    assert_reads("DOC\nH\na\nb\nF\nH\nc\nF\n", job, "H\na\nb\nc\n");
    assert_reads("a\nb\nc\nd\ne\n", "page_lines = 2\nheader = false\nout_header = false", "a\nb\nc\nd\ne\n");
    assert_reads("H\na\n1\nH\nb\n2\n", "page_lines = 1\nwrapped_lines = 1", "H\na1\nb2\n");
}

#[test]
fn a_trace_copies_a_range_of_rows_and_outlives_a_failure() {
    let folder = Folder::with(&[("in.csv", "a,b\n1,w\n2,\x1b\n3,y\n4,z\n"), ("bad.csv", "a,b\n1,w\n2\n")]);
    let run = folder.run("count in.csv --trace 2-3 --chunk-size 5");
    assert_eq!((run.stderr.as_str(), run.stdout.as_str()), ("a,b\n2,\\u{1b}\n3,y\n", "4\n"));
    folder.run_json("convert bad.csv -o out.csv --trace 1- --trace-to trace.tsv").fails_with_code(
        1,
        "too_few_fields",
        &["line 3"],
    );
    assert_eq!(folder.read("trace.tsv"), "a\tb\n1\tw\n");
}
