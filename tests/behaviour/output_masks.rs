//! Output options that must not change a value.

use flatwater::ErrorKind;

use crate::harness::{assert_fails, assert_fails_with_kind, assert_reads};

#[test]
fn refuses_to_write_implied_decimals() {
    for (job, fact) in [
        ("infer = true\nout_decimal_mark = 'none'", "--out-decimal-mark"),
        ("infer = true\nout_number_mask = '000V00'", "000V00"),
        ("columns = [{ name = 'v', type = 'decimal(4,2)', out_mask = '0V00' }]", "0V00"),
    ] {
        assert_fails_with_kind("v\n1.5\n", job, ErrorKind::Usage, &[fact]);
    }
    assert_reads("v\n1234.5\n", "infer = true\nout_number_mask = '#,##0.00'\nout_group_mark = 'none'", "v\n1234.50\n");
}

#[test]
fn ascii_output_has_seven_bits() {
    for (name, value) in [("ascii", "é"), ("ASCII", "€"), ("us-ascii", "£")] {
        assert_fails(
            format!("id,v\n1,{value}\n"),
            &format!("out_encoding = '{name}'"),
            "unwritable_character",
            &["line 2"],
        );
    }
}

#[test]
fn a_date_mask_with_a_literal_suffix_reads_what_it_writes() {
    let iso = "v\n2026-03-04\n2026-08-21\n";
    for (mask, masked) in [
        ("d'th' MMM yyyy", "v\n4th Mar 2026\n21th Aug 2026\n"),
        ("MMMM d'st' yyyy", "v\nMarch 4st 2026\nAugust 21st 2026\n"),
    ] {
        assert_reads(iso, &format!("columns = 'v:date'\nout_date_mask = \"{mask}\""), masked);
        assert_reads(masked, &format!("columns = 'v:date'\ndate_mask = \"{mask}\""), iso);
    }
}
