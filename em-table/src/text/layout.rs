//! Finds the header and the first row of data, below any titles and comments.

use std::collections::HashSet;

use super::sample::{self, Row};
use crate::Kind;
use crate::cell::Class;

/// How far below a title the header is looked for.
const MAX_TITLE_ROWS: usize = 30;
/// How many rows of export details may look like data.
const MAX_DETAIL_ROWS: usize = 4;

pub(super) struct Layout {
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// The index of the first row of data.
    pub start: usize,
}

impl Layout {
    pub fn of(rows: &[Row], separator: u8) -> Option<Self> {
        let length = sample::usual_length(rows)?;
        // Columns that only a trailing separator makes do not count, and some rows may lack that separator.
        let is_usual = |row: &&Row| !row.is_comment() && (length - 1..=length).contains(&row.cells.len());
        let width = rows.iter().filter(is_usual).map(Row::extent).max()?;
        let fits = |row: &Row| row.cells.len() >= width && row.extent() <= width;
        // A row of numbers is never a title, even if it is ragged.
        let first = rows.iter().position(|row| !row.is_comment() && (fits(row) || !row.has(Class::Word)))?;
        let numeric: Vec<usize> =
            (0..width).filter(|&i| sample::kind(&rows[first + 1..], i) == Kind::Numeric).collect();
        let top = first + padded_titles(&rows[first..], width, &numeric);

        let above = rows[..top].last().filter(|above| above.line + 1 == rows[top].line);
        let is_own_header = is_header(&rows[top], &rows[top + 1..], &numeric);
        let (header, start) = match above.and_then(|above| odd_header(above, &rows[top..], width, separator))
        {
            // R quotes its row names, and leaves no other sign in a table of words.
            Some(names) if !is_own_header || (numeric.is_empty() && rows[top].starts_with_quote) => {
                (Some(names), top)
            }
            _ if is_own_header => {
                (Some(rows[top].cells[..width.min(rows[top].cells.len())].to_vec()), top + 1)
            }
            _ => (None, top),
        };
        Some(Self { width: header.as_ref().map_or(width, Vec::len), header, start })
    }
}

/// The number of title rows that are as wide as the table, because a spreadsheet padded them or by chance.
fn padded_titles(rows: &[Row], width: usize, numeric: &[usize]) -> usize {
    let is_sparse = |row: &Row| 2 * row.filled() <= width;
    let is_names = |row: &Row| !is_sparse(row) && numeric.iter().all(|&i| row.class(i) == Class::Word);
    let is_below_titles = |i: usize| {
        let are_sparse = rows[..i].iter().all(|row| is_sparse(row) || row.is_comment());
        // Lines such as `Rows,344` fill a narrow table, and only the blank line after them sets them apart.
        let is_set_off =
            !numeric.is_empty() && (rows[i].line > rows[i - 1].line + 1 || rows[i - 1].filled() == 0);
        let may_be_data = is_names(&rows[0]) && rows[1..i].iter().any(|row| row.has(Class::Number));
        are_sparse || (is_set_off && (!may_be_data || (width <= 2 && i <= MAX_DETAIL_ROWS)))
    };
    (1..rows.len().min(MAX_TITLE_ROWS))
        .take_while(|&i| rows[i - 1].class(0) != Class::Number)
        .find(|&i| is_names(&rows[i]) && is_below_titles(i))
        .unwrap_or(0)
}

/// The names in a row directly above the table that does not look like part of it.
fn odd_header(row: &Row, body: &[Row], width: usize, separator: u8) -> Option<Vec<String>> {
    let mut names = row.cells[..row.extent()].to_vec();
    if row.is_comment() {
        // NumPy writes its header as a comment.
        match row.cell(0).trim_start_matches(['#', ' ']) {
            "" if separator == b' ' => drop(names.remove(0)),
            "" => {}
            name => names[0] = name.to_owned(),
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
    rows.iter()
        .all(|row| (row.class(0) == Class::Word || whole(row, 0).is_some()) && seen.insert(row.cell(0)))
}

fn whole(row: &Row, column: usize) -> Option<u32> {
    row.cell(column).parse().ok()
}

/// Whether a row names the columns. One bad cell among numbers must not make it so.
fn is_header(row: &Row, body: &[Row], numeric: &[usize]) -> bool {
    let of_class = |class| numeric.iter().copied().filter(move |&i| row.class(i) == class);
    let (words, flawed) = (of_class(Class::Word).count(), of_class(Class::Flawed).count());
    let numbers: Vec<usize> = of_class(Class::Number).collect();
    if body.is_empty() {
        return row.has(Class::Word) && !row.has(Class::Number);
    }
    match (words, flawed, numbers.len()) {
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
        _ => numbers_are_names(row, body, &numbers, words > 0),
    }
}

/// Whether a first row's numbers are an even series that stands apart from the numbers below it: years,
/// wavelengths, or the 0, 1, 2, … of pandas.
fn numbers_are_names(row: &Row, body: &[Row], columns: &[usize], has_word: bool) -> bool {
    let Some(labels) = columns.iter().map(|&i| whole(row, i)).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let steps = || labels.windows(2).map(|pair| i64::from(pair[1]) - i64::from(pair[0]));
    let step = steps().next().unwrap_or(1);
    let is_series = step > 0 && steps().all(|other| other == step) && (step == 1 || labels.len() > 2);

    let below = || body.iter().flat_map(|row| columns.iter().filter_map(|&i| whole(row, i)));
    let is_year = |label: u32| (1900..2100).contains(&label);
    let over_index = row.cell(0).is_empty() && labels[0] == 0 && whole(&body[0], 0) == Some(0);
    let over_fractions = below().next().is_none();
    let are_years =
        labels.iter().copied().all(is_year) && 2 * below().filter(|&x| is_year(x)).count() < body.len();
    is_series
        && (over_index || labels.len() > 1 && (over_fractions || are_years || has_word && labels.len() > 2))
}
