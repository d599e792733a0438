//! Results go to standard output or to whole files; notices and errors go to standard error.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use console::style;
use em_families::files::{check_writable, same_file, write_atomically};
use em_table::printable;
use same_file::Handle;

/// Prints a result. Unlike `print!`, it survives a closed pipe.
pub fn print(text: &str) -> Result<()> {
    write(None, |out| Ok(out.write_all(text.as_bytes())?))
}

/// Indented JSON with no control codes in its text. JSON itself escapes only those below a space.
pub fn json(value: &serde_json::Value) -> String {
    let mut text = String::new();
    for c in format!("{value:#}\n").chars() {
        if c.is_control() && c > ' ' { text += &format!("\\u{:04x}", u32::from(c)) } else { text.push(c) }
    }
    text
}

pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    write(Some(path), |out| Ok(out.write_all(bytes)?))
}

/// Fills a file, which stays as it was unless `fill` succeeds, or else standard output.
pub fn write(path: Option<&Path>, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(path) = path.filter(|&path| path != "-" && path != "/dev/stdout") else {
        let mut out = io::stdout().lock();
        return fill(&mut out).and_then(|()| Ok(out.flush()?));
    };
    write_atomically(path, fill).map_err(|error| match error.downcast::<io::Error>() {
        Ok(error) => anyhow!("cannot write {}: {error}", path.display()),
        Err(other) => other,
    })
}

/// Refuses, before any work, outputs that have nowhere to go or would replace an input or each other.
pub fn check_paths<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    inputs: impl IntoIterator<Item = &'a PathBuf> + Clone,
) -> Result<()> {
    let mut taken = Vec::new();
    for path in outputs.into_iter().filter(|&path| path != "-") {
        let name = path.display();
        ensure!(
            !inputs.clone().into_iter().any(|input| same_file(input, path)),
            "{name} is an input and would be overwritten; choose another name for the output"
        );
        ensure!(!path.is_dir(), "{name} is a folder; give the name of a file");
        check_writable(path).map_err(|error| anyhow!("cannot write {name}: {error}"))?;
        let folder = std::path::absolute(path)?.parent().and_then(|folder| folder.canonicalize().ok());
        let Some(folder) = folder else { bail!("cannot write {name}: its folder does not exist; create it") };
        let place = path.canonicalize().unwrap_or_else(|_| folder.join(path.file_name().unwrap_or_default()));
        ensure!(!taken.contains(&place), "{name} is given for two outputs; give each its own file");
        taken.push(place);
    }
    Ok(())
}

/// Whether results and notices reach the same reader.
pub fn streams_are_one() -> bool {
    Handle::stdout().is_ok_and(|out| Handle::stderr().is_ok_and(|errors| out == errors))
}

pub fn notice(text: &str) {
    tell(style("note:").yellow(), text);
}

pub fn error(text: &str) {
    tell(style("error:").red(), text);
}

fn tell(label: console::StyledObject<&str>, text: &str) {
    // If standard error is closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{} {}", label.bold().for_stderr(), printable(text));
}
