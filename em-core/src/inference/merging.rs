//! Overlapping components merged into clusters by entropy (Baudry, Raftery, Celeux, Lo and Gottardo, 2010).

use serde::{Deserialize, Serialize};

use crate::erased::in_parallel;
use crate::mixture::entropy;
use crate::{Draw, Error, Mixture, MixtureComponent, Posterior, Result, Source, simd};

/// The overlap from which two clusters are one. Two equal Gaussians have it 3.2 standard deviations apart.
const OVERLAPPING: f64 = 0.2;

/// The most components, since every pair is compared.
const MOST_MERGED: usize = 1000;

/// The most rows × components, and rows × pairs of them, that are read. More rows are sampled.
const MOST_CELLS: f64 = (1 << 24) as f64;
const MOST_WORK: f64 = (1 << 29) as f64;

/// Mergers from k clusters down to one. Once no component is empty, each removes the most entropy that any could.
/// The density stays as it is.
///
/// ```
/// use em_core::{Dataset, Mixture};
/// use em_poisson::Counts;
///
/// let components = [2.0, 3.0, 40.0].map(|rate| Counts::new(vec![rate]).unwrap());
/// let mixture = Mixture::new(vec![0.3, 0.3, 0.4], components.into())?;
/// let merging = mixture.merging(&Dataset::new(&mixture.sample(500, 0)?)?)?;
/// assert_eq!(merging.classes(merging.suggested())?, [0, 0, 1]);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Merging {
    /// −Σ weight × Σ p ln p, before any merger.
    pub entropy: f64,
    /// The k − 1 mergers in turn.
    pub mergers: Vec<Merger>,
}

/// Two clusters that become one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Merger {
    /// The first component of each.
    pub joins: [usize; 2],
    /// The entropy that is left.
    pub entropy: f64,
    /// The entropy that it removes, as a share of what it would if the two had one density: from 0 to 1.
    pub overlap: f64,
}

impl Merging {
    /// The clusters that are left before the first merger of two that overlap by under 0.2.
    pub fn suggested(&self) -> usize {
        1 + self.mergers.iter().skip_while(|merger| merger.overlap >= OVERLAPPING).count()
    }

    /// The cluster of each component when there are so many, for [`Mixture::with_classes`].
    pub fn classes(&self, clusters: usize) -> Result<Vec<usize>> {
        let k = self.mergers.len() + 1;
        if !(1..=k).contains(&clusters) {
            let problem = format!("it must be from 1 to the {k} components, not {clusters}");
            return Err(Error::parameter("number of clusters", problem));
        }
        let mut firsts: Vec<usize> = (0..k).collect();
        for &Merger { joins: [kept, gone], .. } in &self.mergers[..k - clusters] {
            firsts.iter_mut().filter(|first| **first == gone).for_each(|first| *first = kept);
        }
        let heads: Vec<usize> = (0..k).filter(|&j| firsts[j] == j).collect();
        Ok(firsts.iter().map(|&first| heads.partition_point(|&head| head < first)).collect())
    }
}

/// A cluster's probability at each row, and the entropy and the rows that it has.
struct Cluster {
    probabilities: Vec<f64>,
    entropy: f64,
    size: f64,
}

impl Cluster {
    fn new(probabilities: Vec<f64>, weights: &[f64]) -> Self {
        Self {
            entropy: entropy(&probabilities, weights),
            size: simd::dot(&probabilities, weights),
            probabilities,
        }
    }

    fn with(&self, other: &Self, weights: &[f64]) -> Self {
        let mut both = self.probabilities.clone();
        simd::map(&mut both, &other.probabilities, |p, q| p + q);
        Self::new(both, weights)
    }

    /// What a merger with `other`, at these places, would bring.
    fn offer(&self, other: &Self, joins: [usize; 2], weights: &[f64]) -> Offer {
        let (both, sizes) = (self.with(other, weights), [self.size, other.size]);
        let gain = (self.entropy + other.entropy - both.entropy).max(0.0);
        let most = both.size * entropy(&sizes.map(|size| size / both.size), &[1.0; 2]);
        let has_empty = sizes.iter().any(|&size| size < Posterior::IN_USE);
        Offer { joins, has_empty, gain, overlap: if has_empty { 1.0 } else { (gain / most).min(1.0) } }
    }
}

#[derive(Clone, Copy)]
struct Offer {
    joins: [usize; 2],
    /// A cluster with no row is no answer, so it goes first.
    has_empty: bool,
    /// The entropy that it removes.
    gain: f64,
    overlap: f64,
}

impl<C: MixtureComponent> Mixture<C> {
    /// Merges its components two at a time, by their probabilities at the rows of `data`. Noise stays apart.
    pub fn merging(&self, data: &dyn Source<C>) -> Result<Merging> {
        let k = self.k();
        if k > MOST_MERGED {
            let what = format!("{k} components are over the limit of {MOST_MERGED} for merging");
            return Err(Error::unsupported(what, "fit fewer"));
        }
        if self.has_groups() {
            return Err(Error::unsupported("components of groups cannot be merged", "leave out the groups"));
        }
        let (mut clusters, weights) = self.clusters(data)?;
        let offers_of = |clusters: &[Option<Cluster>], pairs: Vec<[usize; 2]>| {
            let offer = |[a, b]: [usize; 2]| {
                Some(clusters[a].as_ref()?.offer(clusters[b].as_ref()?, [a, b], &weights))
            };
            in_parallel(pairs, offer).into_iter().flatten()
        };
        let pairs = (0..k).flat_map(|b| (0..b).map(move |a| [a, b]));
        let mut offers: Vec<Offer> = offers_of(&clusters, pairs.collect()).collect();
        let order = |a: &&Offer, b: &&Offer| a.has_empty.cmp(&b.has_empty).then(a.gain.total_cmp(&b.gain));
        let entropy: f64 = clusters.iter().flatten().map(|cluster| cluster.entropy).sum();
        let mut merging = Merging { entropy, mergers: Vec::new() };
        while let Some(&Offer { joins: [a, b], gain, overlap, .. }) = offers.iter().max_by(order) {
            let left = merging.mergers.last().map_or(entropy, |last| last.entropy) - gain;
            merging.mergers.push(Merger { joins: [a, b], entropy: left.max(0.0), overlap });
            clusters[a] = clusters[a].take().zip(clusters[b].take()).map(|(a, b)| a.with(&b, &weights));
            offers.retain(|offer| !offer.joins.contains(&a) && !offer.joins.contains(&b));
            offers.extend(offers_of(
                &clusters,
                (0..k).filter(|&j| j != a).map(|j| [a.min(j), a.max(j)]).collect(),
            ));
        }
        Ok(merging)
    }

    /// A cluster for each term on the rows or a sample, and their weights.
    fn clusters(&self, data: &dyn Source<C>) -> Result<(Vec<Option<Cluster>>, Vec<f64>)> {
        self.check_source(data)?;
        let (summary, k) = (data.summarize(0)?, self.k() as f64);
        let most = (MOST_CELLS / k.max(self.n_columns() as f64)).min(MOST_WORK / (k * k));
        let rate = if summary.rows as f64 <= most { f64::INFINITY } else { most / summary.n() };
        let rows = Draw { rate, seed: 0, surprising: None }.take_from(data, summary.unit())?;
        if rows.n_rows() == 0 {
            return Err(Error::NoRows);
        }
        self.check_width(rows.n_columns())?;
        let (mut columns, mut weights) = (vec![Vec::new(); self.n_terms()], Vec::new());
        let plain = Self { classes: Vec::new(), ..self.clone() };
        plain.class_probabilities(&rows, 0..rows.n_blocks(), |probabilities, own| {
            columns.iter_mut().zip(probabilities.chunks(own.len())).for_each(|(all, own)| all.extend(own));
            weights.extend(own);
        })?;
        Ok((columns.into_iter().map(|own| Some(Cluster::new(own, &weights))).collect(), weights))
    }
}
