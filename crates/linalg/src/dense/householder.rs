//! Reflections `I - τ v vᴴ`, where `v` begins with a 1 that is not stored. The signs are LAPACK's.

use faer::traits::num_traits::Float;

use super::vector::{Scale, dot, is_safe, subtract_multiple};
use crate::number::Number;

/// Finds the reflection whose adjoint takes `x` to a real multiple of the first axis. Leaves that multiple and then
/// the rest of `v` in `x`, and gives `τ`.
#[inline(always)]
pub fn make<T: Number>(x: &mut [T]) -> T {
    let mut squares = dot(x, x).re();
    let mut scale = Scale::ONE;
    if x[0].im() == T::Part::ZERO && x[1..].iter().all(|&x| x == T::ZERO) {
        return T::ZERO;
    }
    if !is_safe(squares) {
        (squares, scale) = rescale(x);
    }
    let head = x[0];
    let beta = if head.re() < T::Part::ZERO { squares.sqrt() } else { -squares.sqrt() };
    let gap = T::from_real(beta) - head;
    let reciprocal = (-T::ONE).over(gap);
    x[1..].iter_mut().for_each(|x| *x *= reciprocal);
    x[0] = T::from_real(scale.undo(beta));
    T::new(gap.re() / beta, gap.im() / beta)
}

#[cold]
fn rescale<T: Number>(x: &mut [T]) -> (T::Part, Scale<T::Part>) {
    let scale = Scale::normalize(x).unwrap_or(Scale::ONE);
    (dot(x, x).re(), scale)
}

/// Reflects `x`. `tail` is `v` without its 1.
#[inline(always)]
pub fn apply<T: Number>(tail: &[T], tau: T, x: &mut [T]) {
    let weight = tau * (x[0] + dot(tail, &x[1..]));
    x[0] -= weight;
    subtract_multiple(&mut x[1..], weight, tail);
}
