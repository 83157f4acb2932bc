//! Running sums, products and extremes along a dimension.

use tenon_cpu::reduce::{Recurrence, RunningExtreme, Scan, Step};

use super::extreme::comparable;
use super::fold::{accumulated, all_but_first, all_but_last, doubled, narrowed, reversed, rounded, working};
use super::product::{product_gradient, products_before};
use crate::ops::nn::is_tracked;
use crate::ops::prelude::*;

fn scan(call: Call, input: &Tensor, dim: i64, step: Step, dtype: DType) -> Result<Tensor> {
    // The gradients of the others need their results unrounded.
    let stored = if step == Step::Add && dtype.is_half() { dtype } else { working(dtype) };
    let are_bytes = matches!(input.dtype(), DType::U8 | DType::Bool) && input.device() == tenon_core::Device::Cpu;
    let is_count = are_bytes && step == Step::Add && dtype == DType::I64;
    let terms = if is_count { input.clone() } else { narrowed(rounded(input, dtype)?, stored)? };
    let kernel = Scan { axis: input.axis(dim)?, step };
    let running = call.primitive(&kernel, [&terms]).widened().output(input.sizes(), stored)?;
    let running = match step {
        Step::Add => running.gradient(Keep::NOTHING, move |b, _| reversed(&reversed(b.grad, dim)?.cumsum(dim)?, dim)),
        Step::Multiply => running.gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, _| {
            cumprod_backward(b.grad, &b.input(0)?, dim, &b.output(0)?)
        }),
        Step::LogAddExp => running.gradient(Keep::INPUTS, move |b, _| logcumsumexp_gradient(b.grad, &b.input(0)?, dim)),
    };
    narrowed(running?, dtype)
}

/// Exponentials are measured against the largest so far, and not against the results, whose rounding grows with
/// their size. So no factor overflows, and most links are exactly one.
fn logcumsumexp_gradient(grad: &Tensor, input: &Tensor, dim: i64) -> Result<Tensor> {
    if input.numel() <= 1 {
        return Ok(grad.clone());
    }
    let input = doubled(input)?;
    let peaks = input.detach()?.real()?.cummax(dim)?.0.clamp_min(f64::MIN)?;
    let links = (all_but_last(&peaks, dim)? - all_but_first(&peaks, dim))?.exp()?.to_dtype(input.dtype())?;
    let terms = (input - peaks)?.exp()?.conj()?;
    let totals = reversed(&recurrence(&reversed(&terms, dim)?, &reversed(&links, dim)?, dim)?, dim)?;
    recurrence(&(doubled(grad)? / totals)?, &links, dim)? * terms
}

/// A [`recurrence`], for `terms` of any shape.
fn carried_back(terms: &Tensor, dim: i64, links: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
    if terms.numel() <= 1 { Ok(terms.clone()) } else { recurrence(terms, &links()?, dim) }
}

/// `h[k] = terms[k] + links[k] * h[k + 1]` along `dim`. Its adjoint is the same from the other end.
#[op]
fn recurrence(call: Call, terms: &Tensor, links: &Tensor, dim: i64) -> Result<Tensor> {
    let kernel = Recurrence { axis: terms.axis(dim)? };
    let solved = call.primitive(&kernel, [terms, links]).widened().output(terms.sizes(), terms.dtype())?;
    solved.gradients(Keep::input(1) | Keep::OUTPUTS, move |b| {
        let links = reversed(&b.input(1)?.conj()?, dim)?;
        let of_terms = reversed(&recurrence(&reversed(b.grad, dim)?, &links, dim)?, dim)?;
        let of_links = (all_but_last(&of_terms, dim)? * all_but_first(&b.output(0)?, dim)?.conj())?;
        Ok(vec![Some(of_terms), Some(of_links)])
    })
}

/// The running sums along `dim`. Integers and bools sum to i64 by default, and u16, u32 and u64 to u64.
#[op(inplace, out, cumulative)]
pub fn cumsum(call: Call, input: &Tensor, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    let dtype = accumulated(&call, input, dtype)?;
    scan(call, input, dim, Step::Add, dtype)
}

/// The running sums along the dimension named `dim`.
#[op(name = "cumsum.dimname", out, cumulative)]
pub fn cumsum_named(
    call: Call,
    input: &Tensor,
    dim: &Dimname,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    call.cumsum(input, input.dim_named(dim)?, dtype)
}

/// The running products along `dim`. Integers and bools multiply to i64 by default, and u16, u32 and u64 to u64.
#[op(inplace, out, cumulative)]
pub fn cumprod(call: Call, input: &Tensor, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    let dtype = accumulated(&call, input, dtype)?;
    scan(call, input, dim, Step::Multiply, dtype)
}

/// The running products along the dimension named `dim`.
#[op(name = "cumprod.dimname", out, cumulative)]
pub fn cumprod_named(
    call: Call,
    input: &Tensor,
    dim: &Dimname,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    call.cumprod(input, input.dim_named(dim)?, dtype)
}

/// The gradient of the `input` of `cumprod`, from its `output` and the gradient of that. It never divides, so it is
/// right at zeros.
#[op]
pub fn cumprod_backward(grad: &Tensor, input: &Tensor, dim: i64, output: &Tensor) -> Result<Tensor> {
    input.axis(dim)?;
    let fits = grad.sizes() == input.sizes() && output.sizes() == input.sizes();
    ensure!(fits, Shape, "grad {grad:?}, input {input:?} and output {output:?} must have one shape");
    let dtype = common_dtype(&[grad, input, output])?;
    if dtype.is_float() && input.rank() > 0 && !is_tracked(&[Some(grad), Some(input), Some(output)]) {
        let lines = |tensor: &Tensor| tensor.to_dtype(dtype)?.transpose(dim, -1);
        return product_gradient(&lines(grad)?, &lines(input)?, true)?.transpose(dim, -1)?.contiguous();
    }
    let carried = carried_back(&grad.to_dtype(dtype)?, dim, || all_but_first(input, dim)?.to_dtype(dtype)?.conj())?;
    if input.rank() == 0 { carried.copied() } else { carried * products_before(output, dim)?.conj() }
}

/// `log(cumsum(exp(input)))` along `dim`, without overflow.
#[op(out, cumulative)]
pub fn logcumsumexp(call: Call, input: &Tensor, dim: i64) -> Result<Tensor> {
    check::destination(&call, input.dtype())?;
    ensure!(input.dtype().is_inexact(), DType, "{input:?} must be a float or complex tensor");
    scan(call, input, dim, Step::LogAddExp, input.dtype())
}

fn running_extreme(call: Call, input: &Tensor, dim: i64, largest: bool) -> Result<(Tensor, Tensor)> {
    let kernel = RunningExtreme { axis: input.axis(dim)?, largest };
    let compared = comparable(input)?;
    let shapes = [(input.sizes(), compared.dtype()), (input.sizes(), DType::I64)];
    let (values, indices) = call
        .primitive(&kernel, [&compared])
        .widened()
        .outputs(shapes)?
        .gradient(Keep::output(1), move |b, _| ops::gather_gradient(b.grad, b.sizes(0), dim, &b.output(1)?))?;
    Ok((narrowed(values, input.dtype())?, indices))
}

/// The largest element so far along `dim`, and the last index at which it was seen. NaN is larger than any number.
#[op(out, cumulative, returns(values, indices))]
pub fn cummax(call: Call, input: &Tensor, dim: i64) -> Result<(Tensor, Tensor)> {
    running_extreme(call, input, dim, true)
}

/// The largest element so far along the dimension named `dim`, and the last index at which it was seen.
#[op(name = "cummax.dimname", out, cumulative, returns(values, indices))]
pub fn cummax_named(call: Call, input: &Tensor, dim: &Dimname) -> Result<(Tensor, Tensor)> {
    call.cummax(input, input.dim_named(dim)?)
}

/// The smallest element so far along `dim`, and the last index at which it was seen. NaN is smaller than any number.
#[op(out, cumulative, returns(values, indices))]
pub fn cummin(call: Call, input: &Tensor, dim: i64) -> Result<(Tensor, Tensor)> {
    running_extreme(call, input, dim, false)
}

/// The smallest element so far along the dimension named `dim`, and the last index at which it was seen.
#[op(name = "cummin.dimname", out, cumulative, returns(values, indices))]
pub fn cummin_named(call: Call, input: &Tensor, dim: &Dimname) -> Result<(Tensor, Tensor)> {
    call.cummin(input, input.dim_named(dim)?)
}

/// The gradient of the `input` of `cummax` or `cummin`, from its `indices` and the gradient of its values.
#[op]
pub fn cummaxmin_backward(grad: &Tensor, input: &Tensor, indices: &Tensor, dim: i64) -> Result<Tensor> {
    ops::gather_gradient(grad, input.sizes(), dim, indices)
}

/// Runs an out= form on tensors that must fit already.
fn fill_exactly(
    input: &Tensor,
    values: &Tensor,
    indices: &Tensor,
    form: impl FnOnce(&mut Tensor, &mut Tensor) -> Result<()>,
) -> Result<()> {
    let fits = values.sizes() == input.sizes() && indices.sizes() == input.sizes();
    ensure!(fits, Shape, "values {values:?} and indices {indices:?} must have the shape of {input:?}");
    check::same_dtype(values, input)?;
    ensure!(indices.dtype() == DType::I64, DType, "indices must be an i64 tensor, but is {indices:?}");
    form(&mut values.clone(), &mut indices.clone())
}

/// `cummax`, written over `values` and `indices`, which must have the input's shape.
#[op(name = "_cummax_helper")]
pub fn cummax_into(input: &Tensor, values: &Tensor, indices: &Tensor, dim: i64) -> Result<()> {
    fill_exactly(input, values, indices, |values, indices| cummax_out(values, indices, input, dim))
}

/// `cummin`, written over `values` and `indices`, which must have the input's shape.
#[op(name = "_cummin_helper")]
pub fn cummin_into(input: &Tensor, values: &Tensor, indices: &Tensor, dim: i64) -> Result<()> {
    fill_exactly(input, values, indices, |values, indices| cummin_out(values, indices, input, dim))
}
