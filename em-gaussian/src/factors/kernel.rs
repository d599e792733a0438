//! The E-step of factor analysers.

use em_core::kernel::{Kernel, Separate, Stretch};
use em_core::{Block, Real, Result};

use super::Analyser;
use super::projected::Projected;
use super::screen::Screen;
use super::shortlist::Shortlist;

/// The kernel that projects a block once, for its densities and its statistics.
pub struct Together<'a, F: Real> {
    separate: Separate<'a, Analyser>,
    screen: Option<Screen>,
    latest: Evaluated<F>,
}

/// How a block got its densities.
enum Evaluated<F: Real> {
    /// Each component filled the missing cells in its own way.
    Separately,
    Densely(Projected<F>),
    InPart([Shortlist<F>; 2]),
}

impl<'a, F: Real> Together<'a, F> {
    pub fn new(components: &[&'a Analyser]) -> Self {
        Self { separate: Separate::new(components), screen: None, latest: Evaluated::Separately }
    }
}

impl<F: Real> Kernel<F> for Together<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        self.latest = Evaluated::Separately;
        if rows.has_missing() {
            return self.separate.log_densities(rows, out);
        }
        let projected = Projected::new(&self.separate.components, rows);
        projected.log_densities(&self.separate.components, out);
        self.latest = Evaluated::Densely(projected);
    }

    fn leading_log_densities(&mut self, rows: &Block<F>, offsets: &[f64], margin: f64, out: &mut [F]) {
        self.latest = Evaluated::Separately;
        let all = &self.separate.components;
        while let Some(screen) = self.screen.as_ref().filter(|_| Screen::takes(rows)) {
            if let Some(lists) = screen.evaluate(all, rows, offsets, margin, out) {
                self.latest = Evaluated::InPart(lists);
                return;
            }
            self.screen = screen.widened(all);
        }
        self.log_densities(rows, out);
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        let Separate { components: all, sums } = &mut self.separate;
        match &self.latest {
            Evaluated::Separately => self.separate.accumulate(rows, weights, counts),
            Evaluated::Densely(projected) => projected.accumulate(all, rows, weights, sums),
            Evaluated::InPart(lists) => lists.iter().for_each(|list| list.accumulate(all, weights, sums)),
        }
    }

    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        let blocks = stretch.ahead().filter(Screen::takes).count();
        self.screen = Screen::new(&self.separate.components, blocks);
        stretch.complete(&mut *self)?;
        Ok(self.finish())
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.separate.sums
    }
}
