//! The Student t family.

use em_core::{
    Belief, ColumnSummary, Degenerate, Family, Fixed, Flaw, Notice, Overview, Parameter, Result, Summary,
    Tally,
};
use em_gaussian::{Gaussian, Normal};

use crate::Student;
use crate::component::{DF_RANGE, estimate_df};

/// The degrees of freedom that an estimate starts from.
const FIRST_DF: f64 = 10.0;

/// The family of [`Student`]. Its parameters that can be fixed are `"mean"`, `"covariance"` (the
/// scale) and `"df"`. The crate's front page has an example.
#[derive(Clone, Debug)]
pub struct StudentT {
    gaussian: Gaussian,
    df: Option<f64>,
    /// The columns that the Gaussian family has set apart. `prepare` fills it in.
    apart: Vec<usize>,
}

impl StudentT {
    /// Components whose scales have the structure and the prior of `gaussian`. Each estimates its
    /// own degrees of freedom, from 0.1 to 200.
    pub fn new(gaussian: Gaussian) -> Self {
        Self { gaussian, df: None, apart: Vec::new() }
    }

    /// Gives every component these degrees of freedom.
    pub fn df(self, df: f64) -> Self {
        Self { df: Some(df), ..self }
    }

    fn estimates_df(&self, fixed: &Fixed, component: usize) -> bool {
        self.df.is_none() && !fixed.holds("df", component)
    }
}

fn normals<'a>(components: &[&'a Student]) -> Vec<&'a Normal> {
    components.iter().map(|student| &student.normal).collect()
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl Family for StudentT {
    type Component = Student;

    fn broad(&self, summary: &Summary) -> Result<Student> {
        let broad = Student::checked(self.gaussian.broad(summary)?, self.df.unwrap_or(FIRST_DF))?;
        Ok(broad.setting_apart(&self.apart))
    }

    fn kinds(&self, summary: &Summary) -> Result<Vec<Student>> {
        Ok(vec![self.broad(summary)?])
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let notices = self.gaussian.prepare(data, k)?;
        let named = notices.iter().flat_map(|notice| match notice {
            Notice::Constant { columns } | Notice::Dependent { columns } => &columns[..],
            _ => &[],
        });
        self.apart = named.copied().collect();
        self.apart.sort_unstable();
        Ok(notices)
    }

    fn adopt(&self, student: &Student) -> Result<Student> {
        let adopted = Student::checked(self.gaussian.adopt(&student.normal)?, self.df.unwrap_or(student.df))?;
        Ok(adopted.setting_apart(&student.apart))
    }

    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        self.gaussian.coordinates(columns, row, out);
    }

    fn reestimate(&self, tally: &Tally<Student>) -> Result<Student, Degenerate> {
        Ok(self.maximize(&[Tally { ..*tally }], &Fixed::default())?.remove(0))
    }

    /// Its kernel has no shorter way.
    fn pools_statistics(&self) -> bool {
        false
    }

    fn edit_events(&self, _student: &Student, _sums: &mut [f64], _edit: fn(&mut f64)) {}

    fn n_outcomes(&self, student: &Student) -> f64 {
        self.gaussian.n_outcomes(&student.normal)
    }

    fn maximize(&self, tallies: &[Tally<Student>], fixed: &Fixed) -> Result<Vec<Student>, Degenerate> {
        let scaled = tallies.iter().map(|own| {
            (Tally { component: &own.component.normal, count: own.count, sums: &own.sums[2..] }, own.sums[0])
        });
        let (scaled, masses): (Vec<_>, Vec<_>) = scaled.unzip();
        let student = |(j, (normal, tally)): (usize, (Normal, &Tally<Student>))| {
            let estimated = tally.count > 0.0 && self.estimates_df(fixed, j);
            let df = if estimated { estimate_df(tally.sums[1] / tally.count) } else { tally.component.df };
            Student::of(normal, df).setting_apart(&self.apart)
        };
        Ok(self
            .gaussian
            .maximize_scaled(&scaled, &masses, fixed)?
            .into_iter()
            .zip(tallies)
            .enumerate()
            .map(student)
            .collect())
    }

    fn n_parameters(&self, components: &[&Student], fixed: &Fixed) -> usize {
        self.gaussian.n_parameters(&normals(components), fixed)
            + (0..components.len()).filter(|&j| self.estimates_df(fixed, j)).count()
    }

    fn fixable(&self, student: &Student) -> Vec<&'static str> {
        [self.gaussian.fixable(&student.normal), vec!["df"]].concat()
    }

    fn log_prior(&self, components: &[&Student]) -> f64 {
        self.gaussian.log_prior(&normals(components))
    }

    fn penalty(&self, student: &Student) -> f64 {
        self.gaussian.penalty(&student.normal)
    }

    /// The posterior of a Gaussian is not that of a t.
    fn belief(&self) -> Option<&dyn Belief> {
        None
    }

    fn flaw(&self, student: &Student, rows: f64) -> Option<Flaw> {
        self.gaussian.flaw(&student.normal, rows)
    }

    fn thin_columns(&self, student: &Student) -> Vec<Vec<usize>> {
        self.gaussian.thin_columns(&student.normal)
    }

    fn limits(&self, student: &Student) -> Vec<Parameter> {
        let is_at_limit = self.df.is_none() && [DF_RANGE.0, DF_RANGE.1].contains(&student.df);
        Vec::from_iter(is_at_limit.then(|| Parameter::new("df", student.df)))
    }

    fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        self.gaussian.volume(columns)
    }

    fn contains(&self, other: &Self) -> bool {
        self.df == other.df && self.gaussian.contains(&other.gaussian)
    }
}
