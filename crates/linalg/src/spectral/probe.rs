//! Checks in O(n²) that apply both sides of an equation between matrices to one vector.
//!
//! The vector's elements are near ±1, so the length of the difference estimates the Frobenius norm of the error.

use faer::traits::num_traits::Float;
use faer::{Conj, MatRef};
use tenon_core::Result;
use tenon_core::memory::{self, Scratch};

use crate::dense::vector::{norm, subtract_multiple};
use crate::dense::{multiply, view, view_mut};
use crate::number::{Number, Real};

/// An element of the vector, whose signs follow no pattern that a matrix would share.
pub fn element<T: Number>(index: usize) -> T {
    let bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let magnitude = 0.75 + f64::from((bits >> 32) as u16) / 131_072.0;
    T::from_real(T::Part::of(if bits >> 63 == 0 { magnitude } else { -magnitude }))
}

/// Whether `u` and `v` have orthonormal columns and `a v = u diag(values)`, to within rounding.
pub fn is_decomposition<T: Number>(
    a: MatRef<'_, T>,
    u: MatRef<'_, T>,
    values: &[T::Part],
    v: MatRef<'_, T>,
) -> Result<bool> {
    let bound = T::Part::epsilon() * T::Part::of(8.0 * a.nrows() as f64);
    let largest = values.iter().fold(T::Part::ZERO, |largest, value| largest.max(value.abs()));
    let mut x = memory::scratch::<T>(values.len())?;
    x.iter_mut().enumerate().for_each(|(index, x)| *x = element(index));
    let (ux, vx) = (product(u, Conj::No, &x)?, product(v, Conj::No, &x)?);
    let are_orthonormal = distance(product(u.transpose(), Conj::Yes, &ux)?, &x) <= bound
        && distance(product(v.transpose(), Conj::Yes, &vx)?, &x) <= bound;
    x.iter_mut().zip(values).for_each(|(x, &value)| *x = x.scaled(value));
    Ok(are_orthonormal && distance(product(a, Conj::No, &vx)?, &product(u, Conj::No, &x)?) <= bound * largest)
}

fn product<T: Number>(a: MatRef<'_, T>, conj: Conj, x: &[T]) -> Result<Scratch<T>> {
    let (mut y, (m, n)) = (memory::scratch(a.nrows())?, a.shape());
    multiply(view_mut(&mut y, m, 1, m), a, conj, view(x, n, 1, n));
    Ok(y)
}

fn distance<T: Number>(mut x: Scratch<T>, y: &[T]) -> T::Part {
    subtract_multiple(&mut x, T::ONE, y);
    norm(&x)
}
