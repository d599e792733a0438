//! Tells formats apart by their first bytes, since pipes have no extension and people rename files.

use std::fs::File;
use std::io::{self, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Error, Options, Reader, Result, npy, parquet, text};

pub(crate) type Stream = Box<dyn Read + Send>;

/// `file` is the same input, if it allows seeking.
pub(crate) fn open(stream: Stream, mut file: Option<File>, options: &Options) -> Result<Reader> {
    let (mut magic, mut stream) = peek(stream)?;
    if magic.starts_with(b"\x1f\x8b") {
        (magic, stream) = peek(Box::new(MultiGzDecoder::new(stream)))?;
        file = None;
    }
    let unsupported = |what, remedy| Err(Error::Unsupported { what, remedy });
    match magic[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::open(seekable(stream, file)?),
        // PAR1 alone could be the name of a column.
        [b'P', b'A', b'R', b'1', 0x15, ..] => parquet::open(seekable(stream, file)?),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            unsupported("an Excel workbook or a zip archive", "save the sheet as CSV, or unzip it")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', ..] | [b'B', b'Z', b'h', _, b'1', ..] => {
            unsupported("compressed with zstd, xz or bzip2", "decompress it, or use gzip")
        }
        [b'[', b'{' | b'\n' | b'[', ..] | [b'{', b'"' | b'\n', ..] => unsupported("JSON", "save it as CSV"),
        _ => {
            let mut decoder = DecodeReaderBytesBuilder::new();
            decoder.encoding(options.encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
            text::open(Box::new(decoder.build(stream)), options)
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
