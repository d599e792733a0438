//! The factorisations that each M-step makes of each covariance. On wide data they take longer than the
//! pass, unless they use the widest vectors at hand, which a library that is compiled for any processor does not.

use em_core::vectorized;
use nalgebra::DMatrix;

/// Under this share of a matrix's largest entry, a square nears underflow.
const TINY: f64 = 1e-140;

/// An eigenvalue takes two or three QR steps.
const MOST_QR_STEPS: usize = 30;

/// Adds to `out` so many columns, the first at the start of `matrix` and the others `d` apart, each × its `factor`.
#[inline(always)]
pub fn add_columns(out: &mut [f64], matrix: &[f64], d: usize, count: usize, factor: impl Fn(usize) -> f64) {
    let len = out.len();
    let column = |p: usize| (factor(p), &matrix[p * d..][..len]);
    for p in (0..count - count % 4).step_by(4) {
        let [a, b, c, e] = [column(p), column(p + 1), column(p + 2), column(p + 3)];
        for (i, out) in out.iter_mut().enumerate() {
            *out += (a.0 * a.1[i] + b.0 * b.1[i]) + (c.0 * c.1[i] + e.0 * e.1[i]);
        }
    }
    for (factor, column) in (count - count % 4..count).map(column) {
        out.iter_mut().zip(column).for_each(|(out, x)| *out += factor * x);
    }
}

/// The lower triangular L with L Lᵀ = `matrix`, if that is positive definite.
pub fn cholesky(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let (d, cells) = (matrix.nrows(), matrix.as_mut_slice());
    vectorized!(_ => {
        for j in 0..d {
            let (earlier, column) = cells[..(j + 1) * d].split_at_mut(j * d);
            let (above, column) = column.split_at_mut(j);
            above.fill(0.0);
            add_columns(column, &earlier[j..], d, j, |p| -earlier[p * d + j]);
            let root = Some(column[0]).filter(|&pivot| pivot > 0.0)?.sqrt();
            column.iter_mut().for_each(|entry| *entry *= root.recip());
            column[0] = root;
        }
        Some(())
    })?;
    Some(matrix)
}

/// The inverse of a lower triangular matrix, from the last column to the first.
pub fn invert_lower(lower: &DMatrix<f64>) -> DMatrix<f64> {
    let d = lower.nrows();
    let mut inverse = DMatrix::zeros(d, d);
    vectorized!(_ => for (j, own) in lower.as_slice().chunks_exact(d.max(1)).enumerate().rev() {
        let (column, later) = inverse.as_mut_slice()[j * d..].split_at_mut(d);
        let pivot = own[j].recip();
        column[j] = pivot;
        for first in (j + 1..d).step_by(8) {
            let later = &later[(first - j - 1) * d + first..];
            add_columns(&mut column[first..], later, d, (d - first).min(8), |p| -pivot * own[first + p]);
        }
    });
    inverse
}

/// The eigenvectors of a symmetric matrix as columns, and its eigenvalues, largest first.
pub fn principal_axes(matrix: DMatrix<f64>) -> Option<(DMatrix<f64>, DMatrix<f64>)> {
    let (d, scale) = (matrix.nrows(), matrix.amax().max(f64::MIN_POSITIVE));
    let mut matrix = matrix / scale;
    matrix.fill_upper_triangle_with_lower_triangle();

    // A column that correlates with no other, as a pixel that is always blank, is an axis already.
    let roots = matrix.map_diagonal(|entry| (f64::EPSILON * entry.abs()).sqrt());
    let is_alone = |&j: &usize| (0..d).all(|i| i == j || matrix[(i, j)].abs() <= roots[i] * roots[j]);
    let (alone, linked): (Vec<usize>, Vec<usize>) = (0..d).partition(is_alone);
    let m = linked.len();
    let mut part = DMatrix::from_fn(m, m, |i, j| matrix[(linked[i], linked[j])]);
    let mut own_axes = DMatrix::identity(m, m);
    let mut values = vectorized!(_ => {
        let (diagonal, beside) = tridiagonalize(part.as_mut_slice(), own_axes.as_mut_slice(), m);
        diagonalize(diagonal, beside, own_axes.as_mut_slice())
    })?;
    values.extend(alone.iter().map(|&j| matrix[(j, j)]));

    let (mut order, mut axes) = (Vec::from_iter(0..d), DMatrix::zeros(d, d));
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    for (mut axis, &j) in axes.column_iter_mut().zip(&order) {
        match j.checked_sub(m) {
            Some(at) => axis[alone[at]] = 1.0,
            None => linked.iter().zip(&own_axes.column(j)).for_each(|(&i, &entry)| axis[i] = entry),
        }
    }
    Some((axes, DMatrix::from_fn(d, 1, |i, _| scale * values[order[i]])))
}

/// Householder's reflections I − v vᵀ, which `axes` collects. Returns the diagonal and the entries beside it.
#[inline(always)]
fn tridiagonalize(matrix: &mut [f64], axes: &mut [f64], d: usize) -> (Vec<f64>, Vec<f64>) {
    let (mut beside, mut room) = (vec![0.0; d], vec![0.0; d]);
    for k in 1..d {
        let (done, rest) = matrix.split_at_mut(k * d);
        let v = &mut done[(k - 1) * d + k..];
        let length = v.iter().map(|x| x * x).sum::<f64>().sqrt().copysign(v[0]);
        if length.abs() < TINY {
            continue;
        }
        beside[k - 1] = -length;
        v[0] += length;
        let scale = (length * v[0]).sqrt().recip();
        v.iter_mut().for_each(|x| *x *= scale);

        // With w = A v − ½ (vᵀ A v) v, the reflected A is A − v wᵀ − w vᵀ.
        let w = &mut room[k..];
        w.fill(0.0);
        add_columns(w, &rest[k..], d, d - k, |p| v[p]);
        let along = 0.5 * v.iter().zip(&*w).map(|(v, w)| v * w).sum::<f64>();
        w.iter_mut().zip(&*v).for_each(|(w, v)| *w -= along * v);
        for (j, column) in rest.chunks_exact_mut(d).enumerate() {
            let (own_v, own_w) = (v[j], w[j]);
            column[k..].iter_mut().zip(&*v).zip(&*w).for_each(|((x, v), w)| *x -= v * own_w + w * own_v);
        }

        room.fill(0.0);
        add_columns(&mut room, &axes[k * d..], d, d - k, |p| v[p]);
        for (column, &v) in axes[k * d..].chunks_exact_mut(d).zip(&*v) {
            column.iter_mut().zip(&room).for_each(|(x, image)| *x -= v * image);
        }
    }
    ((0..d).map(|i| matrix[i * d + i]).collect(), beside)
}

/// QR steps with Wilkinson's shift, whose rotations `axes` collects. Returns the eigenvalues.
#[inline(always)]
fn diagonalize(mut a: Vec<f64>, mut b: Vec<f64>, axes: &mut [f64]) -> Option<Vec<f64>> {
    let (d, mut last) = (a.len(), a.len().saturating_sub(1));
    for _ in 0..MOST_QR_STEPS * (d + 1) {
        let is_apart = |i: usize| b[i].abs() <= f64::EPSILON * (a[i].abs() + a[i + 1].abs()) + TINY;
        while last > 0 && is_apart(last - 1) {
            last -= 1;
        }
        if last == 0 {
            return Some(a);
        }
        let first = (0..last).rfind(|&i| is_apart(i)).map_or(0, |i| i + 1);
        let (half, link) = (0.5 * (a[last - 1] - a[last]), b[last - 1]);
        let shift = a[last] - link * link / (half + half.hypot(link).copysign(half));
        let (mut x, mut bulge) = (a[first] - shift, b[first]);
        for k in first..last {
            let length = Some((x * x + bulge * bulge).sqrt())
                .filter(|&own| own > TINY)
                .unwrap_or_else(|| x.hypot(bulge));
            let (c, s) = if length > 0.0 { (x / length, bulge / length) } else { (1.0, 0.0) };
            if k > first {
                b[k - 1] = length;
            }
            let turn = s * (a[k + 1] - a[k]) + 2.0 * c * b[k];
            (a[k], a[k + 1], b[k]) = (a[k] + s * turn, a[k + 1] - s * turn, c * turn - b[k]);
            (x, bulge) = (b[k], s * b[k + 1]);
            b[k + 1] *= c;
            let (left, right) = axes[k * d..][..2 * d].split_at_mut(d);
            left.iter_mut().zip(right).for_each(|(p, q)| (*p, *q) = (c * *p + s * *q, c * *q - s * *p));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// R Rᵀ for a d × `rank` matrix R with entries of this `scale`.
    fn gram(d: usize, rank: usize, scale: f64, seed: u64) -> DMatrix<f64> {
        let random = &mut em_core::random::stream(seed, 0);
        let root = DMatrix::from_fn(d, rank, |_, _| scale * rand::RngExt::random_range(random, -1.0..1.0));
        &root * root.transpose()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), cases: 64, ..Default::default() })]

        #[test]
        fn the_root_is_nalgebras_and_its_inverse_undoes_it(d in 1..40_usize, seed: u64) {
            let matrix = gram(d, 2 * d + 3, 1.0, seed);
            let root = cholesky(matrix.clone()).unwrap();
            prop_assert!((&root - matrix.clone().cholesky().unwrap().l()).amax() < 1e-12);
            prop_assert!((invert_lower(&root) * root).is_identity(1e-12));
            prop_assert!(cholesky(-matrix).is_none());
        }

        #[test]
        fn axes_rebuild_a_matrix_of_any_rank_and_scale(d in 1..40_usize, rank in 0..50_usize, power in -100..100, seed: u64) {
            let mut matrix = gram(d, rank, 10_f64.powi(power), seed);
            // Every fifth column stands alone.
            matrix = matrix.map_with_location(|i, j, entry| if i != j && (i * j) % 5 == 0 { 0.0 } else { entry });
            let (axes, values) = principal_axes(matrix.clone()).unwrap();
            prop_assert!(values.iter().is_sorted_by(|a, b| a >= b) && (axes.transpose() * &axes).is_identity(1e-12));
            let rebuilt = &axes * DMatrix::from_diagonal(&values.column(0)) * axes.transpose();
            prop_assert!((rebuilt - &matrix).amax() <= 1e-12 * matrix.amax());
        }
    }
}
