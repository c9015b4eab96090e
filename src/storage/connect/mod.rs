//! Makes the clients, with credentials from the environment: one for each bucket, and one for plain HTTP.

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "gcp")]
mod gcs;
#[cfg_attr(not(all(feature = "aws", feature = "azure", feature = "gcp")), allow(dead_code))]
mod variables;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::{BackoffConfig, ClientConfigKey, CredentialProvider, RetryConfig};
use reqwest::header::HeaderValue;
use tokio::sync::{Mutex, OnceCell};

use super::bucket::{Bucket, Store, reason};
use super::location::{BucketName, Cloud};
use super::traffic::{Route, Routed, Traffic};
use super::transport::Transport;
use crate::error::{Error, Result};
use crate::options::Identity;

pub(super) const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("flatwater/", env!("CARGO_PKG_VERSION")));
/// A download that is silent for this long is cut and tried again.
pub(super) const STALL: Duration = Duration::from_secs(20);
/// A machine with no credentials must say so within five seconds, and a metadata address may never answer.
const CREDENTIAL_WAIT: Duration = Duration::from_secs(4);

pub(super) fn retries() -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..BackoffConfig::default() };
    RetryConfig { backoff, max_retries: 10, retry_timeout: Duration::from_secs(30 * 60) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Reading,
    Writing,
}

/// A failure is kept too, so that many sources do not each wait for the same missing credentials.
type Buckets = HashMap<(BucketName, Purpose), Result<Arc<Bucket>>>;

/// The clients of one job.
pub(crate) struct Stores {
    identity: Identity,
    buckets: Mutex<Buckets>,
    http: OnceCell<Routed<reqwest::Client>>,
    pub traffic: Arc<Traffic>,
}

impl Stores {
    pub fn new(identity: Identity) -> Arc<Self> {
        Arc::new(Self { identity, buckets: Mutex::default(), http: OnceCell::new(), traffic: Arc::default() })
    }

    pub(super) async fn bucket(&self, name: &BucketName, purpose: Purpose) -> Result<Arc<Bucket>> {
        let mut buckets = self.buckets.lock().await;
        let key = (name.clone(), purpose);
        if !buckets.contains_key(&key) {
            let (transport, route) = (Transport::from_env(), Route::new(&self.traffic, name.cloud == Cloud::Gcs));
            let Identity { anonymous, profile, out_profile } = self.identity.clone();
            // Outputs that have an identity of their own use it.
            let (is_output, has_own) = (purpose == Purpose::Writing, variables::outputs_have_identity(name.cloud));
            let profile = if is_output { out_profile.or(profile.filter(|_| !has_own)) } else { profile };
            let is_known = is_output && (profile.is_some() || has_own);
            let client = Client {
                name: name.clone(),
                purpose,
                anonymous: anonymous && !is_known,
                profile,
                transport: Routed(transport, route.clone()),
            };
            let bucket = client
                .connect()
                .await
                .map(|connection| Arc::new(Bucket::new(name.clone(), connection, transport, route)));
            buckets.insert(key.clone(), bucket);
        }
        buckets[&key].clone()
    }

    pub(super) async fn http(&self) -> Result<Routed<reqwest::Client>> {
        let build = || async {
            reqwest::Client::builder()
                .user_agent(USER_AGENT)
                // HTTP/2 would put every range on one connection, and speed is the number of connections.
                .http1_only()
                // The referrer of a redirect would carry a signed query to another host.
                .referer(false)
                .connect_timeout(STALL)
                .read_timeout(STALL)
                .build()
                .map(|client| Routed(client, Route::new(&self.traffic, false)))
                .map_err(|cause| Error::usage(format!("cannot set up HTTP: {}", reason(&cause))))
        };
        self.http.get_or_try_init(build).await.cloned()
    }
}

type Renew = dyn Fn(Option<&str>) -> Option<Arc<dyn Store>> + Send + Sync;

/// A bucket's client, and a way to make another: with credentials that are fetched anew, and perhaps for a region.
pub(super) struct Connection {
    pub store: Arc<dyn Store>,
    pub renew: Box<Renew>,
}

#[cfg_attr(not(all(feature = "aws", feature = "azure", feature = "gcp")), allow(dead_code))]
struct Client {
    name: BucketName,
    purpose: Purpose,
    anonymous: bool,
    profile: Option<String>,
    transport: Routed<Transport>,
}

#[cfg_attr(not(all(feature = "aws", feature = "azure", feature = "gcp")), allow(dead_code))]
impl Client {
    async fn connect(self) -> Result<Connection> {
        match self.name.cloud {
            #[cfg(feature = "aws")]
            Cloud::S3 => self.s3().await,
            #[cfg(feature = "azure")]
            Cloud::Azure => self.azure().await,
            #[cfg(feature = "gcp")]
            Cloud::Gcs => self.gcs().await,
            #[allow(unreachable_patterns)]
            _ => Err(Error::usage(format!("this build of Flatwater has no client for {}", self.name.url))
                .with_help("build it with the aws, azure and gcp features")),
        }
    }

    fn authority(&self) -> &str {
        self.name.url.rsplit('/').next().unwrap_or_default()
    }

    fn is_unsigned(&self, skip_signature: Option<String>) -> bool {
        self.anonymous || is_true(skip_signature)
    }

    fn client_settings(&self, endpoint: Option<String>) -> Vec<(ClientConfigKey, String)> {
        let mut settings = Vec::new();
        // This timer also runs while a request's body is sent, so it suits downloads only.
        if self.purpose == Purpose::Reading {
            settings.push((ClientConfigKey::ReadTimeout, format!("{}s", STALL.as_secs())));
        }
        if endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
            settings.push((ClientConfigKey::AllowHttp, "true".to_owned()));
        }
        settings
    }

    /// A source that has been configured `may_be_slow`, as a program or a sign-on service is.
    async fn check<C>(
        &self,
        provider: &dyn CredentialProvider<Credential = C>,
        unsigned: bool,
        may_be_slow: bool,
    ) -> Result<()> {
        if unsigned {
            return Ok(());
        }
        match tokio::time::timeout(if may_be_slow { 3 * STALL } else { CREDENTIAL_WAIT }, provider.get_credential())
            .await
        {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(cause)) => Err(self.no_credentials(&reason(&cause))),
            Err(_) => Err(self.no_credentials("no source of credentials answered")),
        }
    }

    fn no_credentials(&self, why: &str) -> Error {
        Error::usage(format!("no credentials for {}: {why}", self.name.url))
            .with_help(self.variables())
            .with_help("for a public bucket, pass --anonymous")
    }

    fn misconfigured(&self, cause: &object_store::Error) -> Error {
        Error::usage(format!("cannot set up {}: {}", self.name.url, reason(cause))).with_help(self.variables())
    }

    fn variables(&self) -> &'static str {
        match self.name.cloud {
            Cloud::S3 => {
                "set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, or name a profile with --profile"
            }
            Cloud::Azure => {
                "set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN"
            }
            Cloud::Gcs => "set GOOGLE_APPLICATION_CREDENTIALS to the path of a key file",
        }
    }
}

pub(super) fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "true", "on", "yes", "y"].iter().any(|yes| value.eq_ignore_ascii_case(yes)))
}
