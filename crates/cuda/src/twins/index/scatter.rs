//! Combining dense values into a table.

use tenon_core::{DType, Dims, Result};
use tenon_cpu::index::{Combine, Scatter};
use tenon_cpu::strided::Spread;

use super::arrivals::Arrivals;
use super::pairing::{Axis, Pairing};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Axes, THREADS};

static SCATTER: Source = source!("scatter.cu", AXES, THREADS);

/// Every index is checked before the first write, whether or not the kernel asks for that.
impl Twin for Scatter {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let &[_table, Some(values), ref indices @ ..] = job.inputs else { unreachable!("there are values to scatter") };
        let [table] = job.outputs();
        let pairing = Pairing::new(job, &self.addressing, table, values, indices)?;
        let Some(arrivals) = Arrivals::new(&pairing.axes, pairing.origin, pairing.bounds.stride, values, self.combine)
        else {
            return Ok(Outcome::Declined);
        };
        if values.numel() == 0 {
            return pairing.check_indices(job);
        }
        let (sizes, strides): (Dims, Dims) = arrivals.axes_of_positions().map(|axis| (axis.size, axis.index)).unzip();
        let positions = job.temporary(DType::U64, &arrivals.shape_of_positions())?;
        if !pairing.read_positions(job, &Axes::new(&sizes, [&strides]), &positions)? {
            return Ok(Outcome::Declined);
        }
        arrivals.deliver(job, positions)?;
        Ok(Outcome::Launched)
    }
}

impl Twin for Spread {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let Spread(layout) = self;
        let values = job.input(0);
        let [sums] = job.outputs();
        let count = values.numel();
        let flat = [Axis { size: count as i64, dense: 1, index: 1, table: None }];
        let Some(arrivals) = Arrivals::new(&flat, sums, 1, values, Combine::Add) else { return Ok(Outcome::Declined) };
        job.clear(sums)?;
        if count > 0 {
            let axes = Axes::new(&layout.sizes, [&layout.strides]);
            let positions = job.temporary(DType::U64, &arrivals.shape_of_positions())?;
            job.kernel(&SCATTER, "positions_of_layout", &[&axes.room()])?
                .launch(Grid::threads(count), &[&positions, &count, &axes, &layout.offset])?;
            arrivals.deliver(job, positions)?;
        }
        Ok(Outcome::Launched)
    }
}
