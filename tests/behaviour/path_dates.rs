//! Dates in the path template of a split.

use crate::harness::Folder;

#[track_caller]
fn assert_splits_to(value: &str, flags: &str, expected_day: &str) {
    let directory = Folder::with(&[("in.csv", format!("at,n\n{value},1\n"))]);
    directory.run(&format!("split in.csv -o out/{{at:yyyy-MM-dd}}.csv {flags}")).ok();
    let names: Vec<_> = directory.files("out").into_keys().collect();
    assert_eq!(names, [format!("{expected_day}.csv")], "{value} {flags}");
}

#[test]
fn accepts_inferred_formats_and_nanoseconds() {
    for value in [
        "25.03.2026",
        "25/03/2026",
        "3/25/2026 2:05:00 PM",
        "25-Mar-2026",
        "\"Mar 25, 2026\"",
        "2026-03-25 23:59:59.999999999",
        "2026-03-25T10:00:00.1234567+02:00",
    ] {
        assert_splits_to(value, "", "2026-03-25");
        assert_splits_to(value, "--infer", "2026-03-25");
    }
}

#[test]
fn takes_the_day_in_the_given_time_zone() {
    for flags in ["", "--infer", "--columns at:timestamptz"] {
        for (value, zone, expected_day) in [
            ("2026-03-31T23:30:00Z", "Asia/Tokyo", "2026-04-01"),
            ("2026-04-01T02:00:00+00:00", "America/Denver", "2026-03-31"),
            ("2026-03-31T23:30:00", "America/Denver", "2026-03-31"),
            ("2026-04-01T00:30:00", "Asia/Tokyo", "2026-04-01"),
        ] {
            assert_splits_to(value, &format!("--time-zone {zone} {flags}"), expected_day);
        }
    }
    assert_splits_to("2026-03-31T23:30:00.123456789Z", "--time-zone Asia/Tokyo", "2026-04-01");
}
