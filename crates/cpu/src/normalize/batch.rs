//! Batch norm. Each kernel's `axis` is that of the channels.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::channels::Batch;
use super::{NEAR, PerChannel, column_totals, narrow_into, rounding_of_mean, standardized};
use crate::real::Real;
use crate::rescaled::Rescaled;
use crate::spread::{Spread, is_in_range};
use crate::vectorized;

/// Each channel's mean and biased variance, then what rounding left out of the mean, and the standard deviation,
/// which is in range where the variance may not be.
#[derive(Clone, Debug, PartialEq)]
pub struct BatchMoments {
    pub axis: usize,
    /// What will be added to the variances. Beside it, squares that underflow may not matter.
    pub eps: f64,
}

impl Kernel for BatchMoments {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.measure::<T>(inputs, outputs))
    }
}

impl BatchMoments {
    fn measure<T: Real>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let batch = Batch::new(inputs[0], self.axis);
        let input = inputs[0].slice::<T>();
        let [means, variances, residuals, deviations] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if input.is_empty() {
            [means, variances, residuals, deviations].into_iter().for_each(|values| values.fill(T::nan()));
            return Ok(());
        }
        let [block_centers, block_totals, block_squares] =
            batch.partials::<T>(&|tile, [centers, totals, squares]| {
                vectorized!({
                    tile.sum([input], [], [centers], |x, []| x);
                    centers.iter_mut().for_each(|center| *center /= (tile.count() as f64).cast());
                    tile.sum([input], [centers], [totals, squares], |[x], [center]| {
                        [x - center, (x - center) * (x - center)]
                    });
                })
            })?;

        // Each block's sums are moved from its own center to the whole's.
        let mut centers = memory::zeroed::<f64>(batch.channels)?;
        for (block, own) in block_centers.chunks_exact(batch.channels).enumerate() {
            let share = batch.block_count(block) / batch.count();
            centers.iter_mut().zip(own).for_each(|(center, own)| *center += share * own.cast::<f64>());
        }
        let within_blocks = column_totals(&block_squares, batch.channels)?;
        let mut totals = column_totals(&block_totals, batch.channels)?;
        let mut between_blocks = memory::zeroed::<f64>(batch.channels)?;
        let blocks = block_centers.chunks_exact(batch.channels).zip(block_totals.chunks_exact(batch.channels));
        for (block, (own_centers, own_totals)) in blocks.enumerate() {
            let count = batch.block_count(block);
            for channel in 0..batch.channels {
                let shift = own_centers[channel].cast::<f64>() - centers[channel];
                totals[channel] += count * shift;
                between_blocks[channel] += shift * (count * shift + 2.0 * own_totals[channel].cast::<f64>());
            }
        }

        for channel in 0..batch.channels {
            let residual = totals[channel] / batch.count();
            let squares = within_blocks[channel] + between_blocks[channel] - totals[channel] * residual;
            let variance = (squares / batch.count()).cast::<T>();
            let has_cancelled = 2.0 * squares < within_blocks[channel].max(between_blocks[channel]);
            if is_in_range(variance + self.eps.cast()) && !has_cancelled {
                means[channel] = (centers[channel] + residual).cast();
                residuals[channel] = (centers[channel] - means[channel].cast::<f64>() + residual).cast();
                variances[channel] = variance;
                deviations[channel] = variance.sqrt();
            } else {
                let spread = Spread::of(batch.planes(input, channel));
                let variance = spread.squares() / Rescaled::of(batch.count());
                [means[channel], residuals[channel]] = spread.mean();
                variances[channel] = variance.rounded();
                deviations[channel] = variance.sqrt().rounded();
            }
        }
        Ok(())
    }
}

/// From an input, perhaps a weight and a bias, the channels' means and variances, and perhaps the last two results of
/// [`BatchMoments`]: the result, and each channel's reciprocal deviation.
#[derive(Clone, Debug, PartialEq)]
pub struct BatchNorm {
    pub axis: usize,
    pub eps: f64,
}

impl Kernel for BatchNorm {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.normalize::<T>(inputs, outputs))
    }
}

impl BatchNorm {
    fn normalize<T: Real>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([input], [weight, bias, Some(means), Some(variances), residuals, deviations]) = inputs.named() else {
            unreachable!("there are statistics")
        };
        let batch = Batch::new(input, self.axis);
        let [input, means, variances] = [input, means, variances].map(|given| given.slice::<T>());
        let [output, rstds] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        let deviations = deviations.map(|deviations| deviations.slice::<T>());
        for (channel, rstd) in rstds.iter_mut().enumerate() {
            let padded = variances[channel] + self.eps.cast();
            *rstd = match deviations {
                Some(deviations) if !is_in_range(padded) => {
                    let deviation = Rescaled::of(deviations[channel]);
                    (Rescaled::ONE / (deviation * deviation + Rescaled::of(self.eps)).sqrt()).rounded()
                }
                _ => padded.sqrt().recip(),
            };
        }
        if input.is_empty() {
            return Ok(());
        }
        let weight = PerChannel::new(weight, T::one(), batch.channels)?;
        let bias = PerChannel::new(bias, T::zero(), batch.channels)?;
        let (weight, bias) = (weight.values(), bias.values());
        let residuals = residuals.map(|residuals| residuals.slice::<T>());
        let mut scales = memory::scratch::<T>(batch.channels)?;
        let mut shifts = memory::scratch::<T>(batch.channels)?;
        let mut is_moderate = true;
        for channel in 0..batch.channels {
            scales[channel] = rstds[channel] * weight[channel];
            let rounding =
                residuals.map_or(T::zero(), |residuals| residuals[channel] * rstds[channel] * weight[channel]);
            shifts[channel] = bias[channel] - rounding;
            is_moderate &= scales[channel].is_normal() || weight[channel] == T::zero();
            is_moderate &= (T::max_value() + means[channel].abs()).is_finite();
        }
        if is_moderate {
            let parameters = [means, &scales, &shifts];
            return batch.map(output, [input], parameters, |[x], [mean, scale, shift]| (x - mean) * scale + shift);
        }
        batch.map(output, [input], [means, rstds, weight, &shifts], |[x], [mean, rstd, weight, shift]| {
            standardized(x, mean, rstd) * weight + shift
        })
    }
}

/// From the result's gradient, the input, the means, the reciprocal deviations and perhaps the weight: the
/// gradients of the input, the weight and the bias.
#[derive(Clone, Debug, PartialEq)]
pub struct BatchNormBackward {
    pub axis: usize,
    /// Whether the statistics were the input's own, and so pass gradient on to it.
    pub training: bool,
}

impl Kernel for BatchNormBackward {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.differentiate::<T>(inputs, outputs))
    }
}

impl BatchNormBackward {
    fn differentiate<T: Real>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([grad, input, means, rstds], []) = inputs.named();
        let batch = Batch::new(input, self.axis);
        let [grad, input, means, rstds] = [grad, input, means, rstds].map(|input| input.slice::<T>());
        let [input_grad, weight_grad, bias_grad] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if input.is_empty() {
            weight_grad.fill(T::zero());
            bias_grad.fill(T::zero());
            return Ok(());
        }
        let is_far = |(mean, &rstd): (&T, &T)| mean.abs() * rstd > NEAR.cast();
        let has_rounding = self.training && means.iter().zip(rstds).any(is_far);
        let [totals, moments, leftovers] = batch.partials::<T>(&|tile, [totals, moments, leftovers]| {
            let statistics = [&means[tile.channels.clone()], &rstds[tile.channels.clone()]];
            leftovers.fill(T::zero());
            vectorized!({
                tile.sum([grad, input], statistics, [moments], |[g, x], [mean, rstd]| {
                    [g * standardized(x, mean, rstd)]
                });
                tile.sum([grad], [], [totals], |g, []| g);
                if has_rounding {
                    tile.sum([input], statistics, [leftovers], |[x], [mean, rstd]| [standardized(x, mean, rstd)]);
                }
            })
        })?;
        let totals = column_totals(&totals, batch.channels)?;
        let mut moments = column_totals(&moments, batch.channels)?;
        narrow_into(bias_grad, &totals);
        let ([_grad, _input, _means, _rstds], [weight]) = inputs.named();
        let weight = PerChannel::new(weight, T::one(), batch.channels)?;
        if !self.training {
            narrow_into(weight_grad, &moments);
            return batch.map(input_grad, [grad], [rstds, weight.values()], |[g], [rstd, weight]| g * weight * rstd);
        }

        // The statistics take a constant from each element's gradient, and a multiple of its deviation.
        let leftovers = column_totals(&leftovers, batch.channels)?;
        let mut offsets = memory::scratch::<T>(batch.channels)?;
        let mut slopes = memory::scratch::<T>(batch.channels)?;
        for channel in 0..batch.channels {
            let rounding = rounding_of_mean(leftovers[channel] / batch.count(), means[channel], rstds[channel]);
            if rounding != 0.0 {
                moments[channel] -= rounding * totals[channel];
            }
            let slope = moments[channel] / batch.count();
            slopes[channel] = slope.cast();
            offsets[channel] = (totals[channel] / batch.count() - rounding * slope).cast();
        }
        narrow_into(weight_grad, &moments);
        let parameters = [means, rstds, weight.values(), &offsets, &slopes];
        batch.map(input_grad, [grad, input], parameters, |[g, x], [mean, rstd, weight, offset, slope]| {
            (g - offset - standardized(x, mean, rstd) * slope) * weight * rstd
        })
    }
}
