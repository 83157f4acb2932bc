//! Class losses, the multilabel hinge and CTC.

use std::sync::Arc;

use tenon_core::DType::{self, F32, F64, I64};
use tenon_cpu::loss::{
    CrossEntropy, CrossEntropyBackward, Ctc, CtcBackward, MultilabelMargin, PickClass, SpreadClass, Transcripts,
};

use super::{drawn_from, range_of};
use crate::harness::{Array, Dice, Within, compare, refuses};

const IGNORED: i64 = -100;

/// Every third is ignored.
fn targets(dice: &mut Dice, classes: i64, sizes: &[i64]) -> Array {
    Array::from_fn(I64, sizes, |index| if index % 3 == 2 { IGNORED } else { dice.below(classes as usize) as i64 })
}

#[test]
fn classes_are_picked_and_spread() {
    let mut dice = Dice(3);
    let values = [0.0, 0.5, -1.25, 3.0, f64::NEG_INFINITY, f64::NAN];
    for (dtype, sizes) in [(F32, &[300, 7][..]), (F32, &[0, 3]), (F32, &[3, 5, 2, 9]), (F64, &[4, 1, 6])] {
        let per_sample = [&sizes[..1], &sizes[2..]].concat();
        let scores = drawn_from(&mut dice, &values, dtype, sizes);
        let targets = targets(&mut dice, sizes[1], &per_sample);
        let grads = dice.array(dtype, &per_sample);
        let blank = Array::blank(dtype, &per_sample);
        for weights in [None, Some(&Array::from_fn(dtype, &sizes[1..2], |class| class as f64 / 4.0))] {
            let inputs = [Some(&scores), Some(&targets), weights];
            compare(&PickClass { ignored: IGNORED }, &inputs, &[&blank, &blank], Within::Exactly);
            let inputs = [Some(&grads), Some(&targets), weights];
            compare(&SpreadClass { ignored: IGNORED }, &inputs, &[&Array::blank(dtype, sizes)], Within::Exactly);
        }
    }
}

fn cross_entropy_outputs(dtype: DType, samples: i64) -> [Array; 3] {
    [&[samples][..], &[samples], &[samples, 2]].map(|sizes| Array::blank(dtype, sizes))
}

fn cross_entropy(dice: &mut Dice, logits: &Array, forward: Within, backward: Within) {
    let dtype = logits.dtype;
    let samples = logits.layout.sizes[0];
    let classes = logits.layout.sizes[1];
    let targets = targets(dice, classes, &[samples]);
    let grads = dice.array(dtype, &[samples]);
    let weights = drawn_from(dice, &[0.0, 0.25, 0.5, 1.0], dtype, &[classes]);
    for (smoothing, weights) in [(0.0, None), (0.0, Some(&weights)), (0.2, None), (0.2, Some(&weights))] {
        let kernel = CrossEntropy { ignored: IGNORED, smoothing };
        let outputs = cross_entropy_outputs(dtype, samples);
        let results = compare(&kernel, &[Some(logits), Some(&targets), weights], &outputs.each_ref(), forward);
        let inputs = [Some(logits), Some(&targets), weights, Some(&results[2]), Some(&grads)];
        compare(&CrossEntropyBackward(kernel), &inputs, &[&Array::blank(dtype, &[samples, classes])], backward);
    }
}

/// The CPU adds up to 64 positive terms in a row. Backward, only one exponential differs: by 1.25 and 2 roundings.
const SUMS: f64 = 32.0;
const EXPONENTIALS: f64 = 4.0;

#[test]
fn cross_entropy_takes_short_and_long_rows() {
    let mut dice = Dice(4);
    for (dtype, sizes) in [(F32, [70, 5]), (F32, [0, 5]), (F32, [140, 33]), (F32, [3, 4500]), (F64, [5, 600])] {
        let logits = dice.array(dtype, &sizes);
        cross_entropy(&mut dice, &logits, Within::RoundingsOfLargest(SUMS), Within::RoundingsOfLargest(EXPONENTIALS));
    }
}

#[test]
fn cross_entropy_takes_masks_and_extremes() {
    let mut dice = Dice(5);
    let largest = range_of(F32).0;
    let never = f64::NEG_INFINITY;
    let rows = [
        [never, never, never],
        [never, 1.0, never],
        [0.5, never, 0.25],
        [1.0, f64::INFINITY, 0.0],
        [1.0, f64::NAN, 2.0],
        [largest, -largest, 0.0],
        [-largest, -largest, never],
        [1000.0, 999.0, -1000.0],
    ];
    for classes in [3, 300] {
        // Each row comes thrice, to meet both ignored targets and others.
        let logit = |index: usize| rows[index / classes / 3][index % classes * 3 / classes];
        let logits = Array::from_fn(F32, &[3 * rows.len() as i64, classes as i64], logit);
        cross_entropy(&mut dice, &logits, Within::Roundings(SUMS), Within::RoundingsOfLargest(EXPONENTIALS));
    }
}

#[test]
fn a_class_out_of_range_is_refused() {
    let mut dice = Dice(6);
    for (classes, bad) in [(4, 4), (4, -2), (40, i64::MAX), (40, i64::MIN)] {
        let (scores, weights) = (dice.array(F32, &[3, classes]), dice.array(F32, &[classes]));
        let targets = Array::of(&[0, bad, 1], &[3]);
        let row = dice.array(F32, &[3]);
        let inputs = [Some(&scores), Some(&targets), Some(&weights)];
        refuses(&PickClass { ignored: IGNORED }, &inputs, &[&row, &row]);
        refuses(&SpreadClass { ignored: IGNORED }, &[Some(&row), Some(&targets), Some(&weights)], &[&scores]);
        let kernel = CrossEntropy { ignored: IGNORED, smoothing: 0.0 };
        refuses(&kernel, &inputs, &cross_entropy_outputs(F32, 3).each_ref());
        // Even past the end of its list.
        let lists = Array::from_fn(I64, &[3, classes], |index| if index as i64 == classes + 2 { bad } else { -1 });
        refuses(&MultilabelMargin, &[Some(&scores), Some(&lists)], &[&row, &scores]);
    }
}

#[test]
fn the_hinge_counts_every_mention() {
    let mut dice = Dice(7);
    for (dtype, samples, classes) in [(F32, 40, 1), (F32, 50, 6), (F32, 0, 6), (F32, 4, 600), (F64, 140, 40)] {
        let scores = dice.array(dtype, &[samples, classes]);
        let class = |_| if dice.below(8) == 0 { -1 } else { dice.below(classes as usize) as i64 };
        let lists = Array::from_fn(I64, &[samples, classes], class);
        let outputs = [&Array::blank(dtype, &[samples]), &Array::blank(dtype, &[samples, classes])];
        // The CPU adds a slope up step by step, with half a rounding for each class and mention.
        compare(&MultilabelMargin, &[Some(&scores), Some(&lists)], &outputs, Within::Roundings(classes as f64));
    }
}

/// `samples` has the number of labels and the duration of each.
fn ctc(dtype: DType, times: i64, classes: usize, samples: &[(usize, usize)]) {
    let mut dice = Dice(8);
    let batch = samples.len() as i64;
    let room = samples.iter().map(|&(labels, _)| labels).max().unwrap();
    let transcripts = Arc::new(Transcripts {
        labels: (0..samples.len() * room).map(|_| dice.below(classes - 1) as i64).collect(),
        spans: samples.iter().enumerate().map(|(index, &(labels, _))| index * room..index * room + labels).collect(),
        durations: samples.iter().map(|&(_, duration)| duration).collect(),
        blank: classes - 1,
    });
    let sizes = [times, batch, classes as i64];
    let log_prob = |index| if index % 41 == 40 { f64::NEG_INFINITY } else { dice.real() / 4.0 - 1.0 };
    let log_probs = Array::from_fn(dtype, &sizes, log_prob);
    let outputs = [&Array::blank(dtype, &[batch]), &Array::blank(dtype, &[batch, times, 2 * room as i64 + 1])];
    // Each time adds about a rounding of the logarithm so far, which is at most 1.5 for each time.
    let (steps, logarithm) = (times as f64, 1.5 * times as f64);
    let results = compare(&Ctc(transcripts.clone()), &[Some(&log_probs)], &outputs, Within::RoundingsOfLargest(steps));
    let grads = dice.array(dtype, &[batch]);
    for zero_infinity in [false, true] {
        let kernel = CtcBackward { transcripts: transcripts.clone(), zero_infinity };
        let inputs = [&grads, &log_probs, &results[0], &results[1]].map(Some);
        compare(&kernel, &inputs, &[&Array::blank(dtype, &sizes)], Within::RoundingsOfLargest(steps * logarithm));
    }
}

#[test]
fn ctc_takes_empty_impossible_and_long_transcripts() {
    let samples = [(3, 9), (0, 9), (0, 0), (2, 0), (1, 1), (6, 4), (4, 7)];
    ctc(F32, 9, 4, &samples);
    ctc(F64, 9, 3, &samples.repeat(20));
    ctc(F64, 45, 7, &[(20, 45), (300, 5), (17, 40)]);
}
