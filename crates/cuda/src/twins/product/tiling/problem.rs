//! Choosing how to find a batch of products. Shapes and strides choose, and so the rounding; the GPU never does.

use tenon_core::{DType, Result};

use super::{BLOCK, ENOUGH_BLOCKS};
use crate::job::{Job, Temporary};
use crate::runtime::{Argument, Grid, Source, Words};
use crate::twins::common::Divisor;

const WARP: usize = 32;

/// A result of up to this many elements would leave most of the smallest tile idle.
const FEW_RESULTS: usize = 128;

/// A batch of products, whose operands are a struct that `problem.cuh` can work with.
pub(crate) struct Problem {
    pub source: &'static Source,
    /// The name of the struct's template, and its `left`, `right` and `results`.
    pub name: &'static str,
    pub members: Words,
    pub dtype: DType,
    pub products: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// Whether the terms of a sum are neighbours in the larger factor.
    pub runs_along_steps: bool,
}

/// Who takes a task.
#[derive(Clone, Copy)]
enum Way {
    /// A thread, for one result.
    Thread,
    /// A warp, for one result.
    Warp,
    /// A block, for a square of results with this side.
    Tile(usize),
}

impl Way {
    fn side(self) -> usize {
        if let Way::Tile(side) = self { side } else { 1 }
    }

    fn threads(self) -> usize {
        match self {
            Way::Thread => 1,
            Way::Warp => WARP,
            Way::Tile(_) => BLOCK,
        }
    }

    /// How many tasks keep a large GPU busy.
    fn enough_tasks(self) -> usize {
        match self {
            Way::Thread | Way::Warp => 8 * ENOUGH_BLOCKS * BLOCK / self.threads(),
            Way::Tile(_) => 4 * ENOUGH_BLOCKS,
        }
    }

    /// A shorter slice of a sum would not repay adding the slices up.
    fn shortest_slice(self) -> usize {
        match self {
            Way::Thread => 64,
            Way::Warp => 1024,
            Way::Tile(_) => 256,
        }
    }

    fn grid(self, tasks: usize) -> Grid {
        match self {
            Way::Thread | Way::Warp => Grid::threads(tasks * self.threads()),
            Way::Tile(_) => Grid::blocks(tasks, BLOCK),
        }
    }
}

/// Integers wrap, so their bits are those of unsigned ones, whose overflow C++ defines.
pub(crate) fn wrapping(dtype: DType) -> DType {
    match dtype {
        DType::I32 => DType::U32,
        DType::I64 => DType::U64,
        other => other,
    }
}

impl Problem {
    /// There must be some result. If the results are too few to fill the GPU, their sums are cut into slices.
    pub fn launch(&self, job: &Job<'_>) -> Result<()> {
        let way = self.way();
        let dtype = wrapping(self.dtype);
        let slices = (way.enough_tasks() / self.pieces(way)).clamp(1, self.most_slices(way));
        let results = self.products * self.rows * self.columns;
        let partials =
            (slices > 1).then(|| job.temporary(dtype.widened(), &[(slices * results) as i64])).transpose()?;
        let partials = partials.as_ref().map(Temporary::operand);

        let (entry, size) = if let Way::Tile(side) = way { ("tiles", side) } else { ("dots", way.threads()) };
        let kernel = job.kernel(self.source, entry, &[&self.name, &dtype, &size])?;
        kernel.launch(way.grid(slices * self.pieces(way)), &[&self.members, &self.cuts(way, slices), &partials])?;
        if slices == 1 {
            return Ok(());
        }
        let way = if slices > 2 * WARP { Way::Warp } else { Way::Thread };
        let kernel = job.kernel(self.source, "add_slices", &[&self.name, &dtype, &way.threads()])?;
        kernel.launch(way.grid(results), &[&self.members, &self.cuts(way, 1), &partials, &slices])
    }

    fn way(&self) -> Way {
        let narrowest = self.rows.min(self.columns);
        let area = self.rows * self.columns;
        if narrowest == 1 || area <= FEW_RESULTS {
            let suits_a_warp = self.depth >= 2 * WARP && (self.runs_along_steps || area < WARP);
            return if suits_a_warp { Way::Warp } else { Way::Thread };
        }
        // Wider sums would not fit the registers of the largest tile.
        let larger: &[usize] = if self.dtype.size() <= 4 { &[128, 64] } else { &[64] };
        let is_filled = |way: &Way| 4 * narrowest > 3 * way.side();
        let fills_the_gpu = |&way: &Way| self.pieces(way).saturating_mul(self.most_slices(way)) >= ENOUGH_BLOCKS;
        larger.iter().copied().map(Way::Tile).filter(is_filled).find(fills_the_gpu).unwrap_or(Way::Tile(32))
    }

    fn pieces(&self, way: Way) -> usize {
        self.products * self.rows.div_ceil(way.side()) * self.columns.div_ceil(way.side())
    }

    fn most_slices(&self, way: Way) -> usize {
        (self.depth / way.shortest_slice()).max(1)
    }

    /// A `Cuts`.
    fn cuts(&self, way: Way, slices: usize) -> Words {
        let mut words = Words::new();
        [self.rows, self.columns, self.depth].append(&mut words);
        let counts = [self.columns.div_ceil(way.side()), self.rows.div_ceil(way.side()), self.products];
        counts.map(|count| Divisor(count as i64)).append(&mut words);
        // Slices begin where a warp's reads are aligned. The last ones may therefore be empty.
        let slice_depth = self.depth.div_ceil(slices).next_multiple_of(WARP);
        [slice_depth, slices * self.pieces(way)].append(&mut words);
        words
    }
}
