//! Data that comes in pieces, or only once.

use std::iter::repeat;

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

/// How far online EM on `batches` of rows ends below a fit of them all, for each row.
fn online_lag(
    mut online: Online<Gaussian>,
    cells: &[f64],
    batches: impl Iterator<Item = usize>,
) -> Result<f64> {
    let (all, mut rest) = (Rows::row_major(cells, 2), cells);
    for size in batches {
        let Some(batch) = rest.split_off(..(2 * size).min(rest.len())).filter(|batch| !batch.is_empty())
        else {
            break;
        };
        online.partial_fit(Rows::row_major(batch, 2))?;
    }
    let own = online.state().unwrap().mixture.log_likelihood(all)?;
    Ok((em().fit(all)?.report.score.log_likelihood - own) / all.n_rows() as f64)
}

#[test]
fn online_em_comes_near_the_batch_fit_from_batches_of_any_size_and_order() -> Result<()> {
    let (many, few) = (rows(4.0, 40_000, 3), rows(6.0, 900, 4));
    assert!(online_lag(Online::new(em()), &many.cells, repeat(400))? < 5e-4);
    assert!(online_lag(Online::new(em()), &few.cells, repeat(1))? < 5e-3);
    assert!(online_lag(Online::new(em()), &sorted(&rows(8.0, 40_000, 5)), repeat(500))? < 5e-3);
    Ok(())
}

#[test]
fn online_em_finds_a_small_group_that_comes_last_with_or_without_the_first_rows() -> Result<()> {
    let all = sorted(&rows(12.0, 50_000, 6));
    let cells = &all[..2 * 40_500];
    assert!(online_lag(Online::new(em()), cells, repeat(250))? < 5e-3);

    let (early, late) = cells.split_at(2 * 39_000);
    let mut state = em().fit(Rows::row_major(early, 2))?.online_state();
    state.imagine_rows()?;
    let mut online = Online::resume(em(), state);
    late.chunks(2 * 250).try_for_each(|batch| online.partial_fit(Rows::row_major(batch, 2)).map(drop))?;
    assert_close(online.state().unwrap().mixture.components()[2].mean(), &[12.0, 0.0], 0.2);
    Ok(())
}

#[test]
fn online_em_resumes_from_json_and_outlives_a_bad_batch() -> Result<()> {
    let mut online = Online::new(em());
    online.partial_fit(&rows(5.0, 300, 0))?;
    let saved = serde_json::to_string(online.state().unwrap()).unwrap();
    let mut resumed = Online::resume(em(), serde_json::from_str(&saved).unwrap());
    assert!(matches!(online.partial_fit(&[[0.0, f64::INFINITY]]), Err(Error::Cell { .. })));
    assert!(matches!(online.partial_fit(&[0.0, 1.0]), Err(Error::Shape { .. })));
    for (seed, n) in [(1, 100), (2, 1), (3, 300)] {
        let batch = rows(5.0, n, seed);
        let expected = values(online.partial_fit(&batch)?);
        assert_close(&values(resumed.partial_fit(&batch)?), &expected, 1e-12);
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
