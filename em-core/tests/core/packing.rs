//! A dataset holds the caller's rows, whether it copies them or takes their memory.

use std::assert_matches;

use em_core::random::stream;
use em_core::{Dataset, Error, OwnedRows, Real};
use proptest::prelude::*;
use rand::RngExt;

use crate::support::seeded;

fn table(seed: u64, n: usize, width: usize, gaps: f64, dropped: f64) -> OwnedRows {
    let random = &mut stream(seed, 0);
    let weights: Vec<f64> =
        (0..n).map(|row| if random.random_bool(dropped) { 0.0 } else { 1.0 + row as f64 }).collect();
    let cell = |at: usize| match weights[at / width] {
        0.0 => f64::INFINITY,
        _ if random.random_bool(gaps) => f64::NAN,
        _ => at as f64,
    };
    let (values, labels) =
        ((0..n * width).map(cell).collect(), (0..n).map(|row| (row % 3).checked_sub(1)).collect());
    OwnedRows { values, width, labels: Some(labels), weights: Some(weights), is_relative: false }
}

/// Checks that `data` has each row that counts, once and by its number of gaps. Returns their order.
fn order_in<F: Real>(data: &Dataset<F>, rows: &OwnedRows) -> Vec<usize> {
    let order: Vec<usize> = (0..data.n_rows()).map(|row| data.row_number(row)).collect();
    let (weights, labels) = (rows.weights.as_ref().unwrap(), rows.labels.as_ref().unwrap());
    for (row, &number) in order.iter().enumerate() {
        assert_eq!(
            format!("{:?}", Vec::from_iter(data.row(row))),
            format!("{:?}", Vec::from_iter(rows.rows().row(number)))
        );
        assert_eq!((data.weight(row), data.label(row)), (weights[number], labels[number]));
    }
    let mut sorted = order.clone();
    sorted.sort_unstable();
    assert_eq!(sorted, Vec::from_iter((0..rows.n_rows()).filter(|&row| weights[row] > 0.0)));
    assert!((0..data.n_rows()).map(|row| data.row(row).filter(|x| x.is_nan()).count()).is_sorted());
    for block in data.blocks() {
        assert_eq!(block.has_missing(), block.cells().iter().any(|x| x.is_nan()));
        assert!(block.cells().as_ptr().addr().is_multiple_of(64));
    }
    order
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_row_keeps_its_cells(seed: u64, n in 0..1100_usize, width in 1..7_usize, has_gaps: bool, has_zeros: bool) {
        let rows = table(seed, n, width, 0.2 * f64::from(has_gaps), 0.4 * f64::from(has_zeros));
        let order = order_in(&Dataset::new(rows.rows())?, &rows);
        prop_assert_eq!(&order_in(&rows.clone().pack()?, &rows), &order);
        prop_assert_eq!(&order_in(&rows.clone().cast::<f32>().pack()?, &rows), &order);
    }
}

#[test]
fn a_bad_cell_is_named_by_the_row_that_it_had() {
    let mut rows = table(0, 900, 3, 0.2, 0.4);
    rows.weights.as_mut().unwrap()[700] = 1.0;
    rows.values[2100..2103].copy_from_slice(&[0.0, 1.0, f64::INFINITY]);
    assert_matches!(rows.pack(), Err(Error::Cell { row: 700, column: 2, .. }));
}
