//! A fast path for chunks in which every row is regular. It reads each byte once, where a CSV parser would
//! first copy the cells out. Anything else, errors included, is left to the full parser.

use super::chunks::Chunk;
use super::decimal::{self, Decimal};
use super::records::is_line_end;
use crate::piece::{Cell, Piece, Plan};
use crate::{Place, cell, totals};

pub(super) fn parse(chunk: &Chunk, separator: u8, plan: Plan) -> Option<Piece> {
    if separator == b' ' || (separator == b',' && plan.decimal_comma) {
        return None;
    }
    let mark = if plan.decimal_comma { b',' } else { b'.' };
    let is_all_numbers = plan.selection.verbatim.is_empty()
        && plan.selection.values.iter().all(|(_, levels)| levels.is_none());
    let mut cells = vec![(&[][..], Decimal::NONE); plan.columns.len()];
    let mut numbers = vec![0.0; plan.selection.values.len()];
    let mut piece = Piece::new(plan);
    let mut rest = &chunk.bytes[..];
    for line in chunk.line.. {
        if rest.first().is_some_and(|&byte| !is_line_end(byte)) {
            rest = split(rest, separator, mark, &mut cells)?;
            if !starts_data(cells.iter().find(|(text, _)| !text.is_empty())?.0) {
                return None;
            }
            if is_all_numbers {
                for (number, &(i, _)) in numbers.iter_mut().zip(&plan.selection.values) {
                    let (text, decimal) = cells[i];
                    *number = decimal.round().or_else(|| cell::number(text, plan.decimal_comma).ok())?;
                }
                piece.push_numbers(Place::Line(line), &numbers);
            } else {
                piece.push(plan, Place::Line(line), |i| Cell::Text(cells[i].0)).ok()?;
            }
        }
        rest = match rest {
            [] => break,
            [b'\r', b'\n', below @ ..] | [b'\n' | b'\r', below @ ..] => below,
            _ => return None,
        };
    }
    Some(piece)
}

/// Fills `cells` from the row that `bytes` starts with, and returns the bytes after it.
#[inline]
fn split<'a>(
    mut bytes: &'a [u8],
    separator: u8,
    mark: u8,
    cells: &mut [(&'a [u8], Decimal)],
) -> Option<&'a [u8]> {
    for (i, cell) in cells.iter_mut().enumerate() {
        if i > 0 {
            bytes = bytes.strip_prefix(&[separator])?;
        }
        let ends_cell =
            |length| bytes.get(length).is_some_and(|&next| next == separator || is_line_end(next));
        (*cell, bytes) = match decimal::parse(bytes, mark) {
            Some((decimal, length)) if ends_cell(length) => ((&bytes[..length], decimal), &bytes[length..]),
            _ => text(bytes, separator).map(|(text, rest)| ((text, Decimal::NONE), rest))?,
        };
    }
    Some(bytes.strip_prefix(&[separator]).unwrap_or(bytes))
}

/// A cell's text, up to its closing quote if it has one on the same line, and the bytes after it.
fn text(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let (bytes, end) = bytes.strip_prefix(b"\"").map_or((bytes, separator), |inside| (inside, b'"'));
    let (cell, rest) = bytes.split_at(memchr::memchr3(end, b'\n', b'\r', bytes).unwrap_or(bytes.len()));
    Some((cell, if end == b'"' { rest.strip_prefix(b"\"")? } else { rest }))
}

/// Whether a row's first value rules out a blank row, a comment, a hint and a totals row.
fn starts_data(cell: &[u8]) -> bool {
    !matches!(cell.trim_ascii(), [] | [b'#' | b'`', ..] | [b's', b'e', b'p', b'=', ..])
        && !totals::is_label(cell)
}
