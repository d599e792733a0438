//! Mixed columns.

use em_core::conformance::Kit;
use em_core::{Em, Error, Mixture, Notice, Result, Start};
use em_families::{AnyComponent, Kind, Layout, Spec, Trials};

use crate::{read, separable, typed};

#[test]
fn a_product_of_every_family_obeys_the_laws() -> Result<()> {
    let model = read(&typed(&separable()))?;
    Kit::without_serde(model.spec.family()?, model.mixture).check();
    let model = read(&typed(&[Kind::Gaussian, Kind::Poisson, Kind::Categorical]))?;
    Kit::without_serde(Spec { prior: true, ..model.spec }.family()?, model.mixture).check();
    Ok(())
}

#[test]
fn a_products_density_is_the_product_of_its_parts() -> Result<()> {
    let first = |kinds: &[Kind]| -> Result<Mixture<AnyComponent>> {
        Mixture::new(vec![1.0], read(&typed(kinds))?.mixture.components()[..1].into())
    };
    let product = first(&separable())?;
    let (row, mut total) = (product.sample(1, 0)?.cells, 0.0);
    for (at, (&kind, cells)) in separable().iter().zip(row.chunks(2)).enumerate() {
        let own = first(&[kind])?.score_row(cells)?;
        assert!((product.marginal(&[2 * at, 2 * at + 1])?.score_row(cells)? - own).abs() < 1e-12, "{kind}");
        total += own;
    }
    assert!((product.score_row(&row)? - total).abs() < 1e-12);
    Ok(())
}

#[test]
fn any_cell_of_a_mixed_row_can_be_conditioned_on_the_rest() -> Result<()> {
    let mixture = read(&typed(&separable()))?.mixture;
    let row = mixture.sample(1, 1)?.cells;
    for column in 0..row.len() {
        let mut gappy = row.clone();
        gappy[column] = f64::NAN;
        let given = mixture.conditional(&gappy)?;
        let chained = mixture.score_samples(&[gappy.clone()])?[0] + given.score_samples(&[row[column]])?[0];
        assert!((chained - mixture.score_row(&row)?).abs() < 1e-11, "column {column}");
        let filled = mixture.impute(&[gappy])?;
        assert!((filled[column] - given.impute(&[f64::NAN])?[0]).abs() < 1e-11, "column {column}");
        assert_eq!(given.conditional(&[f64::NAN])?.sample(2, 0)?.cells.len(), 2);
    }
    Ok(())
}

#[test]
fn errors_and_notices_give_the_column_in_the_whole_row() -> Result<()> {
    let layout = Layout::Mixed(vec![Kind::Gaussian, Kind::Bernoulli, Kind::Binomial]);
    let spec = Spec { layout, trials: Some(Trials::Column("n".into())), ..Spec::new(Kind::Gaussian) };
    let em = Em::new(spec.family()?, 1);
    let mut rows = [[0.5, 1.0, 2.0, 4.0], [1.7, 1.0, 0.0, 3.0], [9.1, 1.0, 5.0, 5.0]];
    assert_eq!(em.fit(&rows)?.report.notices, [Notice::Constant { columns: vec![1] }]);
    rows[1][2] = 4.0;
    assert!(matches!(em.fit(&rows), Err(Error::Cell { row: 1, column: 2, value: 4.0, .. })));
    Ok(())
}

#[test]
fn families_that_do_not_go_together_are_refused() -> Result<()> {
    let (poisson, bernoulli) = (read(&typed(&[Kind::Poisson]))?, read(&typed(&[Kind::Bernoulli]))?);
    let em = Em::new(poisson.spec.family()?, 2).start(Start::Model(bernoulli.mixture.clone()));
    assert!(matches!(em.fit(&[[0.0, 1.0], [1.0, 1.0]]), Err(Error::Parameter { name: "start", .. })));
    let unlike = [&poisson, &bernoulli].map(|model| model.mixture.components()[0].clone());
    assert!(matches!(
        Mixture::new(vec![0.5; 2], unlike.into()),
        Err(Error::Parameter { name: "components", .. })
    ));
    let unsorted = Spec { layout: Layout::Mixed(vec![Kind::Poisson, Kind::Gaussian]), ..poisson.spec };
    assert!(matches!(unsorted.family(), Err(Error::Parameter { name: "families", .. })));
    assert!(matches!(Spec::new(Kind::Binomial).family(), Err(Error::Unsupported { .. })));
    assert!("cauchy".parse::<Kind>().unwrap_err().to_string().contains("gaussian, student-t"));
    Ok(())
}
