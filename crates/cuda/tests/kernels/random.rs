//! The random family.

use tenon_core::{DType, Kernel};
use tenon_cpu::random::{Bernoulli, Distribution, Multinomial, Permutation, Poisson, Sample, Source};

use crate::harness::{Array, Dice, Within, compare_pair, refuses};

/// Its counter is about to wrap.
fn source() -> Source {
    Source::new(0x0123_4567_89ab_cdef, u64::MAX - 5)
}

/// Checks that both devices draw the same bits, and leave their generators in one state.
#[track_caller]
fn check<K: Kernel>(kernel: impl Fn(Source) -> K, inputs: &[Option<&Array>], output: &Array) {
    let (on_cpu, on_gpu) = (source(), source());
    compare_pair(&kernel(on_cpu.clone()), &kernel(on_gpu.clone()), inputs, &[output], Within::Exactly);
    assert_eq!(on_gpu.state(), on_cpu.state());
}

#[track_caller]
fn check_refusal<K: Kernel>(kernel: impl Fn(Source) -> K, input: &Array, output: &Array) {
    let used = source();
    let left = refuses(&kernel(used.clone()), &[Some(input)], &[output]);
    assert_eq!((used.state(), left[0].elements()), (source().state(), output.elements()));
}

#[test]
fn samples_are_those_of_the_cpu() {
    use DType::*;
    use Distribution::*;
    let cases: [(Distribution, &[DType]); 9] = [
        (Uniform { low: -1.3, high: 2.1 }, &[F32, F64, C64]),
        (Uniform { low: 100.0, high: 101.0 }, &[F16, BF16]),
        (Normal { mean: 0.3, std: 1.7 }, &[F32, F64, BF16, C128]),
        (Exponential { rate: 0.7 }, &[F32, F64]),
        (Bernoulli { probability: 0.3 }, &[Bool, F32]),
        (Bernoulli { probability: 1.0 }, &[Bool]),
        (Integers { first: -5, last: 94 }, &[I64, I8, F32]),
        (Integers { first: 0, last: u32::MAX.into() }, &[I64]),
        (Integers { first: i64::MIN, last: i64::MAX - 12345 }, &[I64]),
    ];
    for (distribution, dtypes) in cases {
        for &dtype in dtypes {
            let off_alignment = Array::blank(dtype, &[12]).viewed(&[10], &[1], 1);
            for output in [0, 1, 6, 1027].map(|count| Array::blank(dtype, &[count])).iter().chain([&off_alignment]) {
                check(|source| Sample { source, distribution }, &[], output);
            }
        }
    }
}

#[test]
fn each_coin_has_its_own_probability() {
    for (dtype, drawn, count) in
        [(DType::F32, DType::F32, 301), (DType::F64, DType::Bool, 7), (DType::F32, DType::F32, 0)]
    {
        let probabilities = Array::from_fn(dtype, &[count], |index| (index % 11) as f64 / 10.0);
        check(Bernoulli, &[None, Some(&probabilities)], &Array::blank(drawn, &[count]));
    }
    for bad in [-0.1, 1.1, f32::NAN] {
        check_refusal(Bernoulli, &Array::of(&[0.5, bad], &[2]), &Array::of(&[7f32; 2], &[2]));
    }
}

#[test]
fn counts_are_drawn_at_every_rate() {
    let rates = [0.0, 0.01, 1.0, 9.99, 10.0, 55.5, 9999.0, 1e7, 1e18, f64::INFINITY];
    for dtype in [DType::F32, DType::F64] {
        let rates = Array::from_fn(dtype, &[400], |index| rates[index % rates.len()]);
        check(Poisson, &[Some(&rates)], &Array::blank(dtype, &[400]));
    }
    for bad in [-1.0, f32::NAN] {
        check_refusal(Poisson, &Array::of(&[0.5, bad], &[2]), &Array::of(&[7f32; 2], &[2]));
    }
}

#[test]
fn categories_are_drawn_with_and_without_replacement() {
    let mut dice = Dice(1);
    let shapes = [
        (DType::F32, 1.0, [3, 9, 9]),
        (DType::F32, 1e38, [2, 2100, 40]),
        (DType::F64, 8e307, [5, 40, 1]),
        (DType::F64, 1e-310, [1, 40, 6]),
        (DType::F32, 1.0, [150, 30, 2]),
        (DType::F32, 1.0, [0, 4, 2]),
    ];
    for (dtype, scale, [rows, categories, samples]) in shapes {
        let weights = Array::from_fn(dtype, &[rows, categories], |_| dice.real().max(0.0) * scale);
        for replacement in [true, false] {
            let indices = Array::blank(DType::I64, &[rows, samples]);
            check(|source| Multinomial { source, replacement }, &[Some(&weights)], &indices);
        }
    }
    for bad in [-1.0, f32::NAN, f32::INFINITY, 0.0] {
        let weights = Array::of(&[1.0, 2.0, 0.0, bad], &[2, 2]);
        let indices = Array::blank(DType::I64, &[2, 1]);
        check_refusal(|source| Multinomial { source, replacement: true }, &weights, &indices);
    }
}

#[test]
fn shuffles_are_those_of_the_cpu() {
    for count in [0, 1, 2, 3, 257, 4500] {
        check(Permutation, &[], &Array::blank(DType::I64, &[count]));
    }
}
