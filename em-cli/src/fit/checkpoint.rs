//! Saving a fit under way, and resuming it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use em_core::{Mixture, Progress, Stage};
use em_families::report::Outcome;
use em_families::{AnyComponent, Model, Plan, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twox_hash::XxHash64;

use crate::data::Table;
use crate::{model_file, output};

/// The least time between saves.
const INTERVAL: Duration = Duration::from_secs(5);

/// The file: hashes of what the fit depends on, and its latest mixture.
#[derive(Serialize, Deserialize)]
struct File {
    data: String,
    settings: String,
    model: Value,
}

pub struct Checkpoint<'a> {
    path: &'a Path,
    plan: &'a Plan,
    file: File,
    resumed: Option<Mixture<AnyComponent>>,
    last_saved: Option<Instant>,
    has_failed: bool,
}

impl<'a> Checkpoint<'a> {
    /// Reads the checkpoint if there is one, and refuses any file that another fit wrote.
    pub fn open(path: &'a Path, plan: &'a Plan, table: &Table, is_f32: bool) -> Result<Self> {
        // All but the data that decides where a fit ends.
        let decisive = Settings { tolerance: None, max_passes: None, ..plan.settings().clone() };
        let start = decisive.start.as_ref().map(Model::to_json);
        let settings = json!([decisive, start, is_f32, table.schema.has_relative_weights]).to_string();
        let [data, settings] = [table.fingerprint()?, XxHash64::oneshot(0, settings.as_bytes())]
            .map(|hash| format!("{hash:016x}"));
        let mut resumed = None;
        if path.exists() {
            let (name, remedy) = (path.display(), "delete it to start afresh, or name another file");
            let saved: File = serde_json::from_str(&model_file::read(path)?)
                .map_err(|_| anyhow!("{name} exists and is not a checkpoint; name another file"))?;
            ensure!(saved.data == data, "{name} is a checkpoint of other data; {remedy}");
            ensure!(
                saved.settings == settings,
                "{name} is a checkpoint of a fit with other settings; {remedy}"
            );
            let model = Model::from_json(&saved.model.to_string())
                .map_err(|error| anyhow!("{name}: {error}; {remedy}"))?;
            resumed = Some(model.mixture);
        }
        let file = File { data, settings, model: Value::Null };
        Ok(Self { path, plan, file, resumed, last_saved: None, has_failed: false })
    }

    pub fn resumed(&self) -> Option<&Mixture<AnyComponent>> {
        self.resumed.as_ref()
    }

    /// Saves now and then. The search is not saved, since resuming from its middle would cut it short.
    pub fn observe(&mut self, progress: &Progress<AnyComponent>) {
        let is_due = self.last_saved.is_none_or(|last| last.elapsed() >= INTERVAL);
        if is_due && matches!(progress.stage, Stage::Iteration(_)) {
            let saved = self.save(&self.plan.model(self.plan.first().0, progress.mixture.clone()));
            // A full disk is no reason to give up the fit, but the user must hear of it while it matters.
            if let Err(error) = saved
                && !std::mem::replace(&mut self.has_failed, true)
            {
                output::notice(&format!("a checkpoint was not saved: {error}"));
            }
        }
    }

    fn save(&mut self, model: &Model) -> Result<()> {
        (self.file.model, self.last_saved) = (model.to_json(), Some(Instant::now()));
        output::save(self.path, output::json(&json!(self.file)).as_bytes())
    }

    pub fn notice(&self) -> Option<String> {
        self.resumed.as_ref().map(|_| format!("resumed from the checkpoint {}", self.path.display()))
    }

    /// Removes the file if the fit has converged, and otherwise brings it up to date.
    pub fn finish(mut self, outcome: &Outcome) -> Result<()> {
        match outcome.report.converged() {
            true if self.path.is_file() => std::fs::remove_file(self.path)
                .map_err(|error| anyhow!("cannot remove {}: {error}", self.path.display())),
            false if self.last_saved.is_some() => self.save(&outcome.model),
            _ => Ok(()),
        }
    }
}
