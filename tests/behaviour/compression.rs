//! Every codec, and zip.

use std::io::{Cursor, Write};

use async_compression::futures::bufread as encoders;
use flatwater::ErrorKind;
use futures::AsyncReadExt;
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::harness::{Folder, Run, assert_fails_with_kind, assert_mentions, assert_reads, block_on, table};
use crate::server::Server;

fn all(mut encoder: impl futures::AsyncRead + Unpin) -> Vec<u8> {
    let mut packed = Vec::new();
    block_on(encoder.read_to_end(&mut packed)).unwrap();
    packed
}

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    all(encoders::GzipEncoder::with_quality(text.as_ref(), async_compression::Level::Fastest))
}

fn with_length(block: Vec<u8>) -> Vec<u8> {
    [&(block.len() as u32).to_be_bytes()[..], &block].concat()
}

fn hadoop(text: &[u8], pack: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let blocks = text.chunks(70_000).flat_map(|block| with_length(pack(block)));
    (text.len() as u32).to_be_bytes().into_iter().chain(blocks).collect()
}

fn snappy(block: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(block).unwrap()
}

type Pack = fn(&[u8]) -> Vec<u8>;

/// Each with the name that it needs, if its first bytes do not tell.
const CODECS: [(&str, Pack); 10] = [
    ("gzip.csv", |text| gzip(text)),
    ("zstd.csv", |text| all(encoders::ZstdEncoder::new(text))),
    ("bzip2.gz", |text| all(encoders::BzEncoder::new(text))),
    ("xz.csv", |text| all(encoders::XzEncoder::new(text))),
    ("lz4.csv", |text| all(encoders::Lz4Encoder::new(text))),
    ("zlib.deflate", |text| all(encoders::ZlibEncoder::with_quality(text, async_compression::Level::Precise(3)))),
    ("framed.csv", |text| all(futures::io::AllowStdIo::new(snap::read::FrameEncoder::new(text)))),
    ("java.csv", |text| [&b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01"[..], &with_length(snappy(text))].concat()),
    ("hadoop.snappy", |text| hadoop(text, snappy)),
    ("hadoop.LZ4", |text| hadoop(text, lz4_flex::block::compress)),
];

#[test]
fn every_member_of_every_codec_is_read_and_a_cut_one_is_an_error() {
    let text = table(4000, 5);
    let (first, second) = text.as_bytes().split_at(100_001);
    for (name, pack) in CODECS {
        let packed = [pack(first), pack(second)].concat();
        let folder = Folder::with(&[(name, &packed)]);
        assert!(folder.run(&format!("convert {name} --chunk-size 9999")).ok() == text, "{name}");
        for missing in [1, 5, pack(second).len() / 2] {
            folder.write(name, &packed[..packed.len() - missing]);
            let run = folder.run(&format!("convert {name} -o out.csv --rejects -"));
            assert_mentions(&run.stdout, &[",unreadable_file,"]);
            run.fails(1, &[name]);
            assert_eq!(folder.entries(), [name]);
        }
    }
}

#[test]
fn content_beats_the_name_and_the_option_beats_both() {
    let folder =
        Folder::with(&[("plain.csv.gz", &b"a\n1\n"[..]), ("plain.zip", b"a\n2\n"), ("twice", &gzip(gzip("a\n3\n")))]);
    assert_eq!(folder.run("convert .").ok(), "a\n1\n2\n3\n");
    assert_eq!(Run::of(&mut folder.command("count - --compression snappy"), &hadoop(b"a\n1\n", snappy)).ok(), "1\n");
    folder.run_json("count twice --compression none --delimiter ,").fails_with_code(1, "invalid_text", &["twice"]);
}

#[test]
fn padding_is_no_damage_but_a_bad_checksum_or_trailing_text_is() {
    let mut packed = gzip("a,b\n1,2\n");
    assert_reads([&packed[..], &[0; 700]].concat(), "", "a,b\n1,2\n");
    assert_fails_with_kind([&packed[..], b"3,4 and more rows\n"].concat(), "", ErrorKind::BadData, &["in.csv", "gzip"]);
    let crc = packed.len() - 8;
    packed[crc] ^= 1;
    assert_fails_with_kind(packed, "", ErrorKind::BadData, &["in.csv", "gzip"]);
}

#[test]
fn a_window_beyond_the_budget_is_refused() {
    // A zstd frame that asks for 64 MiB, and holds one raw block.
    let folder = Folder::with(&[("in.zst", b"\x28\xB5\x2F\xFD\x00\x80\x21\x00\x00a\n1\n")]);
    folder.run("count in.zst --memory 64MiB").fails(2, &["in.zst", "--memory"]);
    assert_eq!(folder.run("count in.zst --memory 256MiB").ok(), "1\n");
}

#[test]
fn many_compressed_files_keep_their_order_on_any_number_of_threads() {
    let texts: Vec<String> = (0..30).map(|n| table(n * n * 11, n + 1)).collect();
    let folder = Folder::empty();
    texts.iter().enumerate().for_each(|(n, text)| folder.write(&format!("{n:02}.gz"), gzip(text)));
    let expected: String = texts.iter().map(|text| text.split_once('\n').unwrap().1).collect();
    for flags in ["--threads 1", "--threads 5", "--threads 5 --memory 48MiB --limit 999999"] {
        assert!(folder.run(&format!("convert . --no-out-header {flags}")).ok() == expected, "{flags}");
    }
}

fn zip(members: &[(&str, &[u8])], options: SimpleFileOptions) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        writer.start_file(*name, options).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn stored() -> SimpleFileOptions {
    SimpleFileOptions::default().compression_method(CompressionMethod::Stored)
}

#[test]
fn each_member_of_a_zip_is_a_file_wherever_the_zip_comes_from() {
    let inner = zip(&[("in.csv", b"n\n4\n")], stored());
    let members: [(&str, &[u8]); 5] = [
        ("z.csv", b"n\n1"),
        ("d/a.csv.gz", &gzip("n\n2\n")),
        ("__MACOSX/d/._a.csv", b"\0"),
        ("d/b.CSV", b"n\n3\n"),
        ("inner.zip", &inner),
    ];
    let packed =
        zip(&members, SimpleFileOptions::default().compression_method(CompressionMethod::Deflated).large_file(true));
    let server = Server::with(&[("x.zip", &packed), ("listed/x.dat", &packed)]);
    server.folder.write("x.ZIP", &packed);
    server.folder.write("listed/x.csv", &packed);
    for source in ["x.ZIP", "listed", "-", "s3://b/x.zip", "s3://b/*.zip", "s3://b/listed", "URL/x.zip"] {
        let run = |flags| Run::of(&mut server.command(&format!("convert {source} {flags}")), &packed);
        assert_eq!(run("").ok(), "n\n1\n2\n3\n4\n", "{source}");
        assert_eq!(run("--member *.CSV --add base_name").ok(), "n,base_name\n3,b.CSV\n", "{source}");
        run("--member e/*").fails(2, &["--member", "z.csv"]);
    }
    assert_eq!(server.run("ls x.ZIP --member d/*").ok(), "x.ZIP!d/a.csv.gz\nx.ZIP!d/b.CSV\n");
}

#[test]
fn deflate64_is_read() {
    // With no long match in it, a deflate stream is a deflate64 one too.
    let mut packed =
        zip(&[("a.csv", b"n\n1\n2\n")], SimpleFileOptions::default().compression_method(CompressionMethod::Deflated));
    let directory = packed.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    (packed[8], packed[directory + 10]) = (9, 9);
    assert_reads(packed, "", "n\n1\n2\n");
}

#[test]
fn a_damaged_zip_is_an_error() {
    let packed = zip(&[("a.csv", b"n\n1\n")], stored());
    assert_fails_with_kind(&packed[..packed.len() - 9], "", ErrorKind::BadData, &["in.csv", "zip"]);
    let at = packed.windows(3).position(|bytes| bytes == b"n\n1").unwrap() + 2;
    assert_fails_with_kind(
        [&packed[..at], b"2", &packed[at + 1..]].concat(),
        "",
        ErrorKind::BadData,
        &["in.csv!a.csv"],
    );
}

#[test]
fn one_member_of_a_zip_in_a_bucket_is_read_without_the_rest() {
    let (filler, wanted) = (vec![b'x'; 6 << 20], table(20_000, 5));
    let server =
        Server::with(&[("x.zip", zip(&[("a", &filler), ("b.csv", wanted.as_bytes()), ("c", &filler)], stored()))]);
    for source in ["x.zip", "*.zip"] {
        assert_eq!(server.run(&format!("count s3://b/{source} --member b.csv")).ok(), "20000\n");
        assert!(std::mem::take(&mut server.bucket().bytes_sent) < wanted.len() + (400 << 10));
    }
}

#[test]
fn a_union_fetches_only_the_start_of_each_object_twice() {
    let (large, packed) = (table(40_000, 5), gzip(table(9000, 5)));
    let server = Server::with(&[("d/1.csv", large.as_bytes()), ("d/2.gz", &packed), ("d/3.csv", b"extra\nx\n")]);
    assert_eq!(server.run("count s3://b/d --union").ok(), "49001\n");
    assert!(server.bucket().bytes_sent < large.len() + (1 << 20));
    assert_eq!(server.run("count s3://b/d --union --block-size 3000 --limit 5").ok(), "5\n");
}
