//! Folding the rows and columns of a tile.

use tenon_core::{DType, Element};

use crate::real::Real;
use crate::reduce::Monoid;
use crate::rescaled::Rescaled;
use crate::strided::Tile;

#[derive(Clone, Copy, PartialEq)]
pub struct Fold {
    pub monoid: &'static Monoid,
    /// For a sum of real floats, which like a [`Total`](crate::reduce::Total) is divided and kept from overflowing.
    pub divisor: Option<i64>,
}

impl Fold {
    /// Sets one of `totals` for each row.
    ///
    /// # Safety
    /// The rows are contiguous, the totals lie elsewhere, and the monoid computes in `dtype`.
    #[inline]
    pub(super) unsafe fn rows(self, totals: *mut u8, values: Tile, dtype: DType) {
        // SAFETY: the caller's promise.
        unsafe {
            (self.monoid.loops(dtype).expect("the monoid has this dtype").fold)(totals, values);
            self.finish(totals, values, dtype);
        }
    }

    /// # Safety
    /// As for [`Fold::rows`], and the totals are what the monoid gives.
    #[inline]
    pub(super) unsafe fn finish(self, totals: *mut u8, values: Tile, dtype: DType) {
        // SAFETY: the caller's promise.
        unsafe {
            match (self.divisor, dtype) {
                (None, _) => {}
                (Some(divisor), DType::F32) => divide::<f32>(totals.cast(), values, divisor),
                (Some(divisor), _) => divide::<f64>(totals.cast(), values, divisor),
            }
        }
    }
}

/// Folds each column into its total, or with `afresh` sets that.
///
/// # Safety
/// As for [`Fold::rows`].
#[inline]
pub(super) unsafe fn columns(monoid: &Monoid, totals: Tile, mut values: Tile, dtype: DType, afresh: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if afresh {
            Tile { rows: 1, ..totals }.assign(dtype, Tile { rows: 1, ..values }, dtype);
            values = Tile { data: values.at(1, 0), rows: values.rows - 1, ..values };
        }
        (monoid.loops(dtype).expect("the monoid has this dtype").combine)(totals.data, values);
    }
}

unsafe fn divide<T: Real>(totals: *mut T, values: Tile, divisor: i64) {
    // SAFETY: there is a total for each row.
    let totals = unsafe { std::slice::from_raw_parts_mut(totals, values.rows) };
    if divisor != 1 {
        totals.iter_mut().for_each(|total| *total /= divisor.cast::<T>());
    }
    if totals.iter().fold(true, |all, total| all & total.is_finite()) {
        return;
    }
    for (row, total) in totals.iter_mut().enumerate().filter(|(_, total)| !total.is_finite()) {
        // SAFETY: the row is contiguous.
        let terms = unsafe { std::slice::from_raw_parts(values.at(row, 0).cast::<T>(), values.columns) };
        if terms.iter().all(|term| term.is_finite()) {
            let sum = terms.iter().fold(Rescaled::ZERO, |sum, &term| sum + Rescaled::of(term));
            *total = (sum / Rescaled::of(divisor)).rounded();
        }
    }
}
