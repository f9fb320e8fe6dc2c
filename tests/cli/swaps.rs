//! Outputs of several files or objects: wherever their writer stops, and whoever else is writing,
//! a reader finds the old whole, the new whole, or an error.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use crate::bucket::{SharedBucket, completes_upload};
use crate::support::{Sandbox, available};

/// Two collections with the same names and other values. A shard holds one member.
const MAKE: &str = "tensor full 3,4 1 then split then rename '^([12])' 'g/$1' -o old.npz
    tensor add old.npz 1 -o new.npz; tensor neg new.npz -o other.npz";

/// What a place holds: `old`, `new` or `other`, or else `error`. Anything else fails the test.
#[track_caller]
fn found_at(sandbox: &Sandbox, place: &str) -> &'static str {
    let run = sandbox.run(&format!("tensor concat {place} --to json"));
    let output = run.get_output();
    let values = |value: &str| format!("[{}]\n", [value; 12].join(", "));
    match (
        output.status.code(),
        String::from_utf8_lossy(&output.stdout),
    ) {
        (Some(2), _) => "error",
        (Some(0), text) if text == values("1") => "old",
        (Some(0), text) if text == values("2") => "new",
        (Some(0), text) if text == values("-2") => "other",
        _ => panic!("{place} holds a mixture: {output:?}"),
    }
}

#[test]
fn a_network_that_is_lost_at_any_point_leaves_no_mixture() {
    // The options of an old output if there is one, those of the new, and the place that is read.
    let model = "m/model.safetensors --shard-size";
    let zarr2 = "z.zarr --zarr-version 2";
    for (old, new, place) in [
        (None, "d/".into(), "d"),
        (None, "z.zarr".into(), "z.zarr"),
        (Some(format!("{model} 1")), format!("{model} 1"), "m"),
        (Some(format!("{model} 64")), format!("{model} 1"), "m"),
        (
            Some("m/model.safetensors".into()),
            format!("{model} 1"),
            "m",
        ),
        (Some("z.zarr --chunks 2".into()), "z.zarr".into(), "z.zarr"),
        (Some(zarr2.into()), zarr2.into(), "z.zarr"),
    ] {
        let bucket = SharedBucket::default();
        let (sandbox, _server) = bucket.serve(SharedBucket::answer);
        sandbox.ok(MAKE);
        if let Some(old) = &old {
            sandbox.ok(&format!("tensor convert old.npz -o s3://b/{old}"));
        }
        let (before, place) = (bucket.lock().clone(), format!("s3://b/{place}"));
        let write = format!("TENSOR_STALL_MS=2000 tensor convert new.npz -o s3://b/{new}");
        sandbox.ok(&write);
        let whole = Vec::from_iter(bucket.lock().objects.keys().cloned());
        let mut has_recovered = false;
        for changes in 0.. {
            *bucket.lock() = before.clone();
            bucket.lock().changes_left = Some(changes);
            let has_succeeded = sandbox.run(&write).get_output().status.success();
            bucket.lock().changes_left = None;
            let found = found_at(&sandbox, &place);
            if has_succeeded {
                assert!(found == "new" && changes > 3, "{new}: {found} at {changes}");
                break;
            }
            // Running it again mends a replacement, and leaves nothing of the first attempt.
            if old.is_some() && changes >= 5 && !std::mem::replace(&mut has_recovered, true) {
                assert_eq!(found, "error", "{new}");
                sandbox.ok(&write);
                assert_eq!(found_at(&sandbox, &place), "new");
                assert_eq!(Vec::from_iter(bucket.lock().objects.keys().cloned()), whole);
                assert!(bucket.lock().uploads.is_empty());
            }
        }
    }
}

#[test]
fn a_writer_that_stalls_in_its_swap_can_add_nothing_to_the_next_ones_model() {
    let (bucket, holds) = (SharedBucket::default(), AtomicBool::new(true));
    let [stalled, resumed] = [(); 2].map(|()| Arc::new(Barrier::new(2)));
    let gates = [stalled.clone(), resumed.clone()];
    let (sandbox, _server) = bucket.serve(move |request, bucket| {
        if completes_upload(request) && holds.swap(false, SeqCst) {
            gates.iter().for_each(|gate| _ = gate.wait());
        }
        SharedBucket::answer(request, bucket)
    });
    sandbox.ok(MAKE);
    let write = "-o s3://b/m/model.safetensors --shard-size 1";
    let first = format!("tensor convert other.npz {write} 2> /dev/null");
    let mut first = sandbox.shell(&first).spawn().unwrap();
    stalled.wait();
    sandbox.ok(&format!(
        "TENSOR_STALL_MS=2000 tensor convert new.npz {write}"
    ));
    resumed.wait();
    assert_eq!(first.wait().unwrap().code(), Some(2));
    assert_eq!(found_at(&sandbox, "s3://b/m"), "new");
}

#[test]
fn of_two_writers_of_one_model_one_wins_whole() {
    let (sandbox, _server) = SharedBucket::default().serve(SharedBucket::answer);
    sandbox.ok(MAKE);
    for (folder, rounds) in [("m", 12), ("s3://b/m", 3)] {
        for round in 0..rounds {
            let write = format!("-o {folder}/model.safetensors --shard-size");
            let size = [1, 64][round % 2];
            sandbox.ok(&format!(
                "tensor convert new.npz {write} 1 & tensor convert other.npz {write} {size} && wait $!"
            ));
            assert!(["new", "other"].contains(&found_at(&sandbox, folder)));
        }
    }
    assert!(["3", "4"].contains(&&*sandbox.ok("ls -A m | wc -l")));
}

#[test]
#[cfg(target_os = "linux")]
fn sigkill_at_any_rename_leaves_no_mixture() {
    if !available("strace -o /dev/null true") {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.ok(MAKE);
    let model = "m/model.safetensors --shard-size";
    for (prepare, write, place) in [
        (
            format!("tensor convert old.npz -o {model} 64"),
            format!("new.npz -o {model} 1"),
            "m",
        ),
        ("mkdir m".into(), format!("new.npz -o {model} 1"), "m"),
        // The working directory cannot be renamed over.
        ("mkdir m; cd m".into(), "../new.npz -o ./".into(), "m"),
        (
            "mkdir m; cd m".into(),
            "../new.npz -o . --to zarr".into(),
            "m",
        ),
        (
            "tensor convert old.npz -o m.zarr; export TENSOR_PORTABLE=1".into(),
            "new.npz -o m.zarr".into(),
            "m.zarr",
        ),
    ] {
        for count in 1.. {
            let renames = "rename,renameat,renameat2";
            let killer =
                format!("strace -o /dev/null -e inject={renames}:signal=KILL:when={count}");
            let run = sandbox.run(&format!(
                "rm -rf m m.zarr; {prepare}; {killer} tensor convert {write}"
            ));
            let found = found_at(&sandbox, place);
            if run.get_output().status.success() {
                assert!(found == "new" && count > 2, "{write}: {found} at {count}");
                break;
            }
            assert_ne!(run.get_output().status.code(), Some(2), "{write}");
            if write.contains(model) {
                sandbox.ok(&format!(
                    "tensor convert {write} && test $(ls m | wc -l) = 4"
                ));
                assert_eq!(found_at(&sandbox, place), "new");
            }
        }
    }
}
