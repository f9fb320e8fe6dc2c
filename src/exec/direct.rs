//! Computing a small expression of values that are in memory, with no graph and no plan.
//!
//! Each operation is computed whole, from whole inputs, by the operator that a plan would use. So
//! the bits are those of any plan. A script's loop does this many thousand times a second.

use smallvec::SmallVec;

use super::operators::{self, CompiledMap, Inputs};
use super::source::{ByteForm, Origin};
use super::values::Values;
use crate::engine::{Engine, Workspace};
use crate::error::Result;
use crate::graph::{
    Definition, ExprRule, Function, Graph, Instruction, Node, Op, Operation, Program, Source,
    Tensor,
};
use crate::kernel;
use crate::kernel::gather::{self, Cells, Picks};
use crate::layout::{Layout, Region, count};
use crate::plan::picking::Supply;

/// Beyond this size, a plan's fusion and threads gain more than the planning costs.
const LARGEST_BYTES: usize = 256 << 10;
/// The expressions that are computed for one value, apart from the parts of a join.
const MOST_EXPRESSIONS: usize = 200;
const MOST_DEPTH: usize = 50;

impl Engine {
    /// The size up to which values are computed one operation at a time.
    pub fn small_bytes(&self) -> usize {
        LARGEST_BYTES.min(self.budget.working / 16)
    }
}

impl Tensor {
    /// Whether [`Self::compute_directly`] can give the values, with no intermediate one over `limit`
    /// bytes.
    pub fn is_at_hand(&self, limit: usize) -> bool {
        let parts = self.definition().inputs.len();
        self.expression_size() <= MOST_EXPRESSIONS + 4 * parts && is_at_hand(self, limit, 0)
    }

    /// Writes the values of a tensor that is at hand to `out`, which is aligned and has their size.
    pub fn compute_directly(&self, engine: &Engine, out: &mut [u8]) -> Result<()> {
        // An operator may need several buffers that are wider than its values.
        let work = Workspace::new(engine, 16 * LARGEST_BYTES);
        read(self, &work, out)
    }
}

fn memory_of(source: &Source) -> Option<&[u8]> {
    match Origin::of(source) {
        Origin::Stored(storage, ByteForm::Native) => storage.memory(),
        _ => None,
    }
}

fn is_at_hand(tensor: &Tensor, limit: usize, depth: usize) -> bool {
    let Definition {
        rule,
        shape,
        inputs,
    } = tensor.definition();
    let is_computable = match rule {
        _ if tensor.count() == 0 => return true,
        _ if tensor.bytes() > limit || depth > MOST_DEPTH => return false,
        ExprRule::Op(Op::Constant(_)) => return true,
        ExprRule::Op(Op::Source(source)) => return memory_of(source).is_some(),
        ExprRule::Apply(_) | ExprRule::Identity => true,
        ExprRule::Op(op) => matches!(
            op,
            Op::Generate(_)
                | Op::Triangle { .. }
                | Op::Join { .. }
                | Op::Assign { .. }
                | Op::Scan { .. }
                | Op::Reduce { .. }
                | Op::Batched(_)
                | Op::Search { .. }
                | Op::Take { .. }
                | Op::TakeAlong { .. }
                | Op::Scatter { .. }
                | Op::Compress { .. }
                | Op::Product { .. }
        ),
    };
    is_computable
        && count(shape) * tensor.dtype().width() <= limit
        && inputs.iter().all(|it| is_at_hand(it, limit, depth + 1))
}

/// Writes a tensor's values densely.
fn read(tensor: &Tensor, work: &Workspace, out: &mut [u8]) -> Result<()> {
    if tensor.count() == 0 {
        return Ok(());
    }
    let (width, layout, definition) =
        (tensor.dtype().width(), tensor.layout(), tensor.definition());
    let dense = Layout::contiguous(tensor.shape());
    match definition.rule {
        ExprRule::Op(Op::Constant(bits)) => {
            let everywhere = Layout::from_axes(0, layout.axes().map(|(len, _)| (len, 0)));
            kernel::copy(width, bits, &everywhere, out, &dense);
        }
        ExprRule::Op(Op::Source(source)) => {
            let memory = memory_of(source).expect("the tensor is at hand");
            kernel::copy(width, memory, layout, out, &dense);
        }
        _ if layout.is_contiguous() && tensor.count() == count(definition.shape) => {
            compute(tensor, work, out)?;
        }
        _ => {
            let mut whole = work.buffer(count(definition.shape) * width);
            compute(tensor, work, &mut whole)?;
            kernel::copy(width, &whole, layout, out, &dense);
        }
    }
    Ok(())
}

/// A tensor's dense values, lent from where they lie if that can be done.
fn load<'a>(tensor: &'a Tensor, work: &'a Workspace) -> Result<Values<'a>> {
    let (width, layout) = (tensor.dtype().width(), tensor.layout());
    if let Some(memory) = tensor.source().and_then(memory_of)
        && layout.is_contiguous()
        && tensor.count() > 0
        && memory.as_ptr().addr().is_multiple_of(width)
    {
        let start = layout.offset() as usize * width;
        return Ok(Values::Stored(&memory[start..start + tensor.bytes()]));
    }
    let mut values = work.buffer(tensor.bytes());
    read(tensor, work, &mut values)?;
    Ok(Values::Own(values))
}

/// Writes all of the expression that a tensor is a view of.
fn compute(tensor: &Tensor, work: &Workspace, out: &mut [u8]) -> Result<()> {
    let Definition {
        rule,
        shape,
        inputs,
    } = tensor.definition();
    if let ExprRule::Identity = rule {
        return read(&inputs[0], work, out);
    }
    let values = inputs.iter().map(|input| load(input, work));
    let mut whole = WholeInputs {
        tensors: inputs,
        values: values.collect::<Result<_>>()?,
        graph: Graph::default(),
        work,
    };
    let region = Region::whole(shape);
    let op = match rule {
        ExprRule::Apply(function) => {
            return CompiledMap::new(&program_of(function, tensor)).fill(&whole, &region, out);
        }
        ExprRule::Op(op) => op,
        ExprRule::Identity => unreachable!("an identity has been read"),
    };
    // Operators ask a node only for its dtype and shape.
    let stand_in = |it: &Tensor| {
        let op = Op::Constant(Default::default());
        whole.graph.push(op, it.dtype(), it.shape(), &[])
    };
    let ids: SmallVec<[_; 3]> = inputs.iter().map(stand_in).collect();
    let id = whole.graph.push(op.clone(), tensor.dtype(), shape, &ids);
    let node = &whole.graph[id];
    match op {
        Op::Join { .. } => operators::place(node, &whole, &region, out, &Layout::contiguous(shape)),
        _ => operators::fill(node, &whole, &region, out),
    }
}

/// The program that applies one function to the inputs of a tensor's expression.
fn program_of(function: &Function, tensor: &Tensor) -> Program {
    let inputs = tensor.definition().inputs;
    let loads = inputs.iter().enumerate().map(|(at, input)| Instruction {
        operation: Operation::Input(at),
        dtype: input.dtype(),
    });
    let call = Instruction {
        operation: Operation::Apply(function.clone(), (0..inputs.len()).collect()),
        dtype: tensor.dtype(),
    };
    Program {
        instructions: loads.chain([call]).collect(),
    }
}

/// The inputs of one operation, each of them dense and in memory.
struct WholeInputs<'a> {
    tensors: &'a [Tensor],
    values: SmallVec<[Values<'a>; 3]>,
    /// Begins with a node for each input.
    graph: Graph,
    work: &'a Workspace<'a>,
}

impl WholeInputs<'_> {
    fn width(&self, input: usize) -> usize {
        self.tensors[input].dtype().width()
    }

    fn layout(&self, input: usize, region: &Region) -> Layout {
        Layout::contiguous(self.tensors[input].shape()).region(region)
    }
}

impl Inputs for WholeInputs<'_> {
    fn node(&self, input: usize) -> &Node {
        &self.graph[input]
    }

    fn work(&self) -> &Workspace<'_> {
        self.work
    }

    fn supply(&self, _: usize) -> Supply {
        Supply::Resident
    }

    fn load(&self, input: usize, region: &Region) -> Result<Values<'_>> {
        if region.count() == self.tensors[input].count() {
            return Ok(Values::Stored(&self.values[input]));
        }
        let mut values = self.work.buffer(region.count() * self.width(input));
        self.read(input, region, &mut values)?;
        Ok(Values::Own(values))
    }

    fn read_into(&self, input: usize, region: &Region, dst: &mut [u8], to: &Layout) -> Result<()> {
        let from = self.layout(input, region);
        kernel::copy(self.width(input), &self.values[input], &from, dst, to);
        Ok(())
    }

    fn read_run(&self, input: usize, start: usize, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(&self.values[input][start * self.width(input)..][..out.len()]);
        Ok(())
    }

    fn take_resident(
        &self,
        input: usize,
        first: usize,
        cells: Cells,
        picks: Picks,
        out: &mut [u8],
    ) -> Result<()> {
        let values = &self.values[input][first * self.width(input)..];
        gather::take(values, values.len(), cells, picks, out);
        Ok(())
    }
}
