//! Values of text or bytes, each as the first eight bytes of its SHA-256.
//!
//! Digests have one width, so such a column is read in chunks as one of numbers is, and they do not
//! depend on the encoding. Each function fills `out`, and gives `None` if the page's bytes are unsound.

use sha2::{Digest, Sha256};

use super::encodings::differences;
use super::thrift::ThriftCursor;

const DIGEST_BYTES: usize = 8;

fn put(value: &[u8], slot: &mut [u8]) {
    slot.copy_from_slice(&Sha256::digest(value)[..DIGEST_BYTES]);
}

/// Digests values that lie end to end. Without a fixed `width`, each follows its length.
pub fn of_plain(bytes: &[u8], width: Option<usize>, out: &mut [u8]) -> Option<()> {
    let mut cursor = ThriftCursor(bytes);
    for slot in out.chunks_exact_mut(DIGEST_BYTES) {
        let value = match width {
            Some(width) => cursor.bytes(width)?,
            None => cursor.prefixed()?,
        };
        put(value, slot);
    }
    Some(())
}

/// Digests values that follow all their lengths. With `shares_prefixes`, an earlier list says how many
/// bytes each value takes from the start of the one before.
pub fn of_listed(bytes: &[u8], shares_prefixes: bool, out: &mut [u8]) -> Option<()> {
    let (mut cursor, count) = (ThriftCursor(bytes), out.len() / DIGEST_BYTES);
    let [mut prefixes, mut suffixes] = [(); 2].map(|()| vec![[0; 4]; count]);
    if shares_prefixes {
        differences(&mut cursor, 4, prefixes.as_flattened_mut())?;
    }
    differences(&mut cursor, 4, suffixes.as_flattened_mut())?;
    // A page could not hold more if its values were plain.
    let (mut value, mut room) = (Vec::new(), i32::MAX as usize);
    for (number, slot) in out.chunks_exact_mut(DIGEST_BYTES).enumerate() {
        let [prefix, suffix] =
            [&prefixes, &suffixes].map(|it| u32::from_le_bytes(it[number]) as usize);
        value.truncate(Some(prefix).filter(|&it| it <= value.len())?);
        value.extend(cursor.bytes(suffix)?);
        room = room.checked_sub(value.len())?;
        put(&value, slot);
    }
    Some(())
}
