//! A file on a plain HTTP server. Its URL is sent as given, so presigned links work.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::{CONTENT_RANGE, ETAG, HeaderName, IF_MATCH, LAST_MODIFIED, RANGE};
use reqwest::{Client, Response, StatusCode, Url};

use super::bucket::{is_retryable, reason};
use super::connect::retries;
use super::entry::{Content, Found, Remote, SourceFile, changed};
use super::hedge::Watch;
use super::location::Location;
use super::traffic::{Route, Routed};
use crate::error::{Error, ErrorKind, Result};

pub(super) struct HttpFile {
    client: Routed<Client>,
    url: Url,
    name: String,
    /// The strong ETag that every range must have.
    version: Option<String>,
}

/// Why one try failed.
enum Setback {
    Retry(Error),
    Final(Error),
}

impl HttpFile {
    /// Asks for the first `head_size` bytes, and learns from the reply whether the rest can be read by ranges.
    pub async fn open(client: Routed<Client>, url: Url, head_size: u64) -> Result<Option<Found>> {
        let (name, identity) = (Location::Http(url.clone()).to_string(), url.to_string());
        let mut this = Self { client, url, name: name.clone(), version: None };
        let head = 0..head_size.max(1);
        let probed = with_retries(|| async {
            let mut reply = this.send(Some(&head)).await?;
            let size = match reply.status() {
                StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(None),
                // An empty file has no range.
                StatusCode::RANGE_NOT_SATISFIABLE => None,
                StatusCode::OK => reply.content_length(),
                StatusCode::PARTIAL_CONTENT => served_range(&reply).map(|(_, size)| size),
                status => return Err(this.refusal(status)),
            };
            let modified = header(&reply, LAST_MODIFIED)
                .and_then(|text| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok());
            let version = header(&reply, ETAG).filter(|tag| tag.starts_with('"')).map(str::to_owned);
            let bytes = match served_range(&reply) {
                Some((range, size)) if range == (0..head.end.min(size)) && (version.is_some() || range.end == size) => {
                    let mut bytes = Vec::new();
                    this.body(&mut reply, range, &mut bytes, None).await?;
                    Some(Bytes::from(bytes))
                }
                _ => None,
            };
            Ok(Some((
                SourceFile {
                    name: name.clone(),
                    member: None,
                    size,
                    version: version.clone(),
                    modified: modified.and_then(|time| time.try_into().ok()),
                },
                version,
                bytes,
            )))
        });
        let Some((file, version, head)) = probed.await? else { return Ok(None) };
        this.version = version.filter(|_| head.is_some());
        let content = match file.size.filter(|_| head.is_some()) {
            Some(size) => Content::Ranges(Arc::new(Remote::Http(this)), 0..size),
            None => Content::Download(this),
        };
        Ok(Some(Found::file(file, identity, content, head.unwrap_or_default())))
    }

    pub fn route(&self) -> &Route {
        &self.client.1
    }

    /// Adds the bytes of `range` to `buffer` as they come.
    pub async fn read(&self, range: Range<u64>, buffer: &mut Vec<u8>, watch: &Watch<'_>) -> Result<()> {
        let (before, buffer) = (buffer.len(), tokio::sync::Mutex::new(buffer));
        with_retries(|| async {
            let mut reply = self.send(Some(&range)).await?;
            let is_same = header(&reply, ETAG).is_none_or(|tag| Some(tag) == self.version.as_deref());
            match reply.status().as_u16() {
                404 | 410 | 412 | 416 => Err(Setback::Final(changed(&self.name))),
                200..300 if !is_same => Err(Setback::Final(changed(&self.name))),
                200..300 if served_range(&reply).is_some_and(|(served, _)| served == range) => {
                    let mut buffer = buffer.lock().await;
                    buffer.truncate(before);
                    self.body(&mut reply, range.clone(), *buffer, Some(watch)).await
                }
                200..300 => Err(Setback::Final(self.failure("the server did not send the range that was asked for"))),
                _ => Err(self.refusal(reply.status())),
            }
        })
        .await
    }

    /// Starts the one GET that reads a whole file.
    pub async fn download(&self) -> Result<Response> {
        with_retries(|| async {
            let reply = self.send(None).await?;
            if reply.status() == StatusCode::OK { Ok(reply) } else { Err(self.refusal(reply.status())) }
        })
        .await
    }

    pub async fn next_frame(&self, reply: &mut Response) -> Result<Option<Bytes>> {
        reply.chunk().await.map_err(|cause| self.failure(&reason(&cause.without_url())))
    }

    async fn send(&self, range: Option<&Range<u64>>) -> Result<Response, Setback> {
        let mut request = self.client.0.get(self.url.clone());
        if let Some(range) = range {
            request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        }
        if let Some(version) = &self.version {
            request = request.header(IF_MATCH, version);
        }
        let reply =
            self.client.1.send(request.send(), |reply| reply.as_ref().ok().map(|reply| reply.status().as_u16())).await;
        reply.map_err(|cause| Setback::Retry(self.failure(&reason(&cause.without_url()))))
    }

    async fn body(
        &self,
        reply: &mut Response,
        range: Range<u64>,
        bytes: &mut Vec<u8>,
        watch: Option<&Watch<'_>>,
    ) -> Result<(), Setback> {
        let length = bytes.len() + (range.end - range.start) as usize;
        bytes.reserve_exact(length - bytes.len());
        while bytes.len() <= length
            && let Some(frame) = self.next_frame(reply).await.map_err(Setback::Retry)?
        {
            bytes.extend_from_slice(&frame);
            watch.inspect(|watch| watch.note_arrival());
        }
        if bytes.len() != length {
            return Err(Setback::Retry(self.failure("the server sent a range of the wrong length")));
        }
        Ok(())
    }

    fn failure(&self, why: &str) -> Error {
        Error::transient(format!("cannot read {}: {why}", self.name))
    }

    fn refusal(&self, status: StatusCode) -> Setback {
        let error = self.failure(&format!("the server answered {status}"));
        match is_retryable(status.as_u16()) {
            true => Setback::Retry(error),
            false => Setback::Final(Error::new(ErrorKind::Usage, error.message())),
        }
    }
}

async fn with_retries<T, F: Future<Output = Result<T, Setback>>>(attempt: impl Fn() -> F) -> Result<T> {
    let policy = retries();
    let (mut pause, mut retries_left) = (policy.backoff.init_backoff, policy.max_retries);
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(Setback::Retry(error)) if retries_left > 0 => tracing::info!("trying again: {error}"),
            Err(Setback::Retry(error) | Setback::Final(error)) => return Err(error),
        }
        // At random, so that ranges that were refused together do not come back together.
        tokio::time::sleep(pause.mul_f64(fastrand::f64())).await;
        (pause, retries_left) = ((pause * 2).min(policy.backoff.max_backoff), retries_left - 1);
    }
}

fn header(reply: &Response, name: HeaderName) -> Option<&str> {
    reply.headers().get(name)?.to_str().ok()
}

/// The range in a partial reply, and the size of the whole file.
fn served_range(reply: &Response) -> Option<(Range<u64>, u64)> {
    let text = header(reply, CONTENT_RANGE).filter(|_| reply.status() == StatusCode::PARTIAL_CONTENT)?;
    let (range, size) = text.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, size.parse().ok()?))
}
