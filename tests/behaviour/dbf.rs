//! DBF tables, which the tests build byte by byte.

use std::io::Write;

use crate::harness::{Folder, assert_fails, assert_reads, read};

/// A name, a type, a length, the decimals and the flags.
type Field = (&'static str, u8, u8, u8, u8);

fn table(version: u8, driver: u8, fields: &[Field], records: &[&[u8]]) -> Vec<u8> {
    let (start, size, code, length) = match version {
        0x02 => (8, 16, 11, 12),
        0x8C => (68, 48, 32, 33),
        _ => (32, 32, 11, 16),
    };
    let mut bytes = vec![0; start];
    for &(name, kind, width, decimals, flags) in fields {
        let mut entry = name.as_bytes().to_vec();
        entry.resize(size + 3, 0);
        (entry[code], entry[length], entry[length + if version == 2 { 3 } else { 1 }], entry[18]) =
            (kind, width, decimals, flags);
        bytes.extend(&entry[..size]);
    }
    bytes.push(0x0D);
    let record_length = (1 + fields.iter().map(|field| u16::from(field.2)).sum::<u16>()).to_le_bytes();
    bytes[0] = version;
    if version == 0x02 {
        bytes.resize(521, 0);
        (bytes[1], bytes[6]) = (records.len() as u8, record_length[0]);
    } else {
        let counts =
            [&(records.len() as u32).to_le_bytes()[..], &(bytes.len() as u16).to_le_bytes(), &record_length].concat();
        bytes[4..12].copy_from_slice(&counts);
        bytes[29] = driver;
    }
    [&bytes, &records.concat(), b"\x1A".as_slice()].concat()
}

const PLAIN: [Field; 4] =
    [("NAME", b'C', 5, 0, 0), ("PRICE", b'N', 6, 2, 0), ("DAY", b'D', 8, 0, 0), ("OK", b'L', 1, 0, 0)];
const RECORDS: [&[u8]; 4] =
    [b"  a,b    1.520250301y", b"*gone   1.0020250301T", b" \x82    -12,25        ?", b"      ******00000000F"];
const ROWS: &str = "NAME,PRICE,DAY,OK\n\" a,b\",1.50,2025-03-01,true\né,-12.25,,\n,,,false\n";

fn plain() -> Vec<u8> {
    table(0x03, 0x01, &PLAIN, &RECORDS)
}

#[test]
fn a_table_is_known_by_its_content_and_typed_from_its_header() {
    let summary = assert_reads(plain(), "decimal_mark = ','\ndate_mask = 'd/M/yyyy'", ROWS);
    assert_eq!((summary.rows_filtered, summary.dialects[0].format), (1, "dbf"));
    assert_eq!(summary.notes.len(), 1);
    assert!(read(table(0x03, 0x01, &PLAIN, &RECORDS[..3]), "").end.unwrap().notes.is_empty());
    assert_reads(
        plain(),
        "to = 'jsonl'\nlimit = 1",
        "{\"NAME\":\" a,b\",\"PRICE\":1.50,\"DAY\":\"2025-03-01\",\"OK\":true}\n",
    );
    assert_reads(plain(), "all_text = true\nselect = ['price']\nlimit = 1", "PRICE\n1.5\n");
    assert_reads(table(0x02, 0, &[("A", b'C', 2, 0, 0), ("N", b'N', 3, 0, 0)], &[b" ab 12"]), "", "A,N\nab,12\n");
}

#[test]
fn foxpro_has_binary_types_and_null_flags() {
    let fields = [
        ("I", b'I', 4, 0, 2),
        ("Y", b'Y', 8, 4, 0),
        ("B", b'B', 8, 0, 0),
        ("T", b'T', 8, 0, 0),
        ("V", b'V', 4, 0, 2),
        ("_NullFlags", b'0', 1, 0, 5),
    ];
    let record = |text: &[u8], flags: u8| {
        let numbers = [
            &(-7_i32).to_le_bytes()[..],
            &(-12_345_i64).to_le_bytes(),
            &0.1_f64.to_le_bytes(),
            &2_440_588_u32.to_le_bytes(),
            &1500_u32.to_le_bytes(),
        ];
        [b" ", &numbers.concat()[..], text, &[flags]].concat()
    };
    let input =
        table(0x30, 0x03, &fields, &[&record(b"full", 0), &record(b"a \0\x02", 0b011), &record(b"gone", 0b100)]);
    let rest = "-1.2345,0.1,1970-01-01T00:00:01.5";
    assert_reads(input, "", &format!("I,Y,B,T,V\n-7,{rest},full\n,{rest},a \n-7,{rest},\n"));
}

#[test]
fn dbase_7_flips_the_signs_of_its_numbers() {
    let fields = [("A long field name", b'+', 4, 0, 0), ("O", b'O', 8, 0, 0), ("AT", b'@', 8, 0, 0)];
    let record = [
        b" \x7F\xFF\xFF\xFE",
        &(!(-2.5_f64).to_bits()).to_be_bytes()[..],
        &(719_163.0 * 86_400_000.0_f64).to_be_bytes(),
    ]
    .concat();
    let empty = [b" ".as_slice(), &[0; 20]].concat();
    assert_reads(
        table(0x8C, 0, &fields, &[&record, &empty]),
        "",
        "A long field name,O,AT\n-2,-2.5,1970-01-01T00:00:00\n,,\n",
    );
}

#[test]
fn a_header_that_disagrees_with_the_file_is_an_error() {
    let with = |at: usize, bytes: &[u8]| [&plain()[..at], bytes, &plain()[at + bytes.len()..]].concat();
    assert_fails(with(4, &[0xFF; 4]), "", "wrong_count", &["4294967295", "4"]);
    assert_fails(with(4, &[3]), "", "wrong_count", &["3", "4"]);
    assert_fails(&plain()[..plain().len() - 5], "", "wrong_count", &["4", "3"]);
    assert_reads([plain(), vec![b'x'; 100]].concat(), "", ROWS);
    for (damaged, facts) in [
        (with(10, &[9]), &["t.dbf", "21", "9"][..]),
        (with(8, &[0xFF; 2]), &["t.dbf", "65535"]),
        (with(43, b"Z"), &["t.dbf", "NAME", "Z"]),
    ] {
        Folder::with(&[("t.dbf", damaged)]).run_json("count t.dbf").fails_with_code(1, "bad_header", facts);
    }
    assert_fails(with(173, b"NotAYear"), "", "bad_value", &["record 1", "column \"DAY\"", "--all-text"]);
}

#[test]
fn the_option_beats_a_cpg_file_which_beats_the_header() {
    let folder = Folder::with(&[("t.DBF", plain())]);
    let name =
        |more: &str| folder.run(&format!("convert t.DBF --select NAME {more}")).ok().lines().nth(2).unwrap().to_owned();
    assert_eq!(name(""), "é");
    folder.write("t.CPG", "866\r\n");
    assert_eq!((name(""), name("--encoding cp895")), ("В".into(), "é".into()));
    folder.write("t.CPG", "UTF-8");
    folder.run_json("convert t.DBF").fails_with_code(1, "invalid_text", &["line 3", "column \"NAME\"", "--encoding"]);
}

#[test]
fn the_types_of_several_tables_are_widened() {
    let one = |kind, decimals, value: &[u8]| table(0x03, 0, &[("N", kind, 5, decimals, 0)], &[value]);
    let folder = Folder::with(&[
        ("in/a.dbf", one(b'N', 0, b"    12")),
        ("in/b.dbf", one(b'N', 3, b" 1.234")),
        ("c.dbf", one(b'C', 0, b" 007  ")),
    ]);
    assert_eq!(folder.run("convert in/*.dbf").ok(), "N\n12.000\n1.234\n");
    assert_eq!(folder.run("convert in/a.dbf c.dbf").ok(), "N\n12\n007\n");
    folder.run("convert in -o out.csv").ok();
    assert_eq!(folder.read("out.csv"), "N\n12.000\n1.234\n");
    assert_eq!(folder.run("count in --on-error skip-file").ok(), "2\n");
    folder.run_json("convert in").fails_with_code(1, "other_types", &["b.dbf", "decimal(8,3)", "int", "--union"]);
}

/// A table whose one field, `N`, is 5 bytes wide.
pub fn build_numeric_table(decimals: u8, value: &str) -> Vec<u8> {
    table(0x03, 0, &[("N", b'N', 5, decimals, 0)], &[format!(" {value:>5}").as_bytes()])
}

const MEMO_ROWS: &str = "ID,NOTE\n1,\"two\r\nlines \"\n2,\n3,é\n";

/// A table and its memo file, in each of three formats.
pub fn with_memos() -> [(&'static str, Vec<u8>, Vec<u8>); 3] {
    let blocks = |head: &[u8], size: usize, memo: &dyn Fn(&[u8]) -> Vec<u8>| {
        let padded = |mut bytes: Vec<u8>, size| (bytes.resize(size, 0), bytes).1;
        [padded(head.to_vec(), 512), padded(memo(b"two\r\nlines "), size), memo(b"\x82")].concat()
    };
    let by_text = |version, first: usize| {
        let records =
            [format!(" 1{first:10}"), format!(" 2{:10}", ""), "*9 999999999".into(), format!(" 3{:10}", first + 1)];
        table(version, 1, &[("ID", b'N', 1, 0, 0), ("NOTE", b'M', 10, 0, 0)], &records.each_ref().map(String::as_bytes))
    };
    let fox = table(
        0x30,
        1,
        &[("ID", b'N', 1, 0, 0), ("NOTE", b'M', 4, 0, 0)],
        &[b" 1\x08\0\0\0", b" 2\0\0\0\0", b" 3\x09\0\0\0"],
    );
    let fourth_head = [[0; 20].as_slice(), &[128, 0]].concat();
    [
        ("dbt", by_text(0x83, 1), blocks(&[], 512, &|memo| [memo, b"\x1A\x1A"].concat())),
        (
            "DBT",
            by_text(0x8B, 4),
            blocks(&fourth_head, 128, &|memo| {
                [b"\xFF\xFF\x08\0", &(memo.len() as u32 + 8).to_le_bytes(), memo].concat()
            }),
        ),
        (
            "fpt",
            fox,
            blocks(&[0, 0, 0, 0, 0, 0, 0, 64], 64, &|memo| {
                [b"\0\0\0\x01", &(memo.len() as u32).to_be_bytes(), memo].concat()
            }),
        ),
    ]
}

#[test]
fn memos_are_found_beside_a_table_in_a_folder_or_a_zip() {
    for (extension, table, memos) in with_memos() {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let files = [(format!("in/t.{extension}"), &memos), ("in/t.dbf".into(), &table), ("in/t.shp".into(), &table)];
        let folder = Folder::empty();
        for (name, bytes) in files {
            zip.start_file(&name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(bytes).unwrap();
            folder.write(&name, bytes);
        }
        folder.write("t.zip", zip.finish().unwrap().into_inner());
        for source in ["in/t.dbf", "in --chunk-size 7", "in/*", "t.zip", "- < t.zip"] {
            assert_eq!(folder.shell(&format!("$0 convert {source}")).ok(), MEMO_ROWS, "{extension} {source}");
        }
        assert_eq!(folder.shell("gzip -r in && $0 convert in").ok(), MEMO_ROWS);
    }
}

#[test]
fn memos_are_found_beside_a_table_in_a_bucket() {
    let [_, _, (_, table, memos)] = with_memos();
    let server = crate::server::Server::with(&[("data/t.dbf", table), ("data/t.FPT", memos)]);
    assert_eq!(server.run("convert s3://b/data/").ok(), MEMO_ROWS);
    assert_eq!(server.run("convert URL/data/t.dbf").ok(), MEMO_ROWS);
}

#[test]
fn a_missing_or_damaged_memo_is_an_error_if_it_is_wanted() {
    for (extension, table, memos) in with_memos() {
        let folder = Folder::with(&[("t.dbf", table)]);
        let memo_name = format!("t.{}", extension.to_lowercase());
        folder.run_json("count t.dbf").fails_with_code(1, "missing_memo", &[&memo_name, "--drop", "NOTE"]);
        assert_eq!(folder.run("convert t.dbf --drop NOTE").ok(), "ID\n1\n2\n3\n");
        folder.write(&format!("t.{extension}"), &memos[..memos.len() - 2]);
        folder.run_json("count t.dbf").fails_with_code(1, "bad_memo", &["column \"NOTE\""]);
        folder.run_json("count t.dbf --max-record-size 25").fails_with_code(
            1,
            "bad_memo",
            &["line 1", "25", "--max-record-size"],
        );
    }
}
