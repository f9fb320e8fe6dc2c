//! What hubs and web servers do besides sending a file: renames, limits, encodings and refusals.

use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use flate2::write::GzEncoder;

use crate::server::{Reply, Request, Server, in_range, ranged, served, whole};

/// Serves the file that a hub's address ends in, from a folder of the sandbox.
fn from_folder(request: &Request, folder: &Path, inner: &str) -> Reply {
    let name = request.target.rsplit('/').next().unwrap();
    let target = format!("/{inner}/{name}");
    ranged(
        &Request {
            target,
            ..request.clone()
        },
        folder,
    )
}

#[test]
fn a_renamed_model_comes_from_one_commit_though_its_branch_moves() {
    let (sandbox, _hub) = served(|request, folder| {
        if let Some(rest) = request.target.strip_prefix("/old") {
            return Reply::of(307, "").with("location", &format!("/new{rest}"));
        }
        let commit = match request.target.split('/').nth(4).unwrap() {
            "main" if request.number < 2 => "first",
            "main" | "refs%2Fpr%2F1" => "second",
            commit => commit,
        };
        from_folder(request, folder, commit).with("x-repo-commit", commit)
    });
    sandbox.ok("export HF_ENDPOINT=$WEB
        tensor convert layers.npz -o first/model.safetensors --shard-size 1 &&
        tensor neg layers.npz -o second/model.safetensors --shard-size 1 &&
        tensor diff hf://old/net first && tensor diff hf://old/net@refs/pr/1 second &&
        tensor diff hf://old/net@refs/pr/1/model.safetensors.index.json:ids second:ids");
}

#[test]
fn the_saved_token_is_found_where_the_hubs_own_library_looks() {
    let (sandbox, _hub) =
        served(
            |request, folder| match request.headers.get("authorization").map(String::as_str) {
                Some("Bearer sesame") => from_folder(request, folder, "."),
                _ => Reply::of(401, ""),
            },
        );
    sandbox.ok("mkdir -p home/.cache/huggingface; echo sesame > home/.cache/huggingface/token");
    let line = |settings: &str| {
        format!(
            "unset HF_HOME XDG_CACHE_HOME; HOME=$PWD HF_ENDPOINT=$WEB {settings} tensor sum hf://lab/net/digits.npy"
        )
    };
    for settings in [
        "HOME=$PWD/home",
        "XDG_CACHE_HOME=home/.cache",
        "HF_HOME='~/home/.cache/huggingface'",
        "HF_HOME=nope HF_TOKEN_PATH=home/.cache/huggingface/token",
    ] {
        sandbox.prints(&[(&line(settings), "45")]);
    }
    for settings in [
        "",
        "HOME=$PWD/home HF_TOKEN=other",
        "HOME=$PWD/home HF_HUB_DISABLE_IMPLICIT_TOKEN=1",
    ] {
        sandbox.refuses(&line(settings), "401");
    }
}

#[test]
fn a_rate_limit_is_waited_out() {
    for header in [
        ("ratelimit", "\"api\";r=9;t=99, \"resolvers\";r=0;t=1"),
        ("retry-after", "Sun, 06 Nov 1994 08:49:38 GMT"),
    ] {
        let began = OnceLock::new();
        let (sandbox, server) = served(move |request, folder| {
            match began.get_or_init(Instant::now).elapsed() < Duration::from_secs(1) {
                true => Reply::of(429, "")
                    .with(header.0, header.1)
                    .with("date", "Sun, 06 Nov 1994 08:49:37 GMT"),
                false => ranged(request, folder),
            }
        });
        sandbox.prints(&[("tensor sum $WEB/digits.npy", "45")]);
        assert_eq!(server.take_log().0.len(), 2);
    }
}

#[test]
fn a_404_from_a_host_that_a_store_redirects_to_is_no_fill_value() {
    let (sandbox, elsewhere) = served(ranged);
    let target = elsewhere.url.clone();
    let store = Server::start(sandbox.path(""), move |request, folder| {
        let location = match request.target[1..].split_once('/') {
            Some(("moved", path)) => format!("{target}/{path}"),
            Some(("alias", path)) => format!("/{path}"),
            _ => return ranged(request, folder),
        };
        Reply::of(302, "").with("location", &location)
    });
    let sandbox = sandbox.with("STORE", &store.url);
    sandbox.ok("tensor convert digits.npy -o d.zarr --chunks 5 --zarr-version 2");
    sandbox.prints(&[("tensor sum $STORE/moved/d.zarr", "45")]);
    sandbox.ok("rm d.zarr/1");
    sandbox.refuses(
        "tensor sum $STORE/moved/d.zarr",
        "404 Not Found from another host",
    );
    sandbox.prints(&[("tensor sum $STORE/alias/d.zarr", "10")]);
}

#[test]
fn a_403_is_the_answer_only_if_no_name_is_found() {
    let (sandbox, _server) = served(|request, folder| match ranged(request, folder) {
        reply if reply.status == 404 => Reply::of(403, ""),
        reply => reply,
    });
    sandbox.ok("tensor convert layers.npz -o g.zarr --zarr-version 2; rm g.zarr/ids/.zattrs
        mkdir one; cp gpt.safetensors one/model.safetensors; tensor convert layers.npz -o many/model.safetensors --shard-size 1
        tensor convert digits.npy -o d.zarr --chunks 5; rm d.zarr/c/1");
    for input in ["g.zarr", "g.zarr/ids", "one", "one/", "many"] {
        sandbox.ok(&format!("tensor diff $WEB/{input} {input}"));
    }
    sandbox.ok("rm g.zarr/ids/.zarray");
    for input in [
        "nope",
        "nope.npy",
        "nope.zarr",
        "d.zarr",
        "g.zarr -o out.npz",
    ] {
        sandbox.refuses(&format!("tensor convert $WEB/{input}"), "403");
    }

    // This server says 404 for what it lacks, so the attributes exist.
    let (sandbox, _server) = served(
        |request, folder| match request.target.ends_with(".zattrs") {
            true => Reply::of(403, ""),
            false => ranged(request, folder),
        },
    );
    sandbox.ok("tensor convert digits.npy -o d.zarr --zarr-version 2");
    sandbox.refuses("tensor sum $WEB/d.zarr", "403");
}

#[test]
fn every_reply_in_gzip_is_decoded_and_another_encoding_is_refused() {
    for has_ranges in [false, true] {
        let (sandbox, _server) = served(move |request, folder| {
            let mut reply = whole(request, folder).with("content-encoding", "GZIP");
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&reply.body).unwrap();
            reply.body = encoder.finish().unwrap();
            if has_ranges {
                in_range(request, reply)
            } else {
                reply
            }
        });
        sandbox.ok("tensor convert layers.npz -o g.zarr; gzip -k grid.npy
            tensor convert layers.npz -o m/model.safetensors --shard-size 1
            tensor convert digits.npy -o s.zarr --chunks 2 --shards 6 --codec gzip");
        for input in ["g.zarr", "s.zarr", "m/", "layers.npz", "grid.npy.gz"] {
            sandbox.ok(&format!("tensor diff $WEB/{input} {input}"));
        }
    }
    let (sandbox, _server) =
        served(|request, folder| whole(request, folder).with("content-encoding", "br"));
    sandbox.refuses(
        "tensor sum $WEB/digits.npy --raw u8:-1",
        "Content-Encoding: br",
    );
}
