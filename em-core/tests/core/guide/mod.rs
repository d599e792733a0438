//! The code of `docs/extending.md`, compiled and run.

mod erlang;
#[path = "../../../examples/exponential.rs"]
mod exponential;
mod regression;

use em_core::conformance::Kit;
use em_core::random::Random;
use em_core::{Em, Mixture, Product, Result, Sample};
use em_poisson::{Counts, Poisson};
use rand::RngExt;

use self::exponential::{Exponential, Exponentials};

impl Sample for Exponential {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        row[0] = random.sample::<f64, _>(rand_distr::Exp1) / self.rate;
        Ok(())
    }
}

#[test]
fn exponentials_obey_the_laws() -> Result<()> {
    let truth = Mixture::new(vec![0.3, 0.7], vec![Exponential { rate: 0.1 }, Exponential { rate: 2.0 }])?;
    Kit::new(Exponentials, truth).check();
    Ok(())
}

#[test]
fn the_example_fits() -> Result<()> {
    exponential::main()
}

#[test]
fn an_outside_family_joins_a_product() -> Result<()> {
    // A row is the length of a call, then the number of calls that day.
    let caller =
        |rate, calls| Counts::new(vec![calls]).map(|counts| Product::new(Exponential { rate }, 1, counts));
    let truth = Mixture::new(vec![0.4, 0.6], vec![caller(0.2, 1.0)?, caller(3.0, 6.0)?])?;
    let family = Product::new(Exponentials, 1, Poisson::new());
    let fit = Em::new(family.clone(), 2).fit(&truth.sample(5000, 1)?)?;
    assert!((fit.mixture.components()[1].second.rate()[0] - 6.0).abs() < 0.2);
    Kit::new(family, truth).check();
    Ok(())
}

#[test]
fn every_block_of_the_guide_and_the_readme_is_code_that_is_built() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let read = |path: &str| std::fs::read_to_string(format!("{root}/{path}")).unwrap();
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let sources = [
        "em-core/examples/exponential.rs",
        "em-core/tests/core/guide/mod.rs",
        "em-core/tests/core/guide/erlang.rs",
        "em-core/tests/core/guide/regression.rs",
        "em-core/tests/core/kinds.rs",
        "em-cli/examples/bathtub.rs",
        "em-cli/examples/log_logistic.rs",
        "em-gaussian/examples/heights.rs",
    ]
    .map(|path| words(&read(path)));
    let guide = read("docs/extending.md") + &read("README.md");
    let blocks: Vec<&str> =
        guide.split("```rust").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        assert!(sources.iter().any(|source| source.contains(&words(block))), "in no source file:{block}");
    }
}
