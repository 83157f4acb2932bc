use tenon_core::DType::{F32, F64};
use tenon_cpu::reduce::{Softmax, SoftmaxGradient};

use super::{REALS, blank_like, cases, lines, range_ends, special_lines};
use crate::harness::{Array, Dice, Within, compare};

/// Gives the softmax and its logarithm.
#[track_caller]
fn check(input: &Array) -> [Array; 2] {
    // An exponential, a reciprocal or logarithm, and a sum that the CPU takes in 32 chains, or in order in f64.
    let chain = input.layout.sizes[1].min(if input.dtype == F32 { 64 } else { i64::MAX });
    let roundings = 4.0 + (chain as f64).sqrt();
    [(false, Within::Roundings(roundings)), (true, Within::RoundingsOfLargest(roundings))].map(|(log, within)| {
        compare(&Softmax { axis: 1, log }, &[Some(input)], &[&blank_like(input)], within).remove(0)
    })
}

#[test]
fn softmax_and_its_gradient_in_every_division() {
    for (dtype, shape) in cases(&[F64]) {
        let both = check(&Dice(1).array(dtype, &shape));
        let [count, length, 1] = shape else { continue };
        let grads = Dice(2).array(dtype, &[count, length]);
        for (log, results) in [false, true].into_iter().zip(both) {
            let results = results.viewed(&[count, length], &[length, 1], 0);
            let inputs = [Some(&grads), Some(&results)];
            compare(&SoftmaxGradient { log }, &inputs, &[&blank_like(&grads)], Within::RoundingsOfLargest(8.0));
        }
    }
}

#[test]
fn masked_huge_and_no_scores() {
    for dtype in REALS {
        let (huge, _) = range_ends(dtype);
        check(&special_lines(dtype));
        check(&lines(dtype, &[[huge, -huge, huge], [-huge; 3]]));
        check(&lines(dtype, &[[0.0, -100.0, -1000.0]]));
        check(&Array::blank(dtype, &[2, 0, 1]));

        let grads = Array::from_fn(dtype, &[2], |index| [huge, -huge][index]);
        let results = [0.0625, 0.9375];
        let results = Array::from_fn(dtype, &[2], |index| results[index]);
        let inputs = [Some(&grads), Some(&results)];
        compare(&SoftmaxGradient { log: false }, &inputs, &[&blank_like(&grads)], Within::Exactly);
    }
}
