//! Progress on a terminal, and Ctrl-C.

use std::io::{IsTerminal, stderr};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{process, thread};

use em_core::{Mixture, Progress, Stage};
use em_families::AnyComponent;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// The exit status after Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// Work that ends sooner shows no progress.
const QUIET: Duration = Duration::from_millis(400);

/// Whether Ctrl-C has asked the library to stop.
pub static MUST_STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn was_interrupted() -> bool {
    MUST_STOP.load(SeqCst)
}

/// Follows the work of a fit.
pub struct Watch {
    bar: ProgressBar,
    /// The mixture at iterations 1, 2, 4, 8, …, if they are wanted.
    iterations: Option<Vec<(usize, Mixture<AnyComponent>)>>,
}

impl Watch {
    pub fn new(keep_iterations: bool) -> Self {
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
        Self { bar, iterations: keep_iterations.then(Vec::new) }
    }

    pub fn show(&self, activity: String) {
        self.bar.set_message(activity);
    }

    /// From here on, the first Ctrl-C stops the fit and not the program.
    pub fn begin_fit(&self) {
        self.show("fitting".into());

        let bar = self.bar.clone();
        // If no handler can be set, Ctrl-C ends the program as usual.
        let _ = ctrlc::set_handler(move || {
            if MUST_STOP.swap(true, SeqCst) {
                bar.finish_and_clear();
                process::exit(INTERRUPTED.into());
            }

            bar.set_message("stopping after this step; press Ctrl-C again to quit at once");
        });
    }

    pub fn observe(&mut self, progress: &Progress<AnyComponent>) -> ControlFlow<()> {
        if was_interrupted() {
            return ControlFlow::Break(());
        }
        let stage = match progress.stage {
            Stage::Candidates(n) => format!("choosing: {n} models screened"),
            Stage::Search(n) => format!("searching: {n} starts and moves"),
            Stage::Iteration(n) => format!("iteration {n}"),
        };
        self.show(format!("{stage}, objective {:.2}", progress.objective));
        if let (Stage::Iteration(n), Some(kept)) = (progress.stage, &mut self.iterations) {
            // A new run counts from 1 again.
            kept.retain(|&(earlier, _)| earlier < n);
            kept.extend(n.is_power_of_two().then(|| (n, progress.mixture.clone())));
        }
        ControlFlow::Continue(())
    }

    pub fn iterations(&self) -> &[(usize, Mixture<AnyComponent>)] {
        self.iterations.as_deref().unwrap_or_default()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
