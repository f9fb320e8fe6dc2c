//! Global heaps, which hold the elements of variable length: strings, and lists of dimension scales.

use super::messages::HEAP_POINTER_BYTES;

/// The header of a collection, and that of an object in it.
const HEADER_BYTES: usize = 16;
/// The library reads this much of any collection.
const SMALLEST_COLLECTION: usize = 4 << 10;
/// A collection of this size takes no more objects, which keeps their indices within 16 bits.
const FULL_COLLECTION: usize = 64 << 10;

/// Collections of objects, which will lie end to end from a known address on.
pub struct GlobalHeap {
    address: u64,
    /// The collections that are full.
    closed: Vec<u8>,
    /// The objects of the collection that is being filled, and their number.
    open: (Vec<u8>, u16),
}

fn object_header(index: u16, size: usize) -> Vec<u8> {
    [
        &index.to_le_bytes()[..],
        &[0; 6],
        &(size as u64).to_le_bytes(),
    ]
    .concat()
}

impl GlobalHeap {
    /// An empty heap, whose bytes will be written at this address.
    pub fn at(address: u64) -> Self {
        Self {
            address,
            closed: Vec::new(),
            open: Default::default(),
        }
    }

    /// Adds an element of `count` items, and gives what a dataset or an attribute holds for it.
    pub fn add(&mut self, bytes: &[u8], count: usize) -> [u8; HEAP_POINTER_BYTES] {
        if self.open.0.len() >= FULL_COLLECTION {
            self.close();
        }
        let (objects, index) = &mut self.open;
        *index += 1;
        objects.extend(object_header(*index, bytes.len()));
        objects.extend(bytes);
        objects.resize(objects.len().next_multiple_of(8), 0);

        let mut pointer = [0; HEAP_POINTER_BYTES];
        pointer[..4].copy_from_slice(&(count as u32).to_le_bytes());
        pointer[4..12].copy_from_slice(&(self.address + self.closed.len() as u64).to_le_bytes());
        pointer[12..].copy_from_slice(&u32::from(*index).to_le_bytes());
        pointer
    }

    /// Ends the open collection with the object 0, which stands for its free space.
    fn close(&mut self) {
        let (objects, _) = std::mem::take(&mut self.open);
        let used = HEADER_BYTES + objects.len();
        let size = SMALLEST_COLLECTION.max(used + HEADER_BYTES);
        let end = self.closed.len() + size;
        self.closed.extend(b"GCOL\x01\0\0\0");
        self.closed.extend((size as u64).to_le_bytes());
        self.closed.extend(objects);
        self.closed.extend(object_header(0, size - used));
        self.closed.resize(end, 0);
    }

    /// The bytes of all the collections.
    pub fn finish(mut self) -> Vec<u8> {
        if !self.open.0.is_empty() {
            self.close();
        }
        self.closed
    }
}
