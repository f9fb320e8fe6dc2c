//! `.npz`, safetensors and folders.

use predicates::prelude::*;
use predicates::str::contains;

use crate::support::Sandbox;

fn safetensors(header: &str, data: usize) -> Vec<u8> {
    [
        &header.len().to_le_bytes(),
        header.as_bytes(),
        &vec![0; data],
    ]
    .concat()
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut changed = bytes.to_vec();
    memchr::memmem::find_iter(bytes, old)
        .for_each(|at| changed[at..at + new.len()].copy_from_slice(new));
    assert_ne!(changed, bytes);
    changed
}

#[test]
fn members_are_picked_by_name_key_and_glob() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        ("tensor sum layers.npz", r#"{"layer2": 8.25, "layer10": 132.0, "ids": 3}"#),
        ("tensor sum layers.safetensors", r#"{"ids": 3, "layer2": 8.25, "layer10": 132.0}"#),
        ("tensor sum layers-compressed.npz:layer10", "132.0"),
        ("tensor sum layers.npz --key 'layer*' --exclude layer2", r#"{"layer10": 132.0}"#),
        ("tensor sum layers.npz --key ids --to csv", "3"),
        ("cat layers.npz | tensor sum -:ids", "3"),
        ("cp digits.npy layers.npz:ids; tensor sum layers.npz:ids; rm layers.npz:ids", "45"),
        ("tensor sub layers.npz layers.safetensors then any", r#"{"layer2": false, "layer10": false, "ids": false}"#),
        (
            "echo 2 | tensor convert -o - | tensor mul layers.npz - then max",
            r#"{"layer2": 2.75, "layer10": 44.0, "ids": 4}"#,
        ),
        ("tensor cast layers.npz f16 then info | awk '{print $2}' | head -n 3", "float16\nfloat16\nint64"),
        (
            "tensor convert digits.npy -o a.npz; tensor slice a.npz:arr_0 1 -o b.npz; tensor convert b.npz",
            r#"{"arr_0": 1}"#,
        ),
    ]);
    sandbox
        .run("tensor info layers-compressed.npz")
        .success()
        .stdout(contains("<U4").and(contains("4 tensors")));
    sandbox.refuses_each(&[
        (
            "tensor convert layers.npz -o out.npy",
            "layer2, layer10, ids",
        ),
        (
            "tensor convert layers.npz:nope",
            "no member 'nope'; it has layer2",
        ),
        ("tensor convert layers.npz --key nope", "matches nothing"),
        (
            "tensor flip layers-compressed.npz -o out.npz",
            "note holds strings",
        ),
        (
            "tensor transpose layers.npz then tril",
            "tril: layers.npz:ids: shape [3]",
        ),
        (
            "tensor neg layers.npz:ids -o layers.npz",
            "would lose the members",
        ),
        (
            "tensor neg layers.npz --key ids -o layers.npz",
            "would lose the members",
        ),
        (
            "tensor convert dtypes.npz -o out.safetensors",
            "no complex128",
        ),
    ]);
}

#[test]
fn every_backing_keeps_every_dtype_and_is_reproducible() {
    let sandbox = Sandbox::new();
    for (output, options) in [
        ("a.npz", ""),
        ("b.npz", "--compress"),
        ("c.safetensors", ""),
        ("d/", ""),
        ("e.json", "--to typed-json"),
    ] {
        let convert = format!("tensor convert dtypes.npz --exclude complex128 {options} -o");
        sandbox.ok(&format!(
            "{convert} {output} && {convert} again-{output} --threads 1 --memory 100 && diff -r {output} again-{output}"
        ));
        assert!(
            sandbox
                .ok(&format!(
                    "tensor diff {output} dtypes.npz --exclude complex128"
                ))
                .ends_with("13 tensors: 13 ok")
        );
    }
    sandbox.ok("tensor neg layers.safetensors -o layers.safetensors");
    assert!(
        String::from_utf8_lossy(&sandbox.read("layers.safetensors"))
            .contains(r#""__metadata__":{"format":"np"}"#)
    );
}

#[test]
fn folders_are_in_natural_order_and_appear_whole() {
    let sandbox = Sandbox::new();
    sandbox.prints(&[
        (
            r#"echo '{"x10": 1, "x2": 2, "a/b": 3}' | tensor convert -o d/; tensor stack d"#,
            "[3, 2, 1]",
        ),
        (
            "tensor arange 11 then split -o parts/; ls parts | head -n 2",
            "00.npy\n01.npy",
        ),
        (
            "mkdir empty; tensor convert digits.npy -o empty/; ls empty",
            "arr_0.npy",
        ),
        (
            "mkdir raw; printf ab > raw/x.bin; tensor convert raw --raw u8:2 --to json",
            r#"{"x": [97, 98]}"#,
        ),
    ]);
    sandbox
        .run("LC_ALL=C; tensor stack d/x*.npy")
        .success()
        .stderr(contains("d/x10.npy comes before d/x2.npy"));
    sandbox.refuses_each(&[
        ("tensor convert digits.npy -o d/", "not empty"),
        (
            r#"echo '{"a": [1], "b": [300]}' | tensor cast u8 -o new/"#,
            "does not fit",
        ),
    ]);
}

#[test]
fn thousands_of_shards_need_few_descriptors() {
    Sandbox::new().prints(&[(
        "ulimit -n 64; tensor arange 6000 then reshape -1,2 then split -o d/; tensor concat d/*.npy then sum; tensor stack d --axis 1 then shape",
        "17997000\n2,3000",
    )]);
}

#[test]
fn names_stay_text() {
    let sandbox = Sandbox::new();
    for name in [
        "../up",
        "/../root",
        "/",
        "a/../../b",
        "",
        "a//b",
        ".tensor-a",
    ] {
        sandbox.refuses(
            &format!("echo '{{\"{name}\": [1]}}' | tensor convert -o out/"),
            "not a plain path",
        );
    }
    sandbox.write("a.json", r#"{"\u001b]0;x\u0007\u009b\n": [1], "b": [1]}"#);
    sandbox.ok("tensor convert a.json -o a.npz");
    for words in [
        "info",
        "print",
        "stats",
        "hash",
        "check --min 5",
        "convert",
        "info --json",
        "shape",
        "diff layers.npz",
        "tril",
    ] {
        let (command, rest) = words.split_once(' ').unwrap_or((words, ""));
        let shown = sandbox.ok(&format!("tensor {command} a.npz {rest} 2>&1 || true"));
        assert!(
            shown.contains("]0;x") && !shown.contains(['\u{1b}', '\u{7}', '\u{9b}']),
            "{words}: {shown:?}"
        );
    }
}

#[test]
fn damaged_archives_are_refused() {
    let sandbox = Sandbox::new();
    let (stored, entry) = (sandbox.read("layers.npz"), |name, from, to| {
        format!(r#""{name}":{{"dtype":"U8","shape":[4],"data_offsets":[{from},{to}]}}"#)
    });
    let mut overlapping = stored.clone();
    let second = memchr::memmem::find_iter(&stored, b"PK\x01\x02")
        .nth(1)
        .unwrap();
    overlapping[second + 42..second + 46].fill(0);
    for (name, bytes, words) in [
        (
            "a.npz",
            stored[..stored.len() - 30].to_vec(),
            "a.npz is cut short or damaged",
        ),
        (
            "a.npz",
            replaced(&stored, &22f32.to_le_bytes(), &23f32.to_le_bytes()),
            "a.npz:layer10 is damaged: its bytes do not match the checksum",
        ),
        ("a.npz", overlapping, "damaged"),
        (
            "a.npz",
            replaced(&sandbox.read("dtypes.npz"), b"float16.npy", b"float32.npy"),
            "two members",
        ),
        (
            "a.npz",
            replaced(&stored, b"layer10.npy", b"xx/data.pkl"),
            "PyTorch",
        ),
        (
            "a.safetensors",
            safetensors(&format!("{{{},{}}}", entry("a", 0, 4), entry("b", 2, 6)), 6),
            "'b' overlap",
        ),
        (
            "a.safetensors",
            safetensors(&format!("{{{},{}}}", entry("a", 0, 4), entry("a", 4, 8)), 8),
            "two members named 'a'",
        ),
        (
            "a.safetensors",
            safetensors(&format!("{{{}}}", entry("a", 0, 4)), 3),
            "need 4 bytes of data, found 3",
        ),
        (
            "a.safetensors",
            safetensors(
                r#"{"a":{"dtype":"F8_E8M0","shape":[1],"data_offsets":[0,1]}}"#,
                1,
            ),
            "F8_E8M0",
        ),
        (
            "a.safetensors",
            safetensors(
                r#"{"a":{"dtype":"Q4","shape":[1],"data_offsets":[0,1]}}"#,
                1,
            ),
            r#"after '{"a":{"dtype":"Q4"': each tensor needs a known dtype"#,
        ),
        (
            "a.npz",
            b"PK\x03\x04".into(),
            "damaged: its list of members cannot be read\n",
        ),
        ("a.safetensors", vec![0xff; 16], "claims a header"),
    ] {
        sandbox.write(name, bytes);
        sandbox.refuses(
            &format!("ulimit -d 50000; tensor convert {name} -o out.npz"),
            words,
        );
    }
}

#[test]
fn a_member_that_is_read_whole_is_verified_in_any_order() {
    let sandbox = Sandbox::new();
    sandbox.ok("tensor arange 1000000 then reshape 1000,1000 -o a.npz");
    sandbox.ok("tensor flip a.npz then sum");
    sandbox.write(
        "a.npz",
        replaced(&sandbox.read("a.npz"), &654_321i64.to_le_bytes(), &[7]),
    );
    for words in [
        "convert a.npz",
        "flip a.npz",
        "transpose a.npz",
        "transpose a.npz --memory 1MiB",
        "sum a.npz",
    ] {
        sandbox.refuses(&format!("tensor {words} -o out.npy"), "checksum");
    }
    assert_eq!(sandbox.ok("tensor slice a.npz:arr_0 0,1"), "1");
}

#[test]
fn a_deflated_member_is_held_to_its_size_and_checksum() {
    let sandbox = Sandbox::new();
    let mut archive = zip::ZipWriter::new(std::fs::File::create(sandbox.path("long.npz")).unwrap());
    archive
        .start_file("a.npy", zip::write::SimpleFileOptions::default())
        .unwrap();
    std::io::Write::write_all(
        &mut archive,
        &[sandbox.read("grid.npy"), vec![0; 1 << 20]].concat(),
    )
    .unwrap();
    archive.finish().unwrap();
    sandbox.refuses(
        "tensor sum long.npz",
        "too long: float32 [3, 4] needs 48 bytes",
    );
    let (long, honest) = (
        sandbox.read("long.npz"),
        sandbox.read("grid.npy").len() as u32,
    );
    sandbox.write(
        "lying.npz",
        replaced(
            &long,
            &(honest + (1 << 20)).to_le_bytes(),
            &honest.to_le_bytes(),
        ),
    );
    sandbox.refuses("tensor sum lying.npz", "inflates beyond");
    sandbox.ok("tensor convert grid.npy -o a.npz --compress");
    sandbox.write(
        "a.npz",
        replaced(
            &sandbox.read("a.npz"),
            &crc32fast::hash(&sandbox.read("grid.npy")).to_le_bytes(),
            &[1, 2, 3, 4],
        ),
    );
    sandbox.refuses("tensor sum a.npz", "checksum");
}

#[test]
fn a_pattern_that_does_nothing_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.refuses_each(&[
        (
            "tensor convert layers.npz --exclude '*' -o a.npz",
            "layers.npz: no member is left",
        ),
        (
            "tensor print layers.npz --key ids --exclude ids",
            "no member is left",
        ),
        ("tensor convert layers.npz:layre2", "did you mean 'layer2'?"),
        ("tensor convert layers.npz:ids.npy", "did you mean 'ids'?"),
        ("tensor convert layers.npz --key IDS", "did you mean 'ids'?"),
        (
            r#"echo '{"h.0.w": [1], "b": [1]}' | tensor sum -:0.w"#,
            "did you mean 'h.0.w'?",
        ),
    ]);
    for words in [
        "sum layers.npz",
        "info layers.npz",
        "diff layers.npz layers.npz",
    ] {
        sandbox
            .run(&format!("tensor {words} --exclude idz"))
            .success()
            .stderr(contains("note: --exclude 'idz' matches nothing").and(contains("mean 'ids'")));
    }
    sandbox
        .run("tensor info layers.npz dtypes.npz --exclude ids")
        .success()
        .stderr("");
    sandbox
        .run("tensor info layers.npz dtypes.npz --key ids")
        .success()
        .stderr(contains("note: dtypes.npz: no member is left"));
}

#[test]
fn members_that_cannot_be_computed_on_are_copied() {
    let sandbox = Sandbox::new();
    let header = r#"{"b":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"w":{"dtype":"F8_E8M0","shape":[1,2],"data_offsets":[1,3]}}"#;
    let padded = format!("{header:width$}", width = header.len().next_multiple_of(8));
    sandbox.write(
        "a.safetensors",
        [safetensors(&padded, 0), vec![1, 2, 3]].concat(),
    );
    sandbox.ok("tensor convert a.safetensors -o b.safetensors && cmp a.safetensors b.safetensors");
    sandbox.ok("mkdir d; cp records.npy objects.npy fields.npy wide-names.npy grid.npy d");
    sandbox.ok("tensor cast d f32 -o a.npz && tensor convert a.npz --compress -o b.npz");
    sandbox.ok("cat b.npz | tensor convert -o e/ && diff -r d e");
    sandbox.ok("tensor convert b.npz:records -o f/ && cmp f/records.npy records.npy");
    // The same records, stored column by column.
    sandbox.ok("mkdir g; cp fields-fortran.npy g; tensor convert g -o h/; cmp h/*.npy fields.npy");
    sandbox.refuses_each(&[
        (
            "tensor cast a.safetensors f16 -o c.safetensors",
            "cannot compute on",
        ),
        ("tensor cast a.npz i32 -o c.npz", "cannot compute on"),
        (
            "tensor convert a.safetensors -o c.npz",
            "copied only into safetensors",
        ),
        (
            "tensor convert a.npz -o c.safetensors",
            "copied only into an .npz or a folder",
        ),
    ]);
}

#[test]
fn metadata_that_is_lost_gets_a_note() {
    let sandbox = Sandbox::new();
    sandbox
        .run("tensor convert layers.safetensors -o a.npz")
        .success()
        .stderr(contains(
            "a.npz cannot hold the metadata of layers.safetensors (format)",
        ));
    for words in ["-o a.safetensors", "then sum"] {
        sandbox
            .run(&format!("tensor convert layers.safetensors {words}"))
            .success()
            .stderr("");
    }
}

#[test]
fn what_desktops_leave_in_an_archive_is_no_member() {
    let sandbox = Sandbox::new();
    let mut archive = zip::ZipWriter::new(std::fs::File::create(sandbox.path("a.npz")).unwrap());
    for (name, bytes) in [
        (".DS_Store", b"junk".into()),
        ("x/Thumbs.db", b"junk".into()),
        ("x/._a.npy", b"junk".into()),
        ("x/a.npy", sandbox.read("digits.npy")),
        ("._b.npy", sandbox.read("digits.npy")),
        ("README", b"words".into()),
    ] {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        std::io::Write::write_all(&mut archive, &bytes).unwrap();
    }
    archive.finish().unwrap();
    sandbox.prints(&[
        (
            "tensor sum a.npz --exclude README",
            r#"{"x/a": 45, "._b": 45}"#,
        ),
        (
            "tensor convert a.npz -o b.npz; grep -ao words b.npz",
            "words",
        ),
    ]);
}
