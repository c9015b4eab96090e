//! The files that a destination already has: looking for them, removing them, and replacing one that others may too.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use bytes::Bytes;
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use super::access::inherit_access;
use super::{Action, Kind, Stage};
use crate::error::{Error, Result};
use crate::storage::blocking;
use crate::storage::bucket::is_not_implemented;
use crate::storage::disk::{is_missing, openable};

/// A file as it was when it was read.
#[derive(Default)]
pub(crate) struct Seen {
    /// `None` if there was none.
    pub bytes: Option<Bytes>,
    version: Option<UpdateVersion>,
}

fn read(path: &Path) -> io::Result<Option<Bytes>> {
    fs::read(path)
        .map(|bytes| Some(bytes.into()))
        .or_else(|cause| if is_missing(&cause) { Ok(None) } else { Err(cause) })
}

impl Stage {
    async fn on_disk<T: Send + 'static>(
        &self,
        action: &str,
        name: &str,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let path = self.show(name);
        blocking(move || work(path.as_ref()))
            .await?
            .map_err(|cause| Error::io(format_args!("{action} {}", self.show(name)), &cause))
    }

    /// `None` if there is no such file.
    pub async fn size(&self, name: &str) -> Result<Option<u64>> {
        match &self.kind {
            Kind::Bucket(uploader) => Ok(uploader.bucket.head(&uploader.path(name)?).await?.map(|meta| meta.size)),
            _ => {
                self.on_disk("look for", name, |path| match path.metadata() {
                    Ok(metadata) => Ok(metadata.is_file().then_some(metadata.len())),
                    Err(cause) if is_missing(&cause) => Ok(None),
                    Err(cause) => Err(cause),
                })
                .await
            }
        }
    }

    /// Returns whether it did. A file that the job reads, or that another of its outputs has, is never removed.
    pub async fn remove(&self, name: &str) -> Result<bool> {
        match &self.kind {
            _ if self.guard(name).is_err() => return Ok(false),
            _ if self.rehearses(Action::Delete, name) => {}
            Kind::Bucket(uploader) => {
                let (bucket, path) = (&uploader.bucket, &uploader.path(name)?);
                bucket
                    .ask(|store| async move { store.delete(path).await })
                    .await
                    .map_err(|cause| bucket.failure("delete", path, &cause))?;
            }
            _ => {
                let depth = name.matches('/').count();
                // A value's own folders go with its last file.
                let remove = move |path: &Path| {
                    fs::remove_file(path).map(|()| path.ancestors().skip(1).take(depth).try_for_each(fs::remove_dir))
                };
                _ = self.on_disk("delete", name, remove).await?;
            }
        }
        Ok(true)
    }

    pub async fn read(&self, name: &str) -> Result<Seen> {
        use object_store::Error::{NotFound, PermissionDenied};
        let Kind::Bucket(uploader) = &self.kind else {
            return Ok(Seen { bytes: self.on_disk("read", name, read).await?, version: None });
        };
        let (bucket, path) = (&uploader.bucket, &uploader.path(name)?);
        let get = bucket.ask(|store| async move {
            let reply = store.get(path).await?;
            let version = Some(UpdateVersion { e_tag: reply.meta.e_tag.clone(), version: reply.meta.version.clone() });
            Ok(Seen { bytes: Some(reply.bytes().await?), version })
        });
        match get.await {
            // One who may not list a bucket is refused a key that does not exist. If it does, it will not be replaced.
            Err(NotFound { .. } | PermissionDenied { .. }) => Ok(Seen::default()),
            seen => seen.map_err(|cause| bucket.failure("read", path, &cause)),
        }
    }

    /// Publishes a file at once, unless it is no longer as it was `seen`. Returns whether it did.
    pub async fn replace(&self, name: &str, seen: Seen, bytes: Vec<u8>) -> Result<bool> {
        use object_store::Error::{AlreadyExists, Precondition};
        let uploader = match &self.kind {
            _ if self.rehearses(Action::to_write(seen.bytes.is_some()), name) => return Ok(true),
            Kind::Bucket(uploader) => uploader,
            Kind::Folder(stage) => {
                let staged = stage.hidden.join(name);
                return self.on_disk("write", name, move |path| replace(path, &staged, seen, &bytes)).await;
            }
            Kind::Stream(_) => return Ok(true),
        };
        let (bucket, path, bytes) = (&uploader.bucket, &uploader.path(name)?, &Bytes::from(bytes));
        let put = async |mode: PutMode| {
            let mode = &mode;
            bucket
                .ask(|store| async move { store.put_opts(path, bytes.clone().into(), mode.clone().into()).await })
                .await
        };
        let outcome = match put(seen.version.map_or(PutMode::Create, PutMode::Update)).await {
            Err(AlreadyExists { .. } | Precondition { .. }) => return Ok(false),
            // Some stores that speak a cloud's protocol lack its conditions.
            Err(cause) if is_not_implemented(&cause) => put(PutMode::Overwrite).await,
            outcome => outcome,
        };
        outcome.map(|_| true).map_err(|cause| bucket.failure("write", path, &cause))
    }
}

fn replace(path: &Path, staged: &Path, seen: Seen, bytes: &[u8]) -> io::Result<bool> {
    let mut file = File::create(staged)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    // Where a folder cannot be locked, only the moment between this look and the rename is at risk.
    let folder = File::open(openable(path.parent().unwrap_or(path))).inspect(|folder| _ = folder.lock());
    if read(path)? != seen.bytes {
        return Ok(false);
    }
    inherit_access(staged, path)?;
    fs::rename(staged, path)?;
    _ = folder.map(|folder| folder.sync_all());
    Ok(true)
}
