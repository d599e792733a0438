//! The rows of some text, with their line numbers.

use std::borrow::Cow;
use std::io::Cursor;

use csv::ByteRecord;

/// Walks the lines that are not blank. Spaces as the separator mean any run of spaces and tabs.
pub(super) struct Records<'a> {
    bytes: &'a [u8],
    reader: csv::Reader<Cursor<Cow<'a, [u8]>>>,
    /// Where a row goes before its runs of spaces are merged.
    spaced: Option<ByteRecord>,
    pub record: ByteRecord,
    /// The line and the byte at which `record` starts.
    pub line: u64,
    offset: usize,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], separator: u8, line: u64) -> Self {
        let spaced = (separator == b' ').then(ByteRecord::new);
        let text = match spaced {
            Some(_) => bytes.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect(),
            None => Cow::Borrowed(bytes),
        };
        let mut builder = csv::ReaderBuilder::new();
        let reader =
            builder.delimiter(separator).has_headers(false).flexible(true).from_reader(Cursor::new(text));
        Self { bytes, reader, spaced, record: ByteRecord::new(), line, offset: 0 }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> bool {
        loop {
            let end = self.end();
            // Rows of any length, read from memory, give no errors.
            if !self
                .reader
                .read_byte_record(self.spaced.as_mut().unwrap_or(&mut self.record))
                .unwrap_or(false)
            {
                return false;
            }
            // The parser's own line count misses bare carriage returns and blank lines.
            let start = end + self.bytes[end..].iter().take_while(|&&byte| is_line_end(byte)).count();
            self.line += count_lines(&self.bytes[self.offset..start]);
            self.offset = start;
            if let Some(spaced) = &self.spaced {
                self.record.clear();
                self.record.extend(spaced.iter().filter(|cell| !cell.is_empty()));
            }
            if self.is_row() {
                return true;
            }
        }
    }

    /// The current row as it is in the file.
    pub fn written(&self) -> &'a [u8] {
        self.bytes[self.offset..self.end()].trim_ascii()
    }

    /// Whether the current row has only empty cells.
    pub fn is_empty(&self) -> bool {
        self.record.as_slice().trim_ascii().is_empty()
    }

    fn is_row(&self) -> bool {
        match self.written() {
            [] => self.record.len() > 1,
            // A hint for Excel, or the fence around a table copied from Markdown.
            [b's', b'e', b'p', b'=', _] | [b'`', b'`', b'`', ..] => false,
            _ => true,
        }
    }

    /// The byte after the current row.
    pub fn end(&self) -> usize {
        self.reader.position().byte() as usize
    }
}

pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Counts line ends of all three kinds.
pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    let bare_returns = memchr::memchr_iter(b'\r', bytes).filter(|&i| bytes.get(i + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + bare_returns.count()) as u64
}
