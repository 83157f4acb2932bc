//! Products too thin or too small to repay packing.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use tenon_core::Result;

use super::{Matrix, MatrixMut, Number, Start};
use crate::isa::Isa;
use crate::{parallel, vectorized};

const FEW: usize = 2;
const TINY_VOLUME: usize = 512;
const LANES: usize = 32;
/// A task updates this many elements of a row at a time.
const STRETCH: usize = 256;

pub(super) fn suits<T: Number>(a: Matrix<'_, T>, b: Matrix<'_, T>) -> bool {
    let tiny = (a.rows * b.columns).saturating_mul(a.columns) <= TINY_VOLUME;
    tiny || a.rows <= FEW && b.column_stride == 1 || a.rows.min(b.columns) <= FEW && are_dot_products(a, b)
}

fn are_dot_products<T>(a: Matrix<'_, T>, b: Matrix<'_, T>) -> bool {
    a.column_stride == 1 && b.row_stride == 1 && a.columns >= 8
}

pub(super) fn multiply<T: Number>(
    c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    let (c, inner) = (&c.0, a.columns);
    let stretches = c.columns.div_ceil(STRETCH);
    parallel::ranges(c.rows * stretches, c.columns.min(STRETCH) * inner, |tasks| {
        vectorized!(|isa| for task in tasks {
            let (row, first) = (task % c.rows, task / c.rows * STRETCH);
            // SAFETY: each task has its own piece of a row of `c`, and all indices are within the matrices.
            unsafe {
                let line = from_raw_parts_mut(c.at(row, first).cast_mut(), STRETCH.min(c.columns - first));
                start.fill(line, row, first);
                if are_dot_products(a, b) {
                    for (column, element) in (first..).zip(line) {
                        *element = element.plus(dot(
                            from_raw_parts(a.at(row, 0), inner),
                            from_raw_parts(b.at(0, column), inner),
                            isa,
                        ));
                    }
                    continue;
                }
                for k in 0..inner {
                    let factor = a.at(row, k).read();
                    for (column, element) in (first..).zip(line.iter_mut()) {
                        *element = element.add_product(factor, b.at(k, column).read(), isa);
                    }
                }
            }
        });
        Ok(())
    })
}

#[inline(always)]
fn dot<T: Number>(a: &[T], b: &[T], isa: Isa) -> T {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [T::default(); LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..LANES {
            lanes[lane] = lanes[lane].add_product(a[lane], b[lane], isa);
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = lanes[lane].plus(lanes[lane + half]);
        }
    }
    let mut total = lanes[0];
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total = total.add_product(a, b, isa);
    }
    total
}
