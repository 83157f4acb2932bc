//! The elements on one side of a matrix's diagonal.

use tenon_core::Result;
use tenon_cpu::assemble::{Triangle, TriangleIndices};

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, BISECT, Divisor, THREADS, by_width};

static TRIANGLE: Source = source!("triangle.cu", AXES, BISECT, THREADS);

impl Twin for Triangle {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [matrices] = job.outputs();
        let count = matrices.numel();
        let rank = matrices.sizes().len();
        let [rows, columns] = [rank - 2, rank - 1].map(|axis| Divisor(matrices.sizes()[axis]));
        let (lowest, highest) = match *self {
            Triangle::Lower(diagonal) => (i64::MIN, diagonal),
            Triangle::Upper(diagonal) => (diagonal, i64::MAX),
        };
        job.kernel(&TRIANGLE, "keep_band", &[&by_width(matrices.dtype())])?
            .launch(Grid::threads(count), &[&matrices, &count, &rows, &columns, &lowest, &highest])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for TriangleIndices {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [indices] = job.outputs();
        let (rows, columns) = (i128::from(self.rows), i128::from(self.columns));
        let (diagonal, is_turned) = match self.triangle {
            Triangle::Lower(diagonal) => (i128::from(diagonal), false),
            Triangle::Upper(diagonal) => (columns - rows - i128::from(diagonal), true),
        };
        let first_row = (-diagonal).clamp(0, rows);
        let shortest = (diagonal.max(0) + 1).min(columns);
        let trapezoid = [first_row, shortest, columns - shortest, rows, columns].map(|field| field as i64);
        let count = indices.size(1);
        job.kernel(&TRIANGLE, "list_cells", &[])?
            .launch(Grid::threads(count), &[&indices, &count, &trapezoid, &is_turned])?;
        Ok(Outcome::Launched)
    }
}
