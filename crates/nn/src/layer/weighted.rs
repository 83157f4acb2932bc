//! Layers that apply one operator with their weights.

use tenon_core::{Result, ensure};
use tenon_engine::{Options, ops};

use super::{Kind, Layer, Parts, Slot};

impl Parts {
    /// A `weight` of `sizes` and perhaps a `bias`, scaled by how many inputs each output has.
    fn weight_and_bias(&mut self, sizes: &[i64], bias: bool) -> Result<(Slot, Option<Slot>)> {
        let fan = sizes[1..].iter().map(|&size| size as f64).product();
        Ok((self.uniform("weight", sizes, fan)?, bias.then(|| self.uniform("bias", &sizes[..1], fan)).transpose()?))
    }

    fn filters(&mut self, channels: [i64; 2], window: &[i64], groups: i64, bias: bool) -> Result<(Slot, Option<Slot>)> {
        let divides = groups > 0 && channels.iter().all(|count| count % groups == 0);
        ensure!(divides, Argument, "{groups} groups do not divide the channels {channels:?}");
        self.weight_and_bias(&[&[channels[1], channels[0] / groups], window].concat(), bias)
    }

    fn scale_and_shift(&mut self, sizes: &[i64]) -> Result<(Slot, Slot)> {
        Ok((self.constant("weight", sizes, 1.0)?, self.constant("bias", sizes, 0.0)?))
    }
}

impl Layer {
    /// `input @ weightᵀ + bias`.
    pub fn linear(in_features: i64, out_features: i64, bias: bool, options: impl Into<Options>) -> Result<Layer> {
        let mut parts = Parts::new(format!("Linear({in_features}, {out_features})"), options);
        let (weight, bias) = parts.weight_and_bias(&[out_features, in_features], bias)?;
        Ok(parts.finish_simple(move |given| given.input.linear_with(&given[weight], given.optional(bias))))
    }

    /// A convolution over `[batch, channels, length]`.
    pub fn conv1d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: i64,
        stride: i64,
        padding: i64,
        dilation: i64,
        groups: i64,
        bias: bool,
        options: impl Into<Options>,
    ) -> Result<Layer> {
        let title = format!("Conv1d({in_channels}, {out_channels}, kernel_size={kernel_size}, stride={stride})");
        let mut parts = Parts::new(title, options);
        let (weight, bias) = parts.filters([in_channels, out_channels], &[kernel_size], groups, bias)?;
        Ok(parts.finish_simple(move |given| {
            given.input.conv1d_with(&given[weight], given.optional(bias), &[stride], &[padding], &[dilation], groups)
        }))
    }

    /// A convolution over `[batch, channels, height, width]`. Each list has one value, or one for each direction.
    pub fn conv2d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: &[i64],
        stride: &[i64],
        padding: &[i64],
        dilation: &[i64],
        groups: i64,
        bias: bool,
        options: impl Into<Options>,
    ) -> Result<Layer> {
        let pair = |name: &str, values: &[i64]| {
            ensure!(matches!(values.len(), 1 | 2), Argument, "{name} needs 1 or 2 values, not {values:?}");
            Ok([values[0], values[values.len() - 1]])
        };
        let stride = pair("stride", stride)?;
        let padding = pair("padding", padding)?;
        let dilation = pair("dilation", dilation)?;
        let title = format!("Conv2d({in_channels}, {out_channels}, kernel_size={kernel_size:?}, stride={stride:?})");
        let mut parts = Parts::new(title, options);
        let (weight, bias) =
            parts.filters([in_channels, out_channels], &pair("kernel_size", kernel_size)?, groups, bias)?;
        Ok(parts.finish_simple(move |given| {
            given.input.conv2d_with(&given[weight], given.optional(bias), &stride, &padding, &dilation, groups)
        }))
    }

    /// A table of `count` vectors, looked up by integers. The one at `padding_index` starts as zeros and is not trained.
    pub fn embedding(count: i64, width: i64, padding_index: Option<i64>, options: impl Into<Options>) -> Result<Layer> {
        let mut parts = Parts::new(format!("Embedding({count}, {width})"), options);
        let table = ops::randn_with(&[count, width], parts.options)?;
        padding_index.map(|index| table.select(0, index)?.zero_()).transpose()?;
        let weight = parts.parameter("weight", table)?;
        let padding = padding_index.map_or(-1, |index| index.rem_euclid(count));
        Ok(parts.finish_simple(move |given| ops::embedding_with(&given[weight], given.input, padding, false, false)))
    }

    /// Normalizes over the last dimensions, which have the shape `sizes`.
    pub fn layer_norm(sizes: &[i64], eps: f64, options: impl Into<Options>) -> Result<Layer> {
        let mut parts = Parts::new(format!("LayerNorm({sizes:?})"), options);
        let (weight, bias) = parts.scale_and_shift(sizes)?;
        Ok(parts.finish_simple(move |given| {
            let (weight, bias) = (&given[weight], &given[bias]);
            given.input.layer_norm_with(weight.sizes(), Some(weight), Some(bias), eps, false)
        }))
    }

    /// Normalizes each channel of an input of any rank, and keeps running statistics for evaluation.
    pub fn batch_norm(channels: i64, eps: f64, momentum: f64, options: impl Into<Options>) -> Result<Layer> {
        let mut parts = Parts::new(format!("BatchNorm({channels})"), options);
        let (weight, bias) = parts.scale_and_shift(&[channels])?;
        let mean = parts.add("running_mean", ops::zeros_with(&[channels], parts.options)?, Kind::Statistic);
        let variance = parts.add("running_var", ops::ones_with(&[channels], parts.options)?, Kind::Statistic);
        let batches = parts.counter("num_batches_tracked")?;
        Ok(parts.finish_simple(move |given| {
            let [weight, bias, mean, variance] = [weight, bias, mean, variance].map(|slot| Some(&given[slot]));
            let y = given.input.batch_norm(weight, bias, mean, variance, given.is_training, momentum, eps, false)?;
            if given.is_training {
                given[batches].add_scalar_(1)?;
            }
            Ok(y)
        }))
    }
}
