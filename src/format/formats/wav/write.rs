//! Writing WAV, or RF64 where a sound has more than 4 GiB.

use super::{IEEE_FLOAT, PCM, UNKNOWN_SIZE};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::{Sink, WriteOptions};
use crate::labels::{Array, SAMPLE_RATE};
use crate::phrases::listed;

fn chunk(name: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [name, &(body.len() as u32).to_le_bytes(), body].concat()
}

fn rate_of(array: &Array) -> Result<u32> {
    let numbers = array
        .labels()
        .attributes
        .get(SAMPLE_RATE)
        .and_then(|it| it.numbers());
    match numbers
        .as_deref()
        .map(|all| Vec::from_iter(all.iter().map(|it| it.real())))
        .as_deref()
    {
        Some(&[rate]) if rate >= 1.0 && f64::from(rate as u32) == rate => Ok(rate as u32),
        _ => fail!(
            "WAV needs the samples in a second, as a whole number; give --metadata rate=44100"
        ),
    }
}

/// All that comes before the samples, for so many frames.
fn header(dtype: DType, [frames, channels]: [usize; 2], rate: u32) -> Result<Vec<u8>> {
    let code = match dtype {
        DType::U8 | DType::I16 | DType::I32 | DType::I64 => PCM,
        DType::F32 | DType::F64 => IEEE_FLOAT,
        _ => fail!(
            "WAV holds uint8, int16, int32, int64, float32 and float64, but not {dtype}; 'cast' it first"
        ),
    };
    let frame_bytes = u16::try_from(channels * dtype.width())
        .ok()
        .filter(|&it| it > 0);
    let Some((frame_bytes, byte_rate)) =
        frame_bytes.and_then(|it| Some((it, rate.checked_mul(it.into())?)))
    else {
        fail!(
            "WAV cannot hold {channels} channels at that rate; the samples come first, so 'transpose' may help"
        );
    };
    let mut format = [
        &code.to_le_bytes()[..],
        &(channels as u16).to_le_bytes(),
        &rate.to_le_bytes(),
        &byte_rate.to_le_bytes(),
        &frame_bytes.to_le_bytes(),
        &(8 * dtype.width() as u16).to_le_bytes(),
    ]
    .concat();
    // Any other format than PCM says that it has no further fields, and counts its frames.
    let mut fact = Vec::new();
    if code != PCM {
        format.extend([0, 0]);
        fact = chunk(
            b"fact",
            &u32::try_from(frames).unwrap_or(UNKNOWN_SIZE).to_le_bytes(),
        );
    }
    let (chunks, data_bytes) = (
        [chunk(b"fmt ", &format), fact].concat(),
        frames * usize::from(frame_bytes),
    );
    let riff_bytes =
        b"WAVE".len() + chunks.len() + chunk(b"data", &[]).len() + data_bytes.next_multiple_of(2);
    let (magic, sizes, wide_sizes) = match riff_bytes < UNKNOWN_SIZE as usize {
        true => (b"RIFF", [riff_bytes as u32, data_bytes as u32], Vec::new()),
        false => {
            const DS64_BYTES: usize = 36;
            let sizes =
                [riff_bytes + DS64_BYTES, data_bytes, frames].map(|it| (it as u64).to_le_bytes());
            let empty_table = [0; 4];
            (
                b"RF64",
                [UNKNOWN_SIZE; 2],
                chunk(b"ds64", &[sizes.as_flattened(), &empty_table].concat()),
            )
        }
    };
    let [riff_size, data_size] = sizes.map(u32::to_le_bytes);
    Ok([
        &magic[..],
        &riff_size,
        b"WAVE",
        &wide_sizes,
        &chunks,
        b"data",
        &data_size,
    ]
    .concat())
}

/// Writes `[samples]` or `[samples, channels]` at the rate that the array's attribute gives. Axes that are
/// named `time` or `channel` are put in that order.
pub fn write(engine: &Engine, sink: &mut Sink, array: &Array, _: &WriteOptions) -> Result<()> {
    let position = |name| array.labels().position(name);
    let has_channels_first = position("channel") == Some(0) || position("time") == Some(1);
    let tensor = &match array.tensor.rank() {
        2 if has_channels_first => array.tensor.permuted(&[1, 0]),
        _ => array.tensor.clone(),
    };
    let shape = match *tensor.shape() {
        [channels] if has_channels_first => [1, channels],
        [frames] => [frames, 1],
        [frames, channels] => [frames, channels],
        _ => fail!(
            "WAV holds [samples] or [samples, channels], but the result is {}; 'reshape' it",
            listed(tensor.shape())
        ),
    };
    sink.put_file(
        engine,
        &header(tensor.dtype(), shape, rate_of(array)?)?,
        tensor,
    )?;
    sink.put(&[0][..tensor.bytes() % 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sound_of_over_4_gib_has_its_sizes_in_ds64() {
        let small = header(DType::I16, [3, 2], 8000).unwrap();
        assert_eq!((&small[..8], small.len()), (&b"RIFF\x30\0\0\0"[..], 44));
        let large = header(DType::I16, [1 << 30, 2], 8000).unwrap();
        assert_eq!(large[..20], *b"RF64\xff\xff\xff\xffWAVEds64\x1c\0\0\0");
        let sizes = [(1 << 32) + large.len() as u64 - 8, 1 << 32, 1 << 30];
        assert_eq!(large[20..44], *sizes.map(u64::to_le_bytes).as_flattened());
    }
}
