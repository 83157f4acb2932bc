use tenon_core::DType;
use tenon_cpu::bag::{EmbeddingBag, Pooling};

use crate::harness::{Array, Dice, Within, compare, refuses};

fn outputs(pooling: Pooling, table: &Array, indices: i64, bags: i64) -> [Array; 4] {
    let width = table.layout.sizes[1];
    [
        Array::blank(table.dtype, &[bags, width]),
        Array::blank(DType::I64, &[indices]),
        Array::blank(DType::I64, &[bags]),
        Array::blank(DType::I64, &[bags, if pooling == Pooling::Max { width } else { 0 }]),
    ]
}

#[test]
fn bags_are_pooled_as_on_the_cpu() {
    let mut dice = Dice(1);
    let indices = dice.indices(7, &[200]);
    let offsets = Array::of(&[0i64, 0, 1, 5, 5, 190, 200], &[7]);
    for (dtype, width, bags) in [(DType::F32, 37, 7), (DType::F64, 3, 6), (DType::F32, 0, 7), (DType::F32, 3, 0)] {
        let (table, weights) = (dice.array(dtype, &[7, width]), dice.array(dtype, &[200]));
        let ways = [(Pooling::Sum, Some(&weights)), (Pooling::Sum, None), (Pooling::Mean, None), (Pooling::Max, None)];
        for ((pooling, weights), padding) in ways.into_iter().flat_map(|way| [(way, None), (way, Some(2))]) {
            let inputs = [Some(&table), Some(&indices), Some(&offsets), weights];
            let outputs = outputs(pooling, &table, 200, bags);
            compare(&EmbeddingBag { pooling, padding }, &inputs, &outputs.each_ref(), Within::Exactly);
        }
    }
}

#[test]
fn bad_indices_and_offsets_are_refused() {
    let table = Dice(2).array(DType::F32, &[4, 3]);
    let kernel = EmbeddingBag { pooling: Pooling::Sum, padding: None };
    let faults: [([i64; 3], [i64; 2]); 5] =
        [([0, 4, 1], [0, 1]), ([0, 1, -1], [0, 1]), ([0; 3], [1, 2]), ([0; 3], [0, -1]), ([0; 3], [0, 4])];
    for (indices, offsets) in faults {
        let (indices, offsets) = (Array::of(&indices, &[3]), Array::of(&offsets, &[2]));
        let outputs = outputs(Pooling::Sum, &table, 3, 2);
        refuses(&kernel, &[Some(&table), Some(&indices), Some(&offsets), None], &outputs.each_ref());
    }
}
