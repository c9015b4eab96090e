//! Files that are not flat text in UTF-8, and flat text that resembles them.

use crate::harness::{assert_fails, assert_reads};

#[test]
fn refuses_html_and_names_it() {
    for input in [
        "<!doctype html><html lang=\"en\"><body>Session expired, log in</body></html>",
        "\u{FEFF}\r\n  <HTML>\r\n<BODY>403</BODY>\r\n</HTML>\r\n",
        "<table>\n<tr><td>1</td><td>bolt</td></tr>\n</table>\n",
        "<!-- proxy -->\n<html><body>Blocked</body></html>\n",
        "<head><title>Moved</title></head>\n<body>Moved</body>\n",
        "<meta charset=\"utf-8\">\n<table><tr><td>1</td></tr></table>\n",
    ] {
        assert_fails(input, "", "not_flat", &["HTML"]);
    }
}

#[test]
fn reads_markup_in_values() {
    for input in ["id,body\n1,<html><b>a</b></html>\n", "<ticker>,<close>\nABC,1.5\nXYZ,2.5\n"] {
        assert_reads(input, "", input);
    }
}

#[test]
fn suggests_a_code_page_that_reads_ebcdic() {
    for (input, expected) in [
        (&b"\xD2\x5E\xD5\x25\xC1\x5E\xF1\xF2\x25"[..], "K,N\nA,12\n"),
        (b"\x92\x6B\x95\x0D\x25\x81\x40\x82\x6B\xF7\x0D\x25", "k,n\na b,7\n"),
    ] {
        assert_fails(input, "", "invalid_text", &["--encoding cp037"]);
        assert_reads(input, "encoding = 'cp037'", expected);
    }
}

#[test]
fn reads_text_that_starts_with_a_zlib_header() {
    assert_reads("x\x0117\ny\x0118\n", "preset = 'hive'\nout_header = false", "x,17\ny,18\n");
    assert_reads("x^y\n1^2\n", "delimiter = '^'", "x,y\n1,2\n");
}

#[test]
fn refuses_xml_with_no_declaration_and_json_arrays() {
    assert_fails("<rows>\n  <row>1</row>\n</rows>\n", "", "not_flat", &["XML"]);
    assert_fails("[1,2,3]\n[4,5,6]\n", "", "not_flat", &["JSON"]);
    for table in ["<TICKER>,<CLOSE>\nABC,12\n", "[id],[qty]\n1,2\n"] {
        assert_reads(table, "", table);
    }
}
