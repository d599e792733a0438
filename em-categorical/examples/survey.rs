//! Latent classes in a simulated survey of four questions, each with three answers.

use em_categorical::{Answers, Categorical};
use em_core::{Em, Mixture, Result};

fn main() -> Result<()> {
    let (keen, wary) =
        (Answers::new(vec![vec![0.1, 0.2, 0.7]; 4])?, Answers::new(vec![vec![0.6, 0.3, 0.1]; 4])?);
    let survey = Mixture::new(vec![0.35, 0.65], vec![keen, wary])?.sample(800, 1)?;

    let choice = Em::new(Categorical::new(), 1).select(1..=3).fit(&survey)?;
    let mixture = &choice.best().mixture;
    for (weight, class) in mixture.weights().iter().zip(mixture.components()) {
        println!("weight {weight:.2}: {:.2?}", class.p().collect::<Vec<_>>());
    }
    println!("a skipped question is filled in: {:?}", mixture.impute(&[[2.0, 2.0, f64::NAN, 1.0]])?);
    Ok(())
}
