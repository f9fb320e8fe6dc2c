//! Models and their adapters, in the folders that Hugging Face's libraries save and load.
//!
//! The weights are a collection like any other. `folder` knows what lies beside them, `adapter` what a
//! LoRA holds and where each part of it goes, and `adapter_config` the settings that came with it.
//! `ties` finds the members that are one tensor.

pub mod adapter;
mod adapter_config;
pub mod folder;
mod ties;
