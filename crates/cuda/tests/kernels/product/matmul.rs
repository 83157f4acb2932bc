//! Matrix products.

use tenon_core::DType::{self, BF16, C64, C128, F16, F32, F64, I32, I64};
use tenon_cpu::matmul::BatchedMatmul;

use super::{changed, compare_with_f64, summed};
use crate::harness::{Array, Dice, Within, compare};

/// How the elements of a batch of matrices lie.
#[derive(Clone, Copy)]
enum Order {
    Rows,
    Columns,
    /// By rows, with gaps after them, and from an odd address.
    Padded,
    /// Backwards, and at every other place.
    Reversed,
    /// One matrix for the whole batch.
    Shared,
}

use Order::{Columns, Padded, Reversed, Rows, Shared};

fn matrices(dice: &mut Dice, dtype: DType, sizes @ [batch, rows, columns]: [i64; 3], order: Order) -> Array {
    let (area, all) = (rows * columns, batch * rows * columns);
    let (strides, offset, len) = match order {
        Rows => ([area, columns, 1], 0, all),
        Columns => ([area, 1, rows], 0, all),
        Padded => ([rows * (columns + 4) + 1, columns + 4, 1], 1, batch * (rows * (columns + 4) + 1)),
        Reversed => ([-2 * area, -2 * columns, -2], 2 * all - 1, 2 * all),
        Shared => ([0, columns, 1], 0, area),
    };
    dice.array(dtype, &[len]).viewed(&sizes, &strides, offset)
}

#[track_caller]
fn check(dtype: DType, [batch, m, k, n]: [i64; 4], [left, right]: [Order; 2], has_bias: bool) {
    let mut dice = Dice((batch + m * k + n) as u64);
    let (a, b) = (matrices(&mut dice, dtype, [batch, m, k], left), matrices(&mut dice, dtype, [batch, k, n], right));
    let bias = has_bias.then(|| dice.array(dtype, &[n]));
    let inputs = [Some(&a), Some(&b), bias.as_ref()];
    let output = Array::blank(dtype, &[batch, m, n]);
    match dtype.is_half() {
        true => compare_with_f64(&BatchedMatmul, &inputs, &output, k as usize),
        false => _ = compare(&BatchedMatmul, &inputs, &[&output], summed(k as usize)),
    }
}

#[test]
fn small_tiles_take_any_strides() {
    for (index, left) in [Rows, Columns, Padded, Reversed, Shared].into_iter().enumerate() {
        for right in [Rows, Columns, Padded, Reversed, Shared] {
            check(F32, [2, 35, 41, 13], [left, right], index % 2 == 0);
        }
    }
    check(F32, [1, 32, 32, 32], [Rows, Rows], true);
    check(F32, [1, 2, 1, 70], [Rows, Columns], false);
}

#[test]
fn larger_tiles_cover_their_edges() {
    check(F32, [32, 65, 19, 70], [Rows, Columns], true);
    check(F32, [32, 130, 9, 129], [Columns, Rows], true);
    check(C128, [32, 65, 3, 66], [Columns, Shared], false);
}

#[test]
fn thin_and_tiny_products() {
    for shape in [[1, 1, 70, 45], [2, 45, 70, 1], [1, 1, 3, 1], [1, 1, 200, 1], [50, 3, 4, 5], [2, 9, 100, 11]] {
        for orders in [[Rows, Rows], [Columns, Columns], [Reversed, Padded]] {
            check(F32, shape, orders, shape[0] == 1);
        }
    }
}

#[test]
fn long_sums_are_cut_into_slices() {
    check(F32, [2, 17, 801, 33], [Columns, Rows], true);
    check(F32, [1, 1, 700, 40], [Rows, Rows], true);
    // More slices than a thread adds up, the last of which are empty.
    check(F32, [1, 1, 4500, 33], [Rows, Rows], true);
    check(F32, [1, 2, 3100, 3], [Rows, Columns], true);
}

#[test]
fn every_dtype() {
    for dtype in [F64, F16, BF16, I32, I64, C64, C128] {
        check(dtype, [2, 17, 37, 19], [Rows, Columns], true);
    }
    check(BF16, [1, 2, 2100, 3], [Rows, Columns], true);
    check(F16, [3, 16, 600, 24], [Columns, Padded], false);
    check(C64, [1, 2, 100, 3], [Rows, Columns], true);
    check(I64, [4, 2, 5, 3], [Rows, Rows], true);
}

#[test]
fn integers_wrap() {
    let a = Array::from_fn(I32, &[12, 5], |index| i64::from(i32::MAX) - index as i64);
    let b = Array::from_fn(I32, &[5, 12], |index| i64::from(i32::MIN) + 7 * index as i64);
    compare(&BatchedMatmul, &[Some(&a), Some(&b), None], &[&Array::blank(I32, &[12, 12])], Within::Exactly);
}

#[test]
fn a_sum_of_nothing_is_its_bias() {
    for shape in [[1, 3, 0, 4], [2, 20, 0, 20], [0, 3, 4, 5], [1, 0, 4, 5], [1, 3, 4, 0]] {
        check(F32, shape, [Rows, Rows], true);
        check(F32, shape, [Rows, Rows], false);
    }
}

#[test]
fn what_is_not_finite_stays_in_its_row_and_column() {
    let mut dice = Dice(1);
    let a = changed(&dice.array(F32, &[13, 35]), &[(34, f64::INFINITY), (13 * 35 - 1, f64::NAN)]);
    let b = changed(&dice.array(F32, &[35, 14]), &[(35 * 14 - 1, f64::NEG_INFINITY)]);
    compare(&BatchedMatmul, &[Some(&a), Some(&b), None], &[&Array::blank(F32, &[13, 14])], summed(35));
}

#[test]
fn batch_axes_need_not_merge() {
    let mut dice = Dice(2);
    let a = dice.array(F32, &[2 * 2 * 12]).viewed(&[2, 3, 2, 2, 3, 4], &[24, 0, 12, 0, 4, 1], 0);
    let b = dice.array(F32, &[3 * 2 * 20]).viewed(&[2, 3, 2, 2, 4, 5], &[0, 20, 0, 60, 1, 4], 0);
    compare(&BatchedMatmul, &[Some(&a), Some(&b), None], &[&Array::blank(F32, &[2, 3, 2, 2, 3, 5])], summed(4));
}

#[test]
fn one_shape_at_every_alignment_from_several_threads() {
    let at_offsets = |of_factors: i64, of_bias: i64| {
        let mut dice = Dice((of_factors + of_bias) as u64);
        let a = dice.array(F32, &[200]).viewed(&[12, 16], &[16, 1], of_factors);
        let bias = dice.array(F32, &[20]).viewed(&[12], &[1], of_bias);
        let b = dice.array(F32, &[200]).viewed(&[16, 12], &[12, 1], of_factors);
        compare(&BatchedMatmul, &[Some(&a), Some(&b), Some(&bias)], &[&Array::blank(F32, &[12, 12])], summed(16));
    };
    std::thread::scope(|scope| {
        for of_factors in [0, 4, 1] {
            scope.spawn(move || [0, 4, 1].map(|of_bias| at_offsets(of_factors, of_bias)));
        }
    });
}
