//! `NegativeLogLikelihoodLoss`.

use crate::ops::LossReduction;
use crate::ops::prelude::*;

/// What becomes of the losses of a batch. This is [`LossReduction`], which C passes by name.
#[mode]
pub enum OnnxReduction {
    /// They are returned as they are.
    None,
    /// Their sum, over the sum of their weights.
    Mean,
    /// Their sum.
    Sum,
}

/// ONNX's `NegativeLogLikelihoodLoss` of log-probabilities `[N, C, ..]`, for the i32 or i64 classes `[N, ..]` in
/// `target`. `weight` has a value for each class, and targets equal to `ignore_index` count for nothing.
#[op]
pub fn onnx_negative_log_likelihood_loss(
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(None)] ignore_index: Option<i64>,
    #[default(OnnxReduction::Mean)] reduction: OnnxReduction,
) -> Result<Tensor> {
    ensure!(input.rank() >= 2, Shape, "the input must have samples and classes, but is {input:?}");
    ensure!(matches!(target.dtype(), DType::I32 | DType::I64), DType, "the target must be i32 or i64, not {target:?}");
    let reduction = match reduction {
        OnnxReduction::None => LossReduction::None,
        OnnxReduction::Mean => LossReduction::Mean,
        OnnxReduction::Sum => LossReduction::Sum,
    };
    input.nll_loss_nd_with(&target.to_dtype(DType::I64)?, weight, reduction, ignore_index.unwrap_or(i64::MIN))
}
