//! Opens a file: unwraps its compression, learns its encoding, and sniffs its start.

use std::io::BufReader;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::beside::{Archive, Neighbours};
use super::expansion::ExpansionEstimator;
use super::manifest::Promise;
use super::shards::Slicing;
use super::sources::{Tag, choose_members};
use crate::decode::{self, Codec, Encoding, LARGE_WINDOW_FROM, Measure, Recoded, Stream, TextReader};
use crate::error::{Error, Result};
use crate::options::{Compression, Framing, LengthPrefix, Reading, WidthUnit, spelling};
use crate::records::{
    self, FirstFileLayout, Frame, Hints, Position, Profile, Relay, Rules, SAMPLE_BYTES, Unblocked, place,
};
use crate::storage::{DiskFile, Entry, Failures, MemberFilter, RawFile, SourceFile};

/// A gzip in a zip in a gzip is as deep as real files go, and a file can be made that unpacks to itself.
const MAX_LAYERS: usize = 4;

/// All that is known about a file before its rows are read.
pub(super) struct OpenFile {
    pub source: SourceFile,
    pub promise: Option<Arc<Promise>>,
    pub compression: Vec<&'static str>,
    pub encoding: Encoding,
    pub profile: Profile,
    /// Where its first record is, for errors about its columns, and where its rows start.
    pub header_place: crate::error::Place,
    pub origin: Position,
    /// Set if it could be cut into shards.
    pub slicing: Option<Slicing>,
    /// Whether only a part of it is read, which ends before the file does.
    pub ends_early: bool,
    /// Whether it is a part of the file in which a plan found the proof of its inferred marks.
    pub has_proven_marks: bool,
    /// How many times smaller than usual its chunks are, because its values outgrow its records.
    pub expansion: ExpansionEstimator,
    /// The local file that it is, or is part of.
    pub disk: Option<Arc<DiskFile>>,
    /// How many of its stored bytes have gone to its decompressor, if it has one.
    pub taken: Arc<AtomicU64>,
    /// Set when no more of it is wanted.
    pub is_abandoned: AtomicBool,
}

/// The rows of an open file, in this order.
pub(super) struct Body {
    /// Text that has been decoded already.
    pub text: Bytes,
    pub rest: Rest,
}

pub(super) enum Rest {
    Nothing,
    /// Bytes that need no decoding yet, which workers read themselves.
    Disk(Range<u64>),
    /// Bytes in this encoding.
    Stream(Stream, Encoding),
}

pub(super) enum Opened {
    File(Arc<OpenFile>, Body),
    /// A zip that was not known for one when it was listed. `None` stands for a member that is passed over.
    Archive(Vec<Option<(SourceFile, RawFile, Tag)>>, Vec<&'static str>),
}

/// What the start of a file has shown.
struct Start {
    profile: Profile,
    encoding: Encoding,
    header_place: crate::error::Place,
    origin: Position,
    slicing: Option<Slicing>,
    body: Body,
}

pub(super) struct Opener {
    pub rules: Rules,
    /// `None` unless the job skips bad files.
    pub failures: Option<Arc<Failures>>,
    /// Whether files are wanted as decoded text from their tops, whatever is in them.
    pub is_raw: bool,
    pub encoding: Encoding,
    pub compression: Option<Compression>,
    pub members: Arc<MemberFilter>,
    /// The largest window that a decoder may have.
    pub max_window: usize,
    pub temp_dir: PathBuf,
    pub neighbours: Neighbours,
    pub first_file: FirstFile,
}

/// Set by the first delimited file that has any record. If it is set to `None`, each file is sniffed alone.
pub(super) type FirstFile = OnceLock<Option<Arc<FirstFileLayout>>>;

/// What a thread that opens a file may wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    /// That the workers have reached the file.
    Turn,
    /// The same, or that an earlier file has set [`Opener::first_file`].
    FirstFile,
}

impl Opener {
    /// `layers` is what has been unwrapped to reach the file. It waits for its turn before it takes more memory than
    /// every opener may take at once.
    pub fn open(
        &self,
        (source, raw, tag): (SourceFile, RawFile, Tag),
        mut layers: Vec<&'static str>,
        wait_for: &dyn Fn(Wait) -> Result<()>,
    ) -> Result<Opened> {
        let (name, disk) = (&source.name, raw.disk().map(|(file, _)| file.clone()));
        let (taken, mut stream) = (raw.taken.clone(), Stream::new(raw));
        if let Some(member) = &tag.member {
            let window = if member.has_window() { wait_for(Wait::Turn).map(|()| self.max_window)? } else { 0 };
            stream = member.unpack(stream, name, window)?;
            layers.push("zip");
        }
        let (outermost, mut inner_name) = (layers.len(), name.as_str());
        loop {
            let (head, is_outermost) = (stream.peek(Codec::SIGNATURE), layers.len() == outermost);
            let named =
                self.compression.filter(|&named| is_outermost && (tag.member.is_none() || named != Compression::Zip));
            let is_zip = named != Some(Compression::None) && decode::is_zip(&head);
            let codec = Codec::of(&head, inner_name, named);
            if layers.len() >= MAX_LAYERS && (is_zip || codec.is_some()) {
                return Err(Error::bad_data(format!("{name} is compressed more than {MAX_LAYERS} times over")));
            } else if is_zip {
                return self.open_archive(&source, stream, tag, layers);
            }
            let Some(codec) = codec else { break };
            let is_large = codec.has_large_window(&stream.peek(1 << 10));
            let window = if is_large { wait_for(Wait::Turn).map(|()| self.max_window)? } else { LARGE_WINDOW_FROM };
            stream = codec.decode(stream, name, window);
            layers.push(codec.name());
            inner_name = inner_name.rsplit_once('.').map_or(inner_name, |(stem, _)| stem);
        }

        let Start { profile, encoding, header_place, origin, slicing, body } =
            match self.dbf_header(&mut stream, (name, inner_name)) {
                _ if self.is_raw => self.start_of_anything(stream),
                Ok(Some(header)) => {
                    self.open_dbf(&header, (&source, &tag), stream).map(|table| start_of_table(table, name))?
                }
                header => header.and_then(|_| self.start_of_text(stream, (name, &tag), wait_for))?,
            };
        let ends_early = tag.slice.as_ref().is_some_and(|slice| Some(slice.bytes.end) != source.size);
        let (promise, is_abandoned) = (tag.promise, AtomicBool::new(false));
        let file = OpenFile {
            expansion: ExpansionEstimator::new(profile.rules.cutter.as_ref().map_or(1, |cutter| cutter.expansion())),
            source,
            promise,
            compression: layers,
            encoding,
            profile,
            header_place,
            origin,
            slicing,
            ends_early,
            has_proven_marks: tag.slice.is_some_and(|slice| slice.is_sampled),
            disk,
            taken,
            is_abandoned,
        };
        Ok(Opened::File(Arc::new(file), body))
    }

    fn start_of_anything(&self, mut stream: Stream) -> Start {
        let (encoding, bom) = Encoding::from_bom(&stream.peek(4)).unwrap_or_else(|| (self.encoding.clone(), 0));
        stream.skip(bom);
        let text = Stream::derived(TextReader::new(stream, encoding.clone(), self.rules.max_record_size));
        let body = Body { text: Bytes::new(), rest: Rest::Stream(text, Encoding::utf8()) };
        let profile = Profile::empty(Rules { measure: encoding.measure(), ..self.rules.clone() });
        Start { profile, encoding, header_place: Default::default(), origin: Position::default(), slicing: None, body }
    }

    fn start_of_text(
        &self,
        mut stream: Stream,
        (name, tag): (&str, &Tag),
        wait_for: &dyn Fn(Wait) -> Result<()>,
    ) -> Result<Start> {
        let (reading, positional) = (&self.rules.reading, self.rules.reading.positional.as_ref());
        // A packed or binary field may start with any bytes at all.
        let may_have_bom = !positional.is_some_and(|positional| positional.is_binary);
        let announced = Encoding::from_bom(&stream.peek(4)).filter(|_| may_have_bom);
        let (mut encoding, mut bom) = announced.unwrap_or_else(|| (self.encoding.clone(), 0));
        stream.skip(bom);
        // Widths in the bytes of one encoding still hold for a file that has since been saved in another.
        let is_recoded = bom > 0
            && reading.encoding.is_some()
            && self.encoding.measure() != encoding.measure()
            && positional.is_some_and(|positional| positional.unit == WidthUnit::Bytes);
        if is_recoded {
            let text = TextReader::new(stream, encoding, self.rules.max_record_size);
            (stream, encoding, bom) =
                (Stream::derived(Recoded::new(text, self.encoding.clone(), name)), self.encoding.clone(), 0);
        }
        let mut rules = Rules { measure: encoding.measure(), ..self.rules.clone() };
        if let Some(positional) = positional {
            let wanted = if let Framing::Length(length, true) = positional.framing {
                8 * length.min(rules.max_record_size / 8) + 4096
            } else {
                0
            };
            rules = records::position_rules(&rules, positional, &encoding, &stream.peek(wanted))?;
        }
        let is_blocked = positional.is_some_and(|positional| positional.framing == Framing::Prefix(LengthPrefix::Bdw));
        let mut stored_as = if rules.stored.is_some() { Encoding::utf8() } else { encoding.clone() };
        if is_blocked {
            stream = Stream::derived(Unblocked::new(stream, name));
        } else if reading.is_relaid() || encoding.is_stateful() {
            let text = TextReader::new(stream, encoding.clone(), rules.max_record_size);
            stream = match reading.is_relaid() {
                true => Stream::derived(Relay::new(BufReader::new(text), reading.clone(), rules.max_record_size)),
                false => Stream::derived(text),
            };
            stored_as = Encoding::utf8();
        }
        let start =
            Position { lines: 0, offset: (!reading.is_relaid() && !is_blocked && !is_recoded).then_some(bom as u64) };
        if positional.is_none() && self.first_file.get().is_none() {
            wait_for(Wait::FirstFile)?;
        }
        let hints = Hints {
            first_file: self.first_file.get().cloned().flatten(),
            ..tag.promise.as_ref().map(|promise| promise.hints.clone()).unwrap_or_default()
        };
        if hints.has_no_blank_lines {
            rules.reading = Arc::new(Reading { keep_blank_lines: true, ..Reading::clone(reading) });
        }
        let mut wanted = SAMPLE_BYTES * stored_as.least_character_size();
        // What follows the head of a remote slice is not what follows it in the file.
        let head = tag.slice.as_ref().map_or(usize::MAX, |slice| (slice.slicing.head as usize).saturating_sub(bom));
        let (mut profile, text, taken, is_whole) = loop {
            let stored = stream.peek(wanted.min(head));
            let is_whole = stored.len() < wanted && stream.failure().is_none();
            let taken = if is_whole { stored.len() } else { stored_as.whole(&stored) };
            let text = stored_as.decode_all(stored.slice(..taken));
            let is_enough = stored.len() < wanted || text.len() > 2 * SAMPLE_BYTES + rules.max_record_size;
            let inspected = match positional {
                Some(positional) => {
                    records::inspect_positional(&text, (is_whole, is_enough), &rules, (positional, &encoding))
                }
                None => records::inspect(&text, (is_whole, is_enough), &rules, &hints),
            };
            match inspected {
                Ok(Some(profile)) => break (profile, text, taken, is_whole),
                Ok(None) => wanted = wait_for(Wait::Turn).map(|()| wanted + wanted / 2)?,
                Err((error, at)) => {
                    let error = error.at(place(name, &text, start, at, at..text.len(), &rules));
                    return Err(stream.failure().cloned().unwrap_or(error));
                }
            }
        };
        if positional.is_none() && !profile.names.is_empty() {
            self.first_file.get_or_init(|| Some(Arc::new(profile.to_first_file_layout())));
        }
        let (header_at, rows_at) = (profile.first_record, profile.rows_start);
        let header_place = place(name, &text, start, header_at, header_at..text.len().min(header_at + 512), &rules);
        let mut origin = start.after(&text[..rows_at], &rules);
        // Marks are looked for in the stored bytes, and so must be the same there.
        let dialect = &profile.rules.dialect;
        let marks = [&dialect.delimiter, &dialect.quote, &dialect.escape, &dialect.record_end];
        let is_same = stored_as.is_utf8()
            || (stored_as.keeps_ascii()
                && stored_as.measure() == Measure::Characters(1, 0)
                && (profile.rules.cutter.is_some() && dialect.quote.is_empty()
                    || marks.iter().all(|mark| mark.is_ascii())));
        let slicing = origin.offset.filter(|_| is_same && stream.raw().is_some() && !profile.names.is_empty()).map(
            |rows_start| {
                let [delimiter, quote, escape, _] = marks.map(|mark| spelling(mark));
                Slicing { head: (bom + taken) as u64, rows_start, delimiter, quote, escape }
            },
        );
        if let Some(slice) = &tag.slice {
            if slicing.as_ref() != Some(&slice.slicing) {
                return Err(Error::usage(format!("{name} is not read here as the plan says"))
                    .with_help("plan again, with this version of Flatwater"));
            }
            profile.rules.knows_lines = origin.offset == Some(slice.bytes.start);
            origin.offset = Some(slice.bytes.start);
            let rest = match stream.raw().and_then(RawFile::disk) {
                Some(_) if stored_as.is_utf8() => Rest::Disk(slice.bytes.clone()),
                Some((disk, _)) => Rest::Stream(Stream::new(disk.part(slice.bytes.clone())), stored_as),
                None => {
                    stream.skip(taken);
                    Rest::Stream(stream, stored_as)
                }
            };
            return Ok(Start {
                profile,
                encoding,
                header_place,
                origin,
                slicing,
                body: Body { text: Bytes::new(), rest },
            });
        }
        let body = match stream.raw().and_then(RawFile::disk) {
            _ if is_whole => Body { text: text.slice(rows_at..), rest: Rest::Nothing },
            Some((_, end)) if stored_as.is_utf8() => {
                Body { text: Bytes::new(), rest: Rest::Disk((bom + rows_at) as u64..end) }
            }
            _ => {
                stream.skip(taken);
                Body { text: text.slice(rows_at..), rest: Rest::Stream(stream, stored_as) }
            }
        };
        Ok(Start { profile, encoding, header_place, origin, slicing, body })
    }

    /// A zip's directory is at its end, so one that cannot be read at any place is first copied to disk.
    fn open_archive(&self, source: &SourceFile, stream: Stream, tag: Tag, layers: Vec<&'static str>) -> Result<Opened> {
        let disk = match stream.raw().and_then(RawFile::disk) {
            Some((disk, _)) => disk.clone(),
            None => DiskFile::spool(stream, &self.temp_dir)?,
        };
        let members = decode::members(disk.reader()?, &source.name)?;
        let archive = Some(Archive::new(Entry::spooled(source.clone(), disk.clone()), &members));
        let members = choose_members(members, source, &self.members)?;
        let part = |(file, member): (SourceFile, decode::Member)| {
            (
                file,
                disk.part(member.range.clone()),
                Tag { member: Some(Box::new(member)), archive: archive.clone(), ..tag.clone() },
            )
        };
        Ok(Opened::Archive(members.into_iter().map(|member| member.map(part)).collect(), layers))
    }
}

fn start_of_table((profile, encoding, mut stream): (Profile, Encoding, Stream), name: &str) -> Start {
    let (rows_at, excerpt) = (profile.rows_start, profile.names.join(", ").chars().take(120).collect());
    let origin = Position { lines: 0, offset: (profile.rules.frame != Some(Frame::Joined)).then_some(rows_at as u64) };
    let header_place =
        crate::error::Place { file: name.into(), line: 1, counts_records: true, excerpt, ..Default::default() };
    let rest = match stream.raw().and_then(RawFile::disk) {
        Some((_, end)) => Rest::Disk(rows_at as u64..end),
        None => {
            stream.skip(rows_at);
            Rest::Stream(stream, Encoding::utf8())
        }
    };
    Start { profile, encoding, header_place, origin, slicing: None, body: Body { text: Bytes::new(), rest } }
}
