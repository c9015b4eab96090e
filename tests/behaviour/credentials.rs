//! Where credentials come from. Every address that a client may ask is the test's own server.

use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::harness::{Run, table};
use crate::server::{Fault, Request, Server};

/// The command with no keys in its environment, and the test's folder for a home.
fn keyless(server: &Server, line: &str) -> Command {
    let mut command = server.command(line);
    command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY").env("HOME", server.folder.join(""));
    command.env("PATH", "/usr/bin:/bin").env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

fn authorization(request: &Request) -> String {
    request.headers.get("authorization").cloned().unwrap_or_default()
}

/// Notes each request's method and authorization. `answer` may reply in the bucket's place.
fn watch(
    server: &Server,
    mut answer: impl FnMut(&Request) -> Option<Fault> + Send + 'static,
) -> Box<dyn Fn() -> String> {
    let seen = Arc::new(Mutex::new(String::new()));
    let log = seen.clone();
    server.misbehave(move |request, _| {
        *log.lock().unwrap() += &format!("{} {} {}\n", request.method, request.key, authorization(request));
        answer(request)
    });
    Box::new(move || std::mem::take(&mut *seen.lock().unwrap()))
}

fn reply(status: u16, headers: &str, body: &str) -> Option<Fault> {
    Some(Fault::Reply(status, headers.into(), body.into()))
}

const PROFILES: &str = "[default]\naws_access_key_id = USUAL\naws_secret_access_key = s1\n[other]\naws_access_key_id = OTHER\naws_secret_access_key = s2\n";

#[test]
fn a_profile_gives_keys_and_a_region() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    server.folder.write(".aws/credentials", PROFILES);
    server.folder.write(".aws/config", "[profile other]\nregion = eu-north-1\n");
    let seen = watch(&server, |_| None);
    Run::of(&mut keyless(&server, "count s3://b/in.csv"), b"").ok();
    assert!(seen().contains("Credential=USUAL/"));
    Run::of(keyless(&server, "count s3://b/in.csv").env("AWS_PROFILE", "other").env_remove("AWS_REGION"), b"").ok();
    let requests = seen();
    let uses_profile = |line: &str| line.contains("Credential=OTHER/") && line.contains("/eu-north-1/s3/");
    assert!(!requests.is_empty() && requests.lines().all(uses_profile), "{requests}");
    Run::of(&mut keyless(&server, "count s3://b/in.csv --profile nope"), b"").fails(2, &["nope"]);
}

#[test]
fn a_profile_may_assume_a_role() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    server.folder.write(".aws/credentials", PROFILES);
    server
        .folder
        .write(".aws/config", "[profile role]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = other\n");
    let assumed = "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>s</SecretAccessKey>\
                   <SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>";
    let seen = watch(&server, move |request| reply(200, "", assumed).filter(|_| request.method == "POST"));
    Run::of(&mut keyless(&server, "count s3://b/in.csv --profile role"), b"").ok();
    assert!(seen().contains("GET in.csv AWS4-HMAC-SHA256 Credential=ASSUMED/"));
}

#[test]
fn source_and_destination_may_have_different_credentials() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    server.folder.write(".aws/credentials", PROFILES);
    let seen = watch(&server, |_| None);
    let line = "convert s3://b/in.csv -o s3://b/out.csv --overwrite";
    let mut by_profile = server.command(&format!("{line} --out-profile other"));
    by_profile.env("HOME", server.folder.join(""));
    let mut by_variables = server.command(line);
    by_variables
        .env("FLATWATER_OUT_AWS_ACCESS_KEY_ID", "OTHER")
        .env("FLATWATER_OUT_AWS_SECRET_ACCESS_KEY", "s")
        .env("AWS_SESSION_TOKEN", "t");
    for mut command in [by_profile, by_variables] {
        Run::of(&mut command, b"").ok();
        let seen = seen();
        let put = seen.lines().find(|line| line.starts_with("PUT")).unwrap();
        assert!(
            seen.contains("GET in.csv AWS4-HMAC-SHA256 Credential=test/")
                && put.contains("=OTHER/")
                && !put.contains("token"),
            "{seen}"
        );
    }
}

#[test]
fn an_expired_token_is_renewed_mid_job_or_named() {
    let input = table(2000, 3);
    let server = Server::with(&[("in.csv", input.as_str())]);
    let script = r#"echo >> calls; printf '{"Version":1,"AccessKeyId":"KEY%d","SecretAccessKey":"s","SessionToken":"t"}' $(wc -l < calls)"#;
    server.folder.write("keys.sh", script);
    server.folder.write(".aws/config", "[default]\ncredential_process = sh keys.sh\n");
    let mut answered = 0;
    let seen = watch(&server, move |request| {
        answered += 1;
        let is_old = ["=KEY1/", "=test/"].iter().any(|key| authorization(request).contains(key));
        reply(400, "", "<Error><Code>ExpiredToken</Code></Error>").filter(|_| is_old && answered > 3)
    });
    assert!(Run::of(&mut keyless(&server, "convert s3://b/in.csv --block-size 10k"), b"").ok() == input);
    assert!(seen().contains("=KEY2/"));
    server.run("count s3://b/in.csv").fails(2, &["s3://b/in.csv", "ExpiredToken"]);
}

#[test]
fn the_region_of_a_bucket_is_found() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    _ = watch(&server, |request| {
        reply(301, "x-amz-bucket-region: ap-south-2\r\n", "")
            .filter(|_| !authorization(request).contains("/ap-south-2/"))
    });
    server.run("split s3://b/*.csv -o s3://b/out/{a}.csv").ok();
    assert_eq!(server.files("out/")["1.csv"], "a\n1\n");
}

#[test]
fn azure_takes_a_connection_string() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    let seen = watch(&server, |_| None);
    let mut command = server.folder.command("count az://b/in.csv");
    command.env("IDENTITY_ENDPOINT", &server.url);
    command.env(
        "AZURE_STORAGE_CONNECTION_STRING",
        format!("DefaultEndpointsProtocol=http;AccountName=acme;AccountKey=dGVzdA==;BlobEndpoint={}", server.url),
    );
    assert_eq!(Run::of(&mut command, b"").ok(), "1\n");
    assert!(seen().contains("SharedKey acme:"));
}

#[test]
fn google_takes_a_federated_identity_and_is_asked_for_the_stored_bytes() {
    let server = Server::with(&[("in.csv", "a\n1\n")]);
    let identity = serde_json::json!({
        "type": "external_account", "audience": "pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/token", server.url), "credential_source": { "file": server.folder.join("subject") },
    });
    server.folder.write("subject", "proof");
    server.folder.write("identity.json", identity.to_string());
    let token = r#"{"access_token":"EXCHANGED","issued_token_type":"urn:ietf:params:oauth:token-type:access_token","token_type":"Bearer","expires_in":3600}"#;
    let seen = watch(&server, move |request| match &*request.method {
        "POST" => reply(200, "", token),
        _ => reply(400, "", "")
            .filter(|_| request.headers.get("accept-encoding").is_none_or(|accepted| accepted != "gzip")),
    });
    let mut command = server.folder.command("count gs://b/in.csv");
    command.env("GOOGLE_APPLICATION_CREDENTIALS", "identity.json").env("GOOGLE_BASE_URL", &server.url);
    command
        .env("GCE_METADATA_HOST", &server.url["http://".len()..])
        .env("GCE_METADATA_IP", &server.url["http://".len()..]);
    assert_eq!(Run::of(&mut command, b"").ok(), "1\n");
    assert!(seen().contains("GET in.csv Bearer EXCHANGED"));
}
