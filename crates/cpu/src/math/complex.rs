//! Elementary functions of a complex number.
//!
//! On a branch cut the sign of a zero picks the side. The inverse functions use Kahan's formulas.
//! A finite result is within 8 ULP of its magnitude, except that of `pow`.

use std::f64::consts::{FRAC_PI_2, LN_2};

use num_complex::Complex;
use num_traits::Float;
use tenon_core::c128;

/// The power of two that takes `z` away from the ends of its range, where a sum overflows or a product loses digits.
#[inline]
fn moderator<T: Float>(z: Complex<T>) -> T {
    let size = z.re.abs().max(z.im.abs());
    let two = T::one() + T::one();
    if size > T::max_value() / two {
        two.recip()
    } else if size < T::min_positive_value() / T::epsilon() {
        (T::epsilon() * T::epsilon()).recip()
    } else {
        T::one()
    }
}

/// `z` in a type where no product or quotient of a few such numbers leaves the range.
#[inline(always)]
pub fn widened(z: Complex<f32>) -> c128 {
    Complex::new(f64::from(z.re), f64::from(z.im))
}

#[inline(always)]
pub fn narrowed(z: c128) -> Complex<f32> {
    Complex::new(z.re as f32, z.im as f32)
}

/// `|z|`, which is infinite if either part is.
#[inline(always)]
pub fn magnitude(z: Complex<f32>) -> f32 {
    let is_infinite = z.re.is_infinite() | z.im.is_infinite();
    if is_infinite { f32::INFINITY } else { widened(z).norm_sqr().sqrt() as f32 }
}

/// `z / |z|`.
#[inline]
pub fn direction<T: Float>(z: Complex<T>) -> Complex<T> {
    let moderate = z * moderator(z);
    moderate / moderate.norm()
}

/// `a / b`, with no overflow or underflow but the quotient's own.
#[inline]
pub fn divide<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let is_moderate = |z: Complex<T>| {
        let size = z.re.abs() + z.im.abs();
        (size > T::min_positive_value() / T::epsilon()) & (size < T::max_value())
    };
    if is_moderate(a) & is_moderate(b) { smith_quotient(a, b) } else { moderated_quotient(a, b) }
}

/// `a / b` by the plain formula, whose steps all fit in `f64`. It is NaN if `b` is zero or infinite.
#[inline(always)]
pub fn try_divide(a: Complex<f32>, b: Complex<f32>) -> Complex<f32> {
    let (re, im) = (f64::from(b.re), f64::from(b.im));
    let scale = 1.0 / (re * re + im * im);
    let along = (f64::from(a.re) * re + f64::from(a.im) * im) * scale;
    let across = (f64::from(a.im) * re - f64::from(a.re) * im) * scale;
    Complex::new(along as f32, across as f32)
}

#[cold]
fn moderated_quotient<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    let (a_scale, b_scale) = (moderator(a), moderator(b));
    smith_quotient(a * a_scale, b * b_scale) * (b_scale / a_scale)
}

/// Smith's method, which squares nothing.
#[inline]
fn smith_quotient<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    if b.re.is_zero() && b.im.is_zero() {
        Complex::new(a.re / T::zero(), a.im / T::zero())
    } else if b.re.abs() >= b.im.abs() {
        let ratio = b.im / b.re;
        Complex::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
    } else {
        let ratio = b.re / b.im;
        Complex::new(a.re * ratio + a.im, a.im * ratio - a.re) / (b.im + b.re * ratio)
    }
}

/// `f(iz) / i`, which turns an odd hyperbolic function into its circular twin, and back.
pub fn turned(f: fn(c128) -> c128, z: c128) -> c128 {
    let w = f(c128::new(-z.im, z.re));
    c128::new(w.im, -w.re)
}

/// A product in which zero wins over infinity and NaN, so that real and imaginary numbers stay so.
fn times(scale: f64, factor: f64) -> f64 {
    if factor == 0.0 { factor * 1f64.copysign(scale) } else { scale * factor }
}

pub fn from_polar<T: Float>(magnitude: T, angle: T) -> Complex<T> {
    let (sin, cos) = angle.sin_cos();
    Complex::new(magnitude * cos, if sin.is_zero() { magnitude.signum() * sin } else { magnitude * sin })
}

pub fn sqrt(z: c128) -> c128 {
    if z.im.is_infinite() {
        return c128::new(f64::INFINITY, z.im);
    } else if z == c128::ZERO {
        return c128::new(0.0, z.im);
    }
    let scale = match z.l1_norm() {
        1e300.. => 0.5,
        ..1e-300 => 2f64.powi(54),
        _ => 1.0,
    };
    let scaled = z * (scale * scale);
    let major = ((scaled.re.abs() + scaled.norm()) / 2.0).sqrt() / scale;
    let minor = z.im.abs() / (2.0 * major);
    if z.re >= 0.0 { c128::new(major, minor.copysign(z.im)) } else { c128::new(minor, major.copysign(z.im)) }
}

pub fn exp(z: c128) -> c128 {
    let (sin, cos) = z.im.sin_cos();
    if z.re.is_infinite() && !z.im.is_finite() {
        return if z.re < 0.0 { c128::ZERO } else { c128::new(z.re, f64::NAN) };
    } else if z.re > 700.0 {
        // The magnitude overflows before the parts do.
        let root = (z.re / 2.0).exp();
        return c128::new(root * cos * root, times(root, times(root, sin)));
    }
    let magnitude = z.re.exp();
    c128::new(magnitude * cos, times(magnitude, sin))
}

pub fn expm1(z: c128) -> c128 {
    if z.re.abs() > 1.0 {
        return exp(z) - 1.0;
    }
    let (sin, cos) = z.im.sin_cos();
    let half_sin = (z.im / 2.0).sin();
    c128::new(z.re.exp_m1() * cos - 2.0 * half_sin * half_sin, z.re.exp() * sin)
}

pub fn sigmoid(z: c128) -> c128 {
    if z.re < 0.0 {
        let grown = exp(z);
        return divide(grown, 1.0 + grown);
    }
    divide(c128::ONE, 1.0 + exp(-z))
}

pub fn log(z: c128) -> c128 {
    let major = z.re.abs().max(z.im.abs());
    let minor = z.re.abs().min(z.im.abs());
    let log_magnitude = match z.norm() {
        0.7..1.4 => minor.mul_add(minor, (major - 1.0) * (major + 1.0)).ln_1p() / 2.0,
        1e300.. => (z / 2.0).norm().ln() + LN_2,
        ..1e-300 => (z * 2f64.powi(54)).norm().ln() - 54.0 * LN_2,
        magnitude => magnitude.ln(),
    };
    c128::new(log_magnitude, z.arg())
}

pub fn log1p(z: c128) -> c128 {
    if z.l1_norm() < 0.5 {
        return c128::new((z.re * (2.0 + z.re) + z.im * z.im).ln_1p() / 2.0, z.im.atan2(1.0 + z.re));
    }
    log(z + 1.0)
}

pub fn log_add_exp(a: c128, b: c128) -> c128 {
    let (high, low) = if a.re < b.re { (b, a) } else { (a, b) };
    if a.is_nan() || b.is_nan() {
        c128::new(f64::NAN, f64::NAN)
    } else if high.re == low.re && high.re.is_infinite() {
        if high.re < 0.0 { low } else { log(exp(a) + exp(b)) }
    } else {
        high + log1p(exp(low - high))
    }
}

pub fn pow(z: c128, w: c128) -> c128 {
    if w == c128::ZERO || z == c128::ONE {
        c128::ONE
    } else if z == c128::ZERO && w.re > 0.0 {
        c128::ZERO
    } else {
        real_power(z, w).unwrap_or_else(|| exp(w * log(z)))
    }
}

/// `z^w` for a real `w` and a result in range. It needs no logarithm, whose rounding the exponential would magnify.
fn real_power(z: c128, w: c128) -> Option<c128> {
    if w.im != 0.0 {
        return None;
    }
    let scale = moderator(z);
    let scaled = (z * scale).norm().powf(w.re);
    let unscale = if scale == 1.0 { scale } else { scale.powf(-w.re) };
    let is_in_range = scaled.is_normal() && unscale.is_normal() && (scaled * unscale).is_finite();
    is_in_range.then(|| from_polar(scaled * unscale, w.re * z.arg()))
}

/// Beyond this real part, `sinh` and `cosh` are half an exponential, whose parts may fit where its magnitude does not.
const STEEP: f64 = 700.0;

/// `exp(z) / 2`.
fn half_exp(z: c128) -> c128 {
    let (sin, cos) = z.im.sin_cos();
    let root = (z.re / 2.0).exp();
    c128::new(root / 2.0 * cos * root, times(root, times(root / 2.0, sin)))
}

pub fn sinh(z: c128) -> c128 {
    if z.re.abs() > STEEP {
        return if z.re > 0.0 { half_exp(z) } else { -half_exp(-z) };
    }
    let (sin, cos) = z.im.sin_cos();
    c128::new(times(cos, z.re.sinh()), times(z.re.cosh(), sin))
}

pub fn cosh(z: c128) -> c128 {
    if z.re.abs() > STEEP {
        return half_exp(if z.re > 0.0 { z } else { -z });
    }
    let (sin, cos) = z.im.sin_cos();
    c128::new(z.re.cosh() * cos, if z.re == 0.0 { times(sin, z.re) } else { times(z.re.sinh(), sin) })
}

pub fn tanh(z: c128) -> c128 {
    let (sin, cos) = z.im.sin_cos();
    if z.re.abs() > 20.0 && (z.re.is_infinite() || z.im.is_finite()) {
        return c128::new(z.re.signum(), times(sin * cos, 4.0 * (-2.0 * z.re.abs()).exp()));
    }
    let sinh = z.re.sinh();
    let scale = 1.0 / (sinh * sinh + cos * cos);
    c128::new(times(scale, sinh * z.re.cosh()), times(scale, sin * cos))
}

/// Beyond this, adding 1 changes nothing and the inverse functions are logarithms.
fn is_huge(z: c128) -> bool {
    z.re.abs().max(z.im.abs()) > 1e100
}

/// The square roots of `1 - z` and `1 + z`.
fn roots_around(z: c128) -> (c128, c128) {
    (sqrt(c128::new(1.0 - z.re, -z.im)), sqrt(z + 1.0))
}

pub fn asin(z: c128) -> c128 {
    if is_huge(z) {
        return c128::new(z.re.atan2(z.im.abs()), (log(z).re + LN_2).copysign(z.im));
    }
    let (below, above) = roots_around(z);
    c128::new(z.re.atan2((below * above).re), libm::asinh((below.conj() * above).im))
}

pub fn acos(z: c128) -> c128 {
    if is_huge(z) {
        return c128::new(z.arg().abs(), (log(z).re + LN_2).copysign(-z.im));
    }
    let (below, above) = roots_around(z);
    c128::new(2.0 * below.re.atan2(above.re), libm::asinh((above.conj() * below).im))
}

pub fn acosh(z: c128) -> c128 {
    let angle = acos(z);
    c128::new(angle.im.abs(), angle.re.copysign(z.im))
}

pub fn atanh(z: c128) -> c128 {
    if is_huge(z) {
        let re = if z.is_finite() { divide(c128::ONE, z).re } else { 0f64.copysign(z.re) };
        return c128::new(re, if z.im.is_nan() { z.im } else { FRAC_PI_2.copysign(z.im) });
    }
    let x = z.re.abs();
    let y = z.im;
    let distance = (1.0 - x).hypot(y);
    let re =
        if distance < 1e-100 { (2.0 / distance).ln() / 2.0 } else { (4.0 * x / distance / distance).ln_1p() / 4.0 };
    c128::new(re.copysign(z.re), (2.0 * y).atan2((1.0 - x) * (1.0 + x) - y * y) / 2.0)
}
