//! The types of other crates, and the traits that programs expect.

use em_core::nalgebra::DMatrix;
use em_core::ndarray::{Array2, Slice};
use em_core::{Dataset, Em, Fit, Result, Rows, Start, serde_json};
use em_gaussian::{Gaussian, Normal};
use em_poisson::Poisson;

use crate::support::{on_line, rows};

#[test]
fn integers_views_and_arrays_are_rows() -> Result<()> {
    let cell = |row: usize, column: usize| (row * row + 3 * column) as i64 % 7;
    let cells = |rows: Rows<f64>| {
        Dataset::new(rows).map(|data| (0..9).flat_map(|row| data.row(row)).collect::<Vec<_>>())
    };
    let expected: Vec<f64> = (1..10).flat_map(|row| [0, 2].map(|column| cell(row, column) as f64)).collect();
    let nested: Vec<Vec<u8>> = (1..10).map(|row| vec![cell(row, 0) as u8, cell(row, 2) as u8]).collect();
    let (matrix, array) =
        (DMatrix::from_fn(12, 3, cell), Array2::from_shape_fn((12, 3), |(row, at)| cell(row, at) as f64));
    let steps = [Slice::from(1..10), Slice::new(0, None, 2)];
    let (view, slice) =
        (matrix.view_with_steps((1, 0), (9, 2), (0, 1)), array.slice_each_axis(|own| steps[own.axis.0]));
    for rows in [Rows::from(&nested), Rows::from(&view), Rows::from(&slice)] {
        assert_eq!(cells(rows)?, expected);
    }
    assert_eq!(Rows::from(&array.column(1)).n_rows(), 12);
    Ok(())
}

#[test]
fn a_whole_fit_reloads_exactly_and_shows_itself() -> Result<()> {
    let fit = Em::new(Gaussian::full(), 3).fit(&rows(4.0, 300, 1))?;
    assert_eq!(serde_json::from_str::<Fit<Normal>>(&serde_json::to_string(&fit).unwrap()).unwrap(), fit);

    let em = Em::new(Poisson::new(), 2);
    let fit = em.fit(&[[0, 1], [0, 3], [40, 30], [44, 30]])?;
    assert_eq!(serde_json::from_str::<Fit<_>>(&serde_json::to_string(&fit).unwrap()).unwrap(), fit);
    assert_eq!(fit.mixture.to_string(), "0: weight 0.5, rate [0.0, 2.0]\n1: weight 0.5, rate [42.0, 30.0]");
    assert!(format!("{fit:.2}").starts_with("0: weight 0.50, rate [0.00, 2.00]"));
    assert!(fit.report.to_string().contains("\nnote: component 0 has estimates at an end"));
    assert!(format!("{:?}", em.select(1..3)).contains("k: 2"));
    Ok(())
}

#[test]
fn a_step_by_hand_counts_parameters_as_a_fit_does() -> Result<()> {
    let start = on_line(&[[0.5, 0.0, 1.0], [0.5, 3.0, 1.0]]);
    let data = Dataset::new(&start.sample(50, 1)?)?;
    let em = Em::new(Gaussian::tied(), 2).start(Start::Model(start)).fix_weights().fix_in(0, "mean");
    let (problem, fit) = (em.prepare(&data)?, em.fit_source(&data)?);
    let stepped = problem.maximize(&fit.mixture, &fit.mixture.expect(&data)?)?;
    assert_eq!([stepped.n_parameters(), fit.mixture.n_parameters()], [2, 2]);
    Ok(())
}
