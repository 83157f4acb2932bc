//! The gradients of norms over contiguous runs of elements.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::{Grouping, NEAR, PerChannel, column_totals, narrow_into, rounding_of_mean, standardized};
use crate::parallel::{self, SharedSlice};
use crate::real::{Real, sums};
use crate::vectorized;

/// Where channels are single elements, this many samples share one partial sum of the parameters' gradients.
const SAMPLES_PER_BLOCK: usize = 32;

/// From the result's gradient, the input, the means, the reciprocal deviations and perhaps the weight: the
/// gradients of the input, the weight and the bias.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupNormBackward(pub Grouping);

impl Kernel for GroupNormBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => backward::<T>(self.0, inputs, outputs))
    }
}

fn backward<T: Real>(grouping: Grouping, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
    let (given, [weight]) = inputs.named();
    let [grad, input, means, rstds] = given.map(|input| input.slice::<T>());
    let [input_grad, weight_grad, bias_grad] = split(outputs).each_mut().map(Output::slice_mut::<T>);
    if input.is_empty() {
        weight_grad.fill(T::zero());
        bias_grad.fill(T::zero());
        return Ok(());
    }
    let Grouping { samples, groups, channels, positions, .. } = grouping;
    let weight = PerChannel::new(weight, T::one(), groups * channels)?;
    let input_grad = SharedSlice::new(input_grad);
    let len = grouping.run_len();

    // A task is one group of one block of samples, and has its own partial sums.
    let block = if positions == 1 { SAMPLES_PER_BLOCK } else { 1 };
    let tasks = samples.div_ceil(block) * groups;
    let mut for_weight = memory::zeroed::<T>(tasks * channels)?;
    let mut for_bias = memory::zeroed::<T>(tasks * channels)?;
    let partials = (&mut for_weight[..], &mut for_bias[..]);
    parallel::rows(tasks, 3 * block.min(samples) * len, partials, |tasks, (for_weight, for_bias)| {
        let partials = for_weight.chunks_exact_mut(channels).zip(for_bias.chunks_exact_mut(channels));
        vectorized!(for (task, (for_weight, for_bias)) in tasks.zip(partials) {
            for sample in (task / groups * block..samples).take(block) {
                let index = sample * groups + task % groups;
                let run = Run {
                    grad: &grad[index * len..][..len],
                    input: &input[index * len..][..len],
                    weight: grouping.of_run(weight.values(), index),
                    mean: means[index],
                    rstd: rstds[index],
                    grouping,
                };
                // SAFETY: each run belongs to one task.
                let input_grad = unsafe { input_grad.row(index, len) };
                run.differentiate(input_grad, for_weight, for_bias);
            }
        });
        Ok(())
    })?;
    narrow_into(weight_grad, &column_totals(&for_weight, groups * channels)?);
    narrow_into(bias_grad, &column_totals(&for_bias, groups * channels)?);
    Ok(())
}

/// One run on the way back. Its methods write its gradient, and its share of the parameters'.
struct Run<'a, T> {
    grad: &'a [T],
    input: &'a [T],
    weight: &'a [T],
    mean: T,
    rstd: T,
    grouping: Grouping,
}

impl<T: Real> Run<'_, T> {
    #[inline(always)]
    fn differentiate(&self, input_grad: &mut [T], for_weight: &mut [T], for_bias: &mut [T]) {
        let Run { mean, rstd, .. } = *self;
        let is_near_zero = mean.abs() * rstd <= NEAR.cast();
        if !(is_near_zero && self.attempt::<T, false>(|x| (x - mean) * rstd, input_grad, for_weight, for_bias)) {
            self.differentiate_carefully(input_grad, for_weight, for_bias);
        }
    }

    #[inline(never)]
    fn differentiate_carefully(&self, input_grad: &mut [T], for_weight: &mut [T], for_bias: &mut [T]) {
        let rough = |x: T| standardized::<f64>(x.cast(), self.mean.cast(), self.rstd.cast());
        vectorized!({
            let average = sums([self.input], |[x]| [rough(x)])[0] / self.input.len() as f64;
            let rounding = rounding_of_mean(average, self.mean, self.rstd);
            self.attempt::<f64, true>(|x| rough(x) - rounding, input_grad, for_weight, for_bias)
        });
    }

    /// Works in `W`, and says whether it has finished. Unless it is the `LAST`, it stops at a sum that is not finite.
    #[inline(always)]
    fn attempt<W: Real, const LAST: bool>(
        &self,
        standardized: impl Fn(T) -> W + Copy,
        input_grad: &mut [T],
        for_weight: &mut [T],
        for_bias: &mut [T],
    ) -> bool {
        let Run { grad, input, weight, .. } = *self;
        let positions = self.grouping.positions;
        let [total, moment] = match positions {
            1 => sums([grad, input, weight, input_grad], |[g, x, w, _]| {
                let weighted = g.cast::<W>() * w.cast();
                [weighted, weighted * standardized(x)]
            }),
            _ => self.sum_planes(standardized, for_weight, for_bias),
        };
        let is_finite = total.is_finite() && moment.is_finite();
        if !is_finite && !LAST {
            return false;
        }

        // The statistics take a constant from each element's gradient, and a multiple of its deviation.
        let count = (input.len() as f64).cast::<W>();
        let offset = if self.grouping.centered { total / count } else { W::zero() };
        let slope = moment / count;
        let rstd = self.rstd.cast::<W>();
        let of_input = |g: T, x: T, w: T| (g.cast::<W>() * w.cast() - offset - standardized(x) * slope) * rstd;
        if positions > 1 {
            let planes = grad.chunks_exact(positions).zip(input.chunks_exact(positions)).zip(weight);
            for (input_grad, ((grad, input), &w)) in input_grad.chunks_exact_mut(positions).zip(planes) {
                for ((dx, &g), &x) in input_grad.iter_mut().zip(grad).zip(input) {
                    *dx = of_input(g, x, w).cast();
                }
            }
            return true;
        }
        for (((dx, &g), &x), &w) in input_grad.iter_mut().zip(grad).zip(input).zip(weight) {
            *dx = of_input(g, x, w).cast();
        }
        for (((dw, db), &g), &x) in for_weight.iter_mut().zip(for_bias).zip(grad).zip(input) {
            *dw += g * standardized(x).cast();
            *db += g;
        }
        true
    }

    /// Sets each channel's sums. Gives the sums of the weighted gradient, plain and times the standardized input.
    #[inline(always)]
    fn sum_planes<W: Real>(&self, standardized: impl Fn(T) -> W, for_weight: &mut [T], for_bias: &mut [T]) -> [W; 2] {
        let positions = self.grouping.positions;
        let planes = self.grad.chunks_exact(positions).zip(self.input.chunks_exact(positions));
        let mut total = 0.0;
        let mut moment = 0.0;
        for (channel, (grad, input)) in planes.enumerate() {
            let [plain, by_input] = sums([grad, input], |[g, x]| [g.cast::<W>(), g.cast::<W>() * standardized(x)]);
            for_weight[channel] = by_input.cast();
            for_bias[channel] = plain.cast();
            total += plain.cast::<f64>() * self.weight[channel].cast::<f64>();
            moment += by_input.cast::<f64>() * self.weight[channel].cast::<f64>();
        }
        [total.cast(), moment.cast()]
    }
}
