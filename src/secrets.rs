//! Finds the parts of a URL that may hold a secret: its user information and its query.

use std::borrow::Cow;

/// Whether `text` holds a URL with such a part.
pub(crate) fn has_secret(text: &str) -> bool {
    remove_secrets(text) != text
}

/// `text` without those parts of any URL in it.
pub(crate) fn remove_secrets(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return text.into();
    }
    let (mut output, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("://") {
        let scheme = before.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        let is_http = scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
        let url;
        (url, rest) =
            after.split_at(after.find(|c: char| c.is_whitespace() || "\"'`".contains(c)).unwrap_or(after.len()));
        output.extend([before, "://", strip_user_information(strip_query(url, is_http), is_http)]);
    }
    (output + rest).into()
}

/// In a bucket's URL, a `?` that no `name=` follows is a wildcard.
fn strip_query(url: &str, is_http: bool) -> &str {
    let starts_query = |&(offset, _): &(usize, &str)| {
        let name = url[offset + 1..].split_once('=').map(|(name, _)| name);
        is_http
            || name.is_some_and(|name| {
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            })
    };
    url.match_indices('?').find(starts_query).map_or(url, |(offset, _)| &url[..offset])
}

/// `container@account` in an Azure URL is no secret, and a password may hold a `/`.
fn strip_user_information(url: &str, is_http: bool) -> &str {
    let Some((before, host)) = url.rsplit_once('@') else { return url };
    let authority = before.split('/').next().unwrap_or_default();
    let has_password = authority.rsplit_once(':').is_some_and(|(_, after)| {
        let is_port = authority.len() < before.len() && after.bytes().all(|byte| byte.is_ascii_digit());
        !is_port
    });
    if has_password || (is_http && authority == before) { host } else { url }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_passwords_and_queries_in_any_letter_case() {
        let cases = [
            ("cannot read HTTPS://me:pw@host/a.csv?sig=pw now", "cannot read HTTPS://host/a.csv now"),
            ("http://token@host/a", "http://host/a"),
            ("s3://id:p/w@bucket/a", "s3://bucket/a"),
            ("\"az://data/a.csv?sv=1&sig=pw\"", "\"az://data/a.csv\""),
        ];
        cases.into_iter().for_each(|(text, expected)| assert_eq!(remove_secrets(text), expected));
    }

    #[test]
    fn keeps_wildcards_ports_and_container_names() {
        for text in [
            "s3://b/day=0?/k=1/*.csv",
            "abfss://data@account.dfs.core.windows.net/a",
            "http://host:80/@scope/a",
            "a?b=c",
        ] {
            assert!(!has_secret(text), "{text}");
        }
    }
}
