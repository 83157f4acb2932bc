//! Convolution and transposed convolution.

use super::filtering::Filtering;
use super::{Sweep, Window};
use crate::ops::prelude::*;

/// The convolution of `input`, `[N, C, ..]`, with `weight`, `[M, C / groups, ..]`, which has the size of `window`.
pub(crate) fn convolve(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    window: &Window,
    groups: i64,
) -> Result<Tensor> {
    Filtering::new(input, weight, groups, false, |image| window.over(image))?.output(input, weight, bias)
}

/// The transposed convolution of `input`, `[N, C, ..]`, with `weight`, `[C, M / groups, ..]`. `sweep` is given the
/// spatial sizes of `input`, and answers with [`Window::onto`], or with [`Window::between`] to choose the output's.
pub(crate) fn convolve_transposed(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    groups: i64,
    sweep: impl FnOnce(&[i64]) -> Result<Sweep>,
) -> Result<Tensor> {
    Filtering::new(input, weight, groups, true, sweep)?.output(input, weight, bias)
}

/// The arguments that PyTorch's general convolutions share.
pub(super) struct Settings<'a> {
    pub stride: &'a [i64],
    pub padding: &'a [i64],
    pub dilation: &'a [i64],
    pub transposed: bool,
    pub output_padding: &'a [i64],
    pub groups: i64,
}

impl Settings<'_> {
    pub fn filtering(&self, input: &Tensor, weight: &Tensor) -> Result<Filtering> {
        Filtering::new(input, weight, self.groups, self.transposed, |sizes| {
            let window = self.window(weight)?;
            if self.transposed { lengthened(&window, sizes, self.output_padding) } else { window.over(sizes) }
        })
    }

    fn window(&self, weight: &Tensor) -> Result<Window> {
        Window::new(kernel_size(weight)?, self.stride, self.dilation, self.padding, self.padding)
    }
}

fn kernel_size(weight: &Tensor) -> Result<&[i64]> {
    ensure!((3..=5).contains(&weight.rank()), Shape, "the weight must have rank 3, 4 or 5, but is {weight:?}");
    Ok(&weight.sizes()[2..])
}

fn lengthened(window: &Window, positions: &[i64], output_padding: &[i64]) -> Result<Sweep> {
    let extra = check::repeated(output_padding, window.rank(), "output_padding")?;
    for (slide, extra) in window.slides().iter().zip(&extra) {
        let (stride, dilation) = (slide.stride, slide.dilation);
        ensure!(
            (0..stride.max(dilation)).contains(extra),
            Argument,
            "output_padding {extra} must be at least 0, and less than the stride {stride} or the dilation {dilation}"
        );
    }
    window.onto(positions, &extra)
}

/// Runs `body` on `input`, with a batch of one if it has only channels and `rank` spatial dimensions.
fn batched(input: &Tensor, rank: usize, body: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    if input.rank() == rank + 1 {
        return body(&input.unsqueeze(0)?)?.squeeze_dim(0);
    }
    ensure!(input.rank() == rank + 2, Shape, "the input must have rank {} or {}, but is {input:?}", rank + 1, rank + 2);
    body(input)
}

/// Padding that follows from the kernel.
#[mode]
pub enum ConvPadding {
    /// None.
    Valid,
    /// Enough to keep the input's sizes, with any odd element at the end. Every stride must be 1.
    Same,
}

/// The convolution of `input`, `[N, C, ..]`, over 1 to 3 dimensions. `weight` is `[M, C / groups, ..]`, or
/// `[C, M / groups, ..]` if `transposed`. As in every neural network, the kernel is not flipped.
#[op]
pub fn convolution(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
) -> Result<Tensor> {
    let settings = Settings { stride, padding, dilation, transposed, output_padding, groups };
    let output = settings.filtering(input, weight)?.output(input, weight, bias)?;
    // PyTorch gives no channels for none, whatever the weight has.
    if input.sizes()[1] == 0 { output.narrow(1, 0, 0) } else { Ok(output) }
}

/// The same as `convolution`.
#[op]
pub fn convolution_overrideable(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
) -> Result<Tensor> {
    convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
}

/// `convolution`, with four tuning flags that are ignored.
#[op]
pub fn _convolution(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    benchmark: bool,
    deterministic: bool,
    cudnn_enabled: bool,
    allow_tf32: bool,
) -> Result<Tensor> {
    let _ = (benchmark, deterministic, cudnn_enabled, allow_tf32);
    convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
}

/// `convolution`, with three tuning flags that are ignored.
#[op(name = "_convolution.deprecated")]
pub fn _convolution_deprecated(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    benchmark: bool,
    deterministic: bool,
    cudnn_enabled: bool,
) -> Result<Tensor> {
    let _ = (benchmark, deterministic, cudnn_enabled);
    convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding, groups)
}

/// `convolution` with the padding `"valid"`, which is none, or `"same"`, which keeps the spatial sizes.
#[op]
pub fn _convolution_mode(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: ConvPadding,
    dilation: &[i64],
    groups: i64,
) -> Result<Tensor> {
    let size = kernel_size(weight)?;
    let mut window = Window::new(size, stride, dilation, &[0], &[0])?;
    if padding == ConvPadding::Same {
        ensure!(stride.iter().all(|&step| step == 1), Argument, "\"same\" padding needs a stride of 1, not {stride:?}");
        let (before, after): (Dims, Dims) =
            window.slides().iter().map(|slide| ((slide.span() - 1) / 2, slide.span() / 2)).unzip();
        window = Window::new(size, stride, dilation, &before, &after)?;
    }
    convolve(input, weight, bias, &window, groups)
}

/// The convolution of `input`, `[N, C, L]` or `[C, L]`, with `weight`, `[M, C / groups, kL]`,
/// plus `bias`, `[M]`. `padding` zeros are added on both sides.
#[op]
pub fn conv1d(
    input: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
    #[default([1])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(1)] groups: i64,
) -> Result<Tensor> {
    batched(input, 1, |input| convolution(input, weight, bias, stride, padding, dilation, false, &[0], groups))
}

/// `conv1d` with the padding `"valid"`, which is none, or `"same"`, which keeps the spatial sizes.
#[op(name = "conv1d.padding")]
pub fn conv1d_padding(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: ConvPadding,
    #[default([1])] dilation: &[i64],
    #[default(1)] groups: i64,
) -> Result<Tensor> {
    batched(input, 1, |input| _convolution_mode(input, weight, bias, stride, padding, dilation, groups))
}

/// The adjoint of `conv1d`, with a `weight` of `[C, M / groups, kL]`. `padding` is cut from both sides of the
/// result, and `output_padding` is added to its end.
#[op]
pub fn conv_transpose1d(
    input: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
    #[default([1])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([0])] output_padding: &[i64],
    #[default(1)] groups: i64,
    #[default([1])] dilation: &[i64],
) -> Result<Tensor> {
    batched(input, 1, |input| convolution(input, weight, bias, stride, padding, dilation, true, output_padding, groups))
}

/// The convolution of `input`, `[N, C, H, W]` or `[C, H, W]`, with `weight`, `[M, C / groups, kH, kW]`,
/// plus `bias`, `[M]`. `padding` zeros are added on both sides.
#[op]
pub fn conv2d(
    input: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
    #[default([1])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(1)] groups: i64,
) -> Result<Tensor> {
    batched(input, 2, |input| convolution(input, weight, bias, stride, padding, dilation, false, &[0], groups))
}

/// `conv2d` with the padding `"valid"`, which is none, or `"same"`, which keeps the spatial sizes.
#[op(name = "conv2d.padding")]
pub fn conv2d_padding(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: ConvPadding,
    #[default([1])] dilation: &[i64],
    #[default(1)] groups: i64,
) -> Result<Tensor> {
    batched(input, 2, |input| _convolution_mode(input, weight, bias, stride, padding, dilation, groups))
}

/// The adjoint of `conv2d`, with a `weight` of `[C, M / groups, kH, kW]`. `padding` is cut from both sides of the
/// result, and `output_padding` is added to its end.
#[op(name = "conv_transpose2d.input")]
pub fn conv_transpose2d(
    input: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
    #[default([1])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([0])] output_padding: &[i64],
    #[default(1)] groups: i64,
    #[default([1])] dilation: &[i64],
) -> Result<Tensor> {
    batched(input, 2, |input| convolution(input, weight, bias, stride, padding, dilation, true, output_padding, groups))
}

/// The convolution of `input`, `[N, C, D, H, W]` or `[C, D, H, W]`, with `weight`, `[M, C / groups, kD, kH, kW]`,
/// plus `bias`, `[M]`. `padding` zeros are added on both sides.
#[op]
pub fn conv3d(
    input: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
    #[default([1])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(1)] groups: i64,
) -> Result<Tensor> {
    batched(input, 3, |input| convolution(input, weight, bias, stride, padding, dilation, false, &[0], groups))
}

/// `conv3d` with the padding `"valid"`, which is none, or `"same"`, which keeps the spatial sizes.
#[op(name = "conv3d.padding")]
pub fn conv3d_padding(
    input: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: &[i64],
    padding: ConvPadding,
    #[default([1])] dilation: &[i64],
    #[default(1)] groups: i64,
) -> Result<Tensor> {
    batched(input, 3, |input| _convolution_mode(input, weight, bias, stride, padding, dilation, groups))
}

/// The adjoint of `conv3d`, with a `weight` of `[C, M / groups, kD, kH, kW]`. `padding` is cut from both sides of the
/// result, and `output_padding` is added to its end.
#[op(name = "conv_transpose3d.input")]
pub fn conv_transpose3d(
    input: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
    #[default([1])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([0])] output_padding: &[i64],
    #[default(1)] groups: i64,
    #[default([1])] dilation: &[i64],
) -> Result<Tensor> {
    batched(input, 3, |input| convolution(input, weight, bias, stride, padding, dilation, true, output_padding, groups))
}
