//! Sniffing of unusual delimiters, and of the spaces around them.

use crate::harness::{Folder, assert_mentions, assert_reads};

#[test]
fn sniffs_unusual_delimiters() {
    for delimiter in ["::", "~|~", "#", "||", "|~|", "^", "~", "@@", "^|^", " | ", " ; ", " , ", ", ", "##", ":::"] {
        let table = "part,count,bin\nbolt,12,A\nnut,30,B\npin,7,C\n";
        assert_reads(table.replace(',', delimiter), "", table);
    }
}

#[test]
fn sniffs_unusual_delimiters_beside_punctuation_in_values() {
    for (input, expected) in [
        (
            "1::Heat: Part 2 (1995)::Crime|Drama\n2::Up (2009)::Family\n3::Big, Bad (1988)::Comedy|Drama\n",
            "column_1,column_2,column_3\n1,Heat: Part 2 (1995),Crime|Drama\n2,Up (2009),Family\n3,\"Big, Bad (1988)\",Comedy|Drama\n",
        ),
        ("id~|~path~|~note\n1~|~~/a~|~x|y\n2~|~~|~z\n", "id,path,note\n1,~/a,x|y\n2,,z\n"),
        ("id::at::note\n1::10:30::\n2::11:45::late\n", "id,at,note\n1,10:30,\n2,11:45,late\n"),
        ("id#price#name\n1#1,50#bolt\n2#2,75#nut\n", "id,price,name\n1,\"1,50\",bolt\n2,\"2,75\",nut\n"),
    ] {
        assert_reads(input, "", expected);
    }
}

#[test]
fn does_not_split_at_punctuation_in_values() {
    for input in [
        "symbol\nstd::io\nstd::fs\ncore::mem\n",
        "id,colour\n1,#ff0000\n2,#00ff00\n",
        "a,b,c\n1,,3\n4,,6\n",
        "ticket\nbug#12\nbug#13\n",
    ] {
        assert_reads(input, "", input);
    }
}

#[test]
fn skips_spaces_before_a_quote() {
    for input in [
        "id,name\n1, \"Lee, Kim\"\n2, \"Raj\"\n",
        "id;name\n1; \"Lee, Kim\"\n2; \"Raj\"\n",
        "'id', 'name'\n1, 'Lee, Kim'\n2, 'Raj'\n",
        "\"id\" , \"name\"\n\"1\" , \"Lee, Kim\"\n\"2\" , \"Raj\"\n",
        "id,name\n1, \"Lee, Kim\"\n2,Raj\n",
    ] {
        assert_reads(input, "", "id,name\n1,\"Lee, Kim\"\n2,Raj\n");
    }
}

#[test]
fn splits_logs_at_spaces_outside_quotes() {
    for (input, expected) in [
        (
            "2026-03-02 09:15:01 WARN \"disk a, b; full\" 17\n2026-03-02 09:15:07 INFO \"retry 1, 2; done\" 4\n2026-03-02 09:16:30 INFO \"idle c, d; ok\" 0\n",
            "2026-03-02,09:15:01,WARN,\"disk a, b; full\",17\n2026-03-02,09:15:07,INFO,\"retry 1, 2; done\",4\n2026-03-02,09:16:30,INFO,\"idle c, d; ok\",0\n",
        ),
        (
            "host status request\n10.0.0.1 200 \"GET /a HTTP/2\"\n10.0.0.2 404 \"GET /b?x=1,2 HTTP/2\"\n",
            "10.0.0.1,200,GET /a HTTP/2\n10.0.0.2,404,\"GET /b?x=1,2 HTTP/2\"\n",
        ),
        (
            "10.0.0.1 - \"GET / HTTP/2\" 200 \"curl/8\"\n10.0.0.2 kim \"PUT /a HTTP/2\" 201 \"Bot (x; y)\"\n",
            "10.0.0.1,-,GET / HTTP/2,200,curl/8\n10.0.0.2,kim,PUT /a HTTP/2,201,Bot (x; y)\n",
        ),
        (
            "10.0.0.1 - - [02/Mar/2026:09:15:01 +0000] \"GET / HTTP/2\" 200 \"Bot (x; y)\"\n10.0.0.2 - - [02/Mar/2026:09:15:02 +0000] \"GET /a HTTP/2\" 200 \"Bot (x; y)\"\n",
            "10.0.0.1,-,-,[02/Mar/2026:09:15:01,+0000],GET / HTTP/2,200,Bot (x; y)\n10.0.0.2,-,-,[02/Mar/2026:09:15:02,+0000],GET /a HTTP/2,200,Bot (x; y)\n",
        ),
    ] {
        assert_reads(input, "out_header = false", expected);
    }
}

#[test]
fn reads_one_column_of_decimal_commas() {
    for (input, expected) in [
        ("prix\r\n-0,5\r\n120,75\r\n3,1\r\n", "prix\n\"-0,5\"\n\"120,75\"\n\"3,1\"\n"),
        ("Gewicht\n4\n2,5\n\n17\n0,25\n", "Gewicht\n4\n\"2,5\"\n17\n\"0,25\"\n"),
        ("Summe\n1.204,50\n87,10\n12.000,00\n", "Summe\n\"1.204,50\"\n\"87,10\"\n\"12.000,00\"\n"),
        ("Preis\n1,50 €\n2,75 €\n", "Preis\n\"1,50 €\"\n\"2,75 €\"\n"),
    ] {
        assert_reads(input, "", expected);
    }
}

#[test]
fn skips_several_spaces_before_a_quote() {
    assert_reads("id,name\n1,   \"Kim\"\n2,   \"Raj\"\n", "", "id,name\n1,Kim\n2,Raj\n");
}

#[test]
fn names_the_option_for_decimal_commas_with_no_header() {
    let directory = Folder::with(&[("in.csv", "1,50\n12,00\n3,25\n")]);
    assert_mentions(&directory.run("convert in.csv").stderr, &["--delimiter ';'"]);
    assert_eq!(directory.run("convert in.csv --delimiter ; --infer --no-out-header").ok(), "1.50\n12.00\n3.25\n");
}

#[test]
fn chooses_the_reading_with_typed_columns() {
    assert_reads("# exported\nid,qty\n1,20\n2,35\n3,47\n", "infer = true", "id,qty\n1,20\n2,35\n3,47\n");
    assert_reads(
        "1::Heat::crime|drama\n2::Up::family|comedy\n",
        "out_header = false",
        "1,Heat,crime|drama\n2,Up,family|comedy\n",
    );
    assert_reads("id,name\n1, Kim\n2, Raj\n", "", "id,name\n1,Kim\n2,Raj\n");
}
