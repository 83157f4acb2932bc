//! Choosing how to multiply two matrices.

use tenon_core::{Result, memory};

use super::micro::ROWS;
use super::{Matrix, MatrixMut, Number, Start, complex, direct, dots, multiply_panels, small, tiny};
use crate::vectorized;

/// `c = start + a × b`, on the thread team if it is free.
pub fn multiply<T: Number>(
    mut c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    let (m, k, n) = (a.rows, a.columns, b.columns);
    assert!(c.0.rows == m && b.rows == k && c.0.columns == n);
    if m == 0 || k == 0 || n == 0 {
        c.reset(start);
        Ok(())
    } else if tiny::suits(a.rows, a.columns, b.columns) {
        // SAFETY: the shapes fit, and `c` is ours.
        vectorized!(|isa| unsafe { tiny::multiply(c.0, a, b, start.prepare(c.0, 0..m, 0..n), isa) });
        Ok(())
    } else if small::suits(a, b) {
        // SAFETY: as above.
        unsafe { small::multiply(c.0, start, a, b) }
    } else if dots::suits(a, b) {
        // SAFETY: as above.
        unsafe { dots::multiply(c.0, start, a, b) }
    } else if is_better_transposed(a, b) {
        multiply_transposed(c, start, a, b)
    } else {
        multiply_tiles(c, start, a, b)
    }
}

fn multiply_tiles<T: Number>(
    c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    if T::DTYPE.is_complex() && a.rows > ROWS {
        complex::multiply(c, start, a, b)
    } else if direct::suits(a, b) {
        // SAFETY: `multiply` checked the shapes, and `c` is ours.
        unsafe { direct::multiply(c.0, start, a, b) }
    } else {
        multiply_panels(c, start, a, &b)
    }
}

/// Whether `bᵀ × aᵀ` is less work. So it is for a dense layer on few rows: the weights are then read where they lie,
/// while the kernel runs, and only the input is packed.
fn is_better_transposed<T>(a: Matrix<'_, T>, b: Matrix<'_, T>) -> bool {
    let (m, k, n) = (a.rows, a.columns, b.columns);
    let spares_packing = b.row_stride == 1 && b.column_stride != 1 && k * n > 2 * (k * m + m * n);
    let fills_the_vectors = a.row_stride == 1 && n <= ROWS && m > 2 * ROWS;
    spares_packing || fills_the_vectors
}

fn multiply_transposed<T: Number>(
    c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    let c = c.0;
    let (m, n) = (a.rows, b.columns);
    let mut turned = memory::scratch(n * m)?;
    if let Start::Destination = start {
        MatrixMut::new(&mut turned, n, m, m).assign(c.transposed());
    }
    multiply_tiles(MatrixMut::new(&mut turned, n, m, m), start.transposed(), b.transposed(), a.transposed())?;
    MatrixMut(c).assign_shared(Matrix::new(&turned, n, m, m).transposed())
}
