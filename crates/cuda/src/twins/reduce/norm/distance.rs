//! Distances between points, which are the rows of a matrix.

use tenon_core::Result;
use tenon_cpu::norm::{Distances, DistancesWithin, EuclideanDistances};

use super::order::{ORDER, Order};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};
use crate::twins::common::Divisor;
use crate::twins::reduce::lines::{Lines, Work};

static DISTANCE: Source = source!("distance.cu", ORDER);

impl Twin for Distances {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([points, others], []) = job.named();
        let [output] = job.outputs();
        let order = Order::new(self.p, points.dtype());
        let kernel = job.kernel(&DISTANCE, "distances", &[&"Between", &order.name, &points.dtype()])?;
        pairs_between(job).launch(job, kernel, order.work, &[&points, &others, &output, &self.p])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for DistancesWithin {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let points = job.input(0);
        let [output] = job.outputs();
        let order = Order::new(self.p, points.dtype());
        let kernel = job.kernel(&DISTANCE, "distances", &[&"Within", &order.name, &points.dtype()])?;
        let (count, dimensions) = (points.size(0), points.size(1));
        let pairs = Lines::new(output.numel(), dimensions, 1, &[&dimensions, &count]);
        pairs.launch(job, kernel, order.work, &[&points, &points, &output, &self.p])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for EuclideanDistances {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([points, others, lengths, other_lengths, squares], []) = job.named();
        let [output] = job.outputs();
        let kernel = job.kernel(&DISTANCE, "euclidean", &[&points.dtype()])?;
        // Most pairs take only a root, which is no work for a team.
        let pairs = pairs_between(job);
        pairs.launch(job, kernel, Work::InOrder, &[&points, &others, &lengths, &other_lengths, &squares, &output])?;
        Ok(Outcome::Launched)
    }
}

/// `Lines<Between>`, for the first two inputs.
fn pairs_between(job: &Job<'_>) -> Lines {
    let ([points, others], []) = job.named();
    let [output] = job.outputs();
    let rank = points.sizes().len();
    let dimensions = points.size(rank - 1);
    let counts = [points, others].map(|matrix| Divisor(matrix.sizes()[rank - 2]));
    Lines::new(output.numel(), dimensions, 1, &[&dimensions, &counts])
}
