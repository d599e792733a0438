//! The kernels and each public operation, on simulated rows.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use em_core::{Cutoff, Dataset, Em, Mixture, Online, Rows, Source, Start, simd};
use em_families::{AnyComponent, Model};
use em_gaussian::Gaussian;
use serde_json::{Value, json};

const ROWS: usize = 20_000;
const K: usize = 6;

/// A model of [`K`] overlapping components with `d` columns.
fn model(family: &str, covariance: &str, d: usize) -> Model {
    let component = |j: usize| {
        let share = |column: usize| 0.1 + 0.8 * ((j + 1) as f64 * (column + 2) as f64 * 0.37).fract();
        let scaled = |by: f64| (0..d).map(|column| by * share(column)).collect::<Vec<_>>();
        let levels: Vec<_> = scaled(1.0).iter().map(|p| [p / 2.0, p / 2.0, 1.0 - p]).collect();
        match family {
            "gaussian" => json!({ "mean": scaled(4.0), "covariance": 1.0 }),
            "student-t" => json!({ "mean": scaled(4.0), "scale": 1.0, "df": 5.0 }),
            "poisson" => json!({ "rate": scaled(10.0) }),
            "categorical" => json!({ "p": levels }),
            "mixed" => {
                json!({ "gaussian": { "mean": scaled(4.0)[..d / 2], "covariance": 1.0 }, "categorical": { "p": levels[d / 2..] } })
            }
            _ => json!({ "p": scaled(1.0) }),
        }
    };
    let file = json!({
        "format": 1, "family": family, "covariance": covariance, "trials": 20,
        "columns": (0..d).map(|column| format!("x{column}")).collect::<Value>(),
        "families": (0..d).map(|column| if column < d / 2 { "gaussian" } else { "categorical" }).collect::<Value>(),
        "weights": vec![1.0 / K as f64; K], "components": (0..K).map(component).collect::<Value>(),
    });
    Model::from_json(&file.to_string()).expect("a valid model")
}

fn draw(mixture: &Mixture<AnyComponent>) -> Vec<f64> {
    mixture.sample(ROWS, 0).expect("a model that can be sampled").cells
}

fn with_gaps(cells: &[f64]) -> Vec<f64> {
    cells
        .iter()
        .enumerate()
        .map(|(at, &x)| if (at as f64).sqrt().fract() < 0.1 { f64::NAN } else { x })
        .collect()
}

fn columns(criterion: &mut Criterion) {
    let values: Vec<f64> = (1..=256).map(|i| f64::from(i) / 64.0).collect();
    let mut copy = values.clone();
    criterion.bench_function("columns/dot", |bench| bench.iter(|| simd::dot(black_box(&values), &values)));
    criterion.bench_function("columns/exp and ln", |bench| {
        bench.iter(|| (simd::exp(&mut copy), simd::ln(&mut copy)))
    });
}

fn passes(criterion: &mut Criterion) {
    let gaussians =
        [("full", 2), ("full", 16), ("tied", 16), ("diagonal", 4), ("diagonal", 32), ("spherical", 32)];
    let others = ["student-t", "poisson", "binomial", "bernoulli", "categorical", "mixed"]
        .map(|family| (family, "full", 12));
    let mut group = criterion.benchmark_group("pass");
    group.throughput(Throughput::Elements(ROWS as u64));
    for (family, covariance, d) in
        gaussians.map(|(covariance, d)| ("gaussian", covariance, d)).into_iter().chain(others)
    {
        let mixture = model(family, covariance, d).mixture;
        let cells = draw(&mixture);
        let mut time = |variant: &str, data: &dyn Source<AnyComponent>| {
            let name = format!("{family}, {covariance}, d = {d}, {variant}");
            group.bench_function(name, |bench| bench.iter(|| data.pass(&mixture, Cutoff::Rounding).unwrap()));
        };
        time("f64", &Dataset::new(Rows::row_major(&cells, d)).unwrap());
        time(
            "f32",
            &Dataset::new(Rows::row_major(&cells.iter().map(|&x| x as f32).collect::<Vec<_>>(), d)).unwrap(),
        );
        time("missing cells", &Dataset::new(Rows::row_major(&with_gaps(&cells), d)).unwrap());
    }
}

fn operations(criterion: &mut Criterion) {
    let model = model("gaussian", "full", 4);
    let (mixture, cells) = (&model.mixture, draw(&model.mixture));
    let (rows, few, gapped) =
        (Rows::row_major(&cells, 4), Rows::row_major(&cells[..4 * 500], 4), with_gaps(&cells));
    let em = Em::new(Gaussian::full(), 2);
    let fitted = em.fit(few).unwrap().mixture;
    let mut online = Online::new(em.clone());
    let mut group = criterion.benchmark_group("operation");
    group.sample_size(10);
    macro_rules! time {
        ($($name:literal => $work:expr,)*) => { $(group.bench_function($name, |bench| bench.iter(|| $work.unwrap()));)* };
    }
    time! {
        "pack" => Dataset::new(rows),
        "predict" => mixture.predict(rows),
        "predict_proba" => mixture.predict_proba(rows),
        "score_samples" => mixture.score_samples(rows),
        "score_row" => mixture.score_row(black_box(&cells[..4])),
        "score" => mixture.score(rows),
        "sample" => mixture.sample(ROWS, 0),
        "impute" => mixture.impute(Rows::row_major(&gapped, 4)),
        "save and load" => Model::from_json(&model.to_json().to_string()),
        "k-means start" => em.clone().start(Start::KMeans(1)).steps(0).fit(rows),
        "fit" => em.fit(rows),
        "partial_fit" => online.partial_fit(few).map(Mixture::k),
        "select" => em.select(1..=4).fit(few),
        "bootstrap" => em.bootstrap(&fitted, few, 100),
        "likelihood_ratio_test" => em.likelihood_ratio_test(few, 5),
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    columns(&mut criterion);
    passes(&mut criterion);
    operations(&mut criterion);
    criterion.final_summary();
}
