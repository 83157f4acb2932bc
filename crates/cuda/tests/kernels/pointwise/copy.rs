//! Copies, casts and fills.

use tenon_core::{DType, c128};
use tenon_cpu::strided::Copy;

use crate::harness::{Array, Dice, Within, compare};

#[track_caller]
fn check(input: &Array, output: &Array) {
    compare(&Copy, &[Some(input)], &[output], Within::Exactly);
}

#[test]
fn dense_copies_end_anywhere_in_a_pack() {
    for dtype in [DType::Bool, DType::BF16, DType::F32, DType::I64, DType::C64, DType::C128] {
        for len in [0, 1, 3, 8, 1029] {
            check(&Dice(1).array(dtype, &[len]), &Array::blank(dtype, &[len]));
        }
    }
}

#[test]
fn any_strides_are_followed() {
    let elements = Dice(2).array(DType::F32, &[2000]);
    let blank = Array::blank(DType::F32, &[2000]);
    let layouts: [(&[i64], &[i64], i64); 8] = [
        (&[], &[], 5),
        (&[37], &[1], 1),
        (&[37], &[-3], 200),
        (&[5, 8], &[12, 1], 4),
        (&[5, 7], &[12, 1], 4),
        (&[3, 5, 4], &[1, -12, 3], 100),
        (&[2, 3, 2, 3, 2, 2], &[700, 200, 70, 20, 7, 2], 0),
        (&[4, 0, 3], &[1, 4, 9], 0),
    ];
    for (sizes, strides, offset) in layouts {
        check(&elements.clone().viewed(sizes, strides, offset), &Array::blank(DType::F32, sizes));
        check(&Dice(3).array(DType::F32, sizes), &blank.clone().viewed(sizes, strides, offset));
    }
}

#[test]
fn inputs_are_broadcast() {
    for sizes in [&[][..], &[8], &[6, 1], &[3, 1, 8], &[3, 1, 1]] {
        check(&Dice(4).array(DType::F32, sizes), &Array::blank(DType::F32, &[3, 6, 8]));
    }
}

#[test]
fn a_number_of_the_host_fills() {
    let number = Array::of(&[c128::new(-2.5, 1.0)], &[]).on_host();
    for &dtype in DType::ALL {
        check(&number, &Array::blank(dtype, &[3, 7]));
    }
    check(&number.viewed(&[4, 5], &[0, 0], 0), &Array::blank(DType::F32, &[50]).viewed(&[4, 5], &[2, 10], 0));
    check(&Dice(5).array(DType::F32, &[9]).on_host(), &Array::blank(DType::F32, &[9]));
}

#[test]
fn crossing_layouts_are_transposed() {
    use DType::{BF16, C128, F32, U8};
    for (from, to) in [(F32, F32), (F32, BF16), (U8, U8), (C128, C128)] {
        let elements = Dice(6).array(from, &[3 * 45 * 70]);
        check(&elements.clone().viewed(&[70, 45], &[1, 70], 0), &Array::blank(to, &[70, 45]));
        check(&elements.clone().viewed(&[9, 3, 33], &[-2, 20, 60], 20), &Array::blank(to, &[2, 9, 3, 33]));
        check(&elements.viewed(&[8, 8], &[8, 1], 0), &Array::blank(to, &[64]).viewed(&[8, 8], &[1, 8], 0));
    }
}

#[test]
fn each_dtype_is_cast_from_and_to() {
    let values = [0.0, -0.0, 0.4, -1.9, 1.00390625, 255.5, -129.0, 65520.0, 3e9, -3e9, 1e19, 1e-40, 1e300];
    let values = Vec::from_iter(values.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]));
    let sizes = [values.len() as i64];
    for (index, &from) in DType::ALL.iter().enumerate() {
        let to = DType::ALL[(index + 7) % DType::ALL.len()];
        check(&Array::from_fn(from, &sizes, |index| values[index]), &Array::blank(to, &sizes));
    }
}

#[test]
fn a_grid_goes_round_where_there_is_more_than_it_holds() {
    let elements = Dice(7).array(DType::F32, &[33_000]);
    check(&elements.clone().viewed(&[33_000], &[-1], 32_999), &Array::blank(DType::F32, &[33_000]));
    check(&elements.viewed(&[140, 8, 9], &[72, 1, 8], 0), &Array::blank(DType::F32, &[140, 8, 9]));
}
