//! The files that belong to a DBF table and lie beside it, in any store or zip: its memos and its code page.

use std::io::Read;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, future, stream};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::open::Opener;
use super::sources::{Entries, Tag};
use crate::decode::{Codec, Encoding, Member, Stream};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Selecting;
use crate::records::Profile;
use crate::records::dbf::{self, Header, Joiner};
use crate::storage::{self, DiskFile, Entry, Feed, Finder, Pace, Playback, Source, SourceFile};

/// What tables are read with, and then their indexes and the other parts of a shapefile, which hold no rows.
const READ: [&str; 3] = ["fpt", "dbt", "cpg"];
const UNREAD: [&str; 12] = ["cdx", "mdx", "ndx", "ntx", "shp", "shx", "prj", "sbn", "sbx", "qix", "qpj", "shp.xml"];

/// A name up to its `.dbf`, and the extensions of any compression after that.
fn around_dbf(name: &str) -> (&str, &str) {
    let base = name.rfind(['/', '\\', '!']).map_or(0, |at| at + 1);
    match name[base..].to_ascii_lowercase().rfind(".dbf") {
        Some(at) => (&name[..base + at], &name[base + at + ".dbf".len()..]),
        None => (name[base..].rfind('.').map_or(name, |at| &name[..base + at]), ""),
    }
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    let name = [".gz", ".zst", ".bz2", ".xz"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(&name);
    extensions.iter().any(|extension| name.strip_suffix(extension).is_some_and(|rest| rest.ends_with('.')))
}

/// Whether a file is passed over as a part of a table. It is read if a source or `--member` asks for its extension,
/// unless it `is_named` beside its table, as a shell's `*` names it.
pub(super) fn is_companion(name: &str, is_named: bool, selecting: &Selecting) -> bool {
    let Some(extension) = READ.iter().chain(&UNREAD).find(|extension| has_extension(name, &[extension])) else {
        return false;
    };
    let mut asked = selecting.sources.iter().chain(&selecting.member);
    match is_named {
        true => asked.any(|source| {
            has_extension(source, &["dbf"])
                && name.strip_prefix(around_dbf(source).0).is_some_and(|rest| rest.starts_with('.'))
        }),
        false => !asked.any(|source| has_extension(source, &[extension])),
    }
}

/// A zip, with those of its members that a table may need.
pub(super) struct Archive {
    pub entry: Box<Entry>,
    members: Vec<Member>,
}

impl Archive {
    pub fn new(entry: Box<Entry>, members: &[Member]) -> Arc<Self> {
        Arc::new(Self {
            entry,
            members: members.iter().filter(|member| has_extension(&member.path, &READ)).cloned().collect(),
        })
    }
}

/// Fetches single files while the job's own are being read.
pub(super) struct Neighbours {
    pub finder: Finder,
    pub pace: Pace,
    pub pipes: Playback,
    pub runtime: Handle,
    pub stop: CancellationToken,
}

/// A file, whose download lasts as long as its feed.
struct Neighbour {
    name: String,
    stream: Stream,
    _feed: Feed<Tag>,
}

impl Opener {
    /// The first file beside `table` that has one of these extensions, in either case.
    fn beside(&self, (table, tag): (&SourceFile, &Tag), extensions: &[&str]) -> Result<Option<Neighbour>> {
        let Neighbours { finder, pace, pipes, runtime, stop } = &self.neighbours;
        let ((stem, packed), _inside) = (around_dbf(table.member.as_ref().unwrap_or(&table.name)), runtime.enter());
        let mut names = Vec::new();
        for extension in extensions.iter().flat_map(|extension| [extension.to_string(), extension.to_uppercase()]) {
            names.extend([packed, ""].map(|packed| format!("{stem}.{extension}{packed}")));
        }
        names.dedup();
        let entries: Entries = match &tag.archive {
            Some(archive) => {
                let found = names
                    .iter()
                    .find_map(|name| archive.members.iter().find(|member| member.path.eq_ignore_ascii_case(name)));
                let part = found.map(|member| {
                    let entry = archive.entry.part(member.as_file_of(&archive.entry.file), member.range.clone());
                    Ok((entry, Tag { member: Some(Box::new(member.clone())), ..Tag::default() }))
                });
                stream::iter(part).boxed()
            }
            // A pipe has nothing beside it.
            None if table.size.is_none() && !table.name.contains("://") => return Ok(None),
            None => {
                let sources = names.into_iter().map(|text| Source { text, optional: true, is_literal: true }).collect();
                let found =
                    Finder { selecting: Arc::new(Selecting::default()), failures: None, ahead: 3, ..finder.clone() }
                        .find(Arc::new(sources));
                let named = found.try_filter_map(|found| future::ok(found.into_entry().filter(|entry| entry.is_named)));
                named.map_ok(|entry| (Some(entry), Tag::default())).take(1).boxed()
            }
        };
        let (mut feed, _) = Feed::start(entries, pipes.clone(), *pace, stop.clone());
        let Some((Some((SourceFile { name, .. }, raw)), tag)) = feed.next()? else { return Ok(None) };
        storage::protect(&finder.linked, &name);
        let mut stream = Stream::new(raw);
        if let Some(member) = tag.member {
            stream = member.unpack(stream, &name, self.max_window)?;
        }
        if let Some(codec) = Codec::of(&stream.peek(Codec::SIGNATURE), &name, None)
            .filter(|_| !packed.is_empty() && name.ends_with(packed))
        {
            stream = codec.decode(stream, &name, self.max_window);
        }
        Ok(Some(Neighbour { name, stream, _feed: feed }))
    }

    /// The header of a table, if `stream` is one. A file that is named as one, and is not text, must be.
    pub(super) fn dbf_header(&self, stream: &mut Stream, (name, inner_name): (&str, &str)) -> Result<Option<Header>> {
        let (is_named, head) = (inner_name.to_ascii_lowercase().ends_with(".dbf"), stream.peek(dbf::SIGNATURE));
        if self.rules.reading.positional.is_some() || !(dbf::may_be_one(&head) || (is_named && head.contains(&0))) {
            return Ok(None);
        }
        match Header::read(&stream.peek(dbf::LONGEST_HEADER), name) {
            Err(error) if is_named => Err(stream.failure().cloned().unwrap_or(error)),
            header => Ok(header.ok().filter(|header| is_named || header.is_convincing())),
        }
    }

    /// How a table is read, and in which encoding. If it has memos, `stream` becomes its records joined to them.
    pub(super) fn open_dbf(
        &self,
        header: &Header,
        table: (&SourceFile, &Tag),
        mut stream: Stream,
    ) -> Result<(Profile, Encoding, Stream)> {
        let encoding = match self.rules.reading.encoding {
            Some(_) => self.encoding.clone(),
            None => self.code_page(table)?.or_else(|| header.encoding()).unwrap_or_else(Encoding::utf8),
        };
        let extensions = header.memo_extensions();
        let memos = if extensions.is_empty() { None } else { self.beside(table, extensions)? };
        let missing = extensions.first().filter(|_| memos.is_none()).map(|extension| {
            let (name, stem) = (&table.0.name, around_dbf(&table.0.name).0);
            Error::bad_data(format!("{name} has memo fields, and its memo file {stem}.{extension} is missing"))
                .coded("missing_memo")
        });
        let mut profile = header.profile(&self.rules, &encoding, missing)?;
        if let Some(memos) = memos {
            let disk = match memos.stream.raw().and_then(|raw| raw.disk()) {
                Some((disk, _)) => disk.clone(),
                None => DiskFile::spool(memos.stream, &self.temp_dir)?,
            };
            stream.skip(std::mem::take(&mut profile.rows_start));
            let memo_file = (disk.reader()?.into_inner(), has_extension(&memos.name, &["fpt"]));
            let joiner = Joiner::new(header, stream, memo_file, self.rules.max_record_size);
            stream = Stream::derived(joiner.map_err(|cause| Error::io(format_args!("read {}", memos.name), &cause))?);
        }
        Ok((profile, encoding, stream))
    }

    fn code_page(&self, table: (&SourceFile, &Tag)) -> Result<Option<Encoding>> {
        let cpg = match self.beside(table, &["cpg"]) {
            // One who may not list a bucket is refused a key that does not exist, and most tables have no such file.
            Err(error) if error.kind() == ErrorKind::Usage => None,
            found => found?,
        };
        let Some(Neighbour { name, stream, _feed }) = cpg else { return Ok(None) };
        let mut bytes = Vec::new();
        stream.take(100).read_to_end(&mut bytes).map_err(|cause| Error::io(format_args!("read {name}"), &cause))?;
        match String::from_utf8_lossy(&bytes).trim() {
            "" => Ok(None),
            text => dbf::encoding_in_cpg(text).map(Some).ok_or_else(|| {
                Error::bad_data(format!("{name} names the encoding '{text}', which Flatwater does not know"))
                    .with_help("name the table's encoding with --encoding")
            }),
        }
    }
}
