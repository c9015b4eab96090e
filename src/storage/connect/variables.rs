//! The environment, as the clients of a job's sources or of its outputs see it.

use std::collections::BTreeMap;

use super::Purpose;
use crate::storage::location::Cloud;

/// Before any variable's name, it makes that variable one for outputs alone.
const FOR_OUTPUTS: &str = "FLATWATER_OUT_";
/// Parts of the names of the variables that say who is asking.
const OF_IDENTITY: [&str; 11] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PROFILE",
    "CREDENTIAL",
    "CONNECTION_STRING",
    "ROLE",
    "CLIENT_ID",
    "SERVICE_ACCOUNT",
    "SKIP_SIGNATURE",
    "USE_AZURE_CLI",
];

/// The variables whose names start with one cloud's prefix. It has no `Debug`, because they are secrets.
pub(super) struct Variables(BTreeMap<String, String>);

impl Variables {
    pub fn of(prefix: &str, purpose: Purpose) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let all: Vec<_> = std::env::vars_os().filter_map(text).filter(|(_, value)| !value.is_empty()).collect();
        let under = |outer: &str| {
            let inner = |(name, value): &(String, String)| {
                Some((name.strip_prefix(outer).filter(|name| name.starts_with(prefix))?.to_owned(), value.clone()))
            };
            all.iter().filter_map(inner).collect::<BTreeMap<_, _>>()
        };
        let (mut variables, own) =
            (under(""), if purpose == Purpose::Writing { under(FOR_OUTPUTS) } else { BTreeMap::new() });
        // Half of one identity and half of another would be none.
        if own.keys().any(|name| is_of_identity(name)) {
            variables.retain(|name, _| !is_of_identity(name));
        }
        if own.keys().any(|name| name.contains("ENDPOINT")) {
            variables.retain(|name, _| !name.contains("ENDPOINT") || name.contains("METADATA"));
        }
        variables.extend(own);
        Self(variables)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Those that a client's builder has a key for.
    pub fn settings<K: std::str::FromStr>(&self) -> impl Iterator<Item = (K, &str)> {
        self.0.iter().filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value.as_str())))
    }

    #[cfg(feature = "aws")]
    pub fn forget_identity(&mut self) {
        self.0.retain(|name, _| !is_of_identity(name));
    }
}

fn is_of_identity(name: &str) -> bool {
    !name.contains("SSE")
        && !name.ends_with("_SHARED_CREDENTIALS_FILE")
        && !name.contains("ENCRYPTION")
        && OF_IDENTITY.iter().any(|part| name.contains(part))
}

pub(super) fn outputs_have_identity(cloud: Cloud) -> bool {
    let prefix = match cloud {
        Cloud::S3 => "AWS_",
        Cloud::Azure => "AZURE_",
        Cloud::Gcs => "GOOGLE_",
    };
    let is_one = |name: &str| name.starts_with(prefix) && is_of_identity(name);
    std::env::vars_os().any(|(name, _)| name.to_string_lossy().strip_prefix(FOR_OUTPUTS).is_some_and(is_one))
}
