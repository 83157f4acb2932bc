//! Means and variances along the middle axis of a tensor of rank 3.

use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::panel::{panels, unused};
use crate::real::Real;
use crate::rescaled::Rescaled;
use crate::spread::{Spread, is_in_range};
use crate::{parallel, vectorized};

/// A line is summarized in chunks that stay in the first-level cache for a second pass.
const CHUNK: usize = 4096;
/// Up to this many standard deviations from zero, the rounding of a mean of f64 does not show in their variance.
const NEAR: f64 = 64.0;

/// Gives the sum of squared deviations over `divisor`, or the root of that, and then the mean. It works in f64 and
/// subtracts the mean before it squares, so neither a large mean nor a large f32 spoils the result.
/// Lines of f64 that would need a wider type are left to [`Spread`].
#[derive(Clone, Debug, PartialEq)]
pub struct Moments {
    pub divisor: f64,
    pub root: bool,
}

impl Kernel for Moments {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[0];
        let [spreads, means] = split(outputs);
        with_dtype!(input.dtype(), T in floats => {
            let outputs = (spreads.slice_mut::<T>(), means.slice_mut::<T>());
            match input.around(1) {
                _ if input.numel() == 0 => {
                    outputs.0.fill(T::NAN);
                    outputs.1.fill(T::NAN);
                    Ok(())
                }
                [_, len, 1] => self.along(input.slice(), len, outputs),
                shape => self.across(input.slice(), shape, outputs),
            }
        })
    }
}

impl Moments {
    /// The two results for a line of `len` elements, which `pieces` hold, from what plain sums found.
    #[inline(always)]
    fn results<'a, T: Real>(
        &self,
        (mean, squares): (f64, f64),
        len: usize,
        pieces: impl Iterator<Item = &'a [T]> + Clone,
    ) -> (T, T) {
        let is_near_zero = || mean * mean <= squares / len as f64 * (NEAR * NEAR);
        if T::DTYPE == DType::F32 || is_in_range(squares) && is_near_zero() {
            let variance = squares / self.divisor;
            return (if self.root { variance.sqrt() } else { variance }.cast(), mean.cast());
        }
        let spread = Spread::of(pieces);
        let variance = spread.squares() / Rescaled::of(self.divisor);
        (if self.root { variance.sqrt() } else { variance }.rounded(), spread.mean()[0])
    }

    fn along<T: Real>(&self, input: &[T], len: usize, outputs: (&mut [T], &mut [T])) -> Result<()> {
        parallel::rows(input.len() / len, 2 * len + 16, outputs, |lines, (spreads, means)| {
            for (line, (spread, mean)) in
                input[lines.start * len..].chunks_exact(len).zip(spreads.iter_mut().zip(means))
            {
                let summary = if len <= CHUNK { summarize(line) } else { summarize_in_chunks(line)? };
                (*spread, *mean) = self.results(summary, len, [line].into_iter());
            }
            Ok(())
        })
    }

    fn across<T: Real>(&self, input: &[T], shape: [usize; 3], outputs: (&mut [T], &mut [T])) -> Result<()> {
        let len = shape[1];
        panels(shape, 2, outputs, &|panel, mut spreads, mut means| {
            let (centers, squares) = (&mut panel.state(0.0f64)[..], &mut panel.state(0.0f64)[..]);
            vectorized!({
                for position in 0..len {
                    for (center, value) in centers.iter_mut().zip(panel.row(input, len, position)) {
                        *center += value.cast::<f64>();
                    }
                }
                centers.iter_mut().for_each(|center| *center /= len as f64);
                for position in 0..len {
                    for ((sum, &center), value) in
                        squares.iter_mut().zip(&*centers).zip(panel.row(input, len, position))
                    {
                        *sum += square(value.cast::<f64>() - center);
                    }
                }
            });
            for (line, (spread, mean)) in spreads.row(0).iter_mut().zip(means.row(0)).enumerate() {
                let elements = (0..len).map(|position| &panel.row(input, len, position)[line..=line]);
                (*spread, *mean) = self.results((centers[line], squares[line]), len, elements);
            }
        })
    }
}

#[inline(always)]
fn square(value: f64) -> f64 {
    value * value
}

#[inline(always)]
fn sum_of<T: Element>(values: &[T], term: impl Fn(f64) -> f64) -> f64 {
    let ((chunks, rest), mut lanes, mut total) = (values.as_chunks::<16>(), [0.0; 16], 0.0);
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane += term(value.cast());
        }
    }
    for value in rest {
        total += term(value.cast());
    }
    if chunks.is_empty() { total } else { total + lanes.iter().sum::<f64>() }
}

/// The mean, and the sum of squared deviations from it.
fn summarize<T: Element>(values: &[T]) -> (f64, f64) {
    vectorized!({
        let mean = sum_of(values, |value| value) / values.len() as f64;
        (mean, sum_of(values, |value| square(value - mean)))
    })
}

fn summarize_in_chunks<T: Element>(line: &[T]) -> Result<(f64, f64)> {
    let count = line.len().div_ceil(CHUNK);
    let (mut means, mut squares) = (memory::scratch(count)?, memory::scratch(count)?);
    parallel::rows(count, 2 * CHUNK, (&mut means[..], &mut squares[..]), |chunks, (means, squares)| {
        for (chunk, (mean, squares)) in line[chunks.start * CHUNK..].chunks(CHUNK).zip(means.iter_mut().zip(squares)) {
            (*mean, *squares) = summarize(chunk);
        }
        Ok(())
    })?;
    let weighted = || means.iter().zip(line.chunks(CHUNK).map(|chunk| chunk.len() as f64));
    let mean = weighted().map(|(mean, weight)| mean * weight).sum::<f64>() / line.len() as f64;
    let between: f64 = weighted().map(|(part, weight)| square(part - mean) * weight).sum();
    Ok((mean, between + squares.iter().sum::<f64>()))
}

/// The exact mean of integers, truncated toward zero. The input is not empty.
#[derive(Clone, Debug, PartialEq)]
pub struct IntegerMean;

impl Kernel for IntegerMean {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let shape @ [_, len, _] = inputs[0].around(1);
        with_dtype!(inputs[0].dtype(), T in integers => {
            let input = inputs[0].slice::<T>();
            panels(shape, 2, (outputs[0].slice_mut::<T>(), unused()), &|panel, mut means, _| {
                for (line, mean) in means.row(0).iter_mut().enumerate() {
                    let sum: i128 = (0..len).map(|position| i128::from(panel.row(input, len, position)[line])).sum();
                    *mean = (sum / len as i128) as T;
                }
            })
        })
    }
}
