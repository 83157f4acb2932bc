//! Complex products as real ones, whose kernels need no shuffles.
//!
//! The left operand and the result are read as their parts, side by side. Each element `x + iy` of the right operand
//! is packed as the square `[[x, y], [-y, x]]`.

use std::ops::{Neg, Range};

use tenon_core::{DType, Result, memory};

use super::{Matrix, MatrixMut, Number, Panels, Start, multiply_panels};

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
        for (row, lines) in (0..source.rows).zip(panel.as_chunks_mut::<2>().0.chunks_exact_mut(width)) {
            let (upper, lower) = lines.split_at_mut(width / 2);
            for ((column, upper), lower) in (0..source.columns).zip(upper).zip(lower) {
                // SAFETY: an element of the source.
                let [re, im] = unsafe { source.at(row, column).read() };
                (*upper, *lower) = ([re, im], [-im, re]);
            }
        }
    }
}
