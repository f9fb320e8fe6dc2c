//! A LoRA as PEFT saves it, and its merging into a model.
//!
//! Each tensor of the adapter is a *part*, named after the module that it adapts. Every part is given
//! its place among the model's members, and its shape is checked, before any value is read.

use std::collections::HashMap;

use super::adapter_config::AdapterConfig;
use super::folder::ModelFolder;
use super::ties::{self, HEAD};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::files::location::{Location, Probing};
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::graph::Tensor;
use crate::labels::Effect;
use crate::ops::cast::checked;
use crate::ops::weights::{LowRankUpdate, OutputAxis, add_scaled};
use crate::os::Buffer;
use crate::phrases::{did_you_mean, listed, shown, some_of};
use crate::storage::Part;

const CONFIG: &str = "adapter_config.json";
const WEIGHTS: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];
const LONGEST_CONFIG: usize = 4 << 20;
/// What PEFT's wrappers put before the name of every part.
const WRAPPERS: &str = "base_model.model.";

/// What the wrapper of a module in `modules_to_save` calls the module that it replaces, and its own copy.
const WRAPPED_MODULES: [&str; 3] = [
    ".original_module.",
    ".modules_to_save.default.",
    ".modules_to_save.",
];

/// What a part is to the member that it is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PartRole {
    Down,
    Up,
    EmbeddingDown,
    EmbeddingUp,
    Magnitudes,
    /// Added to a bias, with the scale of the module's update.
    Bias,
    /// Takes the member's place.
    Replacement,
}

/// How a part's name ends, its role, and the parameter of the module that it is for.
#[rustfmt::skip]
const ENDINGS: [(&str, PartRole, &str); 9] = [
    (".lora_A.weight", PartRole::Down, "weight"),
    (".lora_B.weight", PartRole::Up, "weight"),
    (".lora_embedding_A", PartRole::EmbeddingDown, "weight"),
    (".lora_embedding_B", PartRole::EmbeddingUp, "weight"),
    (".lora_magnitude_vector", PartRole::Magnitudes, "weight"),
    (".lora_magnitude_vector.weight", PartRole::Magnitudes, "weight"),
    (".lora_B.bias", PartRole::Bias, "bias"),
    (".base_layer.weight", PartRole::Replacement, "weight"),
    (".base_layer.bias", PartRole::Replacement, "bias"),
];

/// An adapter whose headers have been read.
pub struct Adapter {
    label: String,
    config: AdapterConfig,
    parts: Collection,
}

/// All that an adapter has for one member of a model.
#[derive(Clone)]
struct Patch {
    /// As the adapter and its settings call the module.
    module: String,
    /// The part in each role, by the role's number.
    parts: [Option<Member>; PartRole::Replacement as usize + 1],
    /// How the module's weights lie if it is a linear layer, and they are square.
    square_layout: OutputAxis,
}

impl Patch {
    fn part(&self, role: PartRole) -> Option<&Member> {
        self.parts[role as usize].as_ref()
    }

    fn slot(&mut self, role: PartRole) -> &mut Option<Member> {
        &mut self.parts[role as usize]
    }
}

/// The patches of each member that has any, in the order in which they apply, by the member's name.
type Patches = HashMap<String, Vec<Patch>>;

impl Adapter {
    /// Opens an adapter's folder, or its file of weights. `open` reads a file.
    pub fn open(place: &Location, open: impl Fn(&Location) -> Result<Contents>) -> Result<Self> {
        let is_file = match place {
            Location::Local(path) => !path.metadata().about(place.label())?.is_dir(),
            _ => place
                .path()
                .extension()
                .is_some_and(|it| it == "safetensors" || it == "bin"),
        };
        let folder = if is_file {
            place.folder()
        } else {
            place.clone()
        };
        let (file, mut text) = (folder.below(CONFIG), Buffer::default());
        if !file.read(
            Part::Whole {
                most: LONGEST_CONFIG,
            },
            &mut text,
        )? {
            fail!(
                Missing,
                "{} has no {CONFIG}, which says how an adapter is merged",
                folder.label()
            );
        }
        let config =
            AdapterConfig::parse(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text));
        let (config, mut probing) = (config.about(file.label())?, Probing::default());
        let mut weights = is_file.then(|| place.clone());
        for file in WEIGHTS.map(|name| folder.below(name)) {
            if weights.is_none() && probing.past_refusal(&folder, file.look())?.is_some() {
                weights = Some(file);
            }
        }
        let Some(weights) = weights else {
            probing.finish()?;
            fail!(Missing, "{} has no {}", folder.label(), WEIGHTS[0]);
        };
        match open(&weights)? {
            Contents::Many(parts) if !parts.members.is_empty() => Ok(Self {
                label: place.label(),
                config,
                parts,
            }),
            _ => fail!(Missing, "{} holds no parts of an adapter", weights.label()),
        }
    }

    /// Whether a part is a second entry for a parameter of a copied module, as `bias="all"` saves them. PEFT
    /// merges only the entry that has the parameter's own name.
    fn is_superseded(&self, part: &str) -> bool {
        let has_plain_twin = |inner: &&str| {
            part.contains(inner) && self.parts.find(&part.replacen(inner, ".", 1)).is_some()
        };
        WRAPPED_MODULES.iter().any(has_plain_twin)
    }

    /// One patch for each member that the adapter has parts for.
    fn patches(&self, engine: &Engine, model: &Collection, label: &str) -> Result<Patches> {
        let (mut patches, places) = (Patches::new(), ModelMembers::of(model));
        for part in self
            .parts
            .members
            .iter()
            .filter(|it| !self.is_superseded(&it.name))
        {
            let name = part.name.strip_prefix(WRAPPERS).unwrap_or(&part.name);
            let known = ENDINGS.iter().find_map(|&(ending, role, parameter)| {
                let module = name.strip_suffix(ending)?;
                Some((module, role, format!("{module}.{parameter}")))
            });
            let (module, role, wanted) =
                known.unwrap_or((name, PartRole::Replacement, name.into()));
            let subject = member_label(&self.label, &part.name);
            let Some(member) = places.find(&wanted) else {
                let advice = did_you_mean(&wanted, model.members.iter().map(|it| it.name.as_str()));
                fail!(
                    Missing,
                    "{subject} finds no place: {label} has no '{}'{advice}",
                    shown(&wanted)
                );
            };
            let empty = || Patch {
                module: module.into(),
                parts: Default::default(),
                square_layout: match self.config.fan_in_fan_out {
                    true => OutputAxis::Second,
                    false => OutputAxis::First,
                },
            };
            let patch = &mut patches
                .entry(member.name.clone())
                .or_insert_with(|| vec![empty()])[0];
            if role == PartRole::Down {
                patch.square_layout = places
                    .layout_beside(engine, &member.name)
                    .unwrap_or(patch.square_layout);
            }
            if role != PartRole::Replacement {
                patch.module = module.into();
            }
            if let Some(other) = patch.slot(role).replace(part.clone()) {
                fail!(
                    "{subject} and '{}' are both for '{}'",
                    shown(&other.name),
                    shown(&member.name)
                );
            }
        }
        Ok(patches)
    }

    /// Gives the patches for some members that are one tensor to all of them, but for a member that the
    /// adapter has trained a copy of. Says whether there is such a member.
    fn share_out(&self, tied: &[String], patches: &mut Patches) -> Result<bool> {
        if self.config.keeps_ties && tied.iter().any(|name| patches.contains_key(name)) {
            fail!(
                Unsupported,
                "{}: it sets ensure_weight_tying for {}, which tensor does not follow",
                self.label,
                some_of(tied)
            );
        }
        let is_copy = |name: &&String| patches.contains_key(*name) && self.config.is_of_copy(name);
        let (copies, sharers): (Vec<_>, Vec<_>) = tied.iter().partition(is_copy);
        let own = sharers
            .iter()
            .filter_map(|&name| patches.remove(name))
            .flatten();
        // PEFT loads all saved weights before it merges, and comes to the embedding before the head.
        let (linear, mut shared): (Vec<_>, Vec<_>) =
            own.partition(|patch| patch.part(PartRole::Down).is_some());
        shared.extend(linear);
        let saved = shared
            .iter_mut()
            .filter_map(|patch| patch.slot(PartRole::Replacement).take())
            .last();
        if let Some(saved) = saved {
            *shared[0].slot(PartRole::Replacement) = Some(saved);
        }
        if !shared.is_empty() {
            patches.extend(
                sharers
                    .into_iter()
                    .map(|name| (name.clone(), shared.clone())),
            );
        }
        Ok(!copies.is_empty())
    }

    /// Has the model's members changed as PEFT's `merge_and_unload` would, with each update times `strength`.
    /// `folder` is where the model came from, and `label` its name for messages.
    pub fn merge_into(
        self,
        engine: &Engine,
        model: &mut Collection,
        folder: Option<&ModelFolder>,
        label: String,
        strength: f64,
    ) -> Result<()> {
        let config = folder.map(ModelFolder::config).transpose()?.flatten();
        let embedding = config.and_then(|it| ties::embedding_as_head(model, &it).cloned());
        let unstored_head = embedding.clone().filter(|_| model.find(HEAD).is_none());
        if let Some(head) = &unstored_head {
            let (head, mut members) = (head.clone(), model.members.clone());
            members.push(Member::new(HEAD.into(), move |engine| head.load(engine)));
            *model = model.with_members(&label, members)?;
        }
        let mut patches = self.patches(engine, model, &label)?;
        let mut is_head_untied = false;
        for tied in ties::groups(engine, model, embedding.as_ref().map(|it| &*it.name)) {
            is_head_untied |=
                self.share_out(&tied, &mut patches)? && tied.iter().any(|it| it == HEAD);
        }
        if is_head_untied {
            engine.note(format!(
                "lora: {HEAD} is no longer tied to the embedding, so the result needs tie_word_embeddings to be false"
            ));
            folder.inspect(|it| it.is_head_untied.set(true));
        } else if unstored_head.is_some() {
            model.retain(|member| member.name != HEAD);
        }
        let patched = Vec::from_iter(
            model
                .members
                .iter()
                .map(|it| patches.contains_key(&it.name)),
        );
        model.change_each(move |engine, name, entry| {
            let Some(patches) = patches.get(name) else {
                return Ok(entry);
            };
            let (subject, array) = (
                format!("lora: {}", member_label(&label, name)),
                entry.array()?,
            );
            let apply =
                |weights: Tensor, patch| self.patched(engine, &subject, patch, &weights, strength);
            let merged = patches.iter().try_fold(array.tensor.clone(), apply);
            array
                .with_values(engine, Effect::Preserves, merged.about(&subject)?)
                .map(Entry::Array)
        });
        // Loading builds each formula, which checks its shapes.
        let members = model.members.iter().zip(patched);
        members
            .filter(|it| it.1)
            .try_for_each(|(member, _)| member.load(&engine.scoped()).map(drop))
    }

    fn patched(
        &self,
        engine: &Engine,
        subject: &str,
        patch: &Patch,
        weights: &Tensor,
        strength: f64,
    ) -> Result<Tensor> {
        use PartRole::*;
        let part = |role| {
            let array = patch.part(role).map(|it| it.array(engine)).transpose();
            array.map(|it| Some(it?.tensor))
        };
        let misfit = |shape: &[usize]| {
            error!(
                "it has the shape {}, but the adapter is for {}",
                listed(weights.shape()),
                listed(shape)
            )
        };
        let fitting = |part: Tensor| match part.shape() == weights.shape() {
            true => Ok(part),
            false => Err(misfit(part.shape())),
        };
        let weights = match part(Replacement)? {
            Some(other) => checked(subject, &fitting(other)?, weights.dtype()),
            None => weights.clone(),
        };
        let scale = |down: &[usize]| {
            let scale = self
                .config
                .scale(&patch.module, down.first().copied().unwrap_or(0));
            scale.map(|it| it * strength)
        };
        if let (Some(bias), Some(member)) = (part(Bias)?, patch.part(Bias)) {
            let name = member.name.replace(".lora_B.bias", ".lora_A.weight");
            let down = self
                .parts
                .member(&self.label, &name)?
                .load(&engine.scoped())?;
            return add_scaled(
                engine,
                subject,
                &weights,
                &fitting(bias)?,
                scale(down.shape())?,
            );
        }
        let magnitudes = part(Magnitudes)?;
        let (down, up, output_axis) = match [
            part(Down)?,
            part(Up)?,
            part(EmbeddingDown)?,
            part(EmbeddingUp)?,
        ] {
            [None, None, None, None] if magnitudes.is_none() => return Ok(weights),
            [None, None, Some(down), Some(up)] => (down, up, OutputAxis::Second),
            [Some(down), Some(up), None, None] => {
                let output_axis = match *weights.shape() {
                    [rows, columns] if rows == columns => patch.square_layout,
                    [rows, _]
                        if up.shape().first() != Some(&rows)
                            && down.shape().last() == Some(&rows) =>
                    {
                        OutputAxis::Second
                    }
                    _ => OutputAxis::First,
                };
                (down, up, output_axis)
            }
            _ => fail!(
                Damaged,
                "the adapter does not have both of its factors, A and B"
            ),
        };
        match (self.config.has_magnitudes, &magnitudes) {
            (true, None) => fail!(
                Damaged,
                "the adapter sets use_dora, but has no magnitudes for it"
            ),
            (false, Some(_)) => fail!(
                Damaged,
                "the adapter has magnitudes for it, but does not set use_dora"
            ),
            _ => {}
        }
        let update = LowRankUpdate {
            scale: scale(down.shape())?,
            down,
            up,
            magnitudes,
            output_axis,
        };
        match update.shape()? {
            shape if shape == weights.shape() => update.merged_into(engine, subject, &weights),
            shape => Err(misfit(&shape)),
        }
    }
}

/// The members of a model, as the parts of an adapter look for them.
struct ModelMembers<'a> {
    model: &'a Collection,
    /// By their names after the first dot.
    by_rest: HashMap<&'a str, Vec<&'a Member>>,
    /// The weights of layers, by the module that holds those layers.
    by_parent: HashMap<&'a str, Vec<&'a Member>>,
}

/// `h.0.attn` for `h.0.attn.c_proj.weight`.
fn parent_of(weights: &str) -> Option<&str> {
    Some(weights.strip_suffix(".weight")?.rsplit_once('.')?.0)
}

impl<'a> ModelMembers<'a> {
    fn of(model: &'a Collection) -> Self {
        let grouped = |key: fn(&str) -> Option<&str>| {
            let mut groups = HashMap::<_, Vec<_>>::new();
            for member in &model.members {
                key(&member.name)
                    .into_iter()
                    .for_each(|key| groups.entry(key).or_default().push(member));
            }
            groups
        };
        Self {
            model,
            by_rest: grouped(|name| Some(name.split_once('.')?.1)),
            by_parent: grouped(parent_of),
        }
    }

    /// As transformers does, this adds or drops the prefix, such as `transformer.`, that a model with a head has.
    fn find(&self, name: &str) -> Option<&'a Member> {
        let without_prefix = || {
            let (prefix, rest) = name.split_once('.')?;
            let is_in_use = |it: &Member| it.name.split('.').next() == Some(prefix);
            self.model
                .find(rest)
                .filter(|_| !self.model.members.iter().any(is_in_use))
        };
        let with_prefix = || match self.by_rest.get(name)?[..] {
            [only] => Some(only),
            _ => None,
        };
        self.model
            .find(name)
            .or_else(without_prefix)
            .or_else(with_prefix)
    }

    /// How the linear layers beside some weights lie, as far as their biases show. PEFT goes by each layer's
    /// class, and its setting records only the last that it met.
    fn layout_beside(&self, engine: &Engine, weights: &str) -> Option<OutputAxis> {
        let shape_of = |member: &Member| Some(member.load(&engine.scoped()).ok()?.shape().to_vec());
        self.by_parent
            .get(parent_of(weights)?)?
            .iter()
            .find_map(|sibling| {
                let bias = self
                    .model
                    .find(&format!("{}bias", sibling.name.strip_suffix("weight")?))?;
                match (&shape_of(sibling)?[..], &shape_of(bias)?[..]) {
                    ([rows, columns], _) if rows == columns => None,
                    ([rows, _], [outputs]) if rows == outputs => Some(OutputAxis::First),
                    ([_, columns], [outputs]) if columns == outputs => Some(OutputAxis::Second),
                    _ => None,
                }
            })
    }
}
