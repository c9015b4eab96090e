//! Requests to one bucket, and what their failures mean.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{GetOptions, GetResult, ObjectMeta, ObjectStore};
use parking_lot::Mutex;

use super::connect::Connection;
use super::entry::{Content, Found, Remote, SourceFile, changed};
use super::hedge::Watch;
use super::location::{BucketName, Cloud};
use super::traffic::Route;
use super::transport::Transport;
use crate::error::{Error, ErrorKind, Result};

/// What the three clouds' clients have in common.
pub(super) trait Store: ObjectStore + PaginatedListStore + MultipartStore {}

impl<T: ObjectStore + PaginatedListStore + MultipartStore> Store for T {}

pub(super) struct Bucket {
    name: BucketName,
    identity: String,
    connection: Connection,
    /// The client in use, and the region that it was made for if that had to be found.
    current: Mutex<(Arc<dyn Store>, Option<String>)>,
    route: Arc<Route>,
    pub transport: Transport,
}

impl Bucket {
    pub fn new(name: BucketName, connection: Connection, transport: Transport, route: Arc<Route>) -> Self {
        let current = Mutex::new((connection.store.clone(), None));
        Self { identity: name.identity(), name, connection, current, route, transport }
    }

    /// Makes a request, and makes it again with a new client if it was for the wrong region or its token had expired.
    pub async fn ask<T, F: Future<Output = object_store::Result<T>>>(
        &self,
        request: impl Fn(Arc<dyn Store>) -> F,
    ) -> object_store::Result<T> {
        let mut tries_left = 2;
        loop {
            let (store, region) = self.current.lock().clone();
            let cause = match request(store.clone()).await {
                Err(cause) if tries_left > 0 => cause,
                outcome => return outcome,
            };
            let found = self.route.region.lock().clone();
            let is_expired = status(&cause) == Some(401) || reason(&cause).to_lowercase().contains("expired");
            if found == region && !is_expired {
                return Err(cause);
            }
            let mut current = self.current.lock();
            // Many requests fail together, and the first of them makes the client for all.
            if Arc::ptr_eq(&current.0, &store) {
                tracing::info!("connecting to {} again: {}", self.name.url, reason(&cause));
                *current = ((self.connection.renew)(found.as_deref()).ok_or(cause)?, found);
            }
            tries_left -= 1;
        }
    }

    async fn get(&self, path: &Path, options: GetOptions) -> object_store::Result<GetResult> {
        let options = &options;
        self.ask(|store| async move { store.get_opts(path, options.clone()).await }).await
    }

    pub fn url(&self, key: impl std::fmt::Display) -> String {
        format!("{}/{key}", self.name.url)
    }

    /// S3's directory buckets list in no order.
    pub fn lists_in_order(&self) -> bool {
        !(self.name.cloud == Cloud::S3 && self.name.url.ends_with("--x-s3"))
    }

    /// `Path::from` would percent-encode the key, and `Path::parse` trims slashes. Either would address another object.
    pub fn path(&self, key: &str) -> Result<Path> {
        Path::parse(key).ok().filter(|path| path.as_ref() == key).ok_or_else(|| {
            Error::usage(format!("{} has an empty, . or .. segment, or a control character", self.url(key)))
                .with_help("Flatwater cannot address such a key")
        })
    }

    pub async fn head(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        match self.get(path, GetOptions { head: true, ..GetOptions::default() }).await {
            Ok(reply) => Ok(Some(reply.meta)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(cause) => Err(self.failure("look up", path, &cause)),
        }
    }

    /// Finds an object by asking for its first `head_size` bytes, which saves a round trip when it is read.
    pub async fn open(&self, path: &Path, head_size: u64) -> Result<Option<(ObjectMeta, Bytes)>> {
        if head_size > 0 {
            let options = GetOptions { range: Some((0..head_size).into()), ..GetOptions::default() };
            let mut watch = self.route.traffic.timing.watch();
            let outcome = loop {
                let attempt = async {
                    let (reply, mut head) = (self.get(path, options.clone()).await?, Vec::new());
                    let meta = reply.meta.clone();
                    body(reply, &mut head, &watch).await.map(|()| (meta, head.into()))
                };
                match watch.unless_late(attempt).await {
                    Some(outcome) => break outcome,
                    None => watch.try_again(),
                }
            };
            match outcome {
                Ok(found) => return Ok(Some(found)),
                Err(object_store::Error::NotFound { .. }) => return Ok(None),
                // An empty object has no range, and stores refuse one in several ways.
                Err(cause) if !is_network(&cause) => {
                    let empty = self.head(path).await.ok().flatten().filter(|meta| meta.size == 0);
                    return empty
                        .map(|meta| Some((meta, Bytes::new())))
                        .ok_or_else(|| self.failure("read", path, &cause));
                }
                Err(cause) => return Err(self.failure("read", path, &cause)),
            }
        }
        Ok(self.head(path).await?.map(|meta| (meta, Bytes::new())))
    }

    /// One page of the keys that start with `prefix`. If `flat`, those with a further `/` are left out.
    pub async fn page(&self, prefix: &str, flat: bool, page_token: Option<String>) -> Result<PaginatedListResult> {
        let options = PaginatedListOptions { delimiter: flat.then_some("/".into()), page_token, ..Default::default() };
        let (start, options) = (Some(prefix).filter(|prefix| !prefix.is_empty()), &options);
        let listed = self.ask(|store| async move { store.list_paginated(start, options.clone()).await }).await;
        listed.map_err(|cause| self.failure("list", prefix, &cause))
    }

    pub fn entry(self: &Arc<Self>, meta: ObjectMeta, head: Bytes) -> Found {
        let ObjectMeta { location: path, size, last_modified, e_tag, .. } = meta;
        let file = SourceFile {
            name: self.url(&path),
            member: None,
            size: Some(size),
            modified: Some(last_modified.into()),
            version: e_tag.as_deref().map(|tag| unquoted(tag).into()),
        };
        let identity = format!("{}/{path}", self.identity);
        let remote = Arc::new(Remote::Object(Object { bucket: self.clone(), path, size, e_tag }));
        Found::file(file, identity, Content::Ranges(remote, 0..size), head)
    }

    pub fn failure(&self, action: &str, key: impl std::fmt::Display, cause: &object_store::Error) -> Error {
        let reason = reason(cause);
        let is_unlistable = matches!(cause, object_store::Error::InvalidPath { .. });
        let is_misplaced = reason.contains("region") || reason.contains("Redirect");
        let is_unsendable = reason.contains("header value");
        let ignores_ranges = reason.contains("non-partial");
        let status = status(cause);
        let kind = match status {
            Some(status) if is_retryable(status) => ErrorKind::Transient,
            None if !is_unlistable && !is_misplaced && !is_unsendable && !ignores_ranges => ErrorKind::Transient,
            _ => ErrorKind::Usage,
        };
        let error = Error::new(kind, format!("cannot {action} {}: {reason}", self.url(key)));
        match status {
            _ if is_unlistable => error.with_help("narrow the source to a prefix that leaves that key out"),
            _ if is_unsendable => error.with_help("a credential in the environment may end with a line break"),
            _ if ignores_ranges => {
                error.with_help("this store ignores ranges: read the file by an http(s) URL, which can do without them")
            }
            _ if reason.to_lowercase().contains("expired") => {
                error.with_help("renew the credentials; those of a profile or a role are renewed while a job runs")
            }
            _ if is_misplaced => error.with_help("set AWS_REGION to the bucket's region"),
            Some(401 | 403) => error.with_help("check the credentials in the environment, and what they may do"),
            Some(404) => error.with_help("check the name of the bucket"),
            _ => error,
        }
    }
}

/// One version of an object.
pub(super) struct Object {
    pub bucket: Arc<Bucket>,
    path: Path,
    size: u64,
    e_tag: Option<String>,
}

impl Object {
    pub fn route(&self) -> &Route {
        &self.bucket.route
    }

    /// Adds the bytes of `range` to `buffer` as they come.
    pub async fn read(&self, range: Range<u64>, buffer: &mut Vec<u8>, watch: &Watch<'_>) -> Result<()> {
        use object_store::Error::{NotFound, Precondition};
        let changed = || changed(&self.bucket.url(&self.path));
        // Azure lists ETags without the quotes that HTTP wants.
        let if_match = self.e_tag.as_deref().map(|tag| format!("\"{}\"", unquoted(tag)));
        let options = GetOptions { range: Some(range.into()), if_match, ..GetOptions::default() };
        let outcome = match self.bucket.get(&self.path, options).await {
            // A store that ignores the condition still says what it sent.
            Ok(reply) if !self.is(&reply.meta) => return Err(changed()),
            Ok(reply) => body(reply, buffer, watch).await,
            Err(cause) => Err(cause),
        };
        outcome.map_err(|cause| match cause {
            Precondition { .. } | NotFound { .. } => changed(),
            _ if matches!(status(&cause), Some(404 | 412 | 416)) => changed(),
            _ => self.bucket.failure("read", &self.path, &cause),
        })
    }

    fn is(&self, meta: &ObjectMeta) -> bool {
        let tags = self.e_tag.as_deref().zip(meta.e_tag.as_deref());
        meta.size == self.size && tags.is_none_or(|(ours, theirs)| unquoted(ours) == unquoted(theirs))
    }
}

fn unquoted(tag: &str) -> &str {
    tag.trim_start_matches("W/").trim_matches('"')
}

/// Copies each frame as it comes, so that the connection can reuse its buffer.
async fn body(reply: GetResult, bytes: &mut Vec<u8>, watch: &Watch<'_>) -> object_store::Result<()> {
    let length = bytes.len() + (reply.range.end - reply.range.start) as usize;
    let mut frames = reply.into_stream();
    bytes.reserve_exact(length - bytes.len());
    while let Some(frame) = frames.try_next().await? {
        bytes.extend_from_slice(&frame);
        watch.note_arrival();
        if bytes.len() > length {
            break;
        }
    }
    if bytes.len() != length {
        let source = format!("the store sent {} bytes for a range of {length}", bytes.len()).into();
        return Err(object_store::Error::Generic { store: "range", source });
    }
    Ok(())
}

pub(super) fn is_retryable(status: u16) -> bool {
    status >= 500 || status == 408 || status == 429
}

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

fn is_network(error: &object_store::Error) -> bool {
    causes(error).any(|cause| cause.is::<object_store::client::HttpError>()) || status(error).is_some_and(is_retryable)
}

/// The client keeps its error types private, so the status is read from the text.
fn status(error: &object_store::Error) -> Option<u16> {
    causes(error).last()?.to_string().split_once("status code: ")?.1.get(..3)?.parse().ok()
}

/// Whether the store, or its client, lacks the feature that a request used.
pub(super) fn is_not_implemented(error: &object_store::Error) -> bool {
    use object_store::Error::{NotImplemented, NotSupported};
    matches!(error, NotImplemented { .. } | NotSupported { .. }) || status(error) == Some(501)
}

/// The root cause alone. The layers above it quote the URL, and an error body may quote the signed request.
pub(super) fn reason(error: &(dyn std::error::Error + 'static)) -> String {
    let text = causes(error).last().map(ToString::to_string).unwrap_or_default();
    let Some((status, body)) = text.split_once("status code: ").and_then(|(_, rest)| rest.split_once(':')) else {
        return text;
    };
    let element = |name| body.split_once(&format!("<{name}>"))?.1.split(['<', '\n']).next();
    match (element("Code"), element("Message")) {
        (Some(code), Some(message)) if message != code => format!("{status} ({code}: {message})"),
        (Some(code), _) => format!("{status} ({code})"),
        _ => status.to_owned(),
    }
}
