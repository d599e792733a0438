//! Ranges, and ticks that stay short at any magnitude.

use kuva::render::render_utils::compute_tick_step;

/// One direction of a panel.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(crate) label: String,
    low: f64,
    high: f64,
    ticks: Ticks,
    /// Whether the label and the ticks' text are left to a neighbouring panel.
    pub(super) bare: bool,
}

#[derive(Clone, Debug)]
enum Ticks {
    Real,
    Whole,
    Named(Vec<String>),
}

/// The ticks of an axis, and how to turn their numbers into values if that is not plain.
pub(super) struct Scale {
    pub ticks: Vec<(f64, String)>,
    pub unit: String,
}

/// The least and the greatest of the finite `values`.
pub(crate) fn span(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| (low.min(value), high.max(value)))
}

impl Axis {
    /// An axis from `low` to `high`. A range with no width is given one.
    pub fn new(label: impl Into<String>, low: f64, high: f64) -> Self {
        let (low, high) = match high - low {
            width if !width.is_finite() => (0.0, 1.0),
            width if width > (1e-14 * low.abs()).max(1e-300) => (low, high),
            _ if low.abs() < 1e-290 => (-1.0, 1.0),
            _ => (low - 0.1 * low.abs(), low + 0.1 * low.abs()),
        };
        Self { label: label.into(), low, high, ticks: Ticks::Real, bare: false }
    }

    /// An axis that holds `values`, with a margin.
    pub fn around(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = span(values);
        Self::new(label, low - 0.05 * (high - low), high + 0.05 * (high - low))
    }

    /// An axis with a name at 0, 1, 2 and so on, which reads downwards when it is upright.
    pub fn named(names: Vec<String>) -> Self {
        let low = names.len() as f64 - 0.5;
        Self { label: String::new(), low, high: -0.5, ticks: Ticks::Named(names), bare: false }
    }

    /// With ticks at whole numbers only.
    pub fn whole(self) -> Self {
        Self { ticks: Ticks::Whole, ..self }
    }

    /// With no ticks.
    pub fn unmarked(self) -> Self {
        Self { ticks: Ticks::Named(Vec::new()), ..self }
    }

    /// How far along `value` lies, from 0 to 1.
    pub(crate) fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    pub(crate) fn holds(&self, value: f64) -> bool {
        (0.0..=1.0).contains(&self.share(value))
    }

    /// About `count` ticks.
    pub(super) fn scale(&self, count: usize) -> Scale {
        let digits = |value: f64| (value.log10() + 1e-9).floor() as i32;
        let step = compute_tick_step(self.low, self.high, count);
        // A step of 2.5 would cost every tick a digit, so it becomes 2.
        let decade = 10f64.powi(digits(step));
        let step = (step / decade + 0.01).floor() * decade;
        let step = match &self.ticks {
            Ticks::Named(names) => {
                let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, name.clone())).collect();
                return Scale { ticks, unit: String::new() };
            }
            Ticks::Whole => step.max(1.0),
            Ticks::Real => step,
        };
        // Leading digits that all ticks share become an offset, and a run of zeros a power of ten.
        let (shared, outer) =
            (digits(self.high - self.low) + 1, if self.low < 0.0 { self.low } else { self.high });
        let offset: f64 = match self.low.abs() > 2e4 * step {
            true => format!("{}e{shared}", (outer / 10f64.powi(shared)).trunc()).parse().unwrap_or(0.0),
            false => 0.0,
        };
        let (low, high) = (self.low - offset, self.high - offset);
        let largest = digits(low.abs().max(high.abs()));
        let power = if (-3..5).contains(&largest) { 0 } else { largest.div_euclid(3) * 3 };
        let shown = step / 10f64.powi(power);
        let decimals = (-digits(shown)).max(0) as usize;

        let multiples = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
        let text = |n: f64| format!("{:.decimals$}", n * shown).replace('-', "−");
        let ticks = multiples.map(|n| (offset + n as f64 * step, text(n as f64))).collect();
        Scale { ticks, unit: unit(power, offset) }
    }
}

/// Such as `× 1e3 + 1.75e12`.
fn unit(power: i32, offset: f64) -> String {
    let times = (power != 0).then(|| format!("× 1e{power}"));
    let (sign, size) = (if offset < 0.0 { '−' } else { '+' }, offset.abs());
    let shorter = [format!("{sign} {size}"), format!("{sign} {size:e}")].into_iter().min_by_key(String::len);
    times.into_iter().chain(shorter.filter(|_| offset != 0.0)).collect::<Vec<_>>().join(" ").replace('-', "−")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn ticks_are_short_and_read_back_as_their_values(
            centre in -9.0..9.0f64, magnitude in -100..100, closeness in -2..12, count in 3..9usize,
        ) {
            let (low, width) = (centre * 10f64.powi(magnitude), 1.37 * 10f64.powi(magnitude - closeness));
            let Scale { ticks, unit } = Axis::new("", low, low + width).scale(count);
            let number = |text: &str| text.replace('−', "-").parse::<f64>().unwrap();
            let (mut times, mut plus) = (1.0, 0.0);
            for pair in unit.split_whitespace().collect::<Vec<_>>().chunks(2) {
                if pair[0] == "×" { times = number(pair[1]) } else { plus = number(&pair.concat()) }
            }
            prop_assert!((2..=15).contains(&ticks.len()));
            for (value, text) in ticks {
                prop_assert!(text.chars().count() <= 10, "{text}");
                prop_assert!((number(&text) * times + plus - value).abs() < 0.005 * width, "{text} {unit}");
            }
        }
    }
}
