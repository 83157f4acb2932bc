//! Filling a dense output from a table.

use tenon_core::{Dims, Result};
use tenon_cpu::index::Gather;

use super::BOUNDS;
use super::pairing::{Axis, Pairing};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Axes, Grain, THREADS};

static GATHER: Source = source!("gather.cu", AXES, BOUNDS, THREADS);

impl Twin for Gather {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [dense] = job.outputs();
        let pairing = Pairing::new(job, &self.0, job.input(0), dense, &job.inputs[1..])?;
        if dense.numel() == 0 {
            return pairing.check_indices(job);
        }

        // The elements that one index picks side by side are a row, which moves in the widest grains that fit.
        let (outer, row) = split_off_row(&pairing.axes);
        let width = dense.dtype().size() as i64;
        let table_stride = |axis: &Axis| axis.table.unwrap_or(0);
        let strides = outer.iter().flat_map(|axis| [axis.dense, table_stride(axis)]);
        let lengths = strides.chain([row, pairing.bounds.stride]).map(|elements| elements * width);
        let grain = Grain::dividing(lengths.chain([dense.address() as i64, pairing.origin.address() as i64]));
        let grains = |elements: i64| elements * width / grain.0;

        let sizes: Dims = outer.iter().map(|axis| axis.size).chain([grains(row)]).collect();
        let dense_strides: Dims = outer.iter().map(|axis| grains(axis.dense)).chain([1]).collect();
        let index_strides: Dims = outer.iter().map(|axis| axis.index).chain([0]).collect();
        let table_strides: Dims = outer.iter().map(|axis| grains(table_stride(axis))).chain([1]).collect();
        let axes = Axes::new(&sizes, [&dense_strides, &index_strides, &table_strides]);
        let count = grains(dense.numel() as i64);
        let bounds = pairing.bounds.with_stride(grains(pairing.bounds.stride));

        let kernel = job.kernel(&GATHER, "gather", &[&grain, &axes.room()])?;
        let grid = Grid::threads(count as usize);
        let is_refused = job.raises(|flag| {
            kernel.launch(grid, &[&dense, &pairing.index(), &pairing.origin, &count, &axes, &bounds, flag])
        })?;
        Ok(if is_refused { Outcome::Declined } else { Outcome::Launched })
    }
}

/// The axes outside a row, and how many elements it has.
fn split_off_row(mut axes: &[Axis]) -> (&[Axis], i64) {
    let mut row = 1;
    while let [outer @ .., last] = axes
        && (last.dense, last.index, last.table) == (row, 0, Some(row))
    {
        (axes, row) = (outer, row * last.size);
    }
    (axes, row)
}
