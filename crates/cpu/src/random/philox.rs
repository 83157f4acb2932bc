//! Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), which scrambles a counter into a block of four words.

use std::sync::Arc;

use parking_lot::Mutex;

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

#[inline(always)]
fn philox(seed: u64, low: u64, high: u64) -> [u32; 4] {
    let halves = |value: u64| [value as u32, (value >> 32) as u32];
    let (mut key, [mut a, mut b], [mut c, mut d]) = (halves(seed), halves(low), halves(high));
    for _ in 0..10 {
        let (first, second) = (halves(u64::from(a) * MULTIPLIERS[0]), halves(u64::from(c) * MULTIPLIERS[1]));
        [a, b, c, d] = [second[1] ^ b ^ key[0], second[0], first[1] ^ d ^ key[1], first[0]];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    [a, b, c, d]
}

/// Consecutive blocks from the counter `first`. With a block in each half of a vector, a round is five instructions,
/// twice as fast as what the compiler makes of [`philox`].
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn philox_avx2(seed: u64, first: u64, groups: &mut [[[u32; 4]; 16]]) {
    use std::arch::x86_64::*;
    let twice = |[low, high]: [u64; 2]| _mm256_set_epi64x(high as i64, low as i64, high as i64, low as i64);
    let mut counters = _mm256_set_epi64x(0, first.wrapping_add(1) as i64, 0, first as i64);
    for group in groups {
        let (mut key, mut vectors) = (twice([seed & 0xffff_ffff, seed >> 32]), [counters; 8]);
        for vector in &mut vectors {
            (*vector, counters) = (counters, _mm256_add_epi64(counters, twice([2, 0])));
        }
        for _ in 0..10 {
            for vector in &mut vectors {
                let reversed = _mm256_shuffle_epi32::<0b00_01_10_11>(_mm256_mul_epu32(*vector, twice(MULTIPLIERS)));
                *vector = _mm256_xor_si256(reversed, _mm256_xor_si256(_mm256_srli_epi64::<32>(*vector), key));
            }
            key = _mm256_add_epi32(key, twice([KEY_STEPS[0].into(), KEY_STEPS[1].into()]));
        }
        // SAFETY: both are plain words, and equally many.
        *group = unsafe { std::mem::transmute::<[__m256i; 8], [[u32; 4]; 16]>(vectors) };
    }
}

/// A seed, and how many blocks of its stream have been used. Clones share that state.
#[derive(Clone, Debug)]
pub struct Source(Arc<Mutex<(u64, u64)>>);

impl PartialEq for Source {
    fn eq(&self, other: &Source) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Source {
    pub fn new(seed: u64, position: u64) -> Source {
        Source(Arc::new(Mutex::new((seed, position))))
    }

    pub fn state(&self) -> (u64, u64) {
        *self.0.lock()
    }

    pub fn set_state(&self, seed: u64, position: u64) {
        *self.0.lock() = (seed, position);
    }

    /// Takes the next `words` for one kernel, which does so once nothing more can be refused.
    pub fn reserve(&self, words: usize) -> Stream {
        let (seed, position) = &mut *self.0.lock();
        let start = std::mem::replace(position, position.wrapping_add(words.div_ceil(4) as u64));
        Stream { seed: *seed, start }
    }
}

/// A reserved range of blocks, which any thread may read in any order.
#[derive(Clone, Copy)]
pub struct Stream {
    pub seed: u64,
    pub start: u64,
}

impl Stream {
    /// One block. A method that rejects what it drew has as many more `attempts` at the same `index` as it needs.
    #[inline]
    pub fn block(self, index: usize, attempt: u64) -> [u32; 4] {
        philox(self.seed, self.start.wrapping_add(index as u64), attempt)
    }

    /// The `count` words from the block at `index`, and any more that complete a block, at the start of `space`.
    pub fn words(self, index: usize, count: usize, space: &mut [[u32; 4]]) -> &[u32] {
        let blocks = &mut space[..count.div_ceil(4)];
        let first = self.start.wrapping_add(index as u64);
        #[cfg(target_arch = "x86_64")]
        if let (groups, []) = blocks.as_chunks_mut()
            && crate::isa::Isa::chosen() >= crate::isa::Isa::Avx2
        {
            // SAFETY: the processor has AVX2.
            unsafe { philox_avx2(self.seed, first, groups) };
            return blocks.as_flattened();
        }
        for (k, block) in blocks.iter_mut().enumerate() {
            *block = philox(self.seed, first.wrapping_add(k as u64), 0);
        }
        blocks.as_flattened()
    }
}

/// Two words as one number.
#[inline(always)]
pub(super) fn join(words: &[u32]) -> u64 {
    u64::from(words[0]) | u64::from(words[1]) << 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_the_published_ones() {
        assert_eq!(philox(0, 0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(philox(u64::MAX, u64::MAX, u64::MAX), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
    }

    #[test]
    fn many_blocks_at_once_are_the_same_blocks() {
        let stream = Stream { seed: 0x0123_4567_89ab_cdef, start: u64::MAX - 20 };
        let singly: Vec<u32> = (3..35).flat_map(|index| stream.block(index, 0)).collect();
        assert_eq!(stream.words(3, 128, &mut [[0; 4]; 32]), singly);
    }

    #[test]
    fn reservations_follow_each_other_and_wrap() {
        let source = Source::new(7, u64::MAX);
        let (first, second) = (source.reserve(5), source.reserve(1));
        assert_eq!(first.words(0, 12, &mut [[0; 4]; 3])[8..], second.block(0, 0));
        assert_eq!(source.state(), (7, 2));
    }
}
