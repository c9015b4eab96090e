//! Types that are given, value rules, masks and locales.

use fastrand::Rng;
use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_reads, convert, options};

/// A table whose column `v` has `value`.
fn cell(value: &str) -> String {
    format!("k,v\nx,\"{value}\"\n")
}

fn job(kind: &str, more: &str) -> String {
    format!("header = true\ndelimiter = ','\ncolumns = \"v:{kind}\"\n{more}")
}

#[test]
fn values_are_read_in_their_spellings_and_written_in_one() {
    for (kind, more, value, expected) in [
        ("int", "", " +007 ", "7"),
        ("int", "", "-9223372036854775808", "-9223372036854775808"),
        ("int", "", "(12)", "-12"),
        ("int", "", "", ""),
        ("decimal(9,2)", "decimal_mark = ','\ngroup_mark = '.'", "1.234,5-", "-1234.50"),
        ("decimal(9,2)", "currency = '$'\ngroup_mark = ','", "$1,234.00", "1234.00"),
        ("decimal(9,3)", "", "12.5%", "0.125"),
        ("decimal(38,0)", "", "12345678901234567890123", "12345678901234567890123"),
        ("decimal(9,2)(#,##0.00;(#,##0.00))", "", "(1,234.50)", "-1234.50"),
        ("timestamptz", "time_zone = '+02:00'", "2026-01-01 12:00", "2026-01-01T10:00:00Z"),
        ("float", "", "1e3", "1000.0"),
        ("bool", "", "Yes", "true"),
        ("int", "number_mask = '#,##0'", "1,234", "1234"),
        ("date", "date_mask = 'dd.MM.yy'\nfirst_year = 1900", "31.12.26", "1926-12-31"),
        ("time", "time_mask = 'HHmm'", "0930", "09:30:00"),
        ("timestamp", "timestamp_mask = 'yyyyMMddHHmm'", "202601020304", "2026-01-02T03:04:00"),
        ("date(d MMMM yyyy)", "locale = 'de'", "3 März 2026", "2026-03-03"),
        ("date(MMM d, yyyy)", "", "Mar 2nd, 2026", "2026-03-02"),
        ("date(%d.%m.%y)", "", "31.12.26", "2026-12-31"),
        ("date", "lenient_dates = true", "2026-01-32", "2026-02-01"),
        ("time(h:mm a)", "", "12:05 AM", "00:05:00"),
        ("timestamp", "", "2026-01-02 03:04:05.600", "2026-01-02T03:04:05.6"),
        ("timestamptz", "", "2026-01-01T00:30:00+01:00", "2025-12-31T23:30:00Z"),
        ("timestamptz", "time_zone = 'Europe/Berlin'", "2026-07-01 12:00:00", "2026-07-01T10:00:00Z"),
    ] {
        assert_reads(cell(value), &job(kind, more), &format!("k,v\nx,{expected}\n"));
    }
}

#[test]
fn a_value_that_does_not_fit_gives_its_place_and_the_way_out() {
    for (kind, more, value, code, flag) in [
        ("int", "", "NA", "bad_value", "--null"),
        ("int", "", "2.5", "lost_digits", "--columns"),
        ("int", "", "9223372036854775808", "out_of_range", "--columns"),
        ("int", "decimal_mark = ','\ngroup_mark = '.'", "1.5", "bad_value", "--group-mark"),
        ("decimal(4,2)", "", "1.005", "lost_digits", "--columns"),
        ("decimal(4,2)", "", "100", "out_of_range", "--columns"),
        ("date", "", "2025-02-29", "no_such_date", "--lenient-dates"),
        ("date", "", "01/02/2026", "bad_value", "--columns"),
        ("timestamptz", "", "2026-01-01 00:00:00", "no_zone", "--time-zone"),
        ("timestamptz", "time_zone = 'Europe/Berlin'", "2026-10-25 02:30:00", "ambiguous_time", "--time-zone"),
        ("text", "max_length = 2", "äöü", "value_too_long", "--truncate"),
        ("int", "quoted_values = false", "1", "quoted_value", "--quoted-values"),
    ] {
        let facts = ["in.csv, line 2, column \"v\"", value, flag, "--on-error"];
        assert_fails(cell(value), &job(kind, more), code, &facts);
    }
}

#[test]
fn rules_apply_in_order_and_repeat_stays_within_its_file() {
    assert_reads(
        "k,v\na, NA \nb, 4\n",
        "trim = 'both'\nnull = ['NA']\ndefault = '0'\ncolumns = 'v:int'",
        "k,v\na,0\nb,4\n",
    );
    assert_reads("k,v\nabc,äöü\n", "max_length = 2\ntruncate = true", "k,v\nab,äö\n");
    assert_fails("k,v\na,\n", "required = true", "missing_value", &["line 2, column \"v\"", "--default"]);
    assert_reads("k,v\na,1\n,2\n,\nb,\n", "repeat = true", "k,v\na,1\na,2\nb,2\n");
    assert_reads("k,v\na,1\nb,x\n", "repeat = true\ncolumns = 'v:int'\non_error = 'null-field'", "k,v\na,1\nb,\n");
    let folder = Folder::with(&[("d/1.csv", "k,v\na,1\n"), ("d/2.csv", "k,v\n,2\n")]);
    assert_eq!(folder.run("convert d --repeat").ok(), "k,v\na,1\n,2\n");
}

#[test]
fn columns_go_by_position_without_a_header_and_may_come_from_a_schema() {
    assert_reads("01,2.5\n02,3\n", "columns = 'id:int,price:decimal(4,2)'", "id,price\n1,2.50\n2,3.00\n");
    let schema =
        "[[columns]]\nname = 'day'\ntype = 'date'\nmask = 'dd.MM.yyyy'\n[[columns]]\nname = 'n'\ntype = 'int'\n";
    let folder = Folder::with(&[("in.csv", "n,day,z\n01,31.12.2026,01\n"), ("s.toml", schema)]);
    assert_eq!(
        folder.run("convert in.csv --schema s.toml --to jsonl").ok(),
        "{\"n\":1,\"day\":\"2026-12-31\",\"z\":\"01\"}\n"
    );
    folder.run_json("convert in.csv --columns dya:date").fails(2, &["dya", "day"]);
}

#[test]
fn floats_equal_those_of_the_standard_parser_bit_for_bit() {
    let mut random = Rng::with_seed(1);
    let number = |_| {
        let most = [4, 9, 25][random.usize(..3)];
        let [whole, fraction] =
            [1, 0].map(|least| (0..random.usize(least..most)).map(|_| random.digit(10)).collect::<String>());
        let exponent = if random.u8(..4) == 0 { format!("e{}", random.i32(-300..280)) } else { String::new() };
        format!(
            "{}{whole}{}{fraction}{exponent}",
            ["", "-"][random.usize(..2)],
            if fraction.is_empty() { "" } else { "." }
        )
    };
    let texts: Vec<_> = (0..50_000).map(number).collect();
    let outcome = convert(options(&job("float", "sources = ['-']")), format!("v\n{}\n", texts.join("\n")).as_bytes());
    assert_eq!(outcome.end.unwrap().rows_written, texts.len() as u64);
    for (text, written) in texts.iter().zip(outcome.text.lines().skip(1)) {
        assert_eq!(written.parse::<f64>().unwrap().to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
    }
}

#[test]
fn a_number_reads_the_same_bare_as_in_quotes() {
    let mut random = Rng::with_seed(2);
    let texts: Vec<String> = (0..20_000)
        .map(|_| (0..random.usize(1..11)).map(|_| char::from(b"0123456789012345..-e/:"[random.usize(..22)])).collect())
        .collect();
    for kind in ["int", "float", "decimal(9,3)"] {
        let [bare, quoted] = ["", "\""].map(|quote| {
            let rows: String = texts.iter().map(|text| format!("7,{quote}{text}{quote}\n")).collect();
            convert(options(&job(kind, "sources = ['-']\non_error = 'null-field'")), format!("k,v\n{rows}").as_bytes())
                .text
        });
        assert!(bare == quoted && bare.lines().count() == texts.len() + 1, "{kind}");
        assert!(bare.lines().filter(|&line| line != "7,").count() > texts.len() / 10, "{kind}: too many nulls");
    }
}

#[test]
fn a_mask_that_mixes_up_months_minutes_and_seconds_is_refused() {
    for mask in ["yyyy-MM-dd HH:MM", "yyyy-mm-dd HH:mm", "yyyy-MM-dd HH:mm:SS", "HH:MM"] {
        let job = job(&format!("timestamp({mask})"), "");
        assert_fails_with_kind(cell("2024-05-01 10:07"), &job, ErrorKind::Usage, &[mask]);
    }
}

#[test]
fn a_marker_that_is_also_a_value_of_the_type_is_null() {
    for (kind, option, marker, value) in [
        ("timestamptz", "null = ['@']", "0001-01-01T00:00:00Z", "2026-01-01T00:00:00Z"),
        ("int", "null = ['@']", "-999", "1234567890"),
        ("int", "empty_marker = '@'", "-999", "1234567890"),
    ] {
        let job = job(kind, &option.replace('@', marker));
        assert_reads(format!("k,v\nx,{marker}\ny,{value}\n"), &job, &format!("k,v\nx,\ny,{value}\n"));
    }
}
