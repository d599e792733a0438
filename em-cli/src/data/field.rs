//! How the cells of one column become numbers.

use std::collections::{HashMap, HashSet};

use em_families::Cells;
use em_table::{Selection, quoted};

/// Values that come in pairs, with the one that means 0 first.
const PAIRS: [[&str; 2]; 7] =
    [["0", "1"], ["1", "2"], ["-1", "1"], ["no", "yes"], ["false", "true"], ["n", "y"], ["f", "t"]];

/// What a column is read as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Number,
    TwoValues,
    Level,
    Label,
    Weight,
}

impl From<Cells> for Role {
    fn from(cells: Cells) -> Self {
        match cells {
            Cells::Measurements | Cells::Counts => Self::Number,
            Cells::TwoValues => Self::TwoValues,
            Cells::Levels => Self::Level,
        }
    }
}

/// A column that is read.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub role: Role,
    /// The value that each number stands for. Reading appends those that it meets.
    pub levels: Vec<String>,
    /// How many of the levels a model knows, once they are settled.
    pub known: Option<usize>,
}

impl Field {
    /// A column whose levels, if it has any, are to be learnt from the data.
    pub fn new(name: &str, role: Role) -> Self {
        Self { name: name.into(), role, levels: Vec::new(), known: None }
    }

    pub fn settled(name: &str, role: Role, levels: &[String]) -> Self {
        Self { levels: levels.into(), known: Some(levels.len()), ..Self::new(name, role) }
    }

    /// Whether the reader numbers this column's values. Two-valued numbers are quicker to read as numbers.
    pub fn is_read_as_levels(&self, column: &em_table::Column) -> bool {
        match self.role {
            Role::Number | Role::Weight => false,
            Role::TwoValues => column.kind == em_table::Kind::Text,
            Role::Level | Role::Label => true,
        }
    }

    pub fn select(&self, selection: Selection, position: usize, as_levels: bool) -> Selection {
        match self.role {
            Role::Weight => selection.weights(position),
            _ if as_levels => selection.known_levels(position, &self.levels),
            _ => selection.numbers([position]),
        }
    }

    /// Turns `cells`, as the reader gave them, into level numbers. `levels` are the reader's, if it read
    /// levels. An error is a row and its fault.
    pub fn encode(&mut self, cells: &mut [f64], levels: Option<&[String]>) -> Result<(), (usize, String)> {
        if self.role == Role::TwoValues {
            return self.encode_two_values(cells, levels);
        }
        self.levels.extend_from_slice(&levels.unwrap_or_default()[self.levels.len()..]);
        let known = self.known.map_or(f64::INFINITY, |known| known as f64);
        for (row, cell) in cells.iter_mut().enumerate().filter(|(_, cell)| **cell >= known) {
            if self.role == Role::Label {
                let label = quoted(&self.levels[*cell as usize]);
                return Err((
                    row,
                    format!("{label} is not a label of the starting model; correct or clear it"),
                ));
            }
            *cell = f64::NAN;
        }
        Ok(())
    }

    fn encode_two_values(
        &mut self,
        cells: &mut [f64],
        levels: Option<&[String]>,
    ) -> Result<(), (usize, String)> {
        let spell =
            |value: f64| levels.map_or_else(|| value.to_string(), |levels| levels[value as usize].clone());
        let value_of = |level: &String| match levels {
            Some(levels) => levels.iter().position(|other| other == level).map(|index| index as f64),
            None => number(level),
        };
        let mut values: Vec<f64> =
            self.levels.iter().map(|level| value_of(level).unwrap_or(f64::NAN)).collect();
        if values.len() < 2 && cells.iter().any(|cell| !cell.is_nan() && !values.contains(cell)) {
            // With three values, the rarest is the likeliest mistake.
            for value in by_frequency(cells) {
                if values.len() < 2 && !values.contains(&value) {
                    values.push(value);
                    self.levels.push(spell(value));
                }
            }
        }
        for (row, cell) in cells.iter_mut().enumerate().filter(|(_, cell)| !cell.is_nan()) {
            let Some(level) = values.iter().position(|value| value == cell) else {
                let [value, first, second] =
                    [&spell(*cell), &self.levels[0], &self.levels[1]].map(|text| quoted(text));
                let remedy = "correct it, or model the column as categorical";
                return Err((row, format!("{value} is a third value beside {first} and {second}; {remedy}")));
            };
            *cell = level as f64;
        }
        Ok(())
    }

    /// Sorts the levels that were learnt, so that the order of the rows does not matter. Returns the new
    /// number of each, unless all keep theirs.
    pub fn settle(&mut self) -> Option<Vec<f64>> {
        if self.known.is_some() || matches!(self.role, Role::Number | Role::Weight) {
            return None;
        }
        let numbers: Option<Vec<f64>> = self.levels.iter().map(|level| number(level)).collect();
        let mut order: Vec<usize> = (0..self.levels.len()).collect();
        match numbers {
            Some(numbers) => order.sort_by(|&a, &b| numbers[a].total_cmp(&numbers[b])),
            None => order.sort_by_cached_key(|&level| self.levels[level].to_lowercase()),
        }
        if let (Role::TwoValues, [only]) = (self.role, &self.levels[..]) {
            let (partner, is_one) = partner(only);
            self.levels.push(partner);
            order.insert(usize::from(!is_one), 1);
        }
        self.levels = order.iter().map(|&level| self.levels[level].clone()).collect();
        self.known = Some(order.len());
        let mut renumbered = vec![0.0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new as f64);
        (!order.is_sorted()).then_some(renumbered)
    }

    /// The levels that were met and that the model does not know.
    pub fn unseen(&self) -> &[String] {
        self.known.map_or(&[], |known| &self.levels[known..])
    }

    /// Two levels that may be one, since they differ only in punctuation.
    pub fn look_alikes(&self) -> Option<[&str; 2]> {
        let mut seen = HashMap::new();
        let mut words = self.levels.iter().filter(|level| level.contains(char::is_alphabetic));
        words.find_map(|level| Some([seen.insert(letters(level), level.as_str())?, level]))
    }
}

/// A word without its case, spaces or stops. Signs stay, since `A+` is not `A-`.
fn letters(level: &str) -> String {
    level.to_lowercase().replace([' ', '.', ',', ';', '_', '\'', '"'], "")
}

fn number(level: &str) -> Option<f64> {
    level.replace(',', ".").parse().ok()
}

/// The distinct values, commonest first.
fn by_frequency(cells: &[f64]) -> Vec<f64> {
    let mut counts = HashMap::new();
    for (row, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_nan()) {
        counts.entry((cell + 0.0).to_bits()).or_insert((0isize, row)).0 -= 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by_key(|&(_, rank)| rank);
    counts.into_iter().map(|(bits, _)| f64::from_bits(bits)).collect()
}

/// The other value of a two-valued column that shows only one, and whether the one shown means 1.
fn partner(value: &str) -> (String, bool) {
    let in_pair = |pair: &[&str; 2]| {
        let place = pair.iter().position(|word| word.eq_ignore_ascii_case(value))?;
        Some((pair[1 - place].into(), place == 1))
    };
    PAIRS.iter().find_map(in_pair).unwrap_or_else(|| (format!("not {value}"), true))
}

/// Whether words are meant as two values: they are at most two, or hold a pair such as yes and no.
pub fn are_two_values(levels: &[String]) -> bool {
    let has = |word: &&str| levels.iter().any(|level| level.eq_ignore_ascii_case(word));
    levels.iter().map(|level| letters(level)).collect::<HashSet<_>>().len() <= 2
        || (levels.len() <= 6 && PAIRS.iter().any(|pair| pair.iter().all(has)))
}
