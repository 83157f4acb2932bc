//! Norms along a dimension.

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, with_dtype};

use super::order::{Order, with_step};
use crate::{parallel, vectorized};

/// A long vector is totalled in pieces of this many elements, whatever the number of threads.
const PIECE: usize = 16 << 10;
/// How many vectors that lie side by side are totalled together.
const WIDTH: usize = 512;

/// The `p`-norms along the middle dimension of a real input that is read as `[outer, length, inner]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Norm {
    pub p: f64,
    pub length: usize,
    pub inner: usize,
}

impl Kernel for Norm {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => match self.inner {
            1 => self.along::<T>(inputs[0].slice(), outputs[0].slice_mut()),
            _ => self.across::<T>(inputs[0].slice(), outputs[0].slice_mut()),
        })
    }
}

impl Norm {
    fn along<T: Element + Into<f64>>(&self, input: &[T], norms: &mut [T]) -> Result<()> {
        let order = Order(self.p);
        let length = self.length;
        parallel::rows(norms.len(), (length + 4).saturating_mul(order.cost()), norms, |rows, norms| {
            for (row, norm) in rows.zip(norms) {
                let vector = &input[row * length..][..length];
                let total = if length <= PIECE { total(order, vector) } else { total_in_pieces(order, vector)? };
                *norm = order.norm(total, vector.iter().copied());
            }
            Ok(())
        })
    }

    fn across<T: Element + Into<f64>>(&self, input: &[T], norms: &mut [T]) -> Result<()> {
        let order = Order(self.p);
        let length = self.length;
        let inner = self.inner;
        parallel::rows(norms.len(), (length + 4).saturating_mul(order.cost()), norms, |mut results, mut norms| {
            while !results.is_empty() {
                let (outer, column) = (results.start / inner, results.start % inner);
                let width = WIDTH.min(inner - column).min(results.len());
                let totals = &mut [order.start(); WIDTH][..width];
                vectorized!(with_step!(order, step => for row in outer * length..(outer + 1) * length {
                    for (total, &x) in totals.iter_mut().zip(&input[row * inner + column..][..width]) {
                        *total = step(*total, x.into());
                    }
                }));
                for (column, (norm, &total)) in (column..).zip(norms.iter_mut().zip(&*totals)) {
                    let vector = (outer * length..(outer + 1) * length).map(|row| input[row * inner + column]);
                    *norm = order.norm(total, vector);
                }
                norms = &mut norms[width..];
                results.start += width;
            }
            Ok(())
        })
    }
}

fn total<T: Copy + Into<f64>>(order: Order, vector: &[T]) -> f64 {
    vectorized!(with_step!(order, step => order.total(vector, step)))
}

fn total_in_pieces<T: Element + Into<f64>>(order: Order, vector: &[T]) -> Result<f64> {
    let mut totals = memory::scratch::<f64>(vector.len().div_ceil(PIECE))?;
    parallel::rows(totals.len(), PIECE * order.cost(), &mut totals[..], |pieces, totals| {
        let pieces = vector[pieces.start * PIECE..].chunks(PIECE);
        totals.iter_mut().zip(pieces).for_each(|(result, piece)| *result = total(order, piece));
        Ok(())
    })?;
    Ok(totals.iter().fold(order.start(), |a, &b| order.merge(a, b)))
}
