//! Eigenvalues and singular values of one finite matrix, whose largest element is near 1.
//!
//! A Hermitian matrix is reduced to a real tridiagonal one, and for singular values any matrix to a real bidiagonal
//! one. Those are solved by dividing and conquering, or by QR iteration if no vectors are wanted. faer has all this,
//! but cannot run it on borrowed threads, and its own division silently fails on some repeated values.

mod columns;
mod divide;
pub mod general;
pub mod hermitian;
mod reduction;
mod schur;
mod secular;
pub mod singular;
mod values;

use tenon_core::{Element, Result, memory};

use crate::number::Number;

/// The diagonal of a real band matrix and the elements beside it, of which the last is zero.
struct Band {
    diagonal: memory::Scratch<f64>,
    beside: memory::Scratch<f64>,
}

impl Band {
    fn zeros(n: usize) -> Result<Band> {
        Ok(Band { diagonal: memory::zeroed(n)?, beside: memory::zeroed(n)? })
    }
}

/// The places of `values`, from the least to the greatest.
fn ascending(values: &[f64]) -> Result<Vec<usize>> {
    let mut order = memory::vec_with_capacity(values.len())?;
    order.extend(0..values.len());
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]).then(a.cmp(&b)));
    Ok(order)
}

/// Writes the columns of the square `real` in the given `order`, to the top of columns that have `rows` rows.
fn arrange<T: Number>(target: &mut [T], rows: usize, real: &[T::Part], order: &[usize]) {
    let n = order.len();
    for (column, &source) in target.chunks_exact_mut(rows).zip(order) {
        column.iter_mut().zip(&real[source * n..][..n]).for_each(|(x, &part)| *x = T::from_real(part));
    }
}

fn round<R: Element>(target: &mut [R], values: &[f64], order: &[usize]) {
    target.iter_mut().zip(order).for_each(|(value, &source)| *value = values[source].cast());
}
