//! Pages, wrapped records and footers, combined with filters and blank lines.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_mentions, assert_reads};

#[test]
fn counts_page_lines_before_filters_and_blank_lines() {
    for (input, filter) in [
        ("p,n\na,1\nVOID,2\nPage 1\np,n\nVOID,3\na,4\nPage 2\n", "drop_lines = ['VOID']"),
        ("p,n\nx,2\na,1\nPage 1\np,n\na,4\nx,3\nPage 2\n", "keep_lines = ['^a']"),
        ("p,n\n\na,1\nPage 1\np,n\na,4\n\nPage 2\n", ""),
    ] {
        let summary = assert_reads(input, &format!("page_lines = 2\nfooter_lines = 1\n{filter}"), "p,n\na,1\na,4\n");
        assert_eq!(summary.footer_lines, 2);
    }
}

#[test]
fn filters_see_a_wrapped_record_whole() {
    for (input, job) in [
        ("p,n\nbolt,\n12\nnut,\n30\n", "wrapped_lines = 1\nkeep_lines = ['nut,30']"),
        ("p,n\nbo\nlt,\n12\nnu\nt,\n30\n", "wrapped_lines = 2\ndrop_lines = ['^bolt']"),
        ("p,n\nnut,\n30\npin,\nEND\nrod,\n3\n", "wrapped_lines = 1\nstop_at = ['END']"),
    ] {
        assert_reads(input, job, "p,n\nnut,30\n");
    }
}

#[test]
fn fails_if_a_blank_line_would_pull_a_row_into_the_footer() {
    for (footer, line_count) in
        [("End of list\n\n", 2), ("\nPrinted today\n\nEnd\n", 3), ("  \nEnd\n", 2), (",\r\nEnd\r\n", 2)]
    {
        let job = format!("footer_lines = {line_count}");
        assert_fails(format!("p,n\na,1\nb,2\n{footer}"), &job, "bad_footer", &["line 3", "--footer-lines"]);
    }
    let summary = assert_reads("p,n\na,1\nb,2\nPrinted\n\nEnd\n", "footer_lines = 2", "p,n\na,1\nb,2\n");
    assert_eq!(summary.footer_lines, 2);
}

#[test]
fn refuses_a_footer_group_that_nothing_checks() {
    for (pattern, group) in
        [(r"T (?<total>\d+)", "total"), (r"(?P<tag>T) (?<rows>\d+)", "tag"), (r"T (?<Rows>\d+)", "Rows")]
    {
        let job = format!("footer_match = '{pattern}'");
        assert_fails_with_kind("p,n\na,1\nT 1\n", &job, ErrorKind::Usage, &["--footer-match", group]);
    }
}

#[test]
fn reports_a_skipped_footer_check() {
    let directory = Folder::with(&[("in.csv", "p,n\na,1\nb,2\nT=9\n")]);
    for (option, value) in [("--limit", "1"), ("--stop-at", "^b")] {
        let run = directory.run(&format!(r"convert in.csv --footer-match T=(?<rows>\d+) {option} {value}"));
        assert_mentions(&run.stderr, &["--footer-match", option]);
        assert_eq!(run.ok(), "p,n\na,1\n");
    }
}

#[test]
fn a_row_is_not_removed_as_the_header_or_footer_of_a_page() {
    assert_fails("1,4\n2,7\n3,5\n4,4\n5,1\n", "page_lines = 2", "new_header", &["--no-header"]);
    assert_fails("A1,4\nA2,7\nA3,5\nA4,4\nA5,1\n", "page_lines = 2", "new_header", &["--no-header"]);
    let job = "page_lines = 2\nfooter_lines = 1";
    assert_fails("id,qty\n1,4\n2,7\npage 1\nid,qty\n3,5\n4,6\n", job, "bad_footer", &["line 7"]);
}
