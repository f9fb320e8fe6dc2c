//! Members that transformers loads as one tensor, so that an adapter's update to one is an update to all.
//!
//! A PyTorch file shows them by their shared storage. For other formats only `config.json` says that a
//! language model's head is its embedding, and the head is then mostly not stored at all.

use indexmap::IndexMap;
use regex_lite::Regex;

use crate::engine::Engine;
use crate::format::{Collection, Member};
use crate::labels::Name;

/// The weights of a language model's head.
pub const HEAD: &str = "lm_head.weight";

/// What the architectures of transformers call the embedding of the tokens. An encoder and a decoder have
/// the first beside one of the others.
const EMBEDDINGS: [&str; 6] = [
    "shared",
    "embed_tokens",
    "wte",
    "word_embeddings",
    "embed_in",
    "tok_embeddings",
];

fn setting() -> Regex {
    Regex::new(r#"("tie_word_embeddings"\s*:\s*)(true|false)"#).expect("it is valid")
}

/// Whether a configuration ties the head to the embedding. `None` if it leaves that to the architecture.
pub fn declared_in(config: &str) -> Option<bool> {
    setting()
        .captures_iter(config)
        .map(|it| &it[2] == "true")
        .min()
}

/// The configuration, saying that the head has weights of its own.
pub fn with_untied_head(config: &str) -> String {
    match declared_in(config) {
        Some(_) => setting().replace_all(config, "${1}false").into(),
        None => {
            let comma = if config.contains('"') { "," } else { "\n" };
            config.replacen(
                '{',
                &format!("{{\n  \"tie_word_embeddings\": false{comma}"),
                1,
            )
        }
    }
}

/// The embedding that the configuration makes the head too, whether or not the model stores a head.
pub fn embedding_as_head<'a>(model: &'a Collection, config: &str) -> Option<&'a Member> {
    let has_head = ["LMHead", "ForCausalLM", "ForConditionalGeneration"]
        .iter()
        .any(|it| config.contains(it));
    let is_tied = match model.find(HEAD) {
        Some(_) => declared_in(config) == Some(true),
        None => declared_in(config) != Some(false) && has_head,
    };
    let named = |module: &&str| {
        let is_it = |member: &&Member| member.name.rsplit('.').take(2).eq(["weight", module]);
        model.members.iter().find(is_it)
    };
    EMBEDDINGS.iter().find_map(named).filter(|_| is_tied)
}

/// The name of the first member that is the same tensor as this one in its PyTorch file, which may be
/// its own. `None` for a member that is tied to no other, or that cannot be loaded.
pub fn first_of(engine: &Engine, member: &Member) -> Option<Name> {
    let entry = member.load(&engine.scoped()).ok()?;
    entry.any_array()?.labels().encoding.tie.clone()
}

/// The names of each set of members that are one tensor. `embedding` is the member that the head is tied to.
pub fn groups(engine: &Engine, model: &Collection, embedding: Option<&str>) -> Vec<Vec<String>> {
    let mut by_first = IndexMap::<Name, Vec<String>>::new();
    for member in &model.members {
        let declared = embedding.filter(|&it| member.name == it || member.name == HEAD);
        if let Some(first) = declared
            .map(Name::from)
            .or_else(|| first_of(engine, member))
        {
            by_first.entry(first).or_default().push(member.name.clone());
        }
    }
    by_first.into_values().filter(|it| it.len() > 1).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_untied_configuration_is_json() {
        for config in [
            "{}",
            "{ }\n",
            r#"{"a": 1}"#,
            r#"{"tie_word_embeddings": true}"#,
        ] {
            let untied: serde_json::Value = super::with_untied_head(config).parse().unwrap();
            assert_eq!(untied["tie_word_embeddings"], false, "{config}");
        }
    }
}
