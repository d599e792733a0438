//! A named source of rows.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Error, Result, anyhow, ensure};
use em_table::{Options, Reader};

/// A file, or standard input.
pub struct Input {
    pub path: PathBuf,
    options: Options,
    /// What a pipe held.
    copy: Option<File>,
    /// How a file was when it was first met.
    stamp: Option<Stamp>,
}

/// What a change to a file alters: its size, its time of writing, and on Unix a time that no program can set back.
#[derive(PartialEq)]
struct Stamp(u64, Option<SystemTime>, [i64; 2]);

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(|file| file.is_file() && path != "-")?;
        #[cfg(unix)]
        let changed = [std::os::unix::fs::MetadataExt::ctime, std::os::unix::fs::MetadataExt::ctime_nsec]
            .map(|part| part(&file));
        #[cfg(not(unix))]
        let changed = [0; 2];
        Some(Self(file.len(), file.modified().ok(), changed))
    }
}

/// The files at `path`, in order. Spark's own in a folder start with `_` or a dot.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| anyhow!("{}: {error}", path.display()))?;
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with(['_', '.']));
    entries.sort_by_key(fs::DirEntry::file_name);
    Ok(entries.iter().map(|entry| files(&entry.path())).collect::<Result<Vec<_>>>()?.concat())
}

impl Input {
    /// The parts of one table, with folders opened and without any parts that have no rows. There is at least one.
    pub fn all(paths: &[PathBuf], options: &Options) -> Result<Vec<Self>> {
        let input =
            |path: PathBuf| Self { stamp: Stamp::of(&path), path, options: options.clone(), copy: None };
        let mut inputs = Vec::new();
        for path in paths {
            inputs.extend(files(path)?.into_iter().map(input));
        }
        if inputs.len() > 1 {
            let has_no_rows = |input: &Self| matches!(input.reader(), Err(em_table::Error::NoRows));
            inputs.retain(|input| input.stamp.is_none() || !has_no_rows(input));
        }
        ensure!(!inputs.is_empty(), "{}: no file has any rows of data", paths[0].display());
        Ok(inputs)
    }

    /// Lets it be opened again and again. A pipe is copied to a nameless temporary file.
    pub fn make_repeatable(&mut self) -> Result<()> {
        let copy = || {
            let mut pipe: Box<dyn Read> = if self.path == Path::new("-") {
                Box::new(io::stdin())
            } else {
                Box::new(File::open(&self.path)?)
            };
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut pipe, &mut copy).map(|_| copy)
        };
        self.copy = self.stamp.is_none().then(copy).transpose().map_err(|error| self.blame(error))?;
        Ok(())
    }

    pub fn open(&self) -> Result<Reader> {
        self.check_unchanged()?;
        self.reader().map_err(|error| self.blame(error))
    }

    fn reader(&self) -> em_table::Result<Reader> {
        match &self.copy {
            Some(copy) => Reader::from_file_with(copy.try_clone()?, self.options.clone()),
            None => Reader::open_with(&self.path, self.options.clone()),
        }
    }

    /// Fails if the file is not as it was, since its rows would be a blend of two tables.
    pub fn check_unchanged(&self) -> Result<()> {
        let is_unchanged = self.stamp.is_none() || self.stamp == Stamp::of(&self.path);
        ensure!(is_unchanged, "{self} changed while it was being read; use a copy that nothing writes to");
        Ok(())
    }

    /// An error with this input's name in front, unless a change to the file may have caused it.
    pub fn blame(&self, error: impl fmt::Display) -> Error {
        self.check_unchanged().err().unwrap_or_else(|| anyhow!("{self}: {error}"))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.path == Path::new("-") { f.write_str("standard input") } else { self.path.display().fmt(f) }
    }
}
