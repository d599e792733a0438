//! Progress on a terminal, and what Ctrl-C can save of it.

use std::io::{IsTerminal, stderr};
use std::ops::ControlFlow;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use em_core::{Progress, Stage};
use em_families::AnyComponent;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::interrupt::{rescue, was_interrupted};
use crate::output;

/// Work that ends sooner shows no progress.
const QUIET: Duration = Duration::from_millis(400);

/// Follows the work of a fit.
pub struct Watch {
    bar: ProgressBar,
}

impl Watch {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("the template is valid");
        let bar = ProgressBar::hidden().with_style(style).with_message("reading");
        if stderr().is_terminal() {
            let bar = bar.clone();
            thread::spawn(move || {
                thread::sleep(QUIET);
                if !bar.is_finished() {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    bar.enable_steady_tick(Duration::from_millis(100));
                }
            });
        }
        Self { bar }
    }

    pub fn show(&self, activity: String) {
        self.bar.set_message(activity);
    }

    /// Says how to `save` the work so far, if Ctrl-C comes in a step that is too long to wait for.
    pub fn on_interrupt(&self, save: impl FnOnce() -> Result<()> + Send + 'static) {
        let bar = self.bar.clone();
        *rescue() = Some(Box::new(move || {
            bar.finish_and_clear();
            output::notice(&format!("interrupted in a long step ({})", bar.message()));
            save().unwrap_or_else(|error| output::error(&error.to_string()));
        }));
    }

    /// Runs `work` with no progress on the screen, and lets it finish before Ctrl-C ends the program.
    pub fn undisturbed<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut rescue = rescue();
        let bar = self.bar.clone();
        *rescue = Some(Box::new(move || bar.finish_and_clear()));
        self.bar.suspend(work)
    }

    pub fn observe(&self, progress: &Progress<AnyComponent>) -> ControlFlow<()> {
        if was_interrupted() {
            return ControlFlow::Break(());
        }
        let stage = match progress.stage {
            Stage::Candidates(n) => format!("choosing: {n} models screened"),
            Stage::Search(n) => format!("searching: {n} starts and moves"),
            Stage::Iteration(n) => format!("iteration {n}"),
        };
        self.show(format!("{stage}, objective {:.2}", progress.objective));
        ControlFlow::Continue(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
