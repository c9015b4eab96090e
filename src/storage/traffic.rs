//! What every request goes through: it is counted, paced, and looked at for the bucket's true region.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use object_store::ClientOptions;
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT_ENCODING, HeaderValue, RANGE};

use super::bucket::is_retryable;
use super::hedge::Timing;
use super::throttle::Throttle;

#[derive(Debug, Default)]
pub(crate) struct Traffic {
    requests: AtomicU64,
    retries: AtomicU64,
    pub(super) timing: Timing,
}

impl Traffic {
    /// How many requests have ended, and how many of them in a way that calls for another try.
    pub fn counts(&self) -> (u64, u64) {
        (self.requests.load(Relaxed), self.retries.load(Relaxed) + self.timing.repeated.load(Relaxed))
    }
}

/// The way to one bucket, or to the web.
#[derive(Debug, Default)]
pub(super) struct Route {
    pub traffic: Arc<Traffic>,
    throttle: Throttle,
    /// Where S3 has said that the bucket is, when it refused a request for another region.
    pub region: Mutex<Option<String>>,
    /// GCS unpacks an object that is stored with `Content-Encoding: gzip`, and ignores ranges, unless gzip is accepted.
    accepts_gzip: bool,
}

impl Route {
    pub fn new(traffic: &Arc<Traffic>, accepts_gzip: bool) -> Arc<Self> {
        Arc::new(Self { traffic: traffic.clone(), accepts_gzip, ..Self::default() })
    }

    /// `status` gives `None` if there was no reply.
    pub async fn send<T>(&self, request: impl Future<Output = T>, status: impl Fn(&T) -> Option<u16>) -> T {
        let reply = self.throttle.pace(request, &status).await;
        self.traffic.requests.fetch_add(1, Relaxed);
        self.traffic.retries.fetch_add(status(&reply).is_none_or(is_retryable).into(), Relaxed);
        reply
    }
}

/// A connector or a client whose requests take a [`Route`].
#[derive(Clone, Debug)]
pub(super) struct Routed<T>(pub T, pub Arc<Route>);

impl<T: HttpConnector> HttpConnector for Routed<T> {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Routed(self.0.connect(options)?, self.1.clone())))
    }
}

#[async_trait::async_trait]
impl HttpService for Routed<HttpClient> {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if self.1.accepts_gzip && request.headers().contains_key(RANGE) {
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let reply = self
            .1
            .send(self.0.execute(request), |reply| reply.as_ref().ok().map(|reply| reply.status().as_u16()))
            .await?;
        let region = reply.headers().get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        // It becomes a part of a host's name.
        let is_name = |region: &&str| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if let Some(region) = region.filter(is_name).filter(|_| matches!(reply.status().as_u16(), 301 | 307 | 400)) {
            *self.1.region.lock() = Some(region.to_owned());
        }
        Ok(reply)
    }
}
