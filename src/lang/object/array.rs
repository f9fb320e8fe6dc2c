//! NumPy's arrays: a buffer that several of them may share, and a layout over it.
//!
//! A buffer is either an expression that has not been computed, or bytes in memory. A write through
//! any view changes the bytes in place, or else gives the buffer a new expression. Every other view
//! then sees the change, while an expression that was built earlier keeps the old values. That is
//! NumPy's aliasing over a pure graph, and no file is ever written to.

use std::cell::{Cell, Ref, RefCell};
use std::rc::{Rc, Weak};

use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Pass;
use crate::graph::Tensor;
use crate::kernel;
use crate::labels::{Array, Effect, Name};
use crate::layout::{Dims, Layout, count, inverse_permutation};
use crate::ops::assign::fitted;
use crate::ops::through::{assigned_through, seen_through};
use crate::storage::Resident;

/// The bytes that can be loaded in the time of one small plan.
const BYTES_FOR_A_PLAN: usize = 128 << 10;

/// A handle to an array. A clone is the same array, as a second name in Python is.
#[derive(Clone)]
pub struct NdArray(Rc<BufferView>);

struct BufferView {
    memory: Rc<SharedValues>,
    /// Over the row-major positions of the buffer.
    layout: Layout,
    mutability: Mutability,
    /// The labels, on a stand-in for the values, and the version of the buffer that they are true of.
    labels: RefCell<Option<Box<(Array, u64)>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mutability {
    Writable,
    ReadOnly,
    /// One of NumPy's scalars.
    Scalar,
}

/// A buffer.
struct SharedValues {
    dtype: DType,
    shape: Dims,
    contents: RefCell<BufferContents>,
    /// The number of writes so far.
    version: Cell<u64>,
    /// The names of the axes that have been sorted in place, each with the version after its last sort.
    sorted_axes: RefCell<Vec<(Name, u64)>>,
    /// How often a small part has been read or written through a plan.
    touches: Cell<usize>,
    /// The interpreter's clock when it last saw new contents, or `None` if it has yet to.
    seen_at: Cell<Option<u64>>,
    /// The buffers that show these values in another dtype.
    mirrors: RefCell<Vec<Mirror>>,
    /// The buffer of which this one is a mirror.
    original: Weak<Self>,
}

enum BufferContents {
    Lazy(Tensor),
    InMemory(Resident),
}

/// What NumPy has as a view of another dtype, such as the real parts of complex values.
struct Mirror {
    memory: Weak<SharedValues>,
    layout: Layout,
    derive: Box<Derivation>,
}

/// Makes a mirror's values from those of the view that it mirrors.
type Derivation = dyn Fn(&Tensor) -> Result<Tensor>;

impl SharedValues {
    fn new(dtype: DType, shape: &[usize], contents: BufferContents) -> Self {
        Self {
            dtype,
            shape: shape.into(),
            contents: contents.into(),
            version: 0.into(),
            sorted_axes: RefCell::default(),
            touches: 0.into(),
            seen_at: None.into(),
            mirrors: RefCell::default(),
            original: Weak::new(),
        }
    }

    fn tensor(&self, layout: &Layout) -> Tensor {
        match &*self.contents.borrow() {
            BufferContents::Lazy(tensor) => seen_through(tensor, layout),
            BufferContents::InMemory(bytes) => {
                let flat = Tensor::dense(self.dtype, &[count(&self.shape)], bytes.storage());
                flat.with_layout(layout.clone())
            }
        }
    }

    fn replace(&self, tensor: Tensor) -> Result<()> {
        self.contents.replace(BufferContents::Lazy(tensor));
        self.seen_at.set(None);
        self.mark_changed()
    }

    #[inline]
    fn mark_changed(&self) -> Result<()> {
        self.version.set(self.version.get() + 1);
        for mirror in self.mirrors.borrow().iter() {
            if let Some(memory) = mirror.memory.upgrade() {
                memory.replace((mirror.derive)(&self.tensor(&mirror.layout))?)?;
            }
        }
        Ok(())
    }
}

impl NdArray {
    fn of_parts(memory: Rc<SharedValues>, layout: Layout, mutability: Mutability) -> Self {
        Self(Rc::new(BufferView {
            memory,
            layout,
            mutability,
            labels: None.into(),
        }))
    }

    fn over(memory: SharedValues, mutability: Mutability) -> Self {
        let layout = Layout::contiguous(&memory.shape);
        Self::of_parts(memory.into(), layout, mutability)
    }

    fn lazy(tensor: Tensor) -> SharedValues {
        let (dtype, shape) = (tensor.dtype(), Dims::from_slice(tensor.shape()));
        SharedValues::new(dtype, &shape, BufferContents::Lazy(tensor))
    }

    /// A new array in row-major order.
    pub fn new(tensor: Tensor) -> Self {
        Self::over(Self::lazy(tensor), Mutability::Writable)
    }

    /// A new array in row-major order, or a scalar if the tensor has no axes.
    pub fn of_result(tensor: Tensor) -> Self {
        match tensor.rank() {
            0 => Self::over(Self::lazy(tensor), Mutability::Scalar),
            _ => Self::new(tensor),
        }
    }

    /// A new array whose axes lie in memory in this order, from the outermost.
    pub fn in_order(tensor: &Tensor, order: &[usize]) -> Self {
        let stored = Self::new(tensor.permuted(order));
        stored.viewed(stored.layout().permuted(&inverse_permutation(order)))
    }

    /// A new array of row-major bytes.
    pub fn of_bytes(dtype: DType, shape: &[usize], bytes: Resident) -> Self {
        let memory = SharedValues::new(dtype, shape, BufferContents::InMemory(bytes));
        Self::over(memory, Mutability::Writable)
    }

    /// Another view of the same buffer, without labels. `layout` must lie within the buffer.
    pub fn viewed(&self, layout: Layout) -> Self {
        let repeats = layout.axes().any(|(len, stride)| len > 1 && stride == 0);
        let mutability = match self.0.mutability {
            Mutability::Scalar => return Self::new(self.0.memory.tensor(&layout)),
            _ if repeats => Mutability::ReadOnly,
            own => own,
        };
        Self::of_parts(self.0.memory.clone(), layout, mutability)
    }

    /// The same view, through which nothing can be written.
    pub fn read_only(&self) -> Self {
        Self::of_parts(
            self.0.memory.clone(),
            self.layout().clone(),
            Mutability::ReadOnly,
        )
    }

    /// An array that shows what `derive` makes of `self`, now and after each write to `self`.
    pub fn mirrored(&self, derive: impl Fn(&Tensor) -> Result<Tensor> + 'static) -> Result<Self> {
        let memory = SharedValues {
            original: Rc::downgrade(&self.0.memory),
            ..Self::lazy(derive(&self.tensor())?)
        };
        let mirror = Self::over(memory, self.0.mutability);
        let mut mirrors = self.0.memory.mirrors.borrow_mut();
        mirrors.retain(|it| it.memory.strong_count() > 0);
        mirrors.push(Mirror {
            memory: Rc::downgrade(&mirror.0.memory),
            layout: self.layout().clone(),
            derive: Box::new(derive),
        });
        Ok(mirror)
    }

    /// The dtype of the buffer, which no write changes.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.memory.dtype
    }

    /// Where the elements lie among the row-major positions of the buffer.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// The shape of the view, which never changes.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.0.layout.shape()
    }

    /// Whether the array stands for one of NumPy's scalars, which cannot be written to.
    pub fn is_scalar(&self) -> bool {
        self.0.mutability == Mutability::Scalar
    }

    /// The array's identity, which only the clones of this handle share.
    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    /// How many handles the array has. Other views of its buffer do not count.
    pub fn handles(&self) -> usize {
        Rc::strong_count(&self.0)
    }

    /// The number of elements in the buffer, of which the array may show only some.
    pub fn buffer_len(&self) -> usize {
        count(&self.0.memory.shape)
    }

    /// Whether the two arrays are views of one buffer, whether or not they overlap.
    pub fn shares_buffer(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0.memory, &other.0.memory)
    }

    /// Whether anything but this handle refers to the array.
    pub fn is_held(&self) -> bool {
        Rc::strong_count(&self.0) > 1 || Rc::strong_count(&self.0.memory) > 1
    }

    /// The values as they are now.
    pub fn tensor(&self) -> Tensor {
        self.0.memory.tensor(self.layout())
    }

    /// Gives the array the labels of another, which has its shape.
    pub fn set_labels(&self, mut like: Array) -> Result<()> {
        like.tensor = Tensor::of_bytes(like.tensor.dtype(), &[]).broadcast(self.shape())?;
        self.0
            .labels
            .replace(Some(Box::new((like, self.0.memory.version.get()))));
        Ok(())
    }

    /// Whether the array has any labels, even mere attributes.
    #[inline]
    pub fn has_labels(&self) -> bool {
        self.0.labels.borrow().is_some()
    }

    /// Whether labels can change the numbers that a step gives, as named axes, missing values and the epoch
    /// of times can.
    #[inline]
    pub fn has_weighty_labels(&self) -> bool {
        self.0.labels.borrow().as_deref().is_some_and(|(like, _)| {
            let labels = like.labels();
            labels.skips_nan
                || labels.names().next().is_some()
                || (labels.attributes.text("units")).is_some_and(|it| it.contains(" since "))
        })
    }

    /// The values as they are now, with any labels.
    pub fn labelled(&self, engine: &Engine) -> Result<Array> {
        match self.0.labels.borrow().as_deref() {
            None => Ok(self.tensor().into()),
            Some((like, version)) if *version == self.0.memory.version.get() => {
                let mut array = like.clone();
                array.tensor = self.tensor();
                Ok(array)
            }
            Some((like, version)) => {
                let mut array = like.with_values(engine, Effect::Preserves, self.tensor())?;
                let sorted_axes = self.0.memory.sorted_axes.borrow();
                for (name, _) in sorted_axes.iter().filter(|(_, then)| then > version) {
                    if let Some(axis) = array.labels().position(name) {
                        array = array.with_lanes(engine, axis, Effect::Preserves, self.tensor())?;
                    }
                    // A view at one index of the axis has its place as a single value.
                    let labels = array.labels_mut();
                    labels.remove_coordinate(name);
                    labels.geometry = labels.geometry.take().and_then(|it| it.without(name));
                }
                Ok(array)
            }
        }
    }

    /// Records that the last write has sorted an axis, so that no view of the buffer keeps the
    /// coordinates or the geometry along it.
    pub fn mark_sorted(&self, axis: usize) {
        if let Some((like, _)) = self.0.labels.borrow().as_deref()
            && let Some(name) = like.labels().axis(axis)
        {
            let mut sorted_axes = self.0.memory.sorted_axes.borrow_mut();
            sorted_axes.retain(|(own, _)| own != name);
            sorted_axes.push((name.clone(), self.0.memory.version.get()));
        }
    }

    /// All the bytes of the buffer, if they are in memory.
    #[inline]
    pub fn bytes(&self) -> Option<Ref<'_, Resident>> {
        let contents = self.0.memory.contents.borrow();
        let bytes = Ref::filter_map(contents, |contents| match contents {
            BufferContents::InMemory(bytes) => Some(bytes),
            BufferContents::Lazy(_) => None,
        });
        bytes.ok()
    }

    /// The expression for all of the buffer, unless that is in memory.
    pub fn expression(&self) -> Option<Ref<'_, Tensor>> {
        let contents = self.0.memory.contents.borrow();
        let tensor = Ref::filter_map(contents, |contents| match contents {
            BufferContents::Lazy(tensor) => Some(tensor),
            BufferContents::InMemory(_) => None,
        });
        tensor.ok()
    }

    /// The interpreter's clock when it last saw new contents in the buffer.
    pub fn seen_at(&self) -> &Cell<Option<u64>> {
        &self.0.memory.seen_at
    }

    /// Computes all of the buffer into memory, if the budget has room. Says whether the buffer is in
    /// memory.
    pub fn load(&self, engine: &Engine) -> Result<bool> {
        let Some(len) = self.expression().map(|tensor| tensor.bytes()) else {
            return Ok(true);
        };
        let Some(bytes) = Resident::zeroed(engine, len) else {
            return Ok(false);
        };
        // The buffer lets go first, so that nothing is kept for its sake.
        let contents = &self.0.memory.contents;
        if let BufferContents::Lazy(tensor) = contents.replace(BufferContents::InMemory(bytes))
            && let BufferContents::InMemory(bytes) = &mut *contents.borrow_mut()
        {
            fill(engine, tensor, bytes)?;
        }
        Ok(true)
    }

    /// Computes all of the buffer, into a temporary file if need be.
    pub fn store(&self, engine: &Engine) -> Result<()> {
        let contents = &self.0.memory.contents;
        if !self.load(engine)?
            && let BufferContents::Lazy(tensor) =
                contents.replace(BufferContents::Lazy(Tensor::of_bytes(self.dtype(), &[])))
        {
            contents.replace(BufferContents::Lazy(tensor.collected(engine)?));
        }
        Ok(())
    }

    /// Records that a small part is about to be used. Loads the buffer once plans for such parts have
    /// cost as much as that would.
    pub fn touch(&self, engine: &Engine) -> Result<()> {
        let memory = &self.0.memory;
        memory.touches.set(memory.touches.get() + 1);
        if memory.touches.get() > count(&memory.shape) * memory.dtype.width() / BYTES_FOR_A_PLAN {
            self.load(engine)?;
        }
        Ok(())
    }

    /// The element at a position of the buffer, if that is in memory.
    #[inline]
    pub fn element(&self, position: isize) -> Option<Scalar> {
        let (bytes, dtype) = (self.bytes()?, self.dtype());
        Some(Scalar::read(
            dtype,
            &bytes[position as usize * dtype.width()..],
        ))
    }

    /// The value of an array that has just one, which is computed now.
    pub fn only_element(&self, engine: &Engine) -> Result<Scalar> {
        if count(&self.0.memory.shape) == 1 {
            self.load(engine)?;
        }
        match self.element(self.layout().offset()) {
            Some(value) => Ok(value),
            None => Ok(self.tensor().scalars(engine)?[0]),
        }
    }

    /// Refuses a scalar, a read-only view and a view of another dtype.
    pub fn check_writable(&self) -> Result<()> {
        match self.0.mutability {
            Mutability::Scalar => fail!("a single number cannot be assigned into"),
            Mutability::ReadOnly => fail!("this view is read-only; take a .copy() of it"),
            Mutability::Writable if self.0.memory.original.strong_count() > 0 => fail!(
                Unsupported,
                "a view of another dtype cannot be written through; take a .copy() of it, or assign to z.real or z.imag as a whole"
            ),
            Mutability::Writable => Ok(()),
        }
    }

    /// Lets `change` write to the bytes of the buffer, if those are in memory. Says whether `change`
    /// ran.
    #[inline]
    pub fn edit(&self, engine: &Engine, change: impl FnOnce(&mut [u8])) -> Result<bool> {
        self.check_writable()?;
        match &mut *self.0.memory.contents.borrow_mut() {
            BufferContents::InMemory(bytes) => match bytes.edit(engine) {
                Some(bytes) => change(bytes),
                None => return Ok(false),
            },
            BufferContents::Lazy(_) => return Ok(false),
        }
        self.0.memory.mark_changed().map(|()| true)
    }

    /// Writes a value of the array's dtype, which broadcasts, to each of its elements.
    pub fn write(&self, engine: &Engine, mut value: Tensor) -> Result<()> {
        self.check_writable()?;
        let (memory, layout) = (&self.0.memory, self.layout());
        fitted(&value, self.shape())?;
        let is_part = 2 * layout.count() < count(&memory.shape);
        if self.bytes().is_some()
            && (is_part || value.is_at_hand(engine.small_bytes()))
            && let Some(mut bytes) = Resident::zeroed(engine, value.bytes())
        {
            // The value may read the old bytes, which must be free again before they are changed.
            let shape = Dims::from_slice(value.shape());
            fill(engine, value, &mut bytes)?;
            value = Tensor::dense(self.dtype(), &shape, bytes.storage());
            let from = fitted(&value, self.shape())?;
            let copy = |out: &mut [u8]| {
                kernel::copy(self.dtype().width(), &bytes, from.layout(), out, layout);
            };
            if self.edit(engine, copy)? {
                return Ok(());
            }
        }
        let whole = memory.tensor(&Layout::contiguous(&memory.shape));
        memory.replace(assigned_through(engine, &whole, layout, &value)?)
    }
}

/// Computes a tensor into new bytes of its size.
fn fill(engine: &Engine, tensor: Tensor, bytes: &mut Resident) -> Result<()> {
    let out = bytes.edit(engine).expect("nothing shares new bytes");
    match tensor.is_at_hand(engine.small_bytes()) {
        true => tensor.compute_directly(engine, out),
        false => Pass::consuming(engine, None, vec![tensor])
            .for_building()
            .fill(out),
    }
}
