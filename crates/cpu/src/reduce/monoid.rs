//! The associative operations that [`super::Reduce`] folds with.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use tenon_core::{Bool, DType, Element};

use crate::vectorized;

/// An associative operation: its loops for each dtype that it can compute in.
pub struct Monoid(pub(super) fn(DType) -> Option<Loops>);

/// All pointers must be valid for their elements, and an accumulator must not overlap the values.
#[derive(Clone, Copy)]
pub(super) struct Loops {
    /// Sets one accumulator to the fold of `len` values.
    pub fold: unsafe fn(accumulator: *mut u8, values: *const u8, len: usize),
    /// Folds each of `len` values into its own accumulator.
    pub combine: unsafe fn(accumulators: *mut u8, values: *const u8, len: usize),
}

/// Independent chains, enough to hide an addition's latency. Every instruction set uses the same number, and so
/// rounds alike.
const LANES: usize = 32;

#[inline(always)]
pub(super) fn fold<T: Element>(values: &[T], identity: T, operation: impl Fn(T, T) -> T + Copy) -> T {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut total = identity;
    if !chunks.is_empty() {
        let mut lanes = [identity; LANES];
        for chunk in chunks {
            combine(&mut lanes, chunk, operation);
        }
        for half in [16, 8, 4, 2, 1] {
            let (low, high) = lanes.split_at_mut(half);
            combine(low, high, operation);
        }
        total = lanes[0];
    }
    for &value in rest {
        total = operation(total, value);
    }
    total
}

#[inline(always)]
fn combine<T: Element>(accumulators: &mut [T], values: &[T], operation: impl Fn(T, T) -> T) {
    for (accumulator, &value) in accumulators.iter_mut().zip(values) {
        *accumulator = operation(*accumulator, value);
    }
}

macro_rules! monoid {
    ($($set:ident => $identity:expr, $operation:expr;)+) => {
        Monoid(|dtype| {
            $(tenon_core::for_each_element!(T in $set => if dtype == T::DTYPE {
                return Some(Loops {
                    // SAFETY: the contract of `Loops`.
                    fold: |accumulator, values, len| unsafe {
                        *accumulator.cast() = vectorized!(fold::<T>(from_raw_parts(values.cast(), len), $identity, $operation));
                    },
                    // SAFETY: the contract of `Loops`.
                    combine: |accumulators, values, len| unsafe {
                        let accumulators = from_raw_parts_mut(accumulators.cast(), len);
                        vectorized!(combine::<T>(accumulators, from_raw_parts(values.cast(), len), $operation));
                    },
                });
            });)+
            None
        })
    };
}

impl Monoid {
    /// The fold of a slice, as a function. `T` must be one of the types that the monoid computes in.
    pub(super) fn of_slices<T: Element>(&self) -> impl Fn(&[T]) -> T + Sync + use<T> {
        let fold = self.0(T::DTYPE).expect("the monoid has this dtype").fold;
        move |values| {
            let mut total = T::default();
            // SAFETY: the loop is the one for `T`.
            unsafe { fold((&raw mut total).cast(), values.as_ptr().cast(), values.len()) };
            total
        }
    }
}

/// Integers are summed in 64 bits. For bool this is "any".
pub static SUM: Monoid = monoid! {
    floats => 0.0, |a, b| a + b;
    complexes => T::ZERO, |a, b| a + b;
    i64 => 0, T::wrapping_add;
    bool => false.into(), |a, b| Bool::from(a.get() | b.get());
};

/// Integers are multiplied in 64 bits. For bool this is "all".
pub static PRODUCT: Monoid = monoid! {
    floats => 1.0, |a, b| a * b;
    complexes => T::ONE, |a, b| a * b;
    i64 => 1, T::wrapping_mul;
    bool => true.into(), |a, b| Bool::from(a.get() & b.get());
};

/// NaN is the largest.
pub static MAX: Monoid = monoid! {
    floats => T::NEG_INFINITY, |a, b| if b > a || b.is_nan() { b } else { a };
    integers => T::MIN, T::max;
};

/// NaN is the smallest.
pub static MIN: Monoid = monoid! {
    floats => T::INFINITY, |a, b| if b < a || b.is_nan() { b } else { a };
    integers => T::MAX, T::min;
};
