//! PyTorch, GGUF and ONNX files, and the 8-bit floats, against what their own libraries gave.

use crate::support::Sandbox;

#[test]
fn each_file_holds_what_its_library_says() {
    let sandbox = Sandbox::new();
    for (file, values) in [
        ("train.pt", "train.npz"),
        ("train-legacy.pt", "train.npz"),
        ("train-protocol4.bin", "train.npz"),
        ("blocks.gguf", "blocks.npz"),
        ("kinds.onnx", "kinds.npz"),
        ("external.onnx", "kinds.npz"),
    ] {
        sandbox.ok(&format!(
            "set -e; tensor diff {file} {values}
            tensor transpose {values} then flip -o want.npz
            tensor transpose {file} then flip --memory 300 then diff want.npz"
        ));
    }
    sandbox.ok("set -e; tensor diff bare.pt train.npz:t; tensor diff raw.pb kinds.npz:raw
        gzip < train.pt | tensor diff - train.npz
        mkdir d; cp train.pt d/pytorch_model.bin; tensor diff d train.npz
        tensor slice blocks.npz:Q6_K :,3::50 then diff <(tensor slice blocks.gguf:Q6_K :,3::50 -o -)");
    sandbox.prints(&[
        (
            "tensor sum train.pt --key wide 2>&1",
            "note: train.pt: passing over what is no tensor: epoch, args (argparse.Namespace)\n{\"wide\": 84.0}",
        ),
        (
            "tensor info blocks.gguf:Q4_0",
            "blocks.gguf:Q4_0  float32  [2, 32]  256 B  stored as Q4_0 in 36 B",
        ),
        ("tensor shape module.pt:weight", "2,2"),
        ("tensor cast odd.pt:e4m3 i32 then sum", "28"),
    ]);
    sandbox.refuses_each(&[
        ("tensor sum odd.pt:sparse", "a sparse tensor"),
        ("tensor convert grid.npy -o b.onnx", "does not write"),
    ]);
}

/// A legacy file around a pickle, with one storage of six `float32` under the key `0`.
fn legacy(pickle: &[u8]) -> Vec<u8> {
    let start = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.N.N.";
    [start, pickle, b".](U\x010e.", &6u64.to_le_bytes(), &[0; 24]].concat()
}

/// A tensor with these opcodes for its offset, shape and strides.
fn tensor(view: &[u8]) -> Vec<u8> {
    let storage = b"ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuK\x06tQ";
    [storage, view, b"tR"].concat()
}

#[test]
fn a_pickle_is_never_run_nor_trusted() {
    let sandbox = Sandbox::new();
    let sound = tensor(b"K\x01K\x03\x85K\x02\x85");
    let calling = [b"(cos\nsystem\nU\x0atouch made\x85R", &sound[..], b"t"].concat();
    sandbox.write("a.pt", legacy(&calling));
    assert_eq!(sandbox.ok("tensor shape a.pt:1; test ! -e made"), "3");

    let doubling = [&sound[..], &b"2\x86".repeat(60)].concat();
    let deep = [&sound[..], &[0x85; 100_000]].concat();
    for (pickle, words) in [
        (
            tensor(b"K\x02K\x03\x85K\x02\x85"),
            "reaches beyond its storage of 6",
        ),
        (
            tensor(b"K\x00K\x03\x85\x8a\x08\0\0\0\0\0\0\0\x40\x85"),
            "reaches beyond",
        ),
        (tensor(b"K\x05K\x03\x85J\xff\xff\xff\xff\x85"), "is damaged"),
        (doubling, "expands to more objects"),
        (deep, "nested over 100 deep"),
        (b"X\xff\xff\xff\x7f".into(), "cut short"),
        (b"h\x07".into(), "never stored"),
        (b"R".into(), "empty stack"),
    ] {
        sandbox.write("a.pt", legacy(&pickle));
        sandbox.refuses("ulimit -d 1000000; tensor sum a.pt", words);
    }
}

#[test]
fn what_a_small_file_repeats_never_fills_the_memory_or_the_time() {
    let sandbox = Sandbox::new();
    let sound = tensor(b"K\x01K\x03\x85K\x02\x85");
    let long_text = [&b"X\xa0\x0f\0\0"[..], &[b'k'; 4000]].concat();
    let one_long_key = [
        b"}(",
        &long_text[..],
        b"q\0",
        &sound,
        &b"h\0N".repeat(400_000),
        b"u",
    ]
    .concat();
    let one_long_class = [
        b"](",
        &sound[..],
        b"c",
        &[b'm'; 4000],
        b"\nn\n)Rq\0",
        &b"h\0".repeat(400_000),
        b"e",
    ]
    .concat();
    let attributes = [
        b"}(",
        &long_text[..],
        b"q\x01",
        &sound,
        &b"h\x01N".repeat(1000),
        b"ub",
    ]
    .concat();
    let one_wide_object = [
        b"](ca\nb\n)R",
        &attributes[..],
        b"q\0",
        &b"h\0".repeat(400_000),
        b"e",
    ]
    .concat();
    let negations = [
        &b"K\x01K\x03\x85K\x02\x85\x89N}("[..],
        &b"U\x03neg\x88".repeat(100_000),
        b"u",
    ]
    .concat();
    for (pickle, words) in [
        (one_long_key, "expands to more objects"),
        (one_long_class, "expands to more objects"),
        (one_wide_object, "expands to more objects"),
        (tensor(&negations), "specially flagged"),
    ] {
        sandbox.write("a.pt", legacy(&pickle));
        sandbox.refuses("ulimit -d 1000000; tensor sum a.pt", words);
    }

    // A field of ONNX, whose length is spelled in three bytes.
    let field = |number: u8, bytes: &[u8]| {
        let len = bytes.len();
        let start = [
            number << 3 | 2,
            len as u8 | 0x80,
            (len >> 7) as u8 | 0x80,
            (len >> 14) as u8,
        ];
        [&start, bytes].concat()
    };
    let (name, tensors) = (vec![b'n'; 500_000], field(10, b"").repeat(5000));
    let constant = [field(2, &name), field(4, b"Constant"), field(5, &tensors)].concat();
    let attribute = field(5, &[field(1, &name), tensors].concat());
    for node in [constant, attribute] {
        sandbox.write("a.onnx", field(7, &field(1, &node)));
        sandbox.refuses("ulimit -d 1000000; tensor info a.onnx", "bytes of names");
    }
}

#[test]
fn external_data_comes_only_from_the_folder_of_the_model() {
    let sandbox = Sandbox::new();
    let model = sandbox.read("external.onnx");
    for location in [b"../ernal.data", b"/tmp/nal.data"] {
        let mut edited = model.clone();
        for at in memchr::memmem::find_iter(&model, b"external.data") {
            edited[at..][..location.len()].copy_from_slice(location);
        }
        sandbox.write("a.onnx", edited);
        sandbox.refuses("tensor sum a.onnx:raw", "outside its folder");
    }
    sandbox.refuses(
        "truncate -s 30 external.data; tensor sum external.onnx",
        "cut short",
    );
}

#[test]
fn a_cut_or_changed_file_gives_an_error_or_values_and_never_a_fault() {
    let sandbox = Sandbox::new();
    for file in [
        "train.pt",
        "train-legacy.pt",
        "blocks.gguf",
        "kinds.onnx",
        "raw.pb",
    ] {
        sandbox.survives_damage(file);
    }
}

#[test]
fn eight_bit_floats_are_those_of_ml_dtypes() {
    let sandbox = Sandbox::new();
    for dtype in ["float8_e4m3fn", "float8_e5m2"] {
        sandbox.ok(&format!(
            "set -e; tensor arange 256 --dtype u8 then eval 'x.view({dtype})' -o all.safetensors
            tensor cast all.safetensors f32 then diff float8.npz:{dtype}.values
            tensor convert all.safetensors --to typed-json | tensor diff - all.safetensors
            tensor sort all.safetensors then cast f32 then diff <(tensor sort float8.npz:{dtype}.values -o -)
            for wide in f32 f64; do
              tensor cast float8.npz:inputs $wide then cast {dtype} then eval 'x.view(uint8)' then diff float8.npz:{dtype}.rounded
            done"
        ));
    }
    sandbox.prints(&[
        (
            "tensor cast '[1000,-1e9,NaN]' e4m3 --saturate then cast f32 --to json",
            r#"[448.0, -448.0, "NaN"]"#,
        ),
        (
            "tensor cast '[1000]' e4m3 --to json 2>&1 | grep -c 'became NaN'",
            "1",
        ),
        (
            "tensor cast '[1,2]' e5m2 then add 1 then cumsum",
            r#"{"dtype": "float8_e5m2", "shape": [2], "data": [2.0, 5.0]}"#,
        ),
        (
            "tensor cast '[1.0]' e4m3 then diff <(tensor cast '[1.13]' f32 -o -) --ulp 1 -q",
            "",
        ),
    ]);
    sandbox.refuses("tensor cast grid.npy e4m3 -o a.npy", "cast float16");
}
