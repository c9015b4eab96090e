//! Staging on disk: files are written in a hidden folder beside their destination, synced, and renamed.
//!
//! They are staged under their final names, so a disk that takes two names for one says so before the commit.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::access::{create_private_directory, find_mount_id, inherit_access};
use super::{StageRules, after_publishing, exists};
use crate::error::{Error, Result};
use crate::storage::disk::{is_missing, openable, resolved};
use crate::storage::source::{digest, path_text};

/// With more files than this, one sync of the file system is quicker than one sync for each.
const FEW_FILES: usize = 16;

const HIDDEN: &str = ".flatwater-";
const LOCK: &str = ".flatwater.lock";

pub(super) struct FolderStage {
    folder: PathBuf,
    pub hidden: PathBuf,
    /// Held for as long as the job lives, however that ends.
    lock: Mutex<Option<File>>,
    creates_folders: bool,
    /// The folders that were made to hold `hidden`, innermost first.
    made: Vec<PathBuf>,
    overwrite: bool,
    /// How many more files may stay open between writes.
    handles: AtomicUsize,
    stop: CancellationToken,
}

pub(super) struct DiskOutput {
    pub name: Box<str>,
    is_created: bool,
    handle: Option<File>,
}

impl FolderStage {
    pub fn new(folder: PathBuf, rules: &StageRules) -> Result<Self> {
        let made: Vec<_> =
            folder.ancestors().take_while(|above| !openable(above).exists()).map(Path::to_owned).collect();
        if !made.is_empty() && !rules.creates_folders {
            return Err(no_folder(&folder));
        } else if rules.overwrite && rules.rehearsal.is_none() {
            remove_abandoned(&folder);
        }
        let stage = Self {
            lock: Mutex::new(None),
            creates_folders: rules.creates_folders,
            hidden: folder.join(format!("{HIDDEN}{:016x}", fastrand::u64(..))),
            folder,
            made,
            overwrite: rules.overwrite,
            handles: AtomicUsize::new(rules.budget.open_files.saturating_sub(rules.budget.threads)),
            stop: rules.stop.clone(),
        };
        if rules.rehearsal.is_some() {
            return Ok(Self { made: Vec::new(), ..stage });
        }
        fs::create_dir_all(openable(&stage.folder)).and_then(|()| create_private_directory(&stage.hidden)).map_err(
            |cause| {
                stage.clean_up();
                Error::io(format_args!("write in {}", openable(&stage.folder).display()), &cause)
            },
        )?;
        // It has its name only once it is locked, so it is never taken for that of a job that has died.
        let unnamed = stage.hidden.join(".flatwater.new");
        let lock = File::create(&unnamed)
            .ok()
            .filter(|lock| lock.try_lock().is_ok() && fs::rename(&unnamed, stage.hidden.join(LOCK)).is_ok());
        *stage.lock.lock() = lock;
        Ok(stage)
    }

    fn path(&self, file: &DiskOutput) -> PathBuf {
        self.folder.join(&*file.name)
    }

    fn failure(&self, name: &str, cause: &io::Error) -> Error {
        Error::io(format_args!("write {}", self.folder.join(name).display()), cause)
    }

    pub fn claim(&self, name: &str) -> Result<DiskOutput> {
        let path = self.folder.join(name);
        match fs::symlink_metadata(&path) {
            Err(_) if !self.creates_folders && !path.parent().is_some_and(|folder| openable(folder).is_dir()) => {
                Err(no_folder(path.parent().unwrap_or(&path)))
            }
            Ok(metadata) if metadata.is_dir() => Err(self.failure(name, &io::ErrorKind::IsADirectory.into())),
            Ok(_) if fs::metadata(&path).is_ok_and(|target| !target.is_file()) => Err(Error::usage(format!(
                "{} is a pipe, a device or a directory, and only a regular file can be replaced",
                path.display()
            ))),
            Ok(_) if !self.overwrite => Err(exists(path.display())),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(self.failure(name, &cause)),
            _ => Ok(DiskOutput { name: name.into(), is_created: false, handle: None }),
        }
    }

    pub fn append(&self, file: &mut DiskOutput, bytes: &[u8]) -> Result<()> {
        let written = match &mut file.handle {
            Some(handle) => handle.write_all(bytes),
            None => {
                let mut handle = if file.is_created { self.reopen(&file.name) } else { self.create(&file.name) }?;
                let written = handle.write_all(bytes);
                file.is_created = true;
                file.handle = self.handles.try_update(Relaxed, Relaxed, |n| n.checked_sub(1)).ok().map(|_| handle);
                written
            }
        };
        written.map_err(|cause| self.failure(&file.name, &cause))
    }

    pub fn close(&self, file: &mut DiskOutput) {
        self.handles.fetch_add(usize::from(file.handle.take().is_some()), Relaxed);
    }

    fn reopen(&self, name: &str) -> Result<File> {
        OpenOptions::new().append(true).open(self.hidden.join(name)).map_err(|cause| self.failure(name, &cause))
    }

    fn create(&self, name: &str) -> Result<File> {
        let path = self.hidden.join(name);
        let create = || {
            if let Some((folder, _)) = name.rsplit_once('/') {
                fs::create_dir_all(self.hidden.join(folder))?;
            }
            File::create_new(&path)
        };
        create().map_err(|cause: io::Error| match cause.kind() {
            io::ErrorKind::AlreadyExists => Error::usage(format!(
                "this disk takes {} and the name of another value for the same file",
                self.folder.join(name).display()
            ))
            .with_help("write to a disk or bucket that tells letter cases and accent spellings apart"),
            _ => self.failure(name, &cause),
        })
    }

    pub fn commit(&self, files: &[DiskOutput]) -> Result<()> {
        if !self.sync_all_at_once(files.len())? {
            for file in files {
                self.reopen(&file.name)?.sync_all().map_err(|cause| self.failure(&file.name, &cause))?;
            }
        }
        self.refuse_merged(files)?;
        self.refuse_other_mounts(files)?;
        for file in files.iter().filter(|_| self.overwrite) {
            inherit_access(&self.hidden.join(&*file.name), &self.path(file))
                .map_err(|cause| self.failure(&file.name, &cause))?;
        }
        if self.stop.is_cancelled() {
            return Err(Error::stopped());
        }
        let mut folders = BTreeSet::from([""]);
        for (done, file) in files.iter().enumerate() {
            let new_folder =
                file.name.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| folders.insert(folder));
            self.publish(&file.name, new_folder).map_err(|error| {
                let names = files[..done].iter().map(|file| self.folder.join(&*file.name).display().to_string());
                after_publishing(error, names.collect())
            })?;
        }
        // The files are whole either way. This makes their names outlast a power cut, where folders can be synced.
        if !self.sync_all_at_once(folders.len()).unwrap_or(false) {
            for folder in folders {
                _ = File::open(openable(&self.folder.join(folder))).and_then(|folder| folder.sync_all());
            }
        }
        Ok(())
    }

    /// Where a file is published. Renaming over a link would replace the link, and leave what it points at stale.
    fn target(&self, name: &str) -> PathBuf {
        let path = self.folder.join(name);
        if self.overwrite && path.is_symlink() { resolved(&path) } else { path }
    }

    /// Links in the destination may lead two names to one file, and the second would replace the first.
    fn refuse_merged(&self, files: &[DiskOutput]) -> Result<()> {
        let mut seen = HashSet::new();
        let may_merge = self.overwrite || files.iter().any(|file| file.name.contains('/'));
        match files
            .iter()
            .filter(|_| may_merge)
            .find(|file| !seen.insert(digest(&path_text(&resolved(&self.path(file))))))
        {
            Some(file) => Err(Error::usage(format!(
                "a link makes {} the same file as another value's",
                self.path(file).display()
            ))),
            None => Ok(()),
        }
    }

    /// A rename cannot cross mounts, and would fail after other files had been published.
    fn refuse_other_mounts(&self, files: &[DiskOutput]) -> Result<()> {
        let staging_mount = find_mount_id(&self.hidden);
        for file in files.iter().filter(|file| self.overwrite || file.name.contains('/')) {
            let target = self.target(&file.name);
            if target.ancestors().find_map(|path| find_mount_id(openable(path))) != staging_mount {
                return Err(Error::usage(format!(
                    "{} is on another file system than {}, where it is staged",
                    self.path(file).display(),
                    openable(&self.folder).display()
                ))
                .with_help("write to a directory that has no mount point, or link to one, below it"));
            }
        }
        Ok(())
    }

    /// Whether it did.
    fn sync_all_at_once(&self, count: usize) -> Result<bool> {
        #[cfg(target_os = "linux")]
        if count > FEW_FILES {
            let synced = File::open(&self.hidden).and_then(|folder| Ok(rustix::fs::syncfs(folder)?));
            return synced.map(|()| true).map_err(|cause| self.failure("", &cause));
        }
        _ = count > FEW_FILES;
        Ok(false)
    }

    fn publish(&self, name: &str, new_folder: Option<&str>) -> Result<()> {
        if let Some(folder) = new_folder {
            fs::create_dir_all(self.folder.join(folder)).map_err(|cause| self.failure(name, &cause))?;
        }
        let (staged, path) = (self.hidden.join(name), self.target(name));
        let renamed = if self.overwrite { fs::rename(staged, &path) } else { rename_unless_taken(&staged, &path) };
        renamed.map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists => exists(path.display()),
            _ => self.failure(name, &cause),
        })
    }

    pub fn clean_up(&self) {
        // An open file would keep its folder on Windows and on NFS.
        drop(self.lock.lock().take());
        if let Err(cause) = fs::remove_dir_all(&self.hidden)
            && !is_missing(&cause)
        {
            tracing::warn!("{}", Error::io(format_args!("remove {}", self.hidden.display()), &cause));
        }
        // This fails, as it should, for a folder that holds anything.
        self.made.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

fn no_folder(folder: &Path) -> Error {
    Error::usage(format!("there is no folder {}", folder.display())).with_help("to have it made, pass --create-folders")
}

/// Removes what jobs that were killed have staged in `folder`.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(openable(folder)).into_iter().flatten().flatten() {
        let is_staging =
            entry.file_name().to_str().and_then(|name| name.strip_prefix(HIDDEN)).is_some_and(|rest| rest.len() == 16);
        let is_free =
            || OpenOptions::new().write(true).open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok());
        if is_staging && is_free() {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Another job may have written the name since it was claimed.
fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // Network and FUSE file systems lack the flag.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            outcome => return Ok(outcome?),
        }
    }
    if fs::symlink_metadata(to).is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { fs::rename(from, to) }
}
