//! An image as a matrix, with a row for each channel and tap and a column for each position.
//!
//! The whole matrix exists only as the result of `im2col`. A convolution makes one small block of it at a time.

use std::ops::Range;

use tenon_core::{DType, Element, Inputs, Kernel, Output, Result, c64, c128, with_dtype, with_width};

use super::{Sweep, add_every, take_every};
use crate::matmul::{Number, Panels};
use crate::{parallel, vectorized};

/// Neighbours in a row of a block that come from one row of the image, a stride apart.
struct Run {
    /// The index of the first in the block.
    block: usize,
    /// Its index in the image.
    image: usize,
    len: usize,
}

/// Visits all that is not padding in a block whose rows are `width` apart.
#[inline(always)]
fn for_each_run(sweep: &Sweep, rows: Range<usize>, columns: Range<usize>, width: usize, mut visit: impl FnMut(Run)) {
    let [deep, down, across] = sweep.tracks;
    let taps = sweep.tap_count();
    let plane = sweep.image_len();
    let (first_channel, tap) = (rows.start / taps, rows.start % taps);
    let first_tap = [tap / across.size / down.size, tap / across.size % down.size, tap % across.size];
    let mut column = columns.start;
    while column < columns.end {
        let (line, x) = (column / across.positions, column % across.positions);
        let (z, y) = (line / down.positions, line % down.positions);
        let count = (across.positions - x).min(columns.end - column);
        let is_interior = across.source(x, 0).and(across.source(x + count - 1, across.size - 1)).is_some();
        // What a tap reads is worked out once for all the channels.
        let (mut channel, [mut tap_z, mut tap_y, mut tap_x]) = (first_channel, first_tap);
        let mut row = 0;
        while row < rows.len().min(taps) {
            let line_taps = (across.size - tap_x).min(rows.len().min(taps) - row);
            if let (Some(z), Some(y)) = (deep.source(z, tap_z), down.source(y, tap_y)) {
                let line = channel * plane + (z * down.extent + y) * across.extent;
                for (mut row, tap_x) in (row..row + line_taps).zip(tap_x..) {
                    let first = across.coordinate(x, tap_x);
                    let inside = if is_interior { 0..count } else { across.inside(first, across.stride, count) };
                    let mut image = (line + inside.start * across.stride).wrapping_add_signed(first);
                    while row < rows.len() && !inside.is_empty() {
                        visit(Run {
                            block: row * width + column - columns.start + inside.start,
                            image,
                            len: inside.len(),
                        });
                        (row, image) = (row + taps, image + plane);
                    }
                }
            }
            (row, tap_x, tap_y) = (row + line_taps, 0, tap_y + 1);
            if tap_y == down.size {
                (tap_y, tap_z) = (0, tap_z + 1);
            }
            if tap_z == deep.size {
                (tap_z, channel) = (0, channel + 1);
            }
        }
        column += count;
    }
}

/// The matrix of the channels in `image`.
pub struct Patches<'a, T> {
    pub sweep: &'a Sweep,
    pub image: &'a [T],
}

impl<T: Element> Panels<T> for Patches<'_, T> {
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]) {
        panel.fill(T::default());
        self.write_over_zeros(rows, columns, width, panel);
    }
}

impl<T: Element> Patches<'_, T> {
    /// Writes all of a block but its padding, in rows that begin `width` apart.
    pub fn write_over_zeros(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]) {
        #[inline(always)]
        fn by<T: Element>(
            stride: usize,
            patches: &Patches<'_, T>,
            block: [Range<usize>; 2],
            width: usize,
            panel: &mut [T],
        ) {
            let (image, [rows, columns]) = (patches.image, block);
            for_each_run(
                patches.sweep,
                rows,
                columns,
                width,
                #[inline(always)]
                |run| {
                    take_every(stride, &image[run.image..], &mut panel[run.block..][..run.len]);
                },
            );
        }
        let is_common = matches!(T::DTYPE, DType::F32 | DType::BF16);
        match self.sweep.tracks[2].stride {
            1 if is_common => vectorized!(by(1, self, [rows, columns], width, panel)),
            2 if is_common => vectorized!(by(2, self, [rows, columns], width, panel)),
            stride => by(stride, self, [rows, columns], width, panel),
        }
    }
}

/// Adds each element of a contiguous `block` of the matrix to the element of `image` that it stands for.
pub(crate) fn fold<T: Number>(sweep: &Sweep, rows: Range<usize>, columns: Range<usize>, block: &[T], image: &mut [T]) {
    let width = columns.len();
    let stride = sweep.tracks[2].stride;
    for_each_run(sweep, rows, columns, width, |run| {
        add_every(stride, &block[run.block..][..run.len], &mut image[run.image..]);
    });
}

/// Makes the matrix of each plane of its input.
#[derive(Clone, Debug, PartialEq)]
pub struct Unfold(pub Sweep);

impl Kernel for Unfold {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let sweep = &self.0;
        let positions = self.0.position_count();
        let rows = outputs[0].numel() / positions.max(1);
        with_width!(inputs[0].dtype(), T => {
            let patches = Patches { sweep, image: inputs[0].slice::<T>() };
            // A few rows at a time are still in the cache when their zeros are overwritten.
            let step = (4096 / positions.max(1)).max(1);
            parallel::rows(rows, positions, outputs[0].slice_mut::<T>(), |rows, matrix| {
                for (first, block) in rows.step_by(step).zip(matrix.chunks_mut(step * positions)) {
                    patches.pack(first..first + block.len() / positions, 0..positions, positions, block);
                }
                Ok(())
            })
        })
    }
}

/// The adjoint of [`Unfold`], which sums the elements that overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Fold(pub Sweep);

impl Kernel for Fold {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let sweep = &self.0;
        let plane = self.0.image_len();
        let taps = sweep.tap_count();
        let positions = sweep.position_count();
        let planes = outputs[0].numel() / plane.max(1);
        with_dtype!(inputs[0].dtype(), T in floats | i32 | i64 | c64 | c128 => {
            let matrices = inputs[0].slice::<T>();
            parallel::rows(planes, taps.saturating_mul(positions), outputs[0].slice_mut::<T>(), |planes, images| {
                for (index, image) in planes.zip(images.chunks_exact_mut(plane)) {
                    image.fill(T::default());
                    fold(sweep, 0..taps, 0..positions, &matrices[index * taps * positions..], image);
                }
                Ok(())
            })
        })
    }
}
