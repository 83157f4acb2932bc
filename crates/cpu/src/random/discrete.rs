//! Discrete distributions whose parameters are tensors, and permutations.

use tenon_core::{Bool, Inputs, Kernel, Nature, Output, Result, ensure, memory, with_dtype};

use super::Source;
use super::philox::Stream;
use super::real::{Real, exponential};
use super::sample::{below, in_batches, succeeds};
use crate::strided::{BATCH, generate};
use crate::{parallel, vectorized};

/// Refuses the first of `values` that is not `valid`.
pub(super) fn check_each<T: Real>(values: &[T], valid: impl Fn(f64) -> bool + Sync, complaint: &str) -> Result<()> {
    parallel::ranges(values.len(), 1, |range| {
        let mut values = values[range].iter().map(|value| value.cast::<f64>());
        if !vectorized!(values.clone().fold(true, |all, value| all & valid(value))) {
            return values.try_for_each(|value| {
                ensure!(valid(value), Argument, "{value} {complaint}");
                Ok(())
            });
        }
        Ok(())
    })
}

/// Ones with the probabilities in its last input, which is f32 or f64, and otherwise zeros.
#[derive(Clone, Debug, PartialEq)]
pub struct Bernoulli(pub Source);

impl Kernel for Bernoulli {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[inputs.0.len() - 1];
        with_dtype!(input.dtype(), T in floats => self.draw(input.slice::<T>(), &mut outputs[0]))
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

impl Bernoulli {
    fn draw<T: Real>(&self, probabilities: &[T], output: &mut Output<'_>) -> Result<()> {
        check_each(probabilities, |value| (0.0..=1.0).contains(&value), "is not a probability")?;
        in_batches(&self.0, output, 1, &|start, values: &mut [Bool], words| {
            vectorized!(
                for ((slot, &word), probability) in values.iter_mut().zip(words).zip(&probabilities[start..]) {
                    *slot = succeeds(word, probability.cast());
                }
            );
        })
    }
}

/// Counts with the means in its input, which is f32 or f64.
#[derive(Clone, Debug, PartialEq)]
pub struct Poisson(pub Source);

impl Kernel for Poisson {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.draw(inputs[0].slice::<T>(), &mut outputs[0]))
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

impl Poisson {
    fn draw<T: Real>(&self, rates: &[T], output: &mut Output<'_>) -> Result<()> {
        check_each(rates, |rate| rate >= 0.0, "is not a rate: it must be zero or more")?;
        let stream = self.0.reserve(4 * rates.len());
        generate(output, 64, &|start, counts: &mut [f64]| {
            for (count, index) in counts.iter_mut().zip(start..) {
                *count = match rates[index].cast::<f64>() {
                    rate @ ..10.0 => poisson_by_inversion(rate, f64::unit(&stream.block(index, 0))),
                    f64::INFINITY => f64::INFINITY,
                    rate => poisson_by_rejection(rate, stream, index),
                };
            }
        })
    }
}

fn poisson_by_inversion(rate: f64, mut unit: f64) -> f64 {
    let mut count = 0.0;
    let mut mass = libm::exp(-rate);
    // Rounding may leave the masses a little short of 1.
    while unit >= mass && mass > f64::EPSILON / 64.0 {
        unit -= mass;
        count += 1.0;
        mass *= rate / count;
    }
    count
}

/// Hörmann's transformed rejection with squeeze (1993), for rates of 10 and more.
fn poisson_by_rejection(rate: f64, stream: Stream, index: usize) -> f64 {
    let b = 0.931 + 2.53 * rate.sqrt();
    let a = 0.02483 * b - 0.059;
    let scale = 1.1239 + 1.1328 / (b - 3.4);
    let squeeze = 0.9277 - 3.6224 / (b - 2.0);
    let attempt = |attempt: u64| {
        let block = stream.block(index, attempt);
        let (u, v) = (f64::positive_unit(&block) - 0.5, f64::positive_unit(&block[2..]));
        let margin = 0.5 - u.abs();
        let count = ((2.0 * a / margin + b) * u + rate + 0.43).floor();
        let is_under_curve = || libm::log(v * scale / (a / (margin * margin) + b)) <= log_poisson_mass(rate, count);
        (margin >= 0.07 && v <= squeeze || count >= 0.0 && is_under_curve()).then_some(count)
    };
    (0..).find_map(attempt).expect("most attempts succeed")
}

pub(super) fn log_poisson_mass(rate: f64, count: f64) -> f64 {
    if count < 1e4 {
        return count * libm::log(rate) - rate - libm::lgamma(count + 1.0);
    }
    // Stirling's series, in which the large terms cancel before they are rounded.
    let excess = count - rate;
    excess - count * libm::log1p(excess / rate) - 0.5 * libm::log(std::f64::consts::TAU * count) - 1.0 / (12.0 * count)
}

/// For each row of weights, which are f32 or f64, a row of i64 indices drawn in proportion to them.
#[derive(Clone, Debug, PartialEq)]
pub struct Multinomial {
    pub source: Source,
    pub replacement: bool,
}

impl Kernel for Multinomial {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let last = inputs[0].sizes().len() - 1;
        let (categories, samples) = (inputs[0].size(last), outputs[0].size(last));
        with_dtype!(inputs[0].dtype(), T in floats => self.draw(inputs[0].slice::<T>(), categories, outputs[0].slice_mut(), samples))
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

impl Multinomial {
    fn draw<T: Real>(&self, weights: &[T], categories: usize, indices: &mut [i64], samples: usize) -> Result<()> {
        check_each(
            weights,
            |weight| (0.0..f64::INFINITY).contains(&weight),
            "is not a weight: it must be finite, and zero or more",
        )?;
        let empty = weights.chunks_exact(categories).position(|row| row.iter().all(T::is_zero));
        ensure!(empty.is_none(), Argument, "all the weights in row {} are zero", empty.unwrap_or(0));
        let rows = weights.len() / categories;
        // One sample is the same either way, and cheaper with replacement.
        let replacement = self.replacement || samples == 1;
        let blocks = if replacement { samples } else { categories };
        let stream = self.source.reserve(4 * rows * blocks);
        parallel::rows(rows, 2 * categories + 32 * blocks, indices, |range, indices| {
            for (row, indices) in range.zip(indices.chunks_exact_mut(samples)) {
                let weights = &weights[row * categories..][..categories];
                let block = |index: usize| stream.block(row * blocks + index, 0);
                if replacement { search(weights, indices, block) } else { race(weights, indices, block) }?;
            }
            Ok(())
        })
    }
}

/// The weights over the largest, so that sums and quotients of them stay in range.
fn relative<T: Real>(weights: &[T]) -> impl Iterator<Item = f64> {
    let largest: f64 = weights.iter().fold(T::zero(), |a, &b| if b > a { b } else { a }).cast();
    weights.iter().map(move |weight| weight.cast::<f64>() / largest)
}

/// Finds each draw among the running sums.
fn search<T: Real>(weights: &[T], indices: &mut [i64], block: impl Fn(usize) -> [u32; 4]) -> Result<()> {
    let mut sums = memory::scratch::<f64>(weights.len())?;
    let mut total = 0.0;
    for (sum, weight) in sums.iter_mut().zip(relative(weights)) {
        total += weight;
        *sum = total;
    }
    for (sample, index) in indices.iter_mut().enumerate() {
        let target = f64::unit(&block(sample)) * total;
        *index = sums.partition_point(|&sum| sum <= target) as i64;
    }
    Ok(())
}

/// Gives each category an exponential waiting time with its weight as the rate, and takes them as they arrive.
fn race<T: Real>(weights: &[T], indices: &mut [i64], block: impl Fn(usize) -> [u32; 4]) -> Result<()> {
    let mut arrivals = memory::vec_with_capacity(weights.len())?;
    // The bits of positive floats are in the floats' order.
    let arrival = |(index, weight): (usize, f64)| ((exponential::<f64>(&block(index)) / weight.abs()).to_bits(), index);
    arrivals.extend(relative(weights).enumerate().map(arrival));
    arrivals.select_nth_unstable(indices.len() - 1);
    arrivals[..indices.len()].sort_unstable();
    indices.iter_mut().zip(arrivals).for_each(|(index, (_, category))| *index = category as i64);
    Ok(())
}

/// The indices of an i64 vector in a random order, by the shuffle of Fisher and Yates.
#[derive(Clone, Debug, PartialEq)]
pub struct Permutation(pub Source);

impl Kernel for Permutation {
    fn run(&self, _: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let order = outputs[0].slice_mut::<i64>();
        let (stream, mut space) = (self.0.reserve(2 * order.len()), [[0; 4]; BATCH / 2]);
        for start in (0..order.len()).step_by(BATCH) {
            let words = stream.words(start / 2, 2 * BATCH.min(order.len() - start), &mut space);
            for (next, words) in (start..order.len()).zip(words.chunks_exact(2)) {
                let place = below(next as u64 + 1, words) as usize;
                order[next] = order[place];
                order[place] = next as i64;
            }
        }
        Ok(())
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}
