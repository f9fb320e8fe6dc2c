//! PEFT's `adapter_config.json`.
//!
//! PEFT gains settings with every release, and some change what merging means. So a setting is
//! either followed here, or known to concern only training, or must be switched off.

use regex_lite::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::error::{Result, error, fail};
use crate::phrases::shown;

/// The settings that bear only on training, or on which parts the adapter's file has.
const WITHOUT_EFFECT: [&str; 19] = [
    "auto_mapping",
    "base_model_name_or_path",
    "bias",
    "eva_config",
    "exclude_modules",
    "inference_mode",
    "layers_pattern",
    "layers_to_transform",
    "lora_bias",
    "lora_dropout",
    "megatron_core",
    "merge_weights",
    "peft_version",
    "qalora_group_size",
    "revision",
    "runtime_config",
    "target_modules",
    "task_type",
    "transformers_version",
];

/// The ways to begin training that leave the base model's weights as they are.
const PLAIN_STARTS: [&str; 3] = ["gaussian", "eva", "orthogonal"];

/// PEFT's default for both the rank and alpha.
const DEFAULT: f64 = 8.0;

/// What a compiled pattern may take for each byte of its text. Counted repeats, as in
/// `(a{400}){400}`, would otherwise make megabytes of each.
const MOST_PATTERN_GROWTH: usize = 256;

#[derive(Deserialize)]
struct WrittenSettings {
    peft_type: Option<String>,
    r: Option<f64>,
    lora_alpha: Option<f64>,
    rank_pattern: Option<Map<String, Json>>,
    alpha_pattern: Option<Map<String, Json>>,
    use_rslora: Option<bool>,
    use_dora: Option<bool>,
    fan_in_fan_out: Option<bool>,
    init_lora_weights: Option<Json>,
    modules_to_save: Option<Vec<String>>,
    ensure_weight_tying: Option<bool>,
    #[serde(flatten)]
    others: Map<String, Json>,
}

/// A number that some modules have another value of.
struct PerModule {
    usual: f64,
    /// The first pattern that fits a module's name gives its value.
    exceptions: Vec<(Regex, f64)>,
}

impl PerModule {
    fn new(usual: Option<f64>, patterns: Option<Map<String, Json>>) -> Result<Self> {
        let exception = |(pattern, value): (String, Json)| {
            let whole = format!(r"^(.*\.)?({pattern})$");
            let regex = RegexBuilder::new(&whole)
                .size_limit(MOST_PATTERN_GROWTH * whole.len())
                .build()
                .ok();
            let understood = regex.zip(value.as_f64());
            understood.ok_or_else(|| {
                error!(
                    Unsupported,
                    "the pattern '{}' or its value cannot be read",
                    shown(&pattern)
                )
            })
        };
        Ok(Self {
            usual: usual.unwrap_or(DEFAULT),
            exceptions: patterns
                .into_iter()
                .flatten()
                .map(exception)
                .collect::<Result<_>>()?,
        })
    }

    fn of(&self, module: &str) -> f64 {
        let exception = self.exceptions.iter().find(|it| it.0.is_match(module));
        exception.map_or(self.usual, |it| it.1)
    }
}

/// The settings that merging follows.
pub struct AdapterConfig {
    rank: PerModule,
    alpha: PerModule,
    /// rsLoRA, which divides by the root of the rank.
    is_rank_stabilised: bool,
    /// DoRA, which has a length for each output.
    pub has_magnitudes: bool,
    /// Whether linear layers store their weights as `[inputs, outputs]`.
    pub fan_in_fan_out: bool,
    /// How the names of the modules end that were trained whole, as copies.
    copied_modules: Vec<String>,
    /// Whether tied layers share the adapter's parts as well.
    pub keeps_ties: bool,
}

fn is_off(setting: &Json) -> bool {
    match setting {
        Json::Null | Json::Bool(false) => true,
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

impl AdapterConfig {
    /// Fails if the text asks for anything that merging does not follow.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let written: WrittenSettings = serde_json::from_slice(text)
            .map_err(|why| error!(Damaged, "{}", shown(&why.to_string())))?;
        match written.peft_type.as_deref() {
            Some("LORA") => {}
            other => fail!(
                Unsupported,
                "its peft_type is {}, and not LORA",
                shown(other.unwrap_or("missing"))
            ),
        }
        if let Some(Json::String(start)) = &written.init_lora_weights
            && !PLAIN_STARTS.contains(&&*start.to_lowercase())
        {
            fail!(
                Unsupported,
                "init_lora_weights is '{}', which may have changed the base model too; have PEFT save the adapter \
                 as a plain LoRA, with path_initial_model_for_weight_conversion",
                shown(start)
            );
        }
        let matters = |(key, value): &(&String, &Json)| {
            !is_off(value) && !WITHOUT_EFFECT.contains(&key.as_str())
        };
        if let Some((key, _)) = written.others.iter().find(matters) {
            fail!(
                Unsupported,
                "it sets {}, which may change the result, and which tensor does not follow",
                shown(key)
            );
        }
        Ok(Self {
            rank: PerModule::new(written.r, written.rank_pattern)?,
            alpha: PerModule::new(written.lora_alpha, written.alpha_pattern)?,
            is_rank_stabilised: written.use_rslora == Some(true),
            has_magnitudes: written.use_dora == Some(true),
            fan_in_fan_out: written.fan_in_fan_out == Some(true),
            copied_modules: written.modules_to_save.unwrap_or_default(),
            keeps_ties: written.ensure_weight_tying == Some(true),
        })
    }

    /// Whether a parameter belongs to a module that was trained as a copy, which is tied to nothing.
    pub fn is_of_copy(&self, parameter: &str) -> bool {
        let mut modules = parameter.match_indices('.').map(|(at, _)| &parameter[..at]);
        modules.any(|module| self.copied_modules.iter().any(|it| module.ends_with(it)))
    }

    /// What the product of a module's factors is multiplied by. Fails unless `rank`, which they have, is the module's.
    pub fn scale(&self, module: &str, rank: usize) -> Result<f64> {
        let (declared, rank) = (self.rank.of(module), rank as f64);
        if declared != rank || rank == 0.0 {
            fail!(
                "its factors have the rank {rank}, but the adapter's settings give it {declared}"
            );
        }
        Ok(self.alpha.of(module)
            / if self.is_rank_stabilised {
                rank.sqrt()
            } else {
                rank
            })
    }
}
