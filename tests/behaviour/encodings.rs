//! Character encodings, decoded on all workers at any chunk size.

use flatwater::ErrorKind;

use crate::harness::{Folder, assert_fails, assert_fails_with_kind, assert_reads};

const TEXT: &str = "a,b\n\"é\r\n😀\",上\n\u{a0d}\u{2c00},\u{220a}\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// Longer than the sample, so that most of it is decoded in pieces.
fn long(text: &str) -> String {
    let (header, rows) = text.split_once('\n').unwrap();
    format!("{header}\n{}", rows.repeat(300_000 / rows.chars().count()))
}

#[test]
fn a_byte_order_mark_decides_whatever_the_option_says() {
    for text in [TEXT.to_owned(), long(TEXT)] {
        let marked = format!("\u{feff}{text}");
        let utf32 = marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
        for input in [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes), utf32, marked.into_bytes()] {
            assert_reads(input, "encoding = 'cp037'\nheader = true", &text);
        }
    }
}

#[test]
fn utf16_with_no_mark_names_the_flag() {
    assert_fails_with_kind(utf16("id,name\n1,2\n", u16::to_be_bytes), "", ErrorKind::BadData, &["--encoding utf-16be"]);
    assert_reads(utf16(TEXT, u16::to_le_bytes), "encoding = 'unicode-le'", TEXT);
}

#[test]
fn a_trail_byte_is_not_a_delimiter() {
    let text = long("a|b\nポ|表ソ\n");
    for name in ["cp932", "Shift_JIS", "euc-jp", "iso-2022-jp", "gb18030"] {
        let encoding = encoding_rs::Encoding::for_label(name.replace("cp932", "sjis").as_bytes()).unwrap();
        assert_reads(encoding.encode(&text).0, &format!("encoding = '{name}'\nout_delimiter = '|'"), &text);
    }
}

#[test]
fn single_byte_encodings_go_by_their_common_names() {
    let pages = [
        ("latin-1", "\u{80}é"),
        ("ascii", "\u{80}é"),
        ("Windows-1252", "€é"),
        ("cp1251", "Ђй"),
        ("cp437", "ÇΘ"),
        ("IBM850", "ÇÚ"),
        ("cp866", "Ащ"),
        ("iso8859_15", "\u{80}é"),
    ];
    for (name, text) in pages {
        assert_reads(
            b"a\nplain text  longer\x80\xE9 than sixteen bytes\n",
            &format!("encoding = '{name}'"),
            &format!("a\nplain text  longer{text} than sixteen bytes\n"),
        );
    }
    for (name, text) in [("cp037", "¢¤Ý"), ("ibm-500", "[¤Ý"), ("1047", "¢¤["), ("cp1140", "¢€Ý")] {
        assert_reads(
            b"\x81\x6B\x82\x15\xF1\x6B\x4A\x9F\xAD\x25",
            &format!("encoding = '{name}'"),
            &format!("a,b\n1,{text}\n"),
        );
    }
    assert_fails_with_kind("a\n", "encoding = 'klingon'", ErrorKind::Usage, &["--encoding", "klingon"]);
}

#[test]
fn an_invalid_byte_is_reported_at_its_place_in_the_file() {
    assert_fails(
        b"a,b\n\xE9,x\xAAy\n",
        "encoding = 'cp1253'",
        "invalid_text",
        &["line 2", "column \"b\"", "offset 7", "\\xAA", "--encoding"],
    );
    assert_fails(b"caf\xE9,b\n1,2\n", "", "invalid_text", &["line 1", "UTF-8", "--encoding"]);
    let (text, lines) = (format!("\u{feff}{}", long("a,b\n😀,é\n")), 300_000 / 4 + 2);
    let input = [utf16(&text, u16::to_le_bytes), b"x\0,\0\x00\xDC\n\0".into()].concat();
    let (line, offset) = (format!("line {lines}"), format!("offset {}", input.len() - 4));
    assert_fails(&input, "", "invalid_text", &[&line, &offset, "UTF-16LE"]);
    assert_fails(&input[..input.len() - 3], "", "invalid_text", &["UTF-16LE"]);
}

#[test]
fn each_file_has_its_own_encoding() {
    let folder = Folder::with(&[("1.csv", utf16("\u{feff}a\né\n", u16::to_le_bytes)), ("2.csv", b"a\n\xE8\n".into())]);
    assert_eq!(folder.run("convert . --encoding latin1").ok(), "a\né\nè\n");
}
