//! Running a program of element-wise functions.
//!
//! The inputs are loaded for the whole box. The program then goes through it in strips, so short
//! that the values between two functions stay in the first-level cache. Those values live in a few
//! registers, each of which is used again once its last reader has run.

use std::ops::Range;

use smallvec::SmallVec;

use super::inputs::Inputs;
use super::sums::ProgramSums;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Borrowed, Workspace};
use crate::error::{Result, fail};
use crate::graph::{
    Bits, CastCheck, Function, Instruction, Neighbourhood, Operation, Program, Tap,
};
use crate::kernel::arithmetic::{self, Loop};
use crate::kernel::cast::{self, Cast};
use crate::kernel::weighted::WeightedSum;
use crate::kernel::{self, words};
use crate::layout::{Layout, Region, unravel};
use crate::phrases::listed;

/// The bytes of a register. A function's arguments and its result fit a 32 KiB cache together.
const STRIP_BYTES: usize = 4 << 10;

#[derive(Clone, Copy)]
enum ArgumentPlace {
    Input(usize),
    Register(usize),
}

enum Kernel {
    Loop(Loop),
    Cast(Cast, Option<CastCheck>),
    SwapBytes,
    /// It reads the program's inputs itself, and has no arguments.
    Sum(WeightedSum),
}

struct KernelCall {
    kernel: Kernel,
    arguments: SmallVec<[(ArgumentPlace, DType); 3]>,
    dtype: DType,
    /// `None` for the last call, which writes the output.
    register: Option<usize>,
}

/// A program as a list of calls to kernels, with a register for each value in between.
pub struct CompiledMap {
    calls: Vec<KernelCall>,
    /// Each with the register that it keeps throughout.
    constants: Vec<(usize, Bits, DType)>,
    inputs: usize,
    registers: usize,
    /// The bytes of the widest element.
    widest: usize,
}

/// The values between the functions of a program, for one strip.
struct Registers<'a> {
    bytes: Borrowed<'a>,
    /// The elements in a strip.
    strip: usize,
}

fn kernel_of(function: &Function, arguments: &[(ArgumentPlace, DType)], dtype: DType) -> Kernel {
    let first = arguments[0].1;
    let found = match function {
        Function::Unary(op) => arithmetic::unary(*op, first),
        Function::Binary(op) => arithmetic::binary(*op, first),
        Function::Compare(op) => arithmetic::comparison(*op, first, arguments[1].1),
        Function::Select => Some(kernel::select(dtype.width())),
        Function::Reinterpret => Some(words::keep as Loop),
        Function::Pack => Some(words::pack(first.width())),
        Function::Unpack => Some(words::unpack(dtype.width())),
        Function::Cast(check) => return Kernel::Cast(cast::between(first, dtype), check.clone()),
        Function::SwapBytes => return Kernel::SwapBytes,
    };
    Kernel::Loop(found.expect("the dtypes have been checked"))
}

impl CompiledMap {
    /// Chooses the kernels and the registers of a program, whose dtypes have been checked.
    pub fn new(program: &Program) -> Self {
        let instructions = &program.instructions;
        let mut sums = ProgramSums::of(program);
        let mut last_reader = vec![0; instructions.len()];
        for (at, instruction) in instructions.iter().enumerate() {
            if let Operation::Apply(_, arguments) = &instruction.operation
                && !sums.is_absorbed[at]
                && !sums.by_result.contains_key(&at)
            {
                arguments
                    .iter()
                    .for_each(|&argument| last_reader[argument] = at);
            }
        }
        let widths = instructions
            .iter()
            .map(|instruction| instruction.dtype.width());
        let mut map = Self {
            calls: Vec::new(),
            constants: Vec::new(),
            inputs: 0,
            registers: 0,
            widest: widths.max().unwrap_or(1),
        };
        let (mut slots, mut free) = (Vec::new(), Vec::new());
        for (
            at,
            &Instruction {
                ref operation,
                dtype,
            },
        ) in instructions.iter().enumerate()
        {
            let slot = match operation {
                &Operation::Input(number) => {
                    map.inputs += 1;
                    ArgumentPlace::Input(number)
                }
                &Operation::Constant(_) if last_reader[at] == 0 => ArgumentPlace::Register(0),
                &Operation::Constant(bits) => {
                    let register = map.new_register();
                    map.constants.push((register, bits, dtype));
                    ArgumentPlace::Register(register)
                }
                Operation::Apply(..) if sums.is_absorbed[at] => ArgumentPlace::Register(0),
                Operation::Apply(function, numbers) => {
                    let sum = sums.by_result.remove(&at);
                    let numbers = if sum.is_some() { &[] } else { &numbers[..] };
                    let argument = |&number: &usize| (slots[number], instructions[number].dtype);
                    let arguments: SmallVec<_> = numbers.iter().map(argument).collect();
                    let is_last = at + 1 == instructions.len();
                    let register =
                        (!is_last).then(|| free.pop().unwrap_or_else(|| map.new_register()));
                    for &number in numbers {
                        if let (Operation::Apply(..), ArgumentPlace::Register(done)) =
                            (&instructions[number].operation, slots[number])
                            && last_reader[number] == at
                            && !free.contains(&done)
                        {
                            free.push(done);
                        }
                    }
                    let kernel =
                        sum.map_or_else(|| kernel_of(function, &arguments, dtype), Kernel::Sum);
                    map.calls.push(KernelCall {
                        kernel,
                        arguments,
                        dtype,
                        register,
                    });
                    ArgumentPlace::Register(register.unwrap_or_default())
                }
            };
            slots.push(slot);
        }
        map
    }

    fn new_register(&mut self) -> usize {
        self.registers += 1;
        self.registers - 1
    }

    /// Fills `out` with a box of a function of the inputs' elements at each position.
    pub fn fill(&self, inputs: &dyn Inputs, region: &Region, out: &mut [u8]) -> Result<()> {
        let loaded = (0..self.inputs).map(|input| inputs.load(input, region));
        let loaded: SmallVec<[_; 4]> = loaded.collect::<Result<_>>()?;
        let sources: SmallVec<[&[u8]; 4]> = loaded.iter().map(|values| &values[..]).collect();
        let mut registers = self.registers(inputs.work(), region.count());
        self.run(
            &mut registers,
            &sources,
            (region, 0..region.count()),
            inputs,
            out,
        )
    }

    /// Writes a box of a neighbourhood through a view of `dst`, in which each of its runs is contiguous. Each input
    /// is loaded once, with its halo, and the program reads its taps where they lie.
    pub fn fill_around(
        &self,
        around: &Neighbourhood,
        inputs: &dyn Inputs,
        region: &Region,
        dst: &mut [u8],
        to: &Layout,
    ) -> Result<()> {
        let (mut loaded, mut layouts) = (Vec::new(), Vec::new());
        for (input, halo) in around.halos.iter().enumerate() {
            let mut padded = region.clone();
            padded
                .shape
                .iter_mut()
                .zip(halo)
                .for_each(|(side, more)| *side += more);
            loaded.push(inputs.load(input, &padded)?);
            layouts.push(Layout::contiguous(&padded.shape));
        }
        let run = around.run_len(&region.shape);
        let starts_in = |layout: &Layout| {
            Layout::from_axes(
                layout.offset(),
                layout.axes().take(around.first_axis_of_runs()),
            )
            .offsets()
        };
        let run_starts = |Tap { input, shift }: &Tap| {
            let own = Region {
                start: shift.clone(),
                shape: region.shape.clone(),
            };
            let in_runs = starts_in(&layouts[*input].region(&own));
            (
                &loaded[*input][..],
                inputs.node(*input).dtype.width(),
                in_runs,
            )
        };
        let mut taps = Vec::from_iter(around.taps.iter().map(run_starts));
        let (mut registers, mut sources) = (self.registers(inputs.work(), run), Vec::new());
        let width = self
            .calls
            .last()
            .expect("a program applies a function")
            .dtype
            .width();
        for (first, start) in (0..).step_by(run).zip(starts_in(to)) {
            let out = &mut dst[start as usize * width..][..run * width];
            sources.clear();
            for (values, width, starts) in &mut taps {
                let start = starts.next().expect("every tap has as many runs");
                sources.push(&values[start as usize * *width..]);
            }
            self.run(
                &mut registers,
                &sources,
                (region, first..first + run),
                inputs,
                out,
            )?;
        }
        Ok(())
    }

    /// Registers for runs of up to `count` elements, with the constants in place.
    fn registers<'a>(&self, work: &'a Workspace, count: usize) -> Registers<'a> {
        let register_bytes = match self.registers {
            0 => usize::MAX,
            registers => STRIP_BYTES.min(work.limit / registers),
        };
        let strip = (register_bytes / self.widest).clamp(1, count);
        let pitch = strip * self.widest;
        let mut registers = work.buffer(self.registers * pitch);
        let (everywhere, dense) = (
            Layout::from_axes(0, [(strip, 0)]),
            Layout::contiguous(&[strip]),
        );
        for (register, bits, dtype) in &self.constants {
            let register = &mut registers[register * pitch..];
            kernel::copy(dtype.width(), bits, &everywhere, register, &dense);
        }

        Registers {
            bytes: registers,
            strip,
        }
    }

    /// Computes some row-major `positions` of a box into `out`. `sources` begin with the elements that
    /// the program's inputs have there.
    fn run(
        &self,
        Registers {
            bytes: registers,
            strip,
        }: &mut Registers,
        sources: &[&[u8]],
        (region, positions): (&Region, Range<usize>),
        inputs: &dyn Inputs,
        out: &mut [u8],
    ) -> Result<()> {
        let (strip, count) = (*strip, positions.len());
        let pitch = strip * self.widest;
        for first in (0..count).step_by(strip) {
            let len = strip.min(count - first);
            for call in &self.calls {
                let (bytes, own) = (
                    len * call.dtype.width(),
                    call.register.unwrap_or(self.registers),
                );
                // The registers before the result's, and those after it.
                let (below, rest) = registers.split_at_mut(own * pitch);
                let (result, above) = match call.register {
                    Some(_) => rest.split_at_mut(pitch),
                    None => (&mut out[first * call.dtype.width()..], rest),
                };
                let argument = |&(slot, dtype): &(ArgumentPlace, DType)| {
                    let start = match slot {
                        ArgumentPlace::Input(number) => &sources[number][first * dtype.width()..],
                        ArgumentPlace::Register(number) if number < own => &below[number * pitch..],
                        ArgumentPlace::Register(number) => &above[(number - own - 1) * pitch..],
                    };
                    &start[..len * dtype.width()]
                };
                let mut arguments: [&[u8]; 3] = [&[]; 3];
                arguments
                    .iter_mut()
                    .zip(&call.arguments)
                    .for_each(|(it, of)| *it = argument(of));
                let result = &mut result[..bytes];
                match &call.kernel {
                    Kernel::Loop(kernel) => kernel(&arguments, result),
                    Kernel::Sum(sum) => sum.fill(sources, first, result),
                    Kernel::SwapBytes => {
                        result.copy_from_slice(arguments[0]);
                        kernel::swap_bytes(call.dtype.component().width(), result);
                    }
                    Kernel::Cast(cast, check) => {
                        if let (false, Some(check)) = (cast(arguments[0], result), check) {
                            call.report_misfit(
                                check,
                                arguments[0],
                                (region, positions.start + first),
                                inputs,
                            )?;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

impl KernelCall {
    /// Some of `values`, which begin at position `first` of `region`, did not fit in a cast.
    fn report_misfit(
        &self,
        CastCheck { subject, original }: &CastCheck,
        values: &[u8],
        (region, first): (&Region, usize),
        inputs: &dyn Inputs,
    ) -> Result<()> {
        let (from, to) = (self.arguments[0].1, self.dtype);
        if to.kind() != Kind::Integer {
            inputs
                .work()
                .engine
                .note(cast::became_infinite(subject, to));
            return Ok(());
        }
        let Some(original) = original else {
            fail!("{subject}")
        };
        let at = cast::first_misfit(from, to, values).unwrap_or(0);
        let value = Scalar::read(from, &values[at * from.width()..]).text(*original);
        let within = Region {
            start: unravel(first + at, &region.shape),
            shape: region.shape.clone(),
        };
        let (index, (least, most)) = (listed(&within.placed_in(region, &[]).start), to.bounds());
        fail!("{subject}: {value} (at {index}) does not fit {to}, which holds {least} to {most}")
    }
}
