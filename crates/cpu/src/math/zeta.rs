//! Hurwitz's zeta function and the higher derivatives of `digamma`, in `f64`. Away from its zeros each is within 1e-13,
//! relatively, except where `polygamma` goes through logarithms: there the bound is 1e-15 of the largest.

use super::{Unbounded, gamma};

/// B₂, B₄, ..., B₁₆.
const BERNOULLI: [f64; 8] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0, -3617.0 / 510.0];

/// From here on, asymptotic series with those numbers reach full precision.
const FAR: f64 = 12.0;

/// After so many terms, whatever those series miss is too small to count.
const MOST_TERMS: f64 = 10.0;

/// The sum of `(x + k)^-power` over all k from 0. It is NaN where that has no real value.
pub fn zeta(power: f64, x: f64) -> f64 {
    if power == 1.0 {
        f64::INFINITY
    } else if power > 1.0 && (x > 0.0 || x == x.floor() || power == power.floor()) {
        hurwitz_zeta(power, x)
    } else {
        f64::NAN
    }
}

/// The derivative of [`gamma::digamma`] of a whole `order`.
pub fn polygamma(order: f64, x: f64) -> f64 {
    if order == 0.0 {
        return gamma::digamma(x);
    }
    let power = order + 1.0;
    let sign = if order % 2.0 == 0.0 { -1.0 } else { 1.0 };
    let factorial = libm::tgamma(power);
    let zeta = hurwitz_zeta(power, x);
    if x > 0.0 && (factorial.is_infinite() || zeta < f64::MIN_POSITIVE) {
        // The factors are out of range, and their logarithms are not.
        let x = x.min(f64::MAX);
        let log_zeta = zeta_of_positive(power, x, x).ln() - power * x.ln();
        return sign * (libm::lgamma(power) + log_zeta).exp();
    }
    sign * factorial * zeta
}

/// `grad` times [`polygamma`], which itself may be out of range: near 0 and far out it is a power of x.
pub fn scaled_polygamma(grad: f64, order: f64, x: f64) -> f64 {
    let value = polygamma(order, x);
    let is_near = x.abs() <= 1e-20;
    let is_far = x >= 1e20 && x.is_finite();
    if value.is_normal() || x == 0.0 || !(is_near || is_far) {
        return grad * value;
    }
    let power = if is_near { order + 1.0 } else { order };
    let factor = if order % 2.0 == 0.0 { -libm::tgamma(power) } else { libm::tgamma(power) };
    (Unbounded::of(grad) * factor * Unbounded::of(x).pow((-power).into())).finish()
}

/// The sum of `(x + k)^-power` over all k from 0, for a `power` above 1, which is whole if x is negative.
fn hurwitz_zeta(power: f64, x: f64) -> f64 {
    if x > 0.0 || x.is_nan() {
        return zeta_of_positive(power, x, 1.0);
    } else if x == x.floor() {
        return f64::INFINITY;
    }
    // The terms on either side of zero are sums of the same kind, so the time does not grow with `-x`.
    let above = x - x.floor();
    let below = x.ceil() - x;
    let negative_side = zeta_of_positive(power, below, 1.0) - zeta_of_positive(power, 1.0 - x, 1.0);
    zeta_of_positive(power, above, 1.0) + if power % 2.0 == 0.0 { negative_side } else { -negative_side }
}

/// The sum of `((x + k) / unit)^-power`. Adds terms until the Euler-Maclaurin formula can give the rest.
fn zeta_of_positive(power: f64, mut x: f64, unit: f64) -> f64 {
    let is_small_and_whole = power <= 32.0 && power == power.floor();
    let term_at = |x: f64| if is_small_and_whole { (unit / x).powi(power as i32) } else { (x / unit).powf(-power) };
    let (mut sum, mut count) = (0.0, 0.0);
    while x < FAR + 2.0 * power && count < MOST_TERMS {
        let term = term_at(x);
        sum += term;
        if term <= sum * (f64::EPSILON / 16.0) || x + 1.0 == x {
            return sum;
        }
        x += 1.0;
        count += 1.0;
    }
    let mut corrections = 0.5;
    let mut factor = power / (2.0 * x);
    for (k, number) in BERNOULLI.iter().enumerate() {
        let order = (2 * k + 2) as f64;
        corrections += number * factor;
        factor *= (power + order - 1.0) * (power + order) / ((order + 1.0) * (order + 2.0) * x * x);
    }
    sum + unit * (x / unit).powf(1.0 - power) * (1.0 / (power - 1.0) + corrections / x)
}
