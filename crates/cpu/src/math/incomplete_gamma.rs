//! The regularized incomplete gamma functions, in `f64`. Each is within 1e-12, relatively, down to 1e-300.

use std::f64::consts::TAU;

use super::fits;
use super::gamma::{beyond_stirling, digamma};

/// From this shape on, the series would take hundreds of steps, and three terms of Temme's expansion are exact.
const LARGE: f64 = 1e4;
const PRECISION: f64 = f64::EPSILON / 4.0;

/// The share of the gamma distribution of the shape `a` that lies below x, and the share that lies above.
pub fn shares(a: f64, x: f64) -> (f64, f64) {
    let is_defined = a >= 0.0 && x >= 0.0 && !(a == x && (a == 0.0 || a.is_infinite()));
    if !is_defined {
        return (f64::NAN, f64::NAN);
    } else if x == 0.0 || a.is_infinite() {
        return (0.0, 1.0);
    } else if a == 0.0 || x.is_infinite() {
        return (1.0, 0.0);
    } else if a >= LARGE {
        return by_expansion(a, x);
    } else if x >= a + 1.0 {
        let above = a * first_term(a, x) * continued_fraction(a, x);
        return (1.0 - above, above);
    }
    let below = first_term(a, x) * series(a, x);
    (below, if a < 0.5 { above_for_small_shape(a, x) } else { 1.0 - below })
}

/// `λ - 1 - ln λ` for λ = x / a.
fn divergence(a: f64, x: f64) -> f64 {
    let excess = (x - a) / a;
    if excess.abs() > 0.5 {
        return excess - (x / a).ln();
    }
    // ln λ is 2 atanh(s), whose first term cancels.
    let s = excess / (2.0 + excess);
    let rest = (1..18).rev().fold(0.0, |sum: f64, k: u32| (sum + 1.0 / f64::from(2 * k + 1)) * (s * s));
    s * (excess - 2.0 * rest)
}

/// `x^a e^-x / Γ(a + 1)`.
fn first_term(a: f64, x: f64) -> f64 {
    if a < 8.0 {
        return (a * x.ln() - x - libm::lgamma(a + 1.0)).exp();
    }
    (-a * divergence(a, x) - beyond_stirling(a)).exp() / (TAU * a).sqrt()
}

/// The sum of `x^n / ((a + 1) ... (a + n))`.
fn series(a: f64, x: f64) -> f64 {
    let (mut sum, mut term, mut divisor) = (1.0, 1.0, a);
    while term > sum * PRECISION {
        divisor += 1.0;
        term *= x / divisor;
        sum += term;
    }
    sum
}

/// Legendre's fraction for `Γ(a, x) e^x / x^a`, by the method of Lentz.
fn continued_fraction(a: f64, x: f64) -> f64 {
    let mut denominator = x + 1.0 - a;
    let mut upper_ratio = f64::INFINITY;
    let mut lower_ratio = 1.0 / denominator;
    let (mut value, mut change): (f64, f64) = (lower_ratio, 0.0);
    let mut n = 0.0;
    while (change - 1.0).abs() > 2.0 * f64::EPSILON && n < 1000.0 {
        n += 1.0;
        let numerator = n * (a - n);
        denominator += 2.0;
        lower_ratio = 1.0 / (denominator + numerator * lower_ratio);
        upper_ratio = denominator + numerator / upper_ratio;
        change = upper_ratio * lower_ratio;
        value *= change;
    }
    value
}

/// The derivative along `a` of the logarithm of [`continued_fraction`], step by step as that goes.
fn log_slope_of_fraction(a: f64, x: f64) -> f64 {
    let mut denominator = x + 1.0 - a;
    let mut upper_ratio = f64::INFINITY;
    let mut lower_ratio = 1.0 / denominator;
    // Each is the derivative of its ratio's logarithm.
    let (mut upper_slope, mut lower_slope): (f64, f64) = (0.0, lower_ratio);
    let (mut total, mut n): (f64, f64) = (lower_slope, 0.0);
    while (upper_slope + lower_slope).abs() > 2.0 * f64::EPSILON * total.abs() && n < 1000.0 {
        n += 1.0;
        let numerator = n * (a - n);
        denominator += 2.0;
        let lower_change = lower_ratio * (n + numerator * lower_slope) - 1.0;
        let upper_change = (n - numerator * upper_slope) / upper_ratio - 1.0;
        lower_ratio = 1.0 / (denominator + numerator * lower_ratio);
        upper_ratio = denominator + numerator / upper_ratio;
        lower_slope = -lower_change * lower_ratio;
        upper_slope = upper_change / upper_ratio;
        total += upper_slope + lower_slope;
    }
    total
}

/// The share above x is then as small as the shape, so it cannot be found from the share below.
fn above_for_small_shape(a: f64, x: f64) -> f64 {
    let log_first = a * x.ln() - (a * fits::log_gamma(a) - a.ln_1p());
    let (mut sum, mut n) = (0.0, 0.0);
    let mut power: f64 = 1.0;
    while power.abs() > PRECISION / 16.0 {
        n += 1.0;
        power *= -x / n;
        sum += power / (a + n);
    }
    -log_first.exp_m1() - log_first.exp() * a * sum
}

fn by_expansion(a: f64, x: f64) -> (f64, f64) {
    let half_square = divergence(a, x);
    let eta = (2.0 * half_square).sqrt().copysign(x - a);
    let deviations = (a * half_square).sqrt();
    // Further out the tail underflows.
    let terms =
        if eta.abs() < 0.4 { fits::temme_0(eta) + (fits::temme_1(eta) + fits::temme_2(eta) / a) / a } else { 0.0 };
    let correction = (-a * half_square).exp() * terms / (TAU.sqrt() * a.sqrt());
    let tail = 0.5 * libm::erfc(deviations) + if x < a { -correction } else { correction };
    if x < a { (tail, 1.0 - tail) } else { (1.0 - tail, tail) }
}

/// How a draw x from the gamma distribution moves with the shape `a`, if it keeps its share below. It is within 1e-6,
/// relatively.
pub fn draw_slope(a: f64, x: f64) -> f64 {
    if a < 0.0 || x < 0.0 {
        return f64::NAN;
    } else if a >= LARGE {
        let excess = (x - a) / a;
        return 1.0 / (6.0 * a) + if excess == 0.0 { 1.0 } else { (1.0 + excess) * excess.ln_1p() / excess };
    } else if x >= a + 1.0 {
        return x * continued_fraction(a, x) * (x.ln() - digamma(a) + log_slope_of_fraction(a, x));
    }
    // The derivative of each term of `series`, with its factor, is the term times a logarithm.
    let (mut sum, mut term, mut divisor) = (0.0, 1.0, a);
    let mut total = 0.0;
    let mut logarithm = x.ln() - digamma(a + 1.0);
    while term > total * PRECISION {
        total += term;
        sum += term * logarithm;
        divisor += 1.0;
        term *= x / divisor;
        logarithm -= 1.0 / divisor;
    }
    if x == 0.0 { 0.0 } else { -sum * x / a }
}
