//! Copies, in the same or another dtype and layout.

use crate::dispatch::{resized, write};
use crate::ops::prelude::*;

fn copy_as(call: Call, input: &Tensor, layout: Layout, dtype: DType) -> Result<Tensor> {
    call.copy_of(input, layout, dtype)?.gradient(Keep::NOTHING, |b, _| Ok(b.grad.clone()))
}

fn has_format(input: &Tensor, format: MemoryFormat) -> Result<bool> {
    let agrees = |wanted: Layout| {
        let mut axes = input.sizes().iter().zip(input.strides()).zip(wanted.strides);
        axes.all(|((&size, &stride), wanted)| size == 1 || stride == wanted)
    };
    Ok(match format {
        MemoryFormat::Contiguous => input.is_contiguous(),
        MemoryFormat::Preserve => true,
        _ => agrees(format.layout(input.sizes())?),
    })
}

/// A copy of `input`, by default with its dimensions in the same order in memory.
#[op(name = "clone", pointwise)]
pub fn copied(call: Call, input: &Tensor, #[default(None)] memory_format: Option<MemoryFormat>) -> Result<Tensor> {
    copy_as(call, input, MemoryFormat::layout_like(memory_format, input)?, input.dtype())
}

/// `input` itself if it is laid out in `memory_format`, and otherwise a copy that is.
#[op(pointwise)]
pub fn contiguous(
    call: Call,
    input: &Tensor,
    #[default(MemoryFormat::Contiguous)] memory_format: MemoryFormat,
) -> Result<Tensor> {
    let format = if memory_format == MemoryFormat::Preserve { MemoryFormat::Contiguous } else { memory_format };
    if has_format(input, format)? {
        return Ok(input.clone());
    }
    copy_as(call, input, memory_format.layout(input.sizes())?, input.dtype())
}

/// `input` as `dtype`: itself if nothing changes, unless `copy` is set. Integers wrap, floats truncate toward zero
/// and imaginary parts are dropped.
#[op(name = "to.dtype", pointwise)]
pub fn to_dtype(
    call: Call,
    input: &Tensor,
    dtype: DType,
    #[default(false)] non_blocking: bool,
    #[default(false)] copy: bool,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    let _ = non_blocking;
    if !copy && dtype == input.dtype() && has_format(input, memory_format.unwrap_or(MemoryFormat::Preserve))? {
        return Ok(input.clone());
    }
    copy_as(call, input, MemoryFormat::layout_like(memory_format, input)?, dtype)
}

/// Overwrites `input` with `src`, which is broadcast and converted.
#[op]
pub fn copy_(input: &Tensor, src: &Tensor, #[default(false)] non_blocking: bool) -> Result<()> {
    let _ = non_blocking;
    write("copy_", input, src)
}

/// The same elements, cut off from the graph of gradients.
#[op(view, inplace, pointwise)]
pub fn detach(input: &Tensor) -> Result<Tensor> {
    Ok(input.bare())
}

/// Gives `input` another shape over the same memory, whatever its strides were. New elements are unspecified.
/// If it must grow it gets new memory, which its old views do not share.
#[op]
pub fn resize_(input: &mut Tensor, size: &[i64], #[default(None)] memory_format: Option<MemoryFormat>) -> Result<()> {
    ensure!(
        input.sizes() == size || !input.requires_grad(),
        Autograd,
        "{input:?} requires a gradient and cannot be resized"
    );
    *input = resized(input, size, memory_format.map(|format| format.layout(size)).transpose()?)?;
    Ok(())
}
