//! The permissions of staged files, and whether a rename can reach their destinations.

use std::fs;
use std::io;
use std::path::Path;

/// Only the owner can enter it, so staged rows are no more readable than any destination.
pub(super) fn create_private_directory(path: &Path) -> io::Result<()> {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path)
}

/// Gives `staged` the mode of the file that it replaces, if there is one, and its owner and group where that is allowed.
#[cfg(unix)]
pub(super) fn inherit_access(staged: &Path, replaced: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let Ok(old) = fs::metadata(replaced) else { return Ok(()) };
    let has_same_group = chown(staged, None, Some(old.gid())).is_ok();
    let mode = old.mode() & 0o777;
    // Another group gets no more access than its members had.
    let mode = if has_same_group { mode } else { mode & (0o707 | (mode & 0o007) << 3) };
    match fs::set_permissions(staged, fs::Permissions::from_mode(mode)) {
        // Some network and FUSE file systems have no modes.
        Err(cause) if !matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => {
            Err(cause)
        }
        _ => {
            _ = chown(staged, Some(old.uid()), None);
            Ok(())
        }
    }
}

#[cfg(not(unix))]
pub(super) fn inherit_access(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}

/// Identifies the mount that `path` is on, if `path` exists. A rename cannot cross mounts, even of one device.
pub(super) fn find_mount_id(path: &Path) -> Option<u64> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
        if let Ok(status) = statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID)
            && status.stx_mask & StatxFlags::MNT_ID.bits() != 0
        {
            return Some(status.stx_mnt_id);
        }
    }
    // On overlay file systems, only directories report the mount's device.
    #[cfg(unix)]
    if let Ok(metadata) = fs::metadata(path)
        && metadata.is_dir()
    {
        return Some(std::os::unix::fs::MetadataExt::dev(&metadata));
    }
    None
}
