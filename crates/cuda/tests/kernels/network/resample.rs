//! Resampling on a regular grid, and at scattered points.

use std::sync::Arc;

use tenon_core::DType::{self, Bool, C64, F16, F32, F64, U8};
use tenon_cpu::resample::{Filter, Outside, Profile, Resample, SamplePoints, Sampler, SpreadPoints, Taps};

use super::drawn_from;
use crate::harness::{Array, Dice, Within, compare};

/// With no profile they pick. Shrinking widens the profile.
fn taps(profile: Option<Profile>, inputs: usize, outputs: usize) -> Taps {
    let step = inputs as f64 / outputs as f64;
    let centre = |output: usize| (output as f64 + 0.5) * step;
    let filter = |profile| Filter { profile, stretch: step.max(1.0), exclude_outside: false };
    match profile {
        None => Taps::picking(inputs, outputs, &centre).unwrap(),
        Some(profile) => Taps::filtering(inputs, outputs, filter(profile), &|output| centre(output) - 0.5).unwrap(),
    }
}

/// Resamples the middle axes of `[2, height, width, channels]`. One without taps has the size 3.
fn resample(dtype: DType, taps: [Option<Taps>; 2], channels: i64) {
    let along = |size: fn(&Taps) -> usize| taps.each_ref().map(|taps| taps.as_ref().map_or(3, size));
    let [from, to] =
        [Taps::inputs, Taps::outputs].map(along).map(|[down, across]| [2, down as i64, across as i64, channels]);
    // The devices may take the axes in either order.
    let within = Within::RoundingsOfLargest(along(Taps::widest).iter().sum::<usize>() as f64);
    let mut dice = Dice(19);
    let input =
        if dtype == U8 { drawn_from(&mut dice, &[0.0, 77.0, 255.0], U8, &from) } else { dice.array(dtype, &from) };
    let [rows, columns] = taps.map(|taps| taps.map(Arc::new));
    compare(&Resample { axis: 1, rows, columns }, &[Some(&input)], &[&Array::blank(dtype, &to)], within);
}

#[test]
fn axes_grow_and_shrink_together_and_alone() {
    for profile in [None, Some(Profile::Linear), Some(Profile::CUBIC)] {
        for (down, across, channels) in [((4, 9), (5, 13), 1), ((11, 4), (3, 7), 3), ((30, 4), (41, 5), 2)] {
            let (rows, columns) = (taps(profile, down.0, down.1), taps(profile, across.0, across.1));
            let both = [&rows, &columns];
            resample(F32, both.map(|taps| Some(taps.clone())), channels);
            resample(F32, both.map(|taps| taps.transposed().ok()), channels);
            resample(U8, both.map(|taps| Some(taps.clone().in_fixed_point())), channels);
            resample(F32, [Some(rows), None], channels);
            resample(F64, [None, Some(columns)], channels);
        }
    }
}

#[test]
fn any_dtype_is_picked() {
    for dtype in [Bool, F16, C64] {
        resample(dtype, [Some(taps(None, 3, 7)), Some(taps(None, 9, 4))], 2);
    }
}

#[test]
fn long_tables_of_taps_arrive_whole() {
    for outputs in [400, 4100] {
        resample(F32, [None, Some(taps(Some(Profile::Linear), 37, outputs))], 1);
    }
}

fn sample(sampler: Sampler, image: &Array, grid: &Array) {
    let dtype = image.dtype;
    let sizes = &image.layout.sizes;
    let points = grid.layout.sizes[1];
    let values = [sizes[0], sizes[1], points];
    compare(&SamplePoints(sampler), &[Some(image), Some(grid)], &[&Array::blank(dtype, &values)], Within::Exactly);
    // The terms are the same, in another order. The errors of so many add up like a random walk.
    let terms = points as f64 * sampler.width().pow(sizes.len() as u32 - 2) as f64;
    let inputs = [Dice(20).array(dtype, &values), grid.clone()];
    let within = Within::RoundingsOfLargest(terms.sqrt());
    compare(&SpreadPoints(sampler), &inputs.each_ref().map(Some), &[&Array::blank(dtype, sizes)], within);
}

#[test]
fn points_are_read_and_spread_in_every_mode() {
    let mut dice = Dice(21);
    let cases = [
        (F32, None, &[5, 4][..]),
        (F32, Some(Profile::Linear), &[5, 6]),
        (F32, Some(Profile::CUBIC), &[6, 5]),
        (F32, Some(Profile::Linear), &[3, 1, 4]),
        (F64, Some(Profile::CUBIC), &[7]),
    ];
    let awkward = [-1.0, 1.0, 0.0, 0.25, -0.5, 0.6, 3.0, -41.0, 3e9, f64::INFINITY, f64::NAN];
    for (dtype, profile, plane) in cases {
        let image = dice.array(dtype, &[&[2, 2], plane].concat());
        let points = [2, 12, plane.len() as i64];
        for outside in [Outside::Zeros, Outside::Border, Outside::Reflection] {
            for (align_corners, derivatives) in [(false, [0; 3]), (true, [0; 3]), (false, [1, 0, 0]), (true, [2, 1, 1])]
            {
                let sampler = Sampler { profile, outside, align_corners, derivatives };
                sample(sampler, &image, &dice.array(dtype, &points));
                sample(sampler, &image, &drawn_from(&mut dice, &awkward, dtype, &points));
            }
        }
    }
}

#[test]
fn points_cross_groups_of_channels_and_tiles() {
    let mut dice = Dice(22);
    let profile = Some(Profile::Linear);
    let sampler = Sampler { profile, outside: Outside::Zeros, align_corners: false, derivatives: [0; 3] };
    for (sizes, points) in [([2, 11, 17, 19], 70), ([1, 1, 70, 70], 300), ([2, 2, 3, 3], 0), ([2, 0, 3, 3], 4)] {
        sample(sampler, &dice.array(F32, &sizes), &dice.array(F32, &[sizes[0], points, 2]));
    }
}
