//! What a source, as the user typed it, selects.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use twox_hash::XxHash3_128;

use super::disk::resolved;
use super::location::Location;
use super::pattern::{Patterns, Verdict, expand_braces, has_wildcard};
use crate::error::{Error, Result};
use crate::options::Selecting;

/// One name or pattern.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub text: String,
    pub optional: bool,
    /// Whether it is never a pattern, as the entries of a manifest are not.
    pub is_literal: bool,
}

/// One folder to list, and what is wanted from it.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    /// For a bucket, the key is empty or ends in `/`.
    pub folder: Location,
    /// What every wanted path in the folder starts with.
    pub prefix: String,
    pub patterns: Patterns,
}

impl Scope {
    /// All that is in `folder`.
    pub fn folder(mut folder: Location, selecting: &Selecting) -> Result<Self> {
        if let Location::Object(_, key) = &mut folder
            && !key.is_empty()
            && !key.ends_with('/')
        {
            key.push('/');
        }
        let mut patterns = Patterns::default();
        patterns.add("", false, selecting.recursive)?;
        Ok(Self { folder, prefix: String::new(), patterns })
    }
}

impl Source {
    /// What the source selects if no file or folder has its exact name. Empty if it is no pattern.
    pub(super) fn scopes(&self, selecting: &Selecting) -> Result<Vec<Scope>> {
        if self.is_literal {
            return Ok(Vec::new());
        }
        let alternatives = expand_braces(&self.text)?;
        let mut scopes: Vec<Scope> = Vec::new();
        for text in &alternatives {
            let (bucket, path) = match Location::parse(text)? {
                Location::Disk(path) => (None, path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")),
                Location::Object(bucket, key) => (Some(bucket), key),
                Location::Stdio | Location::Http(_) => continue,
            };
            let is_plain = !has_wildcard(&path);
            if is_plain && alternatives.len() == 1 && !selecting.ignore_case {
                continue;
            }
            let literal = &path[..path.find(['*', '?', '[']).unwrap_or(path.len())];
            let (folder, pattern) = path.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
            let prefix = if selecting.ignore_case { "" } else { &literal[folder.len()..] };
            let folder = match bucket {
                Some(bucket) => Location::Object(bucket, folder.to_owned()),
                None => Location::Disk(folder.into()),
            };
            let known = scopes.iter().position(|scope| scope.prefix == prefix && scope.folder == folder);
            let at = known.unwrap_or_else(|| {
                scopes.push(Scope { folder, prefix: prefix.to_owned(), patterns: Patterns::default() });
                scopes.len() - 1
            });
            scopes[at].patterns.add(pattern, selecting.ignore_case, selecting.recursive)?;
            if is_plain && !pattern.is_empty() {
                scopes[at].patterns.add(&format!("{pattern}/"), selecting.ignore_case, selecting.recursive)?;
            }
        }
        Ok(scopes)
    }
}

/// Which members of a zip are read.
pub(crate) struct MemberFilter {
    patterns: Patterns,
    pub selecting: Selecting,
}

impl MemberFilter {
    pub fn new(selecting: &Selecting) -> Result<Self> {
        let mut patterns = Patterns::default();
        for glob in expand_braces(selecting.member.as_deref().unwrap_or("**"))? {
            patterns.add(&if glob.contains('/') { glob } else { format!("**/{glob}") }, selecting.ignore_case, true)?;
        }
        Ok(Self { patterns, selecting: selecting.clone() })
    }

    pub fn is_given(&self) -> bool {
        self.selecting.member.is_some()
    }

    /// `Some(false)` for a member that would be wanted, were it not hidden, as all of `__MACOSX` is.
    pub fn wants(&self, path: &str) -> Option<bool> {
        match self.patterns.judge(path.trim_start_matches("./").trim_start_matches('/')).0 {
            Verdict::Wanted(_) => Some(true),
            Verdict::PassedOver => Some(false),
            Verdict::Unwanted => None,
        }
    }
}

/// The identities of the files that a job reads and no pattern tells of: through links, from manifests, or as memos.
pub(crate) type Linked = Arc<Mutex<HashSet<String>>>;

/// The identities of the files that a job writes, each with the flag that names it.
pub(crate) type Claims = Arc<Mutex<HashMap<u128, &'static str>>>;

/// Refuses a destination that another of the job's outputs has, or that its own sources would match: this run might
/// read it, and the next one would.
pub(crate) struct SourceGuard {
    /// The flag of the output that is guarded.
    flag: &'static str,
    claims: Claims,
    /// The identity of each source taken as a name, be it a file or a folder.
    names: HashSet<u128>,
    reads_stdin: bool,
    linked: Linked,
    whole_folder: Patterns,
    scopes: Vec<(String, Patterns)>,
    selecting: Arc<Selecting>,
}

impl SourceGuard {
    pub fn new(
        sources: &[Source],
        selecting: Arc<Selecting>,
        linked: Linked,
        (flag, claims): (&'static str, Claims),
    ) -> Result<Self> {
        let (mut names, mut scopes, mut reads_stdin) = (HashSet::new(), Vec::new(), false);
        for source in sources {
            let location = Location::parse(&source.text)?;
            names.extend(identity(&location).as_deref().map(digest));
            reads_stdin |= location == Location::Stdio;
            if !matches!(&location, Location::Disk(path) if path.exists()) {
                let found = source.scopes(&selecting).unwrap_or_default().into_iter();
                scopes.extend(found.filter_map(|scope| Some((identity(&scope.folder)?, scope.patterns))));
            }
        }
        let whole_folder = Scope::folder(Location::Stdio, &selecting)?.patterns;
        Ok(Self { flag, claims, names, reads_stdin, linked, whole_folder, scopes, selecting })
    }

    pub(super) fn has_links(&self) -> bool {
        !self.linked.lock().is_empty()
    }

    /// Refuses a descriptor such as `/dev/stdout` that the shell has redirected to one of the sources.
    pub(super) fn check_descriptor(&self, descriptor: &Path) -> Result<()> {
        if !descriptor.is_file() {
            return Ok(());
        }
        let target = resolved(descriptor);
        let is_stdin = self.reads_stdin && resolved(Path::new("/dev/stdin")) == target;
        match is_stdin || self.is_source(&path_text(&target)) {
            true => Err(report_source(&Location::Disk(target))),
            false => Ok(()),
        }
    }

    /// `path` is an [`identity`].
    fn is_source(&self, path: &str) -> bool {
        let wants = |patterns: &Patterns, rest: &str| matches!(patterns.judge(rest).0, Verdict::Wanted(_));
        let mut folders = path.match_indices('/').map(|(slash, _)| (&path[..slash], &path[slash + 1..]));
        let is_listed = folders.any(|(folder, rest)| {
            (self.names.contains(&digest(folder)) && wants(&self.whole_folder, rest))
                || self.scopes.iter().any(|(scope, patterns)| scope == folder && wants(patterns, rest))
        });
        let base_name = path.rsplit('/').next().unwrap_or_default();
        ((is_listed || self.names.contains(&digest(path))) && self.selecting.admits(base_name))
            || self.linked.lock().contains(path)
    }

    /// Also claims it.
    pub(super) fn check(&self, destination: &Location) -> Result<()> {
        let Some(path) = identity(destination) else { return Ok(()) };
        if self.is_source(&path) {
            return Err(report_source(destination));
        }
        match *self.claims.lock().entry(digest(&path)).or_insert(self.flag) {
            flag if flag == self.flag => Ok(()),
            other => Err(Error::usage(format!("two outputs would be written to {destination}"))
                .with_help(format!("give {other} and {} a place each", self.flag))),
        }
    }
}

fn report_source(destination: &Location) -> Error {
    Error::usage(format!("the destination {destination} is matched by one of this job's own sources"))
        .with_help("write to another folder, or leave the output out of the sources with --exclude")
}

/// Keeps every output from replacing the file at `name`.
pub(crate) fn protect(linked: &Linked, name: &str) {
    linked.lock().extend(Location::parse(name).ok().as_ref().and_then(identity));
}

pub(super) fn digest(identity: &str) -> u128 {
    XxHash3_128::oneshot(identity.as_bytes())
}

/// A text that is the same for every spelling of one place, with no `/` at its end.
pub(super) fn identity(location: &Location) -> Option<String> {
    let text = match location {
        Location::Disk(path) => path_text(&resolved(path)),
        Location::Object(bucket, key) => format!("{}/{key}", bucket.identity()),
        Location::Stdio | Location::Http(_) => return None,
    };
    Some(text.trim_end_matches('/').to_owned())
}

/// Unlike a lossy conversion, this keeps names apart that are not Unicode.
pub(super) fn path_text(path: &Path) -> String {
    match path.to_str() {
        Some(text) => text.replace(std::path::MAIN_SEPARATOR, "/"),
        None => path.as_os_str().as_encoded_bytes().escape_ascii().to_string(),
    }
}
