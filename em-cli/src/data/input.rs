//! A named source of rows.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow};
use em_table::Reader;

/// A file, or standard input.
pub struct Input {
    path: PathBuf,
    /// What a pipe held.
    copy: Option<File>,
}

impl Input {
    /// An input that is opened once.
    pub fn once(path: &Path) -> Self {
        Self { path: path.into(), copy: None }
    }

    /// An input that can be opened again and again. A pipe is copied to a nameless temporary file.
    pub fn repeatable(path: &Path) -> Result<Self> {
        let input = Self::once(path);
        if path != "-" && path.is_file() {
            return Ok(input);
        }
        let copy = || {
            let mut pipe: Box<dyn Read> =
                if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut pipe, &mut copy).map(|_| copy)
        };
        Ok(Self { copy: Some(copy().map_err(|error| input.blame(error))?), ..input })
    }

    pub fn open(&self) -> Result<Reader> {
        let reader = match &self.copy {
            Some(copy) => Reader::from_file(copy.try_clone()?),
            None => Reader::open(&self.path),
        };
        reader.map_err(|error| self.blame(error))
    }

    /// An error with this input's name in front.
    pub fn blame(&self, error: impl fmt::Display) -> Error {
        anyhow!("{self}: {error}")
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.path == Path::new("-") { f.write_str("standard input") } else { self.path.display().fmt(f) }
    }
}
