//! The informed iterator, which drives all nested output.

use std::ops::Range;

use super::{Dims, unravel};

/// One step of a walk through nested lists. `[[0, 1]]` is two enters, the values `0..2`, and two exits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// A list along `axis` opens. `first` is false when a sibling came before it.
    Enter {
        axis: usize,
        first: bool,
    },
    /// Neighbouring values of one innermost list, as row-major positions. `first` is true when they
    /// begin it.
    Values {
        flat: Range<usize>,
        first: bool,
    },
    Exit {
        axis: usize,
    },
}

/// Walks a range of row-major positions as events. The walks of adjoining ranges add up to the walk
/// of the whole, so text can be made in parallel. A shape with an empty axis has no positions: walk
/// the axes before that one.
pub struct Informed<'a> {
    shape: &'a [usize],
    index: Dims,
    flat: Range<usize>,
    /// The number of lists that are open.
    depth: usize,
    /// The depth to which lists must close before the next value.
    close_to: usize,
}

impl<'a> Informed<'a> {
    /// The walk over the row-major positions `flat` of a shape. It enters only the lists that begin there.
    pub fn new(shape: &'a [usize], flat: Range<usize>) -> Self {
        let index = unravel(flat.start, shape);
        let depth = open_lists(&index);
        Self {
            shape,
            index,
            flat,
            depth,
            close_to: shape.len(),
        }
    }
}

/// A list is already open at an index unless that index is its first element.
fn open_lists(index: &[usize]) -> usize {
    index
        .iter()
        .rposition(|&at| at > 0)
        .map_or(0, |axis| axis + 1)
}

impl Iterator for Informed<'_> {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        let rank = self.shape.len();
        if self.depth > self.close_to {
            self.depth -= 1;
            return Some(Event::Exit { axis: self.depth });
        }
        self.close_to = rank;
        if self.flat.is_empty() {
            return None;
        }
        if self.depth < rank {
            let axis = self.depth;
            self.depth += 1;
            return Some(Event::Enter {
                axis,
                first: axis == 0 || self.index[axis - 1] == 0,
            });
        }
        let at = self.index.last().copied().unwrap_or(0);
        let run = (self.shape.last().unwrap_or(&1) - at).min(self.flat.len());
        let flat = self.flat.start..self.flat.start + run;
        self.flat.start += run;
        let mut carry = run;
        for (digit, &len) in self.index.iter_mut().zip(self.shape).rev() {
            *digit += carry;
            if *digit < len {
                break;
            }
            (*digit, carry) = (0, 1);
        }
        self.close_to = open_lists(&self.index);
        Some(Event::Values {
            flat,
            first: at == 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(shape: &[usize], flat: Range<usize>) -> String {
        let comma = |first| if first { "" } else { "," };
        Informed::new(shape, flat)
            .map(|event| match event {
                Event::Enter { first, .. } => format!("{}[", comma(first)),
                Event::Values { flat, first } => {
                    comma(first).to_owned()
                        + &flat.map(|at| at.to_string()).collect::<Vec<_>>().join(",")
                }
                Event::Exit { .. } => "]".to_owned(),
            })
            .collect()
    }

    #[test]
    fn a_walk_cut_anywhere_adds_up_to_the_whole() {
        for (shape, whole) in [
            (&[][..], "0"),
            (&[3], "[0,1,2]"),
            (&[2, 1, 2], "[[[0,1]],[[2,3]]]"),
            (&[1, 2, 2, 1], "[[[[0],[1]],[[2],[3]]]]"),
        ] {
            let total = shape.iter().product();
            for cut in 0..=total {
                assert_eq!(text(shape, 0..cut) + &text(shape, cut..total), whole);
            }
        }
    }
}
