//! Turning random words into floats, without branches or calls.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use num_traits::Float;
use tenon_core::Element;

use super::philox::join;

/// f32 or f64.
pub(super) trait Real: Element + Float {
    /// How many words make one number.
    const WORDS: usize;
    /// How many terms of each series below reach full precision.
    const TERMS: usize;

    /// Uniform in [0, 1). It does not use the two lowest bits of the first word.
    fn unit(words: &[u32]) -> Self;

    /// Uniform in (0, 1].
    fn positive_unit(words: &[u32]) -> Self;

    /// The `m` in [√½, √2) and the whole `e` for which a positive normal number is `m · 2^e`.
    fn decompose(self) -> (Self, Self);
}

impl Real for f32 {
    const WORDS: usize = 1;
    const TERMS: usize = 5;

    #[inline(always)]
    fn unit(words: &[u32]) -> f32 {
        (words[0] >> 8) as i32 as f32 / (1 << 24) as f32
    }

    #[inline(always)]
    fn positive_unit(words: &[u32]) -> f32 {
        ((words[0] >> 1) as i32 as f32 + 0.5) / (1u32 << 31) as f32
    }

    #[inline(always)]
    fn decompose(self) -> (f32, f32) {
        let exponent = (self.to_bits() as i32 - (FRAC_1_SQRT_2 as f32).to_bits() as i32) >> 23;
        (f32::from_bits((self.to_bits() as i32 - (exponent << 23)) as u32), exponent as f32)
    }
}

impl Real for f64 {
    const WORDS: usize = 2;
    const TERMS: usize = 10;

    #[inline(always)]
    fn unit(words: &[u32]) -> f64 {
        f64::from_bits(1f64.to_bits() | join(words) >> 12) - 1.0
    }

    /// It is never 1 either.
    #[inline(always)]
    fn positive_unit(words: &[u32]) -> f64 {
        f64::unit(words) + f64::EPSILON / 2.0
    }

    #[inline(always)]
    fn decompose(self) -> (f64, f64) {
        let exponent = (self.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> 32) as i32 >> 20;
        (f64::from_bits(self.to_bits().wrapping_sub((exponent as u64) << 52)), exponent.into())
    }
}

/// Coefficients of series in `x²`, from the lowest power up.
struct Series([f64; 10]);

impl Series {
    /// Of `atanh(x) / x`.
    const ATANH: Series =
        Series([1., 1. / 3., 1. / 5., 1. / 7., 1. / 9., 1. / 11., 1. / 13., 1. / 15., 1. / 17., 1. / 19.]);
    const COSINE: Series = Series::alternating(0);
    /// Of `sin(x) / x`.
    const SINE: Series = Series::alternating(1);

    /// `(-1)^k / (2k + first)!`
    const fn alternating(first: usize) -> Series {
        let (mut terms, mut k) = ([1.0; 10], 1);
        while k < terms.len() {
            terms[k] = -terms[k - 1] / ((2 * k + first - 1) * (2 * k + first)) as f64;
            k += 1;
        }
        Series(terms)
    }

    #[inline(always)]
    fn at<T: Real>(&self, x: T) -> T {
        let mut sum: T = self.0[T::TERMS - 1].cast();
        for &term in self.0[..T::TERMS - 1].iter().rev() {
            sum = sum * (x * x) + term.cast();
        }
        sum
    }
}

/// A draw from the standard exponential distribution: `-ln u`, within 3 epsilons of it, relatively.
#[inline(always)]
pub(super) fn exponential<T: Real>(words: &[u32]) -> T {
    let (mantissa, exponent) = T::positive_unit(words).decompose();
    let ratio = (T::one() - mantissa) / (T::one() + mantissa);
    (ratio + ratio) * Series::ATANH.at(ratio) - exponent * LN_2.cast()
}

/// Two independent draws from the standard normal distribution, by the method of Box and Muller. The direction is
/// within 2 epsilons of the unit circle.
#[inline(always)]
pub(super) fn normal_pair<T: Real>(words: &[u32]) -> [T; 2] {
    let (radial, angular) = words.split_at(T::WORDS);
    let radius = (exponential::<T>(radial) * 2f64.cast()).sqrt();
    // The angle covers a quarter of the circle, and two spare bits choose which.
    let angle = (T::unit(angular) - 0.5f64.cast()) * FRAC_PI_2.cast();
    let (cosine, sine) = (Series::COSINE.at(angle), angle * Series::SINE.at(angle));
    let radius = if angular[0] & 1 == 0 { radius } else { -radius };
    let (x, y) = if angular[0] & 2 == 0 { (cosine, sine) } else { (sine, cosine) };
    [radius * x, radius * y]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Real>() {
        let epsilon: f64 = T::epsilon().cast();
        let sweep = (0..=u32::MAX).step_by(199_999).chain((0..32).flat_map(|shift| [1 << shift, u32::MAX >> shift]));
        for word in sweep.chain([0]) {
            let words = [word, word, word.reverse_bits(), !word];
            let exact = -T::positive_unit(&words).cast::<f64>().ln();
            let drawn: f64 = exponential::<T>(&words).cast();
            assert!((drawn - exact).abs() <= 3.0 * epsilon * exact, "{word}: {drawn} for {exact}");

            let [x, y] = normal_pair::<T>(&words[..2 * T::WORDS]).map(T::cast::<f64>);
            let radius = (2.0 * drawn).sqrt();
            assert!((x.hypot(y) - radius).abs() <= 2.0 * epsilon * radius, "{word}: {x}, {y} for {radius}");
        }
    }

    #[test]
    fn transforms_keep_their_error_bounds() {
        check::<f32>();
        check::<f64>();
    }
}
