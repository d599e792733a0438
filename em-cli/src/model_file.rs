//! Model files on disk.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use em_families::{MAX_MODEL_BYTES, Model, Trials};

use crate::output;

/// Writes a model, with a note if its fit was cut short.
pub fn save(path: &Path, model: &Model, is_finished: bool) -> Result<()> {
    let mut json = model.to_json();
    if !is_finished {
        json["converged"] = false.into();
    }
    output::save(path, output::json(&json).as_bytes())
}

/// Reads a model, with `trials` in place of any that it has.
pub fn load(path: &Path, trials: Option<&Trials>) -> Result<Model> {
    let model = Model::from_json_with(&read(path)?, trials.cloned())
        .map_err(|error| anyhow!("{}: {error}", path.display()))?;
    ensure!(
        trials.is_none() || model.spec.takes_trials(),
        "--trials is for binomial or multinomial counts, and {} has none; leave it out",
        path.display()
    );
    Ok(model)
}

pub fn read(path: &Path) -> Result<String> {
    let (limit, mut bytes) = (MAX_MODEL_BYTES as u64, Vec::new());
    let named = |error| anyhow!("{}: {error}", path.display());
    let file = File::open(path).map_err(named)?;
    let size = file.metadata().map_err(named)?.len();
    ensure!(size <= limit, "{} is over the limit of 1 GiB for a model file", path.display());
    file.take(limit + 1).read_to_end(&mut bytes).map_err(named)?;
    String::from_utf8(bytes)
        .map_err(|_| anyhow!("{} is not a model file, which is JSON in UTF-8", path.display()))
}
