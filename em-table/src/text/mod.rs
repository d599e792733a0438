//! Delimited text. The first rows settle the layout; then chunks of whole rows are parsed in parallel.

mod chunks;
mod dialect;
mod layout;
mod records;
mod sample;

use rayon::prelude::*;

pub use dialect::Dialect;

use crate::cell::{Class, classify, is_number};
use crate::column::check_width;
use crate::input::Stream;
use crate::piece::{Cell, Piece, Plan};
use crate::reader::Source;
use crate::{BATCH_CELLS, Column, Error, Flaw, Kind, Options, Place, Reader, Result, totals};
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
    /// The line of the first row of data.
    first_line: u64,
}

pub(crate) fn open(stream: Stream, options: &Options) -> Result<Reader> {
    let mut chunks = Chunks::new(stream)?;
    let head = chunks.head();
    if head.iter().filter(|&&byte| byte < b'\t').count() * 50 > head.len().max(200) {
        let what = "binary data, or UTF-16 without a byte-order mark";
        return Err(Error::Unsupported { what, remedy: "save it as CSV, or give --encoding" });
    }
    let separator = options.separator.map_or_else(|| dialect::separator(head, options), Ok)?;
    let rows = sample::read(head, separator, SAMPLE_ROWS, options)?;
    let Layout { header, width, start } = match Layout::of(&rows, separator, options.header) {
        Ok(layout) if layout.start < rows.len() => layout,
        // An unclosed quote in the header may have swallowed the rows.
        other => return Err(chunks.next(separator).err().or(other.err()).unwrap_or(Error::NoRows)),
    };
    let (above, body) = (rows[..start].last(), &rows[start..]);
    let heading = |i: usize| header.as_ref().and_then(|names| names.get(i)).map_or("", String::as_str);
    if let Some(i) = (0..width).find(|&i| heading(i).contains(char::REPLACEMENT_CHARACTER)) {
        let (place, column) = (Place::Line(above.map_or(1, |row| row.line)), format!("x{}", i + 1));
        return Err(Error::BadCell { place, column, value: heading(i).into(), flaw: Flaw::Encoding });
    }
    let column = |i| Column::new(i, heading(i), sample::kind(body, i));
    let columns: Vec<Column> = (0..check_width(width as u64)?).map(column).collect();
    let decimal_comma =
        options.decimal_comma.unwrap_or_else(|| dialect::has_decimal_comma(body, &columns, separator));
    let may_fill = !chunks.drained || rows.len() >= SAMPLE_ROWS;

    // Short cells take several times their text in memory, so their batches have fewer chunks.
    let wanted_rows = (BATCH_CELLS / width).max(LEAST_ROWS);
    let chunks_per_batch = wanted_rows.div_ceil(chunks.lines_per_chunk()).clamp(2, MOST_CHUNKS);
    chunks.take(above.map_or(0, |row| row.end));
    let mut reader =
        Reader::new(Text { chunks, chunks_per_batch, first_line: body[0].line }, columns, header.is_some());
    (reader.dialect, reader.may_fill) = (Dialect { separator, decimal_comma }, may_fill);
    Ok(reader)
}

impl Source for Text {
    fn read(&mut self, plan: Plan) -> Result<Vec<Piece>> {
        let chunks = std::iter::from_fn(|| self.chunks.next(plan.dialect.separator).transpose());
        // One thread reads the next chunk while the others parse.
        let chunks = chunks.take(self.chunks_per_batch).enumerate().par_bridge();
        let parse = |chunk: Chunk| parse(&chunk, self.first_line, plan);
        let mut parsed: Vec<_> = chunks.map(|(i, chunk)| (i, chunk.and_then(parse))).collect();
        parsed.sort_unstable_by_key(|&(i, _)| i);
        parsed.into_iter().map(|(_, piece)| piece).collect()
    }
}

fn parse(chunk: &Chunk, first_line: u64, plan: Plan) -> Result<Piece> {
    let (expected, separator) = (plan.columns.len(), plan.dialect.separator);
    let (mut piece, has_quotes) = (Piece::new(plan), memchr::memchr(b'"', &chunk.bytes).is_some());
    let mut records = Records::new(&chunk.bytes, separator, chunk.line);
    while records.advance() {
        let (record, line) = (&records.record, records.line);
        let text = |i: usize| String::from_utf8_lossy(&record[i]).into_owned();
        let is_comment =
            records.written().starts_with(b"# ") && (record.len() != expected || separator == b' ');
        if is_comment || (records.is_empty() && (record.len() < expected || !plan.selection.has_empty_rows)) {
            continue;
        }
        if has_quotes && swallows_rows(records.written(), plan) {
            return Err(Error::OpenQuote { line });
        }
        if let Some(column) = plan.columns.get(record.len()).map(|column| column.name.clone()) {
            let (found, row) = (record.len(), String::from_utf8_lossy(records.written()).into());
            return Err(Error::ShortRow { line, found, expected, column, row });
        }
        if let Some(i) = (expected..record.len()).find(|&i| !record[i].trim_ascii().is_empty()) {
            return Err(Error::LongRow { line, column: i + 1, expected, value: text(i) });
        }
        let is_level = |i| plan.selection.dictionary(i).is_some_and(|levels| levels.find(&text(i)).is_some());
        let label = record.iter().position(|cell| !cell.is_empty());
        let is_labelled = expected > 1 && label.is_some_and(|i| totals::is_label(&record[i]) && !is_level(i));
        piece.labelled = piece.labelled.or(is_labelled.then_some(line));

        piece.push(plan, Place::Line(line), |i| Cell::Text(&record[i])).map_err(|error| match error {
            Error::BadCell { .. } if is_labelled && line > first_line => Error::Totals { line },
            Error::BadCell { place, column, value, flaw: Flaw::NotANumber }
                if line == first_line && !(0..expected).any(|i| is_number(&text(i))) =>
            {
                Error::BadCell { place, column, value, flaw: Flaw::SecondHeader }
            }
            other => other,
        })?;
    }
    Ok(piece)
}

/// Whether a quote runs over a line end by mistake: it closes inside a cell, or each line is a row by itself.
fn swallows_rows(row: &[u8], plan: Plan) -> bool {
    if memchr::memchr2(b'\n', b'\r', row).is_none() {
        return false;
    }
    let (row, separator) = (String::from_utf8_lossy(row), char::from(plan.dialect.separator));
    let parts: Vec<&str> = row.split('"').collect();
    let ends_cell = |rest: &str| rest.split(separator).next().is_some_and(|own| own.trim().is_empty());
    let fits = |(cell, column): (&str, &Column)| {
        column.kind != Kind::Numeric || classify(cell, plan.options) != Class::Word
    };
    let is_row = |line: &str| {
        let cells = line.split(separator);
        line.is_empty() || (cells.clone().count() == plan.columns.len() && cells.zip(plan.columns).all(fits))
    };
    parts.windows(2).any(|pair| pair[0].contains(['\n', '\r']) && !ends_cell(pair[1]))
        || (plan.columns.len() > 1 && row.split(['\n', '\r']).all(is_row))
}
