//! The report of `em describe`.

use em_families::Model;
use em_families::describe::Description;
use serde_json::json;

use super::layout::{Page, digits, significant};
use crate::output;

pub fn description(model: &Model, columns: &[Description], as_json: bool) -> String {
    if as_json {
        let weights: Vec<f64> = model.mixture.term_weights().collect();
        return output::json(&json!({ "weights": weights, "columns": columns }));
    }
    let mut page = Page::default();
    let weights: Vec<String> = model.mixture.term_weights().map(|weight| format!("{weight:.4}")).collect();
    page.entry("Weights", &weights.join(", "));
    for column in columns {
        let rows = rows(model, column);
        if rows.len() == 1 {
            page.entry(&column.column, "depends on the trials of a row; give --trials N");
        } else {
            page.table(&rows);
        }
    }
    if model.mixture.noise().is_some() {
        page.paragraph("Noise has no location, so this describes the components alone.");
    }
    page.into()
}

fn rows(model: &Model, own: &Description) -> Vec<Vec<String>> {
    let quantiles = own.quantiles.iter().map(|quantile| quantile.1);
    let digits = digits(quantiles.clone(), own.sd.unwrap_or(f64::NAN) / 10.0);
    let are_whole = quantiles.clone().all(|x| x.fract() == 0.0 && x.abs() < 1e13);
    let value = |x: f64| if are_whole && x.fract() == 0.0 { x.to_string() } else { significant(x, digits) };
    let term = |j: usize| {
        model.mixture.extra_term().filter(|_| j == model.mixture.k()).map_or(j.to_string(), String::from)
    };

    let mut rows = vec![(own.column.clone(), String::new())];
    rows.extend(own.levels.iter().map(|(level, p)| (format!("  {level}"), format!("{p:.4}"))));
    rows.extend(own.mean.map(|mean| ("  mean".into(), significant(mean, digits))));
    rows.extend(own.sd.map(|sd| ("  standard deviation".into(), significant(sd, 4))));
    rows.extend(own.quantiles.iter().map(|&(p, x)| (format!("  {p} quantile"), value(x))));
    for cutoff in &own.cutoffs {
        rows.push((
            format!("  component {} gives way to {} at", term(cutoff.below), term(cutoff.above)),
            value(cutoff.at),
        ));
    }
    for point in &own.points {
        rows.push((format!("  density at {}", point.at), significant(point.density, 4)));
        rows.push((format!("  cdf at {}", point.at), significant(point.cdf, 4)));
    }
    rows.into_iter().map(|(label, value)| vec![label, value]).collect()
}
