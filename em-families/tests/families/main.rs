//! Families chosen at run time, their products, and the model file.

mod columns;
mod file;
mod products;
mod writing;

use em_families::{Kind, Model};
use serde_json::{Value, json};

/// Two columns of one family, in component `j` of two.
fn part(kind: Kind, j: usize) -> Value {
    let (at, p) = (4.0 * j as f64, 0.2 + 0.5 * j as f64);
    match kind {
        Kind::Gaussian => json!({"mean": [at, 1.0], "covariance": [[1.0, p], [p, 2.0]]}),
        Kind::StudentT => json!({"mean": [at, -at], "scale": [1.0, 0.5], "df": 4.0}),
        Kind::Poisson => json!({"rate": [1.0 + at, 3.0]}),
        Kind::Bernoulli | Kind::Binomial => json!({"p": [p, 1.0 - p]}),
        Kind::Categorical => json!({"p": [[p, 1.0 - p], [0.1, p, 0.9 - p]]}),
        Kind::NegativeBinomial => json!({"mean": [1.0 + at, 9.0], "size": [2.0, 4.0]}),
        Kind::Multinomial => json!({"p": [p, 1.0 - p]}),
        Kind::Beta => json!({"alpha": [1.0 + at, 3.0], "beta": [2.0, 2.0]}),
        Kind::VonMises => json!({"mean": [at - 2.0, 0.0], "concentration": [2.0, p]}),
        Kind::Exponential => json!({"rate": [1.0 + at, p]}),
        Kind::Gamma => json!({"shape": [1.0 + at, 3.0], "rate": [p, 2.0]}),
        Kind::Weibull => json!({"shape": [1.0 + at, 3.0], "scale": [p, 2.0]}),
        Kind::LogNormal => json!({"log_mean": [at, 0.0], "log_sd": [p, 0.5]}),
        other => panic!("{other} needs a component here"),
    }
}

/// A model file as a person would type it, with two columns of each of `kinds`.
fn typed(kinds: &[Kind]) -> Value {
    let columns: Vec<String> =
        kinds.iter().flat_map(|kind| [1, 2].map(|at| format!("{kind} {at}"))).collect();
    let mut file = json!({"format": 1, "family": "mixed", "columns": columns, "weights": [0.4, 0.6]});
    if let &[kind] = kinds {
        (file["family"], file["components"]) = (json!(kind.name()), json!([part(kind, 0), part(kind, 1)]));
    } else {
        let component = |j| kinds.iter().map(|&kind| (kind.name(), part(kind, j))).collect::<Value>();
        file["families"] = kinds.iter().flat_map(|kind| [kind.name(); 2]).collect();
        file["components"] = json!([component(0), component(1)]);
    }
    if kinds.contains(&Kind::Binomial) || kinds == [Kind::Multinomial] {
        file["trials"] = json!(8);
    }
    file
}

/// Every family but the multinomial, whose columns cannot be taken apart.
fn separable() -> Vec<Kind> {
    Kind::ALL.iter().copied().filter(|&kind| kind != Kind::Multinomial).collect()
}

fn read(file: &Value) -> em_core::Result<Model> {
    Model::from_json(&file.to_string())
}
