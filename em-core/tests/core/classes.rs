//! Classes of several components: classifiers, merged clusters, and how clearly they sort the rows.

use em_core::{Dataset, Em, Error, Mixture, Result, Rows, Samples};
use em_gaussian::{Covariance, Gaussian, Normal};
use proptest::prelude::*;

use crate::support::{assert_close, on_line, seeded, three_groups};

/// Four round groups at the corners of a square. Opposite corners are one class.
fn chequered(n: usize, seed: u64) -> (Samples, Vec<usize>) {
    let corners = [[0.0, 0.0], [0.0, 8.0], [8.0, 8.0], [8.0, 0.0]];
    let normals = corners.map(|mean| Normal::new(mean.into(), Covariance::Spherical(1.0)).unwrap());
    let rows = Mixture::new(vec![0.25; 4], normals.into()).unwrap().sample(n, seed).unwrap();
    let classes = rows.components.iter().map(|j| j % 2).collect();
    (rows, classes)
}

#[test]
fn bic_finds_the_components_of_each_class_from_all_labels_or_from_few() -> Result<()> {
    let ((rows, classes), (unseen, truth)) = (chequered(400, 0), chequered(500, 1));
    for every in [1, 25] {
        let labels: Vec<_> =
            classes.iter().enumerate().map(|(at, &own)| (at % every == 0).then_some(own)).collect();
        let select = Em::new(Gaussian::full(), 2).effort(0.3).select(2..=6).per_class(1..=3);
        let choice = select.fit(Rows::from(&rows).labelled(&labels))?;
        let mixture = &choice.best().mixture;
        assert_eq!(Vec::from_iter((0..mixture.k()).map(|j| mixture.class_of(j))), [0, 0, 1, 1]);
        assert_eq!(mixture.predict_classes(&unseen)?.components, truth);
    }
    Ok(())
}

#[test]
fn a_labelled_row_has_the_density_of_its_class() -> Result<()> {
    let mixture =
        on_line(&[[0.2, 0.0, 1.0], [0.5, 1.0, 1.0], [0.3, 2.0, 1.0]]).with_classes(vec![0, 1, 0])?;
    let normal = |mean: f64| (-0.5 * (0.5 - mean) * (0.5 - mean)).exp() / std::f64::consts::TAU.sqrt();
    let (first, second) = (0.2 * normal(0.0) + 0.3 * normal(2.0), 0.5 * normal(1.0));
    let found = mixture.log_likelihood(Rows::from(&[0.5; 3]).labelled(&[Some(0), Some(1), None]))?;
    assert_close(&[found], &[(first * second * (first + second)).ln()], 1e-12);
    let chances = mixture.predict_classes(&[0.5])?.probabilities;
    assert_close(chances.as_slice(), &[first, second].map(|own| own / (first + second)), 1e-12);
    assert_eq!(
        serde_json::from_str::<Mixture<Normal>>(&serde_json::to_string(&mixture).unwrap()).unwrap(),
        mixture
    );
    for classes in [vec![0, 2, 0], vec![0, 0]] {
        assert!(mixture.clone().with_classes(classes).is_err());
    }
    Ok(())
}

#[test]
fn classes_need_labels_and_rows() {
    let (values, select) = ([1.0, 2.0, 8.0, 9.5], Em::new(Gaussian::full(), 2).select([6]).per_class(3..=3));
    assert!(matches!(select.fit(&values), Err(Error::Parameter { .. })));
    let refusal = select.fit(Rows::from(&values).labelled(&[0, 0, 1, 1].map(Some))).unwrap_err();
    assert!(refusal.to_string().contains("too few rows"), "{refusal}");
}

#[test]
fn a_skewed_group_is_one_cluster_and_a_distant_one_another() -> Result<()> {
    let mixture = on_line(&[[0.3, 0.0, 0.3], [0.2, 30.0, 1.0], [0.3, 1.0, 1.0], [0.2, 3.0, 4.0]]);
    let merging = mixture.merging(&Dataset::new(&mixture.sample(2000, 0)?)?)?;
    assert_eq!(merging.classes(merging.suggested())?, [0, 1, 0, 0]);
    assert!(merging.classes(0).is_err() && merging.classes(5).is_err());
    let spare = on_line(&[[0.5, 0.0, 1.0], [0.5, 5.0, 1.0], [0.0, 90.0, 1.0]]);
    let merging = spare.merging(&Dataset::new(&spare.sample(200, 0)?)?)?;
    assert_eq!((merging.suggested(), &merging.classes(2)?[..2]), (2, &[0, 1][..]));
    let apart = three_groups(9.0);
    assert_eq!(apart.merging(&Dataset::new(&apart.sample(500, 0)?)?)?.suggested(), 3);
    Ok(())
}

#[test]
fn a_path_is_numbered_like_the_mixture() -> Result<()> {
    let [low, middle, high] = [[0.2, 0.0, 1.0], [0.3, 5.0, 1.0], [0.5, 10.0, 1.0]];
    let (mixture, early) = (on_line(&[low, middle, high]), [0.5, 4.0, 9.0]);
    let mut path = [on_line(&[early, low, middle]), on_line(&[high, low, middle])];
    mixture.align(&mut path, &mixture.sample(100, 0)?)?;
    assert_eq!(path, [on_line(&[low, middle, early]), mixture]);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn entropies_and_tables_are_those_of_the_probabilities(gap in 0.5..6.0, n in 30..700_usize, seed: u64) {
        let mixture = three_groups(gap);
        let (rows, weights) = (mixture.sample(n, seed)?, Vec::from_iter((0..n).map(|at| (1 + at % 3) as f64)));
        let data = Dataset::new(Rows::from(&rows).weighted(&weights))?;
        let merging = mixture.merging(&data)?;
        for clusters in [3, 2] {
            let mixture = mixture.clone().with_classes(merging.classes(clusters)?)?;
            let (predicted, found) = (mixture.predict_classes(&rows)?, mixture.classification(&data)?);
            let (mut entropy, mut table) = (0.0, vec![vec![0.0; clusters]; clusters]);
            for (row, chances) in predicted.probabilities.row_iter().enumerate() {
                for (class, &p) in chances.iter().enumerate() {
                    entropy -= weights[row] * p * p.max(1e-300).ln();
                    table[predicted.components[row]][class] += weights[row] * p;
                }
            }
            let left = if clusters == 3 { merging.entropy } else { merging.mergers[0].entropy };
            assert_close(&[found.entropy, left], &[entropy; 2], 1e-9);
            let relative = 1.0 - entropy / (weights.iter().sum::<f64>() * (clusters as f64).ln());
            assert_close(&[found.relative_entropy().unwrap()], &[relative], 1e-9);
            for (line, totals) in found.table().iter().zip(table).filter(|own| !own.0.is_empty()) {
                assert_close(line, &Vec::from_iter(totals.iter().map(|total| total / totals.iter().sum::<f64>())), 1e-9);
            }
        }
        // No other pair would have left less.
        for classes in [[0, 0, 1], [0, 1, 0], [0, 1, 1]] {
            let other = mixture.clone().with_classes(classes.into())?.classification(&data)?;
            prop_assert!(merging.mergers[0].entropy <= other.entropy + 1e-7);
        }
    }
}
