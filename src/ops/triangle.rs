//! `tril` and `triu`.

use crate::engine::{Engine, Node, Recipe, Tensor, Workspace};
use crate::error::{Result, fail};
use crate::layout::Region;
use crate::phrases::listed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Lower,
    Upper,
}

pub fn triangle(engine: &Engine, a: &Tensor, kept: Side, diagonal: i64) -> Result<Tensor> {
    if a.rank() < 2 {
        fail!(
            "shape {} has rank {}; a triangle needs at least 2",
            listed(a.shape()),
            a.rank()
        );
    }
    Ok(Recipe::new(a.dtype(), a.shape())
        .aligned_input(a.clone())
        .build(engine, Triangle { kept, diagonal }))
}

struct Triangle {
    kept: Side,
    diagonal: i64,
}

/// Up to this many bytes, a matrix is cleared through a pattern of bytes, since its rows are too
/// short to loop over.
const SMALL_MATRIX: usize = 4 << 10;

impl Triangle {
    fn clear(&self, region: &Region, width: usize, matrix: &mut [u8]) {
        let rank = region.shape.len();
        let columns = region.range(rank - 1);
        for (row, cells) in region
            .range(rank - 2)
            .zip(matrix.chunks_exact_mut(columns.len() * width))
        {
            let border = self.diagonal.saturating_add(
                row as i64 - columns.start as i64 + i64::from(self.kept == Side::Lower),
            );
            let (left, right) =
                cells.split_at_mut(border.clamp(0, columns.len() as i64) as usize * width);
            if self.kept == Side::Lower {
                right.fill(0)
            } else {
                left.fill(0)
            }
        }
    }
}

impl Node for Triangle {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        inputs[0].read(region, out, work)?;
        let width = inputs[0].dtype().width();
        let matrix = out.len() / region.around(region.shape.len() - 2)[0];
        if matrix > SMALL_MATRIX {
            out.chunks_exact_mut(matrix)
                .for_each(|matrix| self.clear(region, width, matrix));
            return Ok(());
        }
        let mut pattern = vec![u8::MAX; matrix];
        self.clear(region, width, &mut pattern);
        let pattern = pattern.repeat(SMALL_MATRIX.min(out.len()) / matrix);
        for bytes in out.chunks_mut(pattern.len()) {
            bytes
                .iter_mut()
                .zip(&pattern)
                .for_each(|(byte, kept)| *byte &= kept);
        }
        Ok(())
    }
}
