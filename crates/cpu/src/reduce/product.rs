//! Products of real floats and their gradients, whose partial products may leave the range of any type.

use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, memory, with_dtype};

use super::panel::{panels, unused};
use crate::matmul::pieces;
use crate::real::{LANES, Real};
use crate::rescaled::Rescaled;
use crate::runs::for_each_run;
use crate::{parallel, vectorized};

/// How many factors are multiplied in f64 before their range is looked at.
const RUN: usize = 32;
/// A longer line is shared between threads in pieces of this length.
const PIECE: usize = 32 << 10;

/// The products along the middle axis of a tensor of rank 3.
#[derive(Clone, Debug, PartialEq)]
pub struct Product;

impl Kernel for Product {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let input = inputs[0];
        with_dtype!(input.dtype(), T in floats => {
            let products = outputs[0].slice_mut::<T>();
            if input.numel() == 0 {
                products.fill(1.0);
                return Ok(());
            }
            match input.around(1) {
                [_, len, 1] => along(input.slice(), len, products),
                shape => across(input.slice(), shape, products),
            }
        })
    }
}

fn along<T: Real>(input: &[T], len: usize, products: &mut [T]) -> Result<()> {
    if len > PIECE {
        for (line, product) in input.chunks_exact(len).zip(products) {
            *product = long_product(line)?.rounded();
        }
        return Ok(());
    }
    parallel::rows(products.len(), len + 16, products, |lines, products| {
        vectorized!(for (line, product) in input[lines.start * len..].chunks_exact(len).zip(products) {
            *product = product_of(line).rounded();
        });
        Ok(())
    })
}

fn long_product<T: Real>(factors: &[T]) -> Result<Rescaled> {
    let mut parts = vec![Rescaled::ONE; factors.len().div_ceil(PIECE)];
    parallel::rows(parts.len(), PIECE, &mut parts[..], |pieces, parts| {
        vectorized!(for (piece, part) in factors[pieces.start * PIECE..].chunks(PIECE).zip(parts) {
            *part = product_of(piece);
        });
        Ok(())
    })?;
    Ok(parts.into_iter().product())
}

#[inline(always)]
fn product_of<T: Real>(factors: &[T]) -> Rescaled {
    let (rows, rest) = factors.as_chunks::<LANES>();
    let of_rest = rest.iter().copied().map(Rescaled::of).product();
    if rows.is_empty() {
        return of_rest;
    }
    let mut lanes = [Rescaled::ONE; LANES];
    multiply_rows(&mut lanes, [&mut [0.0; LANES], &mut [0.0; LANES]], rows.len(), |row| &rows[row][..]);
    lanes.into_iter().product::<Rescaled>() * of_rest
}

fn across<T: Real>(input: &[T], shape: [usize; 3], products: &mut [T]) -> Result<()> {
    let len = shape[1];
    panels(shape, 2, (products, unused()), &|panel, mut products, _| {
        let mut totals = panel.state(Rescaled::ONE);
        let [mut partials, mut lowest] = [panel.state(0.0), panel.state(0.0)];
        vectorized!(multiply_rows(&mut totals, [&mut partials, &mut lowest], len, |row| panel.row(input, len, row)));
        products.row(0).iter_mut().zip(totals).for_each(|(product, total)| *product = total.rounded());
    })
}

/// Multiplies each of `totals` by its column of `count` rows. The workspace is as wide as they are.
#[inline(always)]
fn multiply_rows<'a, T: Real>(
    totals: &mut [Rescaled],
    [partials, lowest]: [&mut [f64]; 2],
    count: usize,
    row: impl Fn(usize) -> &'a [T],
) {
    for run in pieces(0..count, RUN) {
        partials.fill(1.0);
        lowest.fill(1.0);
        for_each_run!(run.clone(), [4 1], |first, N| {
            let rows: [&[T]; N] = std::array::from_fn(|offset| &row(first + offset)[..partials.len()]);
            for (column, (partial, lowest)) in partials.iter_mut().zip(&mut *lowest).enumerate() {
                let mut product = *partial;
                let mut least = *lowest;
                for row in rows {
                    product *= row[column].cast::<f64>();
                    least = if product.abs() < least { product.abs() } else { least };
                }
                (*partial, *lowest) = (product, least);
            }
        });
        for (column, total) in totals.iter_mut().enumerate() {
            let factor = match lowest[column].is_normal() && partials[column].is_finite() {
                true => Rescaled::of(partials[column]),
                false => run.clone().map(|index| Rescaled::of(row(index)[column])).product(),
            };
            *total = *total * factor;
        }
    }
}

/// The gradient of the factors along the last axis, from that of their products and the factors themselves.
#[derive(Clone, Debug, PartialEq)]
pub struct ProductGradient {
    /// Whether there is a product for every prefix of a line, and not just for the whole.
    pub running: bool,
}

impl Kernel for ProductGradient {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([grads, factors], []) = inputs.named();
        let len = factors.sizes().last().map_or(1, |&len| len.max(1) as usize);
        let seeds = if self.running { len } else { 1 };
        with_dtype!(factors.dtype(), T in floats => {
            let (grads, factors) = (grads.slice::<T>(), factors.slice::<T>());
            parallel::rows(factors.len() / len, 16 * len, outputs[0].slice_mut::<T>(), |lines, output| {
                let mut before = memory::vec_with_capacity(len)?;
                for (line, output) in lines.zip(output.chunks_exact_mut(len)) {
                    let (grads, factors) = (&grads[line * seeds..][..seeds], &factors[line * len..][..len]);
                    if self.running || !divide(grads[0], factors, output) {
                        differentiate(grads, factors, &mut before, output);
                    }
                }
                Ok(())
            })
        })
    }
}

/// Takes each factor out of the whole product, which is quicker. Says whether it has: zero or infinity would not do.
fn divide<T: Real>(grad: T, factors: &[T], output: &mut [T]) -> bool {
    vectorized!({
        let exact = product_of(factors) * Rescaled::of(grad);
        let whole = exact.rounded::<f64>();
        // What is out of f64's range is still out of f32's without one of its factors.
        let can_divide = whole.is_normal() || T::DTYPE == DType::F32 && exact.is_ordinary();
        if can_divide {
            output.iter_mut().zip(factors).for_each(|(result, factor)| *result = (whole / factor.cast::<f64>()).cast());
        }
        can_divide
    })
}

/// A factor gets the product `before` it, times the gradient that is carried back through those after it. `grads`
/// belong to the last of the running products.
fn differentiate<T: Real>(grads: &[T], factors: &[T], before: &mut Vec<Rescaled>, output: &mut [T]) {
    before.clear();
    let mut product = Rescaled::ONE;
    for &factor in factors {
        before.push(product);
        product = product * Rescaled::of(factor);
    }
    let mut grads = grads.iter().rev();
    let mut carried = Rescaled::ZERO;
    for ((result, &factor), &before) in output.iter_mut().zip(factors).zip(before.iter()).rev() {
        if let Some(&grad) = grads.next() {
            carried = carried + Rescaled::of(grad);
        }
        *result = (before * carried).rounded();
        carried = carried * Rescaled::of(factor);
    }
}
