//! Cuts a stream of text between rows, so that threads can parse it.

use std::io::Read;

use super::records::{count_lines, is_line_end};
use crate::input::Stream;
use crate::{Error, MAX_ROW_BYTES, Result};

const CHUNK_BYTES: usize = 256 << 10;
/// The fewest lines that the layout is judged from, however wide the table.
const HEAD_LINES: u64 = 32;

/// Whole rows, and the line on which they start.
pub(super) struct Chunk {
    pub bytes: Vec<u8>,
    pub line: u64,
}

pub(super) struct Chunks {
    stream: Stream,
    /// Bytes that are read but not handed out. They start a row, on `line`.
    buffer: Vec<u8>,
    line: u64,
    /// Whether the stream has been read to its end.
    pub drained: bool,
}

impl Chunks {
    pub fn new(stream: Stream) -> Result<Self> {
        let mut chunks = Self { stream, buffer: Vec::new(), line: 1, drained: false };
        while !chunks.drained
            && count_lines(&chunks.buffer) < HEAD_LINES
            && chunks.buffer.len() < MAX_ROW_BYTES
        {
            chunks.read_more()?;
        }
        if chunks.head().is_empty() && !chunks.drained {
            return Err(Error::RowTooLong { line: 1 });
        }
        Ok(chunks)
    }

    /// The whole lines that are waiting to be handed out.
    pub fn head(&self) -> &[u8] {
        let end = memchr::memrchr2(b'\n', b'\r', &self.buffer).unwrap_or(0);
        if self.drained { &self.buffer } else { &self.buffer[..end] }
    }

    /// About how many lines a chunk holds, judged from the head.
    pub fn lines_per_chunk(&self) -> usize {
        (count_lines(&self.buffer) * CHUNK_BYTES as u64 / self.buffer.len().max(1) as u64).max(1) as usize
    }

    pub fn next(&mut self, separator: u8) -> Result<Option<Chunk>> {
        loop {
            if !self.drained && self.buffer.len() <= MAX_ROW_BYTES {
                self.read_more()?;
            }
            match whole_rows(&self.buffer, separator, self.drained) {
                0 if self.drained && self.buffer.is_empty() => return Ok(None),
                0 if self.drained => return Err(Error::OpenQuote { line: self.line }),
                0 if self.buffer.len() > MAX_ROW_BYTES => return Err(Error::RowTooLong { line: self.line }),
                0 => {}
                end => return Ok(Some(self.take(end))),
            }
        }
    }

    /// At least doubles the buffer, so that a long row is scanned only a few times.
    fn read_more(&mut self) -> Result<()> {
        let wanted = CHUNK_BYTES.max(self.buffer.len());
        self.buffer.reserve(wanted);
        self.drained = self.stream.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)? < wanted;
        Ok(())
    }

    pub fn take(&mut self, end: usize) -> Chunk {
        let rest = self.buffer.split_off(end);
        let chunk = Chunk { bytes: std::mem::replace(&mut self.buffer, rest), line: self.line };
        self.line += count_lines(&chunk.bytes);
        chunk
    }
}

/// The length of the whole rows at the start of `bytes`: up to the last line end that is outside quotes.
fn whole_rows(bytes: &[u8], separator: u8, is_last: bool) -> usize {
    // A carriage return at the end may be half of a line end.
    let bytes = bytes.strip_suffix(b"\r").filter(|_| !is_last).unwrap_or(bytes);
    let last_end =
        |from: usize, to: usize| memchr::memrchr2(b'\n', b'\r', &bytes[from..to]).map(|i| from + i + 1);
    let starts_cell =
        |before: u8| before == separator || is_line_end(before) || (separator, before) == (b' ', b'\t');
    let (mut end, mut unquoted_from) = (0, Some(0));
    for quote in memchr::memchr_iter(b'"', bytes) {
        match unquoted_from {
            None => unquoted_from = Some(quote + 1),
            // A quote opens only at the start of a cell, or as the second of a doubled pair.
            Some(from) if quote == from || starts_cell(bytes[quote - 1]) => {
                end = last_end(from, quote).unwrap_or(end);
                unquoted_from = None;
            }
            Some(_) => {}
        }
    }
    match unquoted_from {
        Some(_) if is_last => bytes.len(),
        Some(from) => last_end(from, bytes.len()).unwrap_or(end),
        None => end,
    }
}
