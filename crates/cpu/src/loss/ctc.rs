//! Connectionist temporal classification.
//!
//! A transcript of `n` labels has `2n + 1` states: its labels, with a blank before, between and after them. An
//! alignment stays in a state, moves to the next, or skips a blank between different labels. Alpha is the
//! probability of all the ways to reach a state at a time, and beta that of all the ways from there to the end.

use std::ops::Range;
use std::sync::Arc;

use tenon_core::{Inputs, Kernel, Output, Result, memory, split, with_dtype};

use crate::parallel::{self, SharedSlice};
use crate::real::Real;

/// A state costs about this many additions at each time.
const STATE_COST: usize = 64;

/// What each sample of a batch says, and for how long. Every label is a valid class.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcripts {
    pub labels: Vec<i64>,
    /// Where each sample's labels are.
    pub spans: Vec<Range<usize>>,
    pub durations: Vec<usize>,
    pub blank: usize,
}

impl Transcripts {
    /// The number of states in the longest transcript.
    pub fn most_states(&self) -> usize {
        2 * self.spans.iter().map(Range::len).max().unwrap_or(0) + 1
    }

    fn states(&self, sample: usize) -> States<'_> {
        States { labels: &self.labels[self.spans[sample].clone()], blank: self.blank }
    }
}

#[derive(Clone, Copy)]
struct States<'a> {
    labels: &'a [i64],
    blank: usize,
}

impl States<'_> {
    fn len(self) -> usize {
        2 * self.labels.len() + 1
    }

    fn class(self, state: usize) -> usize {
        if state % 2 == 1 { self.labels[state / 2] as usize } else { self.blank }
    }

    /// Whether `state` can be reached from two states before.
    fn is_skipped_to(self, state: usize) -> bool {
        (2..self.len()).contains(&state) && self.class(state) != self.class(state - 2)
    }
}

/// The logarithm of the sum of the exponentials.
fn log_sum<T: Real>(terms: [T; 3]) -> T {
    let top = terms.into_iter().fold(T::neg_infinity(), T::max);
    let top = if top == T::neg_infinity() { T::zero() } else { top };
    terms.into_iter().fold(T::zero(), |sum, term| sum + (term - top).exp()).ln() + top
}

/// From log-probabilities as `[time, samples, classes]`: each sample's loss, and log alpha as
/// `[samples, time, states]`, which is minus infinity past a sample's end.
#[derive(Clone, Debug, PartialEq)]
pub struct Ctc(pub Arc<Transcripts>);

impl Kernel for Ctc {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => forward::<T>(&self.0, inputs, outputs))
    }
}

fn forward<T: Real>(transcripts: &Transcripts, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
    let log_probs = inputs[0].slice::<T>();
    let [times, batch, classes] = inputs[0].around(1);
    let [losses, alphas] = split(outputs).each_mut().map(Output::slice_mut::<T>);
    let width = transcripts.most_states();
    let never = T::neg_infinity();
    parallel::rows(batch, STATE_COST * times * width, (losses, alphas), |samples, (losses, alphas)| {
        for (sample, (loss, alphas)) in samples.zip(losses.iter_mut().zip(alphas.chunks_exact_mut(times * width))) {
            let states = transcripts.states(sample);
            let duration = transcripts.durations[sample];
            alphas.fill(never);
            for time in 0..duration {
                let emitted = &log_probs[(time * batch + sample) * classes..][..classes];
                let (past, now) = alphas.split_at_mut(time * width);
                let before = &past[past.len().saturating_sub(width)..];
                for state in 0..states.len().min(2 * time + 2) {
                    let from = |back: usize, is_allowed: bool| if is_allowed { before[state - back] } else { never };
                    let reached = match time {
                        0 => T::zero(),
                        _ => log_sum([before[state], from(1, state > 0), from(2, states.is_skipped_to(state))]),
                    };
                    now[state] = reached + emitted[states.class(state)];
                }
            }
            *loss = match (duration, states.len()) {
                (0, 1) => T::zero(),
                (0, _) => T::infinity(),
                (_, 1) => -alphas[(duration - 1) * width],
                (_, len) => {
                    let last = &alphas[(duration - 1) * width..];
                    -log_sum([last[len - 1], last[len - 2], never])
                }
            };
        }
        Ok(())
    })
}

/// From the losses' gradient, the log-probabilities and the two outputs of [`Ctc`]: the gradient with respect to
/// the logits that the log-probabilities were made from.
#[derive(Clone, Debug, PartialEq)]
pub struct CtcBackward {
    pub transcripts: Arc<Transcripts>,
    /// Whether a sample that has no alignment gets zeros.
    pub zero_infinity: bool,
}

impl Kernel for CtcBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.backward::<T>(inputs, outputs[0].slice_mut()))
    }
}

impl CtcBackward {
    fn backward<T: Real>(&self, inputs: &Inputs<'_>, output: &mut [T]) -> Result<()> {
        let ([grads, log_probs, losses, alphas], []) = inputs.named();
        let [times, batch, classes] = log_probs.around(1);
        let [grads, log_probs, losses, alphas] = [grads, log_probs, losses, alphas].map(|input| input.slice::<T>());
        let width = self.transcripts.most_states();
        let output = SharedSlice::new(output);
        let never = T::neg_infinity();
        parallel::ranges(batch, times * (STATE_COST * width + 8 * classes), |samples| {
            let (mut betas, mut visits) = (memory::scratch::<T>(width + 2)?, memory::scratch::<T>(classes)?);
            for sample in samples {
                let states = self.transcripts.states(sample);
                let loss = losses[sample];
                let is_dropped = self.zero_infinity && loss == T::infinity();
                let duration = if is_dropped { 0 } else { self.transcripts.durations[sample] };
                // After the last time, only the last state leads to the end.
                betas.fill(never);
                betas[states.len() - 1] = T::zero();
                for time in (0..times).rev() {
                    // SAFETY: each sample belongs to one task.
                    let output = unsafe { output.row(time * batch + sample, classes) };
                    if time >= duration {
                        output.fill(T::zero());
                        continue;
                    }
                    let emitted = &log_probs[(time * batch + sample) * classes..][..classes];
                    let alphas = &alphas[(sample * times + time) * width..][..states.len()];
                    // With no alignment at all, no class has a defined share of them.
                    visits.fill(if loss.is_finite() { T::zero() } else { T::nan() });
                    for (state, &alpha) in alphas.iter().enumerate() {
                        let skipping = if states.is_skipped_to(state + 2) { betas[state + 2] } else { never };
                        let onward = log_sum([betas[state], betas[state + 1], skipping]);
                        visits[states.class(state)] += (alpha + onward + loss).exp();
                        betas[state] = onward + emitted[states.class(state)];
                    }
                    for ((result, &emitted), &visits) in output.iter_mut().zip(emitted).zip(&*visits) {
                        *result = (emitted.exp() - visits) * grads[sample];
                    }
                }
            }
            Ok(())
        })
    }
}
