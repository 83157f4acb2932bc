//! Softmax, its logarithm, and their gradients.

use num_traits::Float;
use tenon_core::{Element, Inputs, Kernel, Output, Result, with_dtype};

use super::monoid::fold;
use super::panel::{panels, unused};
use crate::{math, parallel, vectorized};

/// How many elements stay in the first-level cache between passes.
const BLOCK: usize = 2048;

trait Real: Element + Float {
    /// e^x for an x that is not positive.
    fn decay(self) -> Self;

    /// The logarithm, in code that vectorizes.
    fn logarithm(self) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn decay(self) -> f32 {
        // Masked scores would underflow, which some processors take a hundred cycles over.
        let vanishes = self < -104.0;
        math::exp(if vanishes { 0.0 } else { self }) * if vanishes { 0.0 } else { 1.0 }
    }

    #[inline(always)]
    fn logarithm(self) -> f32 {
        math::log(self)
    }
}

impl Real for f64 {
    #[inline(always)]
    fn decay(self) -> f64 {
        let vanishes = self < -746.0;
        math::exp(if vanishes { 0.0 } else { self }) * if vanishes { 0.0 } else { 1.0 }
    }

    #[inline(always)]
    fn logarithm(self) -> f64 {
        math::log(self)
    }
}

/// It passes over NaN, which then spreads through the sum.
#[inline(always)]
fn larger<T: Real>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

#[inline(always)]
fn sum<T: Real>(values: &[T]) -> T {
    let mut total = 0.0;
    for block in values.chunks(BLOCK) {
        total += fold(block, T::zero(), T::add).cast::<f64>();
    }
    total.cast()
}

/// `exp(x) / sum(exp(x))` along `axis`, or its logarithm.
#[derive(Clone, Debug, PartialEq)]
pub struct Softmax {
    pub axis: usize,
    pub log: bool,
}

impl Kernel for Softmax {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[0];
        with_dtype!(input.dtype(), T in floats => match input.around(self.axis) {
            _ if input.numel() == 0 => Ok(()),
            [_, len, 1] => self.along::<T>(input.slice(), len, outputs[0].slice_mut()),
            shape => self.across::<T>(input.slice(), shape, outputs[0].slice_mut()),
        })
    }
}

impl Softmax {
    fn along<T: Real>(&self, input: &[T], len: usize, output: &mut [T]) -> Result<()> {
        const MOST_LINES: usize = 64;
        let block = len * (BLOCK / len).clamp(1, MOST_LINES);
        parallel::rows(input.len() / len, 6 * len, output, |lines, output| {
            let mut peaks = [T::zero(); MOST_LINES];
            let blocks = input[lines.start * len..lines.end * len].chunks(block).zip(output.chunks_mut(block));
            vectorized!(for (input, output) in blocks {
                self.block(input, len, &mut peaks, output);
            });
            Ok(())
        })
    }

    /// The exponentials of several lines are taken in one loop, so that short lines fill the vectors too.
    #[inline(always)]
    fn block<T: Real>(&self, input: &[T], len: usize, peaks: &mut [T], output: &mut [T]) {
        for ((line, results), peak) in input.chunks_exact(len).zip(output.chunks_exact_mut(len)).zip(&mut *peaks) {
            let highest = fold(line, T::neg_infinity(), larger);
            *peak = highest;
            for (result, &value) in results.iter_mut().zip(line) {
                *result = value - highest;
            }
        }
        for result in &mut *output {
            *result = result.decay();
        }
        for ((line, results), &peak) in input.chunks_exact(len).zip(output.chunks_exact_mut(len)).zip(&*peaks) {
            let total = sum(results);
            if self.log {
                let offset = total.ln();
                for (result, &value) in results.iter_mut().zip(line) {
                    *result = value - peak - offset;
                }
            } else {
                let scale = total.recip();
                for result in results {
                    *result = *result * scale;
                }
            }
        }
    }

    fn across<T: Real>(&self, input: &[T], shape: [usize; 3], output: &mut [T]) -> Result<()> {
        let len = shape[1];
        panels(shape, 6, (output, unused()), &|panel, mut results, _| {
            let peaks = &mut panel.state(T::neg_infinity())[..];
            let totals = &mut panel.state(0.0f64)[..];
            let factors = &mut panel.state(T::zero())[..];
            vectorized!({
                for position in 0..len {
                    for (peak, &value) in peaks.iter_mut().zip(panel.row(input, len, position)) {
                        *peak = larger(*peak, value);
                    }
                }
                for position in 0..len {
                    let row = results.row(position).iter_mut().zip(panel.row(input, len, position));
                    for ((result, &value), (&peak, total)) in row.zip(peaks.iter().zip(&mut *totals)) {
                        *result = (value - peak).decay();
                        *total += result.cast::<f64>();
                    }
                }
                for (factor, total) in factors.iter_mut().zip(&*totals) {
                    *factor = if self.log { total.cast::<T>().logarithm() } else { total.cast::<T>().recip() };
                }
                for position in 0..len {
                    let row = results.row(position).iter_mut().zip(panel.row(input, len, position));
                    for ((result, &value), (&peak, &factor)) in row.zip(peaks.iter().zip(&*factors)) {
                        *result = if self.log { value - peak - factor } else { *result * factor };
                    }
                }
            });
        })
    }
}

/// The gradient of a [`Softmax`] along the last axis, from the gradient of its result and the result.
#[derive(Clone, Debug, PartialEq)]
pub struct SoftmaxGradient {
    pub log: bool,
}

impl Kernel for SoftmaxGradient {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([grads, results], []) = inputs.named();
        let len = grads.sizes().last().map_or(1, |&len| len.max(1) as usize);
        with_dtype!(grads.dtype(), T in floats => {
            let (grads, results) = (grads.slice::<T>(), results.slice::<T>());
            parallel::rows(grads.len() / len, 4 * len, outputs[0].slice_mut::<T>(), |lines, output| {
                vectorized!(for (line, output) in lines.zip(output.chunks_exact_mut(len)) {
                    self.line(&grads[line * len..][..len], &results[line * len..][..len], output);
                });
                Ok(())
            })
        })
    }
}

impl SoftmaxGradient {
    #[inline(always)]
    fn line<T: Real>(&self, grads: &[T], results: &[T], output: &mut [T]) {
        if self.log {
            let total = sum(grads);
            for (output, (&grad, &result)) in output.iter_mut().zip(grads.iter().zip(results)) {
                *output = grad - result.decay() * total;
            }
            return;
        }
        for (output, (&grad, &result)) in output.iter_mut().zip(grads.iter().zip(results)) {
            *output = grad * result;
        }
        // The difference of halves cannot overflow.
        let half = 0.5.cast::<T>();
        let half_total = sum(output) * half;
        for (output, (&grad, &result)) in output.iter_mut().zip(grads.iter().zip(results)) {
            *output = (grad * half - half_total) * (result + result);
        }
    }
}
