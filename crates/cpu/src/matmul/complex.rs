//! Complex products as real ones, whose kernels need no shuffles.
//!
//! The left operand and the result are read as their parts, side by side. Each element `x + iy` of the right operand
//! is packed as the square `[[x, y], [-y, x]]`.

use std::ops::{Neg, Range};

use tenon_core::{DType, Result, memory};

use super::panels::ROWS_AHEAD;
use super::{Matrix, MatrixMut, Number, Panels, Start, multiply_panels};
use crate::isa::prefetch;
use crate::vectorized;

pub(super) fn multiply<T: Number>(
    c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    if a.column_stride != 1 {
        let mut copy = memory::scratch(a.rows * a.columns)?;
        MatrixMut::new(&mut copy, a.rows, a.columns, a.columns).assign(a);
        return multiply(c, start, Matrix::new(&copy, a.rows, a.columns, a.columns), b);
    }
    // SAFETY: `c` is ours.
    let add = unsafe { start.prepare(c.0, 0..a.rows, 0..b.columns) };
    match T::DTYPE {
        DType::C64 => by_parts::<T, f32>(c, add, a, b),
        _ => by_parts::<T, f64>(c, add, a, b),
    }
}

fn by_parts<T: Number, Part: Number + Neg<Output = Part>>(
    c: MatrixMut<'_, T>,
    add: bool,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    assert!(T::DTYPE.is_complex() && T::DTYPE.to_real() == Part::DTYPE);
    // SAFETY: a complex number is two parts, and the rows of `c` and `a` are contiguous.
    let [c, a] = [c.0, a].map(|whole| unsafe {
        Matrix::from_raw(whole.data.cast::<Part>(), [whole.rows, 2 * whole.columns], [2 * whole.row_stride, 1])
    });
    // SAFETY: a complex number is two parts.
    let pairs = unsafe { Matrix::from_raw(b.data.cast(), [b.rows, b.columns], [b.row_stride, b.column_stride]) };
    multiply_panels(MatrixMut(c), if add { Start::Destination } else { Start::Zero }, a, &Squares(pairs))
}

struct Squares<'a, Part>(Matrix<'a, [Part; 2]>);

impl<Part: Number + Neg<Output = Part>> Panels<Part> for Squares<'_, Part> {
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [Part]) {
        assert!([rows.start, rows.end, columns.start, columns.end].iter().all(|bound| bound % 2 == 0));
        let source = self.0.part(rows.start / 2..rows.end / 2, columns.start / 2..columns.end / 2);
        if columns.len() < width {
            panel.fill(Part::default());
        }
        vectorized!(for (row, lines) in (0..source.rows).zip(panel.chunks_exact_mut(2 * width)) {
            let (upper, lower) = lines.as_chunks_mut::<2>().0.split_at_mut(width / 2);
            if source.column_stride == 1 {
                (0..source.columns).step_by(8).for_each(|column| prefetch(source.at(row + ROWS_AHEAD, column)));
                deal(source.row(row).iter().copied(), upper, lower);
            } else {
                // SAFETY: elements of the source.
                deal((0..source.columns).map(|column| unsafe { source.at(row, column).read() }), upper, lower);
            }
        });
    }
}

#[inline(always)]
fn deal<Part: Copy + Neg<Output = Part>>(
    pairs: impl Iterator<Item = [Part; 2]>,
    upper: &mut [[Part; 2]],
    lower: &mut [[Part; 2]],
) {
    for (([re, im], upper), lower) in pairs.zip(upper).zip(lower) {
        (*upper, *lower) = ([re, im], [-im, re]);
    }
}
