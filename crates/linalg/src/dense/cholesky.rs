//! The Cholesky factorization.

use faer::Par;
use faer::linalg::cholesky::llt::factor::{self as blocked, LltError};
use faer::traits::num_traits::Float;
use tenon_core::Result;

use super::vector::subtract_multiple;
use super::{SMALL, Stack, view_mut};
use crate::number::Number;

/// Replaces `a` by the `L` for which `L Lᴴ` has its lower triangle. Gives the first pivot that is not positive, if any.
pub fn factor<T: Number>(a: &mut [T], n: usize) -> Result<Option<usize>> {
    let failed = if n > SMALL { factor_blocked(a, n)? } else { factor_by_columns(a, n) };
    (1..n).for_each(|j| a[j * n..][..j].fill(T::ZERO));
    Ok(failed)
}

fn factor_by_columns<T: Number>(a: &mut [T], n: usize) -> Option<usize> {
    for j in 0..n {
        let (done, rest) = a.split_at_mut(j * n);
        let column = &mut rest[j..n];
        for earlier in 0..j {
            let earlier = &done[earlier * n..][j..n];
            subtract_multiple(column, earlier[0].conjugate(), earlier);
        }
        let pivot = column[0].re();
        if pivot <= T::Part::ZERO || pivot.is_nan() {
            return Some(j);
        }
        let reciprocal = pivot.sqrt().recip();
        column[0] = T::from_real(pivot.sqrt());
        column[1..].iter_mut().for_each(|x| *x = x.scaled(reciprocal));
    }
    None
}

fn factor_blocked<T: Number>(a: &mut [T], n: usize) -> Result<Option<usize>> {
    a.iter_mut().step_by(n + 1).for_each(|x| *x = T::from_real(x.re()));
    let mut stack = Stack::new(blocked::cholesky_in_place_scratch::<T>(n, Par::Seq, Default::default()))?;
    let matrix = view_mut(a, n, n, n);
    let outcome = blocked::cholesky_in_place(matrix, Default::default(), Par::Seq, stack.get(), Default::default());
    a.iter_mut().step_by(n + 1).for_each(|x| *x = T::from_real(x.re()));
    Ok(outcome.err().map(|LltError::NonPositivePivot { index }| index))
}
