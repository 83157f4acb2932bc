//! Matrix products.

use tenon_cpu::matmul::BatchedMatmul;
use tenon_narrow::HalfMatmul;

use super::encoded::{self, Rounding};
use crate::Device;
use crate::ops::nn::is_tracked;
use crate::ops::prelude::*;

/// The dtype that the kernel multiplies `dtype` in. Integers wrap, so a wider one gives the same low bits.
fn working(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_integer() && dtype.size() == 8 => DType::I64,
        _ if dtype.is_integer() => DType::I32,
        _ => dtype,
    }
}

/// Up to this many elements in both factors and the result, a product of halves is a tile, and is done as one of f32.
const MOST_WIDENED: i64 = 3 << 10;

/// `a × b + bias`, for `[.., m, k]` and `[.., k, n]` of the same batch sizes and dtype, and a `bias` of `[n]`.
#[op]
pub(crate) fn batched_product(call: Call, a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    let dtype = a.dtype();
    let rank = a.rank();
    if working(dtype) != dtype {
        let widen = |tensor: &Tensor| tensor.to_dtype(working(dtype));
        return call.batched_product(&widen(a)?, &widen(b)?, bias.map(widen).transpose()?.as_ref())?.to_dtype(dtype);
    }
    if a.stored_as().or(b.stored_as()).is_some()
        && let Some(product) = encoded::product(a, b, bias, Rounding::Allowed)?
    {
        return Ok(product);
    }
    let (matrix, batch): ([i64; 2], Dims);
    let sizes: &[i64] = if let (&[m, _], &[_, n]) = (a.sizes(), b.sizes()) {
        matrix = [m, n];
        &matrix
    } else {
        batch = a.sizes()[..rank - 1].iter().chain(b.sizes().last()).copied().collect();
        &batch
    };
    // Threads that share a bias would contend for its reference count.
    let packed_bias = bias.filter(|bias| !bias.is_contiguous()).map(Tensor::contiguous).transpose()?;
    let inputs = [Some(a), Some(b), packed_bias.as_ref().or(bias)];
    let primitive = match dtype.is_half() {
        false => call.primitive(&BatchedMatmul, inputs),
        true if is_a_tile(a, b) => call.primitive(&BatchedMatmul, inputs).widened(),
        true => call.primitive(&HalfMatmul, inputs),
    };
    let product = primitive.strided().output(sizes, dtype)?;
    // A gradient is made in the memory order of its operand, so that a transposed weight gets a contiguous one.
    let is_transposed = [a, b].map(|operand| operand.strides()[rank - 2] == 1 && operand.strides()[rank - 1] != 1);
    product.gradient(Keep::OTHERS, move |step, i| {
        let (left, right) = (|| step.input(0), || step.input(1));
        match i {
            0 if is_transposed[0] => batched_product(&right()?.conj()?, &step.grad.mt()?, None)?.mt(),
            0 => batched_product(step.grad, &right()?.mh()?, None),
            1 if is_transposed[1] => batched_product(&step.grad.mt()?, &left()?.conj()?, None)?.mt(),
            1 => batched_product(&left()?.mh()?, step.grad, None),
            _ => Ok(step.grad.clone()),
        }
    })
}

fn is_a_tile(a: &Tensor, b: &Tensor) -> bool {
    let (&[.., m, k], &[.., n]) = (a.sizes(), b.sizes()) else { unreachable!("both are matrices") };
    a.device() == Device::Cpu && m.max(k).max(n) <= MOST_WIDENED && m * k + k * n + m * n <= MOST_WIDENED
}

/// `matmul` of halves as f32, where `b` is a vector or has the batch sizes of `a`.
pub(super) fn unrounded_product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if b.rank() == 1 {
        return unrounded_product(a, &b.unsqueeze(1)?)?.squeeze_dim(-1);
    }
    if a.device() != Device::Cpu || is_tracked(&[Some(a), Some(b)]) {
        return a.to_dtype(DType::F32)?.matmul(&b.to_dtype(DType::F32)?);
    }
    let sizes: Dims = a.sizes()[..a.rank() - 1].iter().chain(b.sizes().last()).copied().collect();
    Call::named("matmul").primitive(&HalfMatmul, [a, b]).strided().output(&sizes, DType::F32)?.no_gradient()
}

pub(super) fn check_factors(input: &Tensor, other: &Tensor) -> Result<()> {
    ensure!(input.rank() > 0 && other.rank() > 0, Shape, "cannot multiply {input:?} by {other:?}: one has rank 0");
    check::same_dtype(input, other)?;
    let inner = input.sizes()[input.rank() - 1];
    let other_inner = other.sizes()[other.rank().saturating_sub(2)];
    ensure!(
        inner == other_inner,
        Shape,
        "cannot multiply {input:?} by {other:?}: inner sizes {inner} and {other_inner} differ"
    );
    ensure!(
        input.dtype() != DType::Bool,
        DType,
        "cannot multiply {input:?} by {other:?}: bools have no matrix product"
    );
    Ok(())
}

pub(super) fn check_batches(first: &Tensor, second: &Tensor) -> Result<()> {
    check::rank(first, 3, "the first batch")?;
    check::rank(second, 3, "the second batch")?;
    ensure!(first.sizes()[0] == second.sizes()[0], Shape, "the batches {first:?} and {second:?} differ in length");
    check_factors(first, second)
}

/// `input × other + bias` by the rules of `matmul`. A `bias` has one value per column of the matrix `other`.
pub(super) fn broadcast_product(call: Call, input: &Tensor, other: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    check_factors(input, other)?;
    match (input.rank(), other.rank()) {
        (2, 2) => call.batched_product(input, other, bias),
        (_, 1) => broadcast_product(call, input, &other.unsqueeze(1)?, bias)?.squeeze_dim(-1),
        (1, _) => broadcast_product(call, &input.unsqueeze(0)?, other, bias)?.squeeze_dim(-2),
        (rank, 2) => {
            // One tall product shares the packing of `other` among the whole batch.
            let sizes: Dims = input.sizes()[..rank - 1].iter().copied().chain([other.sizes()[1]]).collect();
            call.batched_product(&input.flatten_with(0, -2)?, other, bias)?.view(&sizes)
        }
        (rank, other_rank) => {
            let batch = broadcast_sizes(&input.sizes()[..rank - 2], &other.sizes()[..other_rank - 2])?;
            let stretch = |operand: &Tensor| match operand.sizes()[..operand.rank() - 2] == *batch {
                true => Ok(operand.clone()),
                false => operand.expand(&[&batch[..], &[-1, -1]].concat()),
            };
            call.batched_product(&stretch(input)?, &stretch(other)?, bias)
        }
    }
}

/// The matrix product. A vector counts as a row on the left and a column on the right, and dimensions before the
/// last two are broadcast. Integer products are exact, and wrap.
#[op(out)]
pub fn matmul(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    broadcast_product(call, input, other, None)
}

/// The product of the matrices `[m, k]` and `[k, n]`.
#[op(out)]
pub fn mm(call: Call, input: &Tensor, mat2: &Tensor) -> Result<Tensor> {
    check::rank(input, 2, "input")?;
    check::rank(mat2, 2, "mat2")?;
    call.matmul(input, mat2)
}

/// The products of two batches of matrices, `[b, m, k]` and `[b, k, n]`.
#[op(out)]
pub fn bmm(call: Call, input: &Tensor, mat2: &Tensor) -> Result<Tensor> {
    check_batches(input, mat2)?;
    call.batched_product(input, mat2, None)
}

/// The product of a matrix `[m, k]` and a vector `[k]`.
#[op(out)]
pub fn mv(call: Call, input: &Tensor, vec: &Tensor) -> Result<Tensor> {
    check::rank(input, 2, "input")?;
    check::rank(vec, 1, "vec")?;
    call.matmul(input, vec)
}

/// A dense layer: `input × weightᵀ + bias`, for an `input` of `[.., k]` and a `weight` of `[n, k]`.
#[op(out)]
pub fn linear(call: Call, input: &Tensor, weight: &Tensor, #[default(None)] bias: Option<&Tensor>) -> Result<Tensor> {
    ensure!(matches!(weight.rank(), 1 | 2), Shape, "weight must have rank 1 or 2, but is {weight:?}");
    let Some(bias) = bias else { return call.matmul(input, &weight.t()?) };
    check::same_dtype(input, bias)?;
    if weight.rank() == 2 && bias.sizes() == &weight.sizes()[..1] {
        return broadcast_product(call, input, &weight.t()?, Some(bias));
    }
    let product = input.matmul(&weight.t()?)?;
    call.add(&product, &bias.expand(product.sizes())?, 1)
}
