//! A mixture as text.

use std::fmt;

use super::Mixture;
use crate::{MixtureComponent, Parameter};

/// A line for each term, with its weight and its parameters. A precision, as in `{:.2}`, sets the decimals.
impl<C: MixtureComponent> fmt::Display for Mixture<C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals = f.precision();
        let number = |value: f64| match decimals {
            Some(decimals) => format!("{value:.decimals$}"),
            None => format!("{:?}", format!("{value:.4e}").parse().unwrap_or(value)),
        };
        let group = |group: &[Parameter]| {
            let values = group.iter().map(|parameter| number(parameter.value)).collect::<Vec<_>>().join(", ");
            let name = group[0].name;
            if group.len() > 1 { format!(", {name} [{values}]") } else { format!(", {name} {values}") }
        };
        let line = |(j, weight): (usize, f64)| {
            let parameters = if j < self.k() { self.parameters_of(j) } else { Vec::new() };
            let parameters: String = parameters.chunk_by(|a, b| a.name == b.name).map(group).collect();
            let name =
                self.extra_term().filter(|_| j == self.k()).map_or_else(|| j.to_string(), String::from);
            format!("{name}: weight {}{parameters}", number(weight))
        };
        f.write_str(&self.term_weights().enumerate().map(line).collect::<Vec<_>>().join("\n"))
    }
}
