//! PyTorch's files: a pickle that describes views of storages, and the storages' bytes.
//!
//! `pickle` turns the opcodes into plain data and runs nothing. `tensors` and `arrays` know the calls
//! that would rebuild tensors in that data, and `walk` finds and names them, with the help of `script`
//! in a TorchScript archive. `container` finds the storages, which are read in place.

mod arrays;
mod container;
mod pickle;
mod script;
mod tensors;
mod walk;

use std::collections::HashMap;

use self::container::{Owner, Storages, TorchArchive};
use self::tensors::SavedView;
use self::walk::{Inventory, NamedView};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::files::zip;
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Collection, Contents, Entry, Member, Standing, member_label};
use crate::labels::Name;
use crate::layout::{Layout, check_shape};
use crate::ops::elementwise::unary;
use crate::phrases::some_of;
use crate::storage::{Declared, Leftover};

/// Tells a PyTorch file by its first bytes. Any zip archive may be one.
pub fn signature(head: &[u8]) -> Likeness {
    let is_named = zip::first_path(head).is_some_and(|path| path.ends_with(b"/data.pkl"));
    match zip::has_signature(head) {
        true if !is_named => Likeness::Possible,
        _ => Likeness::certain_if(is_named || container::is_legacy(head)),
    }
}

/// Lists the tensors of a file by their paths. A tensor that was saved alone is no collection.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let name = file.name;
    let TorchArchive {
        pickle,
        constants,
        scripts,
        storages,
    } = container::open(engine, name, file.bytes.into_storage(engine, name)?)?;
    let Inventory {
        mut tensors,
        passed_over,
    } = walk::find(&pickle, &scripts).about(name)?;
    let first_constant = tensors.len();
    if let Some(constants) = constants {
        let found = walk::find(&constants, &scripts).about(name)?.tensors;
        tensors.extend(found.into_iter().map(|constant| NamedView {
            // This is how the archive's code names them.
            path: format!("CONSTANTS.c{}", constant.path),
            is_incidental: !matches!(constant.view, SavedView::Other { .. }),
            ..constant
        }));
    }
    let others = some_of(&passed_over);
    match &tensors[..] {
        [] => fail!(Missing, "{name} has no tensor, only {others}"),
        [only] if only.path.is_empty() => {
            return load(engine, name, &only.view, (&storages, Owner::Data)).map(Contents::Single);
        }
        _ => {}
    }
    let incidental = Vec::from_iter(tensors.iter().map(|tensor| tensor.is_incidental));
    let ties = ties(&tensors[..first_constant]);
    let (names, views): (Vec<_>, Vec<_>) = tensors.into_iter().map(|it| (it.path, it.view)).unzip();
    let whole = name.to_owned();
    let mut members = Member::listed(names, move |engine, number, member| {
        let owner = match number < first_constant {
            true => Owner::Data,
            false => Owner::Constants,
        };
        let label = member_label(&whole, member);
        let mut entry = load(engine, &label, &views[number], (&storages, owner))?;
        if let (Entry::Array(array), Some(first)) = (&mut entry, ties.get(&number)) {
            array.labels_mut().encoding.tie = Some(first.clone());
        }
        Ok(entry)
    });
    Member::set_apart(&mut members, incidental, Standing::Incidental);
    let mut collection = Collection::new(name, members)?;
    collection.left_out = (!passed_over.is_empty())
        .then(|| format!("{name}: passing over what is no tensor: {others}"));
    Ok(Contents::Many(collection))
}

/// For each tensor that is the very same view as another, by its number: the name of the first of those.
fn ties(tensors: &[NamedView]) -> HashMap<usize, Name> {
    let (mut firsts, mut ties) = (HashMap::new(), HashMap::new());
    for (number, tensor) in tensors.iter().enumerate().filter(|it| !it.1.is_incidental) {
        if let SavedView::Strided(view) = &tensor.view
            && let first = *firsts.entry(view).or_insert(number)
            && first != number
        {
            let name = ties
                .entry(first)
                .or_insert_with(|| Name::from(&*tensors[first].path))
                .clone();
            ties.insert(number, name);
        }
    }
    ties
}

fn load(
    engine: &Engine,
    label: &str,
    view: &SavedView,
    (storages, owner): (&Storages, Owner),
) -> Result<Entry> {
    let view = match view {
        SavedView::Strided(view) => view,
        SavedView::NumPy(array) => return array.load(engine, label),
        SavedView::Other { kind, shape } => {
            let why = error!(
                Unsupported,
                "{label} is a {kind} tensor, which tensor cannot read; --exclude leaves it out"
            );
            return Ok(Entry::unreadable(kind.clone(), shape.to_vec(), why));
        }
    };
    let (bytes, len) = storages.open(engine, label, owner, &view.storage)?;
    let elements = len / view.dtype.width();
    check_shape(&[elements]).about(label)?;
    let layout = Layout::checked(view.offset, &view.shape, &view.strides, elements).about(label)?;
    let declared = Declared {
        name: label.into(),
        dtype: view.dtype,
        order: storages.order,
        layout: Layout::contiguous(&[elements]),
        leftover: Leftover::Ignore,
    };
    let stored = bytes.into_tensor(engine, declared)?.with_layout(layout);
    let values = (view.pending.iter()).try_fold(stored, |tensor, &step| unary(step, &tensor));
    Ok(Entry::Array(values.about(label)?.into()))
}
