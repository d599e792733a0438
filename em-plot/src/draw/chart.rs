//! A panel as a plotters chart.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::mark::{self, Mark};
use super::text::{LABEL, LINE, SMALL, font, shorten, text_width};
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
    /// The room across this axis, if the text of its ticks takes `ticks`.
    fn margin(&self, ticks: f64) -> f64 {
        let lines = if self.unit().is_empty() { f64::from(!self.label.is_empty()) } else { 2.0 };
        if self.bare { TICK_LENGTH } else { TICK_LENGTH + ticks + LINE * lines }
    }
}

impl Panel {
    pub(super) fn margins(&self, height: f64) -> Margins {
        let names = self.y.scale(height, |_| SMALL.into()).ticks;
        let widest = names.iter().map(|tick| text_width(&tick.1, SMALL) + TICK_GAP).fold(0.0, f64::max);
        let top = if self.title.is_empty() { 0.0 } else { 1.4 * LINE };
        Margins { left: self.y.margin(widest), top, bottom: self.x.margin(LINE + TICK_DROP) }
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
        let label =
            |axis: &Axis, room| if axis.bare { String::new() } else { shorten(&axis.label, LABEL, room) };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(Style::GRID.pen())
            .axis_style(Style::MUTED.sized(1.0).pen())
            .set_all_tick_mark_size(units(TICK_LENGTH))
            .label_style(font(SMALL, Style::MUTED))
            .axis_desc_style(font(LABEL, Style::INK))
            .x_labels(x.most)
            .x_label_formatter(&|&at| x.text(at))
            .x_desc(label(&self.x, width))
            .y_labels(y.most)
            .y_label_formatter(&|&at| y.text(at))
            .y_label_offset(units(TICK_DROP))
            .y_desc(label(&self.y, height))
            .draw()?;
        // plotters has no place for a unit, which goes between the ticks and the label.
        let unit = centred(SMALL - 1, Style::MUTED);
        let below = (units(width / 2.0), units(height + 2.0 * LINE + TICK_LENGTH));
        let beside = (units(2.0 * LINE - TICK_LENGTH) - left, units(height / 2.0));
        inner.draw_text(&self.x.unit(), &unit, below)?;
        inner.draw_text(&self.y.unit(), &unit.transform(FontTransform::Rotate270), beside)?;
        mark::draw_all(&inner, self)
    }
}
