//! What the operators on batches of matrices share.

use tenon_cpu::parallel;
use tenon_linalg::{Batched, Team};

use crate::context;
use crate::ops::prelude::*;

/// The kernel that runs `routine` on our threads. It writes matrices column-major: declare `[.., n, m]` and transpose.
pub(super) fn batched<R>(routine: R) -> Batched<R> {
    // SAFETY: `ranges` divides the items.
    Batched { routine, team: unsafe { Team::new(|items, cost, task| parallel::ranges(items, cost, task)) } }
}

/// The shape of a batch of `m × n` matrices.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub batch: &'a [i64],
    pub m: i64,
    pub n: i64,
}

impl<'a> Shape<'a> {
    /// Of any dtype.
    pub fn any(tensor: &'a Tensor, name: &str) -> Result<Self> {
        let Some((batch, &[m, n])) = tensor.sizes().split_last_chunk() else {
            bail!(Shape, "{name} must be a matrix or a batch of them, but is {tensor:?}");
        };
        Ok(Shape { batch, m, n })
    }

    /// Of a dtype that can be factored.
    pub fn of(tensor: &'a Tensor, name: &str) -> Result<Self> {
        let shape = Shape::any(tensor, name)?;
        let is_supported = tensor.dtype().is_inexact() && !tensor.dtype().is_half();
        ensure!(is_supported, DType, "{name} must be f32, f64, c64 or c128, but is {tensor:?}");
        Ok(shape)
    }

    /// Of square matrices that can be factored.
    pub fn square(tensor: &'a Tensor, name: &str) -> Result<Self> {
        ensure_square(tensor, name)?;
        Shape::of(tensor, name)
    }

    /// The length of the diagonal.
    pub fn k(self) -> i64 {
        self.m.min(self.n)
    }

    /// The batch's sizes, and then `last`.
    pub fn with(self, last: &[i64]) -> Dims {
        self.batch.iter().chain(last).copied().collect()
    }
}

pub(super) fn ensure_square(tensor: &Tensor, name: &str) -> Result<()> {
    let Shape { m, n, .. } = Shape::any(tensor, name)?;
    ensure!(m == n, Shape, "{name} must be square, but is {tensor:?}");
    Ok(())
}

/// Matrices repeated to fill `batch`.
pub(super) fn spread(matrices: &Tensor, batch: &[i64]) -> Result<Tensor> {
    let (own, matrix) = matrices.sizes().split_at(matrices.rank() - 2);
    if own == batch { Ok(matrices.clone()) } else { matrices.expand(&[batch, matrix].concat()) }
}

/// Checks the square `a` and the `b` of `a x = b`, or of `x a = b` unless `left`, and broadcasts their batches.
pub(super) fn system(a: &Tensor, b: &Tensor, left: bool) -> Result<[Tensor; 2]> {
    let matrix = Shape::square(a, "the matrix")?;
    let sides = Shape::any(b, "the right-hand side")?;
    check::same_dtype(a, b)?;
    let (equation, length) = if left { ("A X = B", sides.m) } else { ("X A = B", sides.n) };
    ensure!(
        matrix.n == length,
        Shape,
        "cannot solve {equation} for {a:?} and {b:?}: sizes {} and {length} differ",
        matrix.n
    );
    let batch = broadcast_sizes(matrix.batch, sides.batch)?;
    Ok([spread(a, &batch)?, spread(b, &batch)?])
}

/// Whether a right-hand side is one vector, or a vector for each matrix of `a`.
pub(super) fn holds_vectors(a: &Tensor, b: &Tensor) -> bool {
    b.rank() == 1 || a.sizes().split_last().is_some_and(|(_, rows)| rows == b.sizes())
}

/// The identity of order `n`, in the dtype of `like`.
pub(super) fn identity(n: i64, like: &Tensor) -> Result<Tensor> {
    ops::eye_with(n, like.dtype())
}

/// What PyTorch gives for a result that was not computed.
pub(super) fn nothing(dtype: DType) -> Result<Tensor> {
    ops::zeros_with(&[0], dtype)
}

pub(super) fn diagonals(matrices: &Tensor) -> Result<Tensor> {
    matrices.diagonal_with(0, -2, -1)
}

/// Whether a gradient may later be asked for, so that what it needs has to be computed now.
pub(super) fn is_differentiated(input: &Tensor) -> bool {
    input.requires_grad() && context::is_grad_enabled()
}

/// Whether every element of a bool tensor is true.
pub(super) fn holds_everywhere(condition: &Tensor) -> Result<bool> {
    Ok(condition.sum()?.item()?.to::<i64>() == condition.numel())
}

/// The differences `values[j] - values[i]` at `(i, j)`, with ones on the diagonal so that they can divide.
pub(super) fn gaps(values: &Tensor) -> Result<Tensor> {
    (values.unsqueeze(-2)? - values.unsqueeze(-1)) + identity(values.size(-1)?, values)?
}

/// A complex eigenvector or singular vector is defined only up to its phase. `turn` is how a loss varies with that.
pub(super) fn ensure_phase_is_free(turn: &Tensor) -> Result<()> {
    let is_free = no_grad(|| turn.abs()?.gt_scalar(1e-2)?.logical_not())?;
    is_free.require(|| error!(Autograd, "the loss depends on the phase of a complex vector, which is arbitrary"))
}
