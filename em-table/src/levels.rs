//! The dictionary that numbers the values of a categorical column.

use std::collections::HashMap;

use crate::cell::{fold, is_missing, number, trim};

#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    pub names: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Levels {
    /// A dictionary in which each known name keeps its position.
    pub fn known(names: Vec<String>) -> Self {
        let numbers = names.iter().enumerate().rev().map(|(i, name)| (key(name), i)).collect();
        Self { names, numbers }
    }

    /// The number of a level, which is added if it is new, or NaN for a missing cell.
    pub fn number(&mut self, text: &str) -> f64 {
        if is_missing(text) {
            return f64::NAN;
        }
        *self.numbers.entry(key(text)).or_insert_with(|| {
            self.names.push(trim(text).to_owned());
            self.names.len() - 1
        }) as f64
    }
}

/// What all spellings of one level share.
fn key(text: &str) -> String {
    match number(text.as_bytes(), false) {
        // Longer codes would collide when rounded to f64. Adding zero turns -0 into 0.
        Ok(value) if value.abs() < 1e15 => zmij::Buffer::new().format(value + 0.0).to_owned(),
        _ => fold(text),
    }
}
