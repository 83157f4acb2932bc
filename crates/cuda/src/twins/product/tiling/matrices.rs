//! Matrices that lie in memory as such. `matrices.cuh` has the other half.

use crate::Operand;
use crate::runtime::{Argument, Words};
use crate::twins::common::Axes;

/// The last two axes of an operand as lines and steps, and the others as a batch.
pub(crate) struct Matrices {
    address: u64,
    /// The stride of an axis of one element is zero.
    line_stride: i64,
    step_stride: i64,
    batch: Axes<1>,
}

impl Matrices {
    /// None if the batch has more than four axes that do not merge.
    pub fn by_rows(operand: Operand<'_>) -> Option<Matrices> {
        let sizes = operand.sizes();
        let strides = operand.strides();
        let rank = operand.sizes().len();
        let [line_stride, step_stride] = [rank - 2, rank - 1].map(|at| if sizes[at] > 1 { strides[at] } else { 0 });
        let batch = Axes::new(&sizes[..rank - 2], [&strides[..rank - 2]]);
        (batch.room() == 4).then_some(Matrices { address: operand.address(), line_stride, step_stride, batch })
    }

    pub fn by_columns(operand: Operand<'_>) -> Option<Matrices> {
        let rows = Matrices::by_rows(operand)?;
        Some(Matrices { line_stride: rows.step_stride, step_stride: rows.line_stride, ..rows })
    }

    /// A null pointer.
    pub fn absent() -> Matrices {
        Matrices { address: 0, line_stride: 0, step_stride: 0, batch: Axes::new(&[], [&[]]) }
    }

    /// Whether the steps of a line are closer together than the lines.
    pub fn runs_along_steps(&self) -> bool {
        self.line_stride == 0 || self.step_stride != 0 && self.step_stride.abs() < self.line_stride.abs()
    }
}

impl Argument for Matrices {
    fn append(&self, words: &mut Words) {
        self.address.append(words);
        [self.line_stride, self.step_stride].append(words);
        self.batch.append(words);
    }
}

/// Contiguous results, and perhaps a bias for each column.
pub(crate) struct Dense<'a> {
    pub results: Operand<'a>,
    pub bias: Option<Operand<'a>>,
    pub rows: usize,
    pub columns: usize,
}

impl Argument for Dense<'_> {
    fn append(&self, words: &mut Words) {
        [Some(self.results), self.bias].append(words);
        [self.rows, self.columns].append(words);
    }
}
