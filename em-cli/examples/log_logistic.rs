//! The `em` command with one more family: log-logistic times, which may be censored.

use em_core::univariate::{Cells, ColumnSummary, Range, Support, Univariate, Values, newton};

/// P(T > t) = 1 / (1 + eᶻ), where z = shape × ln(t / scale).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogLogistic {
    scale: f64,
    shape: f64,
}

impl LogLogistic {
    fn z(&self, t: &Cells) -> Values {
        self.shape * (t.ln() - self.scale.ln())
    }

    /// With z = shape × ln t − b, the log-likelihood is event × (ln shape + z) − (1 + event) ln(1 + eᶻ) and a
    /// constant. Its curvature in z is at most (1 + event) / 4.
    fn newton(&self, t: &Cells, event: f64) -> Vec<Values> {
        let (y, bend) = (t.ln(), (1.0 + event) / 4.0);
        let slope = event - (1.0 + event) / (1.0 + (-self.z(t)).exp());
        let gradient = [event / self.shape + slope * y, -slope];
        let curvature = [event / self.shape.powi(2) + bend * y * y, -bend * y, y.all(bend)];
        newton::statistics([self.shape, self.shape * self.scale.ln()], gradient, &curvature)
    }
}

impl Univariate for LogLogistic {
    const SUPPORT: Support = Support::Positive;
    const PARAMETERS: &[(&str, Range)] = &[("scale", Range::Positive), ("shape", Range::Positive)];
    const STEPS: usize = 6;
    const IS_LIFETIME: bool = true;

    fn from_parameters(values: &[f64]) -> Self {
        Self { scale: values[0], shape: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.scale, self.shape]
    }

    fn broad(column: &ColumnSummary) -> Self {
        Self { scale: column.mean, shape: 1.0 }
    }

    fn log_density(&self, t: &Cells) -> Values {
        self.shape.ln() + self.z(t) - t.ln() + 2.0 * self.log_survival(t)
    }

    fn log_survival(&self, t: &Cells) -> Values {
        -self.z(t).exp().ln_1p()
    }

    fn statistics(&self, t: &Cells) -> Vec<Values> {
        self.newton(t, 1.0)
    }

    fn censored_statistics(&self, t: &Cells) -> Vec<Values> {
        self.newton(t, 0.0)
    }

    fn estimate(means: &[f64]) -> Option<Self> {
        let [shape, b] = newton::step(means)?;
        Some(Self { scale: (b / shape).exp(), shape })
    }

    fn mean(&self) -> f64 {
        let angle = std::f64::consts::PI / self.shape;
        if self.shape > 1.0 { self.scale * angle / angle.sin() } else { f64::INFINITY }
    }

    fn variance(&self) -> f64 {
        let squared = Self { scale: self.scale.powi(2), shape: self.shape / 2.0 };
        if self.shape > 2.0 { squared.mean() - self.mean().powi(2) } else { f64::INFINITY }
    }

    fn cdf(&self, t: f64) -> f64 {
        1.0 / (1.0 + (self.scale / t).powf(self.shape))
    }
}

fn main() -> std::process::ExitCode {
    em_cli::main_with("log-logistic", LogLogistic::family())
}

#[test]
fn log_logistics_obey_the_laws() -> em_core::Result<()> {
    use em_core::{Mixture, conformance::Kit, univariate::PerColumn};

    let part = |scale, shape| PerColumn::new(vec![LogLogistic { scale, shape }])?.censored();
    let truth = Mixture::new(vec![0.4, 0.6], vec![part(1.0, 2.0)?, part(30.0, 5.0)?])?;
    let censor = |row: &mut [f64]| row.copy_from_slice(&[row[0].min(40.0), f64::from(row[0] < 40.0)]);
    Kit::new(LogLogistic::family().censored(), truth).edit_rows(censor).check();
    Ok(())
}
