//! The arguments that xarray's methods share: axes by name, and dicts that may be given as keywords.

use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::labels::{Array, Axis, Name, Scope};
use crate::lang::call::NativeCall;
use crate::lang::object::{ItemsKind, Object};
use crate::layout::Dims;

impl Object {
    fn to_axis(&self, engine: &Engine) -> Result<Axis> {
        match self {
            Self::Text(name) => Ok(Axis::Name(name.clone())),
            number => number.to_integer(engine).map(Axis::Number),
        }
    }
}

impl NativeCall<'_> {
    /// An argument that is one axis or several, by name or number. `None` and `...` stand for all.
    pub fn named_axes(&self, parameter: &str) -> Result<Option<Vec<Axis>>> {
        match self.object(parameter) {
            Object::None | Object::Ellipsis => Ok(None),
            axes => axes
                .to_list(self.engine, Object::to_axis)
                .about(parameter)
                .map(Some),
        }
    }

    /// The arrays among which these axes are looked for. A number is always NumPy's, of the array itself.
    pub fn scope_for(&self, axes: Option<&[Axis]>) -> Scope {
        match axes
            .into_iter()
            .flatten()
            .any(|it| matches!(it, Axis::Number(_)))
        {
            true => Scope::default(),
            false => self.scope.clone(),
        }
    }

    /// Applies an operation on the axes that an argument gives. A variable that has none of them passes through.
    pub fn on_axes(
        &self,
        array: &Array,
        parameter: &str,
        operation: impl FnOnce(Dims) -> Result<Array>,
    ) -> Result<Object> {
        let axes = self.named_axes(parameter)?;
        let found = self
            .scope_for(axes.as_deref())
            .resolve_or_all(array, axes.as_deref())?;
        found.map_or(Ok(array.clone()), operation).map(Object::from)
    }

    /// The entries that are given either as the dict `mapping` or as further keywords.
    pub fn entries(&self) -> Result<Vec<(Name, Object)>> {
        let mut entries = Vec::new();
        for given in [self.object("mapping"), self.object("keywords")] {
            match given {
                Object::None => {}
                Object::Items(items) if items.form == ItemsKind::Dict => entries.extend(
                    items
                        .names
                        .iter()
                        .map(|it| it.as_str().into())
                        .zip(items.values.iter().cloned()),
                ),
                other => fail!(
                    "keywords such as time=3, or a dict of them, are needed, not {}",
                    other.described()
                ),
            }
        }
        Ok(entries)
    }

    /// Fails if a further keyword is one of these parameters of xarray's, which would pass for an axis.
    pub fn refuse_parameters(&self, unsupported: &[&str]) -> Result<()> {
        if let Object::Items(given) = self.object("keywords")
            && let Some(name) = given
                .names
                .iter()
                .find(|it| unsupported.contains(&it.as_str()))
        {
            fail!(Unsupported, "the parameter '{name}' is not supported");
        }
        Ok(())
    }

    /// Applies an operation for each entry, along the axis that the entry names.
    pub fn along_entries(
        &self,
        operation: impl Fn(&Array, usize, &Object) -> Result<Array>,
    ) -> Result<Object> {
        let along = |array: Array, (name, value): (Name, Object)| {
            self.scope.along(&array, &Axis::Name(name), |axis| {
                operation(&array, axis, &value)
            })
        };
        self.entries()?
            .into_iter()
            .try_fold(self.receiver()?, along)
            .map(Object::from)
    }

    /// The axes of the receiver that the entries name, each with the length that it is given.
    pub fn sizes_by_axis(&self) -> Result<Vec<(usize, usize)>> {
        let (array, mut sizes) = (self.receiver()?, Vec::new());
        for (name, size) in self.entries()? {
            let size = size.to_size(self.engine).about(&name)?;
            let axes = self.scope.resolve(&array, &[Axis::Name(name)])?;
            sizes.extend(axes.into_iter().flatten().map(|axis| (axis, size)));
        }
        Ok(sizes)
    }
}
