//! Inputs on web servers and hubs: what is fetched, faults, and secrets.

use std::time::Duration;

use predicates::prelude::*;
use predicates::str::contains;

use crate::server::{BIG, Ending, Reply, Request, Server, busy, ranged, served, whole};

#[test]
fn every_format_reads_from_a_url_as_from_a_file_with_or_without_ranges() {
    for behaviour in [ranged, whole] {
        let (sandbox, _server) = served(behaviour);
        sandbox.ok("tensor convert digits.npy -o digits.csv; gzip -k grid.npy; cp grid.npy 'a b.npy'
            mkdir net; tensor convert gpt.safetensors -o net/model.safetensors --shard-size 300
            tensor convert climate.nc -o v2.zarr --zarr-version 2; tensor convert climate.nc -o v3.zarr
            tensor reshape digits.npy 2,5 -o shards.zarr --chunks 1,2 --shards 2,4");
        for file in [
            "grid.npy",
            "'a b.npy'",
            "digits.csv",
            "grid.npy.gz",
            "layers.npz",
            "layers-compressed.npz:layer2",
            "layers.safetensors",
            "net/",
            "train.pt",
            "train-legacy.pt",
            "blocks.gguf",
            "external.onnx",
            "new.h5",
            "climate.nc",
            "classic.nc",
            "v2.zarr",
            "v3.zarr",
            "v3.zarr/t2m",
            "shards.zarr",
            "scan.nii.gz",
            "tiled.tif",
            "stack.tif",
            "deep.png",
            "photo.jpg",
        ] {
            sandbox.ok(&format!("tensor diff $WEB/{file} {file}"));
        }
    }
}

#[test]
fn only_what_is_needed_is_fetched_and_nothing_twice() {
    let (sandbox, server) = served(ranged);
    sandbox.ok("tensor split big.npy --parts 16 -o p.npz; tensor convert big.npy -o b.zarr --chunks 64,64 --shards 512,512 --codec none
        mkdir net; tensor split big.npy --parts 4 -o net/model.safetensors --shard-size 2MiB");
    let (head, once) = (64 << 10, BIG + BIG / 16);
    for (line, most_requests, most_bytes) in [
        ("shape @big.npy", 1, head),
        ("info @net/", 13, 5 * head),
        ("slice @big.npy 500:600", 4, 2 * head + 100 * 8192),
        ("slice @big.npy ::100", 12, head + 11 * (32 << 10)),
        ("gather @big.npy 900,100,500", 4, 3 * head),
        ("sum @p.npz:07", 6, BIG / 16 + 3 * head),
        ("slice @b.zarr :64,:64", 4, 2 * head),
        ("transpose @big.npy", 40, once),
        ("transpose @big.npy --memory 2MiB", 100, once),
        ("slice @big.npy :,7", 40, once),
        ("eval 'x - x.mean(0)' @big.npy", 40, once),
        (
            "mean @big.npy --axis 1 --keepdims then sub @big.npy",
            40,
            once,
        ),
        ("transpose @b.zarr", 261, once),
    ] {
        let gives_text = line.starts_with("shape") || line.starts_with("info");
        let ending = if gives_text {
            "| tail -n 1"
        } else {
            "then hash | cut -c 1-64"
        };
        let [remote, local] = ["$WEB/", ""]
            .map(|it| sandbox.ok(&format!("tensor {} {ending}", line.replace('@', it))));
        let (requests, bytes) = server.take_log();
        assert_eq!(remote, local, "{line}");
        assert!(
            requests.len() <= most_requests && bytes <= most_bytes,
            "{line}: {} requests, {bytes} bytes",
            requests.len()
        );
    }
}

#[test]
fn any_plan_for_a_distant_source_gives_the_same_bits() {
    let (sandbox, _server) = served(ranged);
    let line = "tensor eval '(x[::-3, 5:90] - x.T[:342, :85]).cumsum(0)[[7, 300, 2]]' @big.npy --memory 2MiB";
    let expected = sandbox.ok(&line.replace('@', ""));
    for seed in 0..6 {
        assert_eq!(
            sandbox.ok(&format!(
                "TENSOR_PLAN_SEED={seed} {}",
                line.replace('@', "$WEB/")
            )),
            expected
        );
    }
}

#[test]
fn several_requests_are_under_way_whatever_the_threads() {
    let (sandbox, server) = served(|request, folder| {
        std::thread::sleep(Duration::from_millis(200));
        ranged(request, folder)
    });
    sandbox
        .ok("tensor convert big.npy -o b.zarr --chunks 64,1024; tensor tile big.npy 2,1 -o t.npy");
    for line in [
        "convert $WEB/t.npy",
        "slice $WEB/t.npy ::128",
        "slice $WEB/t.npy :,0",
        "gather $WEB/t.npy 1,300,600,900,1200,1500,1800,2000",
        "convert $WEB/b.zarr",
    ] {
        sandbox.ok(&format!("tensor {line} --threads 1 -o out.npy"));
        let most = server.take_log().0.iter().map(|it| it.under_way).max();
        assert!(most >= Some(3), "{line}: {most:?}");
    }
}

#[test]
fn refusals_stalls_and_cut_bodies_are_retried() {
    for serve in [ranged, whole] {
        let (sandbox, server) = served(move |request, folder| match request.number {
            0 => busy(429),
            1 => busy(503),
            2 | 5 => serve(request, folder).ending(Ending::Cut),
            3 => serve(request, folder).ending(Ending::Stalled),
            _ => serve(request, folder),
        });
        sandbox.ok("TENSOR_STALL_MS=1000 tensor diff $WEB/big.npy big.npy");
        assert!(server.take_log().0.len() >= 5);
    }
}

#[test]
fn a_server_that_keeps_failing_is_given_up_and_nothing_is_written() {
    let (sandbox, server) = served(|_, _| busy(500));
    sandbox.refuses(
        "tensor convert $WEB/big.npy -o out.npy",
        "500 Internal Server Error, in 10 attempts",
    );
    assert_eq!(server.take_log().0.len(), 10);
    sandbox.refuses(
        "tensor shape http://127.0.0.1:1/big.npy",
        "cannot be reached",
    );

    let (sandbox, _server) = served(|request, folder| {
        let mut reply = whole(request, folder).ending(Ending::Cut);
        reply.headers.clear();
        reply
    });
    sandbox.refuses("tensor convert $WEB/big.npy -o out.npy", "dropped");
}

#[test]
fn an_object_that_changes_is_an_error_whether_or_not_the_server_heeds_conditions() {
    let changes: [fn(Reply) -> Reply; 3] = [
        |it| it.with("etag", "\"2\""),
        |_| Reply::of(412, ""),
        |_| Reply::of(404, ""),
    ];
    for change in changes {
        let (sandbox, _server) =
            served(
                move |request, folder| match request.headers.get("if-match") {
                    Some(_) => change(ranged(request, folder)),
                    None => ranged(request, folder),
                },
            );
        sandbox.ok("tensor convert big.npy -o b.zarr --chunks 512,512 --shards 1024,1024");
        for input in ["big.npy", "b.zarr"] {
            sandbox.refuses(
                &format!("tensor convert $WEB/{input} -o out.npy"),
                "changed while it was being read",
            );
        }
    }
}

#[test]
fn a_chunk_is_missing_only_on_a_404() {
    for (status, body) in [
        (404, ""),
        (403, ""),
        (410, ""),
        (500, ""),
        (404, "<Error><Code>NoSuchBucket</Code></Error>"),
    ] {
        let (sandbox, _server) =
            served(
                move |request, folder| match request.target.ends_with("/c/1") {
                    true => Reply::of(status, body).with("retry-after", "0"),
                    false => ranged(request, folder),
                },
            );
        sandbox.ok("tensor convert digits.npy -o d.zarr --chunks 5");
        match (status, body) {
            (404, "") => sandbox.prints(&[("tensor sum $WEB/d.zarr", "10")]),
            _ => sandbox.refuses("tensor sum $WEB/d.zarr", &status.to_string()),
        }
    }
}

#[test]
fn a_hub_gets_its_token_and_the_host_of_an_expiring_link_does_not() {
    let (sandbox, files) =
        served(
            |request, folder| match request.target.ends_with("?link=0") && request.number > 0 {
                true => Reply::of(403, "expired"),
                false => ranged(request, folder),
            },
        );
    sandbox.ok("cp gpt.safetensors model.safetensors");
    let elsewhere = files.url.clone();
    let hub = Server::start(sandbox.path(""), move |request, _| {
        let has_token = request
            .headers
            .get("authorization")
            .is_some_and(|it| it == "Bearer sesame");
        match request
            .target
            .strip_prefix("/lab/net/resolve/refs%2Fpr%2F1/")
            .filter(|_| has_token)
        {
            Some(path) => Reply::of(302, "").with(
                "location",
                &format!("{elsewhere}/{path}?link={}", request.number),
            ),
            None => Reply::of(401, ""),
        }
    });
    let sandbox = sandbox
        .with("HF_ENDPOINT", &hub.url)
        .with("NET", "hf://lab/net@refs%2Fpr%2F1");
    sandbox.ok("export HF_TOKEN=sesame; tensor diff $NET/big.npy big.npy && tensor diff $NET gpt.safetensors");
    let requests = files.take_log().0;
    assert!(
        requests
            .iter()
            .filter(|it| it.target.ends_with("?link=0"))
            .count()
            > 1
    );
    assert!(
        requests
            .iter()
            .all(|it| !it.headers.contains_key("authorization"))
    );
    sandbox.refuses("tensor info $NET", "needs HF_TOKEN");
    sandbox
        .run("HF_TOKEN=wrongword tensor info $NET")
        .code(2)
        .stderr(contains("HF_TOKEN").and(contains("wrongword").not()));
}

#[test]
fn no_output_holds_a_query_or_a_password() {
    let (sandbox, server) = served(ranged);
    let host = server.url.replace("://", "://user:sesame@");
    for line in [
        "info @layers.npz# --json",
        "info @layers.npz#:layer2",
        "info @layers.npz#:nope",
        "stats @nope.npy#",
        "check @nope.npy# --finite --json --junit /dev/stdout",
        "diff @digits.npy# grid.npy --json",
        "hash @digits.npy#",
        "neg @digits.npy# --explain",
        "merge @digits.npy# @grid.npy#",
        "eval 'x + y' @digits.npy# y=@grid.npy#",
        "neg digits.npy @digits.npy#",
        "neg digits.npy -o @out.npy#",
        "sum @external.onnx#",
        "@digits.npy#",
        "slice-assign @digits.npy# 0 1 --in-place",
        "info @#",
    ] {
        let line = line
            .replace('@', &format!("'{host}'/"))
            .replace('#', "'?a=1&pass=sesame'");
        let output = sandbox.ok(&format!("tensor {line} 2>&1 || true"));
        assert!(
            !output.is_empty() && !output.contains("sesame"),
            "{line}: {output}"
        );
    }
    for url in [
        "http://u:a/sesame@127.0.0.1:1/a.npy",
        "s3://u:sesame@b/a.npy",
        "hf://u:sesame@lab/net",
        "hf://lab/net/a.npy?sesame",
    ] {
        sandbox
            .run(&format!("tensor info '{url}' --json 2>&1"))
            .code(2)
            .stdout(contains("sesame").not());
    }
    let requests = server.take_log().0;
    assert!(
        requests.iter().all(|it| it.target.ends_with("pass=sesame")
            && it.headers["authorization"].starts_with("Basic"))
    );
}

#[test]
fn no_file_can_name_a_url_or_lead_out_of_its_folder() {
    let (sandbox, server) = served(ranged);
    let other = Server::start(sandbox.path(""), ranged);
    for shard in [
        format!("{}/layers.safetensors", other.url),
        "../layers.safetensors".into(),
        "%2e%2e/layers.safetensors".into(),
    ] {
        sandbox.ok("mkdir -p net");
        sandbox.write(
            "net/model.safetensors.index.json",
            format!(r#"{{"weight_map": {{"ids": "{shard}"}}}}"#),
        );
        sandbox.refuses_each(&[
            ("tensor info net", "index"),
            ("tensor info $WEB/net/", "index"),
        ]);
    }
    assert!(other.take_log().0.is_empty());
    assert!(
        server
            .take_log()
            .0
            .iter()
            .all(|it| it.target.starts_with("/net/"))
    );
}

#[test]
fn what_cannot_be_opened_says_why() {
    let (sandbox, _server) = served(|request, folder| match request.target.as_str() {
        "/loop.npy" => Reply::of(302, "").with("location", "loop.npy"),
        "/local.npy" => Reply::of(302, "").with("location", "file:///etc/passwd"),
        _ => ranged(request, folder),
    });
    sandbox.ok("touch empty.npy; head -c 100000 big.npy > cut.npy; mkdir g.zarr");
    sandbox.write("g.zarr/.zgroup", r#"{"zarr_format": 2}"#);
    sandbox.refuses_each(&[
        (
            "tensor sum $WEB/nope.npy",
            "nope.npy: the server answers 404",
        ),
        ("tensor sum $WEB/nope", "cannot be listed"),
        ("tensor sum $WEB/g.zarr", "without consolidated metadata"),
        ("tensor sum $WEB/empty.npy", "is empty"),
        ("tensor sum $WEB/cut.npy", "cut short"),
        ("tensor sum $WEB/loop.npy", "redirects more than"),
        ("tensor sum $WEB/local.npy", "not https"),
        ("tensor sum hf://net", "hf://OWNER/MODEL"),
        ("tensor sum s3:///x.npy", "s3://BUCKET/KEY"),
        ("tensor neg digits.npy -o $WEB/out.npy", "only s3://"),
    ]);
}

#[test]
fn all_files_of_a_model_come_from_one_commit() {
    let (sandbox, hub) = served(|request, folder| {
        let target = format!("/net/{}", request.target.rsplit('/').next().unwrap());
        let commit = format!("commit{}", request.number);
        ranged(
            &Request {
                target,
                ..request.clone()
            },
            folder,
        )
        .with("x-repo-commit", &commit)
    });
    sandbox.ok("mkdir net; tensor convert layers.npz -o net/model.safetensors --shard-size 1; HF_ENDPOINT=$WEB tensor diff hf://lab/net net");
    assert!(
        hub.take_log().0[1..]
            .iter()
            .all(|it| it.target.starts_with("/lab/net/resolve/commit0/"))
    );
}

#[test]
fn an_object_that_is_kept_compressed_is_inflated() {
    let (sandbox, _server) =
        served(|request, folder| ranged(request, folder).with("content-encoding", "gzip"));
    sandbox.ok("head -c 1000 /dev/zero | gzip > zeros.bin; gzip -k digits.npy");
    sandbox.prints(&[
        ("tensor shape $WEB/zeros.bin --raw u8:-1", "1000"),
        ("tensor sum $WEB/digits.npy.gz", "45"),
    ]);
}

#[test]
fn a_proxy_is_only_for_its_own_scheme() {
    let (sandbox, _server) = served(ranged);
    sandbox.prints(&[
        (
            "HTTPS_PROXY=http://127.0.0.1:1 tensor sum $WEB/digits.npy",
            "45",
        ),
        (
            "HTTP_PROXY=http://127.0.0.1:1 NO_PROXY=127.0.0.1 tensor sum $WEB/digits.npy",
            "45",
        ),
    ]);
    sandbox.refuses(
        "HTTPS_PROXY=$WEB HTTP_PROXY=http://127.0.0.1:1 tensor sum $WEB/digits.npy",
        "cannot be reached",
    );
}

#[test]
fn without_an_etag_another_query_is_another_job() {
    let (sandbox, _server) = served(|request, folder| Reply {
        headers: Vec::new(),
        ..whole(request, folder)
    });
    sandbox.ok("tensor neg $WEB/digits.npy?a -o t.zarr --part 0/2");
    sandbox.refuses(
        "tensor neg $WEB/digits.npy?b -o t.zarr --part 1/2",
        "another job",
    );
}
