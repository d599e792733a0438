//! One column of a table: its role, and how its values become numbers.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use em_core::linear::Predictor;
use serde::{Deserialize, Serialize};

use crate::levels::Key;
use crate::text::{list, quoted, trim};
use crate::{Cells, Kind, Levels, MAX_LEVELS, Matching, Refusal, is_missing};

/// Values that come in pairs, with the one that means 0 first. The last are words for no and yes.
const PAIRS: [[&str; 2]; 7] =
    [["0", "1"], ["1", "2"], ["-1", "1"], ["no", "yes"], ["false", "true"], ["n", "y"], ["f", "t"]];
const WORDS: &[[&str; 2]] = PAIRS.split_at(3).1;

/// So many words are still such a pair, with a few mistakes.
const MOST_SPELLINGS: usize = 6;

/// The label of a row whose component is unknown, beside the missing marks.
const UNKNOWN_LABEL: &str = "-1";

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Role {
    /// This family models it.
    Modelled(Kind),
    /// It gives the trials of binomial counts.
    Trials,
    /// It says whether each time was observed, or is censored.
    Event,
    /// It multiplies a rate.
    Exposure,
    /// The mean of each component depends on it.
    Predictor(Predictor),
    /// The mixing weights depend on it.
    Covariate(Predictor),
    /// Rows that have the same value share a component.
    Group,
    /// It gives the component of some rows.
    Labels,
    /// It gives the weight of each row.
    Weights,
}

impl Role {
    /// What its column holds, in a word.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Modelled(_) => "values",
            Self::Trials => "trials",
            Self::Event => "events",
            Self::Exposure => "exposure",
            Self::Predictor(_) => "predictor",
            Self::Covariate(_) => "covariate",
            Self::Group => "group",
            Self::Labels => "labels",
            Self::Weights => "weights",
        }
    }

    /// Whether it is a predictor or a covariate of levels.
    pub fn is_coded(self) -> bool {
        matches!(self, Self::Predictor(Predictor::Level) | Self::Covariate(Predictor::Level))
    }

    /// Whether one column may have both roles, as a predictor that is a covariate too does.
    pub fn goes_with(self, other: Self) -> bool {
        matches!(
            (self, other),
            (Self::Predictor(_), Self::Covariate(_)) | (Self::Covariate(_), Self::Predictor(_))
        )
    }

    /// The family that models it, if any does.
    pub fn kind(self) -> Option<Kind> {
        if let Self::Modelled(kind) = self { Some(kind) } else { None }
    }
}

/// A column that is read. One of levels learns them until it is [settled](Self::settle).
///
/// ```
/// use em_families::{Column, Kind, Role};
///
/// let mut region = Column::new("region", Role::Modelled(Kind::Categorical));
/// region.learn(["EU", "NA", "AS", "10", "2"])?;
/// region.settle()?;
/// assert_eq!(region.levels().unwrap(), ["2", "10", "AS", "EU"]);
/// assert_eq!((region.number("eu"), region.number("AF")), (Some(3.0), None));
/// # Ok::<(), em_families::Refusal>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// Its name in the table.
    pub name: String,
    /// What it is for.
    pub role: Role,
    /// Every level that was met; `None` if the cells are the numbers themselves.
    levels: Option<Levels>,
    /// How many of them the model knows, once they are settled.
    known: Option<usize>,
    /// The words that were met and taken as missing.
    marks: Vec<String>,
}

impl Column {
    /// A column whose levels, if its role has any, are to be learnt.
    pub fn new(name: &str, role: Role) -> Self {
        let has_levels = match role {
            Role::Modelled(kind) => matches!(kind.cells(), Cells::TwoValues | Cells::Levels),
            Role::Labels | Role::Group => true,
            _ if role.is_coded() => true,
            _ => return Self::settled(name, role, None),
        };
        Self { levels: has_levels.then(Levels::default), known: None, ..Self::settled(name, role, None) }
    }

    /// A column with these levels, or of numbers. One of groups takes any that come.
    pub fn settled(name: &str, role: Role, levels: Option<&[String]>) -> Self {
        let bits = PAIRS[0].map(String::from);
        let levels = if role == Role::Event { Some(&bits[..]) } else { levels };
        Self {
            name: name.into(),
            role,
            levels: levels
                .map(|levels| Levels::settled(levels.to_vec()))
                .or_else(|| (role == Role::Group).then(Levels::default)),
            known: levels.map(<[_]>::len),
            marks: Vec::new(),
        }
    }

    /// Says which spellings are one level, if it has yet to learn any.
    pub fn match_levels(&mut self, matching: Matching) {
        if let (Some(levels), None) = (&mut self.levels, self.known) {
            *levels = (levels.names().to_vec(), matching).into();
        }
    }

    /// Every level that it has met, for a reader to go on from.
    pub fn dictionary(&self) -> Option<&Levels> {
        self.levels.as_ref()
    }

    /// The levels that the model knows, or has learnt so far. `None` for a column of numbers.
    pub fn levels(&self) -> Option<&[String]> {
        let names = self.levels.as_ref()?.names();
        Some(&names[..self.known.unwrap_or(names.len())])
    }

    /// Whether it holds one of two values.
    pub fn is_two_valued(&self) -> bool {
        self.role == Role::Event || self.role.kind().is_some_and(|kind| kind.cells() == Cells::TwoValues)
    }

    /// Whether its two values are 0 and 1, or false and true, and so are their own numbers.
    pub fn holds_bits(&self) -> bool {
        self.is_two_valued() && (self.number("0"), self.number("1")) == (Some(0.0), Some(1.0))
    }

    /// The number of a value: NaN if it is missing, and `None` if it is not among the [`levels`](Self::levels).
    pub fn number(&self, text: &str) -> Option<f64> {
        let is_unknown_label = || self.role == Role::Labels && Key::of(text) == Key::of(UNKNOWN_LABEL);
        // Of other words, such as died and survived, the order does not tell which is the event.
        let word = sense(text).filter(|_| self.role == Role::Event);
        match word.or(self.levels.as_ref()?.find(text)) {
            Some(level) => (level < self.known.unwrap_or(usize::MAX)).then_some(level as f64),
            None => (is_missing(text) || is_unknown_label()).then_some(f64::NAN),
        }
    }

    /// Takes in values of the column.
    pub fn learn<'a>(&mut self, values: impl IntoIterator<Item = &'a str>) -> Result<(), Refusal> {
        for text in values {
            self.meet(text).map_err(|problem| self.refuse(format!("has a bad value: {problem}")))?;
        }
        Ok(())
    }

    /// Turns `cells` into level numbers, and learns from them. Each is a place in `spellings`, or NaN.
    pub fn encode(&mut self, cells: &mut [f64], spellings: &[String]) -> Result<(), Refusal> {
        let mut counts = vec![0; spellings.len()];
        cells.iter().filter(|cell| !cell.is_nan()).for_each(|&cell| counts[cell as usize] += 1);
        // The commonest come first, so that of three values the rarest is the mistake.
        let mut places: Vec<usize> = (0..spellings.len()).filter(|&place| counts[place] > 0).collect();
        places.sort_by_key(|&place| Reverse(counts[place]));

        let mut numbers = vec![f64::NAN; spellings.len()];
        for place in places {
            numbers[place] = self.meet(&spellings[place]).map_err(|problem| Refusal::Cell {
                row: cells.iter().position(|&cell| cell == place as f64).unwrap_or_default(),
                column: self.name.clone(),
                problem,
            })?;
        }
        cells.iter_mut().filter(|cell| !cell.is_nan()).for_each(|cell| *cell = numbers[*cell as usize]);
        Ok(())
    }

    /// The number of a value, which may be a new level. One that comes after the levels are settled
    /// counts as missing.
    fn meet(&mut self, text: &str) -> Result<f64, String> {
        if let Some(number) = self.number(text) {
            let mark = trim(text);
            if number.is_nan() && !mark.is_empty() && !self.marks.iter().any(|met| met == mark) {
                self.marks.push(mark.into());
            }
            return Ok(number);
        }
        if self.role == Role::Event {
            let remedy = "write 1 or yes if the time was observed, and 0 or no if it is censored";
            return Err(format!("{} is not an event; {remedy}", quoted(text)));
        }
        if let (true, Some([first, second])) = (self.is_two_valued(), self.levels()) {
            let [text, first, second] = [text, first, second].map(quoted);
            let remedy = "correct it, or model the column as categorical";
            return Err(format!("{text} is a third value beside {first} and {second}; {remedy}"));
        }
        if self.role == Role::Labels && self.known.is_some() {
            return Err(format!(
                "{} is not a label of the starting model; correct or clear it",
                quoted(text)
            ));
        }
        if let (true, Some(_), Some(levels)) = (self.role.is_coded(), self.known, self.levels()) {
            let (text, levels) = (quoted(text), list(levels.iter().map(|level| quoted(level))));
            return Err(format!(
                "the model has no coefficient for {text}, but only for {levels}; correct or remove it"
            ));
        }
        self.levels.get_or_insert_default().number(text);
        Ok(self.number(text).unwrap_or(f64::NAN))
    }

    /// Ends the learning, and sorts the levels so that the order of the rows does not matter. Returns
    /// the new number of each, unless all keep theirs.
    pub fn settle(&mut self) -> Result<Option<Vec<f64>>, Refusal> {
        let (Some(learnt), None) = (self.levels(), self.known) else { return Ok(None) };
        if learnt.len() > MAX_LEVELS && self.role != Role::Group {
            return Err(
                self.refuse(format!("has over {MAX_LEVELS} distinct values; group them or leave it out"))
            );
        }
        if let Some(spellings) = self.levels.as_ref().and_then(Levels::doubtful) {
            return Err(Refusal::Twins { column: self.name.clone(), spellings: spellings.map(String::from) });
        }
        if self.role == Role::Group {
            return Ok(None);
        }
        let mut sorted = learnt.to_vec();
        sorted.sort_by_cached_key(|level| (Key::of(level), level.clone()));
        match learnt {
            [_, _] if self.is_two_valued() && sorted.iter().all(|level| sense(level).is_some()) => {
                sorted.sort_by_key(|level| sense(level));
            }
            [only] if self.is_two_valued() => sorted = with_partner(only),
            [only] if Key::of(only) == Key::of("1") && self.marks.iter().any(|mark| !is_missing(mark)) => {
                let remedy = "leave unknown labels empty, or rename the class";
                return Err(
                    self.refuse(format!("has -1 and 1, where -1 may be unknown or a class; {remedy}"))
                );
            }
            _ => {}
        }
        let (is_in_order, sorted) = (sorted.starts_with(learnt), Levels::settled(sorted));
        let numbers =
            learnt.iter().filter_map(|level| sorted.find(level)).map(|level| level as f64).collect();
        self.known = Some(sorted.names().len());
        self.levels = Some(sorted);
        Ok((!is_in_order).then_some(numbers))
    }

    /// The notice for levels that were met and that the model does not know.
    pub(crate) fn unseen(&self) -> Option<String> {
        let unseen = self.levels.as_ref()?.names().get(self.known?..).filter(|unseen| !unseen.is_empty())?;
        let (name, levels) = (quoted(&self.name), list(unseen.iter().map(|level| quoted(level))));
        Some(format!(
            "column {name} has levels that the model has not seen, which count as missing: {levels}"
        ))
    }

    /// The notice for two levels that may be one, since they differ only in punctuation or letter case.
    pub(crate) fn look_alikes(&self) -> Option<String> {
        let mut seen = HashMap::new();
        let mut words = self.levels()?.iter().filter(|level| level.contains(char::is_alphabetic));
        let pair = words.find_map(|level| Some([seen.insert(letters(level), level.as_str())?, level]))?;
        let [name, first, second] = [&self.name, pair[0], pair[1]].map(quoted);
        Some(format!("column {name} has both {first} and {second}, which count as different"))
    }

    /// The notice for words that were taken as missing, and could have been meant as levels.
    pub(crate) fn marks(&self) -> Option<String> {
        let marks = list(self.marks.iter().map(|mark| quoted(mark)));
        (!marks.is_empty())
            .then(|| format!("in column {}, these count as missing: {marks}", quoted(&self.name)))
    }

    pub(crate) fn no_labels(&self) -> Option<String> {
        let is_empty = self.role == Role::Labels && self.levels()?.is_empty();
        is_empty
            .then(|| format!("column {} has no label, so no row's component is known", quoted(&self.name)))
    }

    pub(crate) fn refuse(&self, problem: impl Into<String>) -> Refusal {
        Refusal::Column { column: self.name.clone(), problem: problem.into() }
    }
}

/// 0 for a word that means no, and 1 for one that means yes.
fn sense(text: &str) -> Option<usize> {
    WORDS.iter().find_map(|pair| pair.iter().position(|word| word.eq_ignore_ascii_case(trim(text))))
}

/// A word without its case, spaces or stops. Signs stay, since `A+` is not `A-`.
fn letters(level: &str) -> String {
    level.to_lowercase().replace([' ', '.', ',', ';', '_', '\'', '"'], "")
}

/// The two levels of a two-valued column that shows only one.
fn with_partner(value: &str) -> Vec<String> {
    let is_value = |word: &str| word.eq_ignore_ascii_case(value);
    match PAIRS.iter().find(|pair| pair.iter().any(|word| is_value(word))) {
        Some(pair) => pair.map(|word| if is_value(word) { value } else { word }.into()).into(),
        None => vec![format!("not {value}"), value.into()],
    }
}

/// Whether words are meant as two values: they are at most two, or hold a pair such as yes and no.
pub fn are_two_values(levels: &[String]) -> bool {
    let has = |word: &&str| levels.iter().any(|level| level.eq_ignore_ascii_case(word));
    levels.iter().map(|level| letters(level)).collect::<HashSet<_>>().len() <= 2
        || (levels.len() <= MOST_SPELLINGS && PAIRS.iter().any(|pair| pair.iter().all(has)))
}
