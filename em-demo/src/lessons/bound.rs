//! Jensen's bound, on a problem with one unknown so that it can be drawn.

use em_core::{Em, Mixture, Result};
use em_gaussian::{Gaussian, Normal};
use em_plot::{Axis, Figure, Panel, Point, Style};

use super::{grid, moments, steps, two_gaussians};
use crate::Lesson;
use crate::text::Text;

const SEED: u64 = 0;
const TRUTH: f64 = 2.5;
const GUESS: f64 = -1.0;
const STEPS: usize = 5;
const DRAWN: usize = 3;

fn with_mean(mean: f64) -> Result<Mixture<Normal>> {
    two_gaussians([(0.0, 1.0), (mean, 1.0)])
}

pub fn teach() -> Result<Lesson> {
    let rows = with_mean(TRUTH)?.sample(100, SEED)?.cells;
    let em = Em::new(Gaussian::full(), 2).fix_weights().fix("covariance").fix_in(0, "mean");
    let path = steps(em, with_mean(GUESS)?, &rows, STEPS)?;

    let mut text = Text::new("Why EM climbs");
    text.say(format!(
        "These 100 simulated values come in equal shares from N(0, 1) and N(m, 1). Only m is unknown; it is \
         really {TRUTH}. The E-step gives each value a responsibility r for each component. For any m, \
         Jensen's inequality then says"
    ));
    text.table("log-likelihood(m)  ≥  Q(m) + entropy", []);
    text.say(
        "Q(m) = Σ r ln(weight × density) is the expected complete-data log-likelihood, and the entropy is \
         −Σ r ln r. At the m that gave r, the two sides are equal: the bound touches. The M-step moves m to \
         the top of Q, which is the top of the bound.",
    );
    let (mut touching, mut gaining) = (Vec::new(), Vec::new());
    for (step, [now, next]) in path.array_windows().enumerate() {
        let (here, there) = (now.bound(now, &rows)?, now.bound(next, &rows)?);
        let (before, after) = (now.log_likelihood(&rows)?, next.log_likelihood(&rows)?);
        let (m, q, entropy, bound) = (moments(now, 1).0, here.q, here.entropy, here.value());
        touching.push(format!("{step}|{m:.3}|{q:.3}|{entropy:.3}|{bound:.3}|{before:.3}"));
        let (new, top) = (moments(next, 1).0, there.q);
        gaining.push(format!("{step}|{new:.3}|{top:.3}|{:.3}|{:.3}", top - q, after - before));
    }
    text.table("E-step|m|Q|entropy|bound|log-lik.", touching);
    text.table("M-step|new m|Q at new m|Q gains|log-lik. gains", gaining);
    text.say(
        "Q gains is Q at the new m, less Q of that step's E-step: both have the same r. The next E-step makes new r, \
         and so another function Q. The change down the first table's Q column mixes the two, and can be anything.",
    );
    text.say(
        "The log-likelihood starts on the bound and cannot end below it, so it gains at least what Q gains. \
         That is why no step of EM can lose.",
    );
    Ok(Lesson { text: text.finish(), figure: figure(&path, &rows)? })
}

fn figure(path: &[Mixture<Normal>], rows: &[f64]) -> Result<Figure> {
    let means = grid(GUESS - 0.5, TRUTH + 1.5);
    let curve = |height: &dyn Fn(&Mixture<Normal>) -> Result<f64>| {
        means.iter().map(|&mean| Ok((mean, height(&with_mean(mean)?)?))).collect::<Result<Vec<Point>>>()
    };
    let likelihood = curve(&|other| other.log_likelihood(rows))?;
    let y = Axis::around("log-likelihood", likelihood.iter().map(|point| point.1));
    let mut panel = Panel::new(Axis::new("m", means[0], means[means.len() - 1]), y);
    panel.line(likelihood, Style::INK.sized(2.6));
    for (step, pair) in path.windows(2).take(DRAWN).enumerate() {
        let (now, next, style) = (&pair[0], &pair[1], Style::series(step));
        panel.line(curve(&|other| Ok(now.bound(other, rows)?.value()))?, style);
        let top = (moments(next, 1).0, now.bound(next, rows)?.value());
        panel.line([top, (top.0, next.log_likelihood(rows)?)], Style::MUTED.dashed().sized(1.2));
        panel.dot((moments(now, 1).0, now.log_likelihood(rows)?), style.sized(5.0));
        panel.dot(top, style.hollow().sized(5.0));
    }
    let bounds = (0..DRAWN).map(|step| (Style::series(step), format!("bound of step {step}")));
    Ok(Figure::default()
        .heading("Why EM climbs")
        .keys([(Style::INK, "log-likelihood".into())].into_iter().chain(bounds))
        .row(380.0, [panel])
        .note(
            "An E-step builds a bound that touches the log-likelihood (filled dot). The M-step goes to the top of \
             that bound (ring), where the log-likelihood is higher still.",
        ))
}
