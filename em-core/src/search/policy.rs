//! The numbers that steer the search. `cargo bench -p em-benches --bench corpus` scores a change.

use super::race::Pace;
use super::starts::Seeding::{self, KMeans, RandomRows, Shuffled, Whitened};
use crate::driver::Ranked;
use crate::{Em, Family, MixtureComponent, Problem};

// The second sample.

/// Its cells, since it shows a rare class best when it is all the rows; the cells' worth of memory that the
/// search keeps for each row; and the least that it grows over the first.
pub const FOCUSED_CELLS: f64 = 1e6;
pub const ROW_OVERHEAD: f64 = 12.0;
pub const FOCUSED_GROWTH: f64 = 2.0;
/// That sample favours the rows below this quantile of the density.
pub const SURPRISING: f64 = 0.02;

// The budget, in multiply-adds.

/// Starts get so many passes, within this work. They get more while only one run has reached the leader, if
/// their result is final and not a sample's.
const START_PASSES: [f64; 2] = [500.0, 1200.0];
const START_WORK: [f64; 2] = [1.4e9, 2.5e9];
/// They may always take this work, about a hundredth of a second, within so many passes. It is all that an
/// overfitted model gets.
const LEAST_WORK: f64 = 7e8;
const MOST_PASSES: [f64; 2] = [1500.0, 4000.0];
/// On large data, starts are worth so many passes over all rows.
const WHOLE_PASSES: f64 = 8.0;
/// Moves may take so many passes, within this work: more if their result is final, and not a sample's.
const MOVE_PASSES: f64 = 500.0;
const MOVE_WORK: [f64; 2] = [1e10, 3e9];
/// Latent classes have more maxima than measurements, and tables make their passes cheaper than this count. They
/// get so many times the budget.
const DISCRETE: f64 = 2.5;
/// An M-step runs far below the speed of the kernels. It costs a component this, and each of its sums
/// this, plus this for each column of a matrix.
const M_STEP_WORK: [usize; 3] = [30_000, 400, 4];
/// The passes that a start's partition costs, and a round of prices.
pub const START_COST: usize = 4;
pub const PRICING_COST: usize = 40;

// Starts.

/// Up to so many components, starts find maxima that moves do not. Beyond, moves come first.
pub const FEW: usize = 5;
/// They come first too for an overfitted model whose starts can afford under so many passes.
pub const FEW_PASSES: usize = 60;
/// Beyond so many, more starts are not worth their cost once no move can help.
pub const MANY: usize = 12;
/// The kinds of start in turn. More tries of one kind would tend to fail alike.
pub const STARTS: [Seeding; 4] = [KMeans, Whitened, RandomRows, Shuffled];
/// The starts that are raced at once. They come in pairs, for two threads.
pub const FIELD: [usize; 2] = [2, 8];
/// A better maximum is unlikely to be in reach once so many runs agree, and any once so many fail.
pub const AGREEING: f64 = 24.0;
pub const FAILING: usize = 24;

// Races.

/// The passes between two looks at a race, and the most of one run, on the sample and on all rows.
const SPRINT: [usize; 2] = [6, 3];
const STRIDE: [usize; 2] = [100, 12];
/// A run on the sample may take one in so many passes of the budget, and at least as many as on all rows.
const LEAST_RUNS: usize = 4;
/// The steps like its latest in which a run must be able to catch the leader.
const CATCH_UP: [f64; 2] = [20.0, 12.0];
/// Runs of fewer iterations than this cannot be told apart, and there is no search.
pub const LEAST_ITERATIONS: usize = STRIDE[1];
/// The passes of a run from one of the user's own starts, which is never given up.
pub const WHOLE_RUN: usize = 500;
/// Runs are told apart to this much for each row and sum, within this for each sum and this in all.
/// That is far below the noise of the log-likelihood.
const RESOLUTION: [f64; 3] = [2e-7, 0.05, 5e-3];
/// The ends of runs that are kept, and those that may get the final climb.
pub const KEPT: usize = 32;
pub const FINALISTS: usize = 4;

// Moves.

/// One more component seldom gains by chance this much more than its number of parameters.
const CHANCE_MARGIN: f64 = 5.0;
/// The kinds of split, one in each round.
pub const SPLITS: [Seeding; 2] = [KMeans, Whitened];
/// The EM steps of a split or an insertion. With under eight, narrow groups that overlap stay hidden. Components of
/// over so many sums keep nearly the rows that they start with, and get fewer steps by the square root.
const LOCAL_STEPS: [f64; 2] = [2.0, 8.0];
const NARROW_SUMS: f64 = 60.0;
/// The insertions of a round. Each grows from between so many rows for each column, which is just over
/// a handful, and this share of a component's.
pub const INSERTIONS: usize = 4;
pub const SEED_ROWS: f64 = 2.0;
pub const SEED_SHARE: f64 = 0.5;
/// A group that several components share shows in the rows of none alone. So this share of the
/// components are each divided afresh with their neighbours, so many in all.
pub const CROWDED: f64 = 0.15;
pub const CROWD: usize = 4;
/// Under variational Bayes, any two of up to so many components may merge. Pieces of one long group lie far apart.
pub const ALL_PAIRS: usize = 12;
/// The cheapest mergers and best additions that are paired.
pub const PAIRED: usize = 16;
/// The moves that a round tries, and the most of them that make one addition. They are raced in pairs, for two
/// threads. Only the first pair is tried on all rows, or after one step.
pub const OFFERS: usize = 4;
pub const OFFERS_OF_ONE: usize = 2;
pub const TRIALS: usize = 2;
/// A price leaves the other components as they are. They may win back so many significant gains, and
/// this much for each row of a component.
const HOPE: [f64; 2] = [2.0, 0.1];
/// A gain under this share of a significant one is no progress.
pub const PROGRESS: f64 = 0.25;
/// The steps of a trial would have raised the leader too, by about this share of its latest gain each.
pub const DRIFT: f64 = 0.5;
/// The rounds without progress that end the moves, while the budget lasts. Beyond it, one does.
pub const PATIENCE: f64 = 3.0;
/// The most rounds, beyond one for each component.
pub const ROUNDS: usize = 20;

/// The EM steps of a split or an insertion, for components of so many `sums`.
pub fn local_steps(sums: usize) -> usize {
    (LOCAL_STEPS[1] * (NARROW_SUMS / sums as f64).sqrt()).clamp(LOCAL_STEPS[0], LOCAL_STEPS[1]) as usize
}

/// What the numbers come to for one problem. Gains are for rows that each stand for one observation.
#[derive(Clone, Copy)]
pub struct Policy {
    /// A gain that one more component seldom makes by chance.
    pub significant: f64,
    /// Maxima this close are one.
    pub resolution: f64,
    /// The passes over the sample that starts may take, and that moves may.
    pub start_budget: usize,
    pub move_budget: usize,
    /// What starts may take while only one has reached the leader.
    unconfirmed_budget: usize,
    /// Whether a component has fewer rows than parameters and columns together, so that most of what a move
    /// gains is noise.
    pub is_overfitted: bool,
    pub on_sample: Pace,
    pub on_all_rows: Pace,
}

impl Policy {
    pub fn new<Fam: Family>(problem: &Problem<Fam>) -> Self {
        let (Problem { em: Em { k, effort, .. }, summary, subsample, .. }, broad) =
            (problem, problem.broad());
        let (rows, sums, d) = (subsample.rows.n_rows() as f64, broad.n_statistics(), broad.n_columns());
        let row_work = (k * problem.blank(1).row_cost()) as f64;
        let m_step_work = k * (M_STEP_WORK[0] + sums * (M_STEP_WORK[1] + M_STEP_WORK[2] * d.min(sums / d)));
        let pass_work = rows * row_work + m_step_work as f64;
        let is_discrete = problem.em.family.n_outcomes(broad).is_finite();
        let is_overfitted = !is_discrete && summary.rows < k * (broad.n_parameters() + d);
        let all_rows = if subsample.is_collapsed { rows } else { summary.rows as f64 };
        let [starts, unconfirmed] = [0, usize::from(subsample.is_whole())].map(|at| {
            let most_work = if is_overfitted { LEAST_WORK } else { START_WORK[at] };
            let passes =
                START_PASSES[at].clamp(LEAST_WORK / pass_work, most_work / pass_work).min(MOST_PASSES[at]);
            passes.max(WHOLE_PASSES * all_rows * row_work / pass_work)
        });
        let moves = MOVE_PASSES.min(MOVE_WORK[usize::from(!subsample.is_whole())] / pass_work).max(starts);
        let [start_budget, unconfirmed_budget, move_budget] = [starts, unconfirmed, moves]
            .map(|passes| (effort * if is_discrete { DISCRETE } else { 1.0 } * passes) as usize);

        let tolerance = ((RESOLUTION[0] * rows).min(RESOLUTION[1]) * (k * sums) as f64).max(RESOLUTION[2]);
        // The variational bound charges for parameters itself.
        let significant = problem.variational.map_or(broad.n_parameters() as f64, |_| 0.0) + CHANCE_MARGIN;
        let stride = (move_budget / LEAST_RUNS).clamp(STRIDE[1], STRIDE[0]);
        Self {
            significant,
            // Each of two runs may have stopped that far from it.
            resolution: 2.0 * tolerance,
            start_budget,
            move_budget,
            unconfirmed_budget,
            is_overfitted,
            on_sample: Pace { tolerance, sprint: SPRINT[0], stride, catch_up: CATCH_UP[0] },
            on_all_rows: Pace {
                tolerance: significant,
                sprint: SPRINT[1],
                stride: STRIDE[1],
                catch_up: CATCH_UP[1],
            },
        }
    }

    /// The passes after which no more starts are made, given the `leader` so far.
    pub fn budget_for<C>(&self, leader: Option<&Ranked<C>>) -> usize {
        match leader {
            Some(leader) if !leader.flaws.is_empty() && !self.is_overfitted => {
                self.start_budget + self.move_budget
            }
            Some(leader) if leader.times == 1 => self.unconfirmed_budget,
            _ => self.start_budget,
        }
    }

    /// The promise under which a move is not raced, if components have so many `rows`. A race of one
    /// step cannot judge it: a harmful move would win by that step, so the price itself must be a gain.
    pub fn hopeless(&self, rows: f64, pace: Pace) -> f64 {
        if pace.stride == 1 { 0.0 } else { -HOPE[0] * self.significant - HOPE[1] * rows }
    }
}
