//! Products that read an encoded factor's blocks where they lie.

use tenon_narrow::{Along, EncodedMatmul};

use super::product::batched_product;
use crate::ops::prelude::*;

/// Whether the other factor may be rounded to 8 bits a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Allowed,
    Never,
}

/// What `batched_product` gives, unless no factor has rows or columns of whole blocks.
pub(crate) fn product(a: &Tensor, b: &Tensor, bias: Option<&Tensor>, rounding: Rounding) -> Result<Option<Tensor>> {
    if a.dtype() != DType::F32 || a.numel() == 0 || b.numel() == 0 {
        return Ok(None);
    }
    let has_blocks = |factor: &Tensor| Ok(factor.rows_of_blocks().or(factor.mt()?.rows_of_blocks()).is_some());
    if a.rank() == 2 && has_blocks(b)? {
        return with_encoded_right(a, b, bias, rounding).map(Some);
    }
    let without_bias = if a.rank() == 2 && has_blocks(a)? {
        with_encoded_right(&b.t()?, &a.t()?, None, rounding)?.t()?.contiguous()?
    } else if has_blocks(a)? || has_blocks(b)? {
        let each =
            |(a, b): (&Tensor, &Tensor)| product(a, b, None, rounding)?.map_or_else(|| batched_product(a, b, None), Ok);
        ops::stack(&a.unbind()?.iter().zip(&b.unbind()?).map(each).collect::<Result<Vec<_>>>()?)?
    } else {
        return Ok(None);
    };
    bias.map_or(Ok(without_bias.clone()), |bias| without_bias + bias).map(Some)
}

fn with_encoded_right(a: &Tensor, b: &Tensor, bias: Option<&Tensor>, rounding: Rounding) -> Result<Tensor> {
    let (along, (encoding, blocks)) = match b.t()?.rows_of_blocks() {
        Some(of_columns) => (Along::Sums { may_round: rounding == Rounding::Allowed }, of_columns),
        None => (Along::Results, b.rows_of_blocks().expect("its rows are blocks if its columns are not")),
    };
    let results = Call::named("matmul").composed([Some(a), Some(b), bias], || {
        let kernel = EncodedMatmul { encoding, along };
        let sizes = [a.sizes()[0], b.sizes()[1]];
        let a = a.contiguous()?;
        let bias = bias.map(Tensor::contiguous).transpose()?;
        let primitive = Call::named("matmul").primitive(&kernel, [Some(&a), Some(&blocks), bias.as_ref()]);
        primitive.strided().output(&sizes, DType::F32)?.no_gradient()
    })?;
    let exactly =
        |a: &Tensor, b: &Tensor| product(a, b, None, Rounding::Never)?.map_or_else(|| batched_product(a, b, None), Ok);
    results.gradient(Keep::OTHERS, move |step, input| {
        let (left, right) = (|| step.input(0), || step.input(1));
        match input {
            0 => exactly(step.grad, &right()?.t()?),
            1 => exactly(&left()?.t()?, step.grad),
            _ => Ok(step.grad.clone()),
        }
    })
}
