//! Google's default credentials: a key file, `gcloud`'s login, a federated or impersonated identity, or the machine's.

use std::path::PathBuf;
use std::sync::Arc;

use google_cloud_auth::credentials::{AccessTokenCredentials, external_account, impersonated};
use object_store::CredentialProvider;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey as Key};

use super::variables::Variables;
use super::{Client, Connection, retries};
use crate::error::Result;

const LOGIN_FILE: &str = "application_default_credentials.json";

impl Client {
    pub(super) async fn gcs(self) -> Result<Connection> {
        let variables = Variables::of("GOOGLE_", self.purpose);
        let account =
            std::env::var("SERVICE_ACCOUNT").ok().filter(|_| variables.get("GOOGLE_SERVICE_ACCOUNT_KEY").is_none());
        let settings =
            account.as_deref().map(|path| (Key::ServiceAccount, path)).into_iter().chain(variables.settings());
        let mut builder =
            settings.fold(GoogleCloudStorageBuilder::new(), |builder, (key, value)| builder.with_config(key, value));
        builder = self
            .client_settings(builder.get_config_value(&Key::BaseUrl))
            .into_iter()
            .fold(builder, |builder, (key, value)| builder.with_config(Key::Client(key), value));
        let unsigned = self.is_unsigned(builder.get_config_value(&Key::SkipSignature));
        let is_settled = unsigned
            || [Key::ServiceAccount, Key::ServiceAccountKey, Key::BearerToken]
                .iter()
                .any(|key| builder.get_config_value(key).is_some());
        let folder = std::env::var_os("CLOUDSDK_CONFIG")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".config/gcloud")));
        let login = folder.map(|folder| folder.join(LOGIN_FILE)).filter(|file| file.exists());
        let file = variables.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or(login).filter(|_| !is_settled);
        if let Some(file) = &file {
            let json: serde_json::Value =
                std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
            // The stock client knows the other two kinds.
            let built = match json["type"].as_str() {
                Some("external_account") => Some(external_account::Builder::new(json).build_access_token_credentials()),
                Some("impersonated_service_account") => {
                    Some(impersonated::Builder::new(json).build_access_token_credentials())
                }
                _ => None,
            };
            builder = match built
                .transpose()
                .map_err(|_| self.no_credentials(&format!("{} lacks a part that its type needs", file.display())))?
            {
                Some(credentials) => builder.with_credentials(Arc::new(Exchanged(credentials))),
                None => builder.with_application_credentials(file.to_string_lossy()),
            };
        }
        builder = builder.with_bucket_name(self.authority()).with_retry(retries()).with_disable_bulk_delete(true);
        builder = builder.with_http_connector(self.transport.clone()).with_skip_signature(unsigned);
        let store = builder.clone().build().map_err(|cause| self.misconfigured(&cause))?;
        self.check(store.credentials().as_ref(), unsigned, file.is_some()).await?;
        Ok(Connection {
            store: Arc::new(store),
            renew: Box::new(move |_| Some(Arc::new(builder.clone().build().ok()?))),
        })
    }
}

/// A token that is had in exchange for another identity's. It refreshes itself.
#[derive(Debug)]
struct Exchanged(AccessTokenCredentials);

#[async_trait::async_trait]
impl CredentialProvider for Exchanged {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        let token = self
            .0
            .access_token()
            .await
            .map_err(|cause| object_store::Error::Generic { store: "GCS", source: cause.into() })?;
        Ok(Arc::new(GcpCredential { bearer: token.token }))
    }
}
