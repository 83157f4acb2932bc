//! One function, over operands of any layouts and dtypes.

use tenon_core::{DType, Device, Layout, Scalar, Strided};
use tenon_cpu::pointwise::{ADD, ADD_SCALED, BESSEL_I0E, FROM_PARTS, Function, LESS, MULTIPLY, Map, SELECT, SQRT};
use tenon_cuda::Operand;

use crate::harness::{Array, Dice, GPU, Within, compare};

fn map(function: &'static Function, dtype: DType) -> Map {
    Map::of(function, dtype).unwrap()
}

#[track_caller]
fn check(map: &Map, inputs: &[&Array], output: &Array) {
    compare(map, &Vec::from_iter(inputs.iter().copied().map(Some)), &[output], Within::Exactly);
}

#[test]
fn operands_may_lie_in_any_way() {
    let mut dice = Dice(1);
    let scaled = Map { parameters: [Scalar::Float(0.1); _], ..map(&ADD_SCALED, DType::F32) };
    for sizes in [&[][..], &[0], &[1], &[1027], &[3, 5, 8], &[3, 5, 7]] {
        let whole = dice.array(DType::F32, sizes);
        let output = Array::blank(DType::F32, sizes);
        let column = Vec::from_iter((0..sizes.len()).map(|axis| if axis == 1 { sizes[1] } else { 1 }));
        for other in [sizes, &sizes[sizes.len().saturating_sub(1)..], &column, &[]] {
            check(&scaled, &[&whole, &dice.array(DType::F32, other)], &output);
        }
    }
    let elements = dice.array(DType::F32, &[200]);
    let crossed = elements.clone().viewed(&[9, 12], &[1, 9], 0);
    let reversed = elements.viewed(&[9, 12], &[-12, -1], 150);
    check(&scaled, &[&crossed, &reversed], &Array::blank(DType::F32, &[300]).viewed(&[9, 12], &[2, 20], 3));
    check(&scaled, &[&crossed, &crossed], &Array::blank(DType::F32, &[108]).viewed(&[9, 12], &[1, 9], 0));
}

#[test]
fn a_number_of_the_host_is_not_rounded_to_a_half() {
    let x = Dice(2).array(DType::BF16, &[203]);
    let output = Array::blank(DType::BF16, &[203]);
    for number in [Array::of(&[1.003f64], &[]), Array::of(&[257i64], &[])].map(Array::on_host) {
        check(&map(&MULTIPLY, DType::BF16), &[&x, &number], &output);
        check(&map(&MULTIPLY, DType::BF16), &[&number, &x], &output);
    }
}

#[test]
fn operands_and_results_are_converted() {
    use DType::{Bool, C64, F16, F32, F64, I32, U8};
    let mut dice = Dice(3);
    let [bools, bytes, integers, halves, floats] = [Bool, U8, I32, F16, F32].map(|dtype| dice.array(dtype, &[5, 21]));
    let blank = |dtype| Array::blank(dtype, &[5, 21]);
    check(&map(&ADD, F16), &[&halves, &bytes], &blank(F16));
    check(&map(&ADD, F64), &[&floats, &integers], &blank(F32));
    check(&map(&SQRT, F32), &[&integers], &blank(F32));
    check(&map(&LESS, F32), &[&floats, &halves], &blank(Bool));
    check(&map(&SELECT, I32), &[&bools, &integers, &bytes], &blank(I32));
    check(&map(&FROM_PARTS, F32), &[&floats, &halves], &blank(C64));
    // It has no loop of f32. The two results in f64 may lie on either side of a tie.
    compare(&map(&BESSEL_I0E, F32), &[Some(&floats)], &[&blank(F32)], Within::Roundings(1.0));
}

#[test]
fn an_input_may_be_the_output() {
    let mut values: [f32; 1001] = std::array::from_fn(|index| index as f32);
    let storage = tenon_cuda::allocate(size_of_val(&values), GPU).unwrap();
    let layout = Layout::contiguous(&[1001]);
    let layout = layout.unwrap();
    let x = Operand { device: GPU, place: Strided::at(storage.data(), DType::F32, &layout.sizes, &layout.strides) };
    let three = 3f32;
    let three = Operand { device: Device::Cpu, place: Strided::at((&raw const three).cast(), DType::F32, &[], &[]) };
    // SAFETY: the storage is as long as the values, and is this test's own.
    unsafe {
        tenon_cuda::write(GPU, storage.data(), values.as_ptr().cast(), storage.bytes()).unwrap();
        tenon_cuda::run(&map(&ADD, DType::F32), &[Some(x), Some(x)], &[x], true).unwrap();
        tenon_cuda::run(&map(&MULTIPLY, DType::F32), &[Some(x), Some(three)], &[x], true).unwrap();
        tenon_cuda::read(GPU, values.as_mut_ptr().cast(), storage.data(), storage.bytes()).unwrap();
    }
    assert_eq!(values, std::array::from_fn(|index| 6.0 * index as f32));
}
