//! `em score`: the likelihood of data, and how often a model's classes are the true ones.

use anyhow::{Result, anyhow, ensure};
use em_core::{Dataset, Statistics, Summary};
use em_families::{Confusion, Role, Schema};

use super::stretch::Stretch;
use crate::data::Input;
use crate::{args, output, report};

pub fn score(args: &args::Score) -> Result<()> {
    let inputs = Input::all(&args.data, &args.reading.options())?;
    let model = args.saved.load(&inputs, None)?;
    let mut schema = Schema::of(&model);
    let is_in_all =
        |name: &&String| inputs.iter().all(|input| input.open().is_ok_and(|own| own.find(name).is_ok()));
    if let Some(name) = args.labels.as_ref().or(model.label_column.as_ref().filter(is_in_all)) {
        schema.add_labels(name, None);
    }
    if let Some(name) = &args.weights {
        schema.add_weights(name, args.relative_weights);
    }
    let (mut summary, mut statistics, named) = (Summary::default(), Statistics::default(), schema.clone());
    let (mut confusion, open) = (Confusion::default(), |input: &Input| Ok((input.open()?, None)));
    Stretch::each(&model, &mut schema, &inputs, open, |mut stretch| {
        // The likelihood is that of the rows alone.
        let truth = stretch.cells.labels.take();
        let rows = stretch.placed(Dataset::new(stretch.cells.rows()), &named, 0)?;
        if rows.n_rows() > 0 {
            let part = stretch.placed(model.mixture.expect(&rows), &named, 0)?;
            statistics = std::mem::take(&mut statistics).merge(&part);
            summary = std::mem::take(&mut summary).merge(Summary::of(&rows, 0));
        }
        truth.map_or(Ok(()), |truth| stretch.placed(confusion.add(&model, &rows, &truth), &named, 0))
    })?;
    ensure!(summary.rows > 0, "there is nothing to score; give at least one row with a weight above 0");
    let total = model.mixture.score_parts(&summary, statistics).map_err(|error| anyhow!("{error}"))?;
    let confusion =
        schema.with_role(Role::Labels).and_then(|truth| confusion.named(&model, truth, summary.unit()));
    let notices: Vec<String> = schema.unseen().collect();
    notices.iter().for_each(|notice| output::notice(notice));
    output::print(&report::score(&total, confusion.as_ref(), &notices, args.json))
}
