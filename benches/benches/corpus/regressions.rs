//! The kinds of data that have predictors, covariates or groups.

use std::ops::RangeInclusive;

use em_core::random::rand::RngExt;
use em_core::random::rand::distr::weighted::WeightedIndex;
use em_core::random::rand_distr::StandardNormal;
use em_core::random::{Random, stream};
use em_core::{Result, Sample};
use em_families::Model;
use serde_json::{Value, json};

use crate::Set;

/// A recipe for sets. Each set draws its sizes from these ranges.
pub struct Scenario {
    pub name: &'static str,
    family: &'static str,
    rows: RangeInclusive<usize>,
    predictors: RangeInclusive<usize>,
    components: RangeInclusive<usize>,
    /// About how far the coefficients of two components lie apart, all together.
    gap: f64,
    covariates: usize,
    /// The rows of a group, or 1.
    repeats: usize,
}

const fn kind(
    name: &'static str,
    family: &'static str,
    [rows, predictors, components]: [RangeInclusive<usize>; 3],
    gap: f64,
    [covariates, repeats]: [usize; 2],
) -> Scenario {
    Scenario { name, family, rows, predictors, components, gap, covariates, repeats }
}

/// Without predictors, the components are latent classes of yes-or-no items.
pub const SCENARIOS: &[Scenario] = &[
    kind("lines", "gaussian", [150..=1500, 1..=2, 2..=5], 5.0, [0, 1]),
    kind("planes", "gaussian", [500..=3000, 3..=10, 2..=5], 6.0, [0, 1]),
    kind("rates", "poisson", [200..=2000, 1..=5, 2..=4], 1.2, [0, 1]),
    kind("experts", "gaussian", [300..=2000, 1..=4, 2..=5], 5.0, [2, 1]),
    kind("curves", "gaussian", [300..=2000, 1..=3, 2..=6], 2.0, [0, 8]),
    kind("panels", "bernoulli", [1000..=4000, 1..=3, 2..=4], 2.5, [1, 10]),
    kind("classes", "bernoulli", [500..=4000, 0..=0, 2..=6], 2.0, [3, 1]),
    kind("large-planes", "gaussian", [17_000..=40_000, 1..=8, 3..=8], 6.0, [0, 1]),
];

const ITEMS: usize = 10;

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

fn names(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{stem}{at}")).collect()
}

/// A linear predictor of the model file, whose coefficients together have about this `length`.
fn coefficients(random: &mut Random, centre: f64, length: f64, names: &[String]) -> Value {
    let mut draw = || length / (1.0 + names.len() as f64).sqrt() * normal(random);
    let own: Value = names.iter().map(|name| (name, draw())).collect();
    json!({ "intercept": centre + draw(), "coefficients": own })
}

impl Scenario {
    pub fn generate(&self, seed: u64) -> Result<Set> {
        let random = &mut stream(seed, self.name.bytes().map(u64::from).sum());
        let [n, d, k] =
            [&self.rows, &self.predictors, &self.components].map(|range| random.random_range(range.clone()));
        let Model { spec, columns, mixture: truth, .. } = self.truth(random, d, k)?;
        let (own, width) = (columns.len() + d, truth.n_columns());
        let (mut cells, mut row, mut component) = (Vec::new(), vec![0.0; width], 0);
        for at in 0..n {
            if at % self.repeats == 0 {
                row[own..].fill(at as f64);
                row[own..][..self.covariates].fill_with(|| normal(random));
                let shares = WeightedIndex::new(truth.weights_at(&row)?).expect("they are shares");
                component = random.sample(shares);
            }
            row[columns.len()..own].fill_with(|| normal(random));
            truth.components()[component].sample_given(random, &mut row[..own])?;
            cells.extend(&row);
        }
        Ok(Set { em: spec.em(k)?, truth, cells, about: format!("n={n} d={d} k={k}") })
    }

    fn truth(&self, random: &mut Random, d: usize, k: usize) -> Result<Model> {
        let (predictors, covariates) = (names("x", d), names("z", self.covariates));
        let component = |random: &mut Random| {
            let centre = if self.family == "poisson" { 2.0 } else { 0.0 };
            let mut line = coefficients(random, centre, self.gap, &predictors);
            if self.family == "gaussian" {
                line["variance"] = random.random_range(-4.0..2.0_f64).exp().into();
            }
            let chances = (0..ITEMS).map(|_| 1.0 / (1.0 + (self.gap * normal(random)).exp()));
            if d == 0 { json!({ "p": chances.collect::<Value>() }) } else { line }
        };
        let weights: Vec<f64> = (0..k).map(|_| random.random_range(-1.0..1.0_f64).exp()).collect();
        let mut file = json!({
            "format": 1,
            "family": self.family,
            "columns": names("y", if d == 0 { ITEMS } else { 1 }),
            "predictors": predictors,
            "covariates": covariates,
            "weights": weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect::<Value>(),
            "components": (0..k).map(|_| component(random)).collect::<Value>(),
        });
        if self.covariates > 0 {
            file["weight_model"] = (0..k).map(|_| coefficients(random, 0.0, 1.2, &covariates)).collect();
        }
        if self.repeats > 1 {
            file["group"] = "group".into();
        }
        Model::from_json(&file.to_string())
    }
}
