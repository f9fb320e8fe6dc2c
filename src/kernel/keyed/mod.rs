//! Folds whose target is chosen by a key: each row of values is added to the states of its group.
//!
//! Every state takes its values one after the other, in the order of the rows. So no plan can change
//! the bits, and a sum has those of NumPy's `bincount`. The vectors run along the rows.
//!
//! A state is a few words. A table holds one *plane* of words for each of those, so that neighbouring
//! columns lie side by side: its axes are outer index, group, word and column.

mod accumulators;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use self::accumulators::{
    Accumulator, Average, Counter, FloatSum, GroupExtreme, Variance, WholeSum,
};
use super::reducer::with_usual_nan;
use super::sort::Nans;
use super::vectorized;
use crate::dtype::{DType, Element, Kind, with_element};

/// Columns whose states stay in the first-level cache while the rows go by.
const STRIP: usize = 512;

/// What is found out about each group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum GroupStatistic {
    /// The number of rows, whatever their values.
    Count,
    Sum,
    Mean,
    Min,
    Max,
    /// Divides by the number of values less `ddof`, which is given as the bits of a float.
    Var {
        ddof: u64,
    },
}

/// A statistic, and what NaN does to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyedFold {
    pub statistic: GroupStatistic,
    pub nans: Nans,
}

/// Dense values, and the keys of their rows.
#[derive(Clone, Copy)]
pub struct KeyedRows<'a> {
    pub values: &'a [u8],
    /// Outer length, rows and columns.
    pub dims: [usize; 3],
    /// Row `r` has the key at `r * key_step`.
    pub keys: &'a [i64],
    pub key_step: usize,
    /// The column of the table that the first column of values belongs to.
    pub first_column: usize,
}

impl<'a> KeyedRows<'a> {
    /// A list of values, with a key for each.
    pub fn of_list(values: &'a [u8], keys: &'a [i64]) -> Self {
        Self {
            values,
            dims: [1, keys.len(), 1],
            keys,
            key_step: 1,
            first_column: 0,
        }
    }
}

/// The states of some groups, for each outer index and column.
pub struct GroupTable<'a> {
    pub states: &'a mut [u8],
    /// Rows whose keys lie outside these are passed over.
    pub groups: Range<usize>,
    pub columns: usize,
}

/// The loops of a keyed fold for one dtype.
#[derive(Clone, Copy)]
pub struct KeyedReducer {
    /// The dtype that the values must first be cast to.
    pub input: DType,
    pub output: DType,
    pub state_width: usize,
    fold: KeyedFold,
    clear: fn(&mut [u8]),
    absorb: fn(&mut GroupTable, KeyedRows, bool),
    finish: fn(&[u8], usize, f64, &mut [u8]),
}

impl KeyedFold {
    /// What plans call the fold.
    pub fn name(self) -> String {
        let name = match self.statistic {
            GroupStatistic::Var { .. } => "var".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        let prefix = if self.nans == Nans::Skip { "nan" } else { "" };
        format!("{prefix}{name} by key")
    }

    /// Nanoseconds for each value, roughly, in rows of so many columns.
    pub fn work(self, columns: usize) -> f64 {
        let in_vectors = match self.statistic {
            GroupStatistic::Var { .. } => 0.4,
            _ => 0.15,
        };
        in_vectors * (1.0 + 4.0 / columns as f64)
    }

    /// The loops for real values of this dtype.
    pub fn reducer(self, dtype: DType) -> KeyedReducer {
        let float = match dtype.computed_as() {
            DType::F32 => DType::F32,
            _ => DType::F64,
        };
        let exact = match dtype.kind() {
            Kind::Float => float,
            _ => dtype.accumulated(),
        };
        let found = match self.statistic {
            GroupStatistic::Count => Some(self.of::<Counter, 1>()),
            GroupStatistic::Sum => {
                with_element!(exact, T in [f32, f64] => self.of::<FloatSum<T>, 1>())
                    .or(with_element!(exact, T in [i64, u64] => self.of::<WholeSum<T>, 1>()))
            }
            GroupStatistic::Mean => {
                with_element!(float, T in [f32, f64] => self.of::<Average<T>, 2>())
            }
            GroupStatistic::Var { .. } => {
                with_element!(float, T in [f32, f64] => self.of::<Variance<T>, 3>())
            }
            GroupStatistic::Min => {
                with_element!(exact, T in [f32, f64, i64, u64] => self.of::<GroupExtreme<T, false>, 1>())
            }
            GroupStatistic::Max => {
                with_element!(exact, T in [f32, f64, i64, u64] => self.of::<GroupExtreme<T, true>, 1>())
            }
        };
        found.expect("the dtype is real")
    }

    fn of<A: Accumulator<WORDS>, const WORDS: usize>(self) -> KeyedReducer {
        KeyedReducer {
            input: A::In::DTYPE,
            output: A::Out::DTYPE,
            state_width: WORDS * size_of::<A::Word>(),
            fold: self,
            clear: |states| cast_slice_mut::<u8, A::Word>(states).fill(A::empty()),
            absorb: absorb::<A, WORDS>,
            finish: finish::<A, WORDS>,
        }
    }
}

impl KeyedReducer {
    /// Empties every group of a table.
    pub fn clear(&self, table: &mut GroupTable) {
        (self.clear)(table.states);
    }

    /// Adds each row to the states of its group.
    pub fn absorb(&self, table: &mut GroupTable, rows: KeyedRows) {
        (self.absorb)(table, rows, self.fold.nans == Nans::Skip);
    }

    /// Writes a result for each state of a table of so many columns, in the same order.
    pub fn finish(&self, states: &[u8], columns: usize, out: &mut [u8]) {
        let ddof = match self.fold.statistic {
            GroupStatistic::Var { ddof } => f64::from_bits(ddof),
            _ => 0.0,
        };
        (self.finish)(states, columns, ddof, out);
    }
}

/// How often each number below `groups` is among the keys. Neighbours often share a key, and in one
/// table each count would wait for the one before it, so they take turns among several.
pub fn count_keys(keys: &[i64], groups: usize) -> Vec<i64> {
    const TABLES: usize = 8;
    let mut counts = vec![[0; TABLES]; groups];
    let (most, rest) = keys.as_chunks::<TABLES>();
    let mut padded = [-1; TABLES];
    padded[..rest.len()].copy_from_slice(rest);
    for keys in most.iter().chain([&padded]) {
        for (table, &key) in keys.iter().enumerate() {
            if let Some(own) = counts.get_mut(key as usize) {
                own[table] += 1;
            }
        }
    }
    counts.iter().map(|own| own.iter().sum()).collect()
}

fn absorb<A: Accumulator<WORDS>, const WORDS: usize>(
    table: &mut GroupTable,
    rows: KeyedRows,
    skips_nan: bool,
) {
    let ([outer, len, columns], pitch) = (rows.dims, table.columns);
    let (first_group, groups) = (table.groups.start, table.groups.len());
    let values: &[A::In] = cast_slice(rows.values);
    let states: &mut [A::Word] = cast_slice_mut(table.states);
    let slot_of = |key: i64| (key as usize).wrapping_sub(first_group);
    if pitch == 1 {
        let (states, keys) = (states.as_chunks_mut::<WORDS>().0, &rows.keys[..len]);
        if outer == 1 {
            for (&key, &value) in keys.iter().zip(values) {
                if let Some(state) = states.get_mut(slot_of(key)) {
                    *state = A::add(*state, value, skips_nan);
                }
            }
            return;
        }
        // Neighbours often share a group, whose state then stays in registers.
        let mut first = 0;
        for run in keys.chunk_by(|a, b| a == b) {
            let slot = slot_of(run[0]);
            for lane in 0..if slot < groups { outer } else { 0 } {
                let mut state = states[lane * groups + slot];
                for &value in &values[lane * len + first..][..run.len()] {
                    state = A::add(state, value, skips_nan);
                }
                states[lane * groups + slot] = state;
            }
            first += run.len();
        }
        return;
    }
    let slabs = values.chunks_exact(len * columns);
    for (values, states) in slabs.zip(states.chunks_exact_mut(groups * WORDS * pitch)) {
        vectorized!(widest: for left in (0..columns.div_ceil(STRIP)).map(|strip| strip * STRIP) {
            let width = STRIP.min(columns - left);
            for row in 0..len {
                let slot = slot_of(rows.keys[row * rows.key_step]);
                if slot < groups {
                    let planes = &mut states[slot * WORDS * pitch + rows.first_column + left..];
                    let values = &values[row * columns + left..][..width];
                    add_row::<A, WORDS>(planes, pitch, values, skips_nan);
                }
            }
        });
    }
}

/// `planes` begins with the first word of the first value's state, and has the next `pitch` later.
#[inline(always)]
fn add_row<A: Accumulator<WORDS>, const WORDS: usize>(
    planes: &mut [A::Word],
    pitch: usize,
    values: &[A::In],
    skips_nan: bool,
) {
    let (mut rest, len) = (planes, values.len());
    let mut planes: [&mut [A::Word]; WORDS] = std::array::from_fn(|_| Default::default());
    for plane in &mut planes {
        (*plane, rest) = rest.split_at_mut(pitch.min(rest.len()));
        assert!(plane.len() >= len);
    }
    for column in 0..len {
        let mut state = [A::empty(); WORDS];
        for word in 0..WORDS {
            state[word] = planes[word][column];
        }
        state = A::add(state, values[column], skips_nan);
        for word in 0..WORDS {
            planes[word][column] = state[word];
        }
    }
}

fn finish<A: Accumulator<WORDS>, const WORDS: usize>(
    states: &[u8],
    columns: usize,
    ddof: f64,
    out: &mut [u8],
) {
    let groups = cast_slice::<u8, A::Word>(states).chunks_exact(WORDS * columns);
    for (planes, results) in groups.zip(cast_slice_mut::<u8, A::Out>(out).chunks_exact_mut(columns))
    {
        for (column, result) in results.iter_mut().enumerate() {
            let mut state = [A::empty(); WORDS];
            for (word, own) in state.iter_mut().enumerate() {
                *own = planes[word * columns + column];
            }
            *result = A::Out::nearest(with_usual_nan(A::result(state, ddof).scalar()));
        }
    }
}
