//! Distances between points, which are the rows of a matrix.

use tenon_core::{Element, Inputs, Kernel, Output, Result, with_dtype};

use super::order::{Order, with_step};
use crate::{parallel, vectorized};

/// The `p`-norm distance from each row of `[.., m, d]` to each row of `[.., n, d]`, as `[.., m, n]`.
pub struct Distances {
    pub p: f64,
}

impl Kernel for Distances {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (order, rank) = (Order(self.p), inputs[0].sizes().len());
        let (m, n, d) = (inputs[0].size(rank - 2), inputs[1].size(rank - 2), inputs[0].size(rank - 1));
        with_dtype!(inputs[0].dtype(), T in floats => {
            let (points, others, results) = (inputs[0].slice::<T>(), inputs[1].slice(), outputs[0].slice_mut::<T>());
            let cost = n.saturating_mul((d + 4) * order.cost());
            parallel::rows(results.len() / n.max(1), cost, results, |rows, results| {
                for (row, results) in rows.zip(results.chunks_exact_mut(n)) {
                    from_point(order, &points[row * d..][..d], &others[row / m * n * d..], results);
                }
                Ok(())
            })
        })
    }
}

/// The `p`-norm distance from each row of `[n, d]` to each later one, in row order.
pub struct DistancesWithin {
    pub p: f64,
}

impl Kernel for DistancesWithin {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (order, n, d) = (Order(self.p), inputs[0].size(0), inputs[0].size(1));
        with_dtype!(inputs[0].dtype(), T in floats => {
            let (points, results) = (inputs[0].slice::<T>(), outputs[0].slice_mut::<T>());
            parallel::rows(results.len(), (d + 4) * order.cost(), results, |pairs, mut results| {
                let (mut row, mut skipped) = (0, pairs.start);
                while !results.is_empty() {
                    let later = n - 1 - row;
                    if skipped < later {
                        let (now, rest) = results.split_at_mut((later - skipped).min(results.len()));
                        from_point(order, &points[row * d..][..d], &points[(row + 1 + skipped) * d..], now);
                        results = rest;
                    }
                    (row, skipped) = (row + 1, skipped.saturating_sub(later));
                }
                Ok(())
            })
        })
    }
}

/// Fills `results` with the distances from `point` to the first rows of `others`.
fn from_point<T: Element + Into<f64> + std::ops::Sub<Output = T>>(
    order: Order,
    point: &[T],
    others: &[T],
    results: &mut [T],
) {
    vectorized!(with_step!(order, step => for (row, result) in results.iter_mut().enumerate() {
        let other = &others[row * point.len()..][..point.len()];
        *result = order.finish(order.total(point, other, |total, a, b| step(total, (a - b).into()))).cast();
    }))
}
