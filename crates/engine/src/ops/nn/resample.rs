//! Resampling along any axes: what `upsample_*` and ONNX's `Resize` share.

use std::sync::Arc;

use tenon_cpu::resample::{Resample, Taps};

use crate::ops::prelude::*;

/// Resamples each axis of `input` that has taps. `input` is not empty.
pub(crate) fn resample(input: &Tensor, taps: Vec<Option<Taps>>) -> Result<Tensor> {
    // In memory order a channels-last image needs no copy, and stays channels-last. The resampled axes keep their
    // order, which rounding depends on.
    let mut order = input.layout().memory_order();
    if !order.iter().filter(|&&axis| taps[axis].is_some()).is_sorted() {
        order.sort_unstable();
    }
    let mut taps: Vec<_> = taps.into_iter().map(|taps| taps.map(Arc::new)).collect();
    let mut result = input.clone();
    if !order.is_sorted() {
        result = input.permute(&order.iter().map(|&axis| axis as i64).collect::<Dims>())?;
        taps = order.iter().map(|&axis| taps[axis].take()).collect();
    }
    while let Some(last) = taps.iter().rposition(Option::is_some) {
        let innermost = taps[last].take();
        let kernel = match last {
            0 => Resample { axis: 0, rows: innermost, columns: None },
            _ if taps[last - 1].is_none() && last + 1 < taps.len() => {
                Resample { axis: last, rows: innermost, columns: None }
            }
            _ => Resample { axis: last - 1, rows: taps[last - 1].take(), columns: innermost },
        };
        result = pass(&result, kernel)?;
    }
    if !order.is_sorted() {
        let mut places = Dims::from_elem(0, order.len());
        order.iter().zip(0..).for_each(|(&axis, place)| places[axis] = place);
        result = result.permute(&places)?;
    }
    if result.storage().is_same(input.storage()) { input.copied() } else { Ok(result) }
}

/// The result of resampling to `sizes` that have no elements. It is part of the graph, with a gradient of zeros.
pub(crate) fn resample_to_nothing(input: &Tensor, sizes: &[i64]) -> Result<Tensor> {
    input.unsqueeze(0)?.narrow(0, 0, 0)?.reshape(sizes)?.copied()
}

fn pass(input: &Tensor, kernel: Resample) -> Result<Tensor> {
    let mut sizes = Dims::from_slice(input.sizes());
    for (size, taps) in sizes[kernel.axis..].iter_mut().zip([&kernel.rows, &kernel.columns]) {
        *size = taps.as_ref().map_or(*size, |taps| taps.outputs() as i64);
    }
    let result = Call::named("resample").primitive(&kernel, [input]).widened().output(&sizes, input.dtype())?;
    result.gradient(Keep::NOTHING, move |b, _| {
        let back = |taps: &Option<Arc<Taps>>| taps.as_ref().map(|taps| taps.transposed().map(Arc::new)).transpose();
        pass(b.grad, Resample { axis: kernel.axis, rows: back(&kernel.rows)?, columns: back(&kernel.columns)? })
    })
}
