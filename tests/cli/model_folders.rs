//! Whole jobs on models: folders that transformers loads, LoRA as PEFT merges it, and GGUF as its own library
//! writes it. `fixtures/models/folders.py` makes the inputs and the answers.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::new().with_model_folders()
}

#[test]
fn a_folder_gets_the_side_files_that_it_lacks_and_a_true_dtype() {
    let sandbox = sandbox();
    sandbox.ok("echo x > base/tf_model.h5; mkdir own; echo mine > own/vocab.json; cp -R base copy");
    sandbox
        .run("tensor cast base bf16 -o new/half/model.safetensors")
        .success()
        .stderr("");
    sandbox.prints(&[
        (
            "ls new/half | xargs",
            "config.json generation_config.json model.safetensors vocab.json",
        ),
        (
            "diff base/config.json new/half/config.json | grep '^>'; true",
            r#">   "dtype": "bfloat16","#,
        ),
        (
            "tensor convert base --shard-size 500 -o own/model.safetensors; cat own/vocab.json",
            "mine",
        ),
        ("cmp own/config.json base/config.json", ""),
        (
            "tensor cast copy f16 -o copy/model.safetensors; grep -c '\"float16' copy/config.json",
            "1",
        ),
        (
            "tensor convert base -o model.safetensors; test ! -e config.json",
            "",
        ),
    ]);
    sandbox.refuses(
        "tensor mul base 900 then cast u8 -o failed/model.safetensors",
        "does not fit",
    );
}

#[test]
fn tied_weights_are_counted_once_and_written_once_while_they_are_alike() {
    let sandbox = sandbox();
    let members = |steps: &str| {
        sandbox.ok(&format!("rm -rf out; tensor {steps} -o out/model.safetensors && tensor info out | grep -o 'out:[a-z]*' | xargs"))
    };
    assert_eq!(members("cast tied f16"), "out:twin out:wte");
    assert_eq!(
        members("mul tied 2 --only head"),
        "out:head out:twin out:wte"
    );
    assert_eq!(members("convert tied --exclude wte"), "out:head out:twin");
    sandbox.prints(&[(
        "tensor info tied | tail -n 2",
        "tied:head  float32  [3, 2]  24 B  tied to wte\n3 tensors, 12 values, 48 B",
    )]);
    sandbox.write("tied/config.json", r#"{"tie_word_embeddings": false}"#);
    assert_eq!(members("convert tied"), "out:head out:twin out:wte");
}

#[test]
fn each_adapter_merges_as_in_peft() {
    let sandbox = sandbox();
    for (base, adapter) in [
        ("base", "adapter"),
        ("base", "mixed"),
        ("base", "patterns"),
        ("plane.safetensors", "window"),
    ] {
        sandbox.ok(&format!(
            "tensor lora {base} {adapter} then diff {adapter}.safetensors --atol 1e-5"
        ));
    }
    sandbox.ok("tensor rename base '^transformer.' '' then lora adapter/adapter_model.safetensors -o bare.safetensors");
    sandbox.ok("tensor rename adapter.safetensors '^transformer.' '' then diff bare.safetensors --atol 1e-5");
    sandbox.ok("tensor lora base adapter --scale 0.5 then lora adapter --scale 0.5 then diff adapter.safetensors --atol 1e-5");
}

#[test]
fn an_update_reaches_both_a_head_and_its_embedding_and_a_trained_copy_parts_them() {
    let sandbox = sandbox();
    sandbox.ok("set -e; tensor lora headless both -o one/model.safetensors
        tensor convert both.safetensors --exclude lm_head.weight then diff one --atol 1e-5
        cmp one/config.json headless/config.json
        tensor lora headless parted -o two/model.safetensors
        tensor diff two parted.safetensors --atol 1e-5
        grep '\"tie_word_embeddings\": false' two/config.json");
}

#[test]
fn what_llama_cpp_needs_as_floats_is_not_quantised() {
    sandbox().prints(&[(
        "tensor rename f32.gguf matrix blk.0.ffn_gate_inp.weight then quantize Q8_0 -o a.gguf; tensor info a.gguf | tail -n 1",
        "2 tensors, 195 values, 780 B",
    )]);
}

#[test]
fn an_adapter_without_settings_can_be_merged_by_a_formula() {
    let parts = ["A", "B"].map(|it| format!("'lora.safetensors:base_model.model.*.lora_{it}.*'"));
    let formula = format!(
        "tensor eval 'x + (b @ a).T' gpt.safetensors a={} b={}",
        parts[0], parts[1]
    );
    let sandbox = sandbox();
    sandbox.write(
        "adapter_config.json",
        r#"{"peft_type": "LORA", "r": 2, "lora_alpha": 2}"#,
    );
    sandbox.ok(&format!("{formula} --only '*0.attn*' -o want.safetensors"));
    sandbox.ok("tensor lora gpt.safetensors lora.safetensors then diff want.safetensors");
}

#[test]
fn an_adapter_that_cannot_be_followed_writes_nothing() {
    let sandbox = sandbox();
    let out = "-o out/model.safetensors";
    sandbox.refuses(
        &format!("tensor lora base adapter --exclude '*1.attn.c_attn*' {out}"),
        "finds no place",
    );
    sandbox.refuses(
        &format!("tensor slice base :2 then lora adapter {out}"),
        "but the adapter is for",
    );
    sandbox.refuses(
        &format!("tensor cast base int8 then lora adapter {out}"),
        "it is int8",
    );
    let config = String::from_utf8(sandbox.read("adapter/adapter_config.json")).unwrap();
    for (old, new, words) in [
        (r#""r": 2"#, r#""r": 3"#, "rank 2"),
        (r#""r": 2"#, r#""r": 2, "novel": [1]"#, "it sets novel"),
        (
            r#""use_dora": false"#,
            r#""use_dora": true"#,
            "no magnitudes",
        ),
        (
            r#""init_lora_weights": true"#,
            r#""init_lora_weights": "pissa""#,
            "pissa",
        ),
        (r#""LORA""#, r#""IA3""#, "IA3"),
    ] {
        sandbox.write("adapter/adapter_config.json", config.replace(old, new));
        sandbox.refuses(&format!("tensor lora base adapter {out}"), words);
    }
}

#[test]
fn quantising_and_copying_give_the_bytes_of_ggufs_own_library() {
    let sandbox = sandbox();
    for kind in ["q8_0", "q4_0", "q4_1", "q5_0", "q5_1"] {
        sandbox.ok(&format!(
            "tensor quantize f32.gguf {kind} -o a.gguf && cmp a.gguf {kind}.gguf"
        ));
        sandbox.ok(&format!("TENSOR_PORTABLE=1 tensor quantize f32.gguf {kind} --memory 2000 --to gguf | cmp - a.gguf"));
        sandbox.ok(&format!(
            "tensor convert {kind}.gguf -o a.gguf && cmp a.gguf {kind}.gguf"
        ));
        sandbox.ok(&format!(
            "tensor quantize f32.gguf {kind} then diff {kind}.gguf"
        ));
    }
    for step in [
        "cast q4_0.gguf f32",
        "flip q4_0.gguf",
        "eval 'x[0] = 1; x' q4_0.gguf",
    ] {
        let line = format!(
            "tensor {step} -o a.gguf && tensor {step} then diff a.gguf && tensor info a.gguf --metadata"
        );
        sandbox
            .run(&line)
            .success()
            .stdout(predicates::str::is_match("general.file_type +0\n").unwrap());
    }
}

#[test]
fn metadata_keeps_its_types_and_what_gguf_cannot_hold_is_refused() {
    let sandbox = sandbox();
    let edits = "--metadata llama.context_length=128 --metadata general.version=2 --metadata llama.rope.freq_base=0.5";
    sandbox
        .run(&format!(
            "tensor convert f32.gguf {edits} -o a.gguf && tensor info a.gguf --metadata --json"
        ))
        .stdout(contains(r#""llama.context_length":128"#).and(contains(
            r#""general.version":"2","llama.rope.freq_base":0.5"#,
        )));
    sandbox.refuses_each(&[
        (
            "tensor convert f32.gguf --metadata llama.context_length=-1 -o b.gguf",
            "is uint32",
        ),
        (
            "tensor convert f32.gguf -o - | tensor convert -o b.gguf",
            "cut to its length",
        ),
        ("tensor ones 2 --dtype u8 -o b.gguf", "GGUF has no uint8"),
        ("tensor ones 1,1,1,1,2 -o b.gguf", "4 axes"),
        (
            "tensor div f32.gguf 0 then quantize q8_0 -o b.gguf",
            "not finite",
        ),
        ("tensor ones 2,33 then quantize q8_0", "multiple of 32"),
    ]);
}

#[test]
fn layers_fold_only_on_a_terminal() {
    let sandbox = sandbox();
    assert!(
        sandbox
            .on_terminal("tensor info base")
            .contains("transformer.h.{0..1}.ln_1.bias ")
    );
    assert!(
        sandbox
            .on_terminal("tensor info base --all")
            .contains("transformer.h.1.ln_1.bias ")
    );
    assert!(
        sandbox
            .ok("tensor info base")
            .contains("transformer.h.1.ln_1.bias ")
    );
}

#[test]
fn a_long_comparison_shows_its_worst_on_a_terminal() {
    let sandbox = sandbox();
    let [cut, whole] = ["", "--all"].map(|all| {
        sandbox.on_terminal(&format!("tensor diff adapter.safetensors base {all}; true"))
    });
    assert!(
        cut.lines().count() < 20 && cut.contains("2 different; above are the worst"),
        "{cut}"
    );
    assert!(whole.lines().count() > 29, "{whole}");
}

#[test]
fn a_comparison_can_be_ranked_tabled_and_turned_into_tolerances() {
    let sandbox = sandbox();
    sandbox.ok("tensor merge same=[1.0] 'a|`b=[1.0]' far=[1.0] -o want.npz");
    sandbox.ok("tensor merge same=[1.0] 'a|`b=[1.25]' far=[3.0] -o got.npz; printf Before > s.md");
    sandbox
        .run("tensor diff got.npz want.npz --worst 2 --markdown s.md --suggest t.txt")
        .code(1);
    let report = String::from_utf8(sandbox.read("s.md")).unwrap();
    assert!(
        report.starts_with("Before\n\n**tensor diff**: 3 tensors: 1 ok, 2 different\n"),
        "{report}"
    );
    let names = Vec::from_iter(
        report
            .lines()
            .skip(6)
            .filter_map(|row| row.split(" | ").nth(1)),
    );
    assert_eq!(names, ["`far`", r"`` a\|`b ``"]);
    sandbox.prints(&[("cat t.txt", "a|`b:atol=0.26\nfar:atol=2.1")]);
    sandbox.ok(r"(printf '\xef\xbb\xbf# why\n\n'; sed 's/$/\r/' t.txt) > saved.txt");
    sandbox.ok("tensor diff got.npz want.npz --tolerances saved.txt");
    sandbox
        .run("tensor diff got.npz want.npz --tolerances t.txt --tolerance far:atol=1 --worst 1")
        .code(1);
    sandbox.ok("echo far >> t.txt");
    sandbox.refuses_each(&[
        ("tensor diff got.npz want.npz --tolerances t.txt", "line 3"),
        (
            "tensor diff got.npz want.npz --suggest s.md",
            "holds no tolerances",
        ),
        (
            "tensor check got.npz --finite --markdown want.npz",
            "names a npz file",
        ),
    ]);
}

#[test]
fn a_pattern_of_an_adapter_may_not_grow_far_beyond_its_text() {
    let sandbox = sandbox();
    let settings = String::from_utf8(sandbox.read("adapter/adapter_config.json")).unwrap();
    let set_pattern = |pattern: &str| {
        let with_pattern = format!(r#""rank_pattern": {{"{pattern}": 1}}"#);
        let edited = settings.replace(r#""rank_pattern": {}"#, &with_pattern);
        sandbox.write("adapter/adapter_config.json", edited);
    };
    set_pattern("(a{400}){400}");
    sandbox.refuses(
        "tensor lora base adapter -o m.safetensors",
        "the pattern '(a{400}){400}'",
    );
    set_pattern(r"layers\\.\\d{1,4}\\.\\w{1,20}_proj");
    sandbox.ok("tensor lora base adapter then diff adapter.safetensors");
}

#[test]
fn the_second_entries_of_a_copied_modules_bias_are_passed_over() {
    sandbox().ok(
        "set -e; file=mixed/adapter_model.safetensors; module=base_model.model.transformer.ln_f
        tensor merge $file $module.original_module.bias=[9.0,9,9,9] $module.modules_to_save.bias=[8.0,8,8,8] -o more.safetensors
        tensor lora base mixed -o want.safetensors; mv more.safetensors $file
        tensor lora base mixed then diff want.safetensors",
    );
}
