//! Bytes in memory that can be changed in place while no expression reads them.

use std::ops::Deref;
use std::sync::Arc;

use super::stored::Storage;
use crate::engine::{Engine, Lease};
use crate::os::Buffer;

/// Fewer bytes than this need no place in the budget, as the handles to them need none.
const UNCOUNTED: usize = 4 << 10;

/// Bytes that are aligned for any element. Clones share them, until one of the clones is changed.
#[derive(Clone)]
pub struct Resident(Arc<(Buffer, Option<Lease>)>);

impl Resident {
    /// `len` zeros. `None` unless the budget has room for them, and some to spare for plans.
    pub fn zeroed(engine: &Engine, len: usize) -> Option<Self> {
        let held = &engine.budget.held;
        let lease = match len {
            ..UNCOUNTED => None,
            _ if held.free().saturating_sub(held.size() / 8) < len => return None,
            _ => Some(held.lease(len)?),
        };
        let mut bytes = Buffer::default();
        bytes.reset(len);
        Some(Self(Arc::new((bytes, lease))))
    }

    /// The bytes for changing, which are copied first if they are shared. `None` if the budget has
    /// no room for the copy.
    #[inline]
    pub fn edit(&mut self, engine: &Engine) -> Option<&mut [u8]> {
        if Arc::strong_count(&self.0) > 1 {
            let mut copy = Self::zeroed(engine, self.len())?;
            Arc::get_mut(&mut copy.0)?.0.copy_from_slice(self);
            *self = copy;
        }
        Arc::get_mut(&mut self.0).map(|(bytes, _)| &mut **bytes)
    }

    /// The bytes as they are now, whatever is changed later.
    pub fn storage(&self) -> Storage {
        Storage::in_memory(self.clone(), Vec::new())
    }
}

impl Deref for Resident {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0.0
    }
}
