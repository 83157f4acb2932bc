//! Batch norm. Each kernel's `axis` is that of the channels.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::channels::Batch;
use super::{PerChannel, column_totals, narrow_into};
use crate::real::Real;
use crate::vectorized;

/// Each channel's mean and biased variance.
pub struct BatchMoments {
    pub axis: usize,
}

impl Kernel for BatchMoments {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => self.measure::<T>(inputs, outputs))
    }
}

impl BatchMoments {
    fn measure<T: Real>(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (batch, input) = (Batch::new(inputs[0], self.axis), inputs[0].slice::<T>());
        let [means, variances] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if input.is_empty() {
            means.fill(T::nan());
            variances.fill(T::nan());
            return Ok(());
        }
        let (block_means, block_squares) = batch.partials::<T>(&|tile, means, squares| {
            vectorized!({
                tile.sum([input, input], None, means, |x, _, _| x);
                means.iter_mut().for_each(|mean| *mean /= (tile.count() as f64).cast());
                tile.sum([input, input], Some(means), squares, |x, _, mean| (x - mean) * (x - mean));
            })
        })?;
        // The whole's variance is that within the blocks plus that between their means.
        let blocks = || block_means.chunks_exact(batch.channels).zip((0..).map(|block| batch.block_count(block)));
        let mut centers = memory::zeroed::<f64>(batch.channels)?;
        for (means, count) in blocks() {
            centers.iter_mut().zip(means).for_each(|(center, mean)| *center += count * mean.cast::<f64>());
        }
        centers.iter_mut().for_each(|center| *center /= batch.count());
        let mut squares = column_totals(&block_squares, batch.channels)?;
        for (means, count) in blocks() {
            for ((squares, mean), center) in squares.iter_mut().zip(means).zip(&*centers) {
                *squares += count * (mean.cast::<f64>() - center).powi(2);
            }
        }
        squares.iter_mut().for_each(|squares| *squares /= batch.count());
        narrow_into(means, &centers);
        narrow_into(variances, &squares);
        Ok(())
    }
}

/// From an input, perhaps a weight and a bias, and the channels' means and variances: the result, and each
/// channel's reciprocal deviation.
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
        let batch = Batch::new(inputs[0], self.axis);
        let [input, means, variances] = [0, 3, 4].map(|index| inputs[index].slice::<T>());
        let [output, rstds] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        for (rstd, &variance) in rstds.iter_mut().zip(variances) {
            *rstd = (variance + self.eps.cast()).sqrt().recip();
        }
        if input.is_empty() {
            return Ok(());
        }
        let scales = scales(inputs, 1, rstds)?;
        let bias = PerChannel::new(inputs.optional(2), T::zero(), batch.channels)?;
        batch
            .map(output, [input], [means, &scales, bias.values()], |[x], [mean, scale, bias]| (x - mean) * scale + bias)
    }
}

/// The reciprocal deviations times the input at `weight`, if there is one.
fn scales<T: Real>(inputs: &Inputs<'_>, weight: usize, rstds: &[T]) -> Result<memory::Scratch<T>> {
    let mut scales = memory::scratch(rstds.len())?;
    scales.copy_from_slice(rstds);
    if let Some(weight) = inputs.optional(weight) {
        scales.iter_mut().zip(weight.slice::<T>()).for_each(|(scale, &weight)| *scale *= weight);
    }
    Ok(scales)
}

/// From the result's gradient, the input, the means, the reciprocal deviations and perhaps the weight: the
/// gradients of the input, the weight and the bias.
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
        let batch = Batch::new(inputs[1], self.axis);
        let [grad, input, means, rstds] = [0, 1, 2, 3].map(|index| inputs[index].slice::<T>());
        let [input_grad, weight_grad, bias_grad] = split(outputs).each_mut().map(Output::slice_mut::<T>);
        if input.is_empty() {
            weight_grad.fill(T::zero());
            bias_grad.fill(T::zero());
            return Ok(());
        }
        let (totals, moments) = batch.partials::<T>(&|tile, totals, moments| {
            vectorized!({
                tile.sum([grad, input], Some(&means[tile.channels.clone()]), moments, |g, x, mean| g * (x - mean));
                tile.sum([grad, grad], None, totals, |g, _, _| g);
            })
        })?;
        narrow_into(bias_grad, &column_totals(&totals, batch.channels)?);
        narrow_into(weight_grad, &column_totals(&moments, batch.channels)?);
        weight_grad.iter_mut().zip(rstds).for_each(|(moment, &rstd)| *moment *= rstd);

        let scales = scales(inputs, 4, rstds)?;
        if !self.training {
            return batch.map(input_grad, [grad], [&scales], |[g], [scale]| g * scale);
        }
        let (mut offsets, mut slopes) = (memory::scratch(batch.channels)?, memory::scratch(batch.channels)?);
        for channel in 0..batch.channels {
            offsets[channel] = bias_grad[channel] / batch.count().cast();
            slopes[channel] = weight_grad[channel] * rstds[channel] / batch.count().cast();
        }
        batch.map(
            input_grad,
            [grad, input],
            [means, &scales, &offsets, &slopes],
            |[g, x], [mean, scale, offset, slope]| (g - offset - (x - mean) * slope) * scale,
        )
    }
}
