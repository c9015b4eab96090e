//! Keeps a folder's manifest: enters a run's files, and counts or deletes those of earlier runs.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::summary::Summary;
use crate::error::{Error, Printable, Result, counted};
use crate::output::{Group, Listed, MANIFEST, Manifest, Template};
use crate::storage::{Seen, Stage};

/// How many files are looked for, or removed, at once.
pub(super) const AT_ONCE: usize = 32;
/// How often a file is read again because another job has written it meanwhile.
pub(super) const TRIES: usize = 20;

/// A folder that has a manifest, and the template whose files are entered in it.
#[derive(Clone, Copy)]
pub(super) struct Keeper<'a> {
    pub stage: &'a Stage,
    pub template: &'a Template,
    pub prunes: bool,
    pub overwrites: bool,
}

/// A manifest, and the version of it that was read.
pub(super) type VersionedManifest = (Manifest, Seen);

/// The files that earlier runs of a template wrote, and this run does not.
#[derive(Default)]
struct StaleFiles {
    to_delete: Vec<String>,
    kept_count: u64,
    /// They no longer exist.
    missing: Vec<String>,
    /// They would be deleted, if they had the size that the manifest gives.
    modified: Vec<String>,
}

impl Keeper<'_> {
    /// Refuses to prune after a run that may have missed values.
    pub fn check(self, summary: &Summary) -> Result<()> {
        let why = match summary {
            _ if !self.prunes => return Ok(()),
            Summary { files_failed: skipped @ 1.., .. } => {
                format!("skipping {} may have left values out", counted(*skipped, "file"))
            }
            Summary { rows_rejected: rejected @ 1.., .. } => {
                format!("rejecting {} may have left values out", counted(*rejected, "row"))
            }
            Summary { rows_repaired: repaired @ 1.., .. } => {
                format!("replacing bad values in {} may have changed a key", counted(*repaired, "row"))
            }
            Summary { rows_written: 0, .. } => "the input has no rows, and every earlier file would be deleted".into(),
            _ => return Ok(()),
        };
        Err(Error::bad_data(format!("--prune is refused, because {why}"))
            .coded("unsafe_prune")
            .with_help("nothing was published; correct the input, or leave out --prune"))
    }

    pub async fn read(self) -> Result<VersionedManifest> {
        self.parse(self.stage.read(MANIFEST).await?)
    }

    pub fn parse(self, seen: Seen) -> Result<VersionedManifest> {
        let manifest =
            seen.bytes.as_ref().map(|bytes| Manifest::read(bytes, &self.stage.show(MANIFEST))).transpose()?;
        Ok((manifest.unwrap_or_default(), seen))
    }

    /// Finds the entries of `manifest` for this template that are not in `groups`, and checks each file's size.
    async fn find_stale_files(self, manifest: &Manifest, groups: &[Group]) -> Result<StaleFiles> {
        let of_template = manifest.outputs.iter().filter(|group| group.template == self.template.below_folder());
        let (listed, own) = (of_template.flat_map(|group| &group.files), groups.iter().flat_map(|group| &group.files));
        let names: HashSet<_> = own.clone().map(|file| &file.name).collect();
        let (replaced, others): (Vec<_>, Vec<_>) = listed.partition(|file| names.contains(&file.name));
        // Where a value's rows have been replaced, any other part of it would give them twice.
        let superseded: HashSet<_> = own.filter(|_| self.overwrites).chain(replaced).map(Listed::whole).collect();
        let look = |file: Listed| async move { self.stage.size(&file.name).await.map(|size| (file, size)) };
        let others: Vec<_> = others.into_iter().cloned().collect();
        let mut stale = StaleFiles::default();
        for (file, size) in stream::iter(others).map(look).buffered(AT_ONCE).try_collect::<Vec<_>>().await? {
            let is_obsolete =
                (self.prunes || superseded.contains(file.whole())) && self.template.could_name(&file.name);
            match size {
                None => stale.missing.push(file.name),
                Some(size) if is_obsolete && size == file.bytes => stale.to_delete.push(file.name),
                Some(_) if is_obsolete => stale.modified.push(file.name),
                // A file with another size stays listed, so that a reader of the manifest is told of the damage.
                Some(_) => stale.kept_count += 1,
            }
        }
        Ok(stale)
    }

    /// Enters `groups` in the latest version of the manifest, of which `latest` is the caller's best knowledge.
    /// Files are deleted before the manifest forgets them, so that a job that is killed in between loses track of none.
    pub async fn write(self, mut latest: VersionedManifest, groups: &[Group], summary: &mut Summary) -> Result<()> {
        let stage = self.stage;
        for _ in 0..TRIES {
            let (mut manifest, seen) = latest;
            let StaleFiles { to_delete, mut kept_count, missing: mut unlisted, modified } =
                self.find_stale_files(&manifest, groups).await?;
            let remove = |name: String| async move { stage.remove(&name).await.map(|is_removed| (name, is_removed)) };
            for (name, is_removed) in
                stream::iter(to_delete).map(remove).buffer_unordered(AT_ONCE).try_collect::<Vec<_>>().await?
            {
                if is_removed {
                    summary.files_pruned += 1;
                    unlisted.push(name);
                } else {
                    kept_count += 1;
                }
            }
            manifest.merge(groups, &unlisted);
            if stage.replace(MANIFEST, seen, manifest.to_bytes()).await? {
                summary.files_remaining = kept_count + modified.len() as u64;
                for name in modified {
                    tracing::warn!(
                        "{} has changed since it was written, and is not deleted",
                        Printable(&stage.show(&name))
                    );
                }
                return Ok(());
            }
            latest = self.read().await?;
        }
        Err(Error::transient(format!("{} keeps changing, or cannot be read", stage.show(MANIFEST))))
    }
}
