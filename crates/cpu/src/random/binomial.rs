//! The binomial distribution.

use tenon_core::{Inputs, Kernel, Nature, Output, Result, with_dtype};

use super::Source;
use super::discrete::{check_each, log_poisson_mass};
use super::philox::Stream;
use super::real::Real;
use crate::strided::generate;

/// The successes among the numbers of trials in its first input, with the probabilities in its second. Both are f32,
/// or both f64.
#[derive(Clone, Debug, PartialEq)]
pub struct Binomial(pub Source);

impl Kernel for Binomial {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([trials, probabilities], []) = inputs.named();
        with_dtype!(trials.dtype(), T in floats => self.draw(trials.slice::<T>(), probabilities.slice(), &mut outputs[0]))
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}

impl Binomial {
    fn draw<T: Real>(&self, trials: &[T], probabilities: &[T], output: &mut Output<'_>) -> Result<()> {
        check_each(trials, |count| (0.0..f64::INFINITY).contains(&count), "is not a number of trials")?;
        check_each(probabilities, |value| (0.0..=1.0).contains(&value), "is not a probability")?;
        let stream = self.0.reserve(4 * trials.len());
        generate(output, 64, &|start, counts: &mut [f64]| {
            for (count, index) in counts.iter_mut().zip(start..) {
                let trials = trials[index].cast::<f64>().floor();
                let probability = probabilities[index].cast::<f64>();
                let rarer = probability.min(1.0 - probability);
                let rare = match trials * rarer {
                    ..10.0 => by_inversion(trials, rarer, f64::unit(&stream.block(index, 0))),
                    _ => by_rejection(trials, rarer, stream, index),
                };
                *count = if probability > 0.5 { trials - rare } else { rare };
            }
        })
    }
}

fn by_inversion(trials: f64, probability: f64, mut unit: f64) -> f64 {
    let odds = probability / (1.0 - probability);
    let mut count = 0.0;
    let mut mass = libm::exp(trials * libm::log1p(-probability));
    // Rounding may leave the masses a little short of 1.
    while unit >= mass && count < trials && mass > f64::EPSILON / 64.0 {
        unit -= mass;
        mass *= odds * (trials - count) / (count + 1.0);
        count += 1.0;
    }
    count
}

/// Hörmann's transformed rejection with squeeze (1993), for a mean of 10 and more and a probability of at most 1/2.
fn by_rejection(trials: f64, probability: f64, stream: Stream, index: usize) -> f64 {
    let mean = trials * probability;
    let deviation = (mean * (1.0 - probability)).sqrt();
    let b = 1.15 + 2.53 * deviation;
    let a = 0.0248 * b + 0.01 * probability - 0.0873;
    let scale = (2.83 + 5.1 / b) * deviation;
    let squeeze = 0.92 - 4.2 / b;
    // Up to a constant, the mass is that of two independent Poisson counts that add up to the trials.
    let log_mass = |count: f64| log_poisson_mass(mean, count) + log_poisson_mass(trials - mean, trials - count);
    let mode = (mean + probability).floor();
    let attempt = |attempt: u64| {
        let block = stream.block(index, attempt);
        let (u, v) = (f64::positive_unit(&block) - 0.5, f64::positive_unit(&block[2..]));
        let margin = 0.5 - u.abs();
        let count = ((2.0 * a / margin + b) * u + mean + 0.5).floor();
        let is_under_curve = || libm::log(v * scale / (a / (margin * margin) + b)) <= log_mass(count) - log_mass(mode);
        ((0.0..=trials).contains(&count) && (margin >= 0.07 && v <= squeeze || is_under_curve())).then_some(count)
    };
    (0..).find_map(attempt).expect("most attempts succeed")
}
