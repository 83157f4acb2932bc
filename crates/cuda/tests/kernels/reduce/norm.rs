use tenon_core::DType::{self, F32, F64};
use tenon_cpu::norm::{Distances, DistancesWithin, EuclideanDistances, Norm};

use super::{FEW_SHAPES, REALS, cases, lines, per_line, range_ends, special_lines};
use crate::harness::{Array, Dice, Within, compare};

const ORDERS: [f64; 7] = [0.0, 1.0, 2.0, f64::INFINITY, f64::NEG_INFINITY, 3.0, -1.5];

/// Both total in f64: a power, a sum in another order, and a root.
fn within(dtype: DType, length: i64) -> Within {
    Within::Roundings(if dtype == F32 { 1.0 } else { 4.0 + (length as f64).sqrt() })
}

#[track_caller]
fn check(p: f64, input: &Array) {
    let (length, inner) = (input.layout.sizes[1], input.layout.sizes[2]);
    let kernel = Norm { p, length: length as usize, inner: inner as usize };
    compare(&kernel, &[Some(input)], &[&per_line(input.dtype, input)], within(input.dtype, length));
}

#[test]
fn lengths_of_every_division() {
    for (dtype, shape) in cases(&[F64]) {
        check(2.0, &Dice(1).array(dtype, &shape));
    }
    check(2.0, &Array::blank(F32, &[2, 0, 3]));
    check(2.0, &Array::blank(F32, &[2, 3, 0]));
}

#[test]
fn every_order() {
    for p in ORDERS {
        check(p, &special_lines(F32));
        FEW_SHAPES.iter().for_each(|shape| check(p, &Dice(2).array(F32, shape)));
    }
}

#[test]
fn powers_out_of_range() {
    for dtype in REALS {
        let (huge, tiny) = range_ends(dtype);
        for p in [2.0, 20.0, -20.0] {
            check(p, &lines(dtype, &[[huge / 2.0, -huge / 4.0, 1.0], [tiny, 3.0 * tiny, tiny], [0.0; 3], [1.0; 3]]));
            // Every other line needs the second attempt, and they are cut into parts.
            let mut dice = Dice(3);
            check(p, &Array::from_fn(dtype, &[1, 531, 18], |index| dice.real() * [tiny, 1.0][index % 2]));
        }
    }
}

#[test]
fn distances_between_points() {
    for (dtype, p) in [(F32, 2.0), (F32, 1.5), (F64, f64::INFINITY)] {
        for [batch, m, n, d] in [[2, 5, 7, 3], [1, 1, 9, 70], [3, 2, 1, 600], [1, 2, 3, 0], [2, 0, 3, 4]] {
            let (points, others) = (Dice(4).array(dtype, &[batch, m, d]), Dice(5).array(dtype, &[batch, n, d]));
            let output = Array::blank(dtype, &[batch, m, n]);
            compare(&Distances { p }, &[Some(&points), Some(&others)], &[&output], within(dtype, d));
        }
    }
    for (dtype, p) in [(F32, 1.0), (F64, 2.0)] {
        for [n, d] in [[1, 3], [2, 3], [45, 2], [6, 100]] {
            let points = Dice(6).array(dtype, &[n, d]);
            let output = Array::blank(dtype, &[n * (n - 1) / 2]);
            compare(&DistancesWithin { p }, &[Some(&points)], &[&output], within(dtype, d));
        }
    }
}

#[test]
fn close_points_are_subtracted() {
    let [batch, m, n, d] = [2, 9, 20, 6];
    for dtype in REALS {
        let mut dice = Dice(7);
        let [points, others] = [m, n].map(|count| dice.array(dtype, &[batch, count, d]));
        let [lengths, other_lengths] =
            [m, n].map(|count| Array::from_fn(dtype, &[batch, count], |_| 3.0 + dice.real()));
        // The kernel takes these at their word, so its choice between the two ways shows.
        let claims = [9.0, 0.19, 0.17, 0.0, -1e-3, f64::INFINITY, f64::NAN];
        let squares = Array::from_fn(dtype, &[batch, m, n], |_| claims[dice.below(claims.len())]);
        let inputs = [&points, &others, &lengths, &other_lengths, &squares].map(Some);
        compare(&EuclideanDistances, &inputs, &[&Array::blank(dtype, &[batch, m, n])], within(dtype, d));
    }
}
