//! From one model's folder to another: what must lie beside the new weights for transformers to load them.
//!
//! These *side files* are the configuration and the tokenizer. They are known by their names, so nothing
//! that a hub or a file says becomes a path. They appear together with the weights, and never take the
//! place of a file that is there, but for what `config.json` says of the dtype and of the head.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::ties;
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result};
use crate::format::files::location::{Location, Probing};
use crate::format::output::file_set::{Companion, CompanionBytes};
use crate::format::{Entry, Member};
use crate::labels::Array;
use crate::ops::elementwise::{Comparison, reinterpret};
use crate::ops::formula::Formula;
use crate::ops::reduce::{Reduction, reduce};
use crate::os::Buffer;
use crate::phrases::shown;
use crate::storage::Part;

/// What the weights are called in a folder that gets side files.
pub const WEIGHTS: &str = "model.safetensors";

const CONFIG: &str = "config.json";
const LONGEST_CONFIG: usize = 64 << 20;

/// The side files that are asked for by name where a folder cannot be listed.
const USUAL_FILES: [&str; 20] = [
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "merges.txt",
    "normalizer.json",
    "preprocessor_config.json",
    "processor_config.json",
    "sentencepiece.bpe.model",
    "source.spm",
    "special_tokens_map.json",
    "spiece.model",
    "spm.model",
    "target.spm",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "video_preprocessor_config.json",
    "vocab.json",
    "vocab.txt",
];

/// How the names of further side files end. A model may bring its own code.
const ENDINGS: [&str; 5] = ["_config.json", ".tiktoken", ".model", ".codes", ".py"];

/// How the paths of other copies of the weights begin.
const OTHER_WEIGHTS: [&str; 7] = [
    "model.",
    "model-",
    "pytorch_model",
    "tf_model",
    "flax_model",
    "rust_model",
    "onnx/",
];

/// The dtypes that transformers loads a model in.
const LOADED_DTYPES: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// A folder whose model is an input.
pub struct ModelFolder {
    root: Location,
    /// The side files that it may have, other than `config.json`.
    candidates: Vec<PathBuf>,
    /// Its members as they are stored, if their format can tie some together.
    tieable: Vec<Member>,
    /// Whether an adapter has parted the head from the embedding.
    pub(super) is_head_untied: Cell<bool>,
}

fn is_side_file(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let is_known = USUAL_FILES.contains(&&*name) || ENDINGS.iter().any(|it| name.ends_with(it));
    // transformers takes any folder that has `adapter_config.json` for an adapter.
    is_known && !name.contains('/') && !name.starts_with('.') && name != "adapter_config.json"
}

/// Whether a file is an expected part of a model's folder, so that nobody needs to hear that it is no member.
pub fn goes_without_saying(path: &Path) -> bool {
    let name = path.to_string_lossy();
    name == CONFIG || is_side_file(path) || OTHER_WEIGHTS.iter().any(|it| name.starts_with(it))
}

fn read_config(folder: &Location) -> Result<Option<String>> {
    let (file, mut bytes) = (folder.below(CONFIG), Buffer::default());
    let seen = file.read_seen(
        Part::Whole {
            most: LONGEST_CONFIG,
        },
        &mut bytes,
    );
    match Probing::default().past_refusal(folder, seen)? {
        Some(_) => Ok(Some(
            std::io::read_to_string(&bytes[..]).about(file.label())?,
        )),
        None => Ok(None),
    }
}

/// A configuration with its dtypes made true of weights that have so many values in each dtype. Only those
/// words change, since Python writes JSON that other parsers refuse, and would spell numbers otherwise.
fn with_true_dtype(config: &str, values: &[(DType, usize)]) -> String {
    let setting =
        Regex::new(r#"("(?:torch_)?dtype"\s*:\s*")(b?float(?:16|32|64))""#).expect("it is valid");
    let present = || values.iter().filter(|it| it.1 > 0);
    let Some((main, _)) = present().max_by_key(|it| it.1) else {
        return config.into();
    };
    // The parts of a model may each have a dtype of their own.
    let named = Vec::from_iter(setting.captures_iter(config).map(|it| it[2].to_owned()));
    let is_present = |name: &String| present().any(|it| it.0.name() == name);
    match named.iter().any(|it| it == main.name()) && named.iter().all(is_present) {
        true => config.into(),
        false => setting
            .replace_all(config, format!("${{1}}{main}\""))
            .into(),
    }
}

/// Whether two members that were one tensor in their file still have the same bits.
fn are_still_alike(engine: &Engine, [first, other]: [&Member; 2]) -> Result<bool> {
    let [first, other] = [first.array(engine)?, other.array(engine)?];
    let tie = |array: &Array| array.labels().encoding.tie.clone();
    if tie(&first).is_some() && tie(&first) == tie(&other) {
        return Ok(true);
    }
    let [first, other] = [first.tensor, other.tensor];
    let words = [DType::U8, DType::U16, DType::U32, DType::U64];
    let word = words
        .into_iter()
        .find(|it| it.width() == first.dtype().width());
    let Some(word) =
        word.filter(|_| first.dtype() == other.dtype() && first.shape() == other.shape())
    else {
        return Ok(false);
    };
    let equal = Formula(engine).compare(
        reinterpret(&first, word)?,
        Comparison::Eq,
        reinterpret(&other, word)?,
    )?;
    Ok(reduce(Reduction::All, &equal, None, false)?.scalars(engine)? == [Scalar::Bool(true)])
}

impl ModelFolder {
    /// `others` are the files of the folder that are no members, and `tieable` the members of a PyTorch file.
    pub fn new(root: Location, others: &[PathBuf], tieable: Vec<Member>) -> Self {
        let is_listed = matches!(root, Location::Local(_)) || root.key().is_some();
        let candidates = match is_listed {
            true => others
                .iter()
                .filter(|it| is_side_file(it))
                .cloned()
                .collect(),
            false => USUAL_FILES.map(PathBuf::from).into(),
        };
        Self {
            root,
            candidates,
            tieable,
            is_head_untied: Cell::new(false),
        }
    }

    /// The text of its `config.json`, if it has one.
    pub(super) fn config(&self) -> Result<Option<String>> {
        read_config(&self.root)
    }

    /// Whether an output is the weights of a model's folder. A bare name is so only within this folder.
    pub fn is_continued_by(&self, output: &Location) -> bool {
        let is_bare = matches!(output, Location::Local(path) if path == Path::new(WEIGHTS));
        output.path().ends_with(WEIGHTS) && (!is_bare || output.folder().id() == self.root.id())
    }

    /// Readies a result for the folder `target`: drops its tied members, and gives the files to write beside it.
    pub fn carry_over(
        &self,
        engine: &Engine,
        target: &Location,
        members: &mut Vec<Member>,
    ) -> Result<Vec<Companion>> {
        let (mut companions, own_config) = (Vec::new(), read_config(target)?);
        let config = own_config
            .clone()
            .map_or_else(|| self.config(), |it| Ok(Some(it)))?
            .map(|config| {
                if self.is_head_untied.get() {
                    ties::with_untied_head(&config)
                } else {
                    config
                }
            });
        if let Some(config) = &config {
            if ties::declared_in(config) != Some(false) {
                self.drop_tied(engine, members)?;
            }
            let mut values = LOADED_DTYPES.map(|dtype| (dtype, 0));
            for member in members.iter() {
                if let Entry::Array(Array { tensor, .. }) = member.load(&engine.scoped())? {
                    let alike = values.iter_mut().filter(|it| it.0 == tensor.dtype());
                    alike.for_each(|it| it.1 += tensor.count());
                }
            }
            let mended = with_true_dtype(config, &values);
            companions.extend((own_config.as_ref() != Some(&mended)).then(|| Companion {
                name: CONFIG.into(),
                bytes: CompanionBytes::Text(mended),
            }));
        }
        let exists = |folder: &Location, name: &Path| {
            let found = Probing::default().past_refusal(folder, folder.below(name).look());
            found.map(|it| it.is_some())
        };
        let has_own_code = config.is_some_and(|it| it.contains("\"auto_map\""));
        for name in &self.candidates {
            let is_wanted = has_own_code || name.extension().is_none_or(|it| it != "py");
            let is_link = matches!(target, Location::Local(path) if path.join(name).is_symlink());
            if is_wanted && !is_link && !exists(target, name)? && exists(&self.root, name)? {
                companions.push(Companion {
                    name: name.clone(),
                    bytes: CompanionBytes::CopyOf(self.root.below(name)),
                });
            }
        }
        Ok(companions)
    }

    /// Of members that were tied in the input, and still have the same values, keeps only the first.
    fn drop_tied(&self, engine: &Engine, members: &mut Vec<Member>) -> Result<()> {
        for member in &self.tieable {
            let name = &member.name;
            let Some(first) = ties::first_of(engine, member).filter(|first| **first != **name)
            else {
                continue;
            };
            let place = |name: &str| members.iter().position(|it| it.name == name);
            let (Some(kept), Some(copy)) = (place(&first), place(name)) else {
                continue;
            };
            if engine.reading(|| are_still_alike(engine, [&members[kept], &members[copy]]))? {
                engine.note(format!(
                    "{} is tied to {}, so only that is written",
                    shown(name),
                    shown(&first)
                ));
                members.remove(copy);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dtype_that_is_untrue_changes() {
        let config = r#"{"torch_dtype": "float32", "eps": 1e-05, "max": Infinity, "vision_config": {"dtype":"float16"}}"#;
        let mixed = [(DType::F32, 9), (DType::F16, 2)];
        assert_eq!(with_true_dtype(config, &mixed), config);
        let halved = config
            .replace("float16", "bfloat16")
            .replace("float32", "bfloat16");
        assert_eq!(
            with_true_dtype(config, &[(DType::BF16, 9), (DType::F32, 2)]),
            halved
        );
    }
}
