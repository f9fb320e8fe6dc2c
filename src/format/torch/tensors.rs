//! Finding the tensors in a pickle: a walk through its dicts, lists and tuples that knows the few
//! functions with which PyTorch rebuilds one.

use super::pickle::{Id, Object, Pickle};
use crate::dtype::DType;
use crate::error::{Result, error, fail};
use crate::layout::{Dims, MAX_RANK, check_shape};
use crate::phrases::shown;

/// Containers within containers.
const MOST_DEPTH: usize = 100;
/// An object that is shared is visited by every path to it, so a small file can have no end of
/// paths. Each costs its length in bytes, and some more.
const MOST_PATH_BYTES: usize = 128 << 20;
const BYTES_FOR_A_VISIT: usize = 100;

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

pub enum View {
    Strided(Strided),
    /// Sparse, quantised or the like, or of a dtype that we do not have.
    Other {
        kind: String,
        shape: Dims,
    },
}

/// As the file claims it. Nothing has been held against the storage yet.
pub struct Strided {
    pub storage: String,
    pub dtype: DType,
    pub offset: usize,
    pub shape: Dims,
    pub strides: Dims,
}

#[derive(Default)]
pub struct Found {
    /// Each under its path, whose parts are joined with `.`.
    pub tensors: Vec<(String, View)>,
    /// The paths of all else.
    pub passed_over: Vec<String>,
}

/// What a persistent reference says: `('storage', TYPE, KEY, DEVICE, ELEMENTS[, VIEW])`.
pub struct Reference<'a> {
    pub key: &'a str,
    type_name: &'a str,
    /// Where the storage begins in the one that is saved, in files from before version 0.4.1.
    offset: usize,
}

impl<'a> Reference<'a> {
    pub fn of(pickle: &'a Pickle, object: &Object) -> Option<Self> {
        let &Object::Persistent(id) = object else {
            return None;
        };
        let parts = pickle.sequence(id)?;
        let offset = match parts.get(5).and_then(|&view| pickle.sequence(view)) {
            Some(view) => size(pickle, *view.get(1)?)?,
            None => 0,
        };
        Some(Self {
            key: pickle.text(*parts.get(2)?)?,
            type_name: pickle.global(parts[1])?.1,
            offset,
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

fn size(pickle: &Pickle, id: Id) -> Option<usize> {
    pickle.int(id)?.try_into().ok()
}

fn sizes(pickle: &Pickle, id: Id) -> Option<Dims> {
    let items = pickle.sequence(id).filter(|it| it.len() <= MAX_RANK)?;
    items.iter().map(|&item| size(pickle, item)).collect()
}

/// The function of PyTorch's that an object is the result of, and its arguments. Parameters and
/// subclasses are unwrapped.
fn rebuilding(pickle: &Pickle, id: Id) -> Option<(&str, &[Id])> {
    let of_call = |id: Id| match &pickle[id] {
        Object::Call(call) => Some([call.callee, call.arguments]),
        _ => None,
    };
    let [mut callee, mut arguments] = of_call(id)?;
    for _ in 0..MOST_DEPTH {
        let ((module, function), given) = (pickle.global(callee)?, pickle.sequence(arguments)?);
        [callee, arguments] = match (module, function, given) {
            (
                "torch._utils",
                "_rebuild_parameter" | "_rebuild_parameter_with_state",
                &[tensor, ..],
            ) => of_call(tensor)?,
            (
                "torch._tensor" | "torch.tensor",
                "_rebuild_from_type" | "_rebuild_from_type_v2",
                &[function, _, given, ..],
            ) => [function, given],
            ("torch._utils", ..) => return Some((function.strip_prefix("_rebuild_")?, given)),
            _ => return None,
        };
    }
    None
}

/// `None` if the arguments are not those that PyTorch writes.
fn view(pickle: &Pickle, function: &str, arguments: &[Id]) -> Option<View> {
    let other = |kind: &str, shape: Option<Dims>| View::Other {
        kind: shown(kind).into(),
        shape: shape
            .filter(|it| check_shape(it).is_ok())
            .unwrap_or_default(),
    };
    let (own_dtype, flags) = match function {
        "tensor" | "tensor_v2" => (None, arguments.get(6)),
        "tensor_v3" => (Some(pickle.global(*arguments.get(6)?)?.1), arguments.get(7)),
        "qtensor" => return Some(other("quantised", sizes(pickle, *arguments.get(2)?))),
        _ => return Some(other(function.split('_').next()?, None)),
    };
    let &[storage, offset, shape, strides] = arguments.first_chunk()?;
    let (storage, shape) = (
        Reference::of(pickle, &pickle[storage])?,
        sizes(pickle, shape)?,
    );
    if flags.is_some_and(|&it| matches!(&pickle[it], Object::Dict(items) if !items.is_empty())) {
        return Some(other("lazily conjugated or negated", Some(shape)));
    }
    let by_name = |name| DType::all().find(|dtype| dtype.name() == name);
    let Some(dtype) = own_dtype.map_or(storage.dtype(), by_name) else {
        return Some(other(own_dtype.unwrap_or(storage.type_name), Some(shape)));
    };
    Some(View::Strided(Strided {
        storage: storage.key.into(),
        dtype,
        offset: size(pickle, offset)?.checked_add(storage.offset)?,
        strides: sizes(pickle, strides).filter(|it| it.len() == shape.len())?,
        shape,
    }))
}

struct Walk<'a> {
    pickle: &'a Pickle,
    found: Found,
    /// The containers that lead to the present object.
    ancestors: Vec<Id>,
    spent: usize,
}

pub fn find(pickle: &Pickle) -> Result<Found> {
    let mut walk = Walk {
        pickle,
        found: Found::default(),
        ancestors: Vec::new(),
        spent: 0,
    };
    walk.visit(pickle.root, String::new())?;
    Ok(walk.found)
}

impl Walk<'_> {
    fn visit(&mut self, id: Id, path: String) -> Result<()> {
        self.spent += path.len() + BYTES_FOR_A_VISIT;
        if self.spent > MOST_PATH_BYTES {
            fail!(
                Limit,
                "its pickle expands to more objects than the limit of about a million"
            );
        }
        if let Some((function, arguments)) = rebuilding(self.pickle, id) {
            let damaged = || {
                error!(
                    Damaged,
                    "the description of the tensor '{}' is damaged",
                    shown(&path)
                )
            };
            let view = view(self.pickle, function, arguments).ok_or_else(damaged)?;
            self.found.tensors.push((path, view));
            return Ok(());
        }
        let Some(children) = self.children(id).filter(|_| !self.ancestors.contains(&id)) else {
            self.pass_over(id, path);
            return Ok(());
        };
        if self.ancestors.len() == MOST_DEPTH {
            fail!(
                Limit,
                "its pickle is nested over {MOST_DEPTH} deep, which is the limit"
            );
        }
        let before = (self.found.tensors.len(), self.found.passed_over.len());
        self.ancestors.push(id);
        for (position, (key, child)) in children.into_iter().enumerate() {
            let key = match key.map(|key| &self.pickle[key]) {
                Some(Object::Text(text)) => text.to_string(),
                Some(Object::Int(whole)) => whole.to_string(),
                Some(Object::Bool(flag)) => if *flag { "True" } else { "False" }.into(),
                // A number alone could be taken for the key itself.
                Some(_) => format!("#{position}"),
                None => position.to_string(),
            };
            let is_top = self.ancestors.len() == 1;
            self.visit(child, if is_top { key } else { format!("{path}.{key}") })?;
        }
        self.ancestors.pop();
        // What holds no tensor at all is named as a whole.
        if self.found.tensors.len() == before.0
            && self.found.passed_over.len() > before.1
            && !path.is_empty()
        {
            self.found.passed_over.truncate(before.1);
            self.found.passed_over.push(path);
        }
        Ok(())
    }

    fn pass_over(&mut self, id: Id, path: String) {
        let class = match &self.pickle[id] {
            Object::Call(call) => self.pickle.global(call.callee),
            _ => None,
        };
        self.found.passed_over.push(match class {
            Some((module, name)) if path.is_empty() => format!("a {module}.{name}"),
            _ if path.is_empty() => "a plain value".into(),
            Some((module, name)) => format!("{path} ({module}.{name})"),
            None => path,
        });
    }

    /// The items of a container, each with its key if it has one. Plain values in a list are one
    /// item together, since a list of losses or of tokens may be long.
    fn children(&mut self, id: Id) -> Option<Vec<(Option<Id>, Id)>> {
        let pickle = self.pickle;
        let keyed = |items: &[Id]| {
            Vec::from_iter(
                items
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[key, value]| (Some(key), value)),
            )
        };
        let mut listed = |items: &[Id]| {
            self.spent += items.len();
            let may_hold = |&item: &Id| {
                matches!(
                    pickle[item],
                    Object::Sequence(_) | Object::Dict(_) | Object::Call(_)
                )
            };
            let is_plain = !items.is_empty() && !items.iter().any(may_hold);
            (!is_plain).then(|| items.iter().map(|&item| (None, item)).collect())
        };
        match &pickle[id] {
            Object::Sequence(items) => listed(items),
            Object::Dict(items) => Some(keyed(items)),
            Object::Call(call) if !call.items.is_empty() => Some(keyed(&call.items)),
            Object::Call(call) if !call.appended.is_empty() => listed(&call.appended),
            // Python 2 gives the items as a list of pairs.
            Object::Call(call) if pickle.global(call.callee)? == ("collections", "OrderedDict") => {
                let Some(&pairs) = pickle.sequence(call.arguments)?.first() else {
                    return Some(Vec::new());
                };
                let pairs = pickle.sequence(pairs)?;
                self.spent += pairs.len();
                let pair = |&id: &Id| {
                    pickle
                        .sequence(id)?
                        .first_chunk()
                        .map(|&[key, value]| (Some(key), value))
                };
                pairs.iter().map(pair).collect()
            }
            _ => None,
        }
    }
}
