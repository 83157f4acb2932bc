//! Loops over contiguous elements.

use faer::traits::num_traits::Float;

use crate::number::{Number, Real};

/// Independent chains of additions. Every instruction set uses the same number, and so rounds alike.
const LANES: usize = 16;

/// The sum of `conj(x) · y`.
#[inline(always)]
pub fn dot<T: Number>(x: &[T], y: &[T]) -> T {
    sum_of(x, y, |x, y| x.conjugate() * y)
}

/// The sum of a `term` for each pair of elements.
#[inline(always)]
pub fn sum_of<T: Number>(x: &[T], y: &[T], term: impl Fn(T, T) -> T) -> T {
    let ((x_chunks, x_rest), (y_chunks, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let mut sum = T::ZERO;
    if !x_chunks.is_empty() {
        let mut lanes = [T::ZERO; LANES];
        for (x, y) in x_chunks.iter().zip(y_chunks) {
            for lane in 0..LANES {
                lanes[lane] += term(x[lane], y[lane]);
            }
        }
        for half in [8, 4, 2, 1] {
            let (low, high) = lanes.split_at_mut(half);
            low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
        }
        sum = lanes[0];
    }
    for (&x, &y) in x_rest.iter().zip(y_rest) {
        sum += term(x, y);
    }
    sum
}

/// `y -= factor · x`.
#[inline(always)]
pub fn subtract_multiple<T: Number>(y: &mut [T], factor: T, x: &[T]) {
    for (y, &x) in y.iter_mut().zip(x) {
        *y -= factor * x;
    }
}

/// The Euclidean norm, to within rounding at any scale.
#[inline(always)]
pub fn norm<T: Number>(x: &[T]) -> T::Part {
    let squares = dot(x, x).re();
    if is_safe(squares) { squares.sqrt() } else { scaled_norm(x) }
}

#[cold]
fn scaled_norm<T: Number>(x: &[T]) -> T::Part {
    let scale = Scale::of(x).unwrap_or(Scale::ONE);
    scale.undo(x.iter().fold(T::Part::ZERO, |sum, &x| sum + scale.apply(x).squared_modulus()).sqrt())
}

/// Whether a sum of squares has lost nothing to underflow or overflow.
#[inline(always)]
pub fn is_safe<R: Real>(squares: R) -> bool {
    squares >= R::tiny() && squares <= R::max_value()
}

/// A power of two that brings the largest part of some elements into `[1, 2)`. It is held as two factors, since
/// one cannot lift the smallest numbers that far.
#[derive(Clone, Copy)]
pub struct Scale<R>([R; 2]);

impl<R: Real> Scale<R> {
    pub const ONE: Self = Scale([R::ONE; 2]);

    /// `None` if an element is not finite.
    #[inline(always)]
    pub fn of<T: Number<Part = R>>(elements: &[T]) -> Option<Self> {
        // Magnitudes order as their bits do, with NaN above all.
        let bits = |part: R| tenon_core::Element::cast::<f64>(part).abs().to_bits();
        let largest = elements.iter().fold(0, |largest, x| bits(x.re()).max(bits(x.im())).max(largest));
        let exponent = match largest >> 52 {
            0x7ff => return None,
            0 if largest == 0 => 0,
            0 => largest.ilog2() as i32 - 1074,
            biased => biased as i32 - 1023,
        };
        let power = |exponent: i32| R::of(f64::from_bits(((1023 + exponent) as u64) << 52));
        Some(Scale([power(-exponent / 2), power(exponent / 2 - exponent)]))
    }

    #[inline(always)]
    pub fn apply<T: Number<Part = R>>(self, x: T) -> T {
        x.scaled(self.0[0]).scaled(self.0[1])
    }

    #[inline(always)]
    pub fn undo<T: Number<Part = R>>(self, x: T) -> T {
        x.scaled(self.0[0].recip()).scaled(self.0[1].recip())
    }

    /// Scales `elements` to unit size, unless one is not finite.
    #[inline(always)]
    pub fn normalize<T: Number<Part = R>>(elements: &mut [T]) -> Option<Self> {
        let scale = Scale::of(elements)?;
        elements.iter_mut().for_each(|x| *x = scale.apply(*x));
        Some(scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn norms_hold_at_both_ends_of_the_range() {
        for unit in [f64::from_bits(1), 2f64.powi(-600), 1.0, 2f64.powi(1020)] {
            assert_eq!(norm(&[3.0 * unit, -4.0 * unit]), 5.0 * unit);
        }
        assert_eq!(norm(&[f32::from_bits(3), f32::from_bits(4)]), f32::from_bits(5));
    }

    #[test]
    fn what_is_not_finite_has_no_scale() {
        assert!(Scale::of(&[1.0, f32::NAN, 2.0]).is_none() && Scale::of(&[f64::NEG_INFINITY]).is_none());
    }
}
