//! The ways in which a page packs integers. Each function gives `None` if the bytes are too few or unsound.

use super::thrift::ThriftCursor;

/// The integer of `bits` bits that begins at bit `start` of `packed`, with the lowest bit first.
#[inline(always)]
fn bits_at(packed: &[u8], start: usize, bits: usize) -> u64 {
    let rest = &packed[start / 8..];
    let word = match rest.first_chunk() {
        Some(&word) if bits <= 56 => u128::from(u64::from_le_bytes(word)),
        _ => (rest.iter().take(9).rev()).fold(0, |word, &byte| word << 8 | u128::from(byte)),
    };
    (word >> (start % 8)) as u64 & ((1u128 << bits) - 1) as u64
}

/// Fills `out` with what `convert` makes of packed integers of at most 32 bits.
#[inline(always)]
fn unpack<T>(packed: &[u8], bits: usize, out: &mut [T], mut convert: impl FnMut(u32) -> T) {
    // Eight integers fill whole bytes, and all their words lie in a window of fixed size.
    const WINDOW: usize = 32 + 8;
    let (mask, mut done) = (((1u64 << bits) - 1) as u32, 0);
    for eight in out.as_chunks_mut::<8>().0 {
        let Some(window) = packed[done / 8 * bits..].first_chunk::<WINDOW>() else {
            break;
        };
        for (at, slot) in eight.iter_mut().enumerate() {
            let word = window[at * bits / 8 % 32..]
                .first_chunk()
                .expect("it lies in the window");
            *slot = convert((u64::from_le_bytes(*word) >> (at * bits % 8)) as u32 & mask);
        }
        done += 8;
    }
    for (at, slot) in out.iter_mut().enumerate().skip(done) {
        *slot = convert(bits_at(packed, at * bits, bits) as u32);
    }
}

/// Fills `out` from runs of one integer and runs of packed ones, which have `bits` bits each.
pub fn runs<T: Copy>(
    bytes: &[u8],
    bits: usize,
    mut out: &mut [T],
    mut convert: impl FnMut(u32) -> T,
) -> Option<()> {
    let mut cursor = ThriftCursor(bytes);
    while !out.is_empty() {
        let header = cursor.varint().filter(|_| bits <= 32)? as usize;
        if header & 1 == 0 {
            let value = bits_at(cursor.bytes(bits.div_ceil(8))?, 0, bits);
            let run = out.split_off_mut(..out.len().min(header >> 1))?;
            run.fill(convert(value as u32));
            continue;
        }
        let run = out.split_off_mut(..out.len().min((header >> 1).saturating_mul(8)))?;
        let packed = cursor.0;
        cursor.bytes((run.len() * bits).div_ceil(8))?;
        unpack(packed, bits, run, &mut convert);
    }
    Some(())
}

/// Gives a byte to each of the flags, which are packed eight to a byte.
pub fn flags(bytes: &[u8], out: &mut [u8]) -> Option<()> {
    (out.len().div_ceil(8) <= bytes.len()).then(|| unpack(bytes, 1, out, |flag| flag as u8))
}

/// Fills `out` with integers of `width` bytes, from their differences in blocks of packed miniblocks.
/// The cursor ends up after the padding of the last miniblock.
pub fn differences(cursor: &mut ThriftCursor, width: usize, out: &mut [u8]) -> Option<()> {
    let (block_len, miniblocks) = (cursor.varint()? as usize, cursor.varint()? as usize);
    let miniblock_len = block_len.checked_div(miniblocks)?;
    let (count, mut value) = (cursor.varint()? as usize, cursor.integer()?);
    if count != out.len() / width || miniblock_len == 0 || !miniblock_len.is_multiple_of(8) {
        return None;
    }
    let mut slots = out.chunks_exact_mut(width);
    if let Some(first) = slots.next() {
        first.copy_from_slice(value.to_le_bytes().get(..width)?);
    }
    while slots.len() > 0 {
        let least = cursor.integer()?;
        for bits in cursor.bytes(miniblocks)?.iter().map(|&it| usize::from(it)) {
            let len = miniblock_len.min(slots.len());
            if len == 0 {
                break;
            }
            let packed = cursor
                .bytes((len * bits).div_ceil(8))
                .filter(|_| bits <= 64)?;
            let padding = (miniblock_len / 8).saturating_mul(bits) - packed.len();
            cursor.bytes(padding.min(cursor.0.len()))?;
            for (at, slot) in (0..len).zip(&mut slots) {
                let excess = bits_at(packed, at * bits, bits) as i64;
                value = value.wrapping_add(least).wrapping_add(excess);
                slot.copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_integers_of_every_width_are_read_to_their_last_bit() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (bits, len) in (0..=32).flat_map(|bits| [(bits, 5usize), (bits, 203)]) {
            let values = Vec::from_iter((0..len).map(|_| (rng.u64(..) % (1 << bits)) as u32));
            let mut bytes = vec![0; 1 + (len * bits).div_ceil(8)];
            bytes[0] = (len.div_ceil(8) << 1 | 1) as u8;
            for at in 0..len * bits {
                bytes[1 + at / 8] |= ((values[at / bits] >> (at % bits) & 1) as u8) << (at % 8);
            }
            let mut found = vec![0; len];
            runs(&bytes, bits, &mut found, |it| it).unwrap();
            assert_eq!(found, values);
            bytes.pop();
            assert!(runs(&bytes, bits, &mut found, |it| it).is_none());
        }
    }
}
