//! Azure: a connection string, a key, a SAS, a service principal, a workload identity, `az login` or a managed identity.

use std::sync::Arc;

use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};

use super::variables::Variables;
use super::{Client, Connection, retries};
use crate::error::Result;

/// The names that the `az` command has for its variables.
const ALIASES: [(&str, Key); 2] = [("AZURE_STORAGE_ACCOUNT", Key::AccountName), ("AZURE_STORAGE_KEY", Key::AccessKey)];

impl Client {
    pub(super) async fn azure(self) -> Result<Connection> {
        let variables = Variables::of("AZURE_", self.purpose);
        let aliased = ALIASES.into_iter().filter_map(|(name, key)| Some((key, variables.get(name)?.to_owned())));
        let identity = std::env::var("IDENTITY_ENDPOINT").ok().map(|endpoint| (Key::MsiEndpoint, endpoint));
        let connection = connection_settings(variables.get("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default());
        let settings = aliased
            .chain(identity)
            .chain(variables.settings().map(|(key, value)| (key, value.to_owned())))
            .chain(connection);
        let mut builder =
            settings.fold(MicrosoftAzureBuilder::new(), |builder, (key, value)| builder.with_config(key, value));
        builder = self
            .client_settings(builder.get_config_value(&Key::Endpoint))
            .into_iter()
            .fold(builder, |builder, (key, value)| builder.with_config(Key::Client(key), value));
        let ways = [
            Key::AccessKey,
            Key::SasKey,
            Key::Token,
            Key::ClientId,
            Key::MsiEndpoint,
            Key::FabricSessionToken,
            Key::CredentialType,
        ];
        let home =
            variables.get("AZURE_CONFIG_DIR").map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".azure")));
        let is_by_login = ways.iter().all(|key| builder.get_config_value(key).is_none())
            && home.is_some_and(|home| home.join("azureProfile.json").exists());
        if is_by_login {
            builder = builder.with_use_azure_cli(true);
        }
        let unsigned = self.is_unsigned(builder.get_config_value(&Key::SkipSignature));
        let is_slow = is_by_login || variables.get("AZURE_USE_AZURE_CLI").is_some();
        builder = builder
            .with_url(&self.name.url)
            .with_retry(retries())
            .with_http_connector(self.transport.clone())
            .with_skip_signature(unsigned);
        let store = builder.clone().build().map_err(|cause| self.misconfigured(&cause))?;
        self.check(store.credentials().as_ref(), unsigned, is_slow).await?;
        Ok(Connection {
            store: Arc::new(store),
            renew: Box::new(move |_| Some(Arc::new(builder.clone().build().ok()?))),
        })
    }
}

/// `Name=value` pairs, parted by semicolons.
fn connection_settings(text: &str) -> Vec<(Key, String)> {
    let pairs = || text.split(';').filter_map(|pair| pair.trim().split_once('='));
    let get = |name: &str| pairs().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned());
    let host =
        get("BlobEndpoint").and_then(|endpoint| Some(endpoint.split_once("://")?.1.split('.').next()?.to_owned()));
    let by_suffix = get("AccountName").zip(get("EndpointSuffix")).map(|(account, suffix)| {
        format!("{}://{account}.blob.{suffix}", get("DefaultEndpointsProtocol").as_deref().unwrap_or("https"))
    });
    let settings = [
        (Key::AccountName, get("AccountName").or(host)),
        (Key::AccessKey, get("AccountKey")),
        (Key::SasKey, get("SharedAccessSignature")),
        (Key::Endpoint, get("BlobEndpoint").or(by_suffix)),
        (Key::UseEmulator, get("UseDevelopmentStorage")),
    ];
    settings.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
