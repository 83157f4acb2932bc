//! Attention by its definition, for finite operands whose scores or sums overflow in tiles.

use tenon_core::memory::{self, Scratch};
use tenon_core::{Input, Result};

use super::scores::Scores;
use crate::matmul::Factor;
use crate::real::{Real, all_finite};
use crate::rescaled::Rescaled;

/// One head of queries, with its keys and values.
pub(super) struct Head<'a, T> {
    scores: &'a Scores<'a>,
    head: usize,
    queries: Scratch<T>,
    keys: Scratch<T>,
    values: Scratch<T>,
    /// What the mask adds to each score of the latest query,
    offsets: Scratch<T>,
    /// and the keys that it sees, each with its score and then its probability.
    seen: Vec<(usize, Rescaled)>,
}

impl<'a, T: Real> Head<'a, T> {
    /// None if a key or a value is not finite, which no wider range would mend.
    pub fn new(scores: &'a Scores<'a>, head: usize) -> Result<Option<Self>> {
        let keys = packed::<T>(scores.key, head / scores.group)?;
        let values = packed::<T>(scores.value, head / scores.group)?;
        if !all_finite(&keys) || !all_finite(&values) {
            return Ok(None);
        }
        let queries = packed(scores.query, head)?;
        let offsets = memory::scratch(scores.keys)?;
        Ok(Some(Head { scores, head, queries, keys, values, offsets, seen: memory::vec_with_capacity(scores.keys)? }))
    }

    /// Finds the probabilities of the keys that `query` sees. Says whether it and its mask are numbers.
    fn weigh(&mut self, query: usize) -> bool {
        let Scores { depth, keys, scoring, .. } = *self.scores;
        let own = &self.queries[query * depth..][..depth];
        self.offsets.fill(T::zero());
        self.scores.turn_to_scores([&mut self.offsets[..]].into_iter(), self.head, &(query..query + 1), &(0..keys));
        if !all_finite(own) || !self.offsets.iter().all(|&offset| offset < T::infinity()) {
            return false;
        }
        self.seen.clear();
        for (key, &offset) in self.offsets.iter().enumerate().filter(|(_, offset)| offset.is_finite()) {
            let score = dot(own, &self.keys[key * depth..]) * Rescaled::of(scoring.scale) + Rescaled::of(offset);
            self.seen.push((key, score));
        }
        let scores = self.seen.iter().map(|&(_, score)| score);
        let top = scores.reduce(|a, b| if (b - a).is_positive() { b } else { a }).unwrap_or(Rescaled::ZERO);
        for (_, score) in &mut self.seen {
            *score = Rescaled::of((*score - top).rounded::<f64>().exp());
        }
        let total: Rescaled = self.seen.iter().map(|&(_, weight)| weight).sum();
        self.seen.iter_mut().for_each(|(_, weight)| *weight = *weight / total);
        true
    }

    /// Writes the result of `query` if that is a number, and says whether it came from some key.
    pub fn attend(&mut self, query: usize, output: &mut [T]) -> bool {
        if !self.weigh(query) {
            return false;
        }
        let width = output.len();
        for (column, result) in output.iter_mut().enumerate() {
            let terms = self.seen.iter().map(|&(key, weight)| weight * Rescaled::of(self.values[key * width + column]));
            *result = terms.sum::<Rescaled>().rounded();
        }
        !self.seen.is_empty()
    }

    /// Adds to the gradients of the head's queries, keys and values. Says whether `grad` and all else were numbers.
    fn differentiate(&mut self, grad: &[T], [of_queries, of_keys, of_values]: [&mut [Rescaled]; 3]) -> bool {
        let Scores { depth, value_depth, scoring, .. } = *self.scores;
        for (query, grad) in grad.chunks_exact(value_depth).enumerate() {
            if !all_finite(grad) || !self.weigh(query) {
                return false;
            }
            let pull = |key: usize| dot(grad, &self.values[key * value_depth..]);
            let alignment: Rescaled = self.seen.iter().map(|&(key, weight)| weight * pull(key)).sum();
            for &(key, weight) in &self.seen {
                let slope = weight * (pull(key) - alignment) * Rescaled::of(scoring.scale);
                add_multiple(&mut of_queries[query * depth..], slope, &self.keys[key * depth..][..depth]);
                add_multiple(&mut of_keys[key * depth..], slope, &self.queries[query * depth..][..depth]);
                add_multiple(&mut of_values[key * value_depth..], weight, grad);
            }
        }
        true
    }
}

/// Overwrites the gradients of a key head's queries, keys and values, unless an operand is not finite.
#[cold]
pub(super) fn differentiate<T: Real>(
    scores: &Scores<'_>,
    grad: Input<'_>,
    key_head: usize,
    gradients: [&mut [T]; 3],
) -> Result<()> {
    let [of_queries, of_keys, of_values] = gradients.each_ref().map(|gradient| zeros(gradient.len()));
    let mut sums = [of_queries?, of_keys?, of_values?];
    let [of_queries, of_keys, of_values] = &mut sums;
    let heads = (key_head * scores.group..).zip(of_queries.chunks_exact_mut(scores.queries * scores.depth));
    for (index, of_queries) in heads {
        let Some(mut head) = Head::<T>::new(scores, index)? else { return Ok(()) };
        if !head.differentiate(&packed(grad, index)?, [of_queries, of_keys, of_values]) {
            return Ok(());
        }
    }
    for (gradient, sums) in gradients.into_iter().zip(sums) {
        gradient.iter_mut().zip(sums).for_each(|(element, sum)| *element = sum.rounded());
    }
    Ok(())
}

fn zeros(len: usize) -> Result<Vec<Rescaled>> {
    let mut zeros = memory::vec_with_capacity(len)?;
    zeros.resize(len, Rescaled::ZERO);
    Ok(zeros)
}

/// One head of an operand, row after row.
fn packed<T: Real>(operand: Input<'_>, head: usize) -> Result<Scratch<T>> {
    let [_, rows, columns] = operand.around(operand.sizes().len() - 2);
    let mut elements = memory::scratch(rows * columns)?;
    Factor::of_batch(operand, head).copy_to(&mut elements)?;
    Ok(elements)
}

fn dot<T: Real>(a: &[T], b: &[T]) -> Rescaled {
    a.iter().zip(b).map(|(&a, &b)| Rescaled::of(a) * Rescaled::of(b)).sum()
}

fn add_multiple<T: Real>(sums: &mut [Rescaled], factor: Rescaled, terms: &[T]) {
    sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = *sum + factor * Rescaled::of(term));
}
