//! Folds whose target is chosen by a key: each row of values is added to the states of its group.
//!
//! Every state takes its values one after the other, in the order of the rows. So no plan can change
//! the bits, and a sum has those of NumPy's `bincount`. The vectors run along the rows.
//!
//! A state is a few words. A table holds one *plane* of words for each of those, so that neighbouring
//! columns lie side by side: its axes are outer index, group, word and column.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::arithmetic::is_nan;
use super::extreme::Ordered;
use super::moments::welford;
use super::sort::Nans;
use super::vectorized;
use crate::dtype::{DType, Element, Kind, Scalar, with_element};

/// Columns whose states stay in the first-level cache while the rows go by.
const STRIP: usize = 512;

/// What is found out about each group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Statistic {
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
    pub statistic: Statistic,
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
    /// For the text of a plan.
    pub fn name(self) -> String {
        let name = match self.statistic {
            Statistic::Var { .. } => "var".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        let prefix = if self.nans == Nans::Skip { "nan" } else { "" };
        format!("{prefix}{name} by key")
    }

    /// Nanoseconds for each value, roughly, in rows of so many columns.
    pub fn work(self, columns: usize) -> f64 {
        let in_vectors = match self.statistic {
            Statistic::Var { .. } => 0.4,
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
            Statistic::Count => Some(self.of::<Counter, 1>()),
            Statistic::Sum => with_element!(exact, T in [f32, f64] => self.of::<FloatSum<T>, 1>())
                .or(with_element!(exact, T in [i64, u64] => self.of::<WholeSum<T>, 1>())),
            Statistic::Mean => with_element!(float, T in [f32, f64] => self.of::<Average<T>, 2>()),
            Statistic::Var { .. } => {
                with_element!(float, T in [f32, f64] => self.of::<Variance<T>, 3>())
            }
            Statistic::Min => {
                with_element!(exact, T in [f32, f64, i64, u64] => self.of::<Bound<T, false>, 1>())
            }
            Statistic::Max => {
                with_element!(exact, T in [f32, f64, i64, u64] => self.of::<Bound<T, true>, 1>())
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
            Statistic::Var { ddof } => f64::from_bits(ddof),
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

/// A state of so many words, which takes one value at a time.
trait Accumulator<const WORDS: usize> {
    type In: Element;
    type Word: Pod;
    type Out: Element;

    /// Each word of a state that has taken nothing.
    #[inline(always)]
    fn empty() -> Self::Word {
        bytemuck::Zeroable::zeroed()
    }

    fn add(state: [Self::Word; WORDS], value: Self::In, skips_nan: bool) -> [Self::Word; WORDS];

    fn result(state: [Self::Word; WORDS], ddof: f64) -> Self::Out;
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
            *result = A::result(state, ddof);
        }
    }
}

/// The value as a term of a sum, and as a term of a count.
#[inline(always)]
fn terms(value: impl Element, skips_nan: bool) -> [f64; 2] {
    let value = value.scalar().real();
    match skips_nan & value.is_nan() {
        true => [0.0, 0.0],
        false => [value, 1.0],
    }
}

struct Counter;

impl Accumulator<1> for Counter {
    type In = i64;
    type Word = i64;
    type Out = i64;

    #[inline(always)]
    fn add([count]: [i64; 1], _: i64, _: bool) -> [i64; 1] {
        [count + 1]
    }

    fn result([count]: [i64; 1], _: f64) -> i64 {
        count
    }
}

struct WholeSum<T>(PhantomData<T>);

impl<T: Ordered> Accumulator<1> for WholeSum<T> {
    type In = T;
    type Word = T;
    type Out = T;

    #[inline(always)]
    fn add([total]: [T; 1], value: T, _: bool) -> [T; 1] {
        [total.plus(value)]
    }

    fn result([total]: [T; 1], _: f64) -> T {
        total
    }
}

struct FloatSum<T>(PhantomData<T>);

impl<T: Element> Accumulator<1> for FloatSum<T> {
    type In = T;
    type Word = f64;
    type Out = f64;

    #[inline(always)]
    fn add([total]: [f64; 1], value: T, skips_nan: bool) -> [f64; 1] {
        [total + terms(value, skips_nan)[0]]
    }

    fn result([total]: [f64; 1], _: f64) -> f64 {
        total
    }
}

struct Average<T>(PhantomData<T>);

impl<T: Element> Accumulator<2> for Average<T> {
    type In = T;
    type Word = f64;
    type Out = f64;

    #[inline(always)]
    fn add([total, count]: [f64; 2], value: T, skips_nan: bool) -> [f64; 2] {
        let [value, one] = terms(value, skips_nan);
        [total + value, count + one]
    }

    fn result([total, count]: [f64; 2], _: f64) -> f64 {
        if count > 0.0 { total / count } else { f64::NAN }
    }
}

struct Variance<T>(PhantomData<T>);

impl<T: Element> Accumulator<3> for Variance<T> {
    type In = T;
    type Word = f64;
    type Out = f64;

    #[inline(always)]
    fn add(state: [f64; 3], value: T, skips_nan: bool) -> [f64; 3] {
        welford(state, value.scalar().real(), skips_nan & is_nan(value))
    }

    fn result([count, _, squares]: [f64; 3], ddof: f64) -> f64 {
        match count > ddof.max(0.0) {
            true => squares / (count - ddof),
            false => f64::NAN,
        }
    }
}

/// The least or the `GREATEST` value. An empty group gives NaN, or the far end of an integer's range.
struct Bound<T, const GREATEST: bool>(PhantomData<T>);

impl<T: Ordered, const GREATEST: bool> Accumulator<1> for Bound<T, GREATEST> {
    type In = T;
    type Word = T::Key;
    type Out = T;

    #[inline(always)]
    fn empty() -> T::Key {
        let beaten_by_all = match T::DTYPE.kind() {
            Kind::Float => f64::NAN,
            _ if GREATEST => f64::NEG_INFINITY,
            _ => f64::INFINITY,
        };
        T::nearest(Scalar::Float(beaten_by_all)).key_away_from::<GREATEST>()
    }

    #[inline(always)]
    fn add([best]: [T::Key; 1], value: T, skips_nan: bool) -> [T::Key; 1] {
        let key = match skips_nan {
            true => value.key_away_from::<GREATEST>(),
            false => value.key_towards::<GREATEST>(),
        };
        [if GREATEST {
            best.max(key)
        } else {
            best.min(key)
        }]
    }

    fn result([best]: [T::Key; 1], _: f64) -> T {
        T::from_key(best)
    }
}
