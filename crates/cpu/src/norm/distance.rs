//! Distances between points, which are the rows of a matrix.

use std::ops::{Range, Sub};

use tenon_core::{Element, Inputs, Kernel, Output, Result, memory, with_dtype};

use super::order::{Order, with_step};
use crate::{parallel, vectorized};

/// How many distances are found side by side.
const LANES: usize = 32;

/// The `p`-norm distance from each row of `[.., m, d]` to each row of `[.., n, d]`, as `[.., m, n]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Distances {
    pub p: f64,
}

impl Kernel for Distances {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let order = Order(self.p);
        let ([points, others], []) = inputs.named();
        let rank = points.sizes().len();
        let (m, n, d) = (points.size(rank - 2), others.size(rank - 2), points.size(rank - 1));
        with_dtype!(points.dtype(), T in floats => {
            let points = points.slice::<T>();
            let results = outputs[0].slice_mut::<T>();
            let others = Points::new(others.slice(), d)?;
            let cost = n.saturating_mul((d + 4) * order.cost());
            parallel::rows(results.len() / n.max(1), cost, results, |rows, results| {
                for (row, results) in rows.zip(results.chunks_exact_mut(n)) {
                    others.measure(order, &points[row * d..][..d], row / m * n..(row / m + 1) * n, results);
                }
                Ok(())
            })
        })
    }
}

/// The `p`-norm distance from each row of `[n, d]` to each later one, in row order.
#[derive(Clone, Debug, PartialEq)]
pub struct DistancesWithin {
    pub p: f64,
}

impl Kernel for DistancesWithin {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let order = Order(self.p);
        let n = inputs[0].size(0);
        let d = inputs[0].size(1);
        with_dtype!(inputs[0].dtype(), T in floats => {
            let points = inputs[0].slice::<T>();
            let results = outputs[0].slice_mut::<T>();
            let others = Points::new(points, d)?;
            parallel::rows(results.len(), (d + 4) * order.cost(), results, |pairs, mut results| {
                let (mut row, mut skipped) = (0, pairs.start);
                while !results.is_empty() {
                    let later = n - 1 - row;
                    if skipped < later {
                        let (now, rest) = results.split_at_mut((later - skipped).min(results.len()));
                        let first = row + 1 + skipped;
                        others.measure(order, &points[row * d..][..d], first..first + now.len(), now);
                        results = rest;
                    }
                    (row, skipped) = (row + 1, skipped.saturating_sub(later));
                }
                Ok(())
            })
        })
    }
}

/// Points in groups of [`LANES`], each group a coordinate at a time.
struct Points<T>(memory::Scratch<T>);

impl<T: Element + Into<f64> + Sub<Output = T>> Points<T> {
    fn new(rows: &[T], d: usize) -> Result<Self> {
        let mut groups = memory::zeroed(rows.len().next_multiple_of(LANES * d.max(1)))?;
        for (row, point) in rows.chunks_exact(d.max(1)).enumerate() {
            let places = groups[row / LANES * LANES * d + row % LANES..].iter_mut().step_by(LANES);
            places.zip(point).for_each(|(place, &coordinate)| *place = coordinate);
        }
        Ok(Points(groups))
    }

    /// Fills `results` with the distances from `point` to those in `range`.
    fn measure(&self, order: Order, point: &[T], mut range: Range<usize>, mut results: &mut [T]) {
        vectorized!(with_step!(order, step => while !range.is_empty() {
            let (group, first) = (range.start / LANES, range.start % LANES);
            let mut totals = [order.start(); LANES];
            let coordinates = &self.0.as_chunks::<LANES>().0[group * point.len()..];
            for (&own, others) in point.iter().zip(coordinates) {
                for (total, &other) in totals.iter_mut().zip(others) {
                    *total = step(*total, (own - other).into());
                }
            }
            let (now, rest) = std::mem::take(&mut results).split_at_mut((LANES - first).min(range.len()));
            // The `black_box` keeps the loop above in whole vectors.
            let totals = std::hint::black_box(totals);
            for (lane, (result, &total)) in (first..).zip(now.iter_mut().zip(&totals[first..])) {
                *result = order.norm(total, point.iter().zip(coordinates).map(|(&own, others)| own - others[lane]));
            }
            (range.start, results) = (range.start + now.len(), rest);
        }))
    }
}
