//! S3. Keys in the environment come first, then a profile, and then a web identity, a container's role or a machine's.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_types::os_shim_internal::{Env, Fs};
use object_store::CredentialProvider;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use tokio::sync::Mutex;

use super::variables::Variables;
use super::{Client, Connection, is_true, retries};
use crate::error::Result;
use crate::storage::bucket::Store;

/// Credentials are fetched again this long before they expire. Those with no expiry are after as long, in case their
/// file has been rewritten.
const MARGIN: Duration = Duration::from_secs(5 * 60);
/// The keys of a profile that give credentials.
const SOURCES: [&str; 6] =
    ["aws_access_key_id", "role_arn", "credential_process", "sso_session", "sso_start_url", "web_identity_token_file"];

impl Client {
    pub(super) async fn s3(self) -> Result<Connection> {
        let mut variables = Variables::of("AWS_", self.purpose);
        let named = self.profile.clone().or(variables.get("AWS_PROFILE").map(str::to_owned));
        if self.profile.is_some() {
            variables.forget_identity();
        }
        let mut builder =
            variables.settings().fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value));
        let has = |builder: &AmazonS3Builder, key: &Key| builder.get_config_value(key).is_some();
        let (unsigned, has_keys) =
            (self.is_unsigned(builder.get_config_value(&Key::SkipSignature)), has(&builder, &Key::AccessKeyId));
        let name = named.clone().unwrap_or_else(|| "default".into());
        let profiles =
            aws_config::profile::load(&Fs::real(), &Env::real(), &Default::default(), Some(name.clone().into())).await;
        // The parser's message may quote a secret.
        let profiles = profiles.ok();
        let setting = |key: &str| profiles.as_ref().and_then(|profiles| profiles.get(key));
        for (key, own) in [(Key::Region, "region"), (Key::Endpoint, "endpoint_url")] {
            let is_set = has(&builder, &key) || (key == Key::Region && variables.get("AWS_DEFAULT_REGION").is_some());
            builder = setting(own)
                .filter(|_| !is_set)
                .into_iter()
                .fold(builder, |builder, value| builder.with_config(key, value));
        }
        let endpoint = builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
        builder = self
            .client_settings(endpoint)
            .into_iter()
            .fold(builder, |builder, (key, value)| builder.with_config(Key::Client(key), value));
        // A POST for many keys is not what every store that speaks S3 has.
        builder = builder.with_bucket_name(self.authority()).with_retry(retries()).with_disable_bulk_delete(true);
        builder = builder.with_http_connector(self.transport.clone()).with_skip_signature(unsigned);

        let is_by_role =
            [Key::WebIdentityTokenFile, Key::ContainerCredentialsRelativeUri, Key::ContainerCredentialsFullUri]
                .iter()
                .any(|key| has(&builder, key));
        let mut profile = None;
        if unsigned || has_keys {
        } else if SOURCES.iter().any(|key| setting(key).is_some())
            && (named.is_some() || !has(&builder, &Key::WebIdentityTokenFile))
        {
            let region = builder.get_config_value(&Key::Region).unwrap_or_else(|| "us-east-1".into());
            let provider = Arc::new(FromProfile { name, region, cached: Mutex::default() });
            builder = builder.with_credentials(provider.clone());
            profile = Some(provider);
        } else if named.is_some() && profiles.as_ref().is_none_or(|profiles| profiles.get_profile(&name).is_none()) {
            return Err(
                self.no_credentials(&format!("the AWS configuration cannot be read, or has no profile \"{name}\""))
            );
        } else if !is_by_role && is_true(variables.get("AWS_EC2_METADATA_DISABLED").map(str::to_owned)) {
            return Err(self.no_credentials("none are set, and AWS_EC2_METADATA_DISABLED is"));
        } else if let Some(endpoint) = variables.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") {
            builder = builder.with_metadata_endpoint(endpoint.trim_end_matches('/'));
        }
        let store = builder.clone().build().map_err(|cause| self.misconfigured(&cause))?;
        self.check(store.credentials().as_ref(), unsigned, profile.is_some() || is_by_role).await?;
        let renew = move |region: Option<&str>| {
            profile.iter().for_each(|profile| _ = profile.cached.try_lock().map(|mut cached| cached.take()));
            let builder = region.into_iter().fold(builder.clone(), AmazonS3Builder::with_region);
            builder.build().ok().map(|store| Arc::new(store) as Arc<dyn Store>)
        };
        Ok(Connection { store: Arc::new(store), renew: Box::new(renew) })
    }
}

/// Whatever a profile says: keys, a role to assume, a program to run, or single sign-on.
#[derive(Debug)]
struct FromProfile {
    name: String,
    region: String,
    /// With the time until which they are used.
    cached: Mutex<Option<(Arc<AwsCredential>, SystemTime)>>,
}

#[async_trait::async_trait]
impl CredentialProvider for FromProfile {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let (mut cached, now) = (self.cached.lock().await, SystemTime::now());
        if let Some((credential, _)) = cached.as_ref().filter(|(_, until)| now < *until) {
            return Ok(credential.clone());
        }
        // A new provider each time, because one reads its files only once.
        let config = ProviderConfig::without_region().with_region(Some(aws_config::Region::new(self.region.clone())));
        let provider = ProfileFileCredentialsProvider::builder().configure(&config).profile_name(&self.name).build();
        let found = provider
            .provide_credentials()
            .await
            .map_err(|cause| object_store::Error::Generic { store: "S3", source: cause.into() })?;
        let life = found.expiry().map(|expiry| expiry.duration_since(now).unwrap_or_default());
        let credential = AwsCredential {
            key_id: found.access_key_id().into(),
            secret_key: found.secret_access_key().into(),
            token: found.session_token().map(str::to_owned),
        };
        let until = now + life.map_or(MARGIN, |life| life.saturating_sub(MARGIN).max(life / 2));
        Ok(cached.insert((Arc::new(credential), until)).0.clone())
    }
}
