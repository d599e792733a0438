//! Cells to rows, for every format.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::{Batch, Column, Dialect, Error, Flaw, MAX_LEVELS, Options, Place, Result, Selection, cell};

/// A cell as a file holds it.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Text(&'a [u8]),
    Float(f64),
    /// Apart from floats, so that a long ID is copied exactly.
    Integer(i128),
}

impl<'a> Cell<'a> {
    #[inline]
    fn number(self, plan: Plan) -> Result<f64, Flaw> {
        match self {
            Self::Text(bytes) => cell::number(bytes, plan.dialect.decimal_comma).or_else(|flaw| {
                plan.options.decimal_comma.and_then(|comma| cell::grouped(&self.shown(), comma)).ok_or(flaw)
            }),
            Self::Float(value) if value.is_infinite() => Err(Flaw::Infinite),
            Self::Float(value) => Ok(value),
            Self::Integer(value) => Ok(value as f64),
        }
    }

    fn text(self) -> Result<Cow<'a, str>, Flaw> {
        Ok(match self {
            Self::Text(bytes) => str::from_utf8(bytes).map_err(|_| Flaw::Encoding)?.into(),
            Self::Float(value) if value.is_nan() => "".into(),
            Self::Float(value) => zmij::Buffer::new().format(value).to_owned().into(),
            Self::Integer(value) => value.to_string().into(),
        })
    }

    fn shown(self) -> String {
        match self {
            Self::Text(bytes) => String::from_utf8_lossy(bytes).into(),
            _ => self.text().unwrap_or_default().into(),
        }
    }
}

/// What a format needs to know to turn its cells into rows.
#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub columns: &'a [Column],
    pub selection: &'a Selection,
    pub dialect: Dialect,
    pub options: &'a Options,
}

/// Rows that one thread has read. Levels are numbered within the piece until it is finished, so that their
/// final numbers follow the file's order whatever the threads do.
pub(crate) struct Piece {
    batch: Batch,
    spellings: Vec<HashMap<String, usize>>,
    /// The first line that is labelled as a total.
    pub labelled: Option<u64>,
}

impl Piece {
    pub fn new(plan: Plan) -> Self {
        let batch = Batch::new(plan.selection);
        Self { spellings: vec![HashMap::new(); batch.width()], batch, labelled: None }
    }

    /// Adds a row, given the cell at each of the file's columns.
    #[inline]
    pub fn push<'a>(&mut self, plan: Plan, place: Place, cell: impl Fn(usize) -> Cell<'a>) -> Result<()> {
        let bad = |column: usize, flaw| Error::BadCell {
            place,
            column: plan.columns[column].name.clone(),
            value: cell(column).shown(),
            flaw,
        };
        let is_marked =
            |column| !plan.options.missing.is_empty() && plan.options.marks_missing(&cell(column).shown());
        let is_weightless = plan.selection.weights.is_some_and(|column| cell(column).number(plan) == Ok(0.0));
        for (&(column, ref levels), spellings) in plan.selection.values.iter().zip(&mut self.spellings) {
            let value = match levels {
                None if is_marked(column) => Ok(f64::NAN),
                None if is_weightless => cell(column).number(plan).or(Ok(f64::NAN)),
                None => cell(column).number(plan),
                Some(_) if is_weightless || is_marked(column) => Ok(intern(spellings, "") as f64),
                Some(_) => cell(column).text().map(|text| intern(spellings, &text) as f64),
            };
            self.batch.values.push(value.map_err(|flaw| bad(column, flaw))?);
        }
        for &column in &plan.selection.verbatim {
            self.batch.push_text(&cell(column).text().map_err(|flaw| bad(column, flaw))?);
        }
        self.batch.places.push(place);
        Ok(())
    }

    /// Renumbers the levels by the selection's dictionaries, which grow as needed.
    pub fn finish(mut self, columns: &[Column], selection: &mut Selection) -> Result<Batch> {
        let width = self.batch.width();
        for (i, ((column, levels), spellings)) in selection.values.iter_mut().zip(self.spellings).enumerate()
        {
            let Some(levels) = levels else { continue };
            let mut spellings: Vec<_> = spellings.into_iter().collect();
            spellings.sort_unstable_by_key(|&(_, order)| order);
            let numbers: Vec<f64> = spellings
                .iter()
                .map(|(text, _)| levels.number(text).map_or(f64::NAN, |level| level as f64))
                .collect();
            if levels.names().len() > MAX_LEVELS {
                return Err(Error::TooManyLevels { column: columns[*column].name.clone() });
            }
            for row in self.batch.values.chunks_exact_mut(width) {
                row[i] = numbers[row[i] as usize];
            }
        }
        Ok(self.batch)
    }
}

fn intern(spellings: &mut HashMap<String, usize>, text: &str) -> usize {
    spellings.get(text).copied().unwrap_or_else(|| {
        let next = spellings.len();
        spellings.insert(text.to_owned(), next);
        next
    })
}
