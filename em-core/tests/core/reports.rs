//! What a fit reports of its passes, its maxima and its weights, and what ends it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use em_core::{
    Cutoff, Dataset, Draw, Drawn, Em, Error, Family, Flaw, Mixture, Notice, Result, Rows, Source, Start,
    Statistics, Summary,
};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};
use em_poisson::{Counts, Poisson};

use crate::support::{DAYS, NOTICES, assert_close, on_line, rows, values};

/// Rows that count their passes, and fail at the one of this number.
struct Watched(Dataset, AtomicUsize, usize);

impl Source<Normal> for Watched {
    fn summarize(&self, enough: usize) -> Result<Summary> {
        Ok(Summary::of(&self.0, enough))
    }

    fn check(&self, component: &Normal, k: usize) -> Result<()> {
        self.0.check(component, k)
    }

    fn sample(&self, draw: &Draw<Normal>) -> Result<Drawn> {
        self.0.sample(draw)
    }

    fn pass(&self, mixture: &Mixture<Normal>, cutoff: Cutoff) -> Result<Statistics> {
        if self.1.fetch_add(1, SeqCst) == self.2 {
            return Err(Error::Source("the disk failed".into()));
        }
        self.0.pass(mixture, cutoff)
    }
}

fn em(k: usize) -> Em<Gaussian> {
    Em::new(Gaussian::full(), k).effort(0.2)
}

#[test]
fn passes_are_those_that_the_source_made() -> Result<()> {
    let data = Watched(Dataset::new(&rows(3.0, 20_000, 1))?, 0.into(), usize::MAX);
    let report = em(4).fit_source(&data)?.report;
    assert_eq!((report.passes, report.sample_rows.is_some()), (data.1.into_inner(), true));
    Ok(())
}

#[test]
fn a_read_error_at_any_pass_ends_a_choice() -> Result<()> {
    let data = Dataset::new(&rows(6.0, 17_000, 2))?;
    let choose = |fails_at: usize| {
        let watched = Watched(data.clone(), 0.into(), fails_at);
        let choice = em(1).select(2..=4).fit_observed(&watched, &mut |_| std::ops::ControlFlow::Continue(()));
        (choice.map(|choice| choice.chosen().k), watched.1.into_inner())
    };
    let (chosen, passes) = choose(usize::MAX);
    assert_eq!(chosen?, 3);
    for fails_at in 0..passes {
        assert!(matches!(choose(fails_at).0, Err(Error::Source(_))), "pass {fails_at} of {passes}");
    }
    Ok(())
}

#[test]
fn the_first_maximum_is_the_fit() -> Result<()> {
    for (family, n) in
        [(Gaussian::full(), 400), (Gaussian::full().with_prior(), 400), (Gaussian::full(), 20_000)]
    {
        let report = Em::new(family, 4).effort(0.2).fit(&rows(4.0, n, 3))?.report;
        let first = report.maxima[0];
        assert_eq!(
            (first.log_likelihood, Some(&first.objective)),
            (report.score.log_likelihood, report.trace.last())
        );
        assert!(report.maxima.iter().all(|other| !other.regular || other.objective <= first.objective));
    }
    Ok(())
}

#[test]
fn equal_maxima_that_disagree_get_a_notice() -> Result<()> {
    // Two components can pair off the corners of a square in two ways.
    let corner = Mixture::new(vec![1.0], vec![Normal::new(vec![5.0; 2], Covariance::Spherical(1.0))?])?
        .sample(50, 4)?;
    let turns = |row: &[f64]| [[row[0], row[1]], [-row[1], row[0]], [-row[0], -row[1]], [row[1], -row[0]]];
    let mut square: Vec<[f64; 2]> = corner.cells.chunks(2).flat_map(turns).collect();
    square[0][0] += 0.3;
    let notices = Em::new(Gaussian::tied(), 2).fit(&square)?.report.notices;
    assert!(matches!(notices[..], [Notice::Ambiguous { lag: ..1.0, share: 0.49..0.51 }]), "{notices:?}");
    Ok(())
}

/// Poissons of which none may have a rate in this range.
#[derive(Clone)]
struct Shunning(std::ops::Range<f64>);

impl Family for Shunning {
    type Component = Counts;

    fn broad(&self, summary: &Summary) -> Result<Counts> {
        Poisson::new().broad(summary)
    }

    fn flaw(&self, counts: &Counts, _rows: f64) -> Option<Flaw> {
        self.0.contains(&counts.rate()[0]).then_some(Flaw::Collapsed)
    }
}

#[test]
fn a_run_that_goes_bad_in_its_last_steps_gives_way() -> Result<()> {
    // Two components can pair off these four groups in two ways. Too few rows repeat to be collapsed.
    let groups = [[400.0, 400.0], [400.0, 800.0], [800.0, 400.0], [800.0, 800.0]]
        .map(|rates| Counts::new(rates.into()).unwrap());
    let counts = Mixture::new(vec![0.25; 4], groups.into())?.sample(20_000, 5)?;
    // The search mends such a run by a move. Plain starts must fall back on the next run.
    for (start, maxima) in [(Start::Search, &[true][..]), (Start::KMeans(8), &[true, false])] {
        let fit = |shunned| Em::new(Shunning(shunned), 2).start(start.clone()).fit(&counts);
        // Only a run on all rows comes this near the first maximum.
        let rate = fit(0.0..0.0)?.mixture.components()[0].rate()[0];
        let other = fit(rate - 1e-4..rate + 1e-4)?.report;
        let regular: Vec<bool> = other.maxima.iter().map(|maximum| maximum.regular).collect();
        assert!(other.is_regular() && other.converged() && regular == maxima, "{other:?}");
    }
    Ok(())
}

#[test]
fn relative_weights_have_no_scale() -> Result<()> {
    let rows = rows(5.0, 300, 6);
    let whole: Vec<f64> = (0..300).map(|row| f64::from(1 + row % 3)).collect();
    let (em, mut outcomes) = (Em::new(Gaussian::full().with_prior(), 3).effort(0.2), Vec::new());
    for scale in [0.5, 1.0 / 600.0, 77.7, 1.0] {
        let weights: Vec<f64> = whole.iter().map(|weight| weight * scale).collect();
        let rows = Rows::from(&rows).weighted(&weights);
        let rows = if scale == 1.0 { rows.relative() } else { rows };
        let fit = em.fit(rows)?;
        let (score, error) =
            (fit.report.score, em.bootstrap(&fit.mixture, rows, 20)?.estimates[0][0].standard_error);
        assert_close(
            &[score.n, score.bic(), fit.mixture.score(rows)?.icl()],
            &[300.0, 17.0 * 300_f64.ln() - 2.0 * score.log_likelihood, score.icl()],
            1e-10,
        );
        outcomes.push([values(&fit.mixture), fit.report.sizes, vec![score.bic(), error]].concat());
    }
    outcomes.iter().for_each(|outcome| assert_close(outcome, &outcomes[0], 1e-4));
    assert_eq!(Em::new(Poisson::new(), 1).fit(Rows::from(&NOTICES).weighted(&DAYS))?.report.score.n, 1096.0);
    Ok(())
}

#[test]
fn structures_that_coincide_are_one_candidate() -> Result<()> {
    let listed = |data: Rows<f64>| {
        let choice = em(1).select(1..=2).among(Structure::all().map(Gaussian::new)).fit(data).unwrap();
        let of_k = |k| {
            choice
                .candidates
                .iter()
                .filter(|own| own.k == k)
                .map(|own| Structure::all()[own.family].code())
                .collect::<Vec<_>>()
        };
        (of_k(1), of_k(2).len())
    };
    assert_eq!(
        listed((&on_line(&[[0.5, 0.0, 1.0], [0.5, 9.0, 1.0]]).sample(100, 7)?).into()),
        (vec!["EII".into()], 2)
    );
    assert_eq!(listed((&rows(5.0, 100, 7)).into()), (["EII", "EEI", "EEE"].map(String::from).into(), 14));
    Ok(())
}

#[test]
fn unmarked_candidates_agree_with_single_fits() -> Result<()> {
    for (n, ks) in [(300, 1..=6), (20_000, 3..=4)] {
        let rows = rows(3.0, n, 8);
        let choice = em(1).select(ks).fit(&rows)?;
        for candidate in choice.candidates.iter().filter(|own| own.searched) {
            let alone = em(candidate.k).fit(&rows)?.report.score;
            assert_eq!(
                candidate.fit.as_ref().unwrap().report.score == alone,
                !candidate.borrowed,
                "k = {}",
                candidate.k
            );
        }
    }
    Ok(())
}

#[test]
fn a_choice_at_the_top_of_its_range_says_so() -> Result<()> {
    let notices =
        |ks| em(1).select(ks).fit(&rows(8.0, 300, 9)).map(|choice| choice.best().report.notices.clone());
    assert!(
        notices(1..=3)? == [Notice::LargestK { k: 3 }]
            && notices(1..=4)?.is_empty()
            && notices(3..=3)?.is_empty()
    );
    Ok(())
}
