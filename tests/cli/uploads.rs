//! Output to an S3 server that fails: aborted uploads, lost answers and signals.

use std::time::Duration;

use predicates::prelude::*;
use predicates::str::contains;

use crate::server::{Ending, Reply, busy, served};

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
fn an_upload_whose_last_answer_is_lost_has_succeeded_and_a_signal_waits_for_a_swap() {
    let (sandbox, server) = served(
        |request, _| match (request.method.as_str(), request.number) {
            ("GET", 0) => Reply::of(200, &in_xml("ListBucketResult", "")),
            ("POST", 1) => Reply::of(
                200,
                &in_xml("InitiateMultipartUploadResult", "<UploadId>u</UploadId>"),
            ),
            ("PUT", _) => Reply::of(200, "").with("etag", "\"1\""),
            ("POST", 3) => Reply::of(200, "lost").ending(Ending::Stalled),
            ("POST", _) => Reply::of(404, "<Error><Code>NoSuchUpload</Code></Error>"),
            _ => Reply::of(206, "x").with("content-range", "bytes 0-0/208"),
        },
    );
    let line = "AWS_ENDPOINT_URL=$WEB TENSOR_STALL_MS=2000 exec tensor convert digits.npy -o s3://b/folder/";
    let mut child = sandbox.shell(line).spawn().unwrap();
    let mut methods = Vec::new();
    while methods.len() < 4 && child.try_wait().unwrap().is_none() {
        methods.extend(server.take_log().0.into_iter().map(|it| it.method));
        std::thread::sleep(Duration::from_millis(5));
    }
    sandbox.ok(&format!("kill {}", child.id()));
    assert_ne!(child.wait().unwrap().code(), Some(2));
    methods.extend(server.take_log().0.into_iter().map(|it| it.method));
    assert_eq!(methods, ["GET", "POST", "PUT", "POST", "POST", "GET"]);
}

fn in_xml(name: &str, content: &str) -> String {
    format!(r#"<{name} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{content}</{name}>"#)
}
