//! Convolution and its two adjoints.

use tenon_core::DType::{self, BF16, C64, C128, F16, F32, F64, I32, I64};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::window::Window;

use super::{changed, compare_with_f64, summed};
use crate::harness::{Array, Dice, compare};

const ALL: [Sought; 3] = [Sought::Features, Sought::Image, Sought::Weights];

/// Each of `axes` is the extent, the size, the stride, the dilation, and the padding before and after.
fn geometry([batch, groups, channels, filters]: [usize; 4], axes: &[[i64; 6]]) -> Geometry {
    let [image, size, stride, dilation, before, after] =
        std::array::from_fn(|field| Vec::from_iter(axes.iter().map(|axis| axis[field])));
    let sweep = Window::new(&size, &stride, &dilation, &before, &after).unwrap().over(&image).unwrap();
    Geometry { sweep, batch, groups, channels, filters }
}

struct Case {
    kernel: Convolution,
    first: Array,
    second: Array,
    bias: Option<Array>,
    output: Array,
    terms: usize,
}

impl Case {
    fn new(dtype: DType, geometry: Geometry, sought: Sought) -> Case {
        let Geometry { sweep, batch, groups, channels, filters } = geometry;
        let sizes = |leading: [usize; 2], spatial: &[i64]| [&leading.map(|size| size as i64)[..], spatial].concat();
        let image = sizes([batch, groups * channels], &sweep.image());
        let weights = sizes([groups * filters, channels], &sweep.taps());
        let features = sizes([batch, groups * filters], &sweep.positions());
        let (first, second, output, terms) = match sought {
            Sought::Features => (image, weights, features, geometry.filter_len()),
            Sought::Image => (features, weights, image, filters * sweep.tap_count()),
            Sought::Weights => (image, features, weights, batch * sweep.position_count()),
        };
        let mut dice = Dice(terms as u64);
        Case {
            kernel: Convolution { geometry, sought },
            first: dice.array(dtype, &first),
            second: dice.array(dtype, &second),
            bias: (sought != Sought::Weights && batch != 1).then(|| dice.array(dtype, &output[1..2])),
            output: Array::blank(dtype, &output),
            terms,
        }
    }

    #[track_caller]
    fn check(&self) {
        let inputs = [Some(&self.first), Some(&self.second), self.bias.as_ref()];
        match self.output.dtype {
            // The CPU's f32 may go by Winograd's method, whose error is not that of a sum.
            F16 | BF16 | F32 => compare_with_f64(&self.kernel, &inputs, &self.output, self.terms),
            _ => _ = compare(&self.kernel, &inputs, &[&self.output], summed(self.terms)),
        }
    }
}

#[track_caller]
fn check_all(dtype: DType, geometry: Geometry) {
    ALL.into_iter().for_each(|sought| Case::new(dtype, geometry, sought).check());
}

#[test]
fn every_rank_as_products_and_directly() {
    let windows: [&[[i64; 6]]; 6] = [
        &[[23, 4, 3, 2, 5, 1]],
        &[[7, 3, 1, 1, 1, 1], [9, 3, 1, 1, 1, 1]],
        &[[8, 1, 2, 1, 0, 0], [7, 1, 2, 1, 0, 0]],
        &[[9, 3, 2, 2, 2, 2], [10, 2, 4, 6, 3, 3]],
        &[[4, 2, 1, 2, 1, 1], [5, 3, 2, 1, 1, 1], [6, 2, 3, 1, 0, 0]],
        &[[3, 3, 1, 1, 0, 0], [2, 2, 5, 1, 0, 0]],
    ];
    for axes in windows {
        for counts in [[2, 2, 5, 7], [1, 1, 6, 5], [3, 5, 1, 1], [2, 2, 3, 2]] {
            check_all(F32, geometry(counts, axes));
        }
    }
}

#[test]
fn windows_at_random() {
    let mut dice = Dice(7);
    for _ in 0..60 {
        let mut axis = || {
            let [slack, size, stride, dilation, before, after] = [7, 4, 4, 3, 4, 4].map(|end| dice.below(end) as i64);
            let extent = (size * (dilation + 1) + 1 - before - after).max(1) + slack;
            [extent, size + 1, stride + 1, dilation + 1, before, after]
        };
        let axes = [axis(), axis()];
        let counts = [2, 2, 7, 7].map(|most| 1 + dice.below(most));
        check_all(F32, geometry(counts, &axes[dice.below(2)..]));
    }
}

#[test]
fn larger_tiles_cover_their_edges() {
    Case::new(F32, geometry([2, 32, 2, 65], &[[33, 3, 1, 1, 1, 1]]), Sought::Features).check();
    Case::new(F32, geometry([2, 32, 1, 129], &[[65, 3, 1, 1, 1, 1]]), Sought::Features).check();
    Case::new(F32, geometry([2, 32, 22, 65], &[[3, 3, 1, 1, 1, 1]]), Sought::Weights).check();
    Case::new(F32, geometry([1, 32, 43, 129], &[[3, 3, 1, 1, 1, 1]]), Sought::Weights).check();
}

#[test]
fn long_sums_are_cut_into_slices() {
    check_all(F32, geometry([2, 1, 70, 140], &[[4, 3, 2, 1, 1, 1], [4, 3, 1, 1, 1, 1]]));
    for counts in [[3, 1, 5, 6], [3, 2, 1, 1]] {
        Case::new(F32, geometry(counts, &[[27, 3, 1, 1, 1, 1], [29, 3, 1, 1, 1, 1]]), Sought::Weights).check();
    }
}

#[test]
fn an_image_of_many_phases() {
    check_all(F32, geometry([2, 1, 5, 6], &[[19, 9, 9, 1, 0, 0], [18, 9, 9, 1, 0, 0]]));
}

#[test]
fn every_dtype() {
    let axes = [[6, 3, 2, 1, 1, 1], [13, 2, 1, 1, 0, 0]];
    check_all(F64, geometry([2, 1, 5, 6], &axes));
    check_all(BF16, geometry([2, 1, 8, 8], &axes));
    check_all(I32, geometry([2, 3, 1, 2], &axes));
    check_all(C64, geometry([2, 3, 1, 2], &axes));
    for (dtype, sought) in [(F16, Sought::Features), (I64, Sought::Image), (C128, Sought::Features)] {
        Case::new(dtype, geometry([2, 1, 8, 8], &axes), sought).check();
    }
}

/// Padding is a term of the features and of the weights, but what lies around the features is none of the image.
#[test]
fn infinity_meets_padding_as_on_the_cpu() {
    for counts in [[2, 1, 5, 6], [2, 3, 1, 1]] {
        for sought in ALL {
            let case = Case::new(F32, geometry(counts, &[[5, 3, 1, 1, 1, 0], [6, 3, 2, 1, 1, 1]]), sought);
            Case { second: changed(&case.second, &[(0, f64::INFINITY)]), ..case }.check();
        }
    }
}

#[test]
fn a_sum_of_nothing_is_its_bias() {
    for counts in [[0, 2, 3, 5], [2, 2, 0, 5], [1, 1, 0, 2]] {
        check_all(F32, geometry(counts, &[[5, 3, 1, 1, 1, 1]]));
    }
}

#[test]
fn an_operand_may_begin_at_any_element() {
    for sought in ALL {
        let case = Case::new(F32, geometry([2, 1, 5, 6], &[[5, 3, 1, 1, 1, 1]]), sought);
        let layout = &case.first.layout;
        let first = Dice(1).array(F32, &[layout.numel() + 1]).viewed(&layout.sizes, &layout.strides, 1);
        Case { first, ..case }.check();
    }
}

#[test]
fn coordinates_may_be_far_outside_the_image() {
    for counts in [[2, 1, 5, 6], [2, 3, 1, 1]] {
        check_all(F64, geometry(counts, &[[5, 2, 1 << 28, 1 << 28, 1 << 28, 1 << 28], [4, 2, 1, 1 << 29, 1 << 29, 0]]));
    }
}
