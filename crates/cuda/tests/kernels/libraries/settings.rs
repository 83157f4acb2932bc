//! What the environment changes.

use tenon_core::DType::{C64, F32};
use tenon_core::{ErrorKind, Kernel};
use tenon_cpu::conv::{Convolution, Geometry, Sought};
use tenon_cpu::matmul::BatchedMatmul;
use tenon_cpu::window::Window;
use tenon_fft::Fourier;

use crate::harness::{Array, Dice, GPU, run};

const SIDE: i64 = 64;

/// It needs 13 bits, and TF32 has 11.
const FINE: f64 = 1.0 + 1.0 / 4096.0;

const TRANSFORM: Fourier = Fourier { axis: 0, forward: true, scale: 1.0 };

fn convolution(sought: Sought) -> Convolution {
    let sweep = Window::new(&[1, 1], &[1], &[1], &[0], &[0]).unwrap().over(&[8, 8]).unwrap();
    let side = SIDE as usize;
    Convolution { geometry: Geometry { sweep, batch: 1, groups: 1, channels: side, filters: side }, sought }
}

fn filled(value: f64, sizes: &[i64]) -> Array {
    Array::from_fn(F32, sizes, |_| value)
}

/// The mean term in each kind of sum that a library takes. Every term is `FINE` times 1.
fn mean_terms() -> Vec<f64> {
    let mean = |kernel: &dyn Kernel, inputs: [Option<&Array>; 3], sizes: &[i64]| {
        let run = run(GPU, kernel, &inputs, &[&Array::blank(F32, sizes)]);
        run.outcome.unwrap();
        run.outputs[0].elements()[0].to::<f64>() / SIDE as f64
    };
    let sizes = [2, SIDE, SIDE];
    let bias = filled(0.0, &[SIDE]);
    let mut means = Vec::new();
    for strides in [[SIDE * SIDE, SIDE, 1], [0, 1, SIDE]] {
        let [a, b] = [FINE, 1.0].map(|value| filled(value, &sizes).viewed(&sizes, &strides, 0));
        means.extend([None, Some(&bias)].map(|bias| mean(&BatchedMatmul, [Some(&a), Some(&b), bias], &sizes)));
    }
    let (planes, weights) = ([1, SIDE, 8, 8], [SIDE, SIDE, 1, 1]);
    for (sought, second, bias, result) in [
        (Sought::Features, weights, Some(&bias), planes),
        (Sought::Image, weights, None, planes),
        (Sought::Weights, planes, None, weights),
    ] {
        let inputs = [Some(&filled(FINE, &planes)), Some(&filled(1.0, &second)), bias];
        means.push(mean(&convolution(sought), inputs, &result));
    }
    means
}

#[test]
#[ignore = "it is run with its own environment"]
fn f32_is_exact() {
    assert_eq!(mean_terms(), [FINE; 7]);
}

/// This also shows that the libraries take these cases.
#[test]
#[ignore = "it is run with its own environment"]
fn f32_is_rounded() {
    assert_eq!(mean_terms(), [1.0; 7]);
}

#[test]
#[ignore = "it is run with its own environment"]
fn a_transform_goes_to_the_host() {
    run(GPU, &TRANSFORM, &[Some(&Dice(0).array(C64, &[4]))], &[&Array::blank(C64, &[4])]).outcome.unwrap();
    assert_eq!(tenon_cuda::host_fallbacks(), 1);
}

/// What a product, a convolution and a transform are refused with.
fn refusals() -> [String; 3] {
    let matrix = filled(1.0, &[2, 2]);
    let signal = Dice(0).array(C64, &[4]);
    let (planes, weights) = (filled(1.0, &[1, SIDE, 8, 8]), filled(1.0, &[SIDE, SIDE, 1, 1]));
    let runs = [
        run(GPU, &BatchedMatmul, &[Some(&matrix), Some(&matrix), None], &[&matrix]),
        run(GPU, &convolution(Sought::Features), &[Some(&planes), Some(&weights), None], &[&planes]),
        run(GPU, &TRANSFORM, &[Some(&signal)], &[&signal]),
    ];
    runs.map(|run| {
        let error = run.outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Device);
        error.to_string()
    })
}

#[test]
#[ignore = "it is run with its own environment"]
fn the_name_is_unknown() {
    for message in refusals() {
        assert!(message.contains("\"cublas\"") && message.contains("cublaslt"), "{message}");
    }
}

#[test]
#[ignore = "it is run with its own environment"]
fn none_loads() {
    let folder = std::env::var("TENON_CUDA_LIBRARIES").unwrap();
    for (message, file) in refusals().into_iter().zip(["libcublasLt.so.", "libcudnn_graph.so.9", "libcufft.so."]) {
        assert!(["TENON_CUDA_USE", file, &folder].iter().all(|part| message.contains(part)), "{message}");
    }
}
