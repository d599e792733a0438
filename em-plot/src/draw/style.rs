//! Colours, dashes and markers.

use plotters::style::{Color, RGBColor, ShapeStyle};

use super::units;

type Colour = [u8; 3];

/// The length of a dash, and of the gap after it.
type Dash = (f64, f64);

/// The colours of Okabe and Ito that show on white. Colour-blind readers can tell them apart.
const PALETTE: [Colour; 6] =
    [[0, 114, 178], [230, 159, 0], [0, 158, 115], [204, 121, 167], [86, 180, 233], [213, 94, 0]];

/// Colours from dark to light, for the levels of a column. They keep their order in grey.
const RAMP: [Colour; 5] = [[62, 28, 92], [70, 92, 150], [72, 160, 156], [170, 208, 122], [248, 234, 150]];

/// What tells series apart once the colours repeat.
const ROUNDS: [(Marker, Option<Dash>); 4] = [
    (Marker::Circle, None),
    (Marker::Triangle, Some((8.0, 5.0))),
    (Marker::Square, Some((2.0, 5.0))),
    (Marker::Diamond, Some((16.0, 3.0))),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Marker {
    Circle,
    Triangle,
    Square,
    Diamond,
    Cross,
    /// A square that stands for an area, and so has no line.
    Swatch,
}

/// How a series looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    colour: Colour,
    pub(super) marker: Marker,
    pub(super) dash: Option<Dash>,
    /// The width of a line, or the radius of a marker.
    pub(super) size: f64,
    pub(super) hollow: bool,
}

impl Style {
    /// The series that have a colour to themselves.
    pub(crate) const COLOURS: usize = PALETTE.len();
    /// Nearly black, for totals and text.
    pub const INK: Self =
        Self { colour: [34; 3], marker: Marker::Circle, dash: None, size: 1.8, hollow: false };
    /// Light grey, for what lies behind.
    pub const PALE: Self = Self { colour: [212; 3], ..Self::INK };
    /// Dark grey, for notes.
    pub const MUTED: Self = Self { colour: [96; 3], ..Self::INK };
    pub(crate) const NOISE: Self = Self { marker: Marker::Cross, dash: Some((3.0, 4.0)), ..Self::MUTED };
    pub(crate) const WHITE: Self = Self { colour: [255; 3], ..Self::INK };
    pub(super) const GRID: Self = Self { colour: [236; 3], size: 1.0, ..Self::INK };

    /// The look of a numbered series. The first 24 all differ.
    pub fn series(number: usize) -> Self {
        let (marker, dash) = ROUNDS[number / PALETTE.len() % ROUNDS.len()];
        Self { colour: PALETTE[number % PALETTE.len()], marker, dash, ..Self::INK }
    }

    /// The look of one of `count` levels.
    pub(crate) fn level(number: usize, count: usize) -> Self {
        let along = (number * (RAMP.len() - 1)) as f64 / (count.max(2) - 1) as f64;
        let [below, above] =
            [along.floor(), along.ceil()].map(|at| Self { colour: RAMP[at as usize], ..Self::INK });
        Self { marker: Marker::Swatch, size: 6.0, ..below.towards(above, along.fract()) }
    }

    /// What is legible on it.
    pub(super) fn contrast(self) -> Self {
        // Green makes most of what the eye sees as light.
        if self.colour[1] < 140 { Self::WHITE } else { Self::INK }
    }

    /// With lines of this width, and markers of this radius.
    pub fn sized(self, size: f64) -> Self {
        Self { size, ..self }
    }

    /// With dashed lines.
    pub fn dashed(self) -> Self {
        Self { dash: Some((5.0, 5.0)), ..self }
    }

    /// With markers in outline.
    pub fn hollow(self) -> Self {
        Self { hollow: true, ..self }
    }

    /// With its colour a `share` of the way to that of `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let mix = |i: usize| f64::from(self.colour[i]) * (1.0 - share) + f64::from(other.colour[i]) * share;
        Self { colour: std::array::from_fn(|i| mix(i).round() as u8), ..self }
    }

    pub(super) fn rgb(self) -> RGBColor {
        RGBColor(self.colour[0], self.colour[1], self.colour[2])
    }

    pub(super) fn pen(self) -> ShapeStyle {
        self.rgb().stroke_width(units(self.size).max(1) as u32)
    }
}
