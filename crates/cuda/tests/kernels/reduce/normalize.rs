use tenon_core::DType::{self, F32, F64};
use tenon_core::Device;
use tenon_cpu::normalize::{BatchMoments, BatchNorm, BatchNormBackward, GroupNorm, GroupNormBackward, Grouping};

use super::{REALS, blank_like, positive, range_ends, special_lines};
use crate::harness::{Array, Dice, GPU, Within, assert_close, compare, run};

const EPS: f64 = 1e-5;
/// The CPU sums in the elements' type, in chains of up to 128, and a result is then half a dozen steps away.
const WITHIN: Within = Within::RoundingsOfLargest(16.0);

/// Runs all three kernels on `[samples, channels, positions]`.
#[track_caller]
fn check_batch(input: &Array, is_affine: bool) {
    let dtype = input.dtype;
    let channels = [input.layout.sizes[1]];
    let output = blank_like(input);
    let per_channel = Array::blank(dtype, &channels);
    let measure = |device| {
        let measured = run(device, &BatchMoments { axis: 1, eps: EPS }, &[Some(input)], &[&per_channel; 4]);
        measured.outcome.unwrap();
        <[Array; 4]>::try_from(measured.outputs).ok().unwrap()
    };
    let ([mean, variance, residual, deviation], expected) = (measure(GPU), measure(Device::Cpu));
    assert_close(&mean, &expected[0], WITHIN, "the means");
    assert_close(&variance, &expected[1], WITHIN, "the variances");
    assert_close(&deviation, &expected[3], WITHIN, "the deviations");

    let mut dice = Dice(1);
    let [weight, bias] = [(); 2].map(|()| is_affine.then(|| positive(&mut dice, dtype, &channels)));
    let grad = Array::from_fn(dtype, &input.layout.sizes, |_| dice.real() + 0.5);
    for training in [true, false] {
        let own = |statistic| Some(statistic).filter(|_| training);
        let (weight, bias) = (weight.as_ref(), bias.as_ref());
        let inputs = [Some(input), weight, bias, Some(&mean), Some(&variance), own(&residual), own(&deviation)];
        let found = compare(&BatchNorm { axis: 1, eps: EPS }, &inputs, &[&output, &per_channel], WITHIN);
        if training {
            // A residual is within rounding of zero, and can be judged only by what it does.
            let inputs = [&[Some(input), weight, bias][..], &expected.each_ref().map(Some)].concat();
            let on_cpu = run(Device::Cpu, &BatchNorm { axis: 1, eps: EPS }, &inputs, &[&output, &per_channel]);
            assert_close(&found[0], &on_cpu.outputs[0], WITHIN, "the result from each device's own moments");
        }
        let inputs = [Some(&grad), Some(input), Some(&mean), Some(&found[1]), weight];
        compare(&BatchNormBackward { axis: 1, training }, &inputs, &[&output, &per_channel, &per_channel], WITHIN);
    }
}

/// Runs both kernels on `[samples, groups, channels, positions]`.
#[track_caller]
fn check_groups(input: &Array, centered: bool, is_affine: bool) {
    let (dtype, sizes) = (input.dtype, &input.layout.sizes);
    let [samples, groups, channels, positions] = [0, 1, 2, 3].map(|axis| sizes[axis] as usize);
    let grouping = Grouping { samples, groups, channels, positions, centered };
    let output = blank_like(input);
    let per_run = Array::blank(dtype, &sizes[..2]);
    let per_channel = Array::blank(dtype, &sizes[1..3]);
    let mut dice = Dice(2);
    let [weight, bias] = [(); 2].map(|()| is_affine.then(|| positive(&mut dice, dtype, &sizes[1..3])));

    let inputs = [Some(input), weight.as_ref(), bias.as_ref()];
    let found = compare(&GroupNorm { grouping, eps: EPS }, &inputs, &[&output, &per_run, &per_run], WITHIN);
    let grad = Array::from_fn(dtype, sizes, |_| dice.real() + 0.5);
    let inputs = [Some(&grad), Some(input), Some(&found[1]), Some(&found[2]), weight.as_ref()];
    compare(&GroupNormBackward(grouping), &inputs, &[&output, &per_channel, &per_channel], WITHIN);
}

/// A few steps of the type apart, where the rounding of the mean is as large as the deviations.
fn far_from_zero(dtype: DType, sizes: &[i64]) -> Array {
    let mut dice = Dice(3);
    let far = 1.5 * 2f64.powi(if dtype == F32 { 23 } else { 52 });
    Array::from_fn(dtype, sizes, |_| far + dice.below(4) as f64)
}

fn huge(dtype: DType, sizes: &[i64]) -> Array {
    let mut dice = Dice(4);
    Array::from_fn(dtype, sizes, |_| range_ends(dtype).0 * if dice.below(4) == 0 { -1.5 } else { 1.5 })
}

#[test]
fn batch_norm_of_every_division() {
    let shapes = [[6, 300, 1], [90, 33, 1], [531, 20, 1], [3, 5, 7], [4, 3, 130], [3, 2, 5501], [0, 3, 2], [2, 0, 2]];
    for (index, shape) in shapes.iter().enumerate() {
        check_batch(&positive(&mut Dice(5), F32, shape), index % 2 == 0);
    }
    for shape in [[531, 20, 1], [4, 3, 130]] {
        check_batch(&positive(&mut Dice(5), F64, &shape), true);
    }
}

#[test]
fn group_norm_of_every_division() {
    let layers = [[300, 1, 4, 1], [9, 1, 100, 1], [531, 1, 17, 1], [3, 1, 2100, 1]];
    let groups = [[3, 2, 4, 5], [2, 3, 1, 130], [1, 2, 3, 5501], [0, 2, 3, 4], [2, 2, 3, 0]];
    for (index, shape) in layers.iter().chain(&groups).enumerate() {
        let input = positive(&mut Dice(6), F32, shape);
        check_groups(&input, true, index % 2 == 0);
        check_groups(&input, false, index % 2 == 1);
    }
    for (shape, centered) in [([9, 1, 100, 1], false), ([3, 2, 4, 5], true), ([1, 1, 3, 5501], true)] {
        check_groups(&positive(&mut Dice(6), F64, &shape), centered, true);
    }
}

#[test]
fn values_that_plain_sums_get_wrong() {
    for dtype in REALS {
        for awkward in [far_from_zero, huge] {
            check_batch(&awkward(dtype, &[5, 3, 11]), true);
            check_groups(&awkward(dtype, &[3, 2, 5, 11]), true, true);
            check_groups(&awkward(dtype, &[3, 1, 50, 1]), false, false);
        }
        check_batch(&special_lines(dtype).viewed(&[1, 9, 4], &[36, 4, 1], 0), false);
        for centered in [false, true] {
            check_groups(&special_lines(dtype).viewed(&[1, 9, 4, 1], &[36, 4, 1, 1], 0), centered, false);
        }
    }
}
