//! What a level is: which spellings are one, which stand for none, and how levels are ordered.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::text::{fold, trim};

/// The words that stand for a missing cell, in any letter case. So do the `.a` to `.z` of SAS and Stata.
const MISSING_MARKS: [&str; 9] = ["", "NA", "NaN", "N/A", "#N/A", "<NA>", "null", "?", "."];

/// Letters that abbreviate a word, so that their case means nothing: false, female, male, no, true, yes.
const INITIALS: [&str; 5] = ["f", "m", "n", "t", "y"];

/// Longer codes are compared as text, since they would collide when rounded to `f64`.
const LARGEST_NUMBER: f64 = 1e15;

/// Whether a cell is empty, or is one of the words that stand for a missing value.
pub fn is_missing(text: &str) -> bool {
    let text = trim(text);
    MISSING_MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(text))
        || matches!(text.as_bytes(), [b'.', letter] if letter.is_ascii_alphabetic())
}

/// Which spellings are one level. Padding never counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Matching {
    /// As `Loose`, but for codes whose spelling may carry meaning: `Aa` beside `AA`, or `250.10` beside
    /// `250.1`. A column that has such a pair is refused.
    #[default]
    Careful,
    /// Those that differ only in letter case, or that are the same number.
    Loose,
    /// Those that are the same text.
    Exact,
}

impl Matching {
    /// The form in which a spelling is a level's own name.
    fn name(self, text: &str) -> String {
        if self == Self::Loose { fold(text) } else { trim(text).into() }
    }

    /// What a spelling shares with the others of its level, if it may have others.
    fn key(self, text: &str) -> Option<Key> {
        let key = Key::of(text);
        match self {
            Self::Careful => (!may_be_code(trim(text), &key)).then_some(key),
            Self::Loose => Some(key),
            Self::Exact => None,
        }
    }
}

/// Whether a spelling says more than a word or a number does: `007`, `250.10`, `a`, `AA`, `AaBb`, `mM`.
fn may_be_code(text: &str, key: &Key) -> bool {
    match key {
        Key::Number(_) => {
            let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
            let is_padded = fraction.ends_with('0') && fraction.bytes().any(|digit| digit != b'0');
            is_padded || (whole.len() > 1 && whole.starts_with('0'))
        }
        Key::Word(word) => {
            let is_one_letter = word.chars().all(|letter| word.starts_with(letter));
            let has_inner_capital =
                text.chars().zip(text.chars().skip(1)).any(|(a, b)| a.is_lowercase() && b.is_uppercase());
            has_inner_capital || (is_one_letter && !INITIALS.contains(&word.as_str()))
        }
    }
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
#[serde(from = "(Vec<String>, Matching)", into = "(Vec<String>, Matching)")]
pub struct Levels {
    names: Vec<String>,
    matching: Matching,
    by_name: HashMap<String, usize>,
    by_key: HashMap<Key, usize>,
}

impl Levels {
    /// The levels of a model. They are matched exactly if two differ only in case or as codes, and else loosely.
    pub fn settled(names: Vec<String>) -> Self {
        let is_code = |name: &&str| Matching::Careful.key(name).is_none();
        let is_exact = twins(&names).any(|pair| fold(pair[0]) == fold(pair[1]) || pair.iter().any(is_code));
        let matching = if is_exact { Matching::Exact } else { Matching::Loose };
        (names, matching).into()
    }

    /// The name of each level.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of the level that `text` spells. A level's own name always finds it, even if it is a
    /// missing mark or a spelling of another.
    pub fn find(&self, text: &str) -> Option<usize> {
        self.by_name
            .get(&self.matching.name(text))
            .or_else(|| self.by_key.get(&self.matching.key(text)?))
            .copied()
    }

    /// The number of a level, which is added if it is new. `None` for a missing cell.
    pub fn number(&mut self, text: &str) -> Option<usize> {
        self.find(text).or_else(|| (!is_missing(text)).then(|| self.push(trim(text).into())))
    }

    /// Two levels that may be one, unless the user has said how to match them.
    pub(crate) fn doubtful(&self) -> Option<[&str; 2]> {
        (self.matching == Matching::Careful).then(|| twins(&self.names).next())?
    }

    fn push(&mut self, name: String) -> usize {
        let number = self.names.len();
        // No cell spells an empty name, such as that of a spare component.
        if !name.is_empty() {
            if let Some(key) = self.matching.key(&name) {
                self.by_key.entry(key).or_insert(number);
            }
            self.by_name.entry(self.matching.name(&name)).or_insert(number);
        }
        self.names.push(name);
        number
    }
}

/// Pairs of names that loose matching would merge.
fn twins(names: &[String]) -> impl Iterator<Item = [&str; 2]> {
    let mut seen = HashMap::new();
    let names = names.iter().filter(|name| !name.is_empty());
    names.filter_map(move |name| Some([seen.insert(Key::of(name), name.as_str())?, name]))
}

/// Each name keeps its place.
impl From<(Vec<String>, Matching)> for Levels {
    fn from((names, matching): (Vec<String>, Matching)) -> Self {
        let mut levels = Self { matching, ..Self::default() };
        for name in names {
            levels.push(name);
        }
        levels
    }
}

impl From<Levels> for (Vec<String>, Matching) {
    fn from(levels: Levels) -> Self {
        (levels.names, levels.matching)
    }
}
