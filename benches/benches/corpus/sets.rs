//! The kinds of data in the corpus, and how a set of each is drawn.

use std::ops::RangeInclusive;

use em_core::Result;
use em_core::random::rand::RngExt;
use em_core::random::rand_distr::StandardNormal;
use em_core::random::{Random, stream};
use em_families::{Model, Spec, Structure};
use nalgebra::DMatrix;
use serde_json::{Value, json};

use crate::Set;

/// A recipe for sets. Each set draws its sizes from these ranges.
pub struct Scenario {
    pub name: &'static str,
    family: &'static str,
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
    components: RangeInclusive<usize>,
    /// About how many standard deviations lie between neighbouring groups.
    gap: RangeInclusive<f64>,
    twist: Twist,
}

/// What makes a kind awkward.
#[derive(Clone, Copy, PartialEq)]
enum Twist {
    Plain,
    /// It is fitted with any of the 14 structures, which the truth does not have.
    AnyStructure,
    /// Each column is rounded to a step of about a group's standard deviation.
    Rounded,
    /// Cells are whole numbers, and those past the ends of a scale pile up there.
    Ratings,
    /// One group is constant in a column.
    Tied,
    /// One group has about so many rows.
    Rare(usize),
    /// A fifth of the cells are missing.
    Gaps,
}

use Twist::{AnyStructure, Gaps, Plain, Rare, Ratings, Rounded, Tied};

const fn kind(
    name: &'static str,
    family: &'static str,
    [rows, columns, components]: [RangeInclusive<usize>; 3],
    gap: RangeInclusive<f64>,
    twist: Twist,
) -> Scenario {
    Scenario { name, family, rows, columns, components, gap, twist }
}

/// The search takes a sample of those kinds whose names begin with `large`.
pub const SCENARIOS: &[Scenario] = &[
    kind("ellipses", "gaussian", [500..=4000, 1..=8, 2..=8], 3.0..=7.0, Plain),
    kind("structures", "gaussian", [300..=2000, 2..=6, 2..=6], 3.0..=7.0, AnyStructure),
    kind("rounded", "gaussian", [300..=2000, 1..=5, 2..=5], 3.0..=7.0, Rounded),
    kind("ratings", "gaussian", [400..=2000, 3..=6, 2..=4], 2.0..=4.0, Ratings),
    kind("tied", "gaussian", [300..=2000, 1..=5, 2..=5], 3.0..=6.0, Tied),
    kind("rare", "gaussian", [2000..=12_000, 2..=6, 3..=8], 4.0..=8.0, Rare(40)),
    kind("gaps", "gaussian", [500..=2000, 3..=6, 2..=5], 4.0..=7.0, Gaps),
    kind("overlap", "gaussian", [1000..=8000, 2..=6, 3..=8], 1.5..=3.0, Plain),
    kind("many", "gaussian", [5000..=12_000, 2..=5, 15..=50], 5.0..=9.0, Plain),
    kind("wide", "gaussian", [2000..=5000, 12..=24, 3..=8], 4.0..=8.0, Plain),
    kind("student", "student-t", [500..=3000, 1..=5, 2..=5], 4.0..=8.0, Plain),
    kind("poisson", "poisson", [300..=4000, 1..=8, 2..=7], 2.0..=5.0, Plain),
    kind("bernoulli", "bernoulli", [500..=5000, 8..=60, 2..=10], 2.5..=5.0, Gaps),
    kind("binomial", "binomial", [300..=3000, 1..=6, 2..=6], 2.0..=5.0, Plain),
    kind("categorical", "categorical", [500..=5000, 5..=20, 2..=8], 2.5..=5.0, Plain),
    kind("mixed", "mixed", [500..=4000, 3..=9, 2..=7], 3.0..=6.0, Gaps),
    kind("large", "gaussian", [17_000..=60_000, 2..=8, 4..=20], 4.0..=8.0, Rounded),
    kind("large-overlap", "gaussian", [17_000..=40_000, 2..=6, 3..=8], 2.0..=3.5, Plain),
    kind("large-rare", "gaussian", [17_000..=60_000, 2..=6, 3..=8], 5.0..=9.0, Rare(60)),
    kind("large-rare-class", "categorical", [16_500..=25_000, 12..=20, 4..=8], 4.0..=6.0, Rare(100)),
];

/// The trials of binomial counts, and the levels of categorical columns.
const TRIALS: u64 = 30;
const LEVELS: usize = 4;

impl Scenario {
    pub fn generate(&self, seed: u64) -> Result<Set> {
        let random = &mut stream(seed, self.name.bytes().map(u64::from).sum());
        let [n, d, k] =
            [&self.rows, &self.columns, &self.components].map(|range| random.random_range(range.clone()));
        let gap = random.random_range(self.gap.clone());
        let Model { spec, mixture: truth, .. } = self.truth(random, [n, d, k], gap)?;
        let mut cells = truth.sample(n, seed)?.cells;
        self.spoil(random, &mut cells, d);
        let structure = if self.twist == AnyStructure {
            Structure::all()[random.random_range(0..14)]
        } else {
            spec.structure
        };
        let about = format!("n={n} d={d} k={k} gap={gap:.1} {}", structure.code());
        Ok(Set { em: Spec { structure, ..spec }.em(k)?, truth, cells, about })
    }

    fn truth(&self, random: &mut Random, [n, d, k]: [usize; 3], gap: f64) -> Result<Model> {
        // Each of k centres with this spread in each column has its nearest neighbour about a gap away.
        let spread = gap * (k as f64).powf(1.0 / d as f64) / (2.0 * d as f64).sqrt();
        let mut weights: Vec<f64> = (0..k).map(|_| random.random_range(-1.0..1.0_f64).exp()).collect();
        if let Rare(rows) = self.twist {
            weights[0] = weights[1..].iter().sum::<f64>() * rows as f64 / (n - rows) as f64;
        }
        let total: f64 = weights.iter().sum();
        let mut components: Vec<Value> = (0..k).map(|_| component(random, self.family, d, spread)).collect();
        if self.twist == Tied {
            let variances: Vec<f64> = (0..d).map(|column| if column == 0 { 1e-6 } else { 1.0 }).collect();
            components[0]["mean"][0] = 0.into();
            components[0]["covariance"] = json!(variances);
        }
        let mut file = json!({
            "format": 1,
            "family": self.family,
            "columns": (0..d).map(|column| format!("x{column}")).collect::<Value>(),
            "weights": weights.iter().map(|weight| weight / total).collect::<Value>(),
            "components": components,
        });
        match self.family {
            "binomial" => file["trials"] = TRIALS.into(),
            "mixed" => file["families"] = thirds(d).iter().flat_map(|&(name, d)| vec![name; d]).collect(),
            _ => {}
        }
        Model::from_json(&file.to_string())
    }

    fn spoil(&self, random: &mut Random, cells: &mut [f64], d: usize) {
        let steps: Vec<f64> = (0..d).map(|_| [0.1, 0.5, 1.0, 2.0][random.random_range(0..4)]).collect();
        for (x, step) in cells.iter_mut().zip(steps.iter().cycle()) {
            *x = match self.twist {
                Rounded => (*x / step).round() * step,
                Ratings => (*x / 1.5).round().clamp(-2.0, 2.0),
                Tied => (*x * 100.0).round() / 100.0,
                Gaps if random.random_bool(0.2) => f64::NAN,
                _ => *x,
            };
        }
    }
}

/// The families of a mixed model's `d` columns.
fn thirds(d: usize) -> [(&'static str, usize); 3] {
    [("gaussian", d - 2 * (d / 3)), ("poisson", d / 3), ("categorical", d / 3)]
}

/// A component of the model file, whose centre lies about `spread` standard deviations from 0 in each column.
fn component(random: &mut Random, family: &str, d: usize, spread: f64) -> Value {
    let mut offset = || spread * random.sample::<f64, _>(StandardNormal);
    let centre: Vec<f64> = (0..d).map(|_| offset()).collect();
    let each = |parameter: &dyn Fn(f64) -> f64| centre.iter().map(|&x| parameter(x)).collect::<Value>();
    let logistic = |x: f64| 1.0 / (1.0 + (-x).exp());
    match family {
        "gaussian" => json!({ "mean": centre, "covariance": covariance(random, d) }),
        "student-t" => {
            json!({ "mean": centre, "scale": covariance(random, d), "df": random.random_range(2.0..10.0) })
        }
        // √x has a standard deviation of ½, and the logit of a share of n trials one of about 2/√n.
        "poisson" => json!({ "rate": each(&|x| (3.0 + x / 2.0).powi(2) + 0.1) }),
        "bernoulli" => json!({ "p": each(&|x| logistic(2.0 * x)) }),
        "binomial" => json!({ "p": each(&|x| logistic(2.0 * x / (TRIALS as f64).sqrt())) }),
        "categorical" => {
            let column = |_| {
                let odds = [(); LEVELS].map(|()| offset().exp());
                json!(odds.map(|own| own / odds.iter().sum::<f64>()))
            };
            json!({ "p": (0..d).map(column).collect::<Value>() })
        }
        _ => thirds(d).into_iter().map(|(name, d)| (name, component(random, name, d, spread))).collect(),
    }
}

/// Random axes, with standard deviations from a third to three.
fn covariance(random: &mut Random, d: usize) -> Value {
    let axes = DMatrix::from_fn(d, d, |_, _| random.sample::<f64, _>(StandardNormal)).qr().q();
    let size = random.random_range(-0.4..0.4);
    let root = axes
        * DMatrix::from_fn(d, d, |i, j| f64::from(i == j) * f64::exp(size + random.random_range(-0.7..0.7)));
    (&root * root.transpose()).row_iter().map(|row| row.iter().copied().collect::<Value>()).collect()
}
