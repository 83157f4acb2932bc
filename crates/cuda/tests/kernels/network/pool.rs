//! Max and average pooling.

use tenon_core::DType::{self, F32, F64, I8, I32, I64, U8, U64};
use tenon_cpu::pool::{AveragePool, AveragePoolAdjoint, Divisor, MaxPool, MaxPoolAdjoint, Regions};

use super::window::sweeps;
use super::{drawn_from, range_of};
use crate::harness::{Array, Dice, Within, compare, refuses};

fn adaptive(image: &[i64], parts: &[i64]) -> Regions {
    Regions::Adaptive { image: image.into(), parts: parts.into() }
}

fn all_regions() -> impl Iterator<Item = Regions> {
    let adaptive = [
        adaptive(&[10], &[4]),
        adaptive(&[3, 7], &[5, 3]),
        adaptive(&[4, 5, 6], &[3, 2, 6]),
        adaptive(&[7, 7], &[1, 1]),
        adaptive(&[35, 61], &[2, 1]),
        adaptive(&[3, 3], &[2, 0]),
    ];
    sweeps().into_iter().map(Regions::Sliding).chain(adaptive)
}

/// Those of the input and of the output.
fn shapes(regions: &Regions, planes: i64) -> [Vec<i64>; 2] {
    [regions.image(), regions.counts()].map(|plane| [&[planes], &plane[..]].concat())
}

/// Gives the indices.
fn max_pool(regions: &Regions, images: &Array) -> Array {
    let [_, sizes] = shapes(regions, images.layout.sizes[0]);
    let kernel = MaxPool(regions.clone());
    let values = Array::blank(images.dtype, &sizes);
    compare(&kernel, &[Some(images)], &[&values], Within::Exactly);
    compare(&kernel, &[Some(images)], &[&values, &Array::blank(I64, &sizes)], Within::Exactly).remove(1)
}

/// The terms are added in the CPU's order, so the sums agree exactly.
fn max_pool_adjoint(dtype: DType, indices: &Array, sizes: &[i64]) {
    let kernel = MaxPoolAdjoint { planes: sizes[0] as usize };
    let grads = Dice(11).array(dtype, &indices.layout.sizes);
    compare(&kernel, &[Some(&grads), Some(indices)], &[&Array::blank(dtype, sizes)], Within::Exactly);
}

#[test]
fn the_last_nan_or_the_first_of_equals_wins() {
    let mut dice = Dice(12);
    for regions in all_regions() {
        let [sizes, _] = shapes(&regions, 3);
        let ties = drawn_from(&mut dice, &[-0.0, 0.0, -1.0, f64::NEG_INFINITY], F32, &sizes);
        let nans = drawn_from(&mut dice, &[0.0, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN], F32, &sizes);
        let masked = Array::from_fn(F32, &sizes, |_| f64::NEG_INFINITY);
        for images in [dice.array(F32, &sizes), ties, nans, masked, dice.array(F32, &shapes(&regions, 0)[0])] {
            max_pool_adjoint(F32, &max_pool(&regions, &images), &images.layout.sizes);
        }
    }
}

#[test]
fn padding_has_the_lowest_value_of_each_dtype() {
    let regions = Regions::Sliding(sweeps()[1]);
    for dtype in [F64, I8, I32, I64, U8, U64] {
        max_pool(&regions, &Dice(13).array(dtype, &shapes(&regions, 5)[0]));
    }
}

#[test]
fn a_gradient_follows_any_indices() {
    let mut dice = Dice(14);
    // Planes that straddle tiles, tiles of many planes, a few places that get everything, and more tiles than blocks.
    for (planes, count, len, used) in
        [(2, 900, 5000, 5000), (700, 2, 7, 7), (2, 300, 2100, 2), (2, 400, 140_000, 140_000)]
    {
        let indices = Array::from_fn(I64, &[planes, count], |_| dice.below(used + 1) as i64 - 1);
        max_pool_adjoint(F32, &indices, &[planes, len]);
        max_pool_adjoint(F64, &indices, &[planes, len]);
    }
}

#[test]
fn an_index_outside_its_plane_is_refused() {
    for bad in [5, -2, i64::MAX, i64::MIN] {
        let inputs = [Dice(15).array(F32, &[2, 2]), Array::of(&[0, bad, 1, 2], &[2, 2])];
        refuses(&MaxPoolAdjoint { planes: 2 }, &inputs.each_ref().map(Some), &[&Array::blank(F32, &[2, 5])]);
    }
}

fn average(regions: &Regions, divisor: Divisor, images: &Array, within: Within) {
    let means = Array::blank(images.dtype, &shapes(regions, images.layout.sizes[0])[1]);
    compare(&AveragePool { regions: regions.clone(), divisor }, &[Some(images)], &[&means], within);
}

#[test]
fn means_and_their_shares_follow_the_divisor() {
    let mut dice = Dice(16);
    for (index, regions) in all_regions().enumerate() {
        let dtype = if index == 2 { F64 } else { F32 };
        for (divisor, planes) in
            [(Divisor::Inside, 3), (Divisor::Padded, 3), (Divisor::Fixed(-3), 2), (Divisor::Inside, 0)]
        {
            let [images, means] = shapes(&regions, planes);
            // Where the CPU sums in the dtype itself, a sum has up to 9 terms.
            let within = Within::RoundingsOfLargest(9.0);
            average(&regions, divisor, &dice.array(dtype, &images), within);
            let kernel = AveragePoolAdjoint(AveragePool { regions: regions.clone(), divisor });
            compare(&kernel, &[Some(&dice.array(dtype, &means))], &[&Array::blank(dtype, &images)], within);
        }
    }
}

#[test]
fn a_mean_fits_where_its_sum_does_not() {
    let mut dice = Dice(17);
    for regions in [adaptive(&[24], &[8]), adaptive(&[80], &[2])] {
        let [sizes, _] = shapes(&regions, 3);
        for dtype in [F32, F64] {
            let top = range_of(dtype).0.log2().round() as i32 - 1;
            // Their sums are exact.
            let values = [1.5, 1.0, 1.25, -0.5].map(|factor| factor * 2f64.powi(top));
            average(&regions, Divisor::Inside, &drawn_from(&mut dice, &values, dtype, &sizes), Within::Exactly);
            let values = [values[0], values[3], f64::NEG_INFINITY];
            average(&regions, Divisor::Inside, &drawn_from(&mut dice, &values, dtype, &sizes), Within::Exactly);
        }
        let integers = Array::from_fn(I64, &sizes, |_| [i64::MIN, i64::MAX, 0, -7][dice.below(4)]);
        for divisor in [Divisor::Inside, Divisor::Fixed(-1)] {
            average(&regions, divisor, &integers, Within::Exactly);
        }
    }
}

#[test]
fn a_dtype_that_has_no_mean_is_refused() {
    let kernel = AveragePool { regions: adaptive(&[4], &[2]), divisor: Divisor::Inside };
    refuses(&kernel, &[Some(&Dice(18).array(I32, &[1, 4]))], &[&Array::blank(I32, &[1, 2])]);
}
