//! PyTorch's files: a pickle that describes views of storages, and the storages' bytes.
//!
//! `pickle` turns the opcodes into plain data and runs nothing. `tensors` finds the calls that
//! would rebuild tensors in that data. `container` finds the storages, which are read in place.

mod container;
mod pickle;
mod tensors;

use std::sync::Arc;

use self::container::Storages;
use self::tensors::{Found, View};
use super::incoming::{Incoming, Likeness};
use super::{Collection, Contents, Entry, Member, member_label, zip};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::graph::Tensor;
use crate::layout::Layout;
use crate::phrases::some_of;
use crate::storage::{Declared, Leftover};

pub fn signature(head: &[u8]) -> Likeness {
    let is_named = zip::first_path(head).is_some_and(|path| path.ends_with(b"/data.pkl"));
    match zip::has_signature(head) {
        true if !is_named => Likeness::Possible,
        _ => Likeness::certain_if(is_named || container::is_legacy(head)),
    }
}

pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let name = file.name;
    let (pickle, storages) = container::open(engine, name, file.bytes.into_storage(engine, name)?)?;
    let Found {
        tensors,
        passed_over,
    } = tensors::find(&pickle).about(name)?;
    let mut others = some_of(&passed_over);
    let is_module = |it: &String| it.contains("(torch.nn.") || it.contains("(__main__.");
    if !tensors.is_empty() && passed_over.iter().any(is_module) {
        others += "; the weights of a whole model are not read, so save its state_dict()";
    }
    let (names, views): (Vec<_>, Vec<_>) = match &tensors[..] {
        [] => fail!(
            Missing,
            "{name} has no tensor in a dict, list or tuple, only {others}; \
             of a model, save its state_dict()"
        ),
        [(path, view)] if path.is_empty() => {
            return load(engine, name, view, &storages).map(Contents::Single);
        }
        _ => tensors.into_iter().unzip(),
    };
    let (whole, storages) = (name.to_owned(), Arc::new(storages));
    let members = Member::listed(names, move |engine, number, member| {
        load(
            engine,
            &member_label(&whole, member),
            &views[number],
            &storages,
        )
    });
    let mut collection = Collection::new(name, members)?;
    collection.left_out = (!passed_over.is_empty())
        .then(|| format!("{name}: passing over what is no tensor: {others}"));
    Ok(Contents::Many(collection))
}

fn load(engine: &Engine, label: &str, view: &View, storages: &Storages) -> Result<Entry> {
    let view = match view {
        View::Strided(view) => view,
        View::Other { kind, shape } => {
            let why = error!(
                Unsupported,
                "{label} is a {kind} tensor, which tensor cannot read; --exclude leaves it out"
            );
            return Ok(Entry::unreadable(kind.clone(), shape.to_vec(), why));
        }
    };
    let (bytes, len) = storages.open(engine, label, &view.storage)?;
    let elements = len / view.dtype.width();
    let layout = Layout::checked(view.offset, &view.shape, &view.strides, elements).about(label)?;
    let declared = Declared {
        name: label.into(),
        dtype: view.dtype,
        order: storages.order,
        layout: Layout::contiguous(&[elements]),
        leftover: Leftover::Ignore,
    };
    let storage: Tensor = bytes.into_tensor(engine, declared)?;
    Ok(Entry::Value(storage.with_layout(layout).into()))
}
