//! Which files of a folder `diff` and `check` take.
//!
//! A pass must mean that every number was looked at. So a verdict takes whatever holds any, and a
//! file that seems to but cannot be read is taken too, to fail when its turn comes. Only a model's
//! folder is narrower, since it stands for the model.

use std::path::Path;

use super::walk::{FileKind, MODELS, is_dat, is_hidden, is_safe_to_open};
use crate::dtype::Spelling;
use crate::engine::Engine;
use crate::error::{ErrorKind, Result};
use crate::format::files::location::Location;
use crate::format::files::names::without_gz;
use crate::format::formats::json::{self, Leaves, Lines};
use crate::format::read::decode::Decoder;
use crate::format::text::Text;
use crate::format::{Collection, Contents, Format, Member, Standing};

/// How much of a text that cannot be read shows whether it was meant to hold numbers.
const HEAD_BYTES: usize = 4 << 10;

/// How the names begin of the files that Hugging Face keeps beside a model, for its tokenizer and on
/// its training.
const ACCESSORIES: [&str; 7] = [
    "tokenizer",
    "vocab.",
    "merges.",
    "added_tokens.",
    "special_tokens_map.",
    "chat_template.",
    "training_args.",
];

/// What becomes of a file.
pub enum Choice {
    LeaveOut,
    Take,
    /// Choosing took opening the file, and it holds these members.
    TakeMembers(Box<Collection>),
    /// Choosing took opening the file, and it holds one tensor.
    TakeTensor,
}

impl Choice {
    /// Takes a file that has been opened. One that could not be becomes a member that fails when it
    /// is loaded.
    pub fn of_opened(opened: Result<Contents>) -> Self {
        match opened {
            Ok(Contents::Single(_)) => Self::TakeTensor,
            Ok(Contents::Many(collection)) if collection.members.is_empty() => Self::LeaveOut,
            Ok(Contents::Many(collection)) => Self::TakeMembers(collection.into()),
            Err(why) => {
                let mut failing = Member::new(String::new(), move |_| Err(why.clone()));
                failing.standing = Standing::Unreadable;
                Self::TakeMembers(Collection::of_distinct(vec![failing]).into())
            }
        }
    }
}

/// The command that a folder is read for.
#[derive(Debug, Clone)]
pub enum Judge {
    /// Whether a condition bears on the values, and not only on shape and dtype.
    Check { reads_values: bool },
    /// With the other side of the comparison, unless that is the result of a step.
    Diff(Option<Location>),
}

/// Chooses among the files of one folder.
pub struct Chooser<'a> {
    pub engine: &'a Engine,
    pub decoder: &'a Decoder,
    pub root: &'a Location,
    pub judge: &'a Judge,
}

impl Chooser<'_> {
    /// What becomes of a file that `--include` names.
    pub fn included(&self, path: &Path) -> Choice {
        match FileKind::of(path) {
            FileKind::Json if let Some((opened, _)) = self.open_json(&self.root.below(path)) => {
                Choice::of_opened(opened)
            }
            FileKind::Picture => self.choose_picture(&self.root.below(path)),
            _ => Choice::Take,
        }
    }

    /// Takes a picture. An animation, or a file of several photographs, gives its members.
    fn choose_picture(&self, file: &Location) -> Choice {
        // An engine of its own lets the file go again, since a folder may have thousands.
        let has_members = is_safe_to_open(file)
            && matches!(
                self.decoder.open(&self.engine.scoped(), file),
                Ok(Contents::Many(_))
            );
        match has_members {
            true => Choice::of_opened(self.decoder.open(self.engine, file)),
            false => Choice::Take,
        }
    }

    /// What becomes of a file in a folder without a model.
    pub fn choose(&self, path: &Path, kind: FileKind) -> Choice {
        let (here, there) = (self.root.below(path), self.on_other_side(path));
        let opened = match kind {
            FileKind::Json => {
                let has_number = |there| self.open_json(&there).is_some_and(|it| it.1);
                let opened = self.open_json(&here);
                opened
                    .filter(|it| it.1 || there.is_some_and(has_number))
                    .map(|it| it.0)
            }
            FileKind::Text => match self.open_if_numeric(&here) {
                None if is_dat(path) => return Choice::Take,
                None if there.is_some_and(|it| self.open_if_numeric(&it).is_some()) => {
                    return Choice::Take;
                }
                opened => opened,
            },
            FileKind::Picture => return self.choose_picture(&here),
            FileKind::Other if is_hidden(path) => None,
            FileKind::Other => {
                let is_signed = |file: &Location| {
                    is_safe_to_open(file) && Decoder::has_signature(self.engine, file)
                };
                match is_signed(&here) || there.as_ref().is_some_and(is_signed) {
                    true => return Choice::Take,
                    false => None,
                }
            }
            _ => return Choice::Take,
        };
        opened.map_or(Choice::LeaveOut, Choice::of_opened)
    }

    /// What becomes of a file that lies beside a model. `diff` takes it only if the other side has
    /// it too, so that the folder matches a file of its model.
    pub fn choose_beside_model(&self, path: &Path, kind: FileKind) -> Choice {
        let name = path.to_string_lossy();
        let is_accessory = ACCESSORIES.iter().any(|start| name.starts_with(start));
        let is_lone = matches!(self.judge, Judge::Diff(_))
            && (self.on_other_side(path))
                .is_none_or(|there| !has_entry(&there) && !self.is_in_module(path));
        if is_accessory || is_lone || MODELS.contains(&&*name) {
            return Choice::LeaveOut;
        }
        let is_configuration =
            name.ends_with("config.json") || name == "config_sentence_transformers.json";
        match self.judge {
            _ if !is_configuration => self.choose(path, kind),
            Judge::Check { .. } => Choice::LeaveOut,
            Judge::Diff(_) => Choice::of_opened(self.open_settings(&self.root.below(path))),
        }
    }

    /// Whether a file lies in a further module of a sentence-transformers model, such as `2_Dense`. That
    /// is part of the model, where other folders hold checkpoints and copies.
    fn is_in_module(&self, path: &Path) -> bool {
        let name = path.to_string_lossy();
        let is_numbered = name.starts_with(|first: char| first.is_ascii_digit());
        is_numbered && name.contains('/') && has_entry(&self.root.below(Path::new("modules.json")))
    }

    fn on_other_side(&self, path: &Path) -> Option<Location> {
        match self.judge {
            Judge::Diff(Some(Location::Local(root))) if !root.is_dir() => None,
            Judge::Diff(root) => Some(root.as_ref()?.below(path)),
            Judge::Check { .. } => None,
        }
    }

    /// A model's configuration, but for the words on how it was saved. Each version of the program that
    /// saves it adds keys, so only what both sides have is compared.
    fn open_settings(&self, file: &Location) -> Result<Contents> {
        let mut leaves = Leaves::with_all_digits(&self.text(file)?, Lines::IfSeveral)?;
        leaves.drop_literals_if(is_about_saving);
        let mut collection = leaves.into_collection(None)?;
        (collection.members.iter_mut()).for_each(|member| member.standing = Standing::Incidental);
        Ok(Contents::Many(collection))
    }

    fn text(&self, file: &Location) -> Result<Text> {
        let mut bytes = file.open(self.engine)?;
        if without_gz(file.path()) != file.path() {
            bytes = bytes.gunzipped();
        }
        Text::decode(self.engine, &file.label(), bytes)
    }

    /// What a JSON file holds, and whether there is or may be a number among it.
    fn open_json(&self, file: &Location) -> Option<(Result<Contents>, bool)> {
        let lines = match Format::of_input(without_gz(file.path())) == Some(Format::JSON) {
            true => Lines::IfSeveral,
            false => Lines::Always,
        };
        let text = match is_safe_to_open(file).then(|| self.text(file))? {
            Ok(text) => text,
            Err(error) => return Some((Err(error), has_entry(file))),
        };
        let read_as = self.decoder.options.read_as;
        let keeps_digits = matches!(self.judge, Judge::Diff(_)) && read_as.is_none();
        if !(keeps_digits && json::loses_digits(&text).unwrap_or(false))
            && let Some(tensor) = json::sole_tensor(self.engine, &text, lines, read_as)
        {
            return Some((Ok(tensor), true));
        }
        let leaves = match keeps_digits {
            true => Leaves::with_all_digits(&text, lines),
            false => Leaves::of(&text, lines),
        };
        Some(match leaves {
            Ok(mut leaves) => {
                let has_number = leaves.has_number();
                if matches!(self.judge, Judge::Check { .. }) {
                    leaves.take_nulls_for_nan(self.engine);
                    leaves.drop_literals_if(|_| true);
                }
                (
                    leaves.into_collection(read_as).map(Contents::Many),
                    has_number,
                )
            }
            Err(_) if Decoder::has_signature(self.engine, file) => {
                (self.decoder.open(self.engine, file), true)
            }
            // Whatever wrote it may have stopped before the numbers.
            Err(error) => (Err(error), true),
        })
    }

    /// `None` if a text is something else than numbers, such as a log.
    fn open_if_numeric(&self, file: &Location) -> Option<Result<Contents>> {
        let opened = is_safe_to_open(file).then(|| self.decoder.open(self.engine, file))?;
        let is_numeric = match &opened {
            Ok(Contents::Single(_)) => true,
            Ok(Contents::Many(_)) if Decoder::has_signature(self.engine, file) => true,
            Ok(Contents::Many(_)) => {
                let text = self
                    .text(file)
                    .and_then(|it| Leaves::of(&it, Lines::IfSeveral));
                text.is_ok_and(|leaves| leaves.has_number())
            }
            Err(error) => match error.kind() {
                ErrorKind::Io(_) | ErrorKind::Internal => true,
                ErrorKind::Missing => has_entry(file),
                _ => Decoder::has_signature(self.engine, file) || self.is_mostly_numbers(file),
            },
        };
        is_numeric.then_some(opened)
    }

    fn is_mostly_numbers(&self, file: &Location) -> bool {
        let head = self
            .text(file)
            .and_then(|it| it.bytes.read_vec(0..HEAD_BYTES));
        let head = head.unwrap_or_default();
        let words = head.split(|byte| byte.is_ascii_whitespace() || b",;|[]".contains(byte));
        let words = words.filter(|word| !word.is_empty());
        let numbers = words.clone().filter(|word| Spelling::of(word).is_some());
        2 * numbers.count() > words.count()
    }
}

/// Whether a key of a model's configuration tells where the model came from or how it was saved, and
/// not what it computes.
fn is_about_saving(path: &str) -> bool {
    const KEYS: [&str; 4] = [
        "dtype",
        "torch_dtype",
        "use_cache",
        "gradient_checkpointing",
    ];
    const ENDS: [&str; 2] = ["_version", "name_or_path"];
    let is_such = |key: &str| {
        key.starts_with('_') || KEYS.contains(&key) || ENDS.iter().any(|end| key.ends_with(end))
    };
    // Further in, as in `quantization_config`, a version names the layout of the weights.
    path == "version" || path.split('.').any(is_such)
}

/// Whether anything has that name, if only a link that leads nowhere. One that the server will not
/// tell of may exist.
fn has_entry(file: &Location) -> bool {
    match file {
        Location::Local(path) => path.symlink_metadata().is_ok(),
        Location::Remote(_) | Location::Zipped(_) => file.exists().unwrap_or(true),
    }
}
