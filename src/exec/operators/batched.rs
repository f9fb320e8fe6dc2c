//! Any box of a kernel on whole lanes or matrices.

use smallvec::SmallVec;

use super::inputs::Inputs;
use crate::error::Result;
use crate::graph::Node;
use crate::kernel::{self, core::CoreKernel};
use crate::layout::{Layout, Region, count};

/// Loads the cores that `region` touches, and runs the node's kernel on them.
pub fn fill(
    node: &Node,
    kernel: &dyn CoreKernel,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let batch_rank = region.shape.len() - kernel.core_rank();
    let core_of = |region: &Region| Region {
        start: region.start[batch_rank..].into(),
        shape: region.shape[batch_rank..].into(),
    };
    let load = |input| {
        inputs.load(
            input,
            &region.with_whole_from(batch_rank, &inputs.node(input).shape),
        )
    };
    let loaded: SmallVec<[_; 2]> = (0..node.inputs.len()).map(load).collect::<Result<_>>()?;
    let cores: SmallVec<[&[u8]; 2]> = loaded.iter().map(|values| &values[..]).collect();
    let scratch_bytes = kernel.scratch_bytes(count(&region.shape[..batch_rank]));
    let mut scratch = inputs.work().buffer(scratch_bytes);
    let whole = region.with_whole_from(batch_rank, &node.shape);
    if kernel.gives_parts() || whole == *region {
        return kernel.apply(&cores, &core_of(region), &mut scratch, out);
    }
    let width = node.dtype.width();
    let mut results = inputs.work().buffer(whole.count() * width);
    kernel.apply(&cores, &core_of(&whole), &mut scratch, &mut results)?;
    let wanted = Layout::contiguous(&whole.shape).region(&region.relative_to(&whole));
    kernel::copy(
        width,
        &results,
        &wanted,
        out,
        &Layout::contiguous(&region.shape),
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use bytemuck::{cast_slice, cast_slice_mut};

    use super::*;
    use crate::dtype::DType;
    use crate::engine::{Budget, Engine};
    use crate::exec::Pass;
    use crate::graph::Tensor;
    use crate::storage::Storage;

    /// Reverses the elements of a square matrix, by way of its scratch, and adds to each row the
    /// entry of a column.
    #[derive(Debug, PartialEq, Eq, Hash)]
    struct Turn {
        side: usize,
    }

    impl CoreKernel for Turn {
        fn name(&self) -> &'static str {
            "turn"
        }

        fn core_rank(&self) -> usize {
            2
        }

        fn work(&self) -> f64 {
            20.0
        }

        fn scratch_bytes(&self, _: usize) -> usize {
            self.side * self.side * size_of::<u32>()
        }

        fn apply(
            &self,
            inputs: &[&[u8]],
            wanted: &Region,
            scratch: &mut [u8],
            out: &mut [u8],
        ) -> Result<()> {
            let (side, scratch) = (self.side, cast_slice_mut::<u8, u32>(scratch));
            assert_eq!(*wanted, Region::whole(&[side, side]));
            let matrices = cast_slice::<u8, u32>(inputs[0]).chunks(side * side);
            let columns = cast_slice::<u8, u32>(inputs[1]).chunks(side);
            let results = cast_slice_mut::<u8, u32>(out).chunks_mut(side * side);
            for ((matrix, column), result) in matrices.zip(columns).zip(results) {
                scratch.copy_from_slice(matrix);
                for (at, slot) in result.iter_mut().enumerate() {
                    *slot = scratch[side * side - 1 - at] + column[at / side];
                }
            }
            Ok(())
        }
    }

    fn counting(shape: &[usize]) -> Tensor {
        let numbers = (0..count(shape) as u32).flat_map(u32::to_le_bytes);
        Tensor::dense(DType::U32, shape, Storage::small(numbers.collect()))
    }

    fn turned(batch: usize, side: usize) -> Tensor {
        let columns = counting(&[side, 1]).broadcast(&[batch, side, 1]).unwrap();
        let inputs = vec![counting(&[batch, side, side]), columns];
        let [turned] = Tensor::batched(Turn { side }, DType::U32, [&[side, side]], inputs);
        turned
    }

    fn values(tensor: &Tensor, memory: usize, threads: usize) -> Result<Vec<u32>> {
        let engine = Engine::new(Budget::new(memory, threads), std::env::temp_dir(), true);
        values_on(&engine, tensor)
    }

    fn values_on(engine: &Engine, tensor: &Tensor) -> Result<Vec<u32>> {
        let mut values = vec![0; tensor.count()];
        Pass::new(engine, None, &[tensor])
            .for_building()
            .fill(cast_slice_mut(&mut values))?;
        Ok(values)
    }

    #[test]
    fn any_view_of_a_batch_of_matrices_is_right_under_any_budget() {
        for (batch, side) in [(1, 3), (900, 7), (5, 90)] {
            let whole = turned(batch, side);
            let expected = |at: usize| {
                let (matrix, within) = (at / (side * side), at % (side * side));
                ((matrix + 1) * side * side - 1 - within + within / side) as u32
            };
            let corner = whole.narrowed(1, 1..side).narrowed(2, 0..2);
            for view in [whole.clone(), whole.permuted(&[2, 0, 1]), corner] {
                let wanted =
                    Vec::from_iter(view.layout().offsets().map(|at| expected(at as usize)));
                for (memory, threads) in [(1 << 20, 4), (2 << 20, 1), (256 << 20, 3)] {
                    assert!(
                        values(&view, memory, threads).unwrap() == wanted,
                        "{batch} of {side}"
                    );
                }
            }
        }
    }

    /// The matrices that [`Parted`] has been given.
    static PARTED: AtomicUsize = AtomicUsize::new(0);

    /// Parts a square matrix into its diagonal and all rows but the first.
    #[derive(Debug, PartialEq, Eq, Hash)]
    struct Parted {
        side: usize,
    }

    impl CoreKernel for Parted {
        fn name(&self) -> &'static str {
            "part"
        }

        fn core_rank(&self) -> usize {
            2
        }

        fn work(&self) -> f64 {
            50.0
        }

        fn scratch_bytes(&self, _: usize) -> usize {
            0
        }

        fn apply(&self, inputs: &[&[u8]], _: &Region, _: &mut [u8], out: &mut [u8]) -> Result<()> {
            let side = self.side;
            let matrices = cast_slice::<u8, u32>(inputs[0]).chunks(side * side);
            let rows = cast_slice_mut::<u8, u32>(out).chunks_mut(side * side);
            for (matrix, row) in matrices.zip(rows) {
                PARTED.fetch_add(1, Relaxed);
                row.copy_from_slice(matrix);
                (0..side).for_each(|at| row[at] = matrix[at * (side + 1)]);
            }
            Ok(())
        }
    }

    #[test]
    fn several_results_come_from_one_run_of_the_kernel_on_each_matrix() {
        for (batch, side, mebibytes) in [(2000, 6, 1), (9, 100, 1), (3, 300, 8), (2, 700, 256)] {
            let budget = Budget::new(mebibytes << 20, 4);
            let engine = Engine::new(budget, std::env::temp_dir(), true);
            let [diagonals, rests] = Tensor::batched(
                Parted { side },
                DType::U32,
                [&[side], &[side - 1, side]],
                vec![counting(&[batch, side, side])],
            );
            assert_eq!(rests.shape(), [batch, side - 1, side]);
            let (area, all) = (side * side, 0..(batch * side * side) as u32);
            let on_diagonal = |at: &u32| (*at as usize % area).is_multiple_of(side + 1);
            let below_first_row = |at: &u32| *at as usize % area >= side;
            let found = [&diagonals, &rests].map(|result| values_on(&engine, result).unwrap());
            assert!(all.clone().filter(on_diagonal).eq(found[0].iter().copied()));
            assert!(all.filter(below_first_row).eq(found[1].iter().copied()));
            assert_eq!(PARTED.swap(0, Relaxed), batch, "{batch} of {side}");
        }
    }

    #[test]
    fn a_matrix_that_cannot_fit_names_a_budget_that_does() {
        let message = values(&turned(2, 400), 1 << 20, 4).unwrap_err().to_string();
        let (problem, remedy) = message.split_once("; --memory ").unwrap();
        assert_eq!(
            problem,
            "turn needs each matrix of [400, 400] in memory at once"
        );
        let mebibytes: usize = remedy
            .strip_suffix("MiB would do")
            .unwrap()
            .parse()
            .unwrap();
        assert!(values(&turned(2, 400), mebibytes << 20, 4).is_ok());
        assert!(values(&turned(2, 400), mebibytes << 19, 4).is_err());
    }
}
