//! The index family.

mod bag;
mod gather;
mod nonzero;
mod scatter;

use tenon_core::DType;
use tenon_cpu::index::Addressing;

use crate::harness::{Array, Dice};

fn addressing(picked: &[u8], walked: &[Option<u8>]) -> Addressing {
    Addressing { picked: picked.into(), walked: walked.into(), wraps: true }
}

/// An index picks along `axis`, and the table steps with the others.
fn along(axis: u8, rank: u8) -> Addressing {
    addressing(&[axis], &Vec::from_iter((0..rank).map(|other| (other != axis).then_some(other))))
}

/// Indices into `size` slices, of which half count from the end.
fn signed_indices(dice: &mut Dice, size: i64, sizes: &[i64]) -> Array {
    Array::from_fn(DType::I64, sizes, |_| dice.below(2 * size as usize) as i64 - size)
}

/// A table, its indices, and the shape of the dense tensor.
struct Case {
    addressing: Addressing,
    table: Array,
    indices: Vec<Array>,
    dense: Vec<i64>,
}

/// Each way in which the axes can be related.
fn cases(dtype: DType) -> Vec<Case> {
    let mut dice = Dice(1);
    let mut case = |addressing: Addressing, table: &[i64], index: &[i64], dense: &[i64]| {
        let sizes = addressing.picked.iter().map(|&axis| table[usize::from(axis)]);
        let indices = sizes.map(|size| signed_indices(&mut dice, size, index)).collect();
        Case { table: dice.array(dtype, table), addressing, indices, dense: dense.into() }
    };
    let viewed = |case: Case, sizes: &[i64], strides: &[i64], offset: i64| Case {
        table: case.table.viewed(sizes, strides, offset),
        ..case
    };
    let expanded = case(along(0, 2), &[5, 6], &[9, 1], &[9, 6]);
    vec![
        case(addressing(&[0], &[None, None, Some(1)]), &[11, 16], &[3, 7, 1], &[3, 7, 16]),
        case(along(0, 2), &[11, 6], &[20, 1], &[20, 6]),
        case(along(1, 2), &[4, 9], &[1, 13], &[4, 13]),
        case(along(1, 3), &[3, 5, 7], &[2, 8, 6], &[2, 8, 6]),
        case(along(1, 2), &[37, 5], &[37, 1], &[37, 1]),
        case(addressing(&[0], &[]), &[4], &[], &[]),
        case(addressing(&[0, 1], &[None, Some(2)]), &[3, 4, 8], &[17, 1], &[17, 8]),
        viewed(
            case(addressing(&[0, 2], &[None, Some(1)]), &[3, 4, 5], &[17, 1], &[17, 4]),
            &[3, 4, 5],
            &[-20, 1, 4],
            40,
        ),
        viewed(case(along(0, 2), &[7, 9], &[10, 1], &[10, 8]), &[7, 8], &[-9, 1], 55),
        Case { indices: vec![expanded.indices[0].clone().viewed(&[9, 6], &[-1, 0], 8)], ..expanded },
        case(along(0, 2), &[5, 0], &[3, 1], &[3, 0]),
        case(along(0, 2), &[5, 3], &[0, 1], &[0, 3]),
    ]
}

/// Each has an index that is out of range.
fn bad_cases() -> Vec<Case> {
    let case = |addressing: Addressing, table: &[i64], indices: &[[i64; 2]], width: i64| Case {
        addressing,
        table: Dice(2).array(DType::F32, table),
        indices: indices.iter().map(|index| Array::of(index, &[2, 1])).collect(),
        dense: vec![2, width],
    };
    let both = || addressing(&[0, 1], &[None, None]);
    let mut cases = Vec::from([5, -6, i64::MAX, i64::MIN].map(|bad| case(along(0, 2), &[5, 3], &[[1, bad]], 3)));
    cases.extend([
        case(Addressing { wraps: false, ..along(0, 2) }, &[5, 3], &[[1, -1]], 3),
        case(along(0, 2), &[5, 0], &[[1, 5]], 0),
        case(along(0, 2), &[0, 3], &[[0, 0]], 3),
        case(both(), &[5, 3], &[[1, 0], [1, 3]], 1),
        case(both(), &[5, 3], &[[1, -6], [1, 2]], 1),
        case(both(), &[5, 0], &[[1, 1], [0, 0]], 1),
    ]);
    cases
}

/// A rank that cannot be merged down to the four axes that most kernels are compiled for.
fn deep_case() -> Case {
    let mut dice = Dice(3);
    let dense = vec![2, 2, 3, 2, 2, 2];
    let (table, index) = (dice.array(DType::F32, &[3; 6]), signed_indices(&mut dice, 3, &dense));
    Case { addressing: along(2, 6), table, indices: vec![index], dense }
}
