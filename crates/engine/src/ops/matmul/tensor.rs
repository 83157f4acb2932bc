//! Products of tensors of any rank.

use super::contraction::{Contraction, Label};
use crate::ops::prelude::*;

/// The sums of products over the dimensions `dims_self` of `input`, paired with `dims_other` of `other`. The result
/// has the remaining dimensions of `input` and then those of `other`.
#[op(out)]
pub fn tensordot(input: &Tensor, other: &Tensor, dims_self: &[i64], dims_other: &[i64]) -> Result<Tensor> {
    check::same_dtype(input, other)?;
    ensure!(input.dtype() != DType::Bool, DType, "bools have no tensor product, in {input:?} and {other:?}");
    ensure!(dims_self.len() == dims_other.len(), Argument, "{dims_self:?} and {dims_other:?} differ in length");
    let summed = [Axes::new(dims_self, input.rank())?, Axes::new(dims_other, other.rank())?];

    let left: Vec<Label> = (0..input.rank()).collect();
    let mut right: Vec<Label> = (input.rank()..input.rank() + other.rank()).collect();
    for (&dim, &other_dim) in dims_self.iter().zip(dims_other) {
        let (size, other_size) = (input.size(dim)?, other.size(other_dim)?);
        ensure!(
            size == other_size || size == 1 || other_size == 1,
            Shape,
            "dimension {dim} of {input:?} and dimension {other_dim} of {other:?} differ in size"
        );
        right[other.axis(other_dim)?] = input.axis(dim)?;
    }
    let mut output = Vec::new();
    for (labels, summed) in [&left, &right].into_iter().zip(summed) {
        output.extend((0..labels.len()).filter(|&axis| !summed.contains(axis)).map(|axis| labels[axis]));
    }
    Contraction::new([(input, left), (other, right)], output)?.evaluate(None)?.to_dtype(input.dtype())
}

/// The sums of products over the last dimension of both. If either has rank 0, their plain product.
#[op(out)]
pub fn inner(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    if input.rank() == 0 || other.rank() == 0 {
        return call.mul(input, other);
    }
    ensure!(input.size(-1)? == other.size(-1)?, Shape, "the last sizes of {input:?} and {other:?} differ");
    input.tensordot(other, &[-1], &[-1])
}

/// The Kronecker product: a block for each element of `input`, which is that element times `other`.
#[op(out)]
pub fn kron(input: &Tensor, other: &Tensor) -> Result<Tensor> {
    let (mut blocks, mut within, mut sizes) = (Dims::new(), Dims::new(), Dims::new());
    for from_end in (1..=input.rank().max(other.rank())).rev() {
        let [outer, inner] = [input, other].map(|x| x.rank().checked_sub(from_end).map_or(1, |axis| x.sizes()[axis]));
        sizes.push(outer.saturating_mul(inner));
        // Leaving out sizes of 1 keeps the doubled rank within the limit.
        for (a, b) in [(outer, 1), (1, inner)].into_iter().filter(|&pair| pair != (1, 1)) {
            blocks.push(a);
            within.push(b);
        }
    }
    let dtype = common_dtype(&[input, other])?;
    (input.to_dtype(dtype)?.reshape(&blocks)? * other.to_dtype(dtype)?.reshape(&within))?.reshape(&sizes)
}

/// A bilinear layer: feature `o` of the result is `input1ᵀ × weight[o] × input2 + bias[o]`, for inputs of `[.., m]`
/// and `[.., n]` and a `weight` of `[features, m, n]`.
#[op]
pub fn bilinear(
    input1: &Tensor,
    input2: &Tensor,
    weight: &Tensor,
    #[default(None)] bias: Option<&Tensor>,
) -> Result<Tensor> {
    let &[features, m, n] = weight.sizes() else { bail!(Shape, "weight must have rank 3, but is {weight:?}") };
    let batch = &input1.sizes()[..input1.rank().saturating_sub(1)];
    let shape = |last: &[i64]| [batch, last].concat();
    let fit = input1.sizes() == shape(&[m]) && input2.sizes() == shape(&[n]);
    ensure!(fit, Shape, "the inputs {input1:?} and {input2:?} do not fit the weight {weight:?}");
    let widen = |operand: &Tensor| {
        check::same_dtype(operand, weight)?;
        operand.to_dtype(weight.dtype().widened())
    };
    let halfway = widen(input2)?.linear(&widen(weight)?.flatten_with(0, 1)?)?.reshape(&shape(&[features, m]))?;
    let mut forms = halfway.matmul(&widen(input1)?.unsqueeze(-1)?)?.squeeze_dim(-1)?;
    if let Some(bias) = bias {
        ensure!(bias.sizes() == [features], Shape, "the bias {bias:?} does not fit the weight {weight:?}");
        forms = (forms + widen(bias))?;
    }
    forms.to_dtype(weight.dtype())
}
