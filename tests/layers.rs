//! Imports point one way: down the table in `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 9] = [
    "cli", "report", "format", "ops", "engine", "kernel", "os", "layout", "dtype",
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                sources(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn no_layer_names_one_above_it() {
    for (depth, layer) in LAYERS.iter().enumerate() {
        for path in sources(
            &Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("src")
                .join(layer),
        ) {
            let text = fs::read_to_string(&path).unwrap();
            let above = LAYERS[..depth]
                .iter()
                .find(|above| text.contains(&format!("crate::{above}")));
            assert_eq!(above, None, "{}", path.display());
        }
    }
}
