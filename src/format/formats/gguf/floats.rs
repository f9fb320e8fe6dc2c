//! The matrices that llama.cpp computes with only as floats, which must not be quantised.

/// Parts of their GGUF names.
const NEEDED_AS_FLOATS: [&str; 12] = [
    "_norm.weight",
    "altup",
    "attn_rel_b.weight",
    "engram_gate.weight",
    "ffn_gate_inp.weight",
    "laurel",
    "per_layer_model_proj",
    "position_embd.weight",
    "shortconv.conv.weight",
    "ssm_conv1d",
    "time_mix_first.weight",
    "token_types.weight",
];

/// What those of RWKV have between `time_mix_` and `.weight`.
const RWKV_FLOATS: [&str; 14] = [
    "w0",
    "w1",
    "w2",
    "v0",
    "v1",
    "v2",
    "a0",
    "a1",
    "a2",
    "g1",
    "g2",
    "decay_w1",
    "decay_w2",
    "lerp_fused",
];

/// Whether llama.cpp takes the tensor of this GGUF name only as floats.
pub fn is_needed_as_floats(name: &str) -> bool {
    let mixing = name
        .split_once("time_mix_")
        .and_then(|it| it.1.strip_suffix(".weight"));
    NEEDED_AS_FLOATS.iter().any(|it| name.contains(it))
        || mixing.is_some_and(|it| RWKV_FLOATS.contains(&it))
}
