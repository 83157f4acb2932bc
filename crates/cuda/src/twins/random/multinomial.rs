//! Indices drawn in proportion to each row of weights.

use tenon_core::{DType, Result};
use tenon_cpu::random::{self, Multinomial};

use super::REAL;
use crate::Operand;
use crate::job::{Job, Outcome, Temporary, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, BISECT, Divisor, THREADS};
use crate::twins::order::sort_lines;

static MULTINOMIAL: Source = source!("multinomial.cu", AXES, BISECT, REAL, THREADS);

impl Twin for Multinomial {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let weights = job.input(0);
        let [indices] = job.outputs();
        if !matches!(weights.dtype(), DType::F32 | DType::F64) {
            return Ok(Outcome::Declined);
        } else if weights.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let last = weights.sizes().len() - 1;
        let (categories, samples) = (weights.sizes()[last], indices.sizes()[last]);
        let count = weights.numel() as i64 / categories;
        let rows = Rows { weights, largest: job.temporary(DType::F64, &[count])?, count, categories, samples };

        let measure = job.kernel(&MULTINOMIAL, "find_largest", &[&weights.dtype()])?;
        if job.raises(|flag| measure.launch(rows.grid(), &[&rows.largest, &weights, &count, &categories, flag]))? {
            return Ok(Outcome::Declined);
        }
        match self.replacement || samples == 1 {
            true => rows.search(job, &self.source, indices)?,
            false => rows.race(job, &self.source, indices)?,
        }
        Ok(Outcome::Launched)
    }
}

struct Rows<'a> {
    weights: Operand<'a>,
    /// The largest weight of each.
    largest: Temporary,
    count: i64,
    categories: i64,
    samples: i64,
}

impl Rows<'_> {
    /// A block for each.
    fn grid(&self) -> Grid {
        Grid::blocks(self.count as usize, (self.categories.isqrt() as usize).next_multiple_of(32).min(512))
    }

    /// Finds each draw among the running sums.
    fn search(&self, job: &Job<'_>, source: &random::Source, indices: Operand<'_>) -> Result<()> {
        let sums = job.temporary(DType::F64, self.weights.sizes())?;
        job.kernel(&MULTINOMIAL, "running_sums", &[&self.weights.dtype()])?
            .launch(self.grid(), &[&sums, &self.weights, &self.largest, &self.count, &self.categories])?;
        let count = indices.numel();
        let samples = Divisor(self.samples);
        job.kernel(&MULTINOMIAL, "search_sums", &[])?.launch(
            Grid::threads(count),
            &[&indices, &sums, &count, &samples, &self.categories, &source.reserve(4 * count)],
        )
    }

    /// Gives each category a waiting time, and takes them as they arrive.
    fn race(&self, job: &Job<'_>, source: &random::Source, indices: Operand<'_>) -> Result<()> {
        let times = job.temporary(DType::U64, &[self.count, self.categories])?;
        let count = self.weights.numel();
        job.kernel(&MULTINOMIAL, "waiting_times", &[&self.weights.dtype()])?.launch(
            Grid::threads(count),
            &[&times, &self.weights, &self.largest, &count, &Divisor(self.categories), &source.reserve(4 * count)],
        )?;
        let order = sort_lines(job, times, self.samples as usize)?.positions;
        let count = indices.numel();
        job.kernel(&MULTINOMIAL, "take_earliest", &[])?
            .launch(Grid::threads(count), &[&indices, &order, &count, &Divisor(self.samples), &self.categories])
    }
}
