//! Mixing weights that depend on covariates: πⱼ(x) ∝ exp(βⱼ · x), with β₀ = 0.
//!
//! Its M-step is Newton's, from the sums Hβ + g and H. H is the mean of the information and the outer product of the
//! gradients, which is the information near the maximum and keeps a step short far from it.

use serde::{Deserialize, Serialize};

use crate::linear::{Curvature, Design, entry};
use crate::simd::{self, Scratch};
use crate::{Block, Degenerate, Error, Parameter, Real, Result, vectorized};

/// The most coefficients of all components together.
const MOST_COEFFICIENTS: usize = 2000;

/// A multinomial logit of the last columns of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logit {
    design: Design,
    coefficients: Vec<Vec<f64>>,
}

impl Logit {
    /// A logit with each component's intercept and coefficients. Those of component 0 are taken from all.
    pub fn new(design: Design, mut coefficients: Vec<Vec<f64>>) -> Result<Self> {
        let terms = design.n_terms();
        if coefficients.len().saturating_sub(1) * terms > MOST_COEFFICIENTS {
            let what = format!("the weights would have over {MOST_COEFFICIENTS} coefficients");
            return Err(Error::unsupported(what, "use fewer covariates, levels or components"));
        }
        if !coefficients.iter().all(|own| own.len() == terms && own.iter().all(|value| value.is_finite())) {
            return Err(Error::parameter(
                "log-odds",
                format!("each component must have {terms} finite numbers"),
            ));
        }
        let first = coefficients.first().cloned().unwrap_or_default();
        coefficients.iter_mut().for_each(|own| simd::map(own, &first, |own, first| own - first));
        Ok(Self { design, coefficients })
    }

    /// The logit that gives every row these `weights`.
    pub(crate) fn constant(design: &Design, weights: &[f64]) -> Result<Self> {
        let flat =
            |weight: &f64| [vec![weight.max(f64::EPSILON).ln()], vec![0.0; design.n_terms() - 1]].concat();
        Self::new(design.clone(), weights.iter().map(flat).collect())
    }

    /// How its columns become terms.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// For each component, the intercept and the coefficients of its log-odds against component 0.
    pub fn coefficients(&self) -> &[Vec<f64>] {
        &self.coefficients
    }

    /// The mixing weights of a row that has these [`terms`](Design::terms_of).
    pub fn weights_for(&self, terms: &[f64]) -> Vec<f64> {
        let odds: Vec<f64> = self.coefficients.iter().map(|own| simd::dot(own, terms)).collect();
        let top = odds.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = odds.iter().map(|own| (own - top).exp()).sum();
        odds.iter().map(|own| (own - top).exp() / total).collect()
    }

    /// The log-odds of component `j` and then its odds ratios, if the covariates begin at the column `first`.
    /// Component 0, which they are against, has none.
    pub(crate) fn parameters(&self, j: usize, first: usize) -> Vec<Parameter> {
        let [intercept, slopes @ ..] = &self.coefficients[j][..] else { return Vec::new() };
        let places = self.design.places(first);
        let each = |name, scale: fn(f64) -> f64| {
            places[1..].iter().zip(slopes).map(move |(&place, &slope)| Parameter {
                name,
                place,
                value: scale(slope),
            })
        };
        // A ratio stays small enough to have a variance.
        let ratios = each("odds ratio", |slope| slope.exp().min(f64::MAX.sqrt()));
        let all = [Parameter::new("base log-odds", *intercept)]
            .into_iter()
            .chain(each("log-odds", |slope| slope))
            .chain(ratios);
        all.filter(|_| j > 0).collect()
    }

    pub(crate) fn n_free(&self) -> usize {
        (self.coefficients.len() - 1) * self.design.n_terms()
    }

    /// Hβ + g, and then a triangle of H for each two components but the first.
    pub(crate) fn n_sums(&self) -> usize {
        let k = self.coefficients.len();
        self.n_free() + k * (k - 1) / 2 * self.design.n_pairs()
    }

    fn free(&self) -> Vec<f64> {
        self.coefficients[1..].iter().flat_map(|own| self.design.centred(own)).collect()
    }

    fn curvature_at(&self, sums: &[f64], a: usize, b: usize) -> f64 {
        let (terms, [j, l]) =
            (self.design.n_terms(), [a.max(b), a.min(b)].map(|at| at / self.design.n_terms()));
        entry(&sums[self.n_free() + (j * (j + 1) / 2 + l) * self.design.n_pairs()..], a % terms, b % terms)
    }

    pub(crate) fn curvature(&self, sums: &[f64]) -> Curvature {
        Curvature::new(self.n_free(), |a, b| self.curvature_at(sums, a, b))
    }

    /// The gradient g at its own coefficients.
    pub(crate) fn gradient(&self, sums: &[f64]) -> Vec<f64> {
        let free = self.free();
        let pull = |a: usize| {
            free.iter().enumerate().map(|(b, own)| self.curvature_at(sums, a, b) * own).sum::<f64>()
        };
        (0..free.len()).map(|a| sums[a] - pull(a)).collect()
    }

    pub(crate) fn reestimate(&self, sums: &[f64]) -> Result<Self, Degenerate> {
        let mut free = self.free();
        simd::map(&mut free, &self.curvature(sums).solve(self.gradient(sums)), |own, step| own + step);
        let others = free.chunks(self.design.n_terms()).map(|own| self.design.plain(own));
        Self::new(self.design.clone(), self.coefficients[..1].iter().cloned().chain(others).collect())
            .map_err(|_| Degenerate("the log-odds overflowed"))
    }
}

/// A logit at work on a run of blocks. As in a kernel, component j has the j-th run of a block's values.
pub(super) struct Odds<'a> {
    design: &'a Design,
    centred: Vec<Vec<f64>>,
    /// The log-odds and the weights of the latest block.
    odds: Vec<f64>,
    priors: Vec<f64>,
    sums: Vec<f64>,
}

impl<'a> Odds<'a> {
    pub fn new(logit @ Logit { design, coefficients }: &'a Logit) -> Self {
        let centred = coefficients.iter().map(|own| design.centred(own)).collect();
        Self { design, centred, odds: Vec::new(), priors: Vec::new(), sums: vec![0.0; logit.n_sums()] }
    }

    /// Adds ln πⱼ(x) to `out`.
    pub fn add_log_weights<F: Real>(&mut self, rows: &Block<F>, out: &mut [F]) {
        let n = rows.n_rows();
        self.odds.resize(out.len(), 0.0);
        self.design.with_terms(rows, |terms| {
            self.centred
                .iter()
                .zip(self.odds.chunks_exact_mut(n))
                .for_each(|(own, odds)| terms.predict(own, odds))
        });
        let (mut top, mut total) = (Scratch::<f64>::zeros(n), Scratch::<f64>::zeros(n));
        for odds in self.odds.chunks_exact(n) {
            simd::map(&mut top, odds, |top, own| if own > top { own } else { top });
        }
        self.priors.clone_from(&self.odds);
        for priors in self.priors.chunks_exact_mut(n) {
            simd::map(priors, &top, |own, top| own - top);
            simd::exp(priors);
            simd::map(&mut total, priors, |total, own| total + own);
        }
        self.priors.chunks_exact_mut(n).for_each(|own| simd::map(own, &total, |own, total| own / total));
        simd::ln(&mut total);
        simd::map(&mut top, &total, |top, rest| top + rest);
        for (out, odds) in out.chunks_exact_mut(n).zip(self.odds.chunks_exact(n)) {
            total.copy_from_slice(odds);
            simd::map(&mut total, &top, |own, all| own - all);
            simd::map(out, &total, |density, prior| density + F::of(prior));
        }
    }

    /// Adds the latest block to the sums. With responsibilities r that sum to the row's weight w, and priors p,
    /// g is r − wp, and 2H is diag(wp + r) − (r pᵀ + p rᵀ).
    pub fn accumulate<F: Real>(&mut self, rows: &Block<F>, weights: &[F]) {
        let (design, n, k) = (self.design, rows.n_rows(), self.centred.len());
        let [mut all, mut bend, mut pulls] = [n, n, k * n].map(Scratch::<f64>::zeros);
        weights.chunks_exact(n).for_each(|own| simd::map(&mut all, own, |all, own| all + own.wide()));
        let (moments, mut products) = self.sums.split_at_mut((k - 1) * design.n_terms());
        let of = |j: usize| (&weights[j * n..][..n], &self.priors[j * n..][..n], &self.odds[j * n..][..n]);
        design.with_terms(rows, |terms| {
            for (j, l) in (1..k).flat_map(|j| (1..=j).map(move |l| (j, l))) {
                let ((r, p, odds), (other_r, other_p, other_odds)) = (of(j), of(l));
                let (own, all, bend) = (f64::from(j == l), &all[..n], &mut bend[..n]);
                vectorized!(_ => for at in 0..n {
                    let cross = r[at].wide() * other_p[at] + p[at] * other_r[at].wide();
                    bend[at] = 0.5 * (own * (all[at] * p[at] + r[at].wide()) - cross);
                });
                terms.add_products(bend, products.split_off_mut(..design.n_pairs()).unwrap_or_default());
                for (pulled, odds) in [(j, other_odds), (l, odds)].into_iter().take(1 + usize::from(j != l)) {
                    let each = pulls[pulled * n..][..n].iter_mut().zip(&*bend).zip(odds);
                    vectorized!(_ => each.for_each(|((pull, bend), odds)| *pull += bend * odds));
                }
            }
            for (j, moments) in (1..).zip(moments.chunks_exact_mut(design.n_terms())) {
                let (r, p, _) = of(j);
                bend.copy_from_slice(p);
                simd::map(&mut bend, &all, |p, all| p * all);
                simd::map(&mut bend, r, |expected, r| r.wide() - expected);
                simd::map(&mut bend, &pulls[j * n..], |gradient, pull| gradient + pull);
                terms.add_moments(&bend, moments);
            }
        });
    }

    pub fn finish(self) -> Vec<f64> {
        self.sums
    }
}
