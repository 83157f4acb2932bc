//! Complex products as real ones, whose kernels need no shuffles.
//!
//! The left operand and the result are read as their parts, side by side. Each element `x + iy` of the right operand
//! is packed as the square `[[x, y], [-y, x]]`.

use std::ops::{Neg, Range};

use tenon_core::{DType, Element, Result, c128, memory};

use super::micro::GROUP;
use super::panels::ROWS_AHEAD;
use super::{Matrix, MatrixMut, Number, Panels, Start, multiply_panels};
use crate::isa::prefetch;
use crate::real::Real;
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

/// The products of `vector` with each row of `group`, which are contiguous.
pub(super) fn dots<T: Number>(vector: &[T], group: Matrix<'_, T>) -> [T; GROUP] {
    let mut sums = [T::default(); GROUP];
    for (row, sum) in sums.iter_mut().enumerate().take(group.rows) {
        *sum = match T::DTYPE {
            DType::C64 => dot::<T, f32>(vector, group.row(row)).cast(),
            _ => dot::<T, f64>(vector, group.row(row)).cast(),
        };
    }
    sums
}

/// Sums the products of like parts and of unlike ones apart, and combines them only at the end.
fn dot<T: Number, Part: Real>(a: &[T], b: &[T]) -> c128 {
    const PAIRS: usize = 16;
    assert!(T::DTYPE.is_complex() && T::DTYPE.to_real() == Part::DTYPE && a.len() == b.len());
    // SAFETY: a complex number is two parts.
    let [a, b] =
        [a, b].map(|whole| unsafe { std::slice::from_raw_parts(whole.as_ptr().cast::<Part>(), 2 * whole.len()) });
    let (a_runs, a_rest) = a.as_chunks::<{ 2 * PAIRS }>();
    let (b_runs, b_rest) = b.as_chunks::<{ 2 * PAIRS }>();
    let [mut like, mut unlike] = vectorized!({
        let mut like = [Part::zero(); 2 * PAIRS];
        let mut unlike = like;
        for (a, b) in a_runs.iter().zip(b_runs) {
            for lane in 0..2 * PAIRS {
                like[lane] += a[lane] * b[lane];
            }
            for lane in 0..2 * PAIRS {
                unlike[lane] += a[lane] * b[lane ^ 1];
            }
        }
        [like, unlike]
    });
    for lane in 0..a_rest.len() {
        like[lane] += a_rest[lane] * b_rest[lane];
        unlike[lane] += a_rest[lane] * b_rest[lane ^ 1];
    }
    let pairs = like.as_chunks::<2>().0.iter().zip(unlike.as_chunks::<2>().0);
    pairs.map(|(like, unlike)| c128::new((like[0] - like[1]).cast(), (unlike[0] + unlike[1]).cast())).sum()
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
