//! Products with one or two rows or columns, as dot products of operands that are contiguous along the sum.

use tenon_core::Result;

use super::micro::GROUP;
use super::{Matrix, Number, Start, complex, pieces};
use crate::parallel;

const FEW: usize = 2;
pub(super) const SHORTEST_SUM: usize = 16;
/// A longer sum is split in two, so that its error grows with the logarithm of its length.
const LONGEST_RUN: usize = 4096;
/// A group on its own is shared among threads in this many parts, if they are longer than a run.
const PARTS: usize = 16;

type Sums<T> = [T; GROUP];

pub(super) fn suits<T>(a: Matrix<'_, T>, b: Matrix<'_, T>) -> bool {
    a.rows.min(b.columns) <= FEW && a.column_stride == 1 && b.row_stride == 1 && a.columns >= SHORTEST_SUM
}

/// # Safety
/// The operands suit and fit `c`, which is not empty, is writable and in no other use, and has contiguous rows.
pub(super) unsafe fn multiply<T: Number>(
    c: Matrix<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let add = unsafe { start.prepare(c, 0..c.rows, 0..c.columns) };
    let (c, few, many) = if c.rows <= c.columns { (c, a, b.transposed()) } else { (c.transposed(), b.transposed(), a) };
    let groups = many.rows.div_ceil(GROUP);
    let length = few.columns;
    parallel::ranges(groups, (length + 64).saturating_mul(few.rows), |groups| {
        for columns in pieces(groups.start * GROUP..many.rows.min(groups.end * GROUP), GROUP) {
            let group = many.part(columns.clone(), 0..length);
            for row in 0..few.rows {
                let is_alone = many.rows <= GROUP && length > PARTS * LONGEST_RUN;
                let sums = if is_alone { shared(few.row(row), group)? } else { pairwise(few.row(row), group) };
                for (column, sum) in columns.clone().zip(sums) {
                    // SAFETY: each element of `c` belongs to one group.
                    let element = unsafe { &mut *c.at(row, column).cast_mut() };
                    *element = if add { sum.plus(*element) } else { sum };
                }
            }
        }
        Ok(())
    })
}

fn plus<T: Number>(a: Sums<T>, b: Sums<T>) -> Sums<T> {
    std::array::from_fn(|index| a[index].plus(b[index]))
}

fn shared<T: Number>(vector: &[T], group: Matrix<'_, T>) -> Result<Sums<T>> {
    let (zero, length) = ([T::default(); GROUP], vector.len().div_ceil(PARTS));
    let mut partial = [zero; PARTS];
    parallel::rows(PARTS, length / 4, &mut partial[..], |parts, partial| {
        for (part, sums) in pieces(parts.start * length..vector.len(), length).zip(partial) {
            *sums = pairwise(&vector[part.clone()], group.part(0..group.rows, part));
        }
        Ok(())
    })?;
    Ok(partial.into_iter().fold(zero, plus))
}

/// The products of `vector` with each row of `group`.
fn pairwise<T: Number>(vector: &[T], group: Matrix<'_, T>) -> Sums<T> {
    if vector.len() > LONGEST_RUN {
        let middle = (vector.len() / 2).next_multiple_of(64);
        let halves = [0..middle, middle..vector.len()];
        let [first, second] = halves.map(|half| pairwise(&vector[half.clone()], group.part(0..group.rows, half)));
        return plus(first, second);
    }
    if T::DTYPE.is_complex() {
        return complex::dots(vector, group);
    }
    // SAFETY: `suits` checked that the rows are contiguous, and they are cut to the vector's length.
    unsafe { (T::kernels().dots)(vector, group) }
}
