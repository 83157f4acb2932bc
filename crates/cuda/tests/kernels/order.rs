//! The order family.

use std::ops::Range;

use tenon_core::{DType, Scalar};
use tenon_cpu::order::{Search, Sort};

use crate::harness::{Array, Dice, Within, compare};

const SPECIAL: [f64; 9] = [f64::NAN, 0.0, -0.0, f64::INFINITY, -f64::NAN, f64::NEG_INFINITY, 1e-40, -1e-40, -1.5];

/// With many ties, and the ends of the dtype's range.
fn awkward(dice: &mut Dice, dtype: DType, sizes: &[i64]) -> Array {
    let sign = 1i64 << (8 * dtype.size() - 1);
    Array::from_fn(dtype, sizes, |_| match dice.below(4) {
        0 if dtype.is_float() => Scalar::from(SPECIAL[dice.below(SPECIAL.len())]),
        0 => [sign, !sign, -1, 0][dice.below(4)].into(),
        _ => (dice.below(201) as i64 - 100).into(),
    })
}

#[track_caller]
fn sort(input: &Array, places: Range<usize>, descending: bool) -> Array {
    let mut sizes = input.layout.sizes.clone();
    sizes.last_mut().into_iter().for_each(|size| *size = places.len() as i64);
    let outputs = [&Array::blank(input.dtype, &sizes), &Array::blank(DType::I64, &sizes)];
    compare(&Sort { places, descending }, &[Some(input)], &outputs, Within::Exactly).remove(0)
}

#[test]
fn lines_of_every_length_are_sorted_stably() {
    let mut dice = Dice(1);
    for (sizes, descending) in [[0, 3], [3, 0], [5, 1], [300, 7], [3, 100], [1, 2048], [2, 2049], [1, 9001]]
        .iter()
        .zip([false, true].into_iter().cycle())
    {
        sort(&awkward(&mut dice, DType::F32, sizes), 0..sizes[1] as usize, descending);
    }
    sort(&dice.array(DType::F32, &[]), 0..1, false);
}

#[test]
fn a_block_takes_one_tile_after_another() {
    let mut dice = Dice(6);
    sort(&dice.array(DType::F32, &[133_000, 2]), 0..1, false);
    sort(&dice.array(DType::F32, &[130, 2049]), 0..2049, false);
}

#[test]
fn some_places_are_selected() {
    let mut dice = Dice(2);
    let short = awkward(&mut dice, DType::F32, &[9, 50]);
    let long = dice.array(DType::F32, &[2, 6200]);
    for places in [0..0, 0..1, 0..7, 24..25, 49..50] {
        sort(&short, places, true);
    }
    for places in [0..5, 2000..2100] {
        sort(&long, places, false);
    }
}

#[test]
fn other_dtypes_are_sorted() {
    use DType::*;
    for dtype in [F64, F16, BF16, I64, U64, I32, I8, U16, Bool] {
        let input = awkward(&mut Dice(3), dtype, &[2, 61]);
        sort(&input, 0..61, false);
        sort(&input, 0..20, true);
    }
    sort(&awkward(&mut Dice(4), I64, &[4200]), 0..4200, true);
}

#[test]
fn values_are_found_on_either_side_of_their_equals() {
    let mut dice = Dice(5);
    let shapes = [
        (DType::F32, [3, 77]),
        (DType::F32, [1, 1]),
        (DType::F32, [3, 0]),
        (DType::I64, [1, 64]),
        (DType::F16, [3, 9]),
    ];
    for (dtype, sizes) in shapes {
        let (unsorted, values) = (awkward(&mut dice, dtype, &sizes), awkward(&mut dice, dtype, &[3, 50]));
        let sorted = sort(&unsorted, 0..sizes[1] as usize, false);
        for (lines, right) in [(&sorted, false), (&sorted, true), (&unsorted, false)] {
            let places = Array::blank(DType::I64, &[3, 50]);
            compare(&Search { right }, &[Some(lines), Some(&values)], &[&places], Within::Exactly);
        }
    }
}
