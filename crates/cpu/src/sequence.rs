//! Vectors whose elements are a function of their index. Floats are worked out in f64 and rounded once.

use std::f64::consts::TAU;
use std::ops::{Add, Div, Mul, Sub};

use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, Scalar, c128, with_dtype};

use crate::strided::generate;
use crate::{math, vectorized};

/// Fills the output with a `formula` of the index, which is exact as an f64 in any vector that fits in memory.
#[inline(always)]
fn tabulate<T: Element>(output: &mut Output<'_>, cost: usize, formula: impl Fn(f64) -> T + Copy + Sync) -> Result<()> {
    generate(output, cost, &|start, values: &mut [T]| {
        vectorized!({
            // Its own copy cannot change with a store, so what it captured stays in registers.
            let (formula, start) = (formula, start as f64);
            for (k, value) in values.iter_mut().enumerate() {
                *value = formula(start + f64::from(k as i32));
            }
        });
    })
}

/// `start`, `start + step` and so on. For an integer output both are truncated first.
#[derive(Clone, Debug, PartialEq)]
pub struct Progression {
    pub start: Scalar,
    pub step: Scalar,
}

impl Kernel for Progression {
    fn run(&self, _: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        if outputs[0].dtype().is_float() {
            let (start, step) = (self.start.to::<f64>(), self.step.to::<f64>());
            return tabulate(&mut outputs[0], 1, move |index| start + step * index);
        }
        let (start, step) = (self.start.to::<i64>(), self.step.to::<i64>());
        generate(&mut outputs[0], 1, &|first, values: &mut [i64]| {
            let at = |index: usize| start.wrapping_add(step.wrapping_mul(index as i64));
            vectorized!(values.iter_mut().enumerate().for_each(|(k, value)| *value = at(first + k)));
        })
    }
}

/// Evenly spaced numbers from `start` to `end`, both in the output's dtype, or `base` to the power of each.
#[derive(Clone, Debug, PartialEq)]
pub struct Between {
    pub start: Scalar,
    pub end: Scalar,
    pub base: Option<f64>,
}

impl Between {
    /// `start` and `end` as an output of `count` elements takes them.
    pub fn ends(&self, dtype: DType, count: usize) -> Result<[Scalar; 2]> {
        let round = |bound: Scalar| with_dtype!(dtype, T in all => Ok(bound.to::<T>().into()));
        // A lone power has no step, and PyTorch does not round its exponent.
        let start = if count == 1 && self.base.is_some() { self.start } else { round(self.start)? };
        Ok([start, round(self.end)?])
    }
}

impl Kernel for Between {
    fn run(&self, _: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let output = &mut outputs[0];
        let dtype = output.dtype();
        let count = output.numel();
        let [start, end] = self.ends(dtype, count)?;
        if dtype.is_complex() {
            let line = line::<c128>(start, end, count);
            return tabulate(output, 16, |index| {
                self.base.map_or(line(index), |base| c128::from(base).powc(line(index)))
            });
        }
        let line = line::<f64>(start, end, count);
        match (self.base, start.as_integer().zip(end.as_integer())) {
            (Some(base), _) => tabulate(output, 16, |index| base.powf(line(index))),
            // Integers that an f64 would round are spaced exactly.
            (None, Some((start, end))) if start.abs().max(end.abs()) > 1 << f64::MANTISSA_DIGITS => {
                let gaps = (count as i128 - 1).max(1);
                tabulate(output, 16, |index| ((start * gaps + (end - start) * index as i128) / gaps) as i64)
            }
            (None, _) => tabulate(output, 1, line),
        }
    }
}

/// Each half of the line is measured from its own end, so that both ends are exact.
#[inline(always)]
fn line<T>(start: Scalar, end: Scalar, count: usize) -> impl Fn(f64) -> T + Copy + Sync
where
    T: Element + Add<Output = T> + Sub<Output = T> + Mul<f64, Output = T> + Div<f64, Output = T>,
{
    let start = start.to::<T>();
    let end = end.to::<T>();
    let last = count as f64 - 1.0;
    let half = (count / 2).max(1) as f64;
    let step = if count > 1 { (end - start) / last } else { T::default() };
    move |index| if index < half { start + step * index } else { end - step * (last - index) }
}

/// The shape of a window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Taper {
    Triangle,
    /// `a - b cos x + c cos 2x`.
    Cosines([f64; 3]),
}

/// A window that is symmetric, or `periodic`: symmetric but for a missing last point. One of a single point is 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub taper: Taper,
    pub periodic: bool,
}

impl Kernel for Window {
    fn run(&self, _: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let count = outputs[0].numel();
        let period = count as f64 - f64::from(!self.periodic);
        let output = &mut outputs[0];
        let fraction = move |index: f64| (if 2.0 * index < period { index } else { period - index }) / period;
        match self.taper {
            _ if count == 1 => tabulate(output, 1, |_| 1.0),
            Taper::Triangle => tabulate(output, 2, move |index| 2.0 * fraction(index)),
            Taper::Cosines([a, b, c]) => tabulate(
                output,
                8,
                #[inline(always)]
                move |index| {
                    let cosine = math::try_cos(TAU * fraction(index));
                    a - b * cosine + c * (2.0 * cosine * cosine - 1.0)
                },
            ),
        }
    }
}
