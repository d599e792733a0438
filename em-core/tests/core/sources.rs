//! Data that comes in pieces, or only once.

use em_core::{Dataset, Em, Error, Online, Pieces, Result, Rows, Samples};
use em_gaussian::Gaussian;

use crate::support::{assert_close, rows, values};

/// Rows of two cells, so many at a time.
struct Chunks<'a>(&'a [f64], usize);

impl Pieces for Chunks<'_> {
    type Real = f64;

    fn for_each(&self, visit: &mut dyn FnMut(&Dataset) -> Result<()>) -> Result<()> {
        let mut pieces = self.0.chunks(2 * self.1).enumerate();
        pieces.try_for_each(|(index, cells)| {
            visit(&Dataset::new(Rows::row_major(cells, 2))?.starting_at(index * self.1))
        })
    }
}

fn em() -> Em<Gaussian> {
    Em::new(Gaussian::full(), 3).effort(0.2)
}

/// The cells, with one group after another.
fn sorted(rows: &Samples) -> Vec<f64> {
    let group =
        |j| rows.cells.chunks(2).zip(&rows.components).filter(move |row| *row.1 == j).flat_map(|row| row.0);
    (0..3).flat_map(group).copied().collect()
}

#[test]
fn pieces_give_the_fit_of_memory() -> Result<()> {
    let (small, large) = (rows(6.0, 700, 1), rows(6.0, 30_000, 2));
    let mut gappy = small.cells.clone();
    gappy.iter_mut().step_by(9).for_each(|x| *x = f64::NAN);
    for (cells, piece) in [(&small.cells, 37), (&gappy, 100), (&large.cells, 4001), (&sorted(&large), 1000)] {
        let (whole, pieces) = (em().fit(Rows::row_major(cells, 2))?, em().fit_source(&Chunks(cells, piece))?);
        assert_close(&values(&pieces.mixture), &values(&whole.mixture), 1e-5);
        assert_close(&[pieces.report.score.bic()], &[whole.report.score.bic()], 1e-9);
        assert_close(pieces.mixture.weights(), &[0.5, 0.3, 0.2], 0.05);
        assert_eq!(pieces.report.sample_rows, whole.report.sample_rows);
    }
    Ok(())
}

#[test]
fn an_error_in_a_piece_has_its_row_in_the_whole() {
    let mut counts = [1.0, 2.0].repeat(500);
    counts[2 * 333] = -4.0;
    let result = Em::new(em_poisson::Poisson::new(), 1).fit_source(&Chunks(&counts, 100));
    assert!(matches!(result, Err(Error::Cell { row: 333, column: 0, value: -4.0, .. })), "{result:?}");
    assert!(matches!(em().fit_source(&Chunks(&[], 100)), Err(Error::NoRows)));
}

#[test]
fn online_em_comes_near_the_batch_fit() -> Result<()> {
    let (rows, mut online) = (rows(4.0, 40_000, 3), Online::new(em()));
    let best = em().fit(&rows)?.report.score.log_likelihood;
    let mut lags = Vec::new();
    for (index, batch) in rows.cells.chunks(2 * 400).enumerate() {
        let mixture = online.partial_fit(Rows::row_major(batch, 2))?;
        if index % 99 == 0 {
            lags.push(best - mixture.log_likelihood(&rows)?);
        }
    }
    assert!(lags[1] >= 0.0 && lags[1] < 30.0 && 10.0 * lags[1] < lags[0], "{lags:?}");
    Ok(())
}

#[test]
fn online_em_resumes_from_json_and_outlives_a_bad_batch() -> Result<()> {
    let mut online = Online::new(em());
    online.partial_fit(&rows(5.0, 300, 0))?;
    let saved = serde_json::to_string(online.state().unwrap()).unwrap();
    let mut resumed = Online::resume(em(), serde_json::from_str(&saved).unwrap());
    let mut after_a_fit = Online::resume(em(), em().fit(&rows(5.0, 300, 0))?.online_state());
    assert!(matches!(online.partial_fit(&[[0.0, f64::INFINITY]]), Err(Error::Cell { .. })));
    assert!(matches!(online.partial_fit(&[0.0, 1.0]), Err(Error::Shape { .. })));
    for (seed, n) in [(1, 100), (2, 1), (3, 300)] {
        let batch = rows(5.0, n, seed);
        let expected = values(online.partial_fit(&batch)?);
        assert_close(&values(resumed.partial_fit(&batch)?), &expected, 1e-12);
        assert_close(&values(after_a_fit.partial_fit(&batch)?), &expected, 1e-10);
    }
    Ok(())
}

#[test]
fn repeated_rows_give_the_fit_of_their_counts_from_any_pieces() -> Result<()> {
    let cells: Vec<f64> = rows(6.0, 30_000, 2).cells.iter().map(|x| x.round()).collect();
    let mut counts = std::collections::BTreeMap::new();
    cells.chunks(2).for_each(|row| *counts.entry([row[0] as i32, row[1] as i32]).or_insert(0.0) += 1.0);
    let distinct = Vec::from_iter(counts.keys().map(|row| row.map(f64::from)));
    let counted = em().fit(Rows::from(&distinct[..]).weighted(&Vec::from_iter(counts.into_values())))?;
    for piece in [30_000, 777] {
        let fit = em().fit_source(&Chunks(&cells, piece))?;
        assert_eq!(fit.report.sample_rows, None);
        assert_close(&values(&fit.mixture), &values(&counted.mixture), 1e-3);
        let on_every_row = fit.mixture.log_likelihood(Rows::row_major(&cells, 2))?;
        assert_close(&[fit.report.score.log_likelihood], &[on_every_row], 1e-9);
    }
    Ok(())
}
