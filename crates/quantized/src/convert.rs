//! Between f32 and bytes, with one scale and one zero point.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU32};

use tenon_core::{DType, Inputs, Kernel, Output, Result, split};
use tenon_cpu::{parallel, vectorized};

use crate::grid::Grid;

/// From f32 elements, their scale and perhaps a zero point: bytes. NaN becomes 0, as it does in a cast.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantize;

impl Kernel for Quantize {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([reals, scale], [zero_point]) = inputs.named();
        let grid = Grid::read(outputs[0].dtype(), scale, zero_point);
        quantize(reals.slice(), grid, outputs[0].slice_mut())
    }
}

fn quantize(reals: &[f32], grid: Grid, bytes: &mut [u8]) -> Result<()> {
    parallel::rows(reals.len(), 1, bytes, |range, bytes| {
        vectorized!(quantize_run(&reals[range], grid, bytes));
        Ok(())
    })
}

#[inline(always)]
fn quantize_run(reals: &[f32], grid: Grid, bytes: &mut [u8]) {
    for (byte, real) in bytes.iter_mut().zip(reals) {
        let steps = real / grid.scale;
        *byte = if steps.is_nan() { 0 } else { grid.byte(steps) };
    }
}

/// From bytes, their scale and perhaps a zero point: f32 elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Dequantize;

impl Kernel for Dequantize {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([bytes, scale], [zero_point]) = inputs.named();
        let grid = Grid::read(bytes.dtype(), scale, zero_point);
        let bytes = bytes.slice::<u8>();
        parallel::rows(bytes.len(), 1, outputs[0].slice_mut::<f32>(), |range, reals| {
            vectorized!(dequantize_run(&bytes[range], grid, reals));
            Ok(())
        })
    }
}

#[inline(always)]
fn dequantize_run(bytes: &[u8], grid: Grid, reals: &mut [f32]) {
    for (real, &byte) in reals.iter_mut().zip(bytes) {
        *real = grid.steps(byte) * grid.scale;
    }
}

/// From f32 elements: u8 elements, and the scale and the zero point that fit their range and zero into 0 to 255.
#[derive(Clone, Debug, PartialEq)]
pub struct QuantizeDynamically;

impl Kernel for QuantizeDynamically {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let [bytes, scales, zero_points] = split(outputs);
        let reals = inputs[0].slice::<f32>();
        let [least, most] = range_with_zero(reals)?;
        let scale = if most == least { 1.0 } else { (most - least) / 255.0 };
        let zero = Grid::new(DType::U8, scale, 0).byte(-least / scale);
        scales.slice_mut()[0] = scale;
        zero_points.slice_mut()[0] = zero;
        quantize(reals, Grid::new(DType::U8, scale, zero), bytes.slice_mut())
    }
}

/// The bits of the least float are the largest unsigned integer, and those of the most the largest signed one. A NaN
/// is further out than any number.
fn range_with_zero(reals: &[f32]) -> Result<[f32; 2]> {
    let least = AtomicU32::new((-0.0f32).to_bits());
    let most = AtomicI32::new(0);
    parallel::ranges(reals.len(), 1, |range| {
        let (unsigned, signed) = vectorized!(largest_bits(&reals[range]));
        least.fetch_max(unsigned, Relaxed);
        most.fetch_max(signed, Relaxed);
        Ok(())
    })?;
    Ok([least.into_inner(), most.into_inner().cast_unsigned()].map(f32::from_bits))
}

#[inline(always)]
fn largest_bits(reals: &[f32]) -> (u32, i32) {
    let mut largest = (0, 0);
    for real in reals {
        largest = (largest.0.max(real.to_bits()), largest.1.max(real.to_bits().cast_signed()));
    }
    largest
}
