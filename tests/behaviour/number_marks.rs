//! Inference of numbers, which must never change a value.

use crate::harness::{Folder, assert_mentions, read};

/// Infers a column of space-separated `values`, and returns its JSON values in the same form.
#[track_caller]
fn infer_column(delimiter: &str, values: &str, job: &str) -> String {
    let format_row = |value: &str| {
        let quote = if value.contains(delimiter) { "\"" } else { "" };
        format!("1{delimiter}{quote}{value}{quote}\n")
    };
    let rows: String = values.split(' ').map(format_row).collect();
    let outcome = read(format!("id{delimiter}v\n{rows}"), &format!("infer = true\nto = 'jsonl'\n{job}"));
    outcome.end.unwrap();
    extract_values(&outcome.text)
}

/// The JSON text of the last column, `v`, in each line.
fn extract_values(jsonl: &str) -> String {
    let values = jsonl.lines().map(|line| line.split_once("\"v\":").unwrap().1.trim_end_matches('}'));
    values.collect::<Vec<_>>().join(" ")
}

fn quote_values(values: &str) -> String {
    format!("\"{}\"", values.replace(' ', "\" \""))
}

#[track_caller]
fn assert_stays_text(delimiter: &str, values: &str) {
    assert_eq!(infer_column(delimiter, values, ""), quote_values(values));
}

#[test]
fn leaves_unproven_and_conflicting_marks_as_text() {
    for (delimiter, values) in [
        (",", "2,375 14,000"),
        ("\t", "2,375 980 14,000"),
        ("|", "-7,125 3,000"),
        (";", "4.750 12.000"),
        (";", "4.750 310"),
        (";", "4,750 12,125"),
        ("\t", "0.125 7.500 2,25 8.375"),
        ("|", "2,375 9,125 4.5"),
        (";", "2,5 3,75 1.125"),
        (",", "1,250.50 2.375,25"),
        (",", "12,34,5 1,250"),
    ] {
        assert_stays_text(delimiter, values);
    }
}

#[test]
fn infers_marks_that_the_column_proves() {
    for (delimiter, values, expected) in [
        (",", "2,375 8,100.25", "2375.00 8100.25"),
        ("\t", "2,375 3,000,000", "2375 3000000"),
        (";", "4.750 1.020,5", "4750.0 1020.5"),
        (";", "4.750 2.000.000", "4750 2000000"),
        (";", "4,750 2,5", "4.750 2.500"),
        (",", "4.750 12.125", "4.750 12.125"),
        (";", "4.750 0.125", "4.750 0.125"),
        (";", "4,750 0,125", "4.750 0.125"),
    ] {
        assert_eq!(infer_column(delimiter, values, ""), expected);
    }
}

#[test]
fn leaves_versions_as_text() {
    for (delimiter, values) in
        [(",", "1.2 1.20 1.3"), ("\t", "10.10 9.4 10.1"), (";", "2,1 2,10 2,2"), (",", "0.5 7.25 0.500")]
    {
        assert_stays_text(delimiter, values);
    }
}

#[test]
fn infers_numbers_that_differ_by_a_zero_fraction() {
    for (delimiter, values, expected) in
        [(",", "4 4.0 4.00 2.5", "4.00 4.00 4.00 2.50"), (",", "3.1 4.10 5.25", "3.10 4.10 5.25")]
    {
        assert_eq!(infer_column(delimiter, values, ""), expected);
    }
}

#[test]
fn infers_special_floats_trailing_minus_and_space_groups() {
    for (delimiter, values, expected) in [
        (",", "NaN 0.25 -inf", "\"NaN\" 0.25 \"-inf\""),
        (",", "2.5 Infinity -Infinity", "2.5 \"inf\" \"-inf\""),
        ("\t", "nan 1.5 Inf", "\"NaN\" 1.5 \"inf\""),
        (";", "0,5 NaN", "0.5 \"NaN\""),
        (",", "40- 7 120-", "-40 7 -120"),
        (";", "1.204,50- 87,10", "-1204.50 87.10"),
        (",", "1,204.50- 3.25-", "-1204.50 -3.25"),
        (";", "1\u{A0}200\u{A0}000 950", "1200000 950"),
        (",", "12\u{202F}500 -3\u{202F}000", "12500 -3000"),
        (";", "7\u{A0}250,5- 12,5", "-7250.5 12.5"),
    ] {
        assert_eq!(infer_column(delimiter, values, ""), expected);
    }
}

#[test]
fn leaves_lookalikes_of_numbers_as_text() {
    for (delimiter, values) in [(",", "Nan Inf"), (",", "12- 14-16"), (",", "-5- 3"), (",", "12\u{A0}50 3\u{A0}7")] {
        assert_stays_text(delimiter, values);
    }
}

#[test]
fn a_given_mark_resolves_the_ambiguity() {
    for (value, job, expected) in [
        ("4.750", "group_mark = '.'", "4750"),
        ("4.750", "decimal_mark = '.'", "4.750"),
        ("4,750", "group_mark = ','", "4750"),
        ("4,750", "decimal_mark = ','", "4.750"),
    ] {
        assert_eq!(infer_column(";", value, job), expected, "{job}");
    }
}

#[test]
fn warns_of_a_column_left_as_text_and_never_rescales_it_by_another_column_or_file() {
    for (files, expected, option) in [
        (&["id\tv\n1\t7.500\n2\t2,25\n"][..], "7.500 2,25", "--decimal-mark"),
        (&["id,v\n1,1.2\n2,1.20\n"], "1.2 1.20", "--columns"),
        (&["a;v\n2,5;1.125\n3,75;4.500\n"], "1.125 4.500", "--decimal-mark"),
        (&["start;v\n8.45;2,049\n9.15;2,119\n"], "2,049 2,119", "--decimal-mark"),
        (&["a|v\n1,200.50|2,375\n3.25|4,500\n"], "2,375 4,500", "--decimal-mark"),
        (&["id|v\n1|1,200.50\n", "id|v\n2|2,375\n"], "1,200.50 2,375", "--decimal-mark"),
        (&["id;v\n1;2,5\n", "id,v\n2,2.375\n"], "2,5 2.375", "--decimal-mark"),
        (&["id,v\n1,2.375\n", "id;v\n2;1.200.000\n"], "2.375 1.200.000", "--decimal-mark"),
    ] {
        let directory = Folder::empty();
        for (index, content) in files.iter().enumerate() {
            directory.write(&format!("in/{index}.csv"), content);
        }
        let run = directory.run("convert in --infer --to jsonl");
        assert_mentions(&run.stderr, &["\"v\"", option]);
        assert_eq!(extract_values(&run.ok()), quote_values(expected));
    }
}
