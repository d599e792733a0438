//! Tells formats apart by their first bytes, since pipes have no extension and people rename files.

use std::fs::File;
use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, Result};

pub(crate) type Stream = Box<dyn Read + Send>;

pub(crate) enum Input {
    /// Text, in UTF-8 unless the file has an older encoding.
    Text(Stream),
    Npy(File),
    Parquet(File),
}

impl Input {
    /// `file` is the same input, if it allows seeking.
    pub fn new(stream: Stream, file: Option<File>) -> Result<Self> {
        match peek(stream)? {
            (magic, stream) if magic.starts_with(b"\x1f\x8b") => {
                let (magic, stream) = peek(Box::new(MultiGzDecoder::new(stream)))?;
                Self::uncompressed(&magic, stream, None)
            }
            (magic, stream) => Self::uncompressed(&magic, stream, file),
        }
    }

    fn uncompressed(magic: &[u8], stream: Stream, file: Option<File>) -> Result<Self> {
        let unsupported = |what, remedy| Err(Error::Unsupported { what, remedy });
        match magic {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Ok(Self::Npy(seekable(stream, file)?)),
            // PAR1 alone could be the name of a column.
            [b'P', b'A', b'R', b'1', 0x15, ..] => Ok(Self::Parquet(seekable(stream, file)?)),
            [b'P', b'K', 3, 4, ..] => {
                unsupported("an Excel workbook or a zip archive", "save the sheet as CSV, or unzip it")
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => unsupported("an Excel workbook", "save the sheet as CSV"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', ..] | [b'B', b'Z', b'h', _, b'1', ..] => {
                unsupported("compressed with zstd, xz or bzip2", "decompress it, or use gzip")
            }
            [b'[', b'{' | b'\n' | b'[', ..] | [b'{', b'"' | b'\n', ..] => {
                unsupported("JSON", "save it as CSV")
            }
            _ => {
                let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
                Ok(Self::Text(Box::new(text)))
            }
        }
    }
}

/// The first bytes of a stream, and the whole stream.
fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut magic = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(stream))))
}

/// Binary formats are read out of order, so a pipe is copied to a temporary file.
fn seekable(mut stream: Stream, file: Option<File>) -> io::Result<File> {
    file.map(Ok).unwrap_or_else(|| {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut stream, &mut copy)?;
        Ok(copy)
    })
}
