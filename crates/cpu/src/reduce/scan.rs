//! Running sums and products along an axis. Single precision runs in double, so long lines keep their accuracy.

use std::ops::{Add, Mul};

use tenon_core::{Bool, DType, Element, Inputs, Kernel, Output, Result, c64, c128, error, with_dtype};

use super::panel::{panels, unused};
use crate::{parallel, vectorized};

/// How a [`Scan`] takes in the next element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Add,
    Multiply,
    /// `log(exp(a) + exp(b))`.
    LogAddExp,
}

/// Folds every prefix of each line along `axis`. Integers must be i64, but a sum may read u8 or bool.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub axis: usize,
    pub step: Step,
}

impl Kernel for Scan {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (input, output) = (inputs[0], &mut outputs[0]);
        let shape = input.around(self.axis);
        macro_rules! scan {
            ($Element:ty, $step:expr) => {
                scan::<$Element, $Element, _>(input.slice(), shape, output.slice_mut(), $step)
            };
        }
        match (self.step, input.dtype()) {
            (Step::Add, DType::I64) => scan!(i64, i64::wrapping_add),
            (Step::Add, DType::U8) => scan::<u8, i64, _>(input.slice(), shape, output.slice_mut(), i64::wrapping_add),
            (Step::Add, DType::Bool) if output.dtype() == DType::I64 => {
                scan::<Bool, i64, _>(input.slice(), shape, output.slice_mut(), i64::wrapping_add)
            }
            (Step::Add, DType::F32) => scan!(f32, f64::add),
            (Step::Add, DType::F64) => scan!(f64, f64::add),
            (Step::Add, DType::C64) => scan!(c64, <c128 as Add>::add),
            (Step::Add, DType::C128) => scan!(c128, <c128 as Add>::add),
            (Step::Multiply, DType::I64) => scan!(i64, i64::wrapping_mul),
            (Step::Multiply, DType::F32) => scan!(f32, f64::mul),
            (Step::Multiply, DType::F64) => scan!(f64, f64::mul),
            (Step::Multiply, DType::C64) => scan!(c64, <c128 as Mul>::mul),
            (Step::Multiply, DType::C128) => scan!(c128, <c128 as Mul>::mul),
            (Step::LogAddExp, DType::F32) => scan!(f32, log_add_exp),
            (Step::LogAddExp, DType::F64) => scan!(f64, log_add_exp),
            (Step::LogAddExp, DType::C64) => scan!(c64, complex_log_add_exp),
            (Step::LogAddExp, DType::C128) => scan!(c128, complex_log_add_exp),
            (_, dtype) => Err(error!(DType, "{dtype} is not supported")),
        }
    }
}

fn log_add_exp(a: f64, b: f64) -> f64 {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    if low == high && low.is_infinite() { low } else { high + (low - high).exp().ln_1p() }
}

fn complex_log_add_exp(a: c128, b: c128) -> c128 {
    let (low, high) = if a.re <= b.re { (a, b) } else { (b, a) };
    match low.re {
        _ if a.is_nan() || b.is_nan() => c128::new(f64::NAN, f64::NAN),
        f64::NEG_INFINITY => high,
        f64::INFINITY => (a.exp() + b.exp()).ln(),
        _ => high + ((low - high).exp() + 1.0).ln(),
    }
}

fn scan<Source: Element, T: Element, Wide: Element>(
    input: &[Source],
    shape @ [outer, len, inner]: [usize; 3],
    output: &mut [T],
    step: impl Fn(Wide, Wide) -> Wide + Copy + Sync,
) -> Result<()> {
    if input.is_empty() {
        return Ok(());
    }
    if inner == 1 {
        return parallel::rows(outer, 2 * len, output, |lines, output| {
            let lines = input[lines.start * len..].chunks_exact(len).zip(output.chunks_exact_mut(len));
            vectorized!(for (line, results) in lines {
                scan_line(line, results, step);
            });
            Ok(())
        });
    }
    panels(shape, 1, (output, unused()), &|panel, mut results, _| {
        let totals = &mut panel.state(Wide::default())[..];
        results.row(0).iter_mut().zip(panel.row(input, len, 0)).for_each(|(result, value)| *result = value.cast());
        totals.iter_mut().zip(panel.row(input, len, 0)).for_each(|(total, value)| *total = value.cast());
        vectorized!(for position in 1..len {
            let row = panel.row(input, len, position).iter().zip(results.row(position));
            for (total, (value, result)) in totals.iter_mut().zip(row) {
                *total = step(*total, value.cast());
                *result = total.cast();
            }
        });
    })
}

#[inline(always)]
fn scan_line<Source: Element, T: Element, Wide: Element>(
    line: &[Source],
    results: &mut [T],
    step: impl Fn(Wide, Wide) -> Wide,
) {
    let mut total: Wide = line[0].cast();
    results[0] = line[0].cast();
    let (mut line, mut results) = (&line[1..], &mut results[1..]);
    if T::DTYPE == DType::F32 {
        // One step in four waits for the total. The wider type hides the change of order.
        let (groups, rest) = line.as_chunks::<4>();
        let (result_groups, result_rest) = results.as_chunks_mut::<4>();
        for (&[a, b, c, d], results) in groups.iter().zip(result_groups) {
            let two = step(a.cast(), b.cast());
            let three = step(two, c.cast());
            let totals = [step(total, a.cast()), step(total, two), step(total, three)];
            total = step(total, step(three, d.cast()));
            *results = [totals[0].cast(), totals[1].cast(), totals[2].cast(), total.cast()];
        }
        (line, results) = (rest, result_rest);
    }
    for (value, result) in line.iter().zip(results) {
        total = step(total, value.cast());
        *result = total.cast();
    }
}

/// Solves `h[k] = terms[k] + links[k] * h[k + 1]` from the end of each line along `axis`. The inputs are `terms`,
/// which is not empty, and `links`, whose lines are one shorter.
#[derive(Clone, Debug, PartialEq)]
pub struct Recurrence {
    pub axis: usize,
}

impl Kernel for Recurrence {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        match inputs[0].dtype() {
            dtype if dtype.is_complex() => {
                with_dtype!(dtype, T in complexes => self.solve::<T, c128>(inputs, outputs[0].slice_mut()))
            }
            dtype => with_dtype!(dtype, T in floats => self.solve::<T, f64>(inputs, outputs[0].slice_mut())),
        }
    }
}

impl Recurrence {
    fn solve<T: Element, Wide>(&self, inputs: &Inputs<'_>, output: &mut [T]) -> Result<()>
    where
        Wide: Element + Add<Output = Wide> + Mul<Output = Wide>,
    {
        let ([terms, links], []) = inputs.named();
        let shape @ [_, len, _] = terms.around(self.axis);
        let (terms, links) = (terms.slice::<T>(), links.slice::<T>());
        panels(shape, 4, (output, unused()), &|panel, mut results, _| {
            let last = panel.row(terms, len, len - 1);
            let totals = &mut panel.state(Wide::default())[..];
            totals.iter_mut().zip(last).for_each(|(total, term)| *total = term.cast());
            results.row(len - 1).copy_from_slice(last);
            for position in (0..len - 1).rev() {
                let given = panel.row(terms, len, position).iter().zip(panel.row(links, len - 1, position));
                for ((total, result), (term, link)) in totals.iter_mut().zip(results.row(position)).zip(given) {
                    *total = term.cast::<Wide>() + link.cast::<Wide>() * *total;
                    *result = total.cast();
                }
            }
        })
    }
}
