//! Finds the separator and the decimal mark.

use super::layout::has_row_names;
use super::sample::{self, Row};
use crate::cell::{Class, is_grouped, is_number};
use crate::{Column, Kind, Options, Result};

const SNIFFED_ROWS: usize = 64;

/// How a text file writes its cells. The default is plain CSV.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// The ASCII character between cells. A space stands for any run of spaces.
    pub separator: u8,
    /// Whether one and a half is `1,5`.
    pub decimal_comma: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { separator: b',', decimal_comma: false }
    }
}

/// The separator that splits the most rows evenly. Spaces also occur inside cells, so they are the last resort.
pub(super) fn separator(head: &[u8], options: &Options) -> Result<u8> {
    let mut best = None;
    // Later ones win ties: commas may be decimal marks, and tabs are seldom anything but separators.
    for separator in b"|,;\t".iter().copied().filter(|separator| head.contains(separator)) {
        let rows = table(head, separator)?;
        let even = even_rows(&rows);
        let is_said = options.decimal_comma == Some(true) && !head.contains(&b'"');
        if even > 0 && !(separator == b',' && (is_said || commas_are_decimal(&rows, head)?)) {
            best = best.max(Some((even, b"|,;\t".iter().position(|&s| s == separator), separator)));
        }
    }
    Ok(match best {
        Some((.., separator)) => separator,
        None if head.iter().any(|byte| b" \t".contains(byte)) && splits_at_spaces(&table(head, b' ')?) => {
            b' '
        }
        // A single column, whose commas must stay inside its cells.
        None if head.contains(&b',') => b';',
        None => b',',
    })
}

fn table(head: &[u8], separator: u8) -> Result<Vec<Row>> {
    let rows = sample::read(head, separator, SNIFFED_ROWS, &Options::default())?;
    Ok(rows.into_iter().filter(|row| !row.is_comment()).collect())
}

/// The number of rows that have the usual number of cells, if that is more than one.
fn even_rows(rows: &[Row]) -> usize {
    let usual = sample::usual_length(rows);
    rows.iter().filter(|row| row.cells.len() > 1 && Some(row.cells.len()) == usual).count()
}

/// Whether the commas all lie inside numbers, in a single column under a name or in columns between spaces.
fn commas_are_decimal(rows: &[Row], head: &[u8]) -> Result<bool> {
    let has_name = rows[0].cells.len() == 1 && rows[0].has(Class::Word);
    if !has_name && !rows[0].cells.iter().any(|cell| cell.trim().contains(' ')) {
        return Ok(false);
    }
    // At its spaces, a header such as `# of rooms,b` reads as a comment.
    let mut spaced = sample::read(head, b' ', SNIFFED_ROWS, &Options::default())?;
    spaced.retain(|row| !row.is_comment() || row.line == rows[0].line);
    let with_comma = || spaced.iter().flat_map(|row| &row.cells).filter(|word| word.contains(','));
    let is_quoted_index =
        has_name && rows.last().is_some_and(|row| row.starts_with_quote && row.cells.len() == 2);
    Ok(with_comma().all(|word| is_number(word) || is_grouped(word))
        && !(is_quoted_index && sample::usual_length(&spaced) == Some(1)))
}

/// Whether spaces separate columns, and not the words of a single column such as `New York` or `12 kg`.
fn splits_at_spaces(rows: &[Row]) -> bool {
    let even = even_rows(rows);
    match rows {
        _ if even == 0 => false,
        [name, body @ ..]
            if name.cells.len() == 1 && body[0].cells.len() == 2 && body[0].has(Class::Number) =>
        {
            has_row_names(body) && (body[0].starts_with_quote || body[0].cell(0) == "1")
        }
        _ => even == rows.len() || rows.iter().any(|row| row.has(Class::Number) || row.starts_with_quote),
    }
}

/// Whether more numbers show a decimal comma than a decimal point. `1,234` and `1.234` show neither.
pub(super) fn has_decimal_comma(rows: &[Row], columns: &[Column], separator: u8) -> bool {
    let numeric = || (0..columns.len()).filter(|&i| columns[i].kind == Kind::Numeric);
    let numbers =
        |i| rows.iter().filter(move |row| row.class(i) == Class::Number).map(move |row| row.cell(i));
    let clear =
        |mark| numeric().flat_map(numbers).filter(|cell| cell.contains(mark) && !is_grouped(cell)).count();
    // If no number shows the mark, `1,234` is in doubt. So is `1.234` between semicolons, and below `670` unless
    // commas separate the cells. The other mark makes each an error.
    let is_doubtful = |i| {
        let is_beside_whole = separator != b',' && numbers(i).any(|cell| !cell.contains('.'));
        numbers(i).any(|cell| cell.contains('.')) && (is_beside_whole || separator == b';')
    };
    match clear(',') {
        0 => clear('.') == 0 && columns.len() > 1 && numeric().any(is_doubtful),
        commas => commas > clear('.'),
    }
}
