//! A panel as a plotters chart.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::mark::{self, Mark};
use super::text::{LABEL, LINE, SMALL, font, shorten, text_width, wrap};
use super::{Area, Axis, Panel, Style, pixels, units};

const TICK_LENGTH: f64 = 4.0;

/// The room that the text of a tick leaves beside it, and the most that it sticks out from its panel.
const TICK_GAP: f64 = 8.0;

/// plotters centres text above the middle of its digits, by about this much.
const TICK_DROP: f64 = 2.0;

/// The room that a panel's text needs around its axes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Margins {
    pub left: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Axis {
    /// The lines of its label and any unit, along an axis of this `length`.
    fn caption(&self, length: f64) -> Vec<String> {
        let unit = Some(self.unit()).filter(|unit| !unit.is_empty());
        wrap(&self.label, LABEL, length + TICK_GAP).into_iter().chain(unit).filter(|_| !self.bare).collect()
    }

    /// The room across it, if the text of its ticks takes `ticks`.
    fn margin(&self, length: f64, ticks: f64) -> f64 {
        if self.bare { TICK_LENGTH } else { TICK_LENGTH + ticks + LINE * self.caption(length).len() as f64 }
    }
}

impl Panel {
    pub(super) fn left(&self, height: f64) -> f64 {
        let names = self.y.scale(height, |_| SMALL.into()).ticks;
        let widths = names.iter().map(|tick| text_width(&tick.1, SMALL));
        self.y.margin(height, widths.chain(self.indent).map(|width| width + TICK_GAP).fold(0.0, f64::max))
    }

    pub(super) fn top(&self) -> f64 {
        if self.title.is_empty() { 0.0 } else { 1.4 * LINE }
    }

    pub(super) fn bottom(&self, width: f64) -> f64 {
        self.x.margin(width, LINE + TICK_DROP)
    }

    /// Whether each name along the bottom has room in this `width`.
    pub(crate) fn shows_all_names(&self, width: f64) -> bool {
        (self.x.widest_name() + TICK_GAP) * self.x.names().len() as f64 <= width
    }

    /// Fills `area`. The `margins` are at least its own, and line its axes up with those of others.
    pub(super) fn draw<B: DrawingBackend>(&self, area: &Area<B>, margins: Margins) -> DrawResult<(), B> {
        let [left, top, bottom] = [margins.left, margins.top, margins.bottom].map(units);
        let width = (pixels(area.dim_in_pixel().0) - margins.left).max(1.0);
        let height = (pixels(area.dim_in_pixel().1) - margins.top - margins.bottom).max(1.0);
        let inner = area.clone().shrink((left, top), (units(width), units(height)));
        let centred = |size, style| font(size, style).pos(Pos::new(HPos::Center, VPos::Bottom));
        let title = shorten(&self.title, LABEL, width + TICK_GAP);
        inner.draw_text(&title, &centred(LABEL, Style::INK), (units(width / 2.0), -units(LINE / 4.0)))?;
        if matches!(self.marks[..], [Mark::Image { .. }]) {
            return mark::draw_all(&inner, self);
        }

        let mut x = self.x.scale(width, |text| text_width(text, SMALL) + TICK_GAP);
        let y = self.y.scale(height, |_| SMALL.into());
        x.ticks.retain(|(at, text)| {
            let across = width * (at - x.range.start) / (x.range.end - x.range.start);
            text_width(text, SMALL) / 2.0 <= across.min(width - across) + TICK_GAP
        });
        let mut chart = ChartBuilder::on(area)
            .margin_top(top)
            .x_label_area_size(bottom)
            .y_label_area_size(left)
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(Style::GRID.pen())
            .axis_style(Style::MUTED.sized(1.0).pen())
            .set_all_tick_mark_size(units(TICK_LENGTH))
            .label_style(font(SMALL, Style::MUTED))
            .x_labels(x.most)
            .x_label_formatter(&|&at| x.text(at))
            .y_labels(y.most)
            .y_label_formatter(&|&at| y.text(at))
            .y_label_offset(units(TICK_DROP))
            .draw()?;
        // plotters gives a label one line.
        let ink = centred(LABEL, Style::INK);
        for (line, text) in (2..).map(f64::from).zip(self.x.caption(width)) {
            let below = height + TICK_LENGTH + TICK_DROP + line * LINE;
            inner.draw_text(&text, &ink, (units(width / 2.0), units(below)))?;
        }
        for (line, text) in (1..).map(f64::from).zip(self.y.caption(height)) {
            let beside = (units(line * LINE - TICK_DROP) - left, units(height / 2.0));
            inner.draw_text(&text, &ink.transform(FontTransform::Rotate270), beside)?;
        }
        mark::draw_all(&inner, self)
    }
}
