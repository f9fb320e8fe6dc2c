//! GGML's plain block formats: 32 values become a `float16` scale, perhaps a `float16` minimum, and an
//! integer of 8, 5 or 4 bits for each. The arithmetic is llama.cpp's, operation for operation.

use std::sync::Arc;

use anamnesis::{F32Out, GgufType, dequantize_gguf_blocks};
use bytemuck::cast_slice;
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::core::CoreKernel;
use super::simd::flag_bits;
use super::vectorized;
use crate::error::{Result, error, fail};
use crate::layout::Region;

/// The values in a block.
pub const BLOCK_LEN: usize = 32;

type ValueBlock = [f32; BLOCK_LEN];

/// A format that values can be quantised to. Those that end in 1 store a minimum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BlockFormat {
    Q8_0,
    Q4_0,
    Q4_1,
    Q5_0,
    Q5_1,
}

impl BlockFormat {
    /// The same format among all that GGUF files may have.
    pub fn kind(self) -> GgufType {
        match self {
            Self::Q8_0 => GgufType::Q8_0,
            Self::Q4_0 => GgufType::Q4_0,
            Self::Q4_1 => GgufType::Q4_1,
            Self::Q5_0 => GgufType::Q5_0,
            Self::Q5_1 => GgufType::Q5_1,
        }
    }

    /// The bytes of a block.
    pub fn block_bytes(self) -> usize {
        self.kind().type_size().expect("the crate decodes it")
    }
}

/// The greatest magnitude in a block, or a NaN if it has any.
#[inline(always)]
fn peak(block: &ValueBlock) -> f32 {
    f32::from_bits(
        block
            .iter()
            .fold(0, |most, value| most.max(value.abs().to_bits())),
    )
}

/// The least and the greatest value of a block without NaN.
#[inline(always)]
fn extremes(block: &ValueBlock) -> [f32; 2] {
    // Flipping all but the sign of a negative float orders the bits as integers, and undoes itself.
    let flipped = |bits: i32| bits ^ ((bits >> 31) as u32 >> 1) as i32;
    let keys = block.iter().map(|value| flipped(value.to_bits() as i32));
    let (least, most) = keys.fold((i32::MAX, i32::MIN), |(least, most), key| {
        (least.min(key), most.max(key))
    });
    [least, most].map(|key| f32::from_bits(flipped(key) as u32))
}

/// The integer part of `level(value, 1 / scale)` for each value of a finite block, as a byte.
#[inline(always)]
fn levels(block: &ValueBlock, scale: f32, level: impl Fn(f32, f32) -> f32) -> [u8; BLOCK_LEN] {
    let (inverse, mut levels) = (if scale == 0.0 { 0.0 } else { 1.0 / scale }, [0; BLOCK_LEN]);
    // A scale whose inverse overflows is stored as 0, and so are its levels.
    if inverse.is_finite() {
        for (slot, &value) in levels.iter_mut().zip(block) {
            // SAFETY: the block is finite, and each format's scale maps it to within 256 of zero.
            *slot = unsafe { level(value, inverse).to_int_unchecked::<i32>() } as u8;
        }
    }
    levels
}

/// Appends a scale or a minimum to a block. `None` if it is no finite `float16`.
#[inline(always)]
fn put_half(out: &mut &mut [u8], value: f32) -> Option<()> {
    let half = Some(f16::from_f32(value)).filter(|it| it.is_finite())?;
    out.split_off_mut(..2)?.copy_from_slice(&half.to_le_bytes());
    Some(())
}

/// The scales of a group of blocks are found first, so that no block's levels wait for its divisions.
#[inline(always)]
fn eight_bits(blocks: &[ValueBlock], out: &mut [u8]) -> Option<()> {
    const GROUP: usize = 32;
    // Adding the float just below a half and then truncating rounds ties away from zero.
    const ALMOST_HALF: f32 = 0.5f32.next_down();
    let out = out.as_chunks_mut::<{ 2 + BLOCK_LEN }>().0;
    for (blocks, out) in blocks.chunks(GROUP).zip(out.chunks_mut(GROUP)) {
        let (mut scales, mut halves) = ([0.0; GROUP], [f16::ZERO; GROUP]);
        for (scale, block) in scales.iter_mut().zip(blocks) {
            *scale = peak(block) / 127.0;
        }
        halves.convert_from_f32_slice(&scales);
        if !halves.iter().fold(true, |all, half| all & half.is_finite()) {
            return None;
        }
        for (at, (block, out)) in blocks.iter().zip(out).enumerate() {
            let level = |value: f32, inverse: f32| value * inverse + ALMOST_HALF.copysign(value);
            out[..2].copy_from_slice(&halves[at].to_le_bytes());
            out[2..].copy_from_slice(&levels(block, scales[at], level));
        }
    }
    Some(())
}

/// For the formats of 16 or 32 `STEPS`. Without a minimum, the value of greatest magnitude is level 0.
#[inline(always)]
fn few_bits<const STEPS: u8, const HAS_MINIMUM: bool>(
    block: &ValueBlock,
    mut out: &mut [u8],
) -> Option<()> {
    let peak = Some(peak(block)).filter(|it| it.is_finite())?;
    let mut levels = if HAS_MINIMUM {
        let [least, most] = extremes(block);
        let scale = (most - least) / f32::from(STEPS - 1);
        put_half(&mut out, scale)?;
        put_half(&mut out, least)?;
        levels(block, scale, |value, inverse| {
            (value - least) * inverse + 0.5
        })
    } else {
        let place = |(at, value): (u32, &f32)| if value.abs() == peak { at } else { u32::MAX };
        let first = (0..).zip(block).map(place).min()?;
        let (middle, signed_peak) = (f32::from(STEPS / 2), block[first as usize]);
        put_half(&mut out, signed_peak / -middle)?;
        levels(block, signed_peak / -middle, |value, inverse| {
            value * inverse + (middle + 0.5)
        })
    };
    levels
        .iter_mut()
        .for_each(|level| *level = (*level).min(STEPS - 1));
    if STEPS == 32 {
        for (byte, eight) in out
            .split_off_mut(..4)?
            .iter_mut()
            .zip(levels.as_chunks::<8>().0)
        {
            *byte = flag_bits(eight.map(|level| level >> 4));
        }
    }
    let (low, high) = levels.split_at(BLOCK_LEN / 2);
    for ((byte, low), high) in out[..BLOCK_LEN / 2].iter_mut().zip(low).zip(high) {
        *byte = low & 15 | high << 4;
    }
    Some(())
}

/// From blocks of `float32` to their bytes in a format.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Quantise {
    pub format: BlockFormat,
    /// Begins the message about a value that does not fit.
    pub subject: Arc<str>,
}

impl CoreKernel for Quantise {
    fn name(&self) -> &'static str {
        "quantize"
    }

    fn core_rank(&self) -> usize {
        1
    }

    fn work(&self) -> f64 {
        0.4
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        0
    }

    fn apply(&self, inputs: &[&[u8]], _: &Region, _: &mut [u8], out: &mut [u8]) -> Result<()> {
        let blocks = cast_slice::<u8, f32>(inputs[0]).as_chunks::<BLOCK_LEN>().0;
        macro_rules! with_each {
            ($encode:expr) => {
                vectorized!({
                    for (block, out) in blocks
                        .iter()
                        .zip(out.chunks_exact_mut(self.format.block_bytes()))
                    {
                        $encode(block, out)?;
                    }
                    Some(())
                })
            };
        }
        let encoded = match self.format {
            BlockFormat::Q8_0 => vectorized!(eight_bits(blocks, out)),
            BlockFormat::Q4_0 => with_each!(few_bits::<16, false>),
            BlockFormat::Q4_1 => with_each!(few_bits::<16, true>),
            BlockFormat::Q5_0 => with_each!(few_bits::<32, false>),
            BlockFormat::Q5_1 => with_each!(few_bits::<32, true>),
        };
        if encoded.is_none() {
            let Self { format, subject } = self;
            fail!(
                "{subject}: it has a value that is not finite, or too large for {format:?}; --except leaves it as it is"
            );
        }
        Ok(())
    }
}

/// From the bytes of blocks to the `float32` values that they stand for.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Dequantise(pub BlockFormat);

impl CoreKernel for Dequantise {
    fn name(&self) -> &'static str {
        "dequantize"
    }

    fn core_rank(&self) -> usize {
        1
    }

    fn work(&self) -> f64 {
        0.5
    }

    fn scratch_bytes(&self, _: usize) -> usize {
        0
    }

    fn apply(&self, inputs: &[&[u8]], _: &Region, _: &mut [u8], out: &mut [u8]) -> Result<()> {
        dequantise(self.0.kind(), inputs[0], 0, out)
    }
}

/// Fills `out` with the bytes of the `float32` values of whole blocks of any type, from the byte `skipped` on.
pub fn dequantise(
    kind: GgufType,
    blocks: &[u8],
    mut skipped: usize,
    mut out: &mut [u8],
) -> Result<()> {
    let append = |values: &[u8]| {
        let wanted = &values[std::mem::take(&mut skipped)..];
        let place = out
            .split_off_mut(..wanted.len().min(out.len()))
            .unwrap_or_default();
        place.copy_from_slice(&wanted[..place.len()]);
        Ok(())
    };
    let count = blocks.len() / kind.type_size().expect("the crate decodes it") * kind.block_size();
    dequantize_gguf_blocks::<F32Out, _>(blocks, kind, count, append)
        .map_err(|why| error!(Internal, "{why}"))
}
