//! Staging in a bucket.
//!
//! An output that fills a part becomes a multipart upload, which nobody sees until it is completed. A smaller one is
//! put whole at the commit. The first few outputs gather their next part in memory. The rest gather it in a spill
//! file, so the number of outputs is not bounded by the 5 MiB that a part must have.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use futures::{StreamExt, stream};
use object_store::multipart::PartId;
use object_store::path::Path;
use object_store::{MultipartId, PutMode, PutPayload};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::existing::{Lookout, refuse_if_taken};
use super::parts::{MAX_PARTS, PartSizes};
use super::spill::{Spill, Spilled};
use super::{StageRules, after_publishing, exists};
use crate::error::{Error, Result};
use crate::storage::blocking;
use crate::storage::bucket::Bucket;
use crate::storage::raw::wait;
use crate::storage::spares::{Loan, Spares, held};

const MAX_REQUESTS: usize = 256;
/// Parts that may wait in the spill for their turn, before the writers wait too.
const MAX_QUEUED_PARTS: usize = 64;
/// Memory is reserved in these units, because a semaphore counts in 32 bits.
const UNIT: usize = 1 << 10;

pub(super) struct Uploader {
    pub bucket: Arc<Bucket>,
    /// Empty, or ending in `/`.
    folder: String,
    /// `None` if existing objects may be replaced.
    lookout: Option<Lookout>,
    sizes: PartSizes,
    /// Whether it has one output, which may then gather parts of any size in memory.
    is_for_one: bool,
    runtime: Handle,
    /// The tasks that upload, and those that only look.
    tasks: TaskTracker,
    lookups: TaskTracker,
    /// Cancelled when the job stops, and by any request that fails.
    stop: CancellationToken,
    failure: Mutex<Option<Error>>,
    memory: Arc<Semaphore>,
    spares: Spares,
    requests: Semaphore,
    max_requests: usize,
    queue: Arc<Semaphore>,
    /// How many more outputs may gather their parts in memory.
    memory_places: AtomicUsize,
    spills: Vec<Spill>,
    multiparts: Mutex<Vec<Arc<Multipart>>>,
}

/// One output. A split has many, so it is small until it has outgrown its page.
pub(super) struct Upload {
    /// Below the folder.
    pub name: Box<str>,
    /// The start of the next part.
    gathered: Gathered,
    /// The last bytes, which follow what is gathered.
    tail: Option<Box<Bytes>>,
    multipart: Option<Arc<Multipart>>,
}

#[derive(Default)]
enum Gathered {
    #[default]
    Nothing,
    Memory(Option<Box<(Loan, OwnedSemaphorePermit)>>),
    Disk(Spilled),
}

impl Gathered {
    fn len(&self) -> usize {
        match self {
            Self::Memory(Some(part)) => part.0.len(),
            Self::Disk(spilled) => spilled.len(),
            Self::Nothing | Self::Memory(None) => 0,
        }
    }

    /// Takes the bytes, and leaves the place where the next part will gather.
    fn take(&mut self) -> Self {
        match self {
            Self::Nothing => Self::Nothing,
            Self::Memory(part) => Self::Memory(part.take()),
            Self::Disk(spilled) => Self::Disk(std::mem::take(spilled)),
        }
    }
}

struct Multipart {
    path: Path,
    id: OnceCell<MultipartId>,
    begun_parts: AtomicUsize,
    parts: Mutex<Vec<(usize, PartId)>>,
    is_complete: AtomicBool,
}

impl Uploader {
    pub fn new(
        bucket: Arc<Bucket>,
        folder: String,
        (prefix, is_for_one): (&str, bool),
        rules: &StageRules,
    ) -> Arc<Self> {
        let budget = &rules.budget;
        let spills = budget.threads.min(budget.open_files / 8).max(1);
        let connections = budget.uploads / 4 / (bucket.transport.connection_cost() / 2);
        let max_requests = MAX_REQUESTS.min(budget.open_files.saturating_sub(spills)).min(connections).max(1);
        let sizes = PartSizes::new(budget, is_for_one);
        Arc::new(Self {
            bucket,
            lookout: (!rules.overwrite).then(|| Lookout::new(format!("{folder}{prefix}"))),
            folder,
            sizes,
            is_for_one,
            runtime: Handle::current(),
            tasks: TaskTracker::new(),
            lookups: TaskTracker::new(),
            stop: rules.stop.clone(),
            failure: Mutex::new(None),
            memory: Arc::new(Semaphore::new(sizes.memory / UNIT)),
            spares: Spares::default(),
            requests: Semaphore::new(max_requests),
            max_requests,
            queue: Arc::new(Semaphore::new(MAX_QUEUED_PARTS)),
            memory_places: AtomicUsize::new(sizes.places),
            spills: (0..spills).map(|_| Spill::new(rules.temp_dir.clone())).collect(),
            multiparts: Mutex::default(),
        })
    }

    fn spawn(self: &Arc<Self>, tracker: &TaskTracker, work: impl Future<Output = Result<()>> + Send + 'static) {
        let this = self.clone();
        let task = async move {
            if let Err(error) = work.await {
                this.failure.lock().get_or_insert(error);
                this.stop.cancel();
            }
        };
        tracker.spawn_on(task, &self.runtime);
    }

    /// Fails with the first failure in the background, if there was one.
    fn check(&self) -> Result<()> {
        if self.stop.is_cancelled() { Err(self.why_stopped()) } else { Ok(()) }
    }

    fn why_stopped(&self) -> Error {
        self.failure.lock().clone().unwrap_or_else(Error::stopped)
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.stop.run_until_cancelled(work).await.unwrap_or_else(|| Err(self.why_stopped()))
    }

    /// Waits until every claimed name has been looked for, and then does [`Self::check`].
    pub async fn settle(&self) -> Result<()> {
        self.lookups.close();
        self.lookups.wait().await;
        self.check()
    }

    pub fn path(&self, name: &str) -> Result<Path> {
        self.bucket.path(&format!("{}{name}", self.folder))
    }

    fn spill(&self, name: &str) -> &Spill {
        &self.spills[name.bytes().map(usize::from).sum::<usize>() % self.spills.len()]
    }

    pub fn claim(self: &Arc<Self>, name: &str) -> Result<Upload> {
        self.check()?;
        let path = self.path(name)?;
        if self.lookout.as_ref().is_some_and(|lookout| lookout.add(path, self.max_requests)) {
            let this = self.clone();
            self.spawn(&self.lookups, async move {
                let Some(lookout) = &this.lookout else { return Ok(()) };
                this.unless_stopped(lookout.look(&this.bucket, &this.requests)).await
            });
        }
        Ok(Upload { name: name.into(), gathered: Gathered::Nothing, tail: None, multipart: None })
    }

    /// An empty buffer for `size` bytes, once there is memory for it.
    async fn buffer(&self, size: usize) -> Result<(Loan, OwnedSemaphorePermit)> {
        // Buffers of one size are reused. Small ones are many, and the allocator does well with those.
        let size = if size > self.sizes.first / 4 { size.max(self.sizes.first) } else { size };
        let permit = self.memory.clone().acquire_many_owned(size.div_ceil(UNIT) as u32).await;
        Ok((self.spares.take(size), permit.map_err(|_| Error::stopped())?))
    }

    pub fn append(self: &Arc<Self>, upload: &mut Upload, mut bytes: &[u8]) -> Result<()> {
        self.check()?;
        while !bytes.is_empty() {
            let size = self.part_size(upload);
            let (now, later) = bytes.split_at(bytes.len().min(size - upload.gathered.len()));
            match &mut upload.gathered {
                Gathered::Nothing => {
                    let has_place = self.memory_places.try_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok();
                    upload.gathered =
                        if has_place { Gathered::Memory(None) } else { Gathered::Disk(Spilled::default()) };
                    continue;
                }
                Gathered::Memory(None) if size > self.sizes.first && !self.is_for_one => {
                    self.memory_places.fetch_add(1, Relaxed);
                    upload.gathered = Gathered::Disk(Spilled::default());
                    continue;
                }
                Gathered::Memory(part @ None) => {
                    *part = Some(Box::new(wait(&self.stop, self.buffer(size)).map_err(|_| self.why_stopped())??));
                    continue;
                }
                Gathered::Memory(Some(part)) => part.0.extend_from_slice(now),
                Gathered::Disk(spilled) => self.spill(&upload.name).append(spilled, now)?,
            }
            bytes = later;
            if upload.gathered.len() == size {
                let place = wait(&self.stop, self.queue.clone().acquire_owned()).map_err(|_| self.why_stopped())?;
                self.send_part(upload, Bytes::new(), place.ok())?;
            }
        }
        Ok(())
    }

    fn part_size(&self, upload: &Upload) -> usize {
        self.sizes.of(upload.multipart.as_ref().map_or(0, |multipart| multipart.begun_parts.load(Relaxed)))
    }

    /// The last parts of a large output are sent now. A small one waits for the commit.
    pub fn finish(self: &Arc<Self>, upload: &mut Upload, mut tail: Bytes) -> Result<()> {
        while upload.multipart.is_some() && upload.gathered.len() + tail.len() > 0 {
            let room = self.part_size(upload) - upload.gathered.len();
            self.send_part(upload, tail.split_to(tail.len().min(room)), None)?;
        }
        if let Gathered::Memory(None) = upload.gathered {
            self.memory_places.fetch_add(1, Relaxed);
        }
        upload.tail = (!tail.is_empty()).then(|| Box::new(tail));
        Ok(())
    }

    /// Starts to upload what `upload` has gathered, followed by `tail`.
    fn send_part(
        self: &Arc<Self>,
        upload: &mut Upload,
        tail: Bytes,
        place: Option<OwnedSemaphorePermit>,
    ) -> Result<()> {
        let path = self.path(&upload.name)?;
        let multipart = upload.multipart.get_or_insert_with(|| {
            let (id, begun_parts, parts, is_complete) = Default::default();
            let multipart = Arc::new(Multipart { path, id, begun_parts, parts, is_complete });
            self.multiparts.lock().push(multipart.clone());
            multipart
        });
        let number = multipart.begun_parts.fetch_add(1, Relaxed);
        if number == MAX_PARTS {
            let (name, most) = (self.bucket.url(&multipart.path), self.sizes.largest_output() >> 30);
            return Err(Error::usage(format!("{name} outgrows the {most} GiB that this memory budget can upload"))
                .with_help("raise --memory, or split the output"));
        }
        let (this, multipart, name, gathered) =
            (self.clone(), multipart.clone(), upload.name.clone(), upload.gathered.take());
        self.spawn(&self.tasks, async move {
            let (bucket, path) = (&this.bucket, &multipart.path);
            let failed = |cause| this.bucket.failure("write", path, &cause);
            // Once asked for, an upload is waited for even if the job stops: without its id it could not be aborted.
            let begin = || async {
                let _request = this.requests.acquire().await;
                this.check()?;
                bucket.ask(|store| async move { store.create_multipart(path).await }).await.map_err(failed)
            };
            let id = multipart.id.get_or_try_init(begin).await?;
            let sent = this.unless_stopped(async {
                let payload = &this.load(name, gathered, tail).await?;
                drop(place);
                let _request = this.requests.acquire().await;
                bucket
                    .ask(|store| async move { store.put_part(path, id, number, payload.clone()).await })
                    .await
                    .map_err(failed)
            });
            let part = sent.await?;
            multipart.parts.lock().push((number, part));
            Ok(())
        });
        Ok(())
    }

    /// The body of one request. It holds its memory until the last copy of it has been sent and dropped.
    async fn load(self: &Arc<Self>, name: Box<str>, gathered: Gathered, tail: Bytes) -> Result<PutPayload> {
        let start = match gathered {
            Gathered::Memory(Some(part)) => held(part.0, part.1),
            Gathered::Disk(spilled) if spilled.len() > 0 => {
                let (this, (mut bytes, permit)) = (self.clone(), self.buffer(spilled.len()).await?);
                blocking(move || this.spill(&name).take(spilled, &mut bytes).map(|()| held(bytes, permit))).await??
            }
            _ => Bytes::new(),
        };
        Ok([start, tail].into_iter().filter(|bytes| !bytes.is_empty()).collect())
    }

    pub async fn commit(self: &Arc<Self>, uploads: Vec<Upload>) -> Result<()> {
        self.tasks.close();
        self.tasks.wait().await;
        // A put can be told not to replace anything, and the end of a multipart upload cannot. Hours may have passed.
        for multipart in self.multiparts.lock().iter().filter(|_| self.lookout.is_some()) {
            let (this, multipart) = (self.clone(), multipart.clone());
            self.spawn(&self.lookups, async move {
                let _request = this.requests.acquire().await;
                this.unless_stopped(refuse_if_taken(&this.bucket, &multipart.path)).await
            });
        }
        self.settle().await?;

        let published = Arc::new(Mutex::new(Vec::new()));
        let (count, queue) = (uploads.len(), Arc::new(Mutex::new(uploads.into_iter())));
        for _ in 0..self.max_requests.min(count) {
            let (this, queue, published) = (self.clone(), queue.clone(), published.clone());
            self.spawn(&self.tasks, async move {
                // A request that has begun is waited for, so that the list of what was published is true.
                while let Some(mut upload) = { queue.lock().next() } {
                    this.check()?;
                    this.publish(&mut upload).await?;
                    published.lock().push(upload.name);
                }
                Ok(())
            });
        }
        self.tasks.wait().await;
        let Some(error) = self.failure.lock().take() else { return Ok(()) };
        Err(after_publishing(
            error,
            published.lock().iter().map(|name| self.bucket.url(format_args!("{}{name}", self.folder))).collect(),
        ))
    }

    async fn publish(self: &Arc<Self>, upload: &mut Upload) -> Result<()> {
        use object_store::Error::{AlreadyExists, Precondition};
        let (bucket, path) = (&self.bucket, &self.path(&upload.name)?);
        let outcome = match upload.multipart.as_deref().and_then(|multipart| Some((multipart, multipart.id.get()?))) {
            Some((multipart, id)) => {
                let mut parts = std::mem::take(&mut *multipart.parts.lock());
                parts.sort_unstable_by_key(|(number, _)| *number);
                let parts = &parts.into_iter().map(|(_, part)| part).collect::<Vec<_>>();
                bucket
                    .ask(|store| async move { store.complete_multipart(path, id, parts.clone()).await })
                    .await
                    .inspect(|_| multipart.is_complete.store(true, Relaxed))
            }
            None => {
                let tail = upload.tail.take().map_or_else(Bytes::new, |tail| *tail);
                let payload =
                    &self.unless_stopped(self.load(upload.name.clone(), upload.gathered.take(), tail)).await?;
                let mode = &if self.lookout.is_some() { PutMode::Create } else { PutMode::Overwrite };
                bucket
                    .ask(|store| async move { store.put_opts(path, payload.clone(), mode.clone().into()).await })
                    .await
            }
        };
        match outcome {
            Ok(_) => Ok(()),
            Err(AlreadyExists { .. } | Precondition { .. }) if self.lookout.is_some() => {
                Err(exists(self.bucket.url(path)))
            }
            Err(cause) => Err(self.bucket.failure("write", path, &cause)),
        }
    }

    /// Aborts every upload that was begun and not completed. Left alone, its parts would be stored and billed for ever.
    pub async fn clean_up(&self) {
        self.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        let multiparts = std::mem::take(&mut *self.multiparts.lock());
        let abort = |multipart: Arc<Multipart>| async move {
            let path = &multipart.path;
            if let Some(id) = multipart.id.get().filter(|_| !multipart.is_complete.load(Relaxed))
                && let Err(cause) = self.bucket.ask(|store| async move { store.abort_multipart(path, id).await }).await
            {
                tracing::warn!("{}", self.bucket.failure("abort the upload of", &multipart.path, &cause));
            }
        };
        stream::iter(multiparts).for_each_concurrent(self.max_requests, abort).await;
    }
}
