//! Model files on disk, and JSON that a person can read.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use em_families::{Kind, MAX_MODEL_BYTES, Model, Trials};
use serde_json::Value;

/// The width up to which a list or an object stays on one line.
const WIDTH: usize = 100;

/// Reads a model, with `trials` in place of any that it has.
pub fn load(path: &Path, trials: Option<&Trials>) -> Result<Model> {
    let model = Model::from_json_with(&read(path)?, trials.cloned())
        .map_err(|error| anyhow!("{}: {error}", path.display()))?;
    ensure!(
        trials.is_none() || model.spec.uses(Kind::Binomial),
        "--trials is for binomial counts, and {} has none; leave it out",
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

/// JSON with a line for each key and each row of a matrix, and not for each number.
pub fn readable(json: &Value) -> String {
    lay_out(json, 0) + "\n"
}

fn lay_out(json: &Value, depth: usize) -> String {
    let (open, close, items): (_, _, Vec<String>) = match json {
        Value::Array(items) => ('[', ']', items.iter().map(|item| lay_out(item, depth + 1)).collect()),
        Value::Object(entries) => {
            let entry =
                |(key, value): (&String, _)| format!("{}: {}", string(key), lay_out(value, depth + 1));
            ('{', '}', entries.iter().map(entry).collect())
        }
        Value::String(text) => return string(text),
        scalar => return scalar.to_string(),
    };
    if depth > 0
        && items.iter().map(|item| item.len() + 2).sum::<usize>() <= WIDTH
        && !items.iter().any(|item| item.contains('\n'))
    {
        return format!("{open}{}{close}", items.join(", "));
    }
    let is_flat =
        json.as_array().is_some_and(|items| !items.iter().any(|item| item.is_array() || item.is_object()));
    let longest = items.iter().map(|item| item.len() + 2).max().unwrap_or(WIDTH);
    let per_line = if is_flat { (WIDTH / longest).max(1) } else { 1 };
    let indent = "  ".repeat(depth);
    let lines: Vec<_> = items.chunks(per_line).map(|line| format!("{indent}  {}", line.join(", "))).collect();
    format!("{open}\n{}\n{indent}{close}", lines.join(",\n"))
}

/// A JSON string with no control codes. JSON itself escapes only those below a space.
fn string(text: &str) -> String {
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}
