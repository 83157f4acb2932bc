//! Several functions and folds in one kernel.

use tenon_core::{DType, Device, ErrorKind, Scalar, Strided, c128};
use tenon_cpu::chain::Fold;
use tenon_cpu::pointwise::{ADD, ADD_SCALED, DIVIDE, EXP, Function, MULTIPLY, Map, NEGATE, SQUARE};
use tenon_cpu::reduce::{MAX, MIN, Monoid, PRODUCT, SUM};
use tenon_cuda::fused::{Builder, Value};
use tenon_cuda::{Fused, Operand};

use crate::harness::{Array, Dice, GPU, Within, assert_close, run};

fn map(function: &'static Function) -> Map {
    Map::of(function, DType::F32).unwrap()
}

fn scaled_sum(builder: &mut Builder, a: Value, b: Value, factor: f64) -> Value {
    builder.apply(&Map { parameters: [factor.into(); _], ..map(&ADD_SCALED) }, &[a, b])
}

fn fold(monoid: &'static Monoid) -> Fold {
    Fold { monoid, divisor: None }
}

fn reals(array: &Array) -> Vec<f64> {
    array.elements().into_iter().map(Scalar::to).collect()
}

/// Checks that `kernel` fills blank outputs with what is `expected`.
#[track_caller]
fn check(kernel: &Fused, inputs: &[&Array], expected: &[Array], within: Within) {
    let blanks = Vec::from_iter(expected.iter().map(|output| Array::blank(output.dtype, &output.layout.sizes)));
    let ours = run(GPU, kernel, &Vec::from_iter(inputs.iter().copied().map(Some)), &Vec::from_iter(&blanks));
    ours.outcome.unwrap_or_else(|error| panic!("{error}"));
    for (index, (ours, expected)) in ours.outputs.iter().zip(expected).enumerate() {
        assert_close(ours, expected, within, &format!("output {index}, of {:?}", inputs[0].layout));
    }
}

#[test]
fn an_output_lacks_the_axes_along_which_it_does_not_vary() {
    let mut builder = Builder::new();
    let [x, row, column] = [(); 3].map(|()| builder.load(DType::F32));
    let number = builder.load(DType::F64);
    let (row, column) = (builder.apply(&map(&MULTIPLY), &[row, number]), builder.apply(&map(&NEGATE), &[column]));
    let sum = builder.apply(&map(&ADD), &[x, row]);
    let sum = scaled_sum(&mut builder, sum, column, 0.5);
    let sum = builder.convert(sum, DType::I64);
    [column, sum, row, number].into_iter().for_each(|value| builder.store(value));
    let kernel = builder.finish();

    for (sizes, len) in [[2, 3, 8], [2, 3, 5]].map(|sizes| (sizes, sizes[2] as usize)) {
        let x = Array::from_fn(DType::F32, &sizes, |index| index as f32);
        let row = Array::from_fn(DType::F32, &sizes[2..], |index| index as f32).viewed(&sizes, &[0, 0, 1], 0);
        let column = Array::of(&[2f32, 4.0, 6.0], &[3]).viewed(&sizes, &[0, 1, 0], 0);
        let number = Array::of(&[100f64], &[]).viewed(&sizes, &[0; 3], 0).on_host();
        let expected = [
            Array::of(&[-2f32, -4.0, -6.0], &[1, 3, 1]),
            Array::from_fn(DType::I64, &sizes, |index| {
                (index + 100 * (index % len)) as i64 - (index / len % 3) as i64 - 1
            }),
            Array::from_fn(DType::F32, &[1, 1, sizes[2]], |index| 100.0 * index as f32),
            Array::of(&[100f64], &[1, 1, 1]),
        ];
        check(&kernel, &[&x, &row, &column, &number], &expected, Within::Exactly);
    }
}

#[test]
fn a_softmax_is_one_kernel_at_any_length() {
    let mut builder = Builder::new();
    let x = builder.load(DType::F32);
    let largest = builder.fold_rows(fold(&MAX), x);
    let shifted = scaled_sum(&mut builder, x, largest, -1.0);
    let grown = builder.apply(&map(&EXP), &[shifted]);
    let total = builder.fold_rows(fold(&SUM), grown);
    let shares = builder.apply(&map(&DIVIDE), &[grown, total]);
    builder.store(shares);
    builder.store(largest);
    let kernel = builder.finish();

    for [rows, columns] in
        [[5, 1], [67, 3], [9, 8], [3, 31], [11, 100], [2, 257], [1, 4100], [1100, 31], [130, 65], [0, 4]]
    {
        let x = Dice(1).array(DType::F32, &[rows, columns]);
        let values = reals(&x);
        let len = columns as usize;
        let totals = Vec::from_iter(values.chunks(len).map(|row| row.iter().map(|x| x.exp()).sum::<f64>()));
        let largest = Vec::from_iter(values.chunks(len).map(|row| row.iter().copied().fold(f64::MIN, f64::max)));
        let expected = [
            Array::from_fn(DType::F32, &[rows, columns], |index| values[index].exp() / totals[index / len]),
            Array::from_fn(DType::F32, &[rows, 1], |row| largest[row]),
        ];
        // A shift of up to 4 is 1 rounding off and its exponential 2 more, above and below the division.
        check(&kernel, &[&x], &expected, Within::Roundings(7.0));
    }
}

#[test]
fn rows_may_be_strided_and_broadcast() {
    let mut builder = Builder::new();
    let (x, weight) = (builder.load(DType::F16), builder.load(DType::F32));
    let squares = builder.apply(&map(&SQUARE), &[x]);
    let weighted = builder.apply(&map(&MULTIPLY), &[squares, weight]);
    let totals =
        [weighted, squares, weight].map(|value| builder.fold_rows(Fold { divisor: Some(4), ..fold(&SUM) }, value));
    totals.into_iter().chain([squares]).for_each(|value| builder.store(value));

    let sizes = [2, 3, 40];
    let x = Array::from_fn(DType::F16, &[120], |index| index as f32).viewed(&sizes, &[0, 1, -3], 117);
    let weight = Array::of(&[1f32, 2.0], &[2]).viewed(&sizes, &[1, 0, 0], 0);
    let square = |row: usize, column: usize| ((117 + row - 3 * column) as f64).powi(2);
    let total = |row: usize| (0..40).map(|column| square(row, column)).sum::<f64>() / 4.0;
    let expected = [
        Array::from_fn(DType::F32, &[2, 3, 1], |row| (1 + row / 3) as f64 * total(row % 3)),
        Array::from_fn(DType::F32, &[1, 3, 1], total),
        Array::of(&[10f32, 20.0], &[2, 1, 1]),
        Array::from_fn(DType::F32, &[1, 3, 40], |index| square(index / 40, index % 40)),
    ];
    check(&builder.finish(), &[&x, &weight], &expected, Within::Exactly);
}

/// A kernel with an output for each of `folds` of its input.
fn folding(dtype: DType, folds: &[Fold]) -> Fused {
    let mut builder = Builder::new();
    let x = builder.load(dtype);
    for &fold in folds {
        let total = builder.fold_rows(fold, x);
        builder.store(total);
    }
    builder.finish()
}

#[test]
fn a_sum_that_fits_does_not_overflow_on_its_way() {
    for (dtype, huge) in [(DType::F32, 2f64.powi(127)), (DType::F64, 2f64.powi(1023))] {
        let (infinity, nan) = (f64::INFINITY, f64::NAN);
        let terms = [[huge, huge, -huge, -huge], [huge; 4], [huge, huge, 1.0, -infinity], [1.0, nan, 2.0, 3.0]];
        let x = Array::from_fn(dtype, &[4, 4], |index| terms[index / 4][index % 4]);
        let totals = [
            [0.0, infinity, -infinity, nan],
            [0.0, huge, -infinity, nan],
            [huge, huge, huge, nan],
            [-huge, huge, -infinity, nan],
        ];
        let kernel = folding(dtype, &[fold(&SUM), Fold { divisor: Some(4), ..fold(&SUM) }, fold(&MAX), fold(&MIN)]);
        let expected = totals.map(|totals| Array::from_fn(dtype, &[4, 1], |row| totals[row]));
        check(&kernel, &[&x], &expected, Within::Exactly);
    }
}

#[test]
fn each_kind_of_number_is_folded() {
    fn case<S: Into<Scalar> + Copy>(dtype: DType, terms: &[S], monoids: [&'static Monoid; 2], totals: [S; 2]) {
        let x = Array::from_fn(dtype, &[1, terms.len() as i64], |index| terms[index]);
        let expected = totals.map(|total| Array::from_fn(dtype, &[1, 1], |_| total));
        check(&folding(dtype, &monoids.map(fold)), &[&x], &expected, Within::Exactly);
    }
    case(DType::F32, &[1.5, -2.0, 4.0], [&SUM, &PRODUCT], [3.5, -12.0]);
    case(DType::F32, &[], [&SUM, &PRODUCT], [0.0, 1.0]);
    case(DType::I64, &[i64::MAX, 2, 1], [&SUM, &PRODUCT], [i64::MIN + 2, -2]);
    case(DType::I8, &[-5, -128, -7], [&MAX, &MIN], [-5, -128]);
    case(DType::U64, &[u64::MAX, 9, 1 << 63], [&MAX, &MIN], [u64::MAX, 9]);
    case(DType::Bool, &[false, true, true], [&SUM, &PRODUCT], [true, false]);
    let factors = [c128::new(1.0, 2.0), c128::new(0.0, 1.0), c128::new(3.0, 0.0)];
    case(DType::C64, &factors, [&SUM, &PRODUCT], [c128::new(4.0, 3.0), c128::new(-6.0, 3.0)]);
}

#[test]
fn outputs_may_be_inputs_even_broadcast_ones() {
    let mut builder = Builder::new();
    let (x, shift) = (builder.load(DType::F32), builder.load(DType::F32));
    let total = builder.fold_rows(fold(&SUM), x);
    let [moved, doubled] = [[total, shift], [shift, shift]].map(|operands| builder.apply(&map(&ADD), &operands));
    let moved = builder.apply(&map(&ADD), &[x, moved]);
    builder.store(moved);
    builder.store(doubled);

    // The shift follows 20 rows of 100.
    let mut values: [f32; 2001] = std::array::from_fn(|index| (index / 100) as f32);
    let storage = tenon_cuda::allocate(size_of_val(&values), GPU).unwrap();
    let x = Operand { device: GPU, place: Strided::at(storage.data(), DType::F32, &[20, 100], &[100, 1]) };
    let inputs = [Some(x), Some(x.viewed(2000, &[20, 100], &[0, 0]))];
    // SAFETY: the storage is as long as the values, and is this test's own.
    unsafe {
        tenon_cuda::write(GPU, storage.data(), values.as_ptr().cast(), storage.bytes()).unwrap();
        tenon_cuda::run(&builder.finish(), &inputs, &[x, x.viewed(2000, &[1, 1], &[1, 1])], true).unwrap();
        tenon_cuda::read(GPU, values.as_mut_ptr().cast(), storage.data(), storage.bytes()).unwrap();
    }
    assert_eq!(values[..2000], Vec::from_iter((0..2000).map(|index| (101 * (index / 100) + 20) as f32)));
    assert_eq!(values[2000], 40.0);
}

#[test]
fn the_most_operands_that_fit_can_be_launched() {
    let mut builder = Builder::new();
    let mut sum = builder.load(DType::F32);
    let mut count = 1;
    let kernel = loop {
        let mut fitting = builder.clone();
        fitting.store(sum);
        let next = builder.load(DType::F32);
        sum = scaled_sum(&mut builder, sum, next, 2.0);
        let mut longer = builder.clone();
        longer.store(sum);
        if !longer.fits(3) {
            break fitting.finish();
        }
        count += 1;
    };
    assert!(count >= 48);
    let x = Array::from_fn(DType::F32, &[40], |_| 1.0).viewed(&[2, 2, 3], &[17, 7, 2], 0);
    let expected = Array::from_fn(DType::F32, &[2, 2, 3], |_| (2 * count - 1) as f32);
    check(&kernel, &vec![&x; count], &[expected], Within::Exactly);
}

#[test]
fn kernels_are_equal_if_their_programs_and_parameters_are() {
    let [first, again, other] = [0.0, 0.0, -0.0].map(|factor| {
        let mut builder = Builder::new();
        let x = builder.load(DType::F32);
        let y = scaled_sum(&mut builder, x, x, factor);
        builder.store(y);
        builder.finish()
    });
    assert!(first == again && first != other && first != folding(DType::F32, &[fold(&SUM)]));
}

#[test]
fn the_cpu_and_other_operands_are_refused() {
    let kernel = folding(DType::F32, &[fold(&SUM)]);
    let x = Dice(1).array(DType::F32, &[3, 4]);
    let totals = Array::blank(DType::F32, &[3, 1]);
    let halves = Dice(1).array(DType::F16, &[3, 4]);
    let short = Array::blank(DType::F32, &[2, 1]);
    let (empty, total) = (Array::blank(DType::F32, &[0, 4]), Array::blank(DType::F32, &[1, 1]));
    let cases = [(Device::Cpu, &x, &totals), (GPU, &halves, &totals), (GPU, &x, &short), (GPU, &empty, &total)];
    for (device, input, output) in cases {
        assert_eq!(run(device, &kernel, &[Some(input)], &[output]).outcome.unwrap_err().kind(), ErrorKind::Internal);
    }
}
