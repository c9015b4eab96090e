//! A bucket named `b` on loopback, in memory, that counts what it is asked and misbehaves on request.
//!
//! It speaks just enough S3 for Flatwater, and serves as a plain HTTP server too.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::harness::{Folder, Run};

pub struct Request {
    pub method: String,
    pub key: String,
    pub query: HashMap<String, String>,
    pub headers: HashMap<String, String>,
    body: Vec<u8>,
}

pub enum Fault {
    Status(u16),
    /// Half of the body is sent.
    Cut,
    /// The same, and then nothing more, with the connection left open.
    Hang,
    /// A status, header lines and a body.
    Reply(u16, String, String),
    Late(Duration),
}

type Mischief = Box<dyn FnMut(&Request, &mut Objects) -> Option<Fault> + Send>;
type Objects = BTreeMap<String, Arc<[u8]>>;

#[derive(Default)]
pub struct Bucket {
    pub objects: Objects,
    pub uploads: HashMap<String, BTreeMap<u32, Vec<u8>>>,
    pub mischief: Option<Mischief>,
    pub ignores_ranges: bool,
    pub has_no_etags: bool,
    /// Beyond so many requests in flight it throttles, and it counts how often.
    pub capacity: Option<usize>,
    pub refused: usize,
    /// The method and the target of each request.
    pub log: Vec<String>,
    pub bytes_sent: usize,
    pub most_in_flight: usize,
    in_flight: usize,
}

pub struct Server {
    pub url: String,
    bucket: Arc<Mutex<Bucket>>,
    pub folder: Folder,
}

impl Server {
    pub fn with(objects: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let objects = objects.iter().map(|(key, bytes)| (key.to_string(), bytes.as_ref().into())).collect();
        let bucket = Arc::new(Mutex::new(Bucket { objects, ..Bucket::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            bucket: bucket.clone(),
            folder: Folder::empty(),
        };
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let bucket = bucket.clone();
                std::thread::spawn(move || serve(&socket, &bucket));
            }
        });
        server
    }

    pub fn bucket(&self) -> MutexGuard<'_, Bucket> {
        self.bucket.lock().unwrap()
    }

    pub fn misbehave(&self, mischief: impl FnMut(&Request, &mut Objects) -> Option<Fault> + Send + 'static) {
        self.bucket().mischief = Some(Box::new(mischief));
    }

    /// The objects below `prefix`, as text. Manifests are left out.
    pub fn files(&self, prefix: &str) -> BTreeMap<String, String> {
        let text = |(key, bytes): (&String, &Arc<[u8]>)| {
            Some((key.strip_prefix(prefix)?.into(), String::from_utf8_lossy(bytes).into()))
        };
        self.bucket().objects.iter().filter(|(key, _)| !key.ends_with("_flatwater.json")).filter_map(text).collect()
    }

    /// The command, pointed at this server. `URL` in `line` stands for the bucket's HTTP address.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(&line.replace("URL", &format!("{}/b", self.url)));
        command
            .env("AWS_ENDPOINT_URL", &self.url)
            .env("AWS_METADATA_ENDPOINT", &self.url)
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &self.url)
            .env("AWS_REGION", "us-east-1");
        command.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test");
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line), b"")
    }

    /// Runs `line` with `--log-format json`.
    pub fn run_json(&self, line: &str) -> Run {
        self.run(&format!("{line} --log-format json"))
    }
}

fn serve(mut socket: &TcpStream, bucket: &Mutex<Bucket>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    loop {
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some([method, target, _]) =
            head.first().and_then(|line| <[&str; 3]>::try_from(line.split(' ').collect::<Vec<_>>()).ok())
        else {
            return Ok(());
        };
        let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let headers: HashMap<_, _> = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(k, v)| (k.to_lowercase(), v.to_owned()))
            .collect();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query =
            query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, ""))).map(|(k, v)| (k.into(), decode(v)));
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let key = decode(path.split_once("/b").map_or(path, |(_, key)| key.trim_start_matches('/')));
        let request = Request { method: method.into(), key, query: query.collect(), headers, body };

        let mut state = bucket.lock().unwrap();
        state.log.push(format!("{method} {target}"));
        state.in_flight += 1;
        state.most_in_flight = state.most_in_flight.max(state.in_flight);
        let Bucket { mischief, objects, .. } = &mut *state;
        let fault = mischief.as_mut().and_then(|mischief| mischief(&request, objects));
        let is_crowded = state.capacity.is_some_and(|most| state.in_flight > most);
        let fault = if is_crowded { Some(Fault::Status(503)) } else { fault };
        state.refused += usize::from(is_crowded);
        if let Some(Fault::Late(delay)) = fault {
            drop(state);
            std::thread::sleep(delay);
            state = bucket.lock().unwrap();
        }
        let (status, headers, body) = match &fault {
            Some(Fault::Reply(status, headers, body)) => (*status, headers.clone(), body.clone().into()),
            // As S3's do, the refusal quotes the request.
            Some(Fault::Status(status)) => {
                (*status, String::new(), format!("<Error><Code>No</Code><Request>{head:?}</Request></Error>").into())
            }
            _ => state.answer(request),
        };
        let is_cut = matches!(fault, Some(Fault::Cut | Fault::Hang));
        let sent = if method == "HEAD" { 0 } else { body.len() >> u8::from(is_cut) };
        state.bytes_sent += sent;
        state.in_flight -= 1;
        drop(state);
        socket
            .write_all(format!("HTTP/1.1 {status} -\r\n{headers}Content-Length: {}\r\n\r\n", body.len()).as_bytes())?;
        socket.write_all(&body[..sent])?;
        if let Some(Fault::Hang) = fault {
            io::copy(&mut reader, &mut io::sink())?;
        }
        if is_cut {
            return Ok(());
        }
    }
}

/// A replaced object is a new allocation, made while the old one lived.
fn etag(object: &Arc<[u8]>) -> String {
    format!("\"{:p}\"", object.as_ptr())
}

type Reply = (u16, String, Vec<u8>);

fn xml(inner: String) -> Reply {
    (200, "ETag: \"1\"\r\n".into(), format!("<Result>{inner}</Result>").into())
}

fn bare(status: u16) -> Reply {
    (status, "ETag: \"1\"\r\n".into(), Vec::new())
}

impl Bucket {
    fn answer(&mut self, request: Request) -> Reply {
        let Request { method, key, query, headers, body } = request;
        match (method.as_str(), query.get("uploadId")) {
            ("GET", _) if key.is_empty() => self.list(&query),
            ("GET" | "HEAD", _) => self.get(&key, &headers),
            ("PUT", None) if headers.contains_key("if-none-match") && self.objects.contains_key(&key) => bare(412),
            ("PUT", None)
                if headers
                    .get("if-match")
                    .is_some_and(|tag| self.objects.get(&key).map(etag).as_ref() != Some(tag)) =>
            {
                bare(412)
            }
            ("DELETE", None) => bare(self.objects.remove(&key).map_or(404, |_| 204)),
            ("PUT", None) => {
                self.objects.insert(key, body.into());
                bare(200)
            }
            ("POST", None) => {
                let id = self.log.len().to_string();
                self.uploads.insert(id.clone(), BTreeMap::new());
                xml(format!("<UploadId>{id}</UploadId>"))
            }
            ("PUT", Some(id)) => self.uploads.get_mut(id).map_or(bare(404), |parts| {
                parts.insert(query["partNumber"].parse().unwrap(), body);
                bare(200)
            }),
            ("POST", Some(id)) => {
                let parts: Vec<_> = self.uploads.remove(id).unwrap().into_values().collect();
                if parts[..parts.len() - 1].iter().any(|part| part.len() < 5 << 20) {
                    return bare(400);
                }
                self.objects.insert(key, parts.concat().into());
                xml("<ETag>\"1\"</ETag>".into())
            }
            ("DELETE", Some(id)) => bare(self.uploads.remove(id).map_or(404, |_| 204)),
            _ => bare(400),
        }
    }

    fn get(&self, key: &str, headers: &HashMap<String, String>) -> Reply {
        let Some(object) = self.objects.get(key) else { return bare(404) };
        if headers.get("if-match").is_some_and(|tag| *tag != etag(object)) {
            return bare(412);
        }
        let mut facts = "Last-Modified: Thu, 31 Dec 2026 00:00:00 GMT\r\n".to_owned();
        if !self.has_no_etags {
            facts += &format!("ETag: {}\r\n", etag(object));
        }
        let range = headers.get("range").filter(|_| !self.ignores_ranges).and_then(|range| range[6..].split_once('-'));
        let Some((first, last)) = range else { return (200, facts, object.to_vec()) };
        let (first, end): (usize, _) = (first.parse().unwrap(), object.len().min(last.parse::<usize>().unwrap() + 1));
        if first >= end {
            return bare(416);
        }
        (
            206,
            format!("{facts}Content-Range: bytes {first}-{}/{}\r\n", end - 1, object.len()),
            object[first..end].into(),
        )
    }

    /// Ten keys a page.
    fn list(&self, query: &HashMap<String, String>) -> Reply {
        let given = |name| query.get(name).map_or("", String::as_str);
        let is_wanted = |key: &str| {
            let is_here = |rest: &str| given("delimiter").is_empty() || !rest.contains('/');
            key > given("continuation-token") && key.strip_prefix(given("prefix")).is_some_and(is_here)
        };
        let page: Vec<_> = self.objects.iter().filter(|(key, _)| is_wanted(key)).take(10).collect();
        let entries = page.iter().map(|(key, object)| {
            let facts = format!("<Size>{}</Size><ETag>{}</ETag>", object.len(), etag(object));
            format!("<Contents><Key>{key}</Key>{facts}<LastModified>2026-12-31T00:00:00Z</LastModified></Contents>")
        });
        let token = page.get(9).map(|(key, _)| format!("<NextContinuationToken>{key}</NextContinuationToken>"));
        xml(entries.chain(token).collect())
    }
}
