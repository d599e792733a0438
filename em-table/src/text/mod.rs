//! Delimited text. The first rows settle the layout; then chunks of whole rows are parsed in parallel.

mod chunks;
mod dialect;
mod layout;
mod records;
mod sample;

use rayon::prelude::*;

pub use dialect::Dialect;

use crate::cell::{Class, classify};
use crate::column::check_width;
use crate::input::Stream;
use crate::piece::{Cell, Piece, Plan};
use crate::reader::Source;
use crate::{BATCH_CELLS, Column, Error, Flaw, Kind, Place, Reader, Result, totals};
use chunks::{Chunk, Chunks};
use layout::Layout;
use records::Records;

/// The rows that decide the kind of each column and the decimal mark.
const SAMPLE_ROWS: usize = 1000;
/// A batch has at most so many chunks, and if they allow it at least so many rows.
const MOST_CHUNKS: usize = 16;
const LEAST_ROWS: usize = 64;

struct Text {
    chunks: Chunks,
    chunks_per_batch: usize,
    separator: u8,
    /// The line of the first row of data.
    first_line: u64,
    /// The line of the last row so far, if it is labelled as a total.
    totals: Option<u64>,
}

pub(crate) fn open(stream: Stream) -> Result<Reader> {
    let mut chunks = Chunks::new(stream)?;
    let head = chunks.head();
    if head.iter().filter(|&&byte| byte < b'\t').count() * 50 > head.len().max(200) {
        let (what, remedy) = ("binary data, or UTF-16 without a byte-order mark", "save it as CSV in UTF-8");
        return Err(Error::Unsupported { what, remedy });
    }
    let separator = dialect::separator(head)?;
    let rows = sample::read(head, separator, SAMPLE_ROWS)?;
    let Some(Layout { header, width, start }) = Layout::of(&rows, separator).filter(|l| l.start < rows.len())
    else {
        // An unclosed quote in the header may have swallowed the rows.
        return Err(chunks.next(separator).err().unwrap_or(Error::NoRows));
    };
    let body = &rows[start..];
    let first_line = body[0].line;

    let is_whole_file = chunks.is_drained() && rows.len() < SAMPLE_ROWS;
    let column = |i| {
        let heading = header.as_ref().and_then(|names| names.get(i)).map_or("", String::as_str);
        match sample::kind(body, i) {
            // Values may come further down, and reading them as numbers cannot lose them silently.
            Kind::Empty if !is_whole_file => Column::new(i, heading, Kind::Numeric),
            kind => Column::new(i, heading, kind),
        }
    };
    let columns: Vec<Column> = (0..check_width(width as u64)?).map(column).collect();
    let dialect = Dialect { separator, decimal_comma: dialect::has_decimal_comma(body, &columns, separator) };

    // Short cells take several times their text in memory, so their batches have fewer chunks.
    let wanted_rows = (BATCH_CELLS / width).max(LEAST_ROWS);
    let chunks_per_batch = wanted_rows.div_ceil(chunks.lines_per_chunk()).clamp(2, MOST_CHUNKS);
    chunks.skip(body[0].offset);
    let mut reader = Reader::new(
        Text { chunks, chunks_per_batch, separator, first_line, totals: None },
        columns,
        header.is_some(),
    );
    reader.dialect = dialect;
    Ok(reader)
}

impl Source for Text {
    fn read(&mut self, plan: Plan) -> Result<Vec<Piece>> {
        let (separator, first_line) = (self.separator, self.first_line);
        let parse = |(i, chunk): (usize, Result<Chunk>)| {
            (i, chunk.and_then(|chunk| parse(&chunk, separator, first_line, plan)))
        };
        // A small file is done before threads could start.
        let is_small = self.chunks.is_drained();
        let chunks = std::iter::from_fn(|| self.chunks.next(separator).transpose())
            .take(self.chunks_per_batch)
            .enumerate();
        // One thread reads the next chunk while the others parse.
        let mut parsed: Vec<_> =
            if is_small { chunks.map(parse).collect() } else { chunks.par_bridge().map(parse).collect() };
        parsed.sort_unstable_by_key(|&(i, _)| i);
        let mut pieces = Vec::new();
        for (_, result) in parsed {
            let (piece, totals) = result?;
            pieces.push(piece);
            self.totals = totals;
        }
        match self.totals {
            Some(line) if self.chunks.is_finished() => Err(Error::Totals { line }),
            _ => Ok(pieces),
        }
    }
}

/// Returns a chunk's rows, and the line of the last one if it alone is labelled as a total.
fn parse(chunk: &Chunk, separator: u8, first_line: u64, plan: Plan) -> Result<(Piece, Option<u64>)> {
    let expected = plan.columns.len();
    let mut piece = Piece::new(plan);
    let mut records = Records::new(&chunk.bytes, separator, chunk.line);
    let (mut labelled_rows, mut totals) = (0, None);
    while records.advance() {
        let (record, line) = (&records.record, records.line);
        let text = |i: usize| String::from_utf8_lossy(&record[i]).into_owned();
        if records.written().starts_with(b"# ") && (record.len() != expected || separator == b' ') {
            continue;
        }
        if record.len() < expected {
            let (found, row) = (record.len(), String::from_utf8_lossy(records.written()).into());
            return Err(Error::ShortRow {
                line,
                found,
                expected,
                column: plan.columns[found].name.clone(),
                row,
            });
        }
        if let Some(i) = (expected..record.len()).find(|&i| !record[i].trim_ascii().is_empty()) {
            return Err(Error::LongRow { line, column: i + 1, expected, value: text(i) });
        }
        let is_labelled =
            expected > 1 && record.iter().find(|cell| !cell.is_empty()).is_some_and(totals::is_label);
        labelled_rows += usize::from(is_labelled);
        totals = (is_labelled && labelled_rows == 1 && line > first_line).then_some(line);

        let has_number = || (0..expected).any(|i| classify(&text(i)) == Class::Number);
        piece.push(plan, Place::Line(line), |i| Cell::Text(&record[i])).map_err(|error| match error {
            Error::BadCell { .. } if totals.is_some() => Error::Totals { line },
            Error::BadCell { place, column, value, flaw: Flaw::NotANumber }
                if line == first_line && !has_number() =>
            {
                Error::BadCell { place, column, value, flaw: Flaw::SecondHeader }
            }
            other => other,
        })?;
    }
    // A table of words has nothing to add up.
    Ok((piece, totals.filter(|_| plan.columns.iter().any(|column| column.kind == Kind::Numeric))))
}
