//! Unsigned integers that compare as elements do, so that one sort serves every dtype.

use tenon_core::{Bool, Element, bf16, f16};

pub(super) trait Keyed: Element {
    /// No wider than the element.
    fn key(self) -> u64;
}

impl Keyed for Bool {
    #[inline(always)]
    fn key(self) -> u64 {
        self.get().into()
    }
}

macro_rules! integers {
    ($($Integer:ty => $Bits:ty),+) => {$(
        impl Keyed for $Integer {
            #[inline(always)]
            fn key(self) -> u64 {
                (self as $Bits ^ <$Integer>::MIN as $Bits).into()
            }
        }
    )+};
}

integers!(u8 => u8, u16 => u16, u32 => u32, u64 => u64, i8 => u8, i16 => u16, i32 => u32, i64 => u64);

macro_rules! floats {
    ($($Float:ty => $Bits:ty),+) => {$(
        impl Keyed for $Float {
            #[inline(always)]
            fn key(self) -> u64 {
                const SIGN: $Bits = 1 << (<$Bits>::BITS - 1);
                let magnitude = self.to_bits() & !SIGN;
                let key = if self.to_bits() & SIGN == 0 { SIGN + magnitude } else { SIGN - magnitude };
                if magnitude > <$Float>::INFINITY.to_bits() { <$Bits>::MAX } else { key }.into()
            }
        }
    )+};
}

floats!(f16 => u16, bf16 => u16, f32 => u32, f64 => u64);

/// The lowest and the highest of `keys`.
#[inline(always)]
pub(super) fn span(keys: impl Iterator<Item = u64>) -> (u64, u64) {
    let (mut lowest, mut highest) = (u64::MAX, 0);
    for key in keys {
        (lowest, highest) = (lowest.min(key), highest.max(key));
    }
    (lowest, highest)
}

/// A key and a position, in one word where both fit and otherwise in two.
pub(super) trait Entry: Copy + Send + Sync {
    /// The key above the position. No two are equal, so any sort by it is stable.
    type Rank: Copy + Ord;
    const LAST: Self::Rank;
    const WORDS: usize = size_of::<Self>() / size_of::<u64>();

    /// Keeps as many low bits of `key` as there is room for.
    fn new(key: u64, position: usize) -> Self;
    fn in_words(words: &mut [u64]) -> &mut [Self];
    fn key(self) -> u64;
    fn position(self) -> usize;
    fn rank(&self) -> Self::Rank;
}

impl Entry for u64 {
    type Rank = u64;
    const LAST: u64 = u64::MAX;

    fn new(key: u64, position: usize) -> Self {
        key << 32 | position as u64
    }

    fn in_words(words: &mut [u64]) -> &mut [Self] {
        words
    }

    fn key(self) -> u64 {
        self >> 32
    }

    fn position(self) -> usize {
        self as u32 as usize
    }

    fn rank(&self) -> u64 {
        *self
    }
}

impl Entry for [u64; 2] {
    type Rank = u128;
    const LAST: u128 = u128::MAX;

    fn new(key: u64, position: usize) -> Self {
        [position as u64, key]
    }

    fn in_words(words: &mut [u64]) -> &mut [Self] {
        words.as_chunks_mut().0
    }

    fn key(self) -> u64 {
        self[1]
    }

    fn position(self) -> usize {
        self[0] as usize
    }

    fn rank(&self) -> u128 {
        u128::from(self[1]) << 64 | u128::from(self[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_order_every_half_as_its_value_does() {
        let mut halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
        halves.sort_by_key(|half| half.key());
        for pair in halves.windows(2) {
            let same_key = pair[0].key() == pair[1].key();
            let both_nan = pair[0].is_nan() && pair[1].is_nan();
            assert!(pair[0] <= pair[1] || pair[1].is_nan(), "{pair:?}");
            assert_eq!(same_key, pair[0] == pair[1] || both_nan, "{pair:?}");
        }
    }
}
