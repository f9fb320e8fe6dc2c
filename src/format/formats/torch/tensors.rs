//! Recognising a tensor in a pickle, by the few functions with which PyTorch rebuilds one.

use super::arrays::{PickledArray, kind_of_array};
use super::pickle::{Id, Pickle, PickleObject};
use crate::dtype::DType;
use crate::kernel::arithmetic::Unary;
use crate::layout::{Dims, check_shape};
use crate::phrases::shown;

/// Parameters and subclasses around one tensor.
const MOST_WRAPPINGS: usize = 8;
/// In the dict of one tensor. PyTorch has two.
const MOST_FLAGS: usize = 8;

/// The typed storages. `UntypedStorage` holds bytes, and the tensor then names its own dtype.
const STORAGES: [(&str, DType); 13] = [
    ("BoolStorage", DType::Bool),
    ("CharStorage", DType::I8),
    ("ShortStorage", DType::I16),
    ("IntStorage", DType::I32),
    ("LongStorage", DType::I64),
    ("ByteStorage", DType::U8),
    ("UntypedStorage", DType::U8),
    ("HalfStorage", DType::F16),
    ("BFloat16Storage", DType::BF16),
    ("FloatStorage", DType::F32),
    ("DoubleStorage", DType::F64),
    ("ComplexFloatStorage", DType::C64),
    ("ComplexDoubleStorage", DType::C128),
];

/// Where the values of a tensor are.
pub enum SavedView {
    Strided(ClaimedView),
    NumPy(Box<PickledArray>),
    /// Sparse, quantised or the like, or of a dtype that we do not have.
    Other {
        kind: String,
        shape: Dims,
    },
}

impl SavedView {
    /// The bytes of memory that the description takes, as far as the file decides that.
    pub fn held_bytes(&self) -> usize {
        match self {
            Self::Strided(view) => view.storage.len() + 2 * size_of_val(&view.shape[..]),
            Self::NumPy(array) => array.held_bytes(),
            Self::Other { kind, shape } => kind.len() + size_of_val(&shape[..]),
        }
    }
}

/// A view of a storage, as the file claims it. Nothing has been held against the storage yet.
#[derive(PartialEq, Eq, Hash)]
pub struct ClaimedView {
    pub storage: String,
    pub dtype: DType,
    pub offset: usize,
    pub shape: Dims,
    pub strides: Dims,
    /// What PyTorch has yet to do to the stored values: conjugate or negate them.
    pub pending: Vec<Unary>,
}

/// What a persistent reference says: `('storage', TYPE, KEY, DEVICE, ELEMENTS[, VIEW])`.
pub struct Reference<'a> {
    pub key: &'a str,
    type_name: &'a str,
    /// Where the storage begins in the one that is saved, in files from before version 0.4.1.
    offset: usize,
    /// The elements of the storage.
    len: usize,
}

impl<'a> Reference<'a> {
    /// `None` for any other object, such as the reference to a class's source in a legacy file.
    pub fn of(pickle: &'a Pickle, id: Id) -> Option<Self> {
        let PickleObject::Persistent(id) = pickle[id] else {
            return None;
        };
        let parts = pickle.sequence(id)?;
        let &[tag, class, key, _, len] = parts.first_chunk()?;
        let (offset, len) = match parts.get(5).and_then(|&view| pickle.sequence(view)) {
            Some(view) => (pickle.size(*view.get(1)?)?, *view.get(2)?),
            None => (0, len),
        };
        (pickle.text(tag)? == "storage").then_some(Self {
            key: pickle.text(key)?,
            type_name: pickle.global(class)?.1,
            offset,
            len: pickle.size(len)?,
        })
    }

    fn dtype(&self) -> Option<DType> {
        Some(STORAGES.iter().find(|row| row.0 == self.type_name)?.1)
    }

    /// The bytes of an element. The storages without a dtype of ours are quantised.
    pub fn width(&self) -> usize {
        let quantised = if self.type_name == "QInt32Storage" {
            4
        } else {
            1
        };
        self.dtype().map_or(quantised, DType::width)
    }
}

/// An object that stands for a tensor, without the parameters and subclasses around it.
pub struct Rebuilt<'a> {
    core: Core<'a>,
    /// The attributes of a subclass, which may hold more tensors.
    pub subclass_state: Option<Id>,
    /// The attributes that were set on a parameter.
    pub parameter_state: Option<Id>,
}

enum Core<'a> {
    /// What follows `_rebuild_` in the name of PyTorch's function, and the arguments.
    Torch(&'a str, &'a [Id]),
    /// A storage that was saved by itself.
    Storage(Reference<'a>),
    /// The call that rebuilds an array of another library, and the kind of array.
    Foreign(Id, &'static str),
}

impl<'a> Rebuilt<'a> {
    /// `None` if the object is no tensor.
    pub fn of(pickle: &'a Pickle, id: Id) -> Option<Self> {
        let (mut subclass_state, mut parameter_state) = (None, None);
        let of_call = |id: Id| pickle.call(id).map(|call| [call.callee, call.arguments]);
        let mut find_core = || {
            let Some([mut callee, mut arguments]) = of_call(id) else {
                return Reference::of(pickle, id).map(Core::Storage);
            };
            for _ in 0..MOST_WRAPPINGS {
                let (module, function) = pickle.global(callee)?;
                let given = pickle.sequence(arguments)?;
                [callee, arguments] = match (module, function, given) {
                    (
                        "torch._utils",
                        "_rebuild_parameter" | "_rebuild_parameter_with_state",
                        &[tensor, ..],
                    ) => {
                        parameter_state = given.get(3).copied();
                        of_call(tensor)?
                    }
                    (
                        "torch._tensor" | "torch.tensor",
                        "_rebuild_from_type" | "_rebuild_from_type_v2",
                        &[inner, _, its_arguments, ..],
                    ) => {
                        subclass_state = given.get(3).copied();
                        [inner, its_arguments]
                    }
                    ("torch._utils", ..) => {
                        return Some(Core::Torch(function.strip_prefix("_rebuild_")?, given));
                    }
                    ("torch.storage", "_load_from_bytes", _) => {
                        return Some(Core::Foreign(id, NESTED));
                    }
                    _ => return Some(Core::Foreign(id, kind_of_array(module, function)?)),
                };
            }
            None
        };
        Some(Self {
            core: find_core()?,
            subclass_state,
            parameter_state,
        })
    }

    /// Where the tensor's values are. `None` if the arguments are not those that PyTorch writes.
    pub fn view(&self, pickle: &Pickle) -> Option<SavedView> {
        match &self.core {
            Core::Torch(function, arguments) => view_of_call(pickle, function, arguments),
            Core::Storage(storage) => {
                let (shape, strides) = (Dims::from_slice(&[storage.len]), Dims::from_slice(&[1]));
                Some(match storage.dtype() {
                    Some(dtype) => SavedView::Strided(ClaimedView {
                        storage: storage.key.into(),
                        dtype,
                        offset: storage.offset,
                        shape,
                        strides,
                        pending: Vec::new(),
                    }),
                    None => other(storage.type_name, Some(shape)),
                })
            }
            Core::Foreign(id, kind) => Some(match PickledArray::of(pickle, pickle.call(*id)?) {
                Some(array) => SavedView::NumPy(array.into()),
                None => other(kind, None),
            }),
        }
    }
}

/// The kind of a tensor whose storage was pickled as a file within the file.
const NESTED: &str = "separately pickled";

fn other(kind: &str, shape: Option<Dims>) -> SavedView {
    SavedView::Other {
        kind: shown(kind).into(),
        shape: shape
            .filter(|it| check_shape(it).is_ok())
            .unwrap_or_default(),
    }
}

fn view_of_call(pickle: &Pickle, function: &str, arguments: &[Id]) -> Option<SavedView> {
    let (own_dtype, flags) = match function {
        "tensor" | "tensor_v2" => (None, arguments.get(6)),
        "tensor_v3" => (Some(pickle.global(*arguments.get(6)?)?.1), arguments.get(7)),
        "qtensor" => return Some(other("quantised", pickle.sizes(*arguments.get(2)?))),
        _ => return Some(other(function.split('_').next()?, None)),
    };
    let &[storage, offset, shape, strides] = arguments.first_chunk()?;
    let shape = pickle.sizes(shape)?;
    if pickle.call(storage).is_some() {
        return Some(other(NESTED, Some(shape)));
    }
    let storage = Reference::of(pickle, storage)?;
    let Some(pending) = flags.map_or(Some(Vec::new()), |&flags| pending_steps(pickle, flags))
    else {
        return Some(other("specially flagged", Some(shape)));
    };
    let by_name = |name| DType::all().find(|dtype| dtype.name() == name);
    let Some(dtype) = own_dtype.map_or(storage.dtype(), by_name) else {
        return Some(other(own_dtype.unwrap_or(storage.type_name), Some(shape)));
    };
    Some(SavedView::Strided(ClaimedView {
        storage: storage.key.into(),
        dtype,
        offset: pickle.size(offset)?.checked_add(storage.offset)?,
        strides: pickle.sizes(strides).filter(|it| it.len() == shape.len())?,
        shape,
        pending,
    }))
}

/// What a tensor's dict of flags says must be done to its values. `None` if a flag is unknown.
fn pending_steps(pickle: &Pickle, flags: Id) -> Option<Vec<Unary>> {
    let PickleObject::Dict(items) = &pickle[flags] else {
        return Some(Vec::new());
    };
    if items.len() / 2 > MOST_FLAGS {
        return None;
    }
    let set = (items.as_chunks().0.iter()).filter(|&&[_, value]| pickle.flag(value) != Some(false));
    let step = |&[name, _]: &[Id; 2]| match pickle.text(name)? {
        "conj" => Some(Unary::Conj),
        "neg" => Some(Unary::Neg),
        _ => None,
    };
    set.map(step).collect()
}
