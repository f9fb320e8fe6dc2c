//! The row-major iterator.

use smallvec::SmallVec;

#[derive(Clone)]
struct Wheel {
    at: usize,
    len: usize,
    stride: isize,
}

/// The offset of every element in row-major order: an odometer over `(length, stride)` pairs.
#[derive(Clone)]
pub struct Offsets {
    wheels: SmallVec<[Wheel; 6]>,
    offset: isize,
    left: usize,
}

impl Offsets {
    /// The walk from `offset` over `(length, stride)` axes, of which the last turns fastest.
    pub fn new(offset: isize, axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let wheels: SmallVec<_> = axes
            .into_iter()
            .map(|(len, stride)| Wheel { at: 0, len, stride })
            .collect();
        Self {
            left: wheels.iter().map(|wheel: &Wheel| wheel.len).product(),
            wheels,
            offset,
        }
    }

    /// Puts the next offsets into `table`, and gives the part that was filled.
    #[inline]
    pub fn fill<'a>(&mut self, table: &'a mut [isize]) -> &'a [isize] {
        let (wanted, mut filled) = (table.len().min(self.left), 0);
        while filled < wanted {
            // Only the last step of the fastest wheel turns any other.
            if let Some(wheel) = self.wheels.last_mut() {
                let steps = (wheel.len - 1 - wheel.at).min(wanted - filled - 1);
                let (offset, stride) = (self.offset, wheel.stride);
                table[filled..][..steps]
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(slot, step)| *slot = offset + step * stride);
                wheel.at += steps;
                (self.offset, self.left, filled) = (
                    offset + steps as isize * stride,
                    self.left - steps,
                    filled + steps,
                );
            }
            table[filled] = self.next().unwrap_or(0);
            filled += 1;
        }
        &table[..wanted]
    }
}

impl Iterator for Offsets {
    type Item = isize;

    #[inline]
    fn next(&mut self) -> Option<isize> {
        self.left = self.left.checked_sub(1)?;
        let current = self.offset;
        for wheel in self.wheels.iter_mut().rev() {
            if wheel.at + 1 < wheel.len {
                wheel.at += 1;
                self.offset += wheel.stride;
                break;
            }
            self.offset -= wheel.stride * wheel.at as isize;
            wheel.at = 0;
        }
        Some(current)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Offsets {}
