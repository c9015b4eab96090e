//! Quotes that may be data, and would merge rows if they were read as quotes.

use crate::harness::{Folder, assert_fails, assert_reads, read};

#[test]
fn fails_if_quotes_would_absorb_rows_and_reads_with_either_option() {
    for input in [
        "day,site,crew\n2026-03-01,Leeds,Miller\n2026-03-02,\",Okafor\n2026-03-03,\",Tanaka\n2026-03-04,York,Silva\n",
        "sku|label\nAB-10|\"Deluxe hose\nAB-11|clamp\nAB-12|pipe 3/4\"\nAB-13|valve\n",
        "title\tyear\n\"Heroes\t1977\nLow\t1976\nSingle 12\"\t1983\nLodger\t1979\n",
        "n;note\r\n1;new\r\n2;\"\r\n3;\"\r\n4;\"\r\n5;\"\r\n",
    ] {
        assert_fails(input, "", "ambiguous_quote", &["--quote none", "--quote '\"'"]);
        let count_rows = |job| read(input, job).end.unwrap().rows_written as usize;
        assert_eq!(count_rows("quote = 'none'"), input.lines().count() - 1, "{input}");
        assert!(count_rows("quote = '\"'") < input.lines().count() - 1, "{input}");
    }
}

#[test]
fn reads_multi_line_values_with_no_option() {
    for input in [
        "id,address\n1,\"4 Mill Lane\nLeeds, LS1\"\n2,York\n",
        "id,address,zip\n1,\"Flat 2\n9 High Street\nHull\",41002\n2,York,41003\n",
        "name,address\nKim,\"Mill Lane\nLeeds, Yorkshire\"\nRaj,York\n",
        "id,note\n1,\"a, b\"\n2,\"first\n3,second\"\n4,c\n",
        "id,address\n1,\"Rue Haute\nBruxelles, 1000\"\n2,Gand\n",
    ] {
        assert_reads(input, "", input);
    }
}

#[test]
fn rejects_each_of_many_records_with_an_unclosed_quote() {
    let input = format!("id,size\n1,2\n{}3,4\n", "7\",\"\n".repeat(10_000));
    let directory = Folder::with(&[("in.csv", input)]);
    let summary = directory
        .run("convert in.csv -o out.csv -d , --quote \" --header --on-error skip-row --summary -")
        .parse_summary();
    assert_eq!(summary["rows_rejected"], 10_000);
    assert_eq!(directory.read("out.csv"), "id,size\n1,2\n3,4\n");
}
