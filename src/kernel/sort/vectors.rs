//! What the vector sort needs of an instruction set.

use super::keys::Key;

/// A value of such a type proves that the processor has its instructions. The methods must be
/// inlined into a function that enables them, where their arguments are mostly constants.
pub trait Vectors: Copy {
    type Key: Key;
    type Vector: Copy;

    /// Keys in a vector: 4, 8 or 16.
    const WIDTH: usize;

    fn splat(self, key: Self::Key) -> Self::Vector;

    /// The first `WIDTH` keys.
    fn load(self, keys: &[Self::Key]) -> Self::Vector;

    fn store(self, vector: Self::Vector, keys: &mut [Self::Key]);

    /// As many keys as there are, and the greatest possible one in the other slots.
    fn load_padded(self, keys: &[Self::Key]) -> Self::Vector;

    /// As many keys as there is room for.
    fn store_clipped(self, vector: Self::Vector, keys: &mut [Self::Key]);

    /// The lesser and the greater key of each slot.
    fn min_max(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// Slot `i` gets the key of slot `i ^ distance`.
    fn swap_slots(self, vector: Self::Vector, distance: usize) -> Self::Vector;

    /// From `set` the slots whose number has this bit, and from `clear` the others.
    fn blend(self, clear: Self::Vector, set: Self::Vector, bit: usize) -> Self::Vector;

    /// The keys of both, alternately.
    fn interleave(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// The keys below the pivot, then the others in reverse order; and how many are below.
    fn split(self, vector: Self::Vector, pivot: Self::Vector) -> (Self::Vector, usize);
}

/// For each mask of the `WIDTH` slots that are below a pivot, the eight parts of a vector in the
/// order that [`Vectors::split`] gives. `MASKS` is 2 to the power of `WIDTH`.
pub const fn split_orders<const WIDTH: usize, const MASKS: usize>() -> [[u8; 8]; MASKS] {
    let mut orders = [[0; 8]; MASKS];
    let (parts, mut mask) = (8 / WIDTH, 0);
    while mask < MASKS {
        let (mut low, mut high, mut part) = (0, 8, 0);
        while part < 8 {
            let place = if mask >> (part / parts) & 1 == 1 {
                low += parts;
                low - parts
            } else {
                high -= parts;
                high
            };
            orders[mask][place] = part as u8;
            orders[mask][place + parts - 1] = (part + parts - 1) as u8;
            part += parts;
        }
        mask += 1;
    }
    orders
}

/// The orders that split a vector of four keys.
pub static SPLITS_OF_4: [[u8; 8]; 16] = split_orders::<4, 16>();
/// The orders that split a vector of eight keys.
pub static SPLITS_OF_8: [[u8; 8]; 256] = split_orders::<8, 256>();
