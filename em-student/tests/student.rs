//! Student t mixtures against the laws, statrs and closed forms.

use em_core::conformance::Kit;
use em_core::{Em, Error, Mixture, Notice, Result};
use em_gaussian::{Covariance, Gaussian};
use em_student::{Student, StudentT};
use nalgebra::DMatrix;
use statrs::distribution::{Continuous, MultivariateStudent, StudentsT};

const GAP: f64 = f64::NAN;

fn scale() -> DMatrix<f64> {
    DMatrix::from_row_slice(3, 3, &[2.0, 0.8, -0.3, 0.8, 1.0, 0.1, -0.3, 0.1, 0.5])
}

fn pair(scale: Covariance, df: [f64; 2]) -> Result<Mixture<Student>> {
    let first = Student::new(vec![0.0, 1.0, -1.0], scale.clone(), df[0])?;
    Mixture::new(vec![0.4, 0.6], vec![first, Student::new(vec![6.0, -1.0, 0.0], scale, df[1])?])
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    let (full, diagonal) = (Covariance::Full(scale()), Covariance::Diagonal(vec![1.0, 2.0, 0.5]));
    Kit::new(StudentT::new(Gaussian::full()), pair(full.clone(), [3.0, 6.0])?).check();
    Kit::new(StudentT::new(Gaussian::tied().with_prior()).df(4.0), pair(full, [4.0; 2])?).check();
    Kit::new(StudentT::new(Gaussian::diagonal()), pair(diagonal, [1.5, 4.0])?).check();
    Ok(())
}

#[test]
fn the_density_is_that_of_statrs() -> Result<()> {
    for df in [0.5, 1.0, 4.0, 150.0] {
        let ours =
            Mixture::new(vec![1.0], vec![Student::new(vec![1.0, 2.0, 3.0], Covariance::Full(scale()), df)?])?;
        let joint = MultivariateStudent::new(vec![1.0, 2.0, 3.0], scale().data.into(), df).unwrap();
        let first = StudentsT::new(1.0, 2_f64.sqrt(), df).unwrap();
        for x in [1.0, -2.5, 1e3] {
            assert!((ours.score_row(&[x, 0.5, 3.0])? - joint.ln_pdf(&vec![x, 0.5, 3.0].into())).abs() < 1e-9);
            assert!((ours.score_row(&[x, GAP, GAP])? - first.ln_pdf(x)).abs() < 1e-9);
        }
    }
    Ok(())
}

#[test]
fn many_degrees_of_freedom_give_the_gaussian_even_in_f32() -> Result<()> {
    let ours = Mixture::new(vec![1.0], vec![Student::new(vec![0.0], Covariance::Spherical(1.0), 1e6)?])?;
    for x in [0.1_f32, 0.7, 2.0] {
        let gaussian = -0.5 * (std::f64::consts::TAU.ln() + f64::from(x * x));
        assert!((ours.score_row(&[x])? - gaussian).abs() < 1e-5);
    }
    Ok(())
}

#[test]
fn the_joint_density_is_the_marginal_times_the_conditional() -> Result<()> {
    for scale in [Covariance::Full(scale()), Covariance::Spherical(2.0)] {
        let mixture = pair(scale, [2.0, 9.0])?;
        let (marginal, given) = (mixture.marginal(&[0, 2])?, mixture.conditional(&[3.0, GAP, 1.5])?);
        let chained = marginal.score_row(&[3.0, 1.5])? + given.score_row(&[-2.0])?;
        assert!((chained - mixture.score_row(&[3.0, -2.0, 1.5])?).abs() < 1e-12);
        let mean: f64 =
            given.weights().iter().zip(given.components()).map(|(p, own)| p * own.mean()[0]).sum();
        assert!((mixture.impute(&[[3.0, GAP, 1.5]])?[1] - mean).abs() < 1e-12);
    }
    Ok(())
}

#[test]
fn degrees_of_freedom_are_estimated_or_kept() -> Result<()> {
    let rows = pair(Covariance::Full(scale()), [2.0, 6.0])?.sample(6000, 1)?;
    let free = Em::new(StudentT::new(Gaussian::full()), 2).fit(&rows)?;
    let [heavy, light] = [0, 1].map(|j| free.mixture.components()[j].df());
    assert!((1.7..2.3).contains(&heavy) && (4.8..7.5).contains(&light) && free.report.converged());
    let kept = Em::new(StudentT::new(Gaussian::full()).df(5.0), 2).fit(&rows)?;
    assert!(kept.mixture.components().iter().all(|student| student.df() == 5.0));
    assert_eq!([free.report.score.n_parameters, kept.report.score.n_parameters], [21, 19]);
    Ok(())
}

#[test]
fn gaussian_rows_converge_with_light_tails() -> Result<()> {
    let rows = pair(Covariance::Full(scale()), [1e6; 2])?.sample(1000, 2)?;
    let fit = Em::new(StudentT::new(Gaussian::full()), 2).fit(&rows)?;
    assert!(fit.mixture.components().iter().all(|student| student.df() > 15.0), "{fit:?}");
    assert!(fit.report.converged());
    Ok(())
}

#[test]
fn constant_and_dependent_columns_change_no_membership() -> Result<()> {
    let rows = pair(Covariance::Full(scale()), [2.5; 2])?.sample(400, 3)?;
    let wider: Vec<Vec<f64>> =
        rows.cells.chunks(3).map(|row| [row, &[row[0] - row[2], 0.1]].concat()).collect();
    for family in [StudentT::new(Gaussian::full()), StudentT::new(Gaussian::full()).df(2.5)] {
        let (plain, fit) = (Em::new(family.clone(), 2).fit(&rows)?, Em::new(family, 2).fit(&wider)?);
        assert_eq!(
            fit.report.notices,
            [Notice::Constant { columns: vec![4] }, Notice::Dependent { columns: vec![3] }]
        );
        assert!((fit.mixture.predict_proba(&wider)? - plain.mixture.predict_proba(&rows)?).amax() < 1e-3);
        let text = serde_json::to_string(&fit.mixture).unwrap();
        assert_eq!(serde_json::from_str::<Mixture<Student>>(&text).unwrap(), fit.mixture);
    }
    Ok(())
}

#[test]
fn invalid_parameters_are_refused() {
    for df in [0.0, -1.0, GAP, f64::INFINITY] {
        let result = Em::new(StudentT::new(Gaussian::full()).df(df), 1).fit(&[1.0, 2.0, 4.0]);
        assert!(matches!(result, Err(Error::Parameter { name: "df", .. })));
    }
    for apart in ["[2]", "[0, 0]"] {
        let text = format!(r#"{{"mean": [0, 0], "scale": 1, "df": 3, "apart": {apart}}}"#);
        assert!(serde_json::from_str::<Student>(&text).unwrap_err().to_string().contains("apart"));
    }
}

#[test]
fn degrees_of_freedom_go_below_one_and_are_marked_at_a_limit() -> Result<()> {
    let fit = |values: &[f64]| Em::new(StudentT::new(Gaussian::full()), 1).fit(values);
    let heavy = Mixture::new(vec![1.0], vec![Student::new(vec![0.0], Covariance::Spherical(1.0), 0.5)?])?;
    let heavy = fit(&heavy.sample(3000, 0)?.cells)?;
    assert!((heavy.mixture.components()[0].df() - 0.5).abs() < 0.04 && heavy.report.notices.is_empty());
    let even = fit(&(0..200).map(f64::from).collect::<Vec<_>>())?;
    let parameters = vec![em_core::Parameter::new("df", 200.0)];
    assert_eq!(even.report.notices, [Notice::AtLimit { component: 0, parameters }]);
    Ok(())
}
