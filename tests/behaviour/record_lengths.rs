//! Fixed-width records that are too short, or hold the bytes of a terminator.

use crate::harness::{assert_fails, assert_reads};

#[test]
fn a_truncated_number_is_a_bad_value() {
    let create_job = |keys: &str| {
        format!("allow_short_rows = true\ncolumns = [{{ name = 'k', width = 1 }}, {{ name = 'n', width = 6, {keys} }}]")
    };
    for (input, keys) in [
        ("A000125\nB0001\n", "type = 'int'"),
        ("A   125\nB   1\n", "type = 'int'"),
        ("A123456\nB1234\n", "type = 'int', align = 'right'"),
        ("A123456\nB1234\n", "type = 'decimal(6,2)', implied_decimals = 2"),
    ] {
        assert_fails(input, &create_job(keys), "bad_value", &["line 2", "column \"n\""]);
    }
    assert_reads("A125   \nB1\n", &create_job("type = 'int'"), "k,n\nA,125\nB,1\n");
}

#[test]
fn ebcdic_terminators_count_only_after_every_record() {
    let job = "encoding = 'cp037'\nrecord_length = 3\nwidths = '1'\nignore_extra_columns = true\nout_header = false";
    for input in [
        &b"\xC1\xF1\xF1\x25\xC2\xF2\xF2\x25\xC3\xF3\xF3\x25"[..],
        b"\xC1\xF1\x25\xC2\xF2\x25\xC3\xF3\x25",
        b"\xC1\x15\xF1\xC2\xF2\xF2\xC3\x0D\x25",
    ] {
        assert_reads(input, job, "A\nB\nC\n");
    }
}

#[test]
fn ebcdic_records_with_stored_numbers_have_no_terminators() {
    let create_job = |stored: &str| {
        format!(
            "encoding = 'cp037'\nrecord_length = 2\ncolumns = [{{ name = 'n', width = 2, type = 'int', stored = '{stored}' }}]"
        )
    };
    // Each input also parses as two records of two bytes that end with 0x25.
    assert_reads(b"\x00\x01\x25\x00\x02\x25", &create_job("binary"), "n\n1\n9472\n549\n");
    assert_reads(b"\x00\x1C\x25\x0C", &create_job("packed"), "n\n1\n250\n");
}
