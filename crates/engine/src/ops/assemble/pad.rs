//! Margins around a tensor.

use tenon_cpu::assemble::{Border, Pad};

use crate::ops::prelude::*;

/// What a margin holds.
#[mode]
pub enum PadMode {
    /// One value.
    Constant,
    /// The mirror image, without the edge itself.
    Reflect,
    /// The edge, repeated.
    Replicate,
    /// The opposite end.
    Circular,
}

/// `input` with margins of any width. `pad` holds those before and after the last dimension, then the one before it
/// and so on. A negative margin cuts off what the other has been filled from.
pub(crate) fn padded(call: Call, input: &Tensor, pad: &[i64], border: Border) -> Result<Tensor> {
    let (pairs, []) = pad.as_chunks() else { bail!(Argument, "the margins {pad:?} are not in pairs") };
    ensure!(pairs.len() <= input.rank(), Shape, "the margins {pad:?} are for more dimensions than {input:?} has");
    let mut sizes = Dims::from_slice(input.sizes());
    let mut shifts = Dims::from_elem(0, input.rank());
    for (axis, &[before, after]) in (0..input.rank()).rev().zip(pairs) {
        let length = sizes[axis];
        (sizes[axis], shifts[axis]) = (before.saturating_add(after).saturating_add(length), before);
        ensure!(sizes[axis] >= 0, Shape, "the margins {pad:?} cut more than all of dimension {axis} of {input:?}");
        let has_source = length > 0 || sizes[axis] == 0 || matches!(border, Border::Constant(_));
        ensure!(has_source, Shape, "dimension {axis} of {input:?} has nothing to fill a margin from");
    }
    let kernel = Pad { shifts, border };
    let result = call.primitive(&kernel, [input]).output(&sizes, input.dtype())?;
    result.gradient(Keep::NOTHING, move |b, _| match border {
        Border::Constant(_) => {
            let margins = |axis: usize| {
                let shift = kernel.shifts[axis];
                let growth = sizes[axis] - b.sizes(0)[axis];
                [shift.saturating_neg(), shift.saturating_sub(growth)]
            };
            uncut(b.grad, &(0..sizes.len()).rev().flat_map(margins).collect::<Dims>())
        }
        _ => (0..sizes.len()).try_fold(b.grad.clone(), |grad, axis| fold(&grad, &kernel, axis, b.sizes(0)[axis])),
    })
}

/// The gradient of a constant margin, which unlike `constant_pad_nd` may cut off more than there is.
#[op]
fn uncut(call: Call, input: &Tensor, pad: &[i64]) -> Result<Tensor> {
    padded(call, input, pad, Border::Constant(0.into()))
}

/// Adds each slice of `grad` along `axis` to the one of `length` that it was a copy of.
fn fold(grad: &Tensor, pad: &Pad, axis: usize, length: i64) -> Result<Tensor> {
    let dim = axis as i64;
    let padded_length = grad.sizes()[axis];
    if pad.shifts[axis] == 0 && padded_length == length {
        return Ok(grad.clone());
    }
    let mut sizes = Dims::from_slice(grad.sizes());
    sizes[axis] = length;
    let sums = ops::zeros_with(&sizes, grad.options())?;
    for run in pad.runs(axis, length, padded_length).take_while(|_| grad.numel() > 0) {
        let part = grad.narrow(dim, run.start, run.length)?;
        let (first, part) = match run.step {
            0 => (run.source, part.sum_dims_with(Some(&[dim]), true, None)?),
            1 => (run.source, part),
            _ => (run.source + 1 - run.length, part.slice_with(dim, None, None, -1)?),
        };
        sums.narrow(dim, first, part.sizes()[axis])?.add_(&part)?;
    }
    Ok(sums)
}

/// `input` with margins of `value`. `pad` holds the widths before and after the last dimension, then the one before
/// it and so on. A negative width cuts.
#[op]
pub fn constant_pad_nd(call: Call, input: &Tensor, pad: &[i64], #[default(0)] value: Scalar) -> Result<Tensor> {
    for (&[before, after], &length) in pad.as_chunks().0.iter().zip(input.sizes().iter().rev()) {
        ensure!(
            before.min(0).saturating_add(after.min(0)) >= -length,
            Shape,
            "the margins {pad:?} cut more than all of {input:?}"
        );
    }
    padded(call, input, pad, Border::Constant(value.check_fits(input.dtype())?))
}

/// Margins around the last `count` dimensions, after a dimension of channels and perhaps one of batches.
fn pad_signal(call: Call, input: &Tensor, padding: &[i64], count: usize, border: Border) -> Result<Tensor> {
    let pad = check::repeated(padding, 2 * count, "padding")?;
    let rank = input.rank();
    ensure!((count + 1..=count + 2).contains(&rank), Shape, "{input:?} must have rank {} or {}", count + 1, count + 2);
    let is_circular = border == Border::Wrap;
    let is_filled = !input.sizes()[rank - count - 1..].contains(&0);
    ensure!(is_filled || is_circular, Shape, "only the batch of {input:?} may be empty");
    ensure!(input.dtype() != DType::Bool || is_circular, DType, "bool is not supported");
    let (mut source, mut margins) = (input.clone(), pad.clone());
    for ([before, after], axis) in margins.as_chunks_mut().0.iter_mut().zip((0..rank).rev()) {
        let length = input.sizes()[axis];
        let widest = match border {
            Border::Reflect => length - 1,
            Border::Wrap => length,
            _ => i64::MAX,
        };
        ensure!(
            *before.max(after) <= widest,
            Shape,
            "the margins {pad:?} are too wide for dimension {axis} of {input:?}"
        );
        if is_circular && *before.min(after) < 0 {
            // Only what is left after cutting wraps around.
            let kept = length.saturating_add((*before).min(0)).saturating_add((*after).min(0));
            source = source.narrow(axis as i64, before.saturating_neg().max(0), kept)?;
            (*before, *after) = ((*before).max(0), (*after).max(0));
        }
    }
    let result = padded(call, &source, &margins, border)?;
    let is_left = result.sizes()[rank - count..].iter().any(|&size| size > 0);
    ensure!(is_left || is_circular, Shape, "the margins {pad:?} leave nothing of {input:?}");
    Ok(result)
}

/// `input` with margins: `pad` holds the widths before and after the last dimension, then the one before it and so on.
/// `mode` is "constant" (`value`, or 0), "reflect", "replicate" or "circular". The last three pad one to three
/// dimensions, of a tensor with one or two more.
#[op]
pub fn pad(
    call: Call,
    input: &Tensor,
    pad: &[i64],
    #[default(PadMode::Constant)] mode: PadMode,
    #[default(None)] value: Option<f64>,
) -> Result<Tensor> {
    let value = value.unwrap_or(0.0);
    let border = match mode {
        PadMode::Constant => return call.constant_pad_nd(input, pad, value),
        PadMode::Reflect => Border::Reflect,
        PadMode::Replicate => Border::Replicate,
        PadMode::Circular => Border::Wrap,
    };
    ensure!(value == 0.0, Argument, "only a constant margin takes a value, here {value}");
    ensure!(matches!(pad.len(), 2 | 4 | 6), Argument, "this mode needs 2, 4 or 6 widths, not {pad:?}");
    pad_signal(call, input, pad, pad.len() / 2, border)
}

/// `input`, `[N, C, W]` with or without `N`, with margins that mirror it.
/// `padding` is left and right.
#[op(out)]
pub fn reflection_pad1d(call: Call, input: &Tensor, padding: &[i64]) -> Result<Tensor> {
    pad_signal(call, input, padding, 1, Border::Reflect)
}

/// `input`, `[N, C, H, W]` with or without `N`, with margins that mirror it.
/// `padding` is left, right, top and bottom.
#[op(out)]
pub fn reflection_pad2d(call: Call, input: &Tensor, padding: &[i64]) -> Result<Tensor> {
    pad_signal(call, input, padding, 2, Border::Reflect)
}

/// `input`, `[N, C, D, H, W]` with or without `N`, with margins that mirror it.
/// `padding` is left, right, top, bottom, front and back.
#[op(out)]
pub fn reflection_pad3d(call: Call, input: &Tensor, padding: &[i64]) -> Result<Tensor> {
    pad_signal(call, input, padding, 3, Border::Reflect)
}

/// `input`, `[N, C, W]` with or without `N`, with margins that repeat its edges.
/// `padding` is left and right.
#[op(out)]
pub fn replication_pad1d(call: Call, input: &Tensor, padding: &[i64]) -> Result<Tensor> {
    pad_signal(call, input, padding, 1, Border::Replicate)
}

/// `input`, `[N, C, H, W]` with or without `N`, with margins that repeat its edges.
/// `padding` is left, right, top and bottom.
#[op(out)]
pub fn replication_pad2d(call: Call, input: &Tensor, padding: &[i64]) -> Result<Tensor> {
    pad_signal(call, input, padding, 2, Border::Replicate)
}

/// `input`, `[N, C, D, H, W]` with or without `N`, with margins that repeat its edges.
/// `padding` is left, right, top, bottom, front and back.
#[op(out)]
pub fn replication_pad3d(call: Call, input: &Tensor, padding: &[i64]) -> Result<Tensor> {
    pad_signal(call, input, padding, 3, Border::Replicate)
}
