//! Euclidean distances from a matrix product.

use tenon_core::{Element, Inputs, Kernel, Output, Result, with_dtype};

use super::order::Order;
use crate::real::{Real, sums};
use crate::spread::is_in_range;
use crate::{parallel, vectorized};

/// A squared distance below this share of its points' squared lengths has lost too many digits to cancellation.
const CLOSE: f64 = 1.0 / 32.0;

/// The distance from each row of `[.., m, d]` to each row of `[.., n, d]`. After those two come the squared lengths
/// of the rows of each, and `‖x‖² - 2 x·y + ‖y‖²` as `[.., m, n]`. Where that is of no use, the points are subtracted.
#[derive(Clone, Debug, PartialEq)]
pub struct EuclideanDistances;

impl Kernel for EuclideanDistances {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => measure::<T>(inputs, outputs[0].slice_mut()))
    }
}

fn measure<T: Real>(inputs: &Inputs<'_>, distances: &mut [T]) -> Result<()> {
    let (all @ [points, others, _, _, _], []) = inputs.named();
    let axis = points.sizes().len() - 2;
    let [_, m, d] = points.around(axis);
    let n = others.size(axis);
    let [points, others, lengths, other_lengths, squares] = all.map(|input| input.slice::<T>());
    parallel::rows(distances.len() / n.max(1), 4 * n, distances, |rows, distances| {
        vectorized!(for (row, distances) in rows.zip(distances.chunks_exact_mut(n)) {
            let first = row / m * n;
            let own_length = lengths[row];
            let pairs = squares[row * n..][..n].iter().zip(&other_lengths[first..][..n]);
            let is_trusted =
                |(&square, &length): (&T, &T)| is_in_range(square) & (square >= (own_length + length) * CLOSE.cast());
            let mut are_trusted = true;
            for (distance, pair) in distances.iter_mut().zip(pairs.clone()) {
                *distance = pair.0.sqrt();
                are_trusted &= is_trusted(pair);
            }
            if are_trusted {
                continue;
            }
            for (other, (distance, pair)) in (first..).zip(distances.iter_mut().zip(pairs)) {
                if !is_trusted(pair) {
                    *distance = subtracted(&points[row * d..][..d], &others[other * d..][..d]);
                }
            }
        });
        Ok(())
    })
}

#[inline(always)]
fn subtracted<T: Real>(point: &[T], other: &[T]) -> T {
    let [total] = sums([point, other], |[a, b]| [(a - b).cast::<f64>().powi(2)]);
    Order(2.0).norm(total, point.iter().zip(other).map(|(&a, &b)| a - b))
}
