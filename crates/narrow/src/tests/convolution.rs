use tenon_core::{Element, Input, Inputs, Kernel, Output, bf16};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::window::Window;

use super::{Draws, paired_methods};
use crate::convolution::{boxes, paired};

/// Calls `body` on vectors as a kernel's operands, and gives what it leaves in an output of `len`.
fn with_operands<T: Element>(operands: [&[T]; 3], len: usize, body: impl FnOnce([Input<'_>; 3], Output<'_>)) -> Vec<T> {
    let mut result = vec![f32::NAN.cast::<T>(); len];
    let lens = operands.map(|elements| [elements.len() as i64]);
    let len = [len as i64];
    // SAFETY: each is a vector's own elements.
    unsafe {
        let inputs = [0, 1, 2].map(|index| Input::new(operands[index].as_ptr().cast(), T::DTYPE, &lens[index], &[1]));
        body(inputs, Output::new(result.as_mut_ptr().cast(), T::DTYPE, &len, &[1]));
    }
    result
}

/// Against the f32 kernel on the whole. Says how many unknowns were also found as pairs.
fn check(geometry: Geometry, draws: &mut Draws) -> usize {
    let Geometry { sweep, batch, groups, channels, filters } = geometry;
    let lens = [
        batch * channels * sweep.image_len(),
        filters * geometry.filter_len(),
        batch * filters * sweep.position_count(),
    ];
    let [image, weights, features] = lens.map(|len| draws.whole(groups * len));
    let cases = [
        (Sought::Features, &image, &weights, features.len(), groups * filters),
        (Sought::Image, &features, &weights, image.len(), groups * channels),
        (Sought::Weights, &image, &features, weights.len(), 0),
    ];
    let narrow = |floats: &[f32]| Vec::from_iter(floats.iter().map(|&value| bf16::from_f32(value.round())));
    let mut as_pairs = 0;
    for (sought, first, second, len, bias_len) in cases {
        let kernel = Convolution { geometry, sought };
        let biases = draws.whole(bias_len);
        let bias = (bias_len > 0).then_some(&biases[..]);
        let expected = narrow(&with_operands([first, second, &biases], len, |[first, second, own], output| {
            kernel.run(&Inputs(&[Some(first), Some(second), bias.map(|_| own)]), &mut [output]).unwrap();
        }));
        let (first, second) = (narrow(first), narrow(second));
        let found = with_operands([&first, &second, &[]], len, |[first, second, _], mut output| {
            boxes::convolve(&kernel, [first, second], bias, &mut output).unwrap();
        });
        // Winograd's way is not exact.
        let is_close = |(found, expected): (&bf16, &bf16)| {
            (found.to_f32() - expected.to_f32()).abs() <= 0.01 * (1.0 + expected.to_f32().abs())
        };
        assert!(found.iter().zip(&expected).all(is_close), "{kernel:?} in boxes");
        for method in paired_methods().into_iter().filter(|_| paired::suits(&kernel)) {
            let mut found = vec![bf16::NAN; len];
            assert!(paired::convolve(method, &kernel, &first, &second, bias, &mut found).unwrap());
            assert!(found == expected, "{kernel:?} by {method:?}");
            as_pairs += 1;
        }
    }
    as_pairs / paired_methods().len()
}

#[test]
fn any_geometry_can_be_cut_into_boxes() {
    let mut draws = Draws(5);
    for _ in 0..150 {
        let rank = draws.within(1..4);
        let longest = [300, 24, 9][rank - 1];
        let [size, stride, dilation, before, after, image] = [1..4, 1..5, 1..3, 0..4, 0..4, 5..longest]
            .map(|range| Vec::from_iter((0..rank).map(|_| draws.within(range.clone()) as i64)));
        let sweep = Window::new(&size, &stride, &dilation, &before, &after).unwrap().over(&image).unwrap();
        let [batch, groups, channels, filters] = [1..4, 1..4, 1..9, 1..9].map(|range| draws.within(range));
        check(Geometry { sweep, batch, groups, channels, filters }, &mut draws);
    }
}

#[test]
fn dense_layers_are_multiplied_as_pairs() {
    for (size, stride, padding, unknowns) in [(1, 1, 0, 3), (3, 1, 1, 3), (2, 2, 0, 2)] {
        let window = Window::new(&[size; 2], &[stride], &[1], &[padding], &[padding]).unwrap();
        let sweep = window.over(&[5 * stride, 5 * stride]).unwrap();
        assert_eq!(check(Geometry { sweep, batch: 2, groups: 2, channels: 25, filters: 26 }, &mut Draws(6)), unknowns);
    }
}
