//! Evenly spaced numbers.

use tenon_cpu::sequence::{Between, Progression};

use crate::ops::prelude::*;

/// The whole numbers from 0 up to `end`, which is left out. The dtype is by default i64, or f32 if `end` is a float.
#[op(out)]
pub fn arange(call: Call, end: Scalar, options: Options) -> Result<Tensor> {
    call.arange_step(0, end, 1, options)
}

/// `start`, `start + 1` and so on up to `end`, which is left out.
#[op(name = "arange.start", out)]
pub fn arange_from(call: Call, start: Scalar, end: Scalar, options: Options) -> Result<Tensor> {
    call.arange_step(start, end, 1, options)
}

/// `start`, `start + step` and so on toward `end`, which is left out. The dtype is by default i64, or f32 if any of
/// the three is a float.
#[op(name = "arange.start_step", out)]
pub fn arange_step(call: Call, start: Scalar, end: Scalar, step: Scalar, options: Options) -> Result<Tensor> {
    // PyTorch truncates floats before it counts the elements, but only for i64.
    let truncated = |value: Scalar| match value {
        Scalar::Float(_) if options.dtype == Some(DType::I64) => {
            value.check_fits(DType::I64).map(|value| value.to::<i64>().into())
        }
        _ => Ok(value),
    };
    let (start, end, step) = (truncated(start)?, truncated(end)?, truncated(step)?);
    let whole = start.as_integer().zip(end.as_integer()).zip(step.as_integer());
    let dtype = options.dtype.unwrap_or(if whole.is_some() { DType::I64 } else { DType::F32 });
    ensure!(dtype.is_integer() || dtype.is_float(), DType, "a range cannot be of {dtype}");
    let real = |value: Scalar| value.check_fits(DType::F64).map(Scalar::to::<f64>);
    let (from, to, by) = (real(start)?, real(end)?, real(step)?);
    ensure!(by != 0.0 && !by.is_nan(), Argument, "the step is {step}");
    ensure!(from.is_finite() && to.is_finite(), Argument, "the range from {start} to {end} is not finite");
    let (distance, count) = match whole {
        Some(((from, to), by)) => ((to - from) as f64, (to - from).unsigned_abs().div_ceil(by.unsigned_abs())),
        None => (to - from, ((to - from) / by).ceil() as u128),
    };
    ensure!(distance * by.signum() >= 0.0, Argument, "steps of {step} do not lead from {start} to {end}");
    call.create(&Progression { start, step }, &[count.try_into().unwrap_or(i64::MAX)], dtype, options)
}

fn spaced(call: Call, start: Scalar, end: Scalar, steps: i64, base: Option<f64>, options: Options) -> Result<Tensor> {
    ensure!(steps >= 0, Argument, "the number of steps, {steps}, is negative");
    let is_complex = start.dtype().is_complex() || end.dtype().is_complex();
    let dtype = options.dtype.unwrap_or(if is_complex { DType::C64 } else { DType::F32 });
    ensure!(dtype.is_complex() || !is_complex, DType, "{dtype} cannot hold the numbers from {start} to {end}");
    ensure!(dtype != DType::Bool || steps <= 1, DType, "bools cannot be spaced evenly");
    let (start, end) = (start.check_fits(dtype)?, end.check_fits(dtype)?);
    call.create(&Between { start, end, base }, &[steps], dtype, options)
}

fn bound(tensor: &Tensor, name: &str) -> Result<Scalar> {
    check::rank(tensor, 0, name)?;
    tensor.item()
}

/// `steps` evenly spaced numbers from `start` to `end`, both included. The dtype is by default f32, or c64.
#[op(out)]
pub fn linspace(call: Call, start: Scalar, end: Scalar, steps: i64, options: Options) -> Result<Tensor> {
    spaced(call, start, end, steps, None, options)
}

/// `base` to the power of `steps` evenly spaced numbers from `start` to `end`, both included.
#[op(out)]
pub fn logspace(
    call: Call,
    start: Scalar,
    end: Scalar,
    steps: i64,
    #[default(10.0)] base: f64,
    options: Options,
) -> Result<Tensor> {
    spaced(call, start, end, steps, Some(base), options)
}

/// `linspace`, with `start` and `end` in tensors of rank 0.
#[op(name = "linspace.Tensor_Tensor", out)]
pub fn linspace_tensors(call: Call, start: &Tensor, end: &Tensor, steps: i64, options: Options) -> Result<Tensor> {
    call.linspace(bound(start, "start")?, bound(end, "end")?, steps, options)
}

/// `linspace`, with `start` in a tensor of rank 0.
#[op(name = "linspace.Tensor_Scalar", out)]
pub fn linspace_from_tensor(call: Call, start: &Tensor, end: Scalar, steps: i64, options: Options) -> Result<Tensor> {
    call.linspace(bound(start, "start")?, end, steps, options)
}

/// `linspace`, with `end` in a tensor of rank 0.
#[op(name = "linspace.Scalar_Tensor", out)]
pub fn linspace_to_tensor(call: Call, start: Scalar, end: &Tensor, steps: i64, options: Options) -> Result<Tensor> {
    call.linspace(start, bound(end, "end")?, steps, options)
}

/// `logspace`, with `start` and `end` in tensors of rank 0.
#[op(name = "logspace.Tensor_Tensor", out)]
pub fn logspace_tensors(
    call: Call,
    start: &Tensor,
    end: &Tensor,
    steps: i64,
    #[default(10.0)] base: f64,
    options: Options,
) -> Result<Tensor> {
    call.logspace(bound(start, "start")?, bound(end, "end")?, steps, base, options)
}

/// `logspace`, with `start` in a tensor of rank 0.
#[op(name = "logspace.Tensor_Scalar", out)]
pub fn logspace_from_tensor(
    call: Call,
    start: &Tensor,
    end: Scalar,
    steps: i64,
    #[default(10.0)] base: f64,
    options: Options,
) -> Result<Tensor> {
    call.logspace(bound(start, "start")?, end, steps, base, options)
}

/// `logspace`, with `end` in a tensor of rank 0.
#[op(name = "logspace.Scalar_Tensor", out)]
pub fn logspace_to_tensor(
    call: Call,
    start: Scalar,
    end: &Tensor,
    steps: i64,
    #[default(10.0)] base: f64,
    options: Options,
) -> Result<Tensor> {
    call.logspace(start, bound(end, "end")?, steps, base, options)
}
