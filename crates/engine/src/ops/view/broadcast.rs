//! Repeating elements by strides of zero.

use crate::ops::prelude::*;

/// `input` with dimensions of size 1 stretched to `size`, and new ones in front. A size of -1 is left as it is.
#[op]
pub fn expand(call: Call, input: &Tensor, size: &[i64], #[default(false)] implicit: bool) -> Result<Tensor> {
    let _ = implicit;
    let mut sizes = Dims::from_slice(size);
    for (size, &old) in sizes.iter_mut().rev().zip(input.sizes().iter().rev()).filter(|(size, _)| **size == -1) {
        *size = old;
    }
    call.view_of(input, input.layout().broadcast_to(&sizes)?)?.gradient(Keep::NOTHING, |b, _| Ok(b.grad.clone()))
}
