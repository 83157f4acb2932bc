//! A pooling's input as a stack of planes, each made of its last one to three dimensions.

use tenon_core::Kernel;

use super::{Regions, Window};
use crate::ops::prelude::*;

/// The sizes of a plane of `input`, which has channels, `rank` spatial dimensions and perhaps a batch.
pub(super) fn plane(input: &Tensor, rank: usize) -> Result<&[i64]> {
    let (unbatched, batched) = (rank + 1, rank + 2);
    ensure!(
        (unbatched..=batched).contains(&input.rank()),
        Shape,
        "the input must have rank {unbatched} or {batched}, but is {input:?}"
    );
    let sizes = &input.sizes()[input.rank() - rank..];
    ensure!(!sizes.contains(&0), Shape, "a spatial dimension of {input:?} is empty");
    Ok(sizes)
}

/// [`plane`] for the operators that also refuse an input without channels.
pub(super) fn channel_plane(input: &Tensor, rank: usize) -> Result<&[i64]> {
    let sizes = plane(input, rank)?;
    ensure!(input.sizes()[input.rank() - rank - 1] > 0, Shape, "only the batch of {input:?} may be empty");
    Ok(sizes)
}

/// The shape of `input`, which must end in `old`, with `new` in its place.
pub(super) fn with_plane(input: &Tensor, old: &[i64], new: &[i64]) -> Result<Dims> {
    let leading = input.sizes().strip_suffix(old);
    let leading = leading.ok_or_else(|| error!(Shape, "the shape of {input:?} must end in {old:?}"))?;
    Ok(leading.iter().chain(new).copied().collect())
}

/// `[N, C, ..]` as `[N, .., C]`, if it lies that way and the kernels over pixels can take it. A plan chooses its
/// own layouts, so not for one.
pub(super) fn as_pixels(input: &Tensor) -> Result<Option<Tensor>> {
    /// With fewer, the vectors would be mostly empty.
    const LEAST_CHANNELS: i64 = 8;
    let suits = matches!(*input.sizes(), [_, channels, _, ..] if channels >= LEAST_CHANNELS)
        && (input.dtype(), input.device()) == (DType::F32, tenon_core::Device::Cpu)
        && !input.is_contiguous()
        && !crate::plan::divert::is_watching();
    let pixels = suits.then(|| input.movedim(1, -1)).transpose()?;
    Ok(pixels.filter(Tensor::is_contiguous))
}

/// [`as_pixels`] for a pooling, whose input may lack a batch, and whose result has the shape `sizes`.
pub(super) fn pooled_as_pixels(input: &Tensor, regions: &Regions, sizes: &[i64]) -> Result<Option<Tensor>> {
    let is_batched = input.rank() == regions.image().len() + 2;
    let suits = is_batched && !sizes.contains(&0) && input.numel() <= i32::MAX.into();
    if suits { as_pixels(input) } else { Ok(None) }
}

/// `[N, C, ..]` as `[N, .., C]`.
pub(super) fn channels_last(sizes: &[i64]) -> Dims {
    let mut turned = Dims::from_slice(sizes);
    turned[1..].rotate_left(1);
    turned
}

/// Runs a kernel over [`as_pixels`] without a gradient. The result has the shape `sizes`, with its channels last.
pub(super) fn over_pixels(kernel: &dyn Kernel, inputs: &[Option<&Tensor>], sizes: &[i64]) -> Result<Tensor> {
    let primitive = Call::named("over_pixels").primitive(kernel, inputs.iter().copied());
    primitive.output(&channels_last(sizes), DType::F32)?.no_gradient()?.movedim(-1, 1)
}

/// `tensor` with each plane as one dimension.
pub(super) fn flat(tensor: &Tensor, rank: usize) -> Result<Tensor> {
    tensor.flatten_with(-(rank as i64), -1)
}

/// The regions that the arguments of one of PyTorch's poolings describe.
pub(super) fn sliding(
    input: &Tensor,
    rank: usize,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
) -> Result<Regions> {
    let size = check::repeated(kernel_size, rank, "kernel_size")?;
    let window = Window::new(&size, if stride.is_empty() { &size } else { stride }, dilation, padding, padding)?;
    ensure!(
        window.slides().iter().all(|slide| slide.before <= slide.size / 2),
        Argument,
        "the padding {padding:?} must be at most half of the kernel size {kernel_size:?}"
    );
    window.with_ceil_mode(ceil_mode).over(channel_plane(input, rank)?).map(Regions::Sliding)
}
