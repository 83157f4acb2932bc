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

/// A key above a position. No two are equal, so any sort of them is stable.
pub(super) trait Entry: Copy + Default + Ord {
    const LAST: Self;

    /// Keeps as many low bits of `key` as there is room for.
    fn new(key: u64, position: usize) -> Self;
    fn key(self) -> u64;
    fn position(self) -> usize;
}

macro_rules! entries {
    ($($Entry:ty => $Half:ty),+) => {$(
        impl Entry for $Entry {
            const LAST: Self = Self::MAX;

            #[inline(always)]
            fn new(key: u64, position: usize) -> Self {
                (key as Self) << <$Half>::BITS | position as Self
            }

            #[inline(always)]
            fn key(self) -> u64 {
                (self >> <$Half>::BITS) as u64
            }

            #[inline(always)]
            fn position(self) -> usize {
                self as $Half as usize
            }
        }
    )+};
}

entries!(u64 => u32, u128 => u64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_order_every_half_as_its_value_does() {
        let mut halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
        halves.sort_by_key(|half| half.key());
        for pair in halves.windows(2) {
            let (same_key, both_nan) = (pair[0].key() == pair[1].key(), pair[0].is_nan() && pair[1].is_nan());
            assert!(pair[0] <= pair[1] || pair[1].is_nan(), "{pair:?}");
            assert_eq!(same_key, pair[0] == pair[1] || both_nan, "{pair:?}");
        }
    }
}
