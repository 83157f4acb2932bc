//! The three linear maps of F(4, 3) along one axis, and the adjoints of two of them.
//!
//! Four outputs of a three-tap filter are a product of polynomials, which is evaluated at 0, ±A, ±B and infinity.
//! The textbook's A = 1 and B = 2 lose several times as much to rounding as these do.

use super::vector::Vector;

const A: f32 = 0.625;
const B: f32 = 1.5;
const AA: f32 = A * A;
const BB: f32 = B * B;
/// The reciprocals of Lagrange's denominators at 0, ±A and ±B.
const AT_ZERO: f32 = 1.0 / (AA * BB);
const AT_A: f32 = 1.0 / (2.0 * AA * (AA - BB));
const AT_B: f32 = 1.0 / (2.0 * BB * (BB - AA));

/// Applies a map from `$from` values to `$to` along both axes of a square. `$read` gives the element at
/// (`$y`, `$x`), and `$write` is run with each `$value` of the result at its own (`$y`, `$x`).
macro_rules! both_axes {
    ($map:path, $from:tt => $to:tt, |$y:ident, $x:ident| $read:expr, |$value:ident| $write:expr) => {{
        use super::transform::unrolled;
        let halfway = unrolled!($x in $from => $map(unrolled!($y in $from => $read)));
        unrolled!($y in $to => {
            let row = $map(unrolled!(x in $from => halfway[x][$y]));
            unrolled!($x in $to => {
                let $value = row[$x];
                $write;
            });
        });
    }};
}

/// An array with the value of `$body` at each index. Left as loops, the transforms go through memory.
macro_rules! unrolled {
    ($index:ident in 3 => $body:expr) => { unrolled!($index in [0, 1, 2] => $body) };
    ($index:ident in 4 => $body:expr) => { unrolled!($index in [0, 1, 2, 3] => $body) };
    ($index:ident in 6 => $body:expr) => { unrolled!($index in [0, 1, 2, 3, 4, 5] => $body) };
    ($index:ident in [$($value:literal),+] => $body:expr) => {
        [$({
            let $index: usize = $value;
            $body
        }),+]
    };
}
pub(super) use {both_axes, unrolled};

#[inline(always)]
pub(super) fn from_image<V: Vector>([d0, d1, d2, d3, d4, d5]: [V; 6]) -> [V; 6] {
    let (even_a, odd_a) = (d4.plus_times(-BB, d2), d3.plus_times(-BB, d1));
    let (even_b, odd_b) = (d4.plus_times(-AA, d2), d3.plus_times(-AA, d1));
    [
        d4.plus_times(-AA - BB, d2).plus_times(AA * BB, d0),
        even_a.plus_times(A, odd_a),
        even_a.plus_times(-A, odd_a),
        even_b.plus_times(B, odd_b),
        even_b.plus_times(-B, odd_b),
        d5.plus_times(-AA - BB, d3).plus_times(AA * BB, d1),
    ]
}

#[inline(always)]
pub(super) fn from_filter<V: Vector>([g0, g1, g2]: [V; 3]) -> [V; 6] {
    let (a, b) = (g0.plus_times(AA, g2), g0.plus_times(BB, g2));
    [g0, a.plus_times(A, g1), a.plus_times(-A, g1), b.plus_times(B, g1), b.plus_times(-B, g1), g2]
}

/// The adjoint of [`from_filter`].
#[inline(always)]
pub(super) fn to_filter<V: Vector>([u0, u1, u2, u3, u4, u5]: [V; 6]) -> [V; 3] {
    let (a, b) = (u1.plus(u2), u3.plus(u4));
    [u0.plus(a).plus(b), u1.minus(u2).times(A).plus_times(B, u3.minus(u4)), u5.plus_times(AA, a).plus_times(BB, b)]
}

#[inline(always)]
pub(super) fn to_features<V: Vector>([m0, m1, m2, m3, m4, m5]: [V; 6]) -> [V; 4] {
    let even_a = m1.plus(m2);
    let odd_a = m1.minus(m2);
    let even_b = m3.plus(m4);
    let odd_b = m3.minus(m4);
    [
        m0.times(AT_ZERO).plus_times(AT_A, even_a).plus_times(AT_B, even_b),
        odd_a.times(AT_A * A).plus_times(AT_B * B, odd_b),
        even_a.times(AT_A * AA).plus_times(AT_B * BB, even_b),
        m5.plus_times(AT_A * AA * A, odd_a).plus_times(AT_B * BB * B, odd_b),
    ]
}

/// The adjoint of [`to_features`].
#[inline(always)]
pub(super) fn from_features<V: Vector>([y0, y1, y2, y3]: [V; 4]) -> [V; 6] {
    let even_a = y0.plus_times(AA, y2).times(AT_A);
    let odd_a = y1.plus_times(AA, y3);
    let even_b = y0.plus_times(BB, y2).times(AT_B);
    let odd_b = y1.plus_times(BB, y3);
    [
        y0.times(AT_ZERO),
        even_a.plus_times(AT_A * A, odd_a),
        even_a.plus_times(-AT_A * A, odd_a),
        even_b.plus_times(AT_B * B, odd_b),
        even_b.plus_times(-AT_B * B, odd_b),
        y3,
    ]
}
