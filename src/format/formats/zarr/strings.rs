//! Arrays of strings, which name the stations or the seasons of a dataset. They are held in memory.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value as Json;

use super::array::TextCoding;
use super::chunks::ChunkFiles;
use crate::dtype::ByteOrder;
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::labels::Array;
use crate::layout::{Layout, Region, Tiles, count, inverse_permutation};
use crate::os::Buffer;

/// The most bytes that the strings may take when each is padded to the longest.
const MOST_BYTES: usize = 32 << 20;
const MOST_STRINGS: usize = 1 << 20;

fn check_size(strings: usize, longest: usize) -> Result<()> {
    if strings > MOST_STRINGS || strings.saturating_mul(longest) > MOST_BYTES {
        fail!(
            Unsupported,
            "it holds more strings than tensor reads; --exclude leaves it out"
        );
    }
    Ok(())
}

/// Takes a number of four bytes off the front.
fn take_count(bytes: &mut &[u8]) -> Option<usize> {
    let (number, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_le_bytes(*number) as usize)
}

/// The `count` strings of one chunk. `None` if it has another number of them, or any that is no Unicode.
fn decoded(
    mut bytes: &[u8],
    count: usize,
    coding: TextCoding,
    order: ByteOrder,
) -> Option<Vec<String>> {
    let text = |bytes: &[u8]| {
        Some(
            str::from_utf8(bytes)
                .ok()?
                .trim_end_matches('\0')
                .to_owned(),
        )
    };
    let character = |bytes: &[u8; 4]| match order {
        ByteOrder::Little => char::from_u32(u32::from_le_bytes(*bytes)),
        ByteOrder::Big => char::from_u32(u32::from_be_bytes(*bytes)),
    };
    let wide = |cell: &[u8]| {
        text(
            cell.as_chunks()
                .0
                .iter()
                .map(character)
                .collect::<Option<String>>()?
                .as_bytes(),
        )
    };
    match coding {
        TextCoding::Bytes(width) | TextCoding::Wide(width)
            if bytes.len().div_ceil(width.max(1)) != count =>
        {
            None
        }
        TextCoding::Bytes(width) => bytes.chunks(width.max(1)).map(text).collect(),
        TextCoding::Wide(width) => bytes.chunks(width.max(1)).map(wide).collect(),
        TextCoding::Counted => {
            let strings = take_count(&mut bytes).filter(|&it| it == count)?;
            let next = |_| {
                let len = take_count(&mut bytes)?;
                text(bytes.split_off(..len)?)
            };
            (0..strings).map(next).collect()
        }
    }
}

/// All the strings of an array, in row-major order. `fill` is its `fill_value`.
pub fn read(chunks: &ChunkFiles, coding: TextCoding, fill: Option<&Json>) -> Result<Vec<String>> {
    let array = &chunks.array;
    if array.chunk.contains(&0) {
        fail!(Damaged, "its metadata is damaged: its chunks are empty");
    }
    let fill = fill.and_then(Json::as_str).unwrap_or_default();
    let fill = match coding {
        TextCoding::Bytes(_) => {
            let bytes = BASE64_STANDARD.decode(fill).unwrap_or_default();
            String::from_utf8_lossy(&bytes)
                .trim_end_matches('\0')
                .to_owned()
        }
        _ => fill.to_owned(),
    };
    check_size(count(&array.shape).max(count(&array.chunk)), fill.len())?;
    let mut strings = vec![fill; count(&array.shape)];
    let (mut bytes, mut spare) = (Buffer::default(), Buffer::default());
    let stored_shape = Vec::from_iter(array.axes.iter().map(|&axis| array.chunk[axis]));
    let in_chunk = Layout::contiguous(&stored_shape).permuted(&inverse_permutation(&array.axes));
    for part in Tiles::new(Region::whole(&array.shape), array.chunk.clone()).iter() {
        let index = Tiles::grid_of(&part.start, &array.chunk);
        let Some(file) = chunks.read_decoded(&index, MOST_BYTES, &mut bytes, &mut spare)? else {
            continue;
        };
        let own = decoded(&bytes, count(&array.chunk), coding, array.order);
        let mut own = own.ok_or_else(|| {
            error!(
                Unsupported,
                "{} does not hold strings in UTF-8; --exclude leaves the array out",
                file.label()
            )
        })?;
        check_size(
            strings.len(),
            own.iter().map(String::len).max().unwrap_or(0),
        )?;
        let from = in_chunk.region(&Region::whole(&part.shape)).offsets();
        for (from, to) in from.zip(Layout::contiguous(&array.shape).region(&part).offsets()) {
            strings[to as usize] = std::mem::take(&mut own[from as usize]);
        }
    }
    Ok(strings)
}

/// All the strings of an array as one chunk of [`TextCoding::Counted`].
pub fn encoded(engine: &Engine, array: &Array) -> Result<Vec<u8>> {
    let strings = count(array.shape());
    check_size(strings, array.tensor.count() / strings.max(1))?;
    let mut bytes = (strings as u32).to_le_bytes().to_vec();
    for string in array.strings(engine)? {
        if string.contains(char::REPLACEMENT_CHARACTER) {
            fail!(
                Unsupported,
                "its strings are not in UTF-8, as Zarr's must be; --exclude leaves it out"
            );
        }
        bytes.extend((string.len() as u32).to_le_bytes());
        bytes.extend(string.as_bytes());
    }
    Ok(bytes)
}
