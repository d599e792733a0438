//! Output files that are whole or untouched.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The temporary files that are being filled.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Whether two paths lead to one existing regular file, through links or not. `-` is standard input.
pub fn same_file(a: impl AsRef<Path>, b: impl AsRef<Path>) -> bool {
    let handle = |path: &Path| match path.to_str() {
        Some("-") => {
            same_file::Handle::stdin().ok().filter(|h| h.as_file().metadata().is_ok_and(|m| m.is_file()))
        }
        // Opening a named pipe would block.
        _ => path.is_file().then(|| same_file::Handle::from_path(path).ok())?,
    };
    handle(a.as_ref()).is_some_and(|a| Some(a) == handle(b.as_ref()))
}

/// Fails if `path` is a file that may not be written. A rename would replace it all the same.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(file) if file.is_file() && file.permissions().readonly() => Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the file is read-only; make it writable, or choose another name",
        )),
        Ok(file) if file.is_file() => File::options().append(true).open(path).map(drop),
        _ => Ok(()),
    }
}

/// Writes a file under a temporary name, and renames it once `write` has succeeded and it is on the disk.
///
/// A file that is replaced keeps its permissions, and a link to it stays a link. A read-only file is refused.
/// Devices and pipes, such as `/dev/stdout`, are written directly.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("rows.csv");
/// em_families::files::write_atomically(&path, |out| out.write_all(b"x\n1\n"))?;
/// assert_eq!(std::fs::read(&path)?, b"x\n1\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_atomically<T, E: From<io::Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let path = path.as_ref();
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        let result = write(&mut out)?;
        out.flush()?;
        Ok(result)
    };
    let existing = fs::metadata(path).ok();
    // A redirected `/dev/stdout` looks like a regular file, but the shell holds it open.
    let is_descriptor = path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"));
    if is_descriptor || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fill(&File::options().append(true).open(path)?);
    }
    check_writable(path)?;
    let target = behind_links(path)?;
    // Created like any file, so that the umask decides who may read it.
    let draft = tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |name| {
        let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
        drafts.retain(|draft| draft.exists());
        File::create_new(name).inspect(|_| drafts.push(name.into()))
    })?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    let result = fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map_err(io::Error::from)?;
    Ok(result)
}

/// The file that `path` leads to, which need not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), fs::read_link(path)) {
        (Err(error), Ok(link)) if error.kind() == io::ErrorKind::NotFound => {
            behind_links(&path.with_file_name(link))
        }
        (found, _) => found.or_else(|_| std::path::absolute(path)),
    }
}

/// Ends the program from any thread, and leaves no temporary file of [`write_atomically`] behind.
pub fn exit_cleanly(status: u8) -> ! {
    let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    drafts.iter().for_each(|draft| drop(fs::remove_file(draft)));
    std::process::exit(status.into())
}
