//! Two simulated groups and three wild values, which mislead Gaussians and barely move Student's t.

use em_core::{Em, Mixture, Result};
use em_gaussian::{Gaussian, Normal};
use em_student::StudentT;

fn main() -> Result<()> {
    let truth =
        Mixture::new(vec![0.5, 0.5], vec![Normal::univariate(0.0, 1.0)?, Normal::univariate(6.0, 1.0)?])?;
    let mut values = truth.sample(300, 1)?.cells;
    values.extend([-80.0, 60.0, 150.0]);

    for normal in Em::new(Gaussian::full(), 2).fit(&values)?.mixture.components() {
        println!("Gaussian at {:.2}", normal.mean()[0]);
    }
    for student in Em::new(StudentT::new(Gaussian::full()), 2).fit(&values)?.mixture.components() {
        println!("t at {:.2}, with {:.1} degrees of freedom", student.mean()[0], student.df());
    }
    Ok(())
}
