use tenon_core::DType::{F32, F64, I8, I64, U64};
use tenon_cpu::reduce::{Extreme, RunningExtreme};

use super::{LARGE_SHAPES, blank_like, cases, per_line, special_lines};
use crate::harness::{Array, Dice, Within, compare};

#[track_caller]
fn check(input: &Array) {
    for largest in [false, true] {
        let outputs = [&per_line(input.dtype, input), &per_line(I64, input)];
        compare(&Extreme { axis: 1, largest }, &[Some(input)], &outputs, Within::Exactly);
        let outputs = [&blank_like(input), &Array::blank(I64, &input.layout.sizes)];
        compare(&RunningExtreme { axis: 1, largest }, &[Some(input)], &outputs, Within::Exactly);
    }
}

#[test]
fn ties_go_to_the_same_position() {
    for (dtype, shape) in cases(&[F64, I8, U64]) {
        // Each value comes about three times in a line.
        let mut dice = Dice(1);
        check(&Array::from_fn(dtype, &shape, |_| dice.below(shape[1] as usize / 3 + 1) as i64));
    }
}

#[test]
fn nan_beats_every_number() {
    check(&special_lines(F32));
    let mut dice = Dice(2);
    check(&Array::from_fn(F32, &[4, 700, 1], |_| if dice.below(200) == 0 { f64::NAN } else { dice.real() }));
}

#[test]
fn one_element_and_no_lines() {
    check(&Array::blank(F32, &[0, 3, 2]));
    let number = Array::of(&[3f32], &[]);
    let outputs = [&Array::blank(F32, &[]), &Array::blank(I64, &[])];
    compare(&Extreme { axis: 0, largest: true }, &[Some(&number)], &outputs, Within::Exactly);
    compare(&RunningExtreme { axis: 0, largest: true }, &[Some(&number)], &outputs, Within::Exactly);
}

#[test]
fn many_parts_are_combined_in_order() {
    let mut dice = Dice(3);
    check(&Array::from_fn(F32, &LARGE_SHAPES[0], |_| dice.below(500) as i64));
}
