//! Classes by name: those of a classifier, merged clusters, and how they agree with the truth.

use std::collections::{BTreeMap, HashMap};

use em_core::{Dataset, Merging, Mixture, Result, Source};

use crate::levels::Key;
use crate::{AnyComponent, Column, Model, Role};

/// The class of each of `labels`, in the order in which they first come. Each empty one is a class of its own.
pub(crate) fn classes_of(labels: &[String]) -> Vec<usize> {
    let mut classes = HashMap::new();
    let class = |(at, label): (usize, _)| {
        let next = classes.len();
        *classes.entry((label, String::is_empty(label).then_some(at))).or_insert(next)
    };
    labels.iter().enumerate().map(class).collect()
}

/// The class of each component as A, B, …, Z, AA, AB, …, which no component's number can be taken for.
pub(crate) fn letters(mixture: &Mixture<AnyComponent>) -> Vec<String> {
    fn name(class: usize) -> String {
        let head = (class / 26).checked_sub(1).map(name).unwrap_or_default();
        format!("{head}{}", char::from(b'A' + (class % 26) as u8))
    }
    (0..mixture.k()).map(|j| name(mixture.class_of(j))).collect()
}

impl Model {
    /// The label of each class, if it has labels.
    pub fn classes(&self) -> Option<Vec<String>> {
        let mut names = vec![String::new(); self.mixture.n_classes()];
        for (j, label) in self.labels.as_ref()?.iter().enumerate().take(self.mixture.k()) {
            names[self.mixture.class_of(j)].clone_from(label);
        }
        Some(names)
    }

    /// What to call each class and then any further term: its label, or else the number of its component.
    pub fn class_names(&self) -> Vec<String> {
        let mut names = self.classes().unwrap_or_else(|| vec![String::new(); self.mixture.k()]);
        for j in 0..self.mixture.k() {
            let name = &mut names[self.mixture.class_of(j)];
            if name.is_empty() {
                *name = j.to_string();
            }
        }
        names.extend(self.mixture.extra_term().map(String::from));
        names
    }

    /// The same density with its components [merged](Merging) on `data` into so many `clusters`, or else into as many
    /// as stand apart. They are labelled A, B, …
    pub fn merged(
        &self,
        data: &dyn Source<AnyComponent>,
        clusters: Option<usize>,
    ) -> Result<(Self, Merging)> {
        let merging = self.mixture.merging(data)?;
        let classes = merging.classes(clusters.unwrap_or_else(|| merging.suggested()))?;
        let mixture = self.mixture.clone().with_classes(classes)?;
        Ok((Self { labels: Some(letters(&mixture)), label_column: None, mixture, ..self.clone() }, merging))
    }
}

/// The weight of the rows of each true label that are predicted to be in each class. The default is that of no rows.
#[derive(Clone, Debug, Default)]
pub struct Confusion(BTreeMap<(usize, usize), f64>);

/// A [`Confusion`] by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Crosstab {
    /// The share of the labelled rows whose class is not their label. There is none if no label is a class.
    pub error_rate: Option<f64>,
    /// The true labels, with those of the model first.
    pub labels: Vec<String>,
    /// The classes.
    pub classes: Vec<String>,
    /// For each label, the weight that went to each class.
    pub counts: Vec<Vec<f64>>,
}

impl Confusion {
    /// Counts the rows of `data` that have a label in `truth`, which goes by the caller's numbers of the rows.
    pub fn add(&mut self, model: &Model, data: &Dataset, truth: &[Option<usize>]) -> Result<()> {
        for (row, class) in model.mixture.likeliest_classes(data)?.into_iter().enumerate() {
            if let Some(label) = truth.get(data.row_number(row)).copied().flatten() {
                *self.0.entry((label, class)).or_default() += data.weight(row);
            }
        }
        Ok(())
    }

    /// The table of a `model`'s classes against the levels of `truth`, unless no row had a label. An observation
    /// weighs `unit`.
    pub fn named(&self, model: &Model, truth: &Column, unit: f64) -> Option<Crosstab> {
        let (classes, levels) = (model.class_names(), truth.levels()?);
        let known = Column::settled(&truth.name, Role::Labels, Some(&model.classes().unwrap_or_default()));
        let mut lines = BTreeMap::new();
        for (&(label, class), &weight) in &self.0 {
            let (name, own) = (&levels[label], known.number(&levels[label]).map(|own| own as usize));
            // Spellings of one class share its line.
            let key = own.ok_or_else(|| (Key::of(name), name));
            lines.entry(key).or_insert_with(|| vec![0.0; classes.len()])[class] += weight / unit;
        }
        let right = lines.iter().filter_map(|(own, line)| Some(line[*own.as_ref().ok()?]));
        let total: f64 = lines.values().flatten().sum();
        let name = |own: &Result<usize, (Key, &String)>| {
            own.as_ref().map_or_else(|other| other.1, |&own| &classes[own]).clone()
        };
        (total > 0.0).then_some(Crosstab {
            error_rate: right.reduce(|a, b| a + b).map(|right| ((total - right) / total).max(0.0)),
            labels: lines.keys().map(name).collect(),
            counts: lines.into_values().collect(),
            classes,
        })
    }
}
