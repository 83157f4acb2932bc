//! The mean and the deviations of values that plain sums get wrong: those that lie close together far from zero,
//! and those whose squares are out of range.

use tenon_core::{DType, Element};

use crate::real::{Real, sums};
use crate::rescaled::{Rescaled, power_of_two};
use crate::vectorized;

/// Values are measured in a unit that keeps their squares in range. The mean is `center + residual`, which has twice
/// the digits of either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The reciprocal of the unit, a power of two.
    scale: f64,
    center: f64,
    residual: f64,
    squares: f64,
}

impl Spread {
    /// Of all the values in `pieces`, of which there is at least one.
    #[inline(never)]
    pub fn of<'a, T: Real>(pieces: impl Iterator<Item = &'a [T]> + Clone) -> Spread {
        let count = pieces.clone().map(<[T]>::len).sum::<usize>() as f64;
        let mut spread = Spread::unmeasured(pieces.clone());
        spread.center = spread.totals(pieces.clone())[0] / count;
        if !spread.center.is_finite() {
            return spread;
        }
        let [plain, squares] = spread.totals(pieces.clone());
        spread.residual = plain / count;
        let excess = plain * spread.residual;
        spread.squares = if 2.0 * excess <= squares { squares - excess } else { spread.totals(pieces)[1] };
        spread
    }

    /// Of `values` seen from zero instead of from their mean.
    pub fn around_zero<T: Real>(values: &[T]) -> Spread {
        let spread = Spread::unmeasured([values].into_iter());
        Spread { squares: spread.totals([values].into_iter())[1], ..spread }
    }

    fn unmeasured<'a, T: Real>(pieces: impl Iterator<Item = &'a [T]>) -> Spread {
        let scale = if T::DTYPE == DType::F64 { scale_for(pieces) } else { 1.0 };
        Spread { scale, center: 0.0, residual: 0.0, squares: f64::NAN }
    }

    /// The sums of the deviations and of their squares.
    #[inline(never)]
    fn totals<'a, T: Real>(self, pieces: impl Iterator<Item = &'a [T]>) -> [f64; 2] {
        let mut totals = [0.0; 2];
        vectorized!(for piece in pieces {
            let [plain, squares] = match piece {
                &[value] => self.powers(value),
                _ => sums([piece], |[value]| self.powers(value)),
            };
            totals = [totals[0] + plain, totals[1] + squares];
        });
        totals
    }

    #[inline(always)]
    fn deviation<T: Real>(self, value: T) -> f64 {
        value.cast::<f64>() * self.scale - self.center - self.residual
    }

    #[inline(always)]
    fn powers<T: Real>(self, value: T) -> [f64; 2] {
        let deviation = self.deviation(value);
        [deviation, deviation * deviation]
    }

    /// The mean, and what rounding it to `T` leaves out.
    pub fn mean<T: Real>(self) -> [T; 2] {
        let mean = ((self.center + self.residual) / self.scale).cast::<T>();
        [mean, (-self.deviation(mean) / self.scale).cast()]
    }

    /// The sum of the squared deviations.
    pub fn squares(self) -> Rescaled {
        Rescaled::of(self.squares) / Rescaled::of(self.scale) / Rescaled::of(self.scale)
    }

    /// A function that gives a value's deviation times `factor`.
    #[inline(always)]
    pub fn deviations_times<T: Real>(self, factor: Rescaled) -> impl Fn(T) -> T + Copy {
        // Where all deviations are zero, the unit is no reason to multiply them by infinity.
        let factor = if self.squares == 0.0 { factor } else { factor / Rescaled::of(self.scale) }.rounded::<f64>();
        move |value| (self.deviation(value) * factor).cast()
    }
}

fn scale_for<'a, T: Real>(pieces: impl Iterator<Item = &'a [T]>) -> f64 {
    let sizes = pieces.flatten().map(|value| value.cast::<f64>().abs());
    let largest = sizes.fold(0.0, |largest, size| if size > largest && size.is_finite() { size } else { largest });
    if largest > power_of_two(300) {
        power_of_two(-600)
    } else if largest < power_of_two(-300) {
        power_of_two(700)
    } else {
        1.0
    }
}

/// Whether a sum of squares in `T` has neither overflowed nor lost digits to terms that underflowed.
#[inline(always)]
pub fn is_in_range<T: Real>(squares: T) -> bool {
    squares >= T::min_positive_value() / T::epsilon() && squares.is_finite()
}
