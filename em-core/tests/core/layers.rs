//! The modules use each other in one direction.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom, as `docs/design.md` has them.
const LAYERS: [&str; 25] = [
    "erased",
    "error",
    "random",
    "special",
    "simd",
    "data",
    "matching",
    "kmeans",
    "pass",
    "levels",
    "component",
    "kernel",
    "linear",
    "family",
    "product",
    "kinds",
    "univariate",
    "mixture",
    "source",
    "settings",
    "problem",
    "driver",
    "search",
    "fit",
    "inference",
];

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The names that each mention of `prefix` in the code of `file` reaches: the next, or all in braces.
fn names_after(prefix: &str, file: &Path) -> Vec<Vec<String>> {
    let text = fs::read_to_string(file).unwrap();
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let names = |rest: &str| {
        let words = rest.split(';').next().unwrap().split(|c: char| !c.is_alphanumeric() && c != '_');
        words
            .filter(|word| !word.is_empty())
            .map(String::from)
            .take(if prefix == "crate::" && !rest.starts_with('{') { 1 } else { usize::MAX })
            .collect()
    };
    code.split(prefix).skip(1).map(names).collect()
}

#[test]
fn each_module_uses_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // Each begins with a module, and has the names that the crate's root takes from it.
    let mut exports = names_after("pub use ", &root.join("lib.rs"));
    exports.push(["simd", "vectorized", "for_tiles"].map(String::from).into());
    let height = |name: &str| {
        let export = exports.iter().find(|names| names.iter().any(|own| own == name));
        let module = export.map_or(name, |names| &names[0]);
        LAYERS.iter().position(|&layer| layer == module).unwrap_or_else(|| panic!("{name} has no layer"))
    };
    for file in files(root.clone()) {
        let module = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = module.trim_end_matches(".rs");
        if !["lib", "conformance"].contains(&module) {
            for name in names_after("crate::", &file).concat() {
                assert!(height(&name) <= height(module), "{} uses {name}", file.display());
            }
        }
    }
}
