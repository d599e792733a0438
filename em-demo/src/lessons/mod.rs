//! A file for each lesson, and what they share.

pub mod balls;
pub mod bound;
pub mod coins;
pub mod heights;
pub mod patterns;
pub mod pitfalls;
pub mod soft;

use em_core::{Dataset, Em, Family, Fit, Mixture, Result, Rows, Start};
use em_families::{AnyComponent, Kind, Model, Spec};
use em_gaussian::Normal;
use em_plot::{FitPlot, Panel};

/// A start and the mixture after each of so many plain EM steps, taken by hand.
fn steps<Fam: Family>(
    em: Em<Fam>,
    start: Mixture<Fam::Component>,
    rows: &[f64],
    count: usize,
) -> Result<Vec<Mixture<Fam::Component>>> {
    let data = Dataset::new(Rows::row_major(rows, start.n_columns()))?;
    let problem = em.start(Start::Model(start.clone())).prepare(&data)?;
    let mut path = vec![start];
    for step in 0..count {
        let statistics = path[step].expect(&data)?;
        path.push(problem.maximize(&path[step], &statistics)?);
    }
    Ok(path)
}

/// The fit to one column when the component of every row is known.
fn fit_labelled<Fam: Family>(em: Em<Fam>, rows: &[f64], components: &[usize]) -> Result<Fit<Fam::Component>> {
    let labels: Vec<_> = components.iter().copied().map(Some).collect();
    em.fit(Rows::row_major(rows, 1).labelled(&labels))
}

/// Equally many from each of two Gaussians on a line, each given by its mean and standard deviation.
fn two_gaussians(shapes: [(f64, f64); 2]) -> Result<Mixture<Normal>> {
    let components = shapes.iter().map(|&(mean, deviation)| Normal::univariate(mean, deviation * deviation));
    Mixture::new(vec![0.5; 2], components.collect::<Result<_>>()?)
}

/// The mean and the variance of component `j`, on a line.
fn moments(mixture: &Mixture<Normal>, j: usize) -> (f64, f64) {
    let normal = &mixture.components()[j];
    (normal.mean()[0], normal.covariance().get(0, 0))
}

/// The usual picture of a Gaussian mixture over its rows.
fn panel(mixture: &Mixture<Normal>, columns: &[&str], rows: &[f64]) -> Result<Panel> {
    let components = mixture.components().iter().cloned().map(AnyComponent::Gaussian).collect();
    let mixture = Mixture::new(mixture.weights().to_vec(), components)?;
    let model =
        Model::new(Spec::new(Kind::Gaussian), columns.iter().map(|&name| name.into()).collect(), mixture)?;
    FitPlot::new(&model, rows).panel()
}

/// The percentage of rows whose component was `found`.
fn agreement(found: &[usize], truth: &[usize]) -> f64 {
    100.0 * found.iter().zip(truth).filter(|(a, b)| a == b).count() as f64 / truth.len() as f64
}

/// For each true group, the found one that holds most of its rows. A fit numbers its groups as it likes.
fn counterparts(found: &[usize], truth: &[usize], k: usize) -> Vec<usize> {
    let shared =
        |group: usize, j: usize| found.iter().zip(truth).filter(|&pair| pair == (&j, &group)).count();
    let mut free: Vec<usize> = (0..k).collect();
    let take = |group| {
        free.sort_by_key(|&j| shared(group, j));
        free.pop()
    };
    (0..k).filter_map(take).collect()
}

/// Points from `low` to `high`, close enough to draw a curve through.
fn grid(low: f64, high: f64) -> Vec<f64> {
    (0..=200).map(|i| low + (high - low) * f64::from(i) / 200.0).collect()
}
