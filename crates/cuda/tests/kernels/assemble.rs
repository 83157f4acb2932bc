//! The assemble family.

use tenon_core::{DType, Kernel, Scalar, c128};
use tenon_cpu::assemble::{Border, Concatenate, Pad, RepeatIndices, Triangle, TriangleIndices};
use tenon_cpu::sequence::{Between, Progression, Taper, Window};

use crate::harness::{Array, Dice, Within, compare};

#[track_caller]
fn concatenate(pieces: &[Array], axis: usize, dtype: DType, sizes: &[i64]) {
    let inputs = Vec::from_iter(pieces.iter().map(Some));
    compare(&Concatenate { axis }, &inputs, &[&Array::blank(dtype, sizes)], Within::Exactly);
}

#[track_caller]
fn create(kernel: &dyn Kernel, dtype: DType, sizes: &[i64], within: Within) {
    compare(kernel, &[], &[&Array::blank(dtype, sizes)], within);
}

#[test]
fn pieces_are_joined_along_each_axis() {
    let mut dice = Dice(1);
    let many = Vec::from_iter((0..37).map(|piece| piece % 3 + 1));
    for dtype in [DType::F32, DType::U8, DType::F16, DType::C64] {
        for (axis, lengths) in (0..3).flat_map(|axis| [(axis, &[4, 0, 8][..]), (axis, &[1]), (axis, &many)]) {
            let with =
                |length: i64| std::array::from_fn::<_, 3, _>(|at| if at == axis { length } else { [3, 2, 4][at] });
            let pieces = Vec::from_iter(lengths.iter().map(|&length| dice.array(dtype, &with(length))));
            concatenate(&pieces, axis, dtype, &with(lengths.iter().sum()));
        }
    }
    concatenate(&[dice.array(DType::F32, &[0]), dice.array(DType::F32, &[0, 3])], 1, DType::F32, &[0, 3]);
}

#[test]
fn pieces_may_have_any_strides_and_dtypes() {
    let mut dice = Dice(2);
    let pieces = [
        dice.array(DType::F32, &[48]).viewed(&[2, 3, 4], &[24, 8, 1], 4),
        dice.array(DType::F32, &[48]).viewed(&[2, 3, 3], &[-24, -8, 1], 41),
        dice.array(DType::F32, &[12]).viewed(&[2, 3, 2], &[1, 2, 6], 0),
        dice.array(DType::F32, &[5]).viewed(&[2, 3, 5], &[0, 0, 1], 0),
        dice.array(DType::I64, &[2, 3, 2]),
        dice.array(DType::F32, &[2, 3, 1]),
    ];
    concatenate(&pieces, 2, DType::F32, &[2, 3, 17]);
}

#[test]
fn every_border_fills_margins_of_any_width() {
    let constant = Border::Constant(c128::new(7.0, -3.0).into());
    let pad = |dtype: DType, border: Border, [from, shifts, to]: [&[i64]; 3]| {
        let kernel = Pad { shifts: shifts.into(), border };
        let input = Dice(3).array(dtype, from);
        compare(&kernel, &[Some(&input)], &[&Array::blank(dtype, to)], Within::Exactly);
    };
    let frames: [[&[i64]; 3]; 8] = [
        [&[2, 3, 4, 5], &[0, 0, 1, 2], &[2, 3, 7, 8]],
        [&[3, 2, 4], &[11, 0, 0], &[25, 2, 4]],
        [&[6, 1, 2], &[-2, 2, 3], &[9, 4, 9]],
        [&[5, 4], &[-7, 3], &[5, 4]],
        [&[2; 5], &[1; 5], &[3; 5]],
        [&[4], &[1 << 62], &[3]],
        [&[3], &[0], &[0]],
        [&[], &[], &[]],
    ];
    for border in [constant, Border::Reflect, Border::Replicate, Border::Wrap] {
        frames.into_iter().for_each(|frame| pad(DType::F32, border, frame));
    }
    pad(DType::F32, constant, [&[0, 2], &[1, 0], &[3, 2]]);
    pad(DType::F32, constant, [&[4], &[i64::MIN], &[3]]);
    [DType::Bool, DType::BF16, DType::C128].into_iter().for_each(|dtype| pad(dtype, constant, frames[0]));
}

fn triangles() -> impl Iterator<Item = Triangle> {
    [i64::MIN, -7, -2, 0, 1, 4, 9, i64::MAX].into_iter().flat_map(|at| [Triangle::Lower(at), Triangle::Upper(at)])
}

#[test]
fn a_triangle_is_kept() {
    for (dtype, sizes) in
        [(DType::F32, [3, 5, 7]), (DType::Bool, [1, 9, 2]), (DType::C64, [2, 1, 1]), (DType::F32, [2, 0, 3])]
    {
        for triangle in triangles() {
            compare(&triangle, &[None], &[&Dice(4).array(dtype, &sizes)], Within::Exactly);
        }
    }
}

#[test]
fn the_cells_of_a_triangle_are_listed() {
    let list = |triangle: Triangle, rows: i64, columns: i64| {
        let kernel = TriangleIndices { triangle, rows, columns };
        create(&kernel, DType::I64, &[2, kernel.count()], Within::Exactly);
    };
    for (rows, columns) in [(5, 7), (12, 3), (1, 1), (0, 4), (4, 0)] {
        triangles().for_each(|triangle| list(triangle, rows, columns));
    }
    list(Triangle::Lower(3 - (1 << 40)), 1 << 40, 1 << 40);
    list(Triangle::Upper(0), 1 << 40, 4);
}

#[test]
fn indices_are_repeated() {
    let many = Vec::from_iter((0..100).map(|index| index % 7));
    for (counts, dtype) in [(vec![], DType::I64), (vec![0, 3, 0, 0, 1, 0], DType::I32), (many, DType::I64)] {
        let kernel = RepeatIndices::new(counts).unwrap();
        create(&kernel, dtype, &[kernel.count()], Within::Exactly);
    }
}

#[test]
fn progressions_round_once_or_wrap() {
    let cases: [(DType, Scalar, Scalar); 5] = [
        (DType::F32, 0.1.into(), 0.7.into()),
        (DType::BF16, 3.into(), (-1.1).into()),
        (DType::I64, (i64::MAX - 500).into(), 7.into()),
        (DType::I64, 2.9.into(), (-1.5).into()),
        (DType::U8, 200.into(), 3.into()),
    ];
    for (dtype, start, step) in cases {
        [0, 301].into_iter().for_each(|count| create(&Progression { start, step }, dtype, &[count], Within::Exactly));
    }
}

#[test]
fn lines_and_their_powers_are_spaced_evenly() {
    let (start, end) = (c128::new(-1.3, 0.4).into(), c128::new(5.1, -2.0).into());
    for count in [0, 1, 2, 7, 100] {
        for dtype in [DType::F32, DType::F16, DType::I32, DType::C64] {
            create(&Between { start, end, base: None }, dtype, &[count], Within::Exactly);
        }
        // A power is within 2 roundings on a GPU and 1 on the host; in a complex one each factor is.
        for (dtype, base, roundings) in [(DType::F64, 10.0, 3.0), (DType::F64, -2.0, 3.0), (DType::C128, -2.5, 7.0)] {
            create(&Between { start, end, base: Some(base) }, dtype, &[count], Within::Roundings(roundings));
        }
    }
}

#[test]
fn windows_taper() {
    for (count, periodic) in [(0, true), (1, false), (1, true), (2, false), (33, true), (64, false)] {
        create(&Window { taper: Taper::Triangle, periodic }, DType::F32, &[count], Within::Exactly);
        let blackman = Window { taper: Taper::Cosines([0.42, 0.5, 0.08]), periodic };
        create(&blackman, DType::F64, &[count], Within::RoundingsOfLargest(3.0));
    }
}
