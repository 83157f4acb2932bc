//! Norms over contiguous runs of elements.

use tenon_core::{Element, Inputs, Kernel, Output, Result, split, with_dtype};

use super::{NEAR, PerChannel};
use crate::real::{Real, sums};
use crate::rescaled::Rescaled;
use crate::spread::{Spread, is_in_range};
use crate::{parallel, vectorized};

/// Elements seen as `[samples, groups, channels, positions]`. Each group of each sample is a run that is
/// standardized by itself. Layer norm has one group and one position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grouping {
    pub samples: usize,
    pub groups: usize,
    /// In one group.
    pub channels: usize,
    pub positions: usize,
    /// Whether the mean is subtracted. RMS norm takes it to be zero.
    pub centered: bool,
}

impl Grouping {
    pub(super) fn run_len(self) -> usize {
        self.channels * self.positions
    }

    /// The part of one value per channel that applies to a run.
    #[inline(always)]
    pub(super) fn of_run<T>(self, values: &[T], run: usize) -> &[T] {
        &values[run % self.groups * self.channels..][..self.channels]
    }
}

/// From an input and perhaps a weight and a bias: the result, and each run's mean and reciprocal deviation.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupNorm {
    pub grouping: Grouping,
    pub eps: f64,
}

impl Kernel for GroupNorm {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.normalize::<T>(inputs, outputs))
    }
}

impl GroupNorm {
    fn normalize<T: Real>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([input], [weight, bias]) = inputs.named();
        let input = input.slice::<T>();
        let grouping = self.grouping;
        let [output, means, rstds] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if input.is_empty() {
            means.fill(T::zero());
            rstds.fill(T::nan());
            return Ok(());
        }
        let weight = PerChannel::new(weight, T::one(), grouping.groups * grouping.channels)?;
        let bias = PerChannel::new(bias, T::zero(), grouping.groups * grouping.channels)?;
        let len = grouping.run_len();

        parallel::rows(means.len(), 2 * len, (output, means, rstds), |runs, (output, means, rstds)| {
            vectorized!(for (index, (run, output)) in runs.zip(output.chunks_exact_mut(len)).enumerate() {
                let run = Run {
                    input: &input[run * len..][..len],
                    weight: grouping.of_run(weight.values(), run),
                    bias: grouping.of_run(bias.values(), run),
                    positions: grouping.positions,
                };
                (means[index], rstds[index]) = self.standardize(&run, output);
            });
            Ok(())
        })
    }

    /// Gives the mean and the reciprocal deviation.
    #[inline(always)]
    fn standardize<T: Real>(&self, run: &Run<'_, T>, output: &mut [T]) -> (T, T) {
        let count = (output.len() as f64).cast::<T>();
        let mean = if self.grouping.centered { sums([run.input], |x| x)[0] / count } else { T::zero() };
        let [squares] = sums([run.input, output], |[x, _]| [(x - mean) * (x - mean)]);
        let variance = squares / count;
        let padded = variance + self.eps.cast();
        if !is_in_range(padded) || mean.abs() > variance.sqrt() * NEAR.cast() {
            return self.standardize_carefully(run, output);
        }
        let rstd = padded.sqrt().recip();
        run.write(output, |x| (x - mean) * rstd);
        (mean, rstd)
    }

    #[inline(never)]
    fn standardize_carefully<T: Real>(&self, run: &Run<'_, T>, output: &mut [T]) -> (T, T) {
        let spread =
            if self.grouping.centered { Spread::of([run.input].into_iter()) } else { Spread::around_zero(run.input) };
        let variance = spread.squares() / Rescaled::of(output.len() as f64);
        let rstd = Rescaled::ONE / (variance + Rescaled::of(self.eps)).sqrt();
        vectorized!(run.write(output, spread.deviations_times(rstd)));
        (spread.mean()[0], rstd.rounded())
    }
}

/// One run, with a weight and a bias for each of its channels.
struct Run<'a, T> {
    input: &'a [T],
    weight: &'a [T],
    bias: &'a [T],
    positions: usize,
}

impl<T: Real> Run<'_, T> {
    #[inline(always)]
    fn write(&self, output: &mut [T], standardized: impl Fn(T) -> T) {
        let parameters = self.weight.iter().zip(self.bias);
        if self.positions == 1 {
            for ((y, &x), (&weight, &bias)) in output.iter_mut().zip(self.input).zip(parameters) {
                *y = standardized(x) * weight + bias;
            }
            return;
        }
        let planes = output.chunks_exact_mut(self.positions).zip(self.input.chunks_exact(self.positions));
        for ((output, input), (&weight, &bias)) in planes.zip(parameters) {
            for (y, &x) in output.iter_mut().zip(input) {
                *y = standardized(x) * weight + bias;
            }
        }
    }
}
