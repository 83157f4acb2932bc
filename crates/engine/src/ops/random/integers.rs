//! Uniform integers and permutations.

use tenon_cpu::random::{Distribution, Permutation};

use super::draw::Draws;
use crate::ops::prelude::*;

/// The significant bits of a float or complex dtype.
fn precision(dtype: DType) -> u32 {
    match dtype.to_real() {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    }
}

/// The largest integer up to `value` that a float `dtype` holds exactly.
fn round_down(value: i128, dtype: DType) -> i128 {
    let dropped = (128 - value.unsigned_abs().leading_zeros()).saturating_sub(precision(dtype));
    value >> dropped << dropped
}

fn integer_draws(dtype: DType, low: i64, high: i64, generator: Option<&Generator>) -> Result<Draws> {
    ensure!(!dtype.is_complex(), DType, "random integers cannot be of {dtype}");
    ensure!(low < high, Argument, "there are no integers from {low} up to {high}");
    let (mut first, mut last) = (low, high - 1);
    let fits = |value: i64| match dtype {
        DType::Bool => matches!(value, 0 | 1),
        _ => Scalar::Int(value).check_fits(dtype).is_ok() && (value >= 0 || !dtype.is_unsigned()),
    };
    ensure!(fits(first) && fits(last), Argument, "the integers from {low} up to {high} do not fit in {dtype}");
    if dtype.is_float() {
        // No draw may round to a float outside the range.
        let inner = -round_down(-i128::from(first), dtype)..=round_down(last.into(), dtype);
        ensure!(!inner.is_empty(), Argument, "{dtype} holds no integer from {low} up to {high}");
        (first, last) = (*inner.start() as i64, *inner.end() as i64);
    }
    Ok(Draws::new(Distribution::Integers { first, last }, dtype, generator))
}

/// Uniform random integers from 0 up to `high`, which is left out; i64 by default.
#[op(out, impure)]
pub fn randint(call: Call, high: i64, size: &[i64], options: Options) -> Result<Tensor> {
    call.randint_from_using(0, high, size, None, options)
}

/// Uniform random integers from 0 up to `high`, drawn from `generator`.
#[op(name = "randint.generator", out)]
pub fn randint_using(
    call: Call,
    high: i64,
    size: &[i64],
    generator: Option<&Generator>,
    options: Options,
) -> Result<Tensor> {
    call.randint_from_using(0, high, size, generator, options)
}

/// Uniform random integers from `low` up to `high`, which is left out; i64 by default.
#[op(name = "randint.low", out, impure)]
pub fn randint_from(call: Call, low: i64, high: i64, size: &[i64], options: Options) -> Result<Tensor> {
    call.randint_from_using(low, high, size, None, options)
}

/// Uniform random integers from `low` up to `high`, drawn from `generator`.
#[op(name = "randint.low_generator", out)]
pub fn randint_from_using(
    call: Call,
    low: i64,
    high: i64,
    size: &[i64],
    generator: Option<&Generator>,
    options: Options,
) -> Result<Tensor> {
    integer_draws(options.dtype.unwrap_or(DType::I64), low, high, generator)?.create(call, size, options)
}

/// A tensor like `input` of random integers from 0 up to `high`, which is left out.
#[op(impure)]
pub fn randint_like(
    call: Call,
    input: &Tensor,
    high: i64,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    call.randint_like_from_using(input, 0, high, None, options, memory_format)
}

/// A tensor like `input` of random integers from 0 up to `high`, drawn from `generator`.
#[op(name = "randint_like.generator")]
pub fn randint_like_using(
    call: Call,
    input: &Tensor,
    high: i64,
    generator: Option<&Generator>,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    call.randint_like_from_using(input, 0, high, generator, options, memory_format)
}

/// A tensor like `input` of random integers from 0 up to `high`, a tensor of rank 0.
#[op(name = "randint_like.Tensor", impure)]
pub fn randint_like_tensor(
    call: Call,
    input: &Tensor,
    high: &Tensor,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    call.randint_like_tensor_using(input, high, None, options, memory_format)
}

/// A tensor like `input` of random integers from 0 up to `high`, a tensor of rank 0, drawn from `generator`.
#[op(name = "randint_like.Tensor_generator")]
pub fn randint_like_tensor_using(
    call: Call,
    input: &Tensor,
    high: &Tensor,
    generator: Option<&Generator>,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    check::rank(high, 0, "high")?;
    call.randint_like_from_using(input, 0, high.item()?.check_fits(DType::I64)?.to(), generator, options, memory_format)
}

/// A tensor like `input` of random integers from `low` up to `high`, which is left out.
#[op(name = "randint_like.low_dtype", impure)]
pub fn randint_like_from(
    call: Call,
    input: &Tensor,
    low: i64,
    high: i64,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    call.randint_like_from_using(input, low, high, None, options, memory_format)
}

/// A tensor like `input` of random integers from `low` up to `high`, drawn from `generator`.
#[op(name = "randint_like.low_generator_dtype")]
pub fn randint_like_from_using(
    call: Call,
    input: &Tensor,
    low: i64,
    high: i64,
    generator: Option<&Generator>,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    let draws = integer_draws(options.dtype.unwrap_or(input.dtype()), low, high, generator)?;
    draws.create_like(call, input, options, memory_format)
}

/// The integers from 0 up to `n` in a random order; i64 by default.
#[op(out, impure)]
pub fn randperm(call: Call, n: i64, options: Options) -> Result<Tensor> {
    call.randperm_using(n, None, options)
}

/// The integers from 0 up to `n` in an order drawn from `generator`.
#[op(name = "randperm.generator", out)]
pub fn randperm_using(call: Call, n: i64, generator: Option<&Generator>, options: Options) -> Result<Tensor> {
    let dtype = options.dtype.unwrap_or(DType::I64);
    ensure!(dtype.is_integer() || dtype.is_float(), DType, "a permutation cannot be of {dtype}");
    ensure!(n >= 0, Argument, "the length {n} is negative");
    let last = Scalar::Int((n - 1).max(0));
    let fits = if dtype.is_float() { n - 1 <= 1 << precision(dtype) } else { last.check_fits(dtype).is_ok() };
    ensure!(fits, Argument, "{dtype} does not hold every integer up to {last}");
    options.check_gradient(dtype)?;
    let order =
        call.create(&Permutation(Generator::source(generator)), &[n], DType::I64, options.with_requires_grad(false))?;
    options.finish(order.to_dtype(dtype)?)
}
