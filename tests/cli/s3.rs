//! Against a real S3 server, which `.ci/with-servers` starts.

use crate::support::{Sandbox, real_server};

/// A sandbox with credentials, in which `$S3` is a prefix of its own.
pub fn in_bucket() -> Option<Sandbox> {
    let (endpoint, prefix) = (
        real_server("TENSOR_TEST_S3")?,
        fastrand::u64(..).to_string(),
    );
    let sandbox = Sandbox::scientific()
        .with("AWS_ENDPOINT_URL", &endpoint)
        .with("AWS_ACCESS_KEY_ID", "test-key")
        .with("AWS_SECRET_ACCESS_KEY", "test-secret")
        .with("PREFIX", &prefix)
        .with("S3", &format!("s3://tests/{prefix}"));
    Some(sandbox)
}

/// The keys below `$S3` in a listing, as another client sees them.
fn keys(sandbox: &Sandbox, listing: &str) -> Vec<String> {
    let text = sandbox.ok(&format!(
        "curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 --user test-key:test-secret \
         -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \"$AWS_ENDPOINT_URL/tests?{listing}\""
    ));
    let own = format!("<Key>{}/", sandbox.ok("echo $PREFIX"));
    let keys = text
        .split(&own)
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap());
    keys.filter(|key| !key.ends_with('/'))
        .map(String::from)
        .collect()
}

fn objects(sandbox: &Sandbox) -> Vec<String> {
    keys(sandbox, "list-type=2&prefix=$PREFIX")
}

fn unfinished_uploads(sandbox: &Sandbox) -> Vec<String> {
    keys(sandbox, "uploads=")
}

#[test]
fn every_format_that_is_written_reads_back() {
    let Some(sandbox) = in_bucket() else { return };
    for (input, output) in [
        ("digits.npy", "'a b+c%/é?#:.npy'"),
        ("digits.npy", "d.json"),
        ("digits.npy", "d.csv"),
        ("image.npy", "i.png"),
        ("layers.npz", "l.npz"),
        ("layers.npz", "l.safetensors"),
        ("layers.npz", "folder/"),
        ("climate.nc", "c.zarr"),
        ("climate.nc", "v2.zarr --zarr-version 2"),
        ("digits.npy", "s.zarr --chunks 2 --shards 4"),
    ] {
        let (name, _) = output.split_once(" --").unwrap_or((output, ""));
        sandbox.ok(&format!("mkdir -p 'a b+c%'; tensor convert {input} -o $S3/{output} && tensor convert {input} -o {output} && tensor diff $S3/{name} {name}"));
    }
    sandbox.prints(&[(
        "tensor convert $S3/folder:ids",
        &sandbox.ok("tensor convert layers.npz:ids"),
    )]);
    assert_eq!(unfinished_uploads(&sandbox), [""; 0]);
}

#[test]
fn a_large_object_goes_in_parts_in_a_small_budget() {
    let Some(sandbox) = in_bucket() else { return };
    sandbox.ok("tensor arange 3000000 then reshape 1000,3000 -o big.npy
        tensor transpose big.npy -o $S3/t.npy --memory 4MiB && tensor transpose $S3/t.npy then diff big.npy");
}

#[test]
fn after_a_failure_or_a_signal_the_old_object_is_whole_and_no_upload_is_left() {
    let Some(sandbox) = in_bucket() else { return };
    sandbox.ok("tensor arange 4000000 -o big.npy; mkfifo fifo; tensor convert digits.npy -o $S3/x.npy; tensor convert digits.npy -o $S3/x.zarr");
    let before = objects(&sandbox);
    for output in [
        "x.npy",
        "x.zarr",
        "new.zarr",
        "folder/",
        "model.safetensors --shard-size 1GiB",
    ] {
        sandbox.refuses(
            &format!("head -c 30000000 big.npy | tensor neg - -o $S3/{output}"),
            "cut short",
        );
        // The pipe takes no more than is read, so most of the output is on its way by then.
        let interrupted = format!(
            "tensor neg fifo -o $S3/{output} & exec 3> fifo; head -c 30000000 big.npy >&3; sleep 1; kill $!; wait $!"
        );
        sandbox.run(&interrupted).code(128 + 15);
        assert_eq!(
            (objects(&sandbox), unfinished_uploads(&sandbox)),
            (before.clone(), vec![]),
            "{output}"
        );
    }
    sandbox.ok("tensor diff $S3/x.npy digits.npy && tensor diff $S3/x.zarr digits.npy");
}

#[test]
fn a_store_or_a_sharded_model_is_replaced_with_nothing_stale_left() {
    let Some(sandbox) = in_bucket() else { return };
    sandbox.ok("tensor convert digits.npy -o $S3/d.zarr --chunks 2 && tensor flip $S3/d.zarr -o $S3/d.zarr --chunks 5
        tensor flip digits.npy then diff $S3/d.zarr");
    sandbox.ok("tensor convert layers.npz -o $S3/m/model.safetensors --shard-size 1
        tensor neg $S3/m -o $S3/m/model.safetensors --shard-size 1GiB && tensor neg layers.npz then diff $S3/m");
    let expected = [
        "d.zarr/c/0",
        "d.zarr/c/1",
        "d.zarr/zarr.json",
        "m/model-00001-of-00001.safetensors",
        "m/model.safetensors.index.json",
    ];
    assert_eq!(objects(&sandbox), expected);
}

#[test]
fn nothing_is_lost_by_an_output_that_overlaps_an_input_or_other_objects() {
    let Some(sandbox) = in_bucket() else { return };
    sandbox.ok("tensor convert layers.npz -o $S3/l.npz; tensor convert layers.npz -o $S3/g.zarr; tensor convert digits.npy -o $S3/other.zarr/d.npy");
    let before = objects(&sandbox);
    sandbox.refuses_each(&[
        (
            "tensor neg $S3/l.npz:ids -o $S3/l.npz",
            "would lose the members",
        ),
        (
            "tensor neg $S3/g.zarr/ids -o $S3/g.zarr",
            "is a part of what",
        ),
        (
            "tensor neg digits.npy -o $S3/g.zarr/ids --to zarr",
            "would go stale",
        ),
        ("tensor neg digits.npy -o $S3/other.zarr", "no Zarr store"),
        ("tensor neg layers.npz -o $S3/", "not empty"),
        ("tensor sum $S3/nope", "404"),
        ("tensor sum s3://no-such-bucket/x.npy", "NoSuchBucket"),
        (
            "AWS_SECRET_ACCESS_KEY=wrong tensor sum $S3/l.npz",
            "403 SignatureDoesNotMatch",
        ),
        (
            "AWS_ACCESS_KEY_ID= tensor sum $S3/l.npz",
            "set AWS_ACCESS_KEY_ID",
        ),
    ]);
    assert_eq!(objects(&sandbox), before);
}

#[test]
fn a_prefix_of_more_keys_than_a_page_holds_is_listed_whole() {
    let Some(sandbox) = in_bucket() else { return };
    sandbox.ok("tensor arange 1100 then split --parts 1100 -o $S3/many/");
    sandbox.prints(&[("tensor concat $S3/many then sum", "604450")]);
}

#[test]
fn a_certificate_must_be_trusted() {
    let Some(sandbox) = in_bucket().filter(|_| cfg!(feature = "https")) else {
        return;
    };
    let line = "export AWS_ENDPOINT_URL=$TENSOR_TEST_S3_TLS; tensor neg digits.npy -o $S3/d.npy && tensor sum $S3/d.npy";
    sandbox.refuses(line, "SSL_CERT_FILE");
    let line = format!("export SSL_CERT_FILE=$TENSOR_TEST_CA; {line}");
    sandbox.prints(&[
        (&line, "-45"),
        (
            &format!("export HTTPS_PROXY=http://127.0.0.1:1 NO_PROXY=127.0.0.1; {line}"),
            "-45",
        ),
    ]);
    sandbox.refuses(
        &format!("export HTTPS_PROXY=http://127.0.0.1:1; {line}"),
        "cannot be reached",
    );
}
