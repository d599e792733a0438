//! Rows in partitions elsewhere. The driver puts each call of [`Source`] as a [`Question`], every
//! partition [`answer`]s it, and the answers merge in the order of the partitions.

use em_core::{Cutoff, Draw, Drawn, Error, Family, Mixture, Result, Source, Statistics, Summary};
use em_families::{AnyComponent, Model, Schema, Spec, Structure};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::data::Arrays;
use crate::refusal;
use crate::work::{Caller, sweep};

/// A call of [`Source`]. Mixtures travel as model files, which reload exactly.
#[derive(Serialize, Deserialize)]
enum Question {
    Summarize { enough: usize },
    Check { model: String, k: usize },
    Sample { rate: f64, seed: u64, surprising: Option<(String, f64)> },
    Distinct { most: usize },
    Pass { model: String, to_underflow: bool },
}

/// What a call of [`Source`] returns. The default is that of no rows.
trait Answer: Default + Serialize + DeserializeOwned + Send {
    fn and(self, next: Self) -> Self;
}

macro_rules! answers {
    ($($answer:ty: $merge:expr,)*) => {
        $(impl Answer for $answer {
            fn and(self, next: Self) -> Self {
                ($merge)(self, next)
            }
        })*
    };
}

answers! {
    Summary: Summary::merge,
    (): |(), ()| (),
    Drawn: Drawn::merge,
    Distinct: Distinct::merge,
    Statistics: |total: Statistics, next| total.merge(&next),
}

/// The distinct rows, unless there are over `most`.
#[derive(Default, Serialize, Deserialize)]
struct Distinct {
    rows: Option<Drawn>,
    most: usize,
}

impl Distinct {
    fn merge(self, next: Self) -> Self {
        Self {
            rows: self.rows.zip(next.rows).and_then(|(own, more)| own.merge_distinct(more, self.most)),
            ..self
        }
    }
}

/// A partition's refusal. The driver recovers from an impossible row, so that keeps its type.
#[derive(Serialize, Deserialize)]
enum Refusal {
    Impossible { row: usize },
    Other(String),
}

impl Refusal {
    fn new(error: Error, schema: &Schema) -> Self {
        match error {
            Error::Impossible { row } => Self::Impossible { row },
            other => Self::Other(schema.explain(&other).to_string()),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Impossible { row } => Self::Impossible { row },
            Refusal::Other(message) => Self::Source(message.into()),
        }
    }
}

/// `None` is the reply of a partition that has no rows.
type Reply<T> = Result<Option<T>, Refusal>;

fn merge<T: Answer>(total: Option<T>, next: Option<T>) -> Option<T> {
    total.into_iter().chain(next).reduce(T::and)
}

fn garbled(error: impl std::fmt::Display) -> Error {
    Error::Source(format!("{error}; install one version of em_mixtures on every machine").into())
}

/// The driver's side.
pub struct Remote<'s, 'a> {
    /// Takes a question, and returns the reply of each partition.
    pub ask: &'a Py<PyAny>,
    pub caller: &'s Caller<'a>,
    pub spec: &'s Spec,
    pub schema: &'s Schema,
}

impl Remote<'_, '_> {
    fn put<T: Answer>(&self, question: Question) -> Result<T> {
        let (ask, question) = (self.ask, postcard::to_vec(&question).map_err(garbled)?);
        let replies: Vec<PyBackedBytes> =
            self.caller.ask(move |py| ask.call1(py, (question,))?.extract(py))?;
        let read = |reply: &[u8]| Ok(postcard::from_bytes::<Reply<T>>(reply).map_err(garbled)??);
        let total: Result<_> =
            replies.iter().try_fold(None, |total, reply| read(reply).map(|next| merge(total, next)));
        Ok(total?.unwrap_or_default())
    }

    fn write(&self, mixture: Mixture<AnyComponent>) -> Result<String> {
        // Reading puts a covariance in the form of the file's structure, and in a choice of model
        // the form varies. Nothing else of the structure matters to an E-step.
        let (full, first) =
            (Spec { structure: Structure::FULL, ..self.spec.clone() }, &mixture.components()[0]);
        let is_full = full.family()?.adopt(first).is_ok_and(|adopted| adopted == *first);
        let spec = if is_full { full } else { Spec { structure: Structure::DIAGONAL, ..full } };
        let columns = self.schema.modelled().map(|(name, _)| name.into()).collect();
        Ok(Model::new(spec, columns, mixture)?.to_json().to_string())
    }
}

impl Source<AnyComponent> for Remote<'_, '_> {
    fn summarize(&self, enough: usize) -> Result<Summary> {
        self.put(Question::Summarize { enough })
    }

    fn check(&self, component: &AnyComponent, k: usize) -> Result<()> {
        self.put(Question::Check { model: self.write(Mixture::new(vec![1.0], vec![component.clone()])?)?, k })
    }

    fn sample(&self, draw: &Draw<AnyComponent>) -> Result<Drawn> {
        let surprising =
            draw.surprising.clone().map(|(mixture, usual)| self.write(mixture).map(|model| (model, usual)));
        self.put(Question::Sample { rate: draw.rate, seed: draw.seed, surprising: surprising.transpose()? })
    }

    fn distinct(&self, most: usize) -> Result<Option<Drawn>> {
        self.put(Question::Distinct { most }).map(|distinct: Distinct| distinct.rows)
    }

    fn pass(&self, mixture: &Mixture<AnyComponent>, cutoff: Cutoff) -> Result<Statistics> {
        self.put(Question::Pass {
            model: self.write(mixture.clone())?,
            to_underflow: cutoff == Cutoff::Underflow,
        })
    }
}

/// A partition's side: the reply to `question` from `pieces`, each of which is the number of its
/// first row and its rows. One piece is in memory at a time.
#[pyfunction]
pub fn answer(question: &[u8], pieces: &Bound<PyAny>, schema: &crate::schema::Schema) -> PyResult<Vec<u8>> {
    let read = |model: &str| Model::from_json(model).map(|model| model.mixture).map_err(refusal);
    match postcard::from_bytes(question).map_err(garbled).map_err(refusal)? {
        Question::Summarize { enough } => reply(pieces, &schema.0, |piece| piece.summarize(enough)),
        Question::Check { model, k } => {
            let mixture = read(&model)?;
            reply(pieces, &schema.0, |piece| piece.check(&mixture.components()[0], k))
        }
        Question::Sample { rate, seed, surprising } => {
            let surprising = surprising.map(|(model, usual)| read(&model).map(|mixture| (mixture, usual)));
            let draw = Draw { rate, seed, surprising: surprising.transpose()? };
            reply(pieces, &schema.0, |piece| piece.sample(&draw))
        }
        Question::Distinct { most } => {
            reply(pieces, &schema.0, |piece| Ok(Distinct { rows: piece.distinct(most)?, most }))
        }
        Question::Pass { model, to_underflow } => {
            let (mixture, cutoff) =
                (read(&model)?, if to_underflow { Cutoff::Underflow } else { Cutoff::Rounding });
            reply(pieces, &schema.0, |piece| piece.pass(&mixture, cutoff))
        }
    }
}

fn reply<T: Answer>(
    pieces: &Bound<PyAny>,
    schema: &Schema,
    of: impl Fn(&dyn Source<AnyComponent>) -> Result<T> + Sync,
) -> PyResult<Vec<u8>> {
    let mut total: Reply<T> = Ok(None);
    for piece in pieces.try_iter()? {
        let (first_row, arrays): (usize, Arrays) = piece?.extract()?;
        let rows = arrays.rows()?;
        if let Ok(so_far) = total {
            let next = sweep(pieces.py(), || of(&*rows.pack(first_row)?))?;
            total = next.map(|next| merge(so_far, Some(next))).map_err(|error| Refusal::new(error, schema));
        }
    }
    postcard::to_vec(&total).map_err(refusal)
}
