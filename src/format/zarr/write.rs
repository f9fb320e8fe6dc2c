//! A tensor as a Zarr array, and a collection as a group.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};

use super::direct::Direct;
use super::documents::{self, Documents};
use super::job::{DONE, Job};
use super::layout::Cutting;
use super::metadata::Keys;
use super::nodes::is_document;
use super::shards::{self, OpenShard};
use super::store::{Store, check_not_consolidated};
use crate::engine::executor::Flow;
use crate::engine::{Engine, lock};
use crate::error::{About, Result, fail};
use crate::exec::{Value, in_order, side_by_side};
use crate::format::codec::Compressor;
use crate::format::names::is_plain_path;
use crate::format::{
    Destination, Member, Metadata, Payload, SharedJob, WriteOptions, ZarrOptions, ZarrVersion,
    member_label,
};
use crate::layout::{Dims, Region, Tiles, count};
use crate::os::Buffer;
use crate::phrases::{counted_axes, shown};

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
    let (sync, options, is_group) = (options.sync, &options.zarr, payload.is_collection());
    let cutting_of = |number: usize, value: &Value| match is_group {
        true => Cutting::of(value, options)
            .about(member_label(&payload.source, &payload.members[number].name)),
        false => check_ranks(options, &HashSet::from([value.tensor.rank()]))
            .and_then(|()| Cutting::of(value, options)),
    };
    let store = match &options.job {
        _ if engine.is_explaining() => None,
        None => Some(Store::create(engine, &root, sync)?),
        Some(job) => {
            let identity = identity_of(engine, job, &payload.members, cutting_of)?;
            check_not_consolidated(engine, &root, false)?;
            let Some(job) = Job::join(Direct { root, sync }, &identity, job.share)? else {
                engine.abandon_inputs();
                engine.note(format!("{} has been finished already", destination.name()));
                return Ok(());
            };
            Some(Store::Shared(job))
        }
    };
    let (members, mut metadata) = (
        &payload.members,
        payload.metadata.clone().unwrap_or_default(),
    );
    let inherited = if is_group {
        Metadata::new()
    } else {
        std::mem::take(&mut metadata)
    };
    let (mut all, mut ranks) = (Documents::new(), HashSet::new());
    let write_member = |own: &Engine, number: usize, value: Value| {
        let (folder, rank) = (&folders[number], value.tensor.rank());
        let cutting = cutting_of(number, &value)?;
        let region = match &options.job {
            None => Some(Region::whole(value.tensor.shape())),
            Some(_) if store.as_ref().is_some_and(Store::has_chunks) => None,
            Some(SharedJob { share, .. }) => {
                value.tensor.explain_whole(own);
                let axes = value.tensor.axes_for_shares(cutting.file(), share.count);
                share
                    .counted_from(number)
                    .of(value.tensor.shape(), cutting.file(), &axes)
            }
        };
        if let Some(region) = region {
            write_chunks(
                own,
                (store.as_ref(), folder),
                (&value, &region),
                &cutting,
                options,
            )?;
        }
        Ok((
            rank,
            documents::of_array(folder, &value, inherited.clone(), &cutting, options),
        ))
    };
    side_by_side(
        engine,
        members.len(),
        |own, number| members[number].value(own),
        |value| value.tensor.is_small(),
        write_member,
        |_, written| {
            let (rank, documents) = written?;
            ranks.insert(rank);
            all.extend(documents);
            Ok(Flow::Continue(()))
        },
    )?;
    check_ranks(options, &ranks)?;
    engine.close_inputs()?;
    if is_group {
        all = documents::with_groups(all, metadata, options.version);
    }
    store.map_or(Ok(()), |store| store.publish(engine, &all))
}

/// What all the shares of one job agree on, and no other job does: the command, its inputs, and how
/// each array is dealt out. Every member is built for this, which opens its inputs.
fn identity_of(
    engine: &Engine,
    job: &SharedJob,
    members: &[Member],
    cutting_of: impl Fn(usize, &Value) -> Result<Cutting> + Sync,
) -> Result<String> {
    let mut digest =
        Sha256::new_with_prefix(format!("{} {}", env!("CARGO_PKG_VERSION"), job.command));
    let describe = |own: &Engine, number: usize| {
        let value = members[number].value(own)?;
        let (tensor, cutting) = (&value.tensor, cutting_of(number, &value)?);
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
    for (option, lengths) in [("--chunks", &options.chunks), ("--shards", &options.shards)] {
        if let Some(lengths) = lengths.as_ref().filter(|it| !ranks.contains(&it.len())) {
            let most = ranks.iter().max().unwrap_or(&0);
            fail!(
                "{option} has {}, but the result has {most}",
                counted_axes(lengths.len())
            );
        }
    }
    Ok(())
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
        if !is_plain_path(path)
            || path
                .split('/')
                .any(|part| is_document(part) || part == DONE)
            || is_in_another
            || !seen.insert(path)
        {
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

/// There is no store under `--explain`, where no chunk is computed. `region` is made of whole files.
fn write_chunks(
    engine: &Engine,
    (store, folder): (Option<&Store>, &str),
    (value, region): (&Value, &Region),
    cutting: &Cutting,
    options: &ZarrOptions,
) -> Result<()> {
    let (tensor, width) = (&value.tensor, value.tensor.dtype().width());
    let keys = match options.version {
        ZarrVersion::V2 => Keys {
            has_prefix: false,
            separator: '.',
        },
        ZarrVersion::V3 => Keys {
            has_prefix: true,
            separator: '/',
        },
    };
    let key = |index: &[usize]| format!("{folder}{}", keys.of(index));
    let (all, in_shard) = (
        Tiles::grid_of(tensor.shape(), &cutting.chunk),
        Tiles::grid_of(cutting.file(), &cutting.chunk),
    );
    let open_shards: Mutex<HashMap<Dims, Arc<Mutex<OpenShard>>>> = Mutex::default();
    let first = Tiles::grid_of(&region.start, &cutting.chunk);
    let put = |compressor: &mut Compressor, index: &[usize], chunk: &mut Buffer| {
        let index = &Dims::from_iter(index.iter().zip(&first).map(|(at, first)| first + at));
        let store = store.expect("chunks are computed only to be stored");
        let encoded = compressor.compress(options.compression, chunk, width)?;
        if cutting.shard.is_none() {
            return store.put(engine, &key(index), encoded);
        }
        let (shard, number) = shards::place(index, &in_shard);
        let corner = shard.iter().zip(&in_shard).map(|(at, len)| at * len);
        let own = Region {
            start: corner.collect(),
            shape: in_shard.clone(),
        };
        let open = lock(&open_shards).entry(shard.clone()).or_default().clone();
        if lock(&open).add(engine, number, encoded)?
            < own.intersection(&Region::whole(&all)).count()
        {
            return Ok(());
        }
        lock(&open_shards).remove(&shard);
        let whole = std::mem::take(&mut *lock(&open)).finish(engine, count(&in_shard))?;
        store.put_stored(engine, &key(&shard), &whole)
    };
    let fill = documents::missing_value(value).unwrap_or(vec![0; width]);
    tensor
        .boxed(region)
        .write_chunks(engine, (&cutting.chunk, &fill), put)
}
