//! What an observer sees of a fit.

use std::ops::ControlFlow;

use crate::Mixture;

/// Watches a fit on the caller's thread, and may stop it.
pub type Observer<'a, C> = dyn FnMut(&Progress<C>) -> ControlFlow<()> + 'a;

/// The state of a fit under way.
#[derive(Debug)]
pub struct Progress<'a, C> {
    /// What is being done.
    pub stage: Stage,
    /// The best mixture so far.
    pub mixture: &'a Mixture<C>,
    /// Its objective; during the search, an estimate from the sample.
    pub objective: f64,
}

/// The part of a fit that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// So many candidates of a model choice have been looked at.
    Candidates(usize),
    /// The search has tried so many starts and moves.
    Search(usize),
    /// The final run has taken so many iterations.
    Iteration(usize),
}
