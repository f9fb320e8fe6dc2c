//! Random numbers as a function of a seed and a position: Philox4x32-10 (Salmon, Moraes, Dror and
//! Shaw, 2011).
//!
//! A seed must give the same bytes in every release and on every platform, so nothing here may
//! change, and the logarithm and cosine come from `libm` rather than from the system.

fn philox(key: u64, counter: [u32; 4]) -> [u32; 4] {
    let (mut key, mut words) = ([key as u32, (key >> 32) as u32], counter);
    for _ in 0..10 {
        let (a, b) = (
            u64::from(words[0]) * 0xD251_1F53,
            u64::from(words[2]) * 0xCD9E_8D57,
        );
        words = [
            (b >> 32) as u32 ^ words[1] ^ key[0],
            b as u32,
            (a >> 32) as u32 ^ words[3] ^ key[1],
            a as u32,
        ];
        key = [
            key[0].wrapping_add(0x9E37_79B9),
            key[1].wrapping_add(0xBB67_AE85),
        ];
    }
    words
}

#[inline]
fn draw(seed: u64, position: usize) -> [u64; 2] {
    let words = philox(seed, [position as u32, (position >> 32) as u32, 0, 0]).map(u64::from);
    [words[0] << 32 | words[1], words[2] << 32 | words[3]]
}

#[inline]
fn fraction(word: u64, bits: u32) -> f64 {
    (word >> (64 - bits)) as f64 / (1u64 << bits) as f64
}

/// Uniform on [0, 1) with `bits` binary places, which a float of that precision holds without
/// rounding up to 1.
#[inline]
pub fn uniform(seed: u64, position: usize, bits: u32) -> f64 {
    fraction(draw(seed, position)[0], bits)
}

/// Standard normal, by the Box-Muller transform.
pub fn normal(seed: u64, position: usize) -> f64 {
    let [radius, angle] = draw(seed, position).map(|word| fraction(word, 53));
    (-2.0 * libm::log(1.0 - radius)).sqrt() * libm::cos(std::f64::consts::TAU * angle)
}

#[cfg(test)]
mod tests {
    #[test]
    fn philox_gives_the_published_answers() {
        assert_eq!(
            super::philox(0, [0; 4]),
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
        );
        assert_eq!(
            super::philox(u64::MAX, [u32::MAX; 4]),
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
        );
    }
}
