//! The `em` command with one more family: failures by chance beside failures by wear.

use em_core::Kinds;
use em_lifetime::{Exponential, Univariate, Weibull};

fn main() -> std::process::ExitCode {
    em_cli::main_with("bathtub", Kinds::new(Exponential::family(), 1, Weibull::family()))
}
