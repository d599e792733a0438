//! Classes: how they were merged, how clearly they sort the rows, and how they agree with the truth.

use em_core::{Classification, Merging};
use em_families::{Crosstab, Model};

use super::layout::{Page, amount};

/// The most classes of a short report's table, and the most labels or classes of a confusion table.
const CLASSIFIED: usize = 10;
const CONFUSED: usize = 100;

pub fn mergers(page: &mut Page, merging: &Merging, clusters: usize) {
    let k = merging.mergers.len() + 1;
    let left = |count: usize| format!("{count}{}", if count == clusters { "*" } else { "" });
    let mut rows = vec![["Clusters", "entropy", "by joining", "overlap"].map(String::from).into()];
    rows.push(vec![left(k), format!("{:.1}", merging.entropy)]);
    for (count, merger) in (1..k).rev().zip(&merging.mergers) {
        let [first, second] = merger.joins;
        rows.push(vec![
            left(count),
            format!("{:.1}", merger.entropy),
            format!("{first} + {second}"),
            format!("{:.2}", merger.overlap),
        ]);
    }
    page.table(&rows);
    page.paragraph("* kept. A cluster goes by the number of its first component.");
}

pub fn classification(page: &mut Page, model: &Model, found: &Classification, long: bool) {
    let (names, table) = (model.class_names(), found.table());
    if table.len() < 2 || (table.len() > CLASSIFIED && !long) {
        return;
    }
    let header = ["Assigned to".into(), "share".into()]
        .into_iter()
        .chain(names.iter().map(|name| format!("P({name})")));
    let row = |((name, share), means): ((&String, f64), &Vec<f64>)| {
        let means = means.iter().map(|mean| format!("{mean:.3}"));
        [name.clone(), format!("{:.1}%", 100.0 * share)].into_iter().chain(means).collect()
    };
    let rows = names.iter().zip(found.shares()).zip(&table).map(row);
    page.table(&[header.collect()].into_iter().chain(rows).collect::<Vec<_>>());
}

pub fn confusion(page: &mut Page, Crosstab { error_rate, labels, classes, counts }: &Crosstab) {
    if let Some(rate) = error_rate {
        let total: f64 = counts.iter().flatten().sum();
        page.entry("Error rate", &format!("{:.2}% of {} labelled rows", 100.0 * rate, amount(total)));
    }
    if labels.len().max(classes.len()) > CONFUSED {
        return page.paragraph("Add --json for the confusion table.");
    }
    let header = ["True \\ predicted".into()].into_iter().chain(classes.iter().cloned()).collect();
    let row = |(label, counts): (&String, &Vec<f64>)| {
        [label.clone()].into_iter().chain(counts.iter().copied().map(amount)).collect()
    };
    page.table(&[header].into_iter().chain(labels.iter().zip(counts).map(row)).collect::<Vec<_>>());
}
