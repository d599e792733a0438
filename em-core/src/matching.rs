//! Matching the components of two mixtures.

/// Matches `k` things to `k` others, cheapest `(cost, thing, other)` first; the rest go in order.
pub(crate) fn pair_off(k: usize, mut offers: Vec<(f64, usize, usize)>) -> Vec<usize> {
    offers.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut partners, mut taken) = (vec![None; k], vec![false; k]);
    for (_, thing, other) in offers {
        if partners[thing].is_none() && !taken[other] {
            (partners[thing], taken[other]) = (Some(other), true);
        }
    }
    let mut free = (0..k).filter(|&other| !taken[other]);
    partners.into_iter().map(|partner| partner.or_else(|| free.next()).unwrap_or_default()).collect()
}
