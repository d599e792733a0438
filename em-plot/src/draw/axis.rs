//! Ranges, and ticks that stay short at any magnitude.

use std::ops::Range;

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::text::{SMALL, shorten, text_width};

/// The room that a number would like along its axis, and the most that a name takes.
const TICK_PITCH: f64 = 30.0;
const NAME_WIDTH: f64 = 330.0;

/// How many times its length an axis lies from zero before its ticks are counted from an offset.
const FAR_FROM_ZERO: f64 = 1e7;

/// The powers of ten at which ticks are written in full.
const PLAIN: Range<i32> = -7..10;

/// plotters loses ticks to rounding errors, so it gets an axis in whole grains, with this many digits.
const GRAIN_DIGITS: i32 = 5;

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
    /// Places are base-10 logarithms.
    Powers,
    Named(Vec<String>),
}

/// An axis as plotters gets it, in grains.
pub(super) struct Scale {
    pub range: Range<f64>,
    /// The limit on the number of ticks, for which plotters chooses these.
    pub most: usize,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    pub fn text(&self, at: f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == at).map(|tick| tick.1.clone()).unwrap_or_default()
    }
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
            _ => ((low - 0.1 * low.abs()).max(f64::MIN), (low + 0.1 * low.abs()).min(f64::MAX)),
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
        let low = names.len().max(1) as f64 - 0.5;
        Self { label: String::new(), low, high: -0.5, ticks: Ticks::Named(names), bare: false }
    }

    /// An axis with a label, and a name at 0, 1, 2 and so on from left to right.
    pub fn levels(label: impl Into<String>, names: Vec<String>) -> Self {
        let named = Self::named(names);
        Self { label: label.into(), low: named.high, high: named.low, ..named }
    }

    /// With ticks at whole numbers only.
    pub fn whole(self) -> Self {
        Self { ticks: Ticks::Whole, ..self }
    }

    /// For places that are base-10 logarithms, with a tick at each power.
    pub(crate) fn logarithmic(self) -> Self {
        Self { ticks: Ticks::Powers, ..self }
    }

    /// The same from the other end, if it has names.
    pub(super) fn turned(self) -> Self {
        if self.names().is_empty() { self } else { Self { low: self.high, high: self.low, ..self } }
    }

    pub(crate) fn names(&self) -> &[String] {
        if let Ticks::Named(names) = &self.ticks { names } else { &[] }
    }

    /// The width of the widest name.
    pub(crate) fn widest_name(&self) -> f64 {
        self.names().iter().map(|name| text_width(name, SMALL).min(NAME_WIDTH)).fold(0.0, f64::max)
    }

    /// The places of its two ends.
    pub(crate) fn ends(&self) -> (f64, f64) {
        span([self.low, self.high])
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

    /// Leading digits that all ticks share become an offset, and a run of zeros a power of ten.
    fn offset_and_power(&self) -> (f64, i32) {
        let (length, mut offset) = ((self.high - self.low).abs(), 0.0);
        if self.low.abs() > FAR_FROM_ZERO * length {
            let (shared, outer) = (exponent(length) + 1, if self.low < 0.0 { self.low } else { self.high });
            offset = format!("{}e{shared}", (outer / 10f64.powi(shared)).trunc()).parse().unwrap_or(0.0);
        }
        let largest = exponent((self.low - offset).abs().max((self.high - offset).abs()));
        (offset, if PLAIN.contains(&largest) { 0 } else { largest.div_euclid(3) * 3 })
    }

    /// How to turn the numbers that are shown into values, such as `× 1e3 + 1.75e12`.
    pub(super) fn unit(&self) -> String {
        if self.bare || matches!(self.ticks, Ticks::Named(_)) {
            return String::new();
        }
        let (offset, power) = self.offset_and_power();
        let mut unit = if power == 0 { String::new() } else { format!("× 1e{power} ") };
        if offset != 0.0 {
            let (plain, scientific) = (offset.abs().to_string(), format!("{:e}", offset.abs()));
            unit += if offset < 0.0 { "- " } else { "+ " };
            unit += &std::cmp::min_by_key(plain, scientific, String::len);
        }
        unit.trim_end().replace('-', "−")
    }

    /// The most ticks that fit in `length` pixels, if `room` is what a text takes along the axis.
    pub(super) fn scale(&self, length: f64, room: impl Fn(&str) -> f64) -> Scale {
        let (offset, power) = self.offset_and_power();
        let [low, high] = [self.low, self.high].map(|end| (end - offset) / 10f64.powi(power));
        let grain = 10f64.powi(exponent((high - low).abs()) - GRAIN_DIGITS);
        let [low, high] = [low, high].map(|end| (end / grain).round());
        // Steps differ by up to 2.5 times, so a limit below six could leave just one or two ticks.
        let numbers = ((length / TICK_PITCH) as usize).clamp(6, 12);
        let mut most = match &self.ticks {
            Ticks::Real => numbers,
            Ticks::Whole | Ticks::Powers => numbers.min((self.high.floor() - self.low.ceil() + 1.0) as usize),
            Ticks::Named(names) => names.len().min(length as usize),
        };
        loop {
            let places = RangedCoordf64::from(low..high).key_points(most);
            let step = if let [first, second, ..] = places[..] { second - first } else { (high - low).abs() };
            let tick = |at: f64| (at, self.tick_text(at * grain, step * grain));
            let mut ticks: Vec<_> = places.into_iter().map(tick).collect();
            let pitch = length * step / (high - low).abs();
            if ticks.len() < 2 || ticks.iter().all(|tick| room(&tick.1) <= pitch) {
                ticks.retain(|_| !self.bare);
                return Scale { range: low..high, most, ticks };
            }
            most = most.min(ticks.len()) - 1;
        }
    }

    fn tick_text(&self, at: f64, step: f64) -> String {
        match (&self.ticks, at.round() as i32) {
            (Ticks::Named(names), _) => shorten(&names[at.round() as usize], SMALL, NAME_WIDTH),
            (Ticks::Powers, power) if PLAIN.contains(&power) => plain(10f64.powi(power), power),
            (Ticks::Powers, power) => format!("1e{power}").replace('-', "−"),
            _ => plain(at, exponent(step)),
        }
    }
}

/// A number down to the digit of this `power` of ten. Thousands are marked from five digits on, so that years are not.
fn plain(value: f64, power: i32) -> String {
    let mut text = format!("{:.*}", (-power).max(0) as usize, value.abs());
    let whole = text.find('.').unwrap_or(text.len());
    (1..whole).rev().skip(2).step_by(3).filter(|_| whole > 4).for_each(|at| text.insert(at, ','));
    if value < 0.0 { format!("−{text}") } else { text }
}

/// The power of ten of the first digit.
fn exponent(value: f64) -> i32 {
    (value.log10() + 1e-6).floor() as i32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn ticks_are_short_and_read_back_as_their_values(
            centre in -9.0..9.0f64, magnitude in -100..100, closeness in -2..12, length in 100.0..700.0,
        ) {
            let (low, width) = (centre * 10f64.powi(magnitude), 1.37 * 10f64.powi(magnitude - closeness));
            let axis = Axis::new("", low, low + width);
            let (Scale { range, ticks, .. }, unit) = (axis.scale(length, |_| 11.0), axis.unit());
            let number = |text: &str| text.replace('−', "-").replace(',', "").parse::<f64>().unwrap();
            let (mut times, mut plus) = (1.0, 0.0);
            for pair in unit.split_whitespace().collect::<Vec<_>>().chunks(2) {
                if pair[0] == "×" { times = number(pair[1]) } else { plus = number(&pair.concat()) }
            }
            prop_assert!((2..=15).contains(&ticks.len()));
            for (at, text) in ticks {
                let value = low + width * (at - range.start) / (range.end - range.start);
                prop_assert!(text.chars().count() <= 19, "{text}");
                prop_assert!((number(&text) * times + plus - value).abs() < 0.005 * width, "{text} {unit}");
            }
        }
    }
}
