//! Attention, forward and backward.

use tenon_core::DType::{self, Bool, F32, F64};
use tenon_core::{Device, Scalar};
use tenon_cpu::attention::{Attention, AttentionBackward, Scoring};

use super::{changed, roundings};
use crate::harness::{Array, Dice, GPU, Within, assert_close, run};

#[derive(Clone, Copy)]
struct Sizes {
    batch: i64,
    heads: i64,
    key_heads: i64,
    queries: i64,
    keys: i64,
    depth: i64,
    value_depth: i64,
}

const SMALL: Sizes = Sizes { batch: 2, heads: 2, key_heads: 1, queries: 35, keys: 37, depth: 9, value_depth: 5 };
const TINY: Sizes = Sizes { batch: 1, heads: 4, key_heads: 2, queries: 3, keys: 34, depth: 3, value_depth: 2 };

struct Case {
    sizes: Sizes,
    query: Array,
    key: Array,
    value: Array,
    mask: Option<Array>,
    grad: Array,
    scoring: Scoring,
    interleaved: bool,
}

impl Case {
    fn new(dtype: DType, sizes: Sizes, causal: bool) -> Case {
        let Sizes { batch, heads, key_heads, queries, keys, depth, value_depth } = sizes;
        let mut dice = Dice((queries * keys) as u64);
        // The queries' heads alternate, and the values lie by columns.
        let query_strides = [queries * heads * depth, depth, heads * depth, 1];
        let value_strides = [key_heads * keys * value_depth, keys * value_depth, 1, keys];
        let (of_query, of_value) = ([batch, heads, queries, depth], [batch, key_heads, keys, value_depth]);
        Case {
            sizes,
            query: dice.array(dtype, &of_query).viewed(&of_query, &query_strides, 0),
            key: dice.array(dtype, &[batch, key_heads, keys, depth]),
            value: dice.array(dtype, &of_value).viewed(&of_value, &value_strides, 0),
            mask: None,
            grad: dice.array(dtype, &[batch, heads, queries, value_depth]),
            scoring: Scoring { scale: (depth as f64).sqrt().recip(), causal },
            interleaved: false,
        }
    }

    /// One mask for all of a sample's heads. It hides every key from query 1, and the first 33 from query 2.
    fn masked(self, dtype: DType) -> Case {
        let Sizes { batch, heads, queries, keys, .. } = self.sizes;
        let mut dice = Dice(3);
        let mask = Array::from_fn(dtype, &[batch, queries, keys], |index| {
            let (query, key) = (index as i64 / keys % queries, index as i64 % keys);
            match (dtype, query == 1 || query == 2 && key < 33 || dice.below(4) == 0) {
                (Bool, is_hidden) => Scalar::from(!is_hidden),
                (_, true) => f64::NEG_INFINITY.into(),
                (_, false) => dice.real().into(),
            }
        });
        Case { mask: Some(mask.viewed(&[batch, heads, queries, keys], &[queries * keys, 0, keys, 1], 0)), ..self }
    }

    /// The result, the statistics and the three gradients. The backward pass gets what this device's forward one gave.
    fn outputs(&self, device: Device) -> Vec<Array> {
        let (Sizes { batch, heads, queries, value_depth, .. }, dtype) = (self.sizes, self.query.dtype);
        let operands = [Some(&self.query), Some(&self.key), Some(&self.value), self.mask.as_ref()];
        let middle = if self.interleaved { [queries, heads] } else { [heads, queries] };
        let result = Array::blank(dtype, &[batch, middle[0], middle[1], value_depth]);
        let kernel = Attention { scoring: self.scoring, interleaved: self.interleaved };
        let forward = run(device, &kernel, &operands, &[&result, &Array::blank(dtype, &[batch, heads, queries, 2])]);
        forward.outcome.unwrap();

        let (results, grads) = (forward.outputs[0].elements(), self.grad.elements());
        let alignments = Array::from_fn(dtype, &[batch, heads, queries, 1], |row| {
            let sample = row as i64 / queries / heads;
            let head = row as i64 / queries % heads;
            let query = row as i64 % queries;
            let place = if self.interleaved { ((sample * queries + query) * heads + head) as usize } else { row };
            let width = value_depth as usize;
            let pairs = results[place * width..][..width].iter().zip(&grads[row * width..]);
            pairs.map(|(result, grad)| result.to::<f64>() * grad.to::<f64>()).sum::<f64>()
        });
        let inputs = [&operands[..], &[Some(&self.grad), Some(&forward.outputs[1]), Some(&alignments)]].concat();
        let gradients = [&self.query, &self.key, &self.value].map(|of| Array::blank(dtype, &of.layout.sizes));
        let backward = run(device, &AttentionBackward(self.scoring), &inputs, &gradients.each_ref());
        backward.outcome.unwrap();
        [forward.outputs, backward.outputs].concat()
    }

    #[track_caller]
    fn check(&self) -> Vec<Array> {
        let Sizes { heads, key_heads, queries, keys, depth, value_depth, .. } = self.sizes;
        // The error of a score, which is below 8, becomes a relative one of its weight.
        let terms = heads / key_heads * queries + keys + depth + value_depth;
        let within = Within::RoundingsOfLargest(8.0 + roundings(terms as usize));
        let ours = self.outputs(GPU);
        let names = ["result", "statistics", "queries' gradient", "keys' gradient", "values' gradient"];
        for ((ours, expected), name) in ours.iter().zip(self.outputs(Device::Cpu)).zip(names) {
            assert_close(ours, &expected, within, name);
        }
        assert_eq!(tenon_cuda::host_fallbacks(), 0);
        ours
    }
}

fn scaled(array: &Array, factor: f64) -> Array {
    let elements = array.elements();
    changed(array, &Vec::from_iter(elements.iter().map(|element| element.to::<f64>() * factor).enumerate()))
}

fn is_finite(array: &Array) -> bool {
    array.elements().iter().all(|element| element.to::<f64>().is_finite())
}

#[test]
fn masks_and_causality() {
    for causal in [false, true] {
        Case::new(F32, SMALL, causal).check();
        Case::new(F32, SMALL, causal).masked(Bool).check();
        Case { interleaved: true, ..Case::new(F32, SMALL, causal).masked(F32) }.check();
    }
    Case::new(F64, SMALL, true).masked(F64).check();
}

#[test]
fn causality_with_unequal_lengths() {
    for (queries, keys) in [(3, 70), (70, 3), (1, 2)] {
        Case::new(F32, Sizes { queries, keys, ..TINY }, true).check();
    }
}

#[test]
fn the_larger_tile() {
    let sizes = Sizes { batch: 1, heads: 32, key_heads: 32, queries: 65, keys: 66, depth: 3, value_depth: 2 };
    Case::new(F32, sizes, true).masked(Bool).check();
    let sizes = Sizes { heads: 1, key_heads: 1, queries: 33, keys: 33, depth: 17, value_depth: 66, batch: 64 };
    Case::new(F32, sizes, false).check();
}

#[test]
fn wide_heads_are_cut_into_bands() {
    for (depth, value_depth) in [(131, 40), (33, 161)] {
        Case::new(F32, Sizes { depth, value_depth, heads: 2, ..TINY }, false).check();
    }
}

#[test]
fn a_new_token_shares_out_a_long_cache() {
    let sizes = Sizes { queries: 1, keys: 401, ..TINY };
    Case::new(F32, sizes, false).check();
    Case::new(F32, Sizes { queries: 3, ..sizes }, false).masked(Bool).check();
    Case::new(F32, Sizes { heads: 1, key_heads: 1, keys: 33 * 128 + 1, ..sizes }, false).check();
    // The first queries see nothing of the second slice.
    Case::new(F32, Sizes { heads: 1, key_heads: 1, queries: 140, keys: 140, ..sizes }, true).check();
}

#[test]
fn what_overflows_on_the_way_is_found_again() {
    for (dtype, huge) in [(F32, 1e25), (F64, 1e200)] {
        // Positive queries and negative keys make every score overflow downward.
        for are_opposed in [false, true] {
            let mut case = Case::new(dtype, TINY, false).masked(Bool);
            if are_opposed {
                case.query = Array::from_fn(dtype, &case.query.layout.sizes, |index| (1 + index % 5) as f64);
                case.key = Array::from_fn(dtype, &case.key.layout.sizes, |index| -1.0 - index as f64);
            }
            let outputs = Case { query: scaled(&case.query, huge), key: scaled(&case.key, huge), ..case }.check();
            assert!(is_finite(&outputs[0]) && outputs[2..].iter().all(is_finite));
        }
    }
    // Only the sums of the values overflow.
    let case = Case::new(F32, TINY, false);
    let value = Array::from_fn(F32, &case.value.layout.sizes, |index| 3e38 - 1e37 * (index % 17) as f64);
    let outputs = Case { value, query: scaled(&case.query, 0.1), grad: scaled(&case.grad, 0.01), ..case }.check();
    assert!(is_finite(&outputs[0]) && outputs[2..].iter().all(is_finite));
}

#[test]
fn what_is_not_a_number_spreads_as_on_the_cpu() {
    for bad in [f64::NAN, f64::INFINITY] {
        let case = || Case::new(F32, TINY, false).masked(F32);
        Case { query: changed(&case().query, &[(0, bad)]), ..case() }.check();
        Case { key: changed(&case().key, &[(4, bad)]), ..case() }.check();
        Case { value: changed(&case().value, &[(4, bad)]), ..case() }.check();
        Case { grad: changed(&case().grad, &[(0, bad)]), ..case() }.check();
        Case { mask: case().mask.map(|mask| changed(&mask, &[(4, bad)])), ..case() }.check();
    }
}
