//! Norms over contiguous runs of elements.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::{PerChannel, column_totals, narrow_into};
use crate::parallel::{self, SharedSlice};
use crate::real::{Real, sums};
use crate::vectorized;

/// Where channels are single elements, this many samples share one partial sum of the parameters' gradients.
const SAMPLES_PER_BLOCK: usize = 32;

/// Elements seen as `[samples, groups, channels, positions]`. Each group of each sample is a run that is
/// standardized by itself. Layer norm has one group and one position.
#[derive(Clone, Copy)]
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
    fn run_len(self) -> usize {
        self.channels * self.positions
    }

    /// The part of one value per channel that applies to a run.
    #[inline(always)]
    fn of_run<T>(self, values: &[T], run: usize) -> &[T] {
        &values[run % self.groups * self.channels..][..self.channels]
    }
}

/// From an input and perhaps a weight and a bias: the result, and each run's mean and reciprocal deviation.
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
        let (grouping, input) = (self.grouping, inputs[0].slice::<T>());
        let [output, means, rstds] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if input.is_empty() {
            means.fill(T::zero());
            rstds.fill(T::nan());
            return Ok(());
        }
        let weight = PerChannel::new(inputs.optional(1), T::one(), grouping.groups * grouping.channels)?;
        let bias = PerChannel::new(inputs.optional(2), T::zero(), grouping.groups * grouping.channels)?;
        let (weight, bias, len, eps) = (weight.values(), bias.values(), grouping.run_len(), self.eps.cast::<T>());
        let count = (len as f64).cast::<T>();

        parallel::rows(means.len(), 2 * len, (output, means, rstds), |runs, (output, means, rstds)| {
            vectorized!(for (index, (run, output)) in runs.zip(output.chunks_exact_mut(len)).enumerate() {
                let input = &input[run * len..][..len];
                let mean = if grouping.centered { sums([input], |x| x)[0] / count } else { T::zero() };
                let [squares] = sums([input, output], |[x, _]| [(x - mean) * (x - mean)]);
                let rstd = (squares / count + eps).sqrt().recip();
                (means[index], rstds[index]) = (mean, rstd);

                let parameters = grouping.of_run(weight, run).iter().zip(grouping.of_run(bias, run));
                if grouping.positions == 1 {
                    for ((y, &x), (&weight, &bias)) in output.iter_mut().zip(input).zip(parameters) {
                        *y = (x - mean) * rstd * weight + bias;
                    }
                    continue;
                }
                let planes = output.chunks_exact_mut(grouping.positions).zip(input.chunks_exact(grouping.positions));
                for ((output, input), (&weight, &bias)) in planes.zip(parameters) {
                    let scale = rstd * weight;
                    for (y, &x) in output.iter_mut().zip(input) {
                        *y = (x - mean) * scale + bias;
                    }
                }
            });
            Ok(())
        })
    }
}

/// From the result's gradient, the input, the means, the reciprocal deviations and perhaps the weight: the
/// gradients of the input, the weight and the bias.
pub struct GroupNormBackward(pub Grouping);

impl Kernel for GroupNormBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => backward::<T>(self.0, inputs, outputs))
    }
}

fn backward<T: Real>(grouping: Grouping, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
    let [grad, input, means, rstds] = [0, 1, 2, 3].map(|index| inputs[index].slice::<T>());
    let [input_grad, weight_grad, bias_grad] = split(outputs).each_mut().map(Output::slice_mut::<T>);
    if input.is_empty() {
        weight_grad.fill(T::zero());
        bias_grad.fill(T::zero());
        return Ok(());
    }
    let Grouping { samples, groups, channels, positions, .. } = grouping;
    let weight = PerChannel::new(inputs.optional(4), T::one(), groups * channels)?;
    let (weight, len, input_grad) = (weight.values(), grouping.run_len(), SharedSlice::new(input_grad));

    // A task is one group of one block of samples, and has its own partial sums.
    let block = SAMPLES_PER_BLOCK.div_ceil(positions);
    let tasks = samples.div_ceil(block) * groups;
    let (mut for_weight, mut for_bias) = (memory::zeroed::<T>(tasks * channels)?, memory::zeroed(tasks * channels)?);
    let partials = (&mut for_weight[..], &mut for_bias[..]);
    parallel::rows(tasks, 3 * block.min(samples) * len, partials, |tasks, (for_weight, for_bias)| {
        let partials = for_weight.chunks_exact_mut(channels).zip(for_bias.chunks_exact_mut(channels));
        vectorized!(for (task, (for_weight, for_bias)) in tasks.zip(partials) {
            for sample in (task / groups * block..samples).take(block) {
                let index = sample * groups + task % groups;
                let run = Run {
                    grad: &grad[index * len..][..len],
                    input: &input[index * len..][..len],
                    weight: grouping.of_run(weight, index),
                    mean: means[index],
                    rstd: rstds[index],
                    centered: grouping.centered,
                };
                // SAFETY: each run belongs to one task.
                let input_grad = unsafe { input_grad.row(index, len) };
                match positions {
                    1 => run.by_elements(input_grad, for_weight, for_bias),
                    _ => run.by_planes(positions, input_grad, for_weight, for_bias),
                }
            }
        });
        Ok(())
    })?;
    narrow_into(weight_grad, &column_totals(&for_weight, groups * channels)?);
    narrow_into(bias_grad, &column_totals(&for_bias, groups * channels)?);
    Ok(())
}

/// One run on the way back. Its methods write its gradient, and add its share of the parameters'.
struct Run<'a, T> {
    grad: &'a [T],
    input: &'a [T],
    weight: &'a [T],
    mean: T,
    rstd: T,
    centered: bool,
}

impl<T: Real> Run<'_, T> {
    /// What the run's statistics take from each element's gradient: a constant, and a multiple of its deviation.
    /// The arguments are the sums of the weighted gradient, plain and times the deviation.
    #[inline(always)]
    fn corrections(&self, total: T, moment: T) -> (T, T) {
        let share = self.rstd / (self.input.len() as f64).cast();
        (if self.centered { total * share } else { T::zero() }, moment * self.rstd * self.rstd * share)
    }

    #[inline(always)]
    fn by_elements(&self, input_grad: &mut [T], for_weight: &mut [T], for_bias: &mut [T]) {
        let Run { grad, input, weight, mean, rstd, .. } = *self;
        let [total, moment] = sums([grad, input, weight, input_grad], |[g, x, w, _]| [g * w, g * w * (x - mean)]);
        let (offset, slope) = self.corrections(total, moment);
        for (((dx, &g), &x), &w) in input_grad.iter_mut().zip(grad).zip(input).zip(weight) {
            *dx = g * w * rstd - offset - (x - mean) * slope;
        }
        for (((dw, db), &g), &x) in for_weight.iter_mut().zip(for_bias).zip(grad).zip(input) {
            *dw += g * (x - mean) * rstd;
            *db += g;
        }
    }

    #[inline(always)]
    fn by_planes(&self, positions: usize, input_grad: &mut [T], for_weight: &mut [T], for_bias: &mut [T]) {
        let Run { mean, rstd, .. } = *self;
        let planes = self.grad.chunks_exact(positions).zip(self.input.chunks_exact(positions)).zip(self.weight);
        let (mut total, mut moment) = (T::zero(), T::zero());
        for (channel, ((grad, input), &weight)) in planes.clone().enumerate() {
            let [plain, by_deviation] = sums([grad, input], |[g, x]| [g, g * (x - mean)]);
            for_weight[channel] += by_deviation * rstd;
            for_bias[channel] += plain;
            (total, moment) = (total + plain * weight, moment + by_deviation * weight);
        }
        let (offset, slope) = self.corrections(total, moment);
        for (input_grad, ((grad, input), &weight)) in input_grad.chunks_exact_mut(positions).zip(planes) {
            let scale = weight * rstd;
            for ((dx, &g), &x) in input_grad.iter_mut().zip(grad).zip(input) {
                *dx = g * scale - offset - (x - mean) * slope;
            }
        }
    }
}
