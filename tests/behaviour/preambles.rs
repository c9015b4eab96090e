//! Titles, notes, rules and index columns around a header.

use crate::harness::{assert_fails, assert_reads};

const TABLE: &str = "part,count,bin\nbolt,12,A\nnut,30,B\npin,7,C\n";

#[test]
fn names_the_index_column_of_pandas_and_r() {
    for (input, expected) in [
        (",0,1\n0,7,12\n1,30,4\n2,9,18\n", "column_1,0,1\n0,7,12\n1,30,4\n2,9,18\n"),
        (",0\n0,1.5\n1,2.5\n2,0.5\n", "column_1,0\n0,1.5\n1,2.5\n2,0.5\n"),
        ("\t0\t1\n0\tbolt\tsteel\n1\tnut\tbrass\n", "column_1,0,1\n0,bolt,steel\n1,nut,brass\n"),
        (",0,1\nmin,0.5,0.75\nmax,8.5,9.25\n", "column_1,0,1\nmin,0.5,0.75\nmax,8.5,9.25\n"),
        ("\"\",\"mpg\",\"cyl\"\n\"1\",21.5,6\n\"2\",22.8,4\n", "column_1,mpg,cyl\n1,21.5,6\n2,22.8,4\n"),
        (
            "\"mpg\" \"cyl\"\n\"Fiat 128\" 32.4 4\n\"Volvo 142E\" 21.4 4\n\"Valiant\" 18.1 6\n",
            "column_1,mpg,cyl\nFiat 128,32.4,4\nVolvo 142E,21.4,4\nValiant,18.1,6\n",
        ),
        (
            "\"part\",\"mass\"\n\"1\",\"bolt\",2.5\n\"2\",\"nut\",0.5\n\"3\",\"pin\",1.5\n",
            "column_1,part,mass\n1,bolt,2.5\n2,nut,0.5\n3,pin,1.5\n",
        ),
    ] {
        assert_reads(input, "", expected);
    }
}

#[test]
fn skips_a_rule_under_the_header() {
    for input in [
        "part|count|bin\n----|-----|---\nbolt|12|A\nnut|30|B\npin|7|C\n",
        "part\tcount\tbin\r\n----\t-----\t---\r\nbolt\t12\tA\r\nnut\t30\tB\r\npin\t7\tC\r\n",
        "part,count,bin\n--------------\nbolt,12,A\nnut,30,B\npin,7,C\n",
        "part|count|bin\n----+-----+---\nbolt|12|A\nnut|30|B\npin|7|C\n",
        "part;count;bin\n====;=====;===\nbolt;12;A\nnut;30;B\npin;7;C\n",
        " part | count | bin\n------+-------+-----\n bolt |    12 | A\n nut  |    30 | B\n pin  |     7 | C\n",
    ] {
        assert_reads(input, "", TABLE);
    }
}

#[test]
fn skips_titles_and_padded_notes() {
    for preamble in [
        "Stock for Leeds, York, and Hull\n",
        "Printed on Monday, March 2, 2026, by the night shift\n",
        "Stock list,,\nSource: stores ledger,,\nCounts are provisional,,\n",
        "Stock list,,\n,,\nPrinted:,2026-03-02,\nBy:,Miller,\n,,\n",
        "\"Stock, all sites\",,\n\"Counts exclude returns, loans\",,\n",
        "Stock for Leeds, York, and Hull\n\n",
    ] {
        assert_reads(format!("{preamble}{TABLE}"), "", TABLE);
    }
}

#[test]
fn fails_if_a_title_could_be_the_header_and_reads_with_the_suggested_option() {
    let input = format!("Stock list,Warehouse 4,March 2026\n{TABLE}");
    assert_fails(&input, "", "ambiguous_header", &["--skip-lines 1"]);
    assert_reads(&input, "skip_lines = 1", TABLE);
}

#[test]
fn fails_on_unquoted_row_names_and_reads_with_the_suggested_options() {
    let input = "part\tmass\n1\tbolt\t2.5\n2\tnut\t0.5\n";
    assert_fails(input, "", "too_many_fields", &["--header", "--names"]);
    assert_reads(input, "header = true\nnames = ['row', 'part', 'mass']", "row,part,mass\n1,bolt,2.5\n2,nut,0.5\n");
}
