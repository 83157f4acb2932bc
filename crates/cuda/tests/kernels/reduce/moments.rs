use tenon_core::DType::{F32, F64, I8, I64, U64};
use tenon_cpu::reduce::{IntegerMean, Moments};

use super::{FEW_SHAPES, REALS, cases, lines, per_line, positive, range_ends, special_lines};
use crate::harness::{Array, Dice, GPU, Within, assert_close, compare, run};

#[track_caller]
fn check(input: &Array) {
    let length = input.layout.sizes[1] as f64;
    // Both sum in f64, and the CPU in order, whose error grows as the root of the length.
    let within = Within::Roundings(if input.dtype == F32 { 1.0 } else { 4.0 + length.sqrt() });
    let output = per_line(input.dtype, input);
    for (divisor, root) in [((length - 1.0).max(0.0), false), (length, true)] {
        compare(&Moments { divisor, root }, &[Some(input)], &[&output, &output], within);
    }
}

#[test]
fn variances_of_every_division() {
    for (dtype, shape) in cases(&[F64]) {
        check(&positive(&mut Dice(1), dtype, &shape));
    }
}

/// The judge is integer arithmetic, since the CPU's sum of many equal squares drifts.
#[test]
fn close_values_far_from_zero() {
    for (dtype, far) in [(F32, 14_000_001), (F64, 7_700_000_000_000_001)] {
        for shape @ [outer, length, inner] in FEW_SHAPES {
            let mut dice = Dice(2);
            let count = outer * length * inner;
            let scattered = Vec::from_iter((0..count).map(|_| dice.below(3) as i64));
            let one_apart = Vec::from_iter((0..count).map(|index| i64::from(index == 0)));
            for offsets in [scattered, one_apart] {
                let input = Array::from_fn(dtype, &shape, |index| far + offsets[index]);
                let exact = Array::from_fn(dtype, &[outer, inner], |line| {
                    let first = line as i64 / inner * length * inner + line as i64 % inner;
                    let line = (0..length).map(|position| offsets[(first + position * inner) as usize]);
                    let sum = line.clone().sum::<i64>();
                    let squares = line.map(|offset| offset.pow(2)).sum::<i64>();
                    (length * squares - sum.pow(2)) as f64 / length.pow(2) as f64
                });
                let kernel = Moments { divisor: length as f64, root: false };
                let output = per_line(dtype, &input);
                let ours = run(GPU, &kernel, &[Some(&input)], &[&output, &output]);
                ours.outcome.unwrap();
                assert_close(&ours.outputs[0], &exact, Within::Roundings(4.0), "the variances");
            }
        }
    }
}

#[test]
fn the_first_element_may_lie_far_from_the_rest() {
    for shape in FEW_SHAPES {
        check(&Array::from_fn(F32, &shape, |index| if index == 0 { 1e7 } else { 0.1 }));
    }
}

#[test]
fn squares_out_of_range_and_no_elements() {
    for dtype in REALS {
        let (huge, tiny) = range_ends(dtype);
        check(&lines(dtype, &[[huge, -huge, huge, huge], [huge; 4], [tiny, 2.0 * tiny, 0.0, tiny]]));
        check(&special_lines(dtype));
        check(&Array::blank(dtype, &[2, 0, 3]));
    }
}

#[test]
fn integer_means_are_exact() {
    for dtype in [I8, I64, U64] {
        for shape in FEW_SHAPES {
            let mut dice = Dice(3);
            let input = Array::from_fn(dtype, &shape, |_| (dice.below(1 << 52) << 12 | dice.below(1 << 12)) as i64);
            compare(&IntegerMean, &[Some(&input)], &[&per_line(dtype, &input)], Within::Exactly);
        }
    }
    let ends = Array::of(&[i64::MIN, i64::MIN, i64::MAX, i64::MAX, -1, 0], &[3, 2, 1]);
    compare(&IntegerMean, &[Some(&ends)], &[&per_line(I64, &ends)], Within::Exactly);
}
