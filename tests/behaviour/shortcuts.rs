//! Seeded properties: each shortcut gives what the long way round does.

use fastrand::Rng;

use crate::harness::{convert, options};

/// Each value in the column `v`, as CSV and as JSON Lines, with null for those that do not fit.
fn converted(values: impl Iterator<Item = String>, job: &str) -> [String; 2] {
    let rows: String = values.enumerate().map(|(n, value)| format!("{n};{value}\n")).collect();
    ["csv", "jsonl"].map(|to| {
        let job = format!("sources = ['-']\ndelimiter = ';'\nout_delimiter = ';'\non_error = 'null-field'\n{job}");
        let job = if to == "csv" { job } else { job.replace("out_delimiter = ';'", "to = 'jsonl'") };
        let outcome = convert(options(&job), format!("n;v\n{rows}").as_bytes());
        outcome.end.unwrap();
        outcome.text
    })
}

#[test]
fn a_typed_value_is_the_same_bare_quoted_and_padded() {
    const NUMBERS: &[&str] = &["120", "-0.50", "0.00012", "12345678.25", "1234567890123456789.1234567890123456789"];
    const MOMENTS: &[&str] =
        &["2024-02-29", "2024-02-29T23:59:50", "1999-12-31 00:10:00.25-01:30", "9999-12-31T23:00:00Z"];
    let cases: [(&str, &[&str]); 14] = [
        ("columns = 'v:int'", NUMBERS),
        ("columns = 'v:float'", NUMBERS),
        ("columns = 'v:decimal(10,2)'", NUMBERS),
        ("columns = 'v:decimal(38,19)'", NUMBERS),
        ("columns = 'v:decimal(9,3)'\ndecimal_mark = ','", &["12,5", "-0,125", "1.234,5", "123456,789"]),
        ("columns = 'v:bool'\nnull = ['n']", &["true", "FALSE", "n", "yes", "0"]),
        ("columns = 'v:date'", MOMENTS),
        ("columns = 'v:time'", &["23:59:59", "01:02:03.250"]),
        ("columns = 'v:timestamp'", MOMENTS),
        ("columns = 'v:timestamptz'", MOMENTS),
        ("columns = 'v:timestamptz'\ntime_zone = 'Europe/Paris'", &["2024-03-31 02:30:00", "2024-06-01T12:00:00+02"]),
        ("columns = 'v:date(d.M.yyyy)'", &["29.02.2024", "31.12.1999"]),
        ("columns = 'v:date(yyyyMMdd)'", &["20240229"]),
        ("columns = 'v:timestamp(MM/dd/yyyy HH:mm[:ss])'", &["02/29/2024 23:59", "12/31/1999 00:00:09"]),
    ];
    let mut random = Rng::with_seed(9);
    for (job, samples) in cases {
        let damaged = |_| {
            let mut value = samples[random.usize(..samples.len())].to_owned();
            for _ in 0..random.usize(..3) {
                let (at, other) = (random.usize(..value.len()), char::from(*random.choice(b"0001239.,-+:Te").unwrap()));
                value.replace_range(at..at + random.usize(..2), &other.to_string().repeat(random.usize(..2)));
                value += if value.is_empty() { "0" } else { "" };
            }
            value
        };
        let values: Vec<_> = (0..1500).map(damaged).collect();
        // No quick parser takes a value with a space before it.
        let expected = converted(values.iter().map(|value| format!(" {value}")), &format!("{job}\nskip_space = false"));
        assert!(expected[1].matches("null").count() < 1400, "{job}");
        assert_eq!(converted(values.iter().cloned(), job), expected, "{job}");
        if !job.contains("null") {
            assert_eq!(converted(values.iter().map(|value| format!("\"{value}\"")), job), expected, "{job}");
        }
    }
}

#[test]
fn east_asian_text_is_decoded_as_its_standard_says() {
    let mut random = Rng::with_seed(9);
    for encoding in [encoding_rs::SHIFT_JIS, encoding_rs::EUC_JP, encoding_rs::GB18030, encoding_rs::BIG5] {
        let mut character = |_| match random.usize(..400) {
            0 => random.char('\u{FF61}'..='\u{FF9F}'),
            1 => random.char('\u{20000}'..='\u{2A6D6}'),
            2..100 => random.alphanumeric(),
            _ => random.char('一'..='龥'),
        };
        let lines = (0..300).map(|_| (0..40).map(&mut character).collect::<String>() + "\n");
        // What the encoding lacks becomes a character reference, which is ASCII.
        let bytes = encoding.encode(&lines.collect::<String>()).0.into_owned();
        let job = format!("sources = ['-']\nencoding = '{}'\ndelimiter = ','\nheader = true", encoding.name());
        assert_eq!(convert(options(&job), &bytes).text, encoding.decode(&bytes).0, "{encoding:?}");
    }
}
