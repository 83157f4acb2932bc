use tenon_core::DType::{self, BF16, Bool, C64, C128, F16, F32, F64, I8, I32, I64, U8, U64};
use tenon_core::Kernel;
use tenon_cpu::reduce::{MAX, MIN, PRODUCT, Reduce, SUM, Total};

use super::{LARGE_SHAPES, REALS, SHAPES, cases, factors, lines, positive, range_ends, special_lines, whole};
use crate::harness::{Array, Dice, Within, compare, refuses};

const MIDDLE: u64 = 0b010;

#[track_caller]
fn check(kernel: &dyn Kernel, axes: u64, input: &Array, dtype: DType, within: Within) -> Array {
    let kept = input.layout.sizes.iter().enumerate().filter(|(axis, _)| axes >> axis & 1 == 0);
    let results = Array::blank(dtype, &Vec::from_iter(kept.map(|(_, &size)| size)));
    compare(kernel, &[Some(input)], &[&results], within).remove(0)
}

#[test]
fn sums_and_means_of_every_division() {
    for (dtype, shape) in cases(&[F64, F16, BF16, I32]) {
        let input = whole(&mut Dice(1), dtype, &shape);
        let working = if dtype == F64 { F64 } else { F32 };
        check(&Total { axes: MIDDLE, divisor: 1 }, MIDDLE, &input, working, Within::Exactly);
        check(&Total { axes: MIDDLE, divisor: shape[1] }, MIDDLE, &input, working, Within::Roundings(1.0));
    }
}

#[test]
fn a_long_sum_keeps_its_digits() {
    let input = Array::from_fn(F32, &[100_000], |_| 0.1);
    let sum = check(&Total { axes: 1, divisor: 1 }, 1, &input, F32, Within::Roundings(16.0));
    assert_eq!(sum.elements()[0].to::<f32>(), 10_000.0);
}

#[test]
fn any_axes_of_any_layout() {
    let bytes = whole(&mut Dice(2), F32, &[4000]);
    let layouts: [(&[i64], &[i64], i64); 7] = [
        (&[], &[], 7),
        (&[5, 6, 37], &[222, 37, 1], 0),
        (&[5, 37, 6], &[222, 1, 37], 0),
        (&[5, 6, 37], &[-500, 80, -2], 2100),
        (&[5, 6, 37], &[1, 0, 5], 0),
        (&[1, 40, 1], &[9, 3, 0], 0),
        (&[3, 0, 4], &[4, 4, 1], 0),
    ];
    for (sizes, strides, offset) in layouts {
        let input = bytes.clone().viewed(sizes, strides, offset);
        for axes in 0..1 << sizes.len().max(1) {
            check(&Total { axes, divisor: 1 }, axes, &input, F32, Within::Exactly);
        }
    }
    let strides = [1, 3, 7, 15, 31, 63, 127, 255, 511, 1023];
    let scattered = bytes.viewed(&[2; 10], &strides, 0);
    check(&Total { axes: 0x155, divisor: 1 }, 0x155, &scattered, F32, Within::Exactly);
}

#[test]
fn a_partial_sum_may_overflow() {
    for dtype in REALS {
        let (huge, tiny) = range_ends(dtype);
        let input = lines(dtype, &[[huge, huge, -huge, 0.0], [huge; 4], [-huge, -huge, huge, huge], [tiny; 4]]);
        for divisor in [1, 4] {
            check(&Total { axes: MIDDLE, divisor }, MIDDLE, &input, dtype, Within::Exactly);
            check(&Total { axes: MIDDLE, divisor }, MIDDLE, &special_lines(dtype), dtype, Within::Exactly);
        }
    }
}

#[test]
fn extremes_of_every_division() {
    for shape in SHAPES {
        let input = positive(&mut Dice(3), F32, &shape);
        check(&Reduce { monoid: &MIN, axes: MIDDLE }, MIDDLE, &input, F32, Within::Exactly);
    }
    for (monoid, dtype) in [(&MIN, F32), (&MAX, F64)] {
        check(&Reduce { monoid, axes: MIDDLE }, MIDDLE, &special_lines(dtype), dtype, Within::Exactly);
    }
}

#[test]
fn every_monoid_in_each_kind_of_dtype() {
    let sums = [(I8, I64), (Bool, I64), (F32, Bool), (C64, C64), (F32, F32)].map(|dtypes| (&SUM, dtypes));
    let products = [(I64, I64), (Bool, Bool), (C128, C128)].map(|dtypes| (&PRODUCT, dtypes));
    let extremes = [(&MAX, (F16, F32)), (&MAX, (I8, I8)), (&MIN, (I64, I64)), (&MIN, (U8, U8)), (&MAX, (U64, U64))];
    for (monoid, (from, to)) in sums.into_iter().chain(products).chain(extremes) {
        for shape in [[40, 2, 1], [2, 300, 1], [2, 0, 3]] {
            let input = if from == C128 { factors } else { whole }(&mut Dice(4), from, &shape);
            check(&Reduce { monoid, axes: MIDDLE }, MIDDLE, &input, to, Within::Exactly);
        }
    }
}

#[test]
fn complex_numbers_have_no_largest() {
    let input = whole(&mut Dice(5), C64, &[3]);
    refuses(&Reduce { monoid: &MAX, axes: 1 }, &[Some(&input)], &[&Array::blank(C64, &[])]);
}

#[test]
fn many_parts_and_many_tiles() {
    for shape in LARGE_SHAPES {
        check(&Total { axes: MIDDLE, divisor: 1 }, MIDDLE, &whole(&mut Dice(6), F32, &shape), F32, Within::Exactly);
    }
}
