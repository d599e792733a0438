//! Output files that are whole or untouched.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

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

/// Writes a file under a temporary name and renames it once `write` has succeeded.
///
/// A file that is replaced keeps its permissions, and a link to it stays a link. Devices and pipes, such as
/// `/dev/stdout`, are written directly.
///
/// ```
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("rows.csv");
/// em_table::write_atomically(&path, |out| out.write_all(b"x\n1\n"))?;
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
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    // Created like any file, so that the umask decides who may read it.
    let temporary =
        tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |p| File::create_new(p))?;
    if let Some(metadata) = existing {
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    let result = fill(temporary.as_file())?;
    temporary.persist(&target).map_err(io::Error::from)?;
    Ok(result)
}
