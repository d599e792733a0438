//! Recovers two patterns from simulated copies in which a fifth of the bits are flipped.

use em_bernoulli::{Bernoulli, Bits};
use em_core::{Em, Mixture, Result};

fn main() -> Result<()> {
    let noisy =
        |pattern: &str| Bits::new(pattern.chars().map(|bit| if bit == '#' { 0.8 } else { 0.2 }).collect());
    let truth = Mixture::new(vec![0.6, 0.4], vec![noisy("####....####")?, noisy("..##..##..##")?])?;

    let mixture = Em::new(Bernoulli::new(), 2).fit(&truth.sample(500, 1)?)?.mixture;
    for (weight, bits) in mixture.weights().iter().zip(mixture.components()) {
        let pattern: String = bits.p().iter().map(|&p| if p > 0.5 { '#' } else { '.' }).collect();
        println!("{pattern} with weight {weight:.2}");
    }
    Ok(())
}
