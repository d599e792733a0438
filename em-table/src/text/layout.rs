//! Finds the header and the first row of data, below any titles and comments.

use std::collections::HashSet;

use super::sample::{self, Row};
use crate::cell::Class;
use crate::{Error, Kind, Result};

/// How far below a title the header is looked for.
const MAX_TITLE_ROWS: usize = 30;
/// How many rows of export details may look like data.
const MAX_DETAIL_ROWS: usize = 4;
/// Fewer rows than this do not show which values are usual.
const TELLING_ROWS: usize = 10;
/// A form that under one in so many rows has is no accident in the first.
const RARE: usize = 100;
const YEARS: std::ops::Range<f64> = 1900.0..2100.0;

pub(super) struct Layout {
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// The index of the first row of data.
    pub start: usize,
}

impl Layout {
    pub fn of(rows: &[Row], separator: u8, has_header: Option<bool>) -> Result<Self> {
        let length = sample::usual_length(rows).ok_or(Error::NoRows)?;
        // Columns that only a trailing separator makes do not count, and some rows may lack that separator.
        let is_usual = |row: &&Row| !row.is_comment() && (length - 1..=length).contains(&row.cells.len());
        let width = rows.iter().filter(is_usual).map(Row::extent).max().ok_or(Error::NoRows)?;
        let fits = |row: &Row| row.cells.len() >= width && row.extent() <= width;
        // A row of numbers is never a title, even if it is ragged.
        let first = rows.iter().position(|row| !row.is_comment() && (fits(row) || !row.has(Class::Word)));
        let first = first.ok_or(Error::NoRows)?;
        let numeric: Vec<usize> =
            (0..width).filter(|&i| sample::kind(&rows[first + 1..], i) == Kind::Numeric).collect();
        let top = first + padded_titles(&rows[first..], width, &numeric);

        let above = rows[..top].last().filter(|above| above.line + 1 == rows[top].line);
        let odd = above.and_then(|above| odd_header(above, &rows[top..], width, separator));
        let is_own_header = match (is_header(&rows[top], &rows[top + 1..], &numeric), has_header) {
            (Some(true), _) => true,
            (None, None) if odd.is_none() => return Err(Error::Header { line: rows[top].line }),
            (_, given) => given == Some(true) && odd.is_none(),
        };
        let (header, start) = match odd {
            _ if has_header == Some(false) => (None, top),
            // R quotes its row names, and leaves no other sign in a table of words.
            Some(names) if !is_own_header || (numeric.is_empty() && rows[top].starts_with_quote) => {
                (Some(names), top)
            }
            _ if is_own_header => (Some(rows[top].cells.iter().take(width).cloned().collect()), top + 1),
            _ => (None, top),
        };
        Ok(Self { width: header.as_ref().map_or(width, Vec::len), header, start })
    }
}

/// The number of title rows that are as wide as the table, because a spreadsheet padded them or by chance.
fn padded_titles(rows: &[Row], width: usize, numeric: &[usize]) -> usize {
    let is_sparse = |row: &Row| 2 * row.filled() <= width;
    let is_names = |i: usize| {
        !is_sparse(&rows[i])
            && (numeric.is_empty() || is_header(&rows[i], &rows[i + 1..], numeric) != Some(false))
    };
    let is_below_titles = |i: usize| {
        let are_sparse = rows[..i].iter().all(|row| is_sparse(row) || row.is_comment());
        // Lines such as `Rows,344` fill a narrow table, and only the blank line after them sets them apart.
        let is_set_off = !numeric.is_empty() && rows[i].line > rows[i - 1].line + 1;
        let may_be_data = || is_names(0) && rows[1..i].iter().any(|row| row.has(Class::Number));
        are_sparse || (is_set_off && (!may_be_data() || (width <= 2 && i <= MAX_DETAIL_ROWS)))
    };
    (1..rows.len().min(MAX_TITLE_ROWS))
        .take_while(|&i| rows[i - 1].class(0) != Class::Number)
        .find(|&i| is_below_titles(i) && is_names(i))
        .unwrap_or(0)
}

/// The names in a row directly above the table that does not look like part of it.
fn odd_header(row: &Row, body: &[Row], width: usize, separator: u8) -> Option<Vec<String>> {
    let mut names = row.cells[..row.extent()].to_vec();
    if row.is_comment() {
        // NumPy writes its header as a comment. The sign belongs to `#rooms`.
        match row.cell(0).trim_start_matches('#').strip_prefix(' ') {
            Some(name) => names[0] = name.to_owned(),
            None if separator == b' ' && row.cell(0) == "#" => drop(names.remove(0)),
            None => {}
        }
        let is_sentence = width == 1 && names.first()?.contains(' ');
        (names.len() == width && !is_sentence).then_some(names)
    } else if names.len() + 1 == width && has_row_names(body) && (width > 2 || !row.cell(0).contains(' ')) {
        // R gives its row names no heading.
        names.insert(0, String::new());
        Some(names)
    } else {
        // A header of the wrong length, which the first row of data then reports.
        (row.filled() > 1 && separator != b' ').then_some(names)
    }
}

/// Whether the first column could name the rows: words or whole numbers, all different.
pub(super) fn has_row_names(rows: &[Row]) -> bool {
    let mut seen = HashSet::new();
    rows.iter().all(|row| (row.class(0) == Class::Word || is_whole(row, 0)) && seen.insert(row.cell(0)))
}

fn is_whole(row: &Row, column: usize) -> bool {
    row.cell(column).parse::<i64>().is_ok()
}

/// Whether a row names the columns, if that is clear. One bad cell among numbers must not make it so.
fn is_header(row: &Row, body: &[Row], numeric: &[usize]) -> Option<bool> {
    let of_class = |class| numeric.iter().copied().filter(move |&i| row.class(i) == class);
    let (words, flawed) = (of_class(Class::Word).count(), of_class(Class::Flawed).count());
    let numbers: Vec<usize> = of_class(Class::Number).collect();
    if body.is_empty() {
        return Some(row.has(Class::Word) && !row.has(Class::Number));
    }
    Some(match (words, flawed, numbers.len()) {
        // Names do not recur in their columns, and categories do.
        (0, 0, 0) => {
            let recurs = |&i: &usize| body.iter().any(|below| below.cell(i) == row.cell(i));
            let named = || (0..row.cells.len()).filter(|&i| row.class(i) == Class::Word);
            let is_unobserved = numeric.iter().any(|&i| !row.cell(i).is_empty());
            2 * named().filter(recurs).count() < named().count() && !is_unobserved
        }
        (1.., _, 0) => true,
        // Names such as `5 min` and `10 min`.
        (0, _, 0) => flawed > 1 && !body[0].has(Class::Flawed),
        (_, _, count) if words > count => true,
        _ => numbers_are_names(row, body, &numbers, numbers.len() < numeric.len())?,
    })
}

/// Whether the numbers of a first row are names. They may be if they read as labels (years, or the 0, 1, 2, … of
/// pandas), or if they rise and each stands apart from its column. It takes two signs to be sure.
fn numbers_are_names(row: &Row, body: &[Row], columns: &[usize], is_beside_name: bool) -> Option<bool> {
    let value = |row: &Row, i: usize| row.cell(i).replace(',', ".").parse::<f64>().ok();
    let values = |row: &Row| Vec::from_iter(columns.iter().map(|&i| value(row, i).unwrap_or(f64::NAN)));
    let rises = |row: &Row| values(row).is_sorted_by(|a, b| a < b);
    let counts = |first: f64, row: &Row| values(row).iter().zip(0..).all(|(x, i)| x - first == f64::from(i));
    let is_telling = body.len() >= TELLING_ROWS;
    let are_years = |row: &Row| values(row).iter().all(|x| YEARS.contains(x));
    let is_rare = |form: &dyn Fn(&Row) -> bool| {
        form(row) && RARE * body.iter().filter(|below| form(below)).count() < body.len()
    };
    let stands_apart = |&i: &usize| {
        let below = || body.iter().filter_map(|row| value(row, i));
        let (low, high) = (below().fold(f64::MAX, f64::min), below().fold(f64::MIN, f64::max));
        let is_far = value(row, i).is_some_and(|x| (x - low.midpoint(high)).abs() > high - low);
        (is_far && is_telling) || (is_whole(row, i) && !body.iter().any(|row| is_whole(row, i)))
    };
    let is_whole_row = columns.iter().all(|&i| is_whole(row, i));
    let years = is_whole_row && is_rare(&are_years);
    let counts = is_rare(&|row| counts(0.0, row)) || (columns.len() > 2 && is_rare(&|row| counts(1.0, row)));
    let apart = rises(row) && columns.iter().all(stands_apart);
    match (columns.len(), years || (is_whole_row && counts), apart) {
        (1, true, _) if is_telling => None,
        (1, ..) | (_, false, false) => Some(false),
        (_, true, true) | (3.., _, true) => Some(true),
        _ if is_beside_name || (years && rises(row)) => Some(true),
        _ => (!is_telling).then_some(false),
    }
}
