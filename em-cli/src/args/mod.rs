//! The commands and their options. Doc comments here are the help text.

mod values;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Error, Result, anyhow, bail};
use clap::{Args, Parser, Subcommand, value_parser};
use em_core::Criterion;
use em_families::{Kind, Matching, Refusal, Setting, Trials};
use em_plot::Part;
use encoding_rs::Encoding;

pub use values::{Family, Fix, Structures};

/// Fits mixture models by expectation-maximization, and applies them
#[derive(Parser)]
#[command(
    name = "em",
    bin_name = "em",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  em demo coins                           see how EM works
  em fit data.csv -k 2                    fit two Gaussians
  em fit data.csv -k 1..9 -o model.json   choose k, and save the model
  em predict model.json new.csv           assign new rows to components"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "T", display_order = 100, value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Fit a mixture to the rows of one or more files
    Fit(Box<Fit>),
    /// Write each row's component, probabilities and log-density as CSV
    Predict(Predict),
    /// Measure how well a model explains data
    Score(Score),
    /// Fill the missing cells of a file
    Impute(Impute),
    /// Draw rows from a model
    Sample(Sample),
    /// Give a model's means, quantiles and cut-offs, of some columns or given others
    Describe(Describe),
    /// List the lessons on EM, or take one
    Demo(Demo),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(em completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  em fit faithful.csv -k 2 --plot fit.svg
  em fit iris.csv -k 1..9 --covariance all -o model.json
  em fit faithful.csv -k 2 --bootstrap 999
  em fit iris.csv --labels species --per-class 1..3 -o classifier.json
  em fit cells.csv -k 1..12 --merge
  em fit coins.csv -k 2 --family binomial --columns heads --trials 10
  em fit parts.csv -k 2 --family weibull --columns hours --event failed
  em fit growth.csv -k 3 --columns weight --predictors day --group animal
  em fit survey.csv -k 1..5 --family categorical --table fit.csv
  em fit survey.csv -k 3 --family categorical --covariates age,sex
  em fit survey.csv -k 3 --family mixed --column-family visits=poisson
  em fit part-*.parquet -k 20 --memory 2G --checkpoint run.json")]
pub struct Fit {
    /// CSV, TSV, .npy or Parquet files, or folders of them, matched by column name; - is standard input
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// Number of components, or a range such as 1..9 to choose from
    #[arg(short, value_parser = values::range, required_unless_present_any = ["start", "labels"])]
    pub k: Option<RangeInclusive<usize>>,

    /// Columns to model [default: all that the family can]
    #[arg(long, value_name = "A,B", help_heading = "Data")]
    pub columns: Vec<String>,
    /// Column of weights: whole ones are repeats, and others are relative
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub weights: Option<String>,
    /// The weights are relative, as a survey's are, though they are whole numbers
    #[arg(long, requires = "weights", help_heading = "Data")]
    pub relative_weights: bool,
    /// Column of known components; an empty cell is unknown
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub labels: Option<String>,
    /// Trials of binomial counts: a number, a column, or a column for each count
    #[arg(long, value_name = "N|COLUMN", value_parser = values::trials, help_heading = "Data")]
    pub trials: Option<Trials>,
    /// Column that is 1 where a time was observed and 0 where it is right-censored; one for each column of times
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    pub event: Vec<String>,
    /// Whether spellings such as Aa and AA, or 2.5 and 2.50, are two levels (exact) or one (loose)
    #[arg(long, value_name = "HOW", value_parser = values::matching(), help_heading = "Data")]
    pub levels: Option<Matching>,

    /// Distribution of the components [default: gaussian]
    #[arg(long, value_name = "F", ignore_case = true, value_parser = values::family(), help_heading = "Model")]
    pub family: Option<Family>,
    /// Family of a column in a mixed model, where numbers are otherwise gaussian and text categorical
    #[arg(long, value_name = "COLUMN=F", value_delimiter = ',', value_parser = values::column_family, help_heading = "Model")]
    pub column_family: Vec<(String, Kind)>,
    /// full, diagonal, spherical, tied or a code from EII to VVV; a list, or all, to choose from [default: full]
    #[arg(long, value_name = "C", value_parser = values::structures, help_heading = "Model")]
    pub covariance: Option<Structures>,
    /// Make each covariance so many factors plus diagonal or spherical noise; a range to choose from
    #[arg(long, value_name = "Q", value_parser = values::range, help_heading = "Model")]
    pub factors: Option<RangeInclusive<usize>>,
    /// Degrees of freedom of student-t [default: estimated]
    #[arg(long, value_name = "NU", help_heading = "Model")]
    pub df: Option<f64>,
    /// Add a point mass at 0 to counts; it is not one of the k components
    #[arg(long, help_heading = "Model")]
    pub zero_inflated: bool,
    /// Put a weak conjugate prior on the components
    #[arg(long, help_heading = "Model")]
    pub prior: bool,
    /// Add V to every variance in each M-step, as scikit-learn's reg_covar does
    #[arg(long, value_name = "V", help_heading = "Model")]
    pub ridge: Option<f64>,
    /// Fit Gaussians by variational Bayes, which empties the components that it does not need
    #[arg(long, help_heading = "Model", conflicts_with_all = ["bootstrap", "ratio_test", "prior", "weight_prior", "fix", "noise", "noise_volume"])]
    pub variational: bool,
    /// Concentration of its prior on the weights [default: 1/k]
    #[arg(long, value_name = "A", requires = "variational", help_heading = "Model")]
    pub concentration: Option<f64>,
    /// Make that prior a Dirichlet distribution, and not a Dirichlet process
    #[arg(long, requires = "variational", help_heading = "Model")]
    pub dirichlet: bool,
    /// Put a Dirichlet prior on the weights, worth A - 1 rows for each component
    #[arg(long, value_name = "A", help_heading = "Model")]
    pub weight_prior: Option<f64>,
    /// Keep parameters as they start, in all components (weights,mean) or in some (mean=0,2)
    #[arg(long, value_name = "NAMES", value_parser = values::fix, help_heading = "Model")]
    pub fix: Vec<Fix>,
    /// Add uniform noise for outliers, spread over the box that holds the data
    #[arg(long, help_heading = "Model")]
    pub noise: bool,
    /// Add uniform noise of density 1/V
    #[arg(long, value_name = "V", help_heading = "Model")]
    pub noise_volume: Option<f64>,

    /// Make each component a regression on these columns; text is dummy-coded
    #[arg(long, value_name = "A,B", help_heading = "Regression")]
    pub predictors: Vec<String>,
    /// Predictors that have one coefficient for all components
    #[arg(long, value_name = "A,B", help_heading = "Regression")]
    pub shared: Vec<String>,
    /// Column that multiplies a Poisson rate, such as the time at risk
    #[arg(long, value_name = "COLUMN", help_heading = "Regression")]
    pub exposure: Option<String>,
    /// Make the mixing weights a multinomial logit of these columns
    #[arg(long, value_name = "A,B", help_heading = "Regression")]
    pub covariates: Vec<String>,
    /// Fit the components without the covariates, then hold them and fit the logit
    #[arg(long, help_heading = "Regression")]
    pub two_step: bool,
    /// Predictors and covariates whose numbers are codes, to be dummy-coded as text is
    #[arg(long, value_name = "A,B", help_heading = "Regression")]
    pub coded: Vec<String>,
    /// Rows with the same value of this column share a component
    #[arg(long, value_name = "COLUMN", help_heading = "Regression")]
    pub group: Option<String>,

    /// Components of each labelled class, or a range to choose from; -k is then their total
    #[arg(long, value_name = "N", value_parser = values::range, requires = "labels", help_heading = "Classes")]
    pub per_class: Option<RangeInclusive<usize>>,
    /// Merge components that overlap into clusters, labelled A, B, …
    #[arg(long, conflicts_with_all = ["labels", "group"], help_heading = "Classes")]
    pub merge: bool,
    /// Merge them into so many clusters
    #[arg(long, value_name = "N", value_parser = values::components(), conflicts_with_all = ["labels", "group"], help_heading = "Classes")]
    pub clusters: Option<usize>,

    /// What chooses among models
    #[arg(long, value_name = "C", default_value = "bic", ignore_case = true, value_parser = values::criterion(), help_heading = "Inference")]
    pub criterion: Criterion,
    /// Standard errors and 95% intervals from N resamples
    #[arg(long, value_name = "N", value_parser = values::replicates(), conflicts_with = "steps", help_heading = "Inference")]
    pub bootstrap: Option<usize>,
    /// Test each k against k + 1, on N simulated data sets
    #[arg(long, value_name = "N", value_parser = values::replicates(), help_heading = "Inference",
        conflicts_with_all = ["labels", "prior", "weight_prior", "noise", "noise_volume", "start", "steps",
            "predictors", "exposure", "covariates", "group"])]
    pub ratio_test: Option<usize>,

    /// Start from this model, with its columns and options; no search
    #[arg(long, value_name = "MODEL", help_heading = "Run")]
    pub start: Option<PathBuf>,
    /// Take exactly N plain EM steps
    #[arg(long, value_name = "N", conflicts_with_all = ["tolerance", "max_passes", "checkpoint"], help_heading = "Run")]
    pub steps: Option<usize>,
    /// Scale of the search, from 0 (one run from k-means) to 1000
    #[arg(long, value_name = "E", default_value_t = 1.0, help_heading = "Run")]
    pub effort: f64,
    /// Stop when the log-likelihood is projected to gain less [default: 1e-5, more on large data]
    #[arg(long, value_name = "GAIN", help_heading = "Run")]
    pub tolerance: Option<f64>,
    /// Most passes over the data after the search [default: 10000]
    #[arg(long, value_name = "N", help_heading = "Run")]
    pub max_passes: Option<usize>,
    /// Seed of every random choice
    #[arg(long, value_name = "S", default_value_t = 0, help_heading = "Run")]
    pub seed: u64,
    /// Hold and compute the rows in single precision
    #[arg(long, help_heading = "Run")]
    pub f32: bool,
    /// Memory to stay within, such as 500M or 2G; larger data is streamed [default: what is available]
    #[arg(long, value_name = "SIZE", value_parser = values::size, help_heading = "Run")]
    pub memory: Option<u64>,
    /// Save progress here, and resume from it if it exists
    #[arg(long, value_name = "FILE", help_heading = "Run")]
    pub checkpoint: Option<PathBuf>,

    /// Save the model
    #[arg(short, long, value_name = "MODEL", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Draw the fit, as .svg or .png
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub plot: Option<PathBuf>,
    /// What to draw: data, profiles, shares, intervals, merging, choice, iterations, trace [default: what fits a page]
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "plot", help_heading = "Output")]
    pub panels: Vec<Part>,
    /// Columns to draw [default: all]
    #[arg(long, value_name = "A,B", requires = "plot", help_heading = "Output")]
    pub plot_columns: Vec<String>,
    /// Write the criteria and other figures of each model as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub table: Option<PathBuf>,
    /// Save every model of a choice in this folder
    #[arg(long, value_name = "FOLDER", help_heading = "Output")]
    pub models: Option<PathBuf>,
    /// Report as JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Report every parameter, however many there are
    #[arg(long, help_heading = "Output")]
    pub long: bool,

    #[command(flatten)]
    pub reading: Reading,
}

/// What a file may leave in doubt.
#[derive(Args)]
#[command(next_help_heading = "Reading, if a file is in doubt")]
pub struct Reading {
    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// What lies between cells: a punctuation mark, tab or space
    #[arg(long, value_name = "CHARACTER", value_parser = values::separator)]
    separator: Option<u8>,
    /// The decimal mark, point or comma; the other then separates thousands
    #[arg(long, value_name = "MARK", value_parser = values::decimal)]
    decimal: Option<bool>,
    /// More marks of a missing cell, such as -999
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The encoding of text, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = values::encoding)]
    encoding: Option<&'static Encoding>,
}

impl Reading {
    pub fn options(&self) -> em_table::Options {
        em_table::Options {
            header: (self.header || self.no_header).then_some(self.header),
            separator: self.separator,
            decimal_comma: self.decimal,
            missing: self.missing.clone(),
            encoding: self.encoding,
        }
    }
}

impl Fit {
    /// The family that the options ask for.
    pub fn family(&self) -> Result<Option<Family>> {
        match self.family {
            family if self.column_family.is_empty() => Ok(family),
            Some(Family::Single(kind)) => {
                bail!("--column-family makes a mixed model; leave out --family {kind}")
            }
            _ => Ok(Some(Family::Mixed)),
        }
    }
}

/// A refusal in the command's words. `place` finds a row.
pub fn refused(refusal: &Refusal, place: impl FnOnce(usize) -> String) -> Error {
    anyhow!(refusal.describe(place, |setting| match setting {
        Setting::K => "-k",
        Setting::PerClass => "--per-class",
        Setting::Covariance => "--covariance",
        Setting::Df => "--df",
        Setting::Factors => "--factors",
        Setting::Ridge => "--ridge",
        Setting::Variational => "--variational",
        Setting::Trials => "--trials",
        Setting::Event => "--event",
        Setting::ZeroInflated => "--zero-inflated",
        Setting::Noise => "--noise",
        Setting::Predictors => "--predictors",
        Setting::Shared => "--shared",
        Setting::Exposure => "--exposure",
        Setting::Covariates => "--covariates",
        Setting::Coded => "--coded",
        Setting::TwoStep => "--two-step",
        Setting::Group => "--group",
        Setting::Start => "--start",
        Setting::Levels => "--levels",
    }))
}

/// A saved model.
#[derive(Args)]
pub struct Saved {
    /// A model file, as `em fit -o` writes
    pub model: PathBuf,
    /// Trials of binomial counts, or the total of a multinomial draw, in place of the model's
    #[arg(long, value_name = "N|COLUMN", value_parser = values::trials)]
    pub trials: Option<Trials>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  em predict model.json patients.csv --keep id,name -o groups.csv")]
pub struct Predict {
    #[command(flatten)]
    pub saved: Saved,
    /// Files with the model's columns; - is standard input
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// Columns to copy to the output, such as identifiers
    #[arg(long, value_name = "A,B")]
    pub keep: Vec<String>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(after_help = "Example:\n  em score model.json held-out.csv --json")]
pub struct Score {
    #[command(flatten)]
    pub saved: Saved,
    /// Files with the model's columns; - is standard input
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// Column of weights: whole ones are repeats, and others are relative
    #[arg(long, value_name = "COLUMN")]
    pub weights: Option<String>,
    /// The weights are relative, as a survey's are, though they are whole numbers
    #[arg(long, requires = "weights")]
    pub relative_weights: bool,
    /// Column of true classes, for the error rate and the confusion table [default: that of the fit, if the data has it]
    #[arg(long, value_name = "COLUMN")]
    pub labels: Option<String>,
    /// Report as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(after_help = "Example:\n  em impute model.json gaps.csv -o filled.csv")]
pub struct Impute {
    #[command(flatten)]
    pub saved: Saved,
    /// A file with the model's columns, or a folder of its parts; - is standard input
    pub data: PathBuf,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(after_help = "Example:\n  em sample model.json -n 1000 --seed 7 -o simulated.csv")]
pub struct Sample {
    #[command(flatten)]
    pub saved: Saved,
    /// Number of rows
    #[arg(short)]
    pub n: usize,
    /// Seed of the draws
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Add a last column with the component that each row came from
    #[arg(long)]
    pub with_component: bool,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  em describe model.json --columns waiting --at 60,70
  em describe model.json --given eruptions=2 -o short.json")]
pub struct Describe {
    #[command(flatten)]
    pub saved: Saved,
    /// Columns to describe [default: all]
    #[arg(long, value_name = "A,B")]
    pub columns: Vec<String>,
    /// Values of other columns
    #[arg(long, value_name = "COLUMN=VALUE", value_delimiter = ',', value_parser = values::assignment)]
    pub given: Vec<(String, String)>,
    /// Probabilities whose quantiles to give
    #[arg(long, value_name = "P,Q", value_delimiter = ',', default_value = "0.025,0.25,0.5,0.75,0.975", value_parser = values::probability)]
    pub quantiles: Vec<f64>,
    /// Values at which to give the density and the cdf
    #[arg(long, value_name = "X,Y", value_delimiter = ',', allow_hyphen_values = true, value_parser = values::finite)]
    pub at: Vec<f64>,
    /// Save the model of those columns, given the others
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,
    /// Report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(after_help = "Example:\n  em demo heights --plot heights.png")]
pub struct Demo {
    /// The lesson; without it, the list
    #[arg(value_parser = values::lesson())]
    pub name: Option<String>,
    /// Draw the lesson, as .svg or .png
    #[arg(long, value_name = "FILE", requires = "name")]
    pub plot: Option<PathBuf>,
}
