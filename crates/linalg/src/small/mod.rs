//! Small matrices, several at once, with one to each lane of a vector.
//!
//! Nothing here allocates, and choices such as pivots are made by selection and not by branching. What a matrix gives
//! does not depend on its neighbours.

pub mod elimination;
pub mod jacobi;
pub mod reflection;

use std::ops::Range;

use crate::batch::Matrices;
use crate::number::Number;

pub const LANES: usize = 8;
/// The most rows or columns.
pub const ORDER: usize = 8;

pub type Lanes<T> = [T; LANES];
/// Indexed by column, row and lane.
pub type Pack<T> = [[Lanes<T>; ORDER]; ORDER];

/// `array::from_fn` that is sure to be inlined, and so compiled for the vectors of its caller.
#[inline(always)]
fn lanes<T: Copy>(element: impl Fn(usize) -> T) -> Lanes<T> {
    let mut elements = [element(0); LANES];
    for (lane, result) in elements.iter_mut().enumerate() {
        *result = element(lane);
    }
    elements
}

#[inline(always)]
fn subtract_multiple<T: Number>(y: &mut [Lanes<T>], factors: &Lanes<T>, x: &[Lanes<T>]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = lanes(|lane| y[lane] - factors[lane] * x[lane]);
    }
}

pub fn zeros<T: Number>() -> Pack<T> {
    [[[T::ZERO; LANES]; ORDER]; ORDER]
}

#[inline(always)]
pub fn set_identity<T: Number>(pack: &mut Pack<T>, n: usize) {
    for (j, column) in pack[..n].iter_mut().enumerate() {
        *column = [[T::ZERO; LANES]; ORDER];
        column[j] = [T::ONE; LANES];
    }
}

/// `range` in pieces of at most `length`.
#[inline(always)]
pub fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

/// Reads some `columns` of the matrices of `m` rows at `indices`. Spare lanes repeat the last.
#[inline(always)]
pub fn gather<T: Number>(
    pack: &mut Pack<T>,
    matrices: &Matrices<'_, T>,
    indices: &Range<usize>,
    m: usize,
    columns: Range<usize>,
) {
    let first = matrices.at(indices.start);
    assert!(m == first.nrows() && columns.end <= first.ncols());
    let sources = lanes(|lane| matrices.at((indices.start + lane).min(indices.end - 1)).as_ptr());
    for (column, j) in pack.iter_mut().zip(columns) {
        for (i, elements) in column[..m].iter_mut().enumerate() {
            let offset = i as isize * first.row_stride() + j as isize * first.col_stride();
            // SAFETY: the element is within the first matrix, and all are laid out alike.
            *elements = lanes(|lane| unsafe { *sources[lane].offset(offset) });
        }
    }
}

/// Writes some `columns` of the matrices of `m` rows that fill `target`, each of which has `length` elements.
#[inline(always)]
pub fn scatter<T: Number>(target: &mut [T], length: usize, pack: &Pack<T>, m: usize, columns: Range<usize>) {
    for (lane, matrix) in (0..LANES).zip(target.chunks_mut(length)) {
        for (column, j) in pack.iter().zip(columns.clone()) {
            matrix[j * m..][..m].iter_mut().zip(column).for_each(|(element, lanes)| *element = lanes[lane]);
        }
    }
}
