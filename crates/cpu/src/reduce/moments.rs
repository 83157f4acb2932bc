//! Means and variances along the middle axis of a tensor of rank 3.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, split, with_dtype};

use super::panel::{panels, unused};
use crate::{parallel, vectorized};

/// A line is summarized in chunks that stay in the first-level cache for a second pass.
const CHUNK: usize = 4096;

/// Gives the sum of squared deviations over `divisor`, or the root of that, and then the mean. It works in f64 and
/// subtracts the mean before it squares, so neither a large mean nor a large f32 spoils the result.
pub struct Moments {
    pub divisor: f64,
    pub root: bool,
}

impl Kernel for Moments {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (input, [spreads, means]) = (inputs[0], split(outputs));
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
    fn spread<T: Element>(&self, squares: f64) -> T {
        if self.root { (squares / self.divisor).sqrt() } else { squares / self.divisor }.cast()
    }

    fn along<T: Element>(&self, input: &[T], len: usize, outputs: (&mut [T], &mut [T])) -> Result<()> {
        parallel::rows(input.len() / len, 2 * len + 16, outputs, |lines, (spreads, means)| {
            for (line, (spread, mean)) in
                input[lines.start * len..].chunks_exact(len).zip(spreads.iter_mut().zip(means))
            {
                let (center, squares) = if len <= CHUNK { summarize(line) } else { summarize_in_chunks(line)? };
                (*spread, *mean) = (self.spread(squares), center.cast());
            }
            Ok(())
        })
    }

    fn across<T: Element>(&self, input: &[T], shape: [usize; 3], outputs: (&mut [T], &mut [T])) -> Result<()> {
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
            spreads.row(0).iter_mut().zip(&*squares).for_each(|(spread, &squares)| *spread = self.spread(squares));
            means.row(0).iter_mut().zip(&*centers).for_each(|(mean, center)| *mean = center.cast());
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
