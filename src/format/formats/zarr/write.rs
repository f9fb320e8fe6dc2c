//! A tensor as a Zarr array, and a collection as a group.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};

use super::array::Keys;
use super::conventions::{ArrayDescription, ArrayPlace, raw_json, stored_numbers};
use super::cutting::Cutting;
use super::direct::Direct;
use super::document::JsonObject;
use super::documents::{self, DocumentList};
use super::foreign::check_members_carried;
use super::job::{ClaimedShare, DONE};
use super::nodes::is_document;
use super::store::{Store, check_not_consolidated};
use super::{shards, strings};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, fail};
use crate::exec::{in_order, side_by_side};
use crate::format::codec::Compressor;
use crate::format::files::location::Location;
use crate::format::files::names::is_plain_path;
use crate::format::output::chunk_options::check_rank;
use crate::format::output::chunked::{ChunkBundle, ChunkedOutput};
use crate::format::{
    Destination, Member, Payload, SharedJob, WriteOptions, ZarrOptions, ZarrVersion, member_label,
};
use crate::labels::Array;
use crate::layout::{Region, Tiles};
use crate::phrases::shown;

/// Writes a result as a store, which appears whole. Under `--part` only the chunks of that share are written,
/// and the last share makes the store appear.
pub fn write(
    engine: &Engine,
    destination: &Destination,
    payload: Payload,
    options: &WriteOptions,
) -> Result<()> {
    let folders = folders_of(&payload)?;
    let Some(root) = destination.file() else {
        fail!(
            "a Zarr store is a folder, so it cannot go to {}; give -o x.zarr",
            destination.name()
        );
    };
    if options.replaces_input {
        check_members_carried(engine, &root, &folders)?;
    }
    let (sync, options, members) = (options.sync, &options.zarr, &payload.members);
    let groups = payload
        .is_collection()
        .then(|| groups_of(&payload, &folders))
        .transpose()?;
    let cutting_of = |number: usize, array: &Array| match groups {
        Some(_) => {
            Cutting::of(array, options).about(member_label(&payload.source, &members[number].name))
        }
        None => check_ranks(options, &HashSet::from([array.shape().len()]))
            .and_then(|()| Cutting::of(array, options)),
    };
    let store = match &options.job {
        _ if engine.is_explaining() => None,
        None => Some(Store::create(engine, &root, sync)?),
        Some(job) => {
            let identity = identity_of(engine, job, members, cutting_of)?;
            let Some(job) = join(engine, Direct { root, sync }, &identity, job)? else {
                return Ok(());
            };
            Some(Store::Shared(job))
        }
    };
    let place = match &groups {
        Some(_) => ArrayPlace::InGroup {
            is_dataset: payload.coordinates.is_some(),
        },
        None => ArrayPlace::Alone(payload.metadata.as_ref().map(|it| &it.attributes)),
    };
    let write_member = |own: &Engine, number: usize, array: Array| {
        let (folder, cutting) = (&folders[number], cutting_of(number, &array)?);
        let description = ArrayDescription::of(&array, place, options.version);
        let mut strings = None;
        if array.labels().is_text {
            let plain = strings::encoded(own, &array).about(shown(&members[number].name))?;
            let chunk = Compressor::default()
                .compress(options.compression, &plain, 1)?
                .to_vec();
            let key = keys_of(options.version).of(&vec![0; array.shape().len()]);
            strings = Some((key, chunk)).filter(|_| !array.shape().contains(&0));
        } else if let Some(region) =
            own_region(own, (number, &array), &cutting, options, store.as_ref())
        {
            let output = (store.as_ref(), &**folder);
            write_chunks(
                own,
                output,
                (&array, &region),
                (&cutting, &description),
                options,
            )?;
        }
        Ok((
            array.shape().len(),
            strings,
            documents::of_array(description, &cutting, options),
        ))
    };
    let (mut list, mut ranks) = (DocumentList::new(options.version), HashSet::new());
    side_by_side(
        engine,
        members.len(),
        |own, number| {
            if members.len() == 1 {
                own.borrow_inputs(engine);
            }
            members[number].load(own)?.array_or_text()
        },
        |array| array.tensor.is_small(),
        write_member,
        |number, written| {
            let ((rank, strings, documents), folder) = (written?, &folders[number]);
            ranks.insert(rank);
            if let Some((key, chunk)) = strings {
                list.push_chunk(engine, format!("{folder}{key}"), &chunk)?;
            }
            for (name, document) in documents {
                list.push(engine, format!("{folder}{name}"), &document)?;
            }
            Ok(Flow::Continue(()))
        },
    )?;
    check_ranks(options, &ranks)?;
    engine.close_inputs()?;
    let documents = match groups {
        Some(groups) => list.finish_with_groups(engine, groups)?,
        None => list.finish(engine)?,
    };
    store.map_or(Ok(()), |store| store.publish(engine, &documents))
}

/// Joins the job that writes a store. `None` if that has been finished already.
fn join(
    engine: &Engine,
    store: Direct,
    identity: &str,
    job: &SharedJob,
) -> Result<Option<ClaimedShare>> {
    let root: Location = store.root.clone();
    check_not_consolidated(engine, &root, false)?;
    let joined = ClaimedShare::join(store, identity, job.share)?;
    if joined.is_none() {
        engine.abandon_inputs();
        engine.note(format!("{} has been finished already", root.label()));
    }
    Ok(joined)
}

/// The part of the member of this number that this process writes, if there is any.
fn own_region(
    engine: &Engine,
    (number, array): (usize, &Array),
    cutting: &Cutting,
    options: &ZarrOptions,
    store: Option<&Store>,
) -> Option<Region> {
    let tensor = stored_numbers(array);
    match &options.job {
        None => Some(Region::whole(tensor.shape())),
        Some(_) if store.is_some_and(Store::has_chunks) => None,
        Some(SharedJob { share, .. }) => {
            tensor.explain_whole(engine);
            let axes = tensor.axes_for_shares(cutting.file(), share.count);
            share
                .counted_from(number)
                .of(tensor.shape(), cutting.file(), &axes)
        }
    }
}

/// What all the shares of one job agree on, and no other job does: the command, its inputs, and how
/// each array is dealt out. Every member is built for this, which opens its inputs.
fn identity_of(
    engine: &Engine,
    job: &SharedJob,
    members: &[Member],
    cutting_of: impl Fn(usize, &Array) -> Result<Cutting> + Sync,
) -> Result<String> {
    let mut digest =
        Sha256::new_with_prefix(format!("{} {}", env!("CARGO_PKG_VERSION"), job.command));
    let describe = |own: &Engine, number: usize| {
        let array = members[number].load(own)?.array_or_text()?;
        if array.labels().is_text {
            return Ok(members[number].name.clone());
        }
        let (tensor, cutting) = (stored_numbers(&array), cutting_of(number, &array)?);
        let axes = tensor.axes_for_shares(cutting.file(), job.share.count);
        Ok(format!(
            "{:?}",
            (&members[number].name, tensor.shape(), cutting.file(), axes)
        ))
    };
    in_order(engine, members.len(), describe, |_, _, description| {
        digest.update(description?);
        Ok(Flow::Continue(()))
    })?;
    digest.update(format!("{:?}", engine.finish_stamping()));
    Ok(BASE64_STANDARD.encode(digest.finalize()))
}

/// In a group, a shape is for the arrays of its rank.
fn check_ranks(options: &ZarrOptions, ranks: &HashSet<usize>) -> Result<()> {
    check_rank("--chunks", options.chunks.as_deref(), ranks)?;
    check_rank("--shards", options.shards.as_deref(), ranks)
}

/// What the keys of each member begin with. None leads out of the store, or into another array.
fn folders_of(payload: &Payload) -> Result<Vec<String>> {
    if !payload.is_collection() {
        return Ok(vec![String::new()]);
    }
    fn path(member: &Member) -> &str {
        member.name.trim_start_matches('/')
    }
    let paths: HashSet<_> = payload.members.iter().map(path).collect();
    let mut seen = HashSet::new();
    for path in payload.members.iter().map(path) {
        let is_in_another = path
            .match_indices('/')
            .any(|(slash, _)| paths.contains(&path[..slash]));
        if !is_fit(path) || is_in_another || !seen.insert(path) {
            fail!(
                "the member name '{}' cannot be the path of an array in this Zarr store; 'rename' it, or --exclude it",
                shown(path)
            );
        }
    }
    Ok(payload
        .members
        .iter()
        .map(|member| format!("{}/", path(member)))
        .collect())
}

/// The attributes of every group, by what its keys begin with: those that the input had, and those
/// that the paths of the members and of other groups need.
fn groups_of(payload: &Payload, arrays: &[String]) -> Result<BTreeMap<String, JsonObject>> {
    let known = payload.metadata.iter().flat_map(|it| it.all_groups());
    let mut groups =
        BTreeMap::from_iter(known.map(|(folder, attributes)| (folder, raw_json(attributes))));
    groups.entry(String::new()).or_default();
    for folder in [Vec::from_iter(groups.keys().cloned()), arrays.to_vec()].concat() {
        let around = folder
            .match_indices('/')
            .map(|(slash, _)| &folder[..=slash]);
        for outer in around.filter(|outer| outer.len() < folder.len()) {
            groups.entry(outer.into()).or_default();
        }
    }
    let is_unfit = |folder: &&String| !folder.is_empty() && !is_fit(folder.trim_end_matches('/'));
    if let Some(folder) = arrays
        .iter()
        .find(|it| groups.contains_key(*it))
        .or(groups.keys().find(is_unfit))
    {
        fail!(
            "'{}' cannot be the path of a group in this Zarr store; 'rename' what has that name",
            shown(folder.trim_end_matches('/'))
        );
    }
    Ok(groups)
}

/// Whether a path stays inside a store, and has no part that a store's own files have.
fn is_fit(path: &str) -> bool {
    is_plain_path(path)
        && !path
            .split('/')
            .any(|part| is_document(part) || part == DONE)
}

fn keys_of(version: ZarrVersion) -> Keys {
    match version {
        ZarrVersion::V2 => Keys {
            has_prefix: false,
            separator: '.',
        },
        ZarrVersion::V3 => Keys {
            has_prefix: true,
            separator: '/',
        },
    }
}

/// There is no store under `--explain`, where no chunk is computed. `region` is made of whole files.
fn write_chunks(
    engine: &Engine,
    (store, folder): (Option<&Store>, &str),
    (array, region): (&Array, &Region),
    (cutting, description): (&Cutting, &ArrayDescription),
    options: &ZarrOptions,
) -> Result<()> {
    let output = ChunkedOutput {
        chunk: &cutting.chunk,
        fill: &description.fill_bytes(),
        compression: options.compression,
    };
    let (part, bundle) = (
        (stored_numbers(array), region),
        Tiles::grid_of(cutting.file(), &cutting.chunk),
    );
    output.write_in_bundles(engine, part, &bundle, |chunks: ChunkBundle| {
        let store = store.expect("chunks are computed only to be stored");
        let key = format!("{folder}{}", keys_of(options.version).of(&chunks.index));
        match chunks.sole().filter(|_| cutting.shard.is_none()) {
            Some(chunk) => store.put(engine, &key, chunk),
            None => {
                let index = shards::index_of(&chunks);
                store.put_read(engine, &key, chunks.chain(&index[..]))
            }
        }
    })
}
