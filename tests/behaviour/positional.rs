//! Fixed-width fields, records with no line ends, and stored numbers.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_reads};

const AB: &str = "widths = [3, 2]\nnames = ['a', 'b']\n";

fn example(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn padding_is_trimmed_and_padding_alone_is_null() {
    assert_reads(" x 12\r\n   3 \n\n     \na,b\"\"\n", AB, "a,b\nx,12\n,3\n\"a,b\",\"\"\"\"\"\"\n");
    assert_reads(" x  1\n", &format!("{AB}align = 'left'"), "a,b\n x, 1\n");
    assert_reads(" x 1 \n   2 \n", &format!("{AB}trim = 'none'"), "a,b\n x ,1 \n,2 \n");
    assert_reads("*x*1*\n***2*\n", &format!("{AB}pad = '*'\nalign = 'left'"), "a,b\n*x,1\n,2\n");
}

#[test]
fn zeros_pad_from_the_left_and_a_number_of_zeros_is_zero() {
    assert_reads("01000\n", "widths = [3, 2]\npad = '0'\ncolumns = 'a,b:int'", "a,b\n10,0\n");
}

#[test]
fn positions_count_from_one_and_may_overlap_or_leave_gaps() {
    assert_reads("abcdefg\n", "widths = '2-3,1-2,5-'", "column_1,column_2,column_3\nbc,ab,efg\n");
    let job = "columns = [{ name = 'x', start = 3, width = 2 }, { name = 'y', width = 1 }, { name = 'z', start = 6 }]";
    assert_reads("abcdefg\n", job, "x,y,z\ncd,e,fg\n");
}

#[test]
fn fields_of_any_width_are_trimmed_alike() {
    let mut random = fastrand::Rng::with_seed(5);
    let widths: Vec<usize> = (1..=50).collect();
    let (mut input, mut expected) = (String::new(), String::new());
    for _ in 0..40 {
        let cell = |&width: &usize| {
            let (start, end) = (random.usize(..=width), random.usize(..=width));
            (0..width)
                .map(|at| {
                    if (start..end).contains(&at) {
                        random.choice("abé  ".chars().collect::<Vec<_>>()).unwrap()
                    } else {
                        ' '
                    }
                })
                .collect()
        };
        let cells: Vec<String> = widths.iter().map(cell).collect();
        input += &(cells.concat() + "\n");
        expected += &(cells.iter().map(|cell| cell.trim()).collect::<Vec<_>>().join(",") + "\n");
    }
    let job = format!("widths = {widths:?}\nout_header = false");
    assert_reads(&input, &job, &expected);
    assert_reads(input.replace('é', "e"), &job, &expected.replace('é', "e"));
    assert_reads(input.replace('\n', ""), &format!("{job}\nrecord_end = 'none'\nwidth_unit = 'chars'"), &expected);
}

#[test]
fn widths_count_characters_bytes_or_utf16_units() {
    for (unit, widths) in [("chars", "1,2"), ("utf16", "2,2"), ("bytes", "4,2")] {
        assert_reads("😀ab\n", &format!("widths = '{widths}'\nwidth_unit = '{unit}'\nout_header = false"), "😀,ab\n");
    }
    let job = "widths = [4, 2]\nwidth_unit = 'bytes'\nout_header = false\n";
    assert_reads(b"\x8C\xC2 x12\n", &format!("{job}encoding = 'shift-jis'\nkeep_lines = ['個']"), "個 x,12\n");
    assert_reads("\u{feff}個 x12\n", &format!("{job}encoding = 'shift-jis'"), "個 x,12\n");
    assert_reads(b"\xFF\xFEa\0b\0c\0\n\0", job, "ab,c\n");
}

#[test]
fn a_cut_through_a_character_is_an_error() {
    let job = format!("{AB}width_unit = 'bytes'\n");
    assert_fails("abc12\nabé2\n", &job, "cut_character", &["line 2", "column \"a\"", "--width-unit"]);
    assert_fails(b"ab\x8C\xC22\n", &format!("{job}encoding = 'shift-jis'"), "cut_character", &["shift-jis"]);
    assert_fails("abé2", &format!("{AB}record_length = 5"), "cut_character", &["record 1"]);
    assert_fails(b"abc\xFF2\n", AB, "invalid_text", &["UTF-8", "column \"b\""]);
}

#[test]
fn short_and_long_lines_are_errors_unless_allowed() {
    assert_fails("abc12\nabc1\n", AB, "too_few_fields", &["line 2", "4", "5", "--allow-short-rows"]);
    assert_fails("abc12  \nabc123\n", AB, "too_many_fields", &["line 2", "5", "--ignore-extra-columns"]);
    assert_reads("abc1\nab\n", &format!("{AB}allow_short_rows = true"), "a,b\nabc,1\nab,\n");
    assert_fails(
        "abc1\n",
        &format!("{AB}allow_short_rows = true\ncolumns = 'b:implied(2,1)'"),
        "bad_value",
        &["line 1", "\"b\""],
    );
    assert_reads("abc123\n", &format!("{AB}ignore_extra_columns = true"), "a,b\nabc,12\n");
    assert_reads("abc123\n", &format!("{AB}keep_extra_columns = true"), "a,b,column_3\nabc,12,3\n");
}

#[test]
fn the_layout_options_apply() {
    let job = "widths = [5, 3]\nskip_lines = 1\nheader = true\nfooter_match = '^END (?<rows>\\d+)'\ndrop_lines = ['^#']
               add = ['line', 'row']\ncolumns = 'qty:int'\non_error = 'skip-row'";
    let summary = assert_reads(
        "Title\nname qty\nbolt  07\n#\nnut   x \npin    1\nEND 4\n",
        job,
        "name,qty,line,row\nbolt,7,3,1\npin,1,6,2\n",
    );
    assert_eq!((summary.rows_read, summary.rows_rejected, summary.rows_filtered), (4, 1, 1));
    assert_reads("abc\n12\ndef\n34\n", &format!("{AB}wrapped_lines = 1"), "a,b\nabc,12\ndef,34\n");
    let job = format!("{AB}record_length = 5\nskip_lines = 1\nfooter_lines = 1\nstop_at = ['^zzz']\nadd = ['line']");
    assert_reads("titleabc12def34total", &job, "a,b,line\nabc,12,2\ndef,34,3\n");
}

#[test]
fn records_of_one_length_may_have_line_ends_after_all() {
    let job = format!("{AB}record_length = 5");
    for input in ["abc12def34", "abc12def34\r\n", "abc12def34\x1A", "abc12\ndef34\n", "abc12\r\ndef34"] {
        assert_reads(input, &job, "a,b\nabc,12\ndef,34\n");
    }
    assert_reads("A LONG TITLE\nabc12\n", &format!("{job}\nskip_lines = 1"), "a,b\nabc,12\n");
    assert_fails("A LONG TITLE\nabc12\ndef34\n", &job, "too_many_fields", &["line 1"]);
    assert_reads("a\nc12", &format!("{AB}record_end = 'none'"), "a,b\n\"a\nc\",12\n");
    assert_fails("abc12de", &job, "short_record", &["record 2", "2", "5"]);
    assert_eq!(assert_reads("abc12de", &format!("{job}\non_error = 'skip-row'"), "a,b\nabc,12\n").rows_rejected, 1);
}

#[test]
fn length_prefixes_are_read_in_blocks_or_not() {
    let (mut plain, mut exclusive, mut blocked, mut expected) = (Vec::new(), Vec::new(), Vec::new(), String::new());
    let prefixed =
        |bytes: &[u8], own: usize| [&((bytes.len() + own) as u16).to_be_bytes(), &[0, 0][..], bytes].concat();
    for block in 0..20 {
        let records: Vec<_> = (0..block % 4).map(|n| format!("{block:02}{}", "x".repeat(block * n + 1))).collect();
        let joined = |own| records.iter().flat_map(|record| prefixed(record.as_bytes(), own)).collect::<Vec<_>>();
        plain.extend(joined(4));
        exclusive.extend(joined(0));
        blocked.extend(prefixed(&joined(4), 4));
        expected.extend(records.iter().map(|record| format!("{},{}\n", &record[..2], &record[2..])));
    }
    let job = |kind| format!("widths = '2,*'\nlength_prefix = '{kind}'\nout_header = false\non_error = 'skip-row'");
    for (input, kind) in [(&plain, "rdw"), (&exclusive, "rdw-exclusive"), (&blocked, "bdw")] {
        assert_reads(input, &job(kind), &expected);
    }
    assert_fails(
        [&plain[..], b"\0\x09\x01\0abcde"].concat(),
        &job("rdw"),
        "bad_prefix",
        &["record 31", "00, 09, 01, 00"],
    );
    assert_fails(b"\0\x07\0\0abc\0\x04\0\0", "widths = [3]\nlength_prefix = 'rdw'", "too_few_fields", &["record 2"]);
    assert_fails(&blocked[..blocked.len() - 2], &job("bdw"), "bad_prefix", &["20", "2"]);
}

#[test]
fn stored_numbers_have_signs_and_implied_decimals() {
    let job = |width, column: &str| {
        format!(
            "record_length = {width}\nwidths = [{width}]\ncolumns = 'n:{column}'\nout_header = false\ndecimal_mark = ','"
        )
    };
    assert_reads(b"\x12\x3C\x00\x1D\x99\x9F\x40\x40\0\0", &job(2, "packed(3,1)"), "12.3\n-0.1\n99.9\n\n\n");
    assert_reads(b"\xFF\xFE\x01\x00", &job(2, "binary"), "-2\n256\n");
    assert_reads(b"\xFF\xFE\x01\x00", &job(2, "unsigned-le(5,2)"), "652.79\n0.01\n");
    assert_reads("12{12}J2312y123-12", &job(3, "zoned(3,2)"), "1.20\n-1.20\n-1.23\n-1.29\n1.23\n-0.12\n");
    assert_reads(
        [[0x99; 15].as_slice(), &[0x9D]].concat(),
        &job(16, "packed(31,2)"),
        &format!("-{}.99\n", "9".repeat(29)),
    );
    assert_reads("n\n0012550\n-5\n", "columns = 'n:implied(9,2)'", "n\n125.50\n-0.05\n");
    assert_fails("n\n1.5\n", "columns = 'n:implied(9,2)'", "bad_value", &["line 2, column \"n\"", "1.5"]);
}

#[test]
fn a_bad_packed_digit_is_a_bad_value() {
    let (input, job) =
        (b"a\x12\x3Cb\x1A\x3C", "record_length = 3\nwidths = [1, 2]\ncolumns = 'id,n:packed'\nencoding = 'latin-1'\n");
    assert_fails(input, job, "bad_value", &["X'1A3C'", "record 2", "column \"n\"", "b\\x1A<"]);
    assert_reads(input, &format!("{job}on_error = 'null-field'"), "id,n\na,123\nb,\n");
    assert_reads(input, &format!("{job}select = ['id']"), "id\na\nb\n");
}

#[test]
fn options_that_have_no_meaning_are_refused_by_name() {
    for (job, facts) in [
        ("widths = [1]\ndelimiter = ';'", &["--delimiter"][..]),
        ("record_length = 3", &["--record-length", "--widths"]),
        ("widths = [4]\nrecord_length = 3", &["4", "--record-length", "3"]),
        ("widths = [4]\ncolumns = 'n:packed'", &["--record-length", "--length-prefix"]),
        ("widths = [1, 1]\nnames = ['a']", &["2", "1"]),
        ("widths = [1]\nrecord_length = 900000000", &["--max-record-size"]),
        ("columns = [{ name = 'a', start = 0 }]", &["1"]),
    ] {
        assert_fails_with_kind("abcd\n", job, ErrorKind::Usage, facts);
    }
}

const ALIGNED: &str = "name          town       qty\nAnna Berg     Köln         7\nCarl Dunn     New York  1200\n";

#[test]
fn widths_are_sniffed_from_aligned_blanks() {
    let expected = "name,town,qty\nAnna Berg,Köln,7\nCarl Dunn,New York,1200\n";
    assert_reads(ALIGNED, "widths = 'auto'", expected);
    let folder = Folder::with(&[("in.txt", ALIGNED)]);
    folder.write("job.toml", folder.run("sniff in.txt").ok());
    assert_eq!(folder.run("convert --job job.toml").ok(), expected);
    assert_reads("id  note\n1   x\n2\n3   long note\n", "widths = 'auto'", "id,note\n1,x\n2,\n3,long note\n");
    let late = format!("{}abcdefgh\n", "ab   12\n".repeat(1200));
    assert_fails(late, "widths = 'auto'", "bad_widths", &["line 1201", "--widths"]);
}

#[test]
fn a_dictionary_is_a_schema() {
    let folder = Folder::with(&[
        (
            "fixed.dic",
            b"Type:fixed:latin1\r\nUnits:(5-7)\r\nR\xE9gion:info(1-4)[Units] extra\r\nFirst:key(1)\r\n".as_slice(),
        ),
        ("variable.dic", b"Type:variable(;)\nRegion:key\nUnits:\n"),
        ("bad.dic", b"Type:fixed\nRegion:key\n"),
        ("fixed.txt", b"East012\n"),
        ("variable.txt", b"East;12\n"),
    ]);
    assert_eq!(
        folder.run("convert fixed.txt --schema fixed.dic --columns Units:int").ok(),
        "Units,Région,First\n12,East,E\n"
    );
    assert_eq!(folder.run("convert variable.txt --schema variable.dic").ok(), "Region,Units\nEast,12\n");
    folder.run("convert fixed.txt --schema bad.dic").fails(2, &["2"]);
}

#[test]
fn the_ebcdic_example_is_read() {
    let expected = "id,name,price,on_hand,bin,counted\n000417,HEX BOLT M8,0.35,1200,13,2026-12-30\n\
                    000982,CAFÉ TABLE,129.50,-2,2570,2027-01-02\n001005,REFUND,-5.00,0,-1,\n";
    assert_reads(example("stock.dat"), str::from_utf8(&example("stock.toml")).unwrap(), expected);
}

#[test]
fn the_nacha_example_splits_by_type_with_or_without_line_ends() {
    let lines = example("payroll.ach");
    let joined: Vec<u8> = lines.iter().copied().filter(|&byte| byte != b'\n').collect();
    let folder = Folder::with(&[("job.toml", example("nacha.toml")), ("a.ach", lines), ("b.ach", joined)]);
    folder.run("split --job job.toml a.ach -o a/{record_type}.csv").ok();
    folder.run("split --job job.toml b.ach -o b/{record_type}.csv").ok();
    let files = folder.files("a");
    assert_eq!(files, folder.files("b"));
    let rows = |kind: &str| files[&format!("{kind}.csv")].lines().skip(1).collect::<Vec<_>>();
    assert!(rows("entry")[2].starts_with("2,EXAMPLE SHOP,PPD,2027-01-04,22,12345678,0,445566,70.00,,SAMPLE PAYEE C"));
    assert_eq!(
        rows("file_control")[0].split(',').nth(2).unwrap(),
        (rows("entry").len() + rows("addenda").len()).to_string()
    );
}
