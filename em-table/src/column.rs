//! The columns of a table, and how a name finds one.

use em_families::text::{fold, trim};

use crate::cell::Class;
use crate::{Error, MAX_COLUMNS, Result};

/// What a column holds, judged from the first rows of a text file or the types of a binary one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Numbers, perhaps with bad cells among them.
    Numeric,
    /// Words, dates and the like. `yes` and `true` are words.
    Text,
    /// Nothing but missing cells. [`Reader::look_ahead`](crate::Reader::look_ahead) judges it by the later rows.
    Empty,
}

impl Kind {
    /// Leans to numeric, so that bad cells are reported and do not make the column text.
    pub(crate) fn of<'a>(cells: impl Iterator<Item = (Class, &'a str)>) -> Self {
        let (words, numbers): (Vec<_>, Vec<_>) =
            cells.filter(|cell| cell.0 != Class::Missing).partition(|cell| cell.0 == Class::Word);
        match numbers.len() {
            0 if words.is_empty() => Self::Empty,
            // One repeated word is a placeholder.
            1.. if numbers.len() >= words.len() || words.iter().all(|word| word.1 == words[0].1) => {
                Self::Numeric
            }
            _ => Self::Text,
        }
    }
}

/// One column of a table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// The heading without padding, or `x1`, `x2`, … by position where there is none.
    /// Pass it through [`printable`](crate::printable()) to show it.
    pub name: String,
    /// The heading as written, which may be empty.
    pub heading: String,
    /// What the column holds.
    pub kind: Kind,
}

impl Column {
    pub(crate) fn new(position: usize, heading: &str, kind: Kind) -> Self {
        let name = match trim(heading) {
            "" => format!("x{}", position + 1),
            name => name.to_owned(),
        };
        Self { name, heading: heading.to_owned(), kind }
    }
}

pub(crate) fn check_width(found: u64) -> Result<usize> {
    match usize::try_from(found) {
        Ok(0) => Err(Error::NoRows),
        Ok(width @ ..=MAX_COLUMNS) => Ok(width),
        _ => Err(Error::TooManyColumns { found }),
    }
}

/// A name as lower-case words, so that `Body Mass`, `body_mass` and `body.mass` agree.
pub(crate) fn words(name: &str) -> String {
    fold(name).split([' ', '_', '.', '#', '\n']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Finds a column by ever looser comparisons, so that the closest match wins.
pub(crate) fn find(columns: &[Column], name: &str) -> Result<usize> {
    let only = |is_match: &dyn Fn(&str) -> bool| {
        let mut matches = (0..columns.len()).filter(|&i| is_match(&columns[i].name));
        let first = matches.next()?;
        Some(match matches.next() {
            None => Ok(first),
            Some(i) => Err(Error::AmbiguousColumn { name: name.into(), first: first + 1, second: i + 1 }),
        })
    };
    let (trimmed, folded, spaced) = (trim(name), fold(name), words(name));
    only(&|other| other == trimmed)
        .or_else(|| only(&|other| fold(other) == folded))
        .or_else(|| only(&|other| words(other) == spaced))
        .unwrap_or_else(|| {
            let likeness = |column: &&Column| strsim::jaro_winkler(&spaced, &words(&column.name));
            let nearest = columns.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let nearest = nearest.map(|column| column.name.clone()).unwrap_or_default();
            Err(Error::NoSuchColumn { name: name.into(), nearest })
        })
}
