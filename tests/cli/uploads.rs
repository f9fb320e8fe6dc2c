//! Output to an S3 server that fails: aborted uploads, lost answers and signals.

use std::time::Duration;

use predicates::prelude::*;
use predicates::str::contains;

use crate::bucket::{Object, SharedBucket, completes_upload, in_xml, refusal};
use crate::server::{Reply, Request, busy, served};

#[test]
fn an_upload_that_fails_in_a_part_or_at_its_end_is_aborted() {
    const DENIED: &str = "<Error><Code>AccessDenied</Code><Token>sesame</Token></Error>";
    for fails_in_part in [true, false] {
        let (sandbox, server) = served(move |request, _| match request.method.as_str() {
            "POST" if request.target.contains("uploads") => Reply::of(
                200,
                &in_xml("InitiateMultipartUploadResult", "<UploadId>u</UploadId>"),
            ),
            "PUT" if request.number == 1 => busy(503),
            "PUT" if fails_in_part => Reply::of(403, DENIED),
            "PUT" => Reply::of(200, "").with("etag", "\"1\""),
            "POST" => Reply::of(200, DENIED),
            _ => Reply::of(204, ""),
        });
        sandbox
            .run("AWS_ENDPOINT_URL=$WEB AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=sesame AWS_SESSION_TOKEN=sesame tensor tile big.npy 2,1 -o s3://b/x.npy")
            .code(2)
            .stderr(contains("error: s3://b/x.npy: the server").and(contains("AccessDenied")).and(contains("sesame").not()));
        let last = server.take_log().0.pop().unwrap();
        assert!(last.method == "DELETE" && last.target.contains("uploadId=u"));
    }
}

#[test]
fn an_upload_without_an_answer_is_done_only_if_the_object_is_its_own() {
    for is_completed in [true, false] {
        let bucket = SharedBucket::default();
        let (sandbox, _server) = bucket.serve(move |request, bucket| {
            if !completes_upload(request) || bucket.lock().uploads.is_empty() {
                return SharedBucket::answer(request, bucket);
            }
            match is_completed {
                true => drop(SharedBucket::answer(request, bucket)),
                false => bucket.lock().uploads.clear(),
            }
            refusal(500, "InternalError")
        });
        sandbox.ok("tensor arange 1100000 -o big.npy; tensor neg big.npy -o neg.npy");
        // An old object of the same length must not pass for the new one.
        let old = Object {
            bytes: sandbox.read("big.npy"),
            upload_name: "old".into(),
        };
        bucket.lock().objects.insert("x.npy".into(), old);
        let run = sandbox.run("tensor neg big.npy -o s3://b/x.npy");
        run.code(if is_completed { 0 } else { 2 });
        let expected = sandbox.read(if is_completed { "neg.npy" } else { "big.npy" });
        assert!(bucket.lock().objects["x.npy"].bytes == expected);
    }
}

#[test]
fn an_object_named_gz_is_the_file_of_that_name() {
    let bucket = SharedBucket::default();
    let (sandbox, _server) = bucket.serve(SharedBucket::answer);
    for name in ["x.csv.gz", "x.npz.gz"] {
        sandbox.ok(&format!(
            "tensor neg grid.npy -o {name} && tensor neg grid.npy -o s3://b/{name}"
        ));
        assert!(bucket.lock().objects[name].bytes == sandbox.read(name));
    }
}

#[test]
fn a_200_alone_confirms_nothing() {
    let replies: [fn() -> Reply; 3] = [
        || Reply::of(200, "<html>Please log in</html>"),
        || refusal(200, "AccessDenied").with("etag", "\"1\""),
        || Reply::of(416, "").with("etag", "\"1\""),
    ];
    for reply in replies {
        let (sandbox, _server) = SharedBucket::default().serve(move |_, _| reply());
        sandbox.refuses(
            "tensor neg digits.npy -o s3://b/x.npy",
            "s3://b/x.npy: the server",
        );
    }
}

#[test]
fn nothing_is_touched_without_the_right_to_delete() {
    let bucket = SharedBucket::default();
    let (sandbox, _server) = bucket.serve(|request, bucket| {
        match request.method == "DELETE" && !request.target.contains("uploadId") {
            true => refusal(403, "AccessDenied"),
            false => SharedBucket::answer(request, bucket),
        }
    });
    sandbox.refuses("tensor neg layers.npz -o s3://b/d/", "the right to delete");
    assert!(bucket.lock().objects.is_empty());
}

#[test]
fn a_signal_waits_for_a_swap() {
    let (sandbox, server) = SharedBucket::default().serve(|request, bucket| {
        if completes_upload(request) {
            std::thread::sleep(Duration::from_secs(1));
        }
        SharedBucket::answer(request, bucket)
    });
    let line = "exec tensor convert layers.npz -o s3://b/folder/";
    let mut child = sandbox.shell(line).spawn().unwrap();
    let places_mark = |request: &Request| request.target.contains(".tensor-unfinished");
    while !server.take_log().0.iter().any(places_mark) && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    sandbox.ok(&format!("kill {}", child.id()));
    assert_ne!(child.wait().unwrap().code(), Some(2));
    sandbox.ok("tensor diff s3://b/folder layers.npz");
}
