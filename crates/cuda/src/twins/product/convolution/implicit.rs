//! Convolution as a product for each group, one of whose factors is read from the image as it is needed.

use tenon_core::Result;
use tenon_cpu::conv::Geometry;
use tenon_cpu::window::Track;

use crate::Operand;
use crate::job::Job;
use crate::runtime::{Argument, Source, Words, source};
use crate::twins::common::{Axes, Divisor};
use crate::twins::product::tiling::{Dense, MATRICES, PROBLEM, Problem, packed};

static IMPLICIT: Source = source!("implicit.cu", MATRICES, PROBLEM);

/// The numbers `first`, `first + apart` and so on.
#[derive(Clone, Copy)]
struct Series {
    count: i64,
    first: i64,
    apart: i64,
}

impl Series {
    fn whole(count: usize) -> Series {
        Series { count: count as i64, first: 0, apart: 1 }
    }
}

/// A convolution along one axis: the `n`th of `results` is the sum over `m` of the `m`th of `weights` times the source
/// at the `n`th of `positions` plus the `m`th of `taps`.
#[derive(Clone, Copy)]
struct Pass {
    results: Series,
    positions: Series,
    weights: Series,
    taps: Series,
}

impl Pass {
    fn forward(track: &Track) -> Pass {
        let (results, weights) = (Series::whole(track.positions), Series::whole(track.size));
        let positions = Series { first: -track.before as i64, apart: track.stride as i64, ..results };
        Pass { results, positions, weights, taps: Series { apart: track.dilation as i64, ..weights } }
    }

    /// The elements of the image that are a stride apart are read by the same taps, from consecutive positions. So each
    /// such *phase* is a plain convolution of the features, with none of the zeros that spreading them out would add.
    fn phases(track: &Track) -> Vec<Pass> {
        let (stride, dilation) = (track.stride as i64, track.dilation as i64);
        let period = (1..=stride).find(|taps| taps * dilation % stride == 0).expect("a whole stride is one");
        let up_to = |end: usize, first: i64, apart: i64| Series {
            count: (end as i64 - first + apart - 1) / apart,
            first,
            apart,
        };
        let phase = |first: i64| {
            let travel = |tap: i64| first + track.before as i64 - tap * dilation;
            let tap = (0..period.min(track.size as i64)).find(|&tap| travel(tap) % stride == 0);
            let weights = tap.map_or(Series::whole(0), |tap| up_to(track.size, tap, period));
            let results = up_to(track.extent, first, stride);
            let positions = Series { count: results.count, first: travel(weights.first) / stride, apart: 1 };
            let taps = Series { count: weights.count, first: 0, apart: -period * dilation / stride };
            Pass { results, positions, weights, taps }
        };
        (0..stride.min(track.extent as i64)).map(phase).collect()
    }
}

/// A contiguous operand: `[samples, groups × channels, ..extents]`, which for weights is `[filters, channels, ..]`.
/// The geometry says so, and not the operand's own shape, to which `vmap` adds an axis.
#[derive(Clone, Copy)]
struct Stack<'a> {
    operand: Operand<'a>,
    planes: usize,
    extents: [i64; 3],
}

impl<'a> Stack<'a> {
    fn new(operand: Operand<'a>, geometry: &Geometry, planes: usize, extent: fn(&Track) -> usize) -> Stack<'a> {
        Stack { operand, planes, extents: geometry.sweep.tracks.each_ref().map(|track| extent(track) as i64) }
    }

    fn image(operand: Operand<'a>, geometry: &Geometry) -> Stack<'a> {
        Stack::new(operand, geometry, geometry.groups * geometry.channels, |track| track.extent)
    }

    fn features(operand: Operand<'a>, geometry: &Geometry) -> Stack<'a> {
        Stack::new(operand, geometry, geometry.groups * geometry.filters, |track| track.positions)
    }

    fn weights(operand: Operand<'a>, geometry: &Geometry) -> Stack<'a> {
        Stack::new(operand, geometry, geometry.channels, |track| track.size)
    }

    fn plane(&self) -> i64 {
        self.extents.iter().product()
    }

    /// The stride of its first axis.
    fn sample(&self) -> i64 {
        self.planes as i64 * self.plane()
    }

    /// The address of the first of `places`, and the axes that visit them `count` times over, `stride` apart.
    fn visit(&self, count: usize, stride: i64, places: [Series; 3]) -> (u64, Axes<1>) {
        let ([z, y, x], [_, height, width]) = (places, self.extents);
        let sizes = [count as i64, z.count, y.count, x.count];
        let strides = [stride, z.apart * height * width, y.apart * width, x.apart];
        let first = self.operand.viewed((z.first * height + y.first) * width + x.first, &[], &[]);
        (first.address(), Axes::new(&sizes, [&strides]))
    }

    /// A `Patches`, whose lines and steps are each a lattice with the stride of what lies outside it.
    fn patches(&self, channels: usize, lattices: [([Series; 3], i64); 2]) -> Words {
        let mut words = packed(&[&self.operand, &(channels as i64 * self.plane()), &self.extents]);
        for (axes, outer_stride) in lattices {
            for Series { count, first, apart } in axes {
                words.extend(packed(&[&Divisor(count), &first, &apart]));
            }
            outer_stride.append(&mut words);
        }
        words
    }
}

fn volume(axes: [Series; 3]) -> usize {
    axes.iter().map(|axis| axis.count as usize).product()
}

/// One side of a convolution, with the count of a group's channels there and their stride among the weights.
#[derive(Clone, Copy)]
struct Side<'a> {
    stack: Stack<'a>,
    count: usize,
    stride: i64,
}

impl<'a> Side<'a> {
    fn image(operand: Operand<'a>, geometry: &Geometry) -> Side<'a> {
        let stride = geometry.sweep.tap_count() as i64;
        Side { stack: Stack::image(operand, geometry), count: geometry.channels, stride }
    }

    fn features(operand: Operand<'a>, geometry: &Geometry) -> Side<'a> {
        let stride = geometry.filter_len() as i64;
        Side { stack: Stack::features(operand, geometry), count: geometry.filters, stride }
    }
}

pub(super) fn features(job: &Job<'_>, geometry: &Geometry) -> Result<()> {
    let from = Side::image(job.input(0), geometry);
    let to = Side::features(job.outputs[0], geometry);
    filter(job, geometry, from, to, geometry.sweep.tracks.each_ref().map(Pass::forward))
}

/// A weight that is not finite makes NaN of the zeros around the features, which are not terms of the true sum.
pub(super) fn image(job: &Job<'_>, geometry: &Geometry) -> Result<()> {
    let from = Side::features(job.input(0), geometry);
    let to = Side::image(job.outputs[0], geometry);
    let [deep, high, wide] = geometry.sweep.tracks.each_ref().map(Pass::phases);
    for &z in &deep {
        for &y in &high {
            wide.iter().try_for_each(|&x| filter(job, geometry, from, to, [z, y, x]))?;
        }
    }
    Ok(())
}

fn filter(job: &Job<'_>, geometry: &Geometry, from: Side<'_>, to: Side<'_>, passes: [Pass; 3]) -> Result<()> {
    let (source, results) = (from.stack, to.stack);
    let ([_, weights], [bias]) = job.named();
    let weights = Stack::weights(weights, geometry);
    let (positions, taps) = (passes.map(|pass| pass.positions), passes.map(|pass| pass.taps));
    let (first_weight, steps) = weights.visit(from.count, from.stride, passes.map(|pass| pass.weights));
    let (first_result, columns) = results.visit(geometry.batch, results.sample(), passes.map(|pass| pass.results));
    let problem = Problem {
        source: &IMPLICIT,
        name: "Filtering",
        members: packed(&[
            &packed(&[&first_weight, &(geometry.filters * geometry.filter_len()), &to.stride, &steps]),
            &source.patches(from.count, [(positions, source.sample()), (taps, source.plane())]),
            &packed(&[&first_result, &bias, &to.count, &results.plane(), &columns]),
        ]),
        dtype: results.operand.dtype(),
        products: geometry.groups,
        rows: to.count,
        columns: geometry.batch * volume(positions),
        depth: from.count * volume(taps),
        runs_along_steps: false,
    };
    problem.launch(job)
}

pub(super) fn weights(job: &Job<'_>, geometry: &Geometry) -> Result<()> {
    let ([image, features], []) = job.named();
    let image = Stack::image(image, geometry);
    let features = Stack::features(features, geometry);
    let [results] = job.outputs();
    let passes = geometry.sweep.tracks.each_ref().map(Pass::forward);
    let (positions, taps) = (passes.map(|pass| pass.positions), passes.map(|pass| pass.taps));
    let (first_feature, steps) = features.visit(geometry.batch, features.sample(), passes.map(|pass| pass.results));
    let rows = geometry.filters;
    let columns = geometry.filter_len();
    let problem = Problem {
        source: &IMPLICIT,
        name: "Correlating",
        members: packed(&[
            &packed(&[&first_feature, &(rows as i64 * features.plane()), &features.plane(), &steps]),
            &image.patches(geometry.channels, [(taps, image.plane()), (positions, image.sample())]),
            &Dense { results, bias: None, rows, columns },
        ]),
        dtype: results.dtype(),
        products: geometry.groups,
        rows,
        columns,
        depth: geometry.batch * volume(positions),
        runs_along_steps: true,
    };
    problem.launch(job)
}
