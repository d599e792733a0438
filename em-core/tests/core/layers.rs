//! The modules use each other in one direction.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom, as `docs/design.md` has them.
const LAYERS: [&str; 21] = [
    "erased",
    "error",
    "random",
    "simd",
    "data",
    "matching",
    "kmeans",
    "pass",
    "levels",
    "component",
    "kernel",
    "family",
    "product",
    "mixture",
    "source",
    "settings",
    "problem",
    "driver",
    "search",
    "fit",
    "inference",
];

/// The macros of `simd`, which lie at the crate's root.
const MACROS: [&str; 2] = ["vectorized", "for_tiles"];

fn files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn each_module_uses_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files(root.clone()) {
        let module = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = module.trim_end_matches(".rs");
        if ["lib", "conformance"].contains(&module) {
            continue;
        }
        let height = LAYERS.iter().position(|&layer| layer == module).expect("every module has a layer");
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let mut words =
                path.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            let used: Vec<&str> =
                if path.starts_with('{') { words.collect() } else { Vec::from_iter(words.next()) };
            let is_below = |name: &&str| LAYERS[..=height].contains(name) || MACROS.contains(name);
            assert!(!used.is_empty() && used.iter().all(is_below), "{} uses crate::{path}", file.display());
        }
    }
}
