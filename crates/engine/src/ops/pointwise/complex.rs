//! Functions that are about complex numbers.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// The conjugate of each element of a complex tensor, as a copy; any other tensor itself.
#[op(pointwise)]
pub fn conj(call: Call, input: &Tensor) -> Result<Tensor> {
    if !input.dtype().is_complex() {
        return Ok(input.clone());
    }
    // A plain number must stay one, or it would be rounded to c64.
    if input.strength() == tenon_core::Strength::Number {
        return Tensor::number(input.item()?.to::<tenon_core::c128>().conj());
    }
    call.pointwise(&function::CONJUGATE, Promote::Common, &[input])?.gradient(Keep::NOTHING, |b, _| b.grad.conj())
}

/// The conjugate of each element. A tensor that is not complex keeps its values.
#[op(inplace, out, pointwise)]
pub fn conj_physical(call: Call, input: &Tensor) -> Result<Tensor> {
    call.conj(input)
}

/// `real + i * imag`. Both are f32, or both f64.
#[op(out, pointwise)]
pub fn complex(call: Call, real: &Tensor, imag: &Tensor) -> Result<Tensor> {
    check_parts(real, imag)?;
    call.pointwise(&function::FROM_PARTS, Promote::Common, &[real, imag])?
        .gradient(Keep::NOTHING, |b, i| if i == 0 { b.grad.real() } else { b.grad.imag() })
}

/// The complex numbers of magnitude `abs` at `angle` radians. Both are f32, or both f64.
#[op(out, pointwise)]
pub fn polar(call: Call, abs: &Tensor, angle: &Tensor) -> Result<Tensor> {
    check_parts(abs, angle)?;
    call.pointwise(&function::FROM_POLAR, Promote::Common, &[abs, angle])?.gradient(Keep::OUTPUTS, |b, i| {
        let z = b.output(0)?;
        if i == 0 { (b.grad * z.sgn()?.conj())?.real() } else { (b.grad * z.conj())?.imag() }
    })
}

fn check_parts(first: &Tensor, second: &Tensor) -> Result<()> {
    check::float(first, "each operand")?;
    check::same_dtype(first, second)?;
    first.dtype().to_complex().map(drop)
}

/// The angle of each complex number, from -π to π. For a real number it is π if that is negative, and otherwise 0.
#[op(out, pointwise)]
pub fn angle(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ANGLE, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        let z = b.input(0)?;
        if !z.dtype().is_complex() {
            return b.grad.zeros_like();
        }
        (b.grad.mul_scalar(tenon_core::c128::I)? / z.conj())?.masked_fill(&z.eq_scalar(0)?, 0)
    })
}
