//! What a level is: which spellings are one, which stand for none, and how levels are ordered.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::text::{fold, trim};

/// The words that stand for a missing cell, in any letter case.
const MISSING_MARKS: [&str; 6] = ["", "NA", "NaN", "N/A", "null", "?"];

/// Longer codes are compared as text, since they would collide when rounded to `f64`.
const LARGEST_NUMBER: f64 = 1e15;

/// Whether a cell is empty, or is one of the words that stand for a missing value.
pub fn is_missing(text: &str) -> bool {
    let text = trim(text);
    MISSING_MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text))
}

/// What all spellings of one level share. Numbers sort by value, and before words.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Key {
    /// Bits that are ordered as the number is.
    Number(i64),
    Word(String),
}

impl Key {
    pub fn of(text: &str) -> Self {
        let word = fold(text);
        let Some(value) = number(&word.replace('−', "-")).filter(|value| value.abs() < LARGEST_NUMBER)
        else {
            return Self::Word(word);
        };
        let size = value.abs().to_bits().cast_signed();
        Self::Number(if value < 0.0 { -size } else { size })
    }
}

fn number(word: &str) -> Option<f64> {
    let may_be_thousands = |(whole, rest): (&str, &str)| {
        rest.len() == 3 && matches!(whole.trim_start_matches(['-', '+']).parse(), Ok(1..=999_u32))
    };
    match word {
        "false" => Some(0.0),
        "true" => Some(1.0),
        _ if word.split_once(',').is_some_and(may_be_thousands) => None,
        _ => word.replace(',', ".").parse().ok(),
    }
}

/// The numbered levels of a column, each in its first spelling.
///
/// ```
/// let mut levels = em_families::Levels::default();
/// let numbers = ["EU", "NA", " eu", "2", "2.0"].map(|cell| levels.number(cell));
/// assert_eq!(numbers, [Some(0), None, Some(0), Some(1), Some(1)]);
/// assert_eq!(levels.names(), ["EU", "2"]);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Levels {
    names: Vec<String>,
    by_name: HashMap<String, usize>,
    by_key: HashMap<Key, usize>,
}

impl Levels {
    /// The name of each level.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of the level that `text` spells. A level's own name always finds it, even if it is a
    /// missing mark or a spelling of another.
    pub fn find(&self, text: &str) -> Option<usize> {
        self.by_name.get(&fold(text)).or_else(|| self.by_key.get(&Key::of(text))).copied()
    }

    /// The number of a level, which is added if it is new. `None` for a missing cell.
    pub fn number(&mut self, text: &str) -> Option<usize> {
        self.find(text).or_else(|| (!is_missing(text)).then(|| self.push(trim(text).into())))
    }

    fn push(&mut self, name: String) -> usize {
        let number = self.names.len();
        // No cell spells an empty name, such as that of a spare component.
        if !name.is_empty() {
            self.by_key.entry(Key::of(&name)).or_insert(number);
            self.by_name.entry(fold(&name)).or_insert(number);
        }
        self.names.push(name);
        number
    }
}

/// Each name keeps its place.
impl From<Vec<String>> for Levels {
    fn from(names: Vec<String>) -> Self {
        let mut levels = Self::default();
        for name in names {
            levels.push(name);
        }
        levels
    }
}

impl From<Levels> for Vec<String> {
    fn from(levels: Levels) -> Self {
        levels.names
    }
}
