//! Classes of several components: the known ones of a classifier, or clusters that were merged.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;

use super::{Mixture, Predictions};
use crate::error::same_length;
use crate::matching::pair_off;
use crate::{Dataset, Error, MixtureComponent, Real, Result, Rows, simd};

impl<C: MixtureComponent> Mixture<C> {
    /// Puts each component in a class. Those count from 0, with none skipped. A row's label then names its class,
    /// and not one component.
    ///
    /// ```
    /// use em_core::Mixture;
    /// use em_poisson::Counts;
    ///
    /// let components = [1.0, 10.0, 40.0].map(|rate| Counts::new(vec![rate]).unwrap());
    /// let mixture = Mixture::new(vec![0.3, 0.4, 0.3], components.into())?.with_classes(vec![0, 1, 0])?;
    /// assert_eq!(mixture.predict_classes(&[0.0, 11.0, 45.0])?.components, [0, 1, 0]);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn with_classes(mut self, classes: Vec<usize>) -> Result<Self> {
        let is_plain = classes.iter().copied().eq(0..self.k());
        self.classes = if is_plain { Vec::new() } else { classes };
        self.check_classes().map(|()| self)
    }

    pub(super) fn check_classes(&self) -> Result<()> {
        if self.classes.is_empty() {
            return Ok(());
        }
        same_length("classes", self.classes.len(), "components", self.k())?;
        let used = BTreeSet::from_iter(self.classes.iter().copied());
        if !used.iter().copied().eq(0..used.len()) {
            return Err(Error::parameter("classes", "they must count from 0, with none skipped"));
        }
        Ok(())
    }

    /// The number of classes. Unless they were given, each component is one.
    pub fn n_classes(&self) -> usize {
        self.classes.iter().max().map_or(self.k(), |last| last + 1)
    }

    /// The class of a term. Any noise or point mass is the one after the last.
    pub fn class_of(&self, term: usize) -> usize {
        if term < self.k() { self.classes.get(term).copied().unwrap_or(term) } else { self.n_classes() }
    }

    /// The classes, with any noise or point mass.
    pub(super) fn n_class_terms(&self) -> usize {
        self.class_of(self.k()) + usize::from(self.extra_term().is_some())
    }

    /// The total in each class of a value for each term, such as its weight.
    pub fn class_totals(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut totals = vec![0.0; self.n_class_terms()];
        (0..self.n_terms()).zip(values).for_each(|(term, value)| totals[self.class_of(term)] += value);
        totals
    }

    /// [`predict_all`](Self::predict_all), with classes in the place of components.
    pub fn predict_classes<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Predictions<F>> {
        Ok(self.by_class(self.predict_all(rows)?))
    }

    /// What [`predict_all`](Self::predict_all) has `found`, with classes in the place of components.
    pub fn by_class<F: Real>(&self, found: Predictions<F>) -> Predictions<F> {
        let n = found.probabilities.nrows();
        if self.classes.is_empty() {
            return found;
        }
        let mut cells = vec![F::zero(); n * self.n_class_terms()];
        for (term, own) in found.probabilities.as_slice().chunks(n.max(1)).enumerate() {
            simd::map(&mut cells[self.class_of(term) * n..][..n], own, |total, p| total + p);
        }
        Predictions {
            components: likeliest(&cells, n),
            probabilities: DMatrix::from_vec(n, self.n_class_terms(), cells),
            log_densities: found.log_densities,
        }
    }

    /// The likeliest class of each row of `data`, in its own order, whatever its label.
    pub fn likeliest_classes<F: Real>(&self, data: &Dataset<F>) -> Result<Vec<usize>> {
        let mut classes = Vec::new();
        if data.n_rows() == 0 {
            return Ok(classes);
        }
        self.check_source(data)?;
        self.check_width(data.n_columns())?;
        if self.has_groups() {
            let groups = &data.groups()?.of_rows;
            let columns = self.group_probabilities(data)?;
            let leaders = likeliest(&columns, columns.len() / self.n_class_terms());
            return Ok(groups.iter().map(|&group| leaders[group]).collect());
        }
        self.class_probabilities(data, 0..data.n_blocks(), |columns, weights| {
            classes.extend(likeliest(columns, weights.len()));
        })?;
        Ok(classes)
    }

    /// Renumbers the components of each mixture on a `path` alike, so that the last agrees with this one on as many of
    /// `rows` as it can. They take this one's classes.
    pub fn align<'a, F: Real>(&self, path: &mut [Self], rows: impl Into<Rows<'a, F>>) -> Result<()> {
        path.iter().try_for_each(|own| same_length("components", own.k(), "of the mixture", self.k()))?;
        let (Some(last), rows) = (path.last(), rows.into()) else { return Ok(()) };
        let (theirs, own, data) = (self.predict(rows)?, last.predict(rows)?, Dataset::new(rows)?);
        let mut shared = BTreeMap::new();
        for row in 0..data.n_rows() {
            let number = data.row_number(row);
            *shared.entry((theirs[number], own[number])).or_insert(0.0) += data.weight(row);
        }
        shared.retain(|&(theirs, own), _| theirs.max(own) < self.k());
        let order = pair_off(self.k(), shared.into_iter().map(|((a, b), rows)| (-rows, a, b)).collect());
        for mixture in path {
            mixture.reorder(&order);
            mixture.classes.clone_from(&self.classes);
        }
        Ok(())
    }
}

/// For each of `n` rows, the first of some `columns` in which it is greatest.
pub(super) fn likeliest<F: Real>(columns: &[F], n: usize) -> Vec<usize> {
    let mut leaders = vec![(F::neg_infinity(), 0); n];
    for (class, column) in columns.chunks(n.max(1)).enumerate() {
        for (leader, &p) in leaders.iter_mut().zip(column) {
            *leader = if p > leader.0 { (p, class) } else { *leader };
        }
    }
    leaders.into_iter().map(|leader| leader.1).collect()
}
