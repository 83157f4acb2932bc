//! Stepping through the dense tensor, the indices and the table together.

use std::ops::Range;

use smallvec::SmallVec;
use tenon_core::memory::{self, Scratch};
use tenon_core::{Error, Input, Result, Strided, error};

use super::Addressing;
use super::loops::{self, Bounds, Loop, Patch, Run};
use crate::parallel::{self, SharedPointer};
use crate::strided::Axis;

/// From innermost to outermost, each with the strides of the dense tensor, the index and the table.
type Axes = SmallVec<[Axis<3>; 6]>;

pub(super) struct Pairing {
    origins: [SharedPointer<u8>; 3],
    axes: Axes,
    /// The axes along which the index varies.
    index_axes: Axes,
    bounds: Bounds,
    picked: u8,
    /// Several indices, folded into one that counts the table's elements in memory.
    _folded: Option<Scratch<i64>>,
}

impl Pairing {
    pub fn new(
        addressing: &Addressing,
        table: Strided<'_>,
        dense: Strided<'_>,
        indices: &[Option<Input<'_>>],
    ) -> Result<Self> {
        let index = indices[0].expect("there is an index");
        let width = table.dtype().size() as isize;
        let mut origins = [dense.data(), index.data(), table.data()];
        let mut bounds = bounds_along(addressing, table, addressing.picked[0]);
        let mut folded = None;
        if indices.len() > 1 {
            let (offsets, Range { start: lowest, end }) = fold(addressing, table, indices)?;
            (origins[1], origins[2]) = (offsets.as_ptr().cast(), table.data().wrapping_offset(lowest as isize * width));
            (bounds, folded) = (Bounds { size: end - lowest, wrap: 0, stride: width }, Some(offsets));
        }
        let strides = |axis: usize| {
            let walked = addressing.walked[axis].map(usize::from);
            assert!(walked.is_none_or(|walked| dense.size(axis) <= table.size(walked)));
            assert!(index.size(axis) == 1 || index.size(axis) == dense.size(axis));
            let index_stride = if index.size(axis) == 1 { 0 } else { index.strides()[axis] as isize * 8 };
            let table_stride = walked.map_or(0, |walked| table.strides()[walked] as isize * width);
            [dense.strides()[axis] as isize * dense.dtype().size() as isize, index_stride, table_stride]
        };
        let inner_first = || (0..dense.sizes().len()).rev();
        let varying = inner_first().filter(|&axis| strides(axis)[1] != 0 || index.size(axis) == 0);
        Ok(Pairing {
            origins: origins.map(|origin| SharedPointer(origin.cast_mut())),
            axes: merged(inner_first().map(|axis| Axis { size: dense.size(axis), strides: strides(axis) })),
            index_axes: merged(varying.map(|axis| Axis { size: index.size(axis), strides: [0, strides(axis)[1], 0] })),
            bounds,
            picked: addressing.picked[0],
            _folded: folded,
        })
    }

    pub fn check_indices(&self) -> Result<()> {
        if self.index_axes.iter().any(|axis| axis.size == 0) {
            return Ok(());
        }
        // SAFETY: this loop only reads the index.
        unsafe { self.share(&self.index_axes, loops::check, false) }
    }

    /// # Safety
    /// `code` is for the tensors' dtype, and what it writes is writable. If that is the table, `writes_table` is set.
    pub unsafe fn run(&self, code: Loop, writes_table: bool) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.share(&self.axes, code, writes_table) }
    }

    /// How many runs a pairing of halves has.
    pub fn run_count(&self) -> usize {
        let counted = self.axes.iter().skip(usize::from(loops::has_rows_of_halves(&self.axes[0])));
        counted.map(|axis| axis.size).product()
    }

    /// Visits the runs of a pairing of halves, in order.
    pub fn for_each_run(&self, visit: &mut dyn FnMut(Run)) -> Result<()> {
        let origins = self.origins.each_ref().map(SharedPointer::get);
        // SAFETY: the axes stay within the three tensors, of which only the index is read.
        let walked = unsafe {
            self.walk(&self.axes, origins, &mut |patch| loops::runs_of_halves(patch, visit), &(0..self.bounds.size))
        };
        walked.map_err(|index| out_of_range(index, self.picked, self.bounds))
    }

    /// Threads divide one axis. Those that write the table must keep apart in it, so they divide an axis that it
    /// steps along, or else the positions that can be picked.
    unsafe fn share(&self, axes: &Axes, code: Loop, writes_table: bool) -> Result<()> {
        let walk = |axes: &[Axis<3>], skipped: [isize; 3], owned: Range<i64>| {
            let origins = [0, 1, 2].map(|operand| self.origins[operand].get().wrapping_offset(skipped[operand]));
            // SAFETY: the axes stay within the three tensors, and `code` checks each index.
            unsafe { self.walk(axes, origins, &mut |patch| code(patch), &owned) }
                .map_err(|index| out_of_range(index, self.picked, self.bounds))
        };
        let threads = parallel::thread_count();
        let everywhere = || 0..self.bounds.size;
        let divisible = (0..axes.len()).filter(|&place| !writes_table || axes[place].strides[2] != 0);
        let Some(place) = divisible.max_by_key(|&place| (axes[place].size.min(8 * threads), place)) else {
            return walk(axes, [0; 3], everywhere());
        };
        let (axis, count) = (axes[place], axes.iter().map(|axis| axis.size).product::<usize>());
        if writes_table && place == 0 && axis.strides[1] == 0 && axis.size >= 16 {
            // Rows stay whole, which is kinder to the caches than cutting each one up.
            let first = |part: usize| (i128::from(self.bounds.size) * part as i128 / threads as i128) as i64;
            return parallel::ranges(threads, count / threads, |parts| {
                walk(axes, [0; 3], first(parts.start)..first(parts.end))
            });
        }
        // Pieces of the innermost axis are as long as they can be.
        let piece = if place == 0 { axis.size.div_ceil(threads).next_multiple_of(64) } else { 1 };
        parallel::ranges(axis.size.div_ceil(piece), count / axis.size * piece.min(axis.size), |pieces| {
            let mut part = axes.clone();
            let start = pieces.start * piece;
            part[place].size = axis.size.min(pieces.end * piece) - start;
            walk(&part, axis.strides.map(|stride| stride * start as isize), everywhere())
        })
    }

    unsafe fn walk(
        &self,
        axes: &[Axis<3>],
        origins: [*mut u8; 3],
        code: &mut dyn FnMut(&Patch) -> Result<(), i64>,
        owned: &Range<i64>,
    ) -> Result<(), i64> {
        // SAFETY: the caller's promise.
        unsafe {
            match *axes {
                [columns, rows] => code(&Patch { origins, rows, columns, bounds: self.bounds, owned: owned.clone() }),
                [ref inner @ .., ref outer] => {
                    (0..outer.size).try_for_each(|step| self.walk(inner, loops::at(origins, outer, step), code, owned))
                }
                [] => unreachable!("there are two axes or more"),
            }
        }
    }
}

/// At least two axes that visit the same positions in the same order.
fn merged(axes: impl Iterator<Item = Axis<3>>) -> Axes {
    let mut merged = Axes::new();
    for axis in axes.filter(|axis| axis.size != 1) {
        match merged.last_mut() {
            Some(inner) if axis.strides == inner.strides.map(|stride| stride.wrapping_mul(inner.size as isize)) => {
                inner.size *= axis.size;
            }
            _ => merged.push(axis),
        }
    }
    merged.resize(merged.len().max(2), Axis { size: 1, strides: [0; 3] });
    merged
}

fn bounds_along(addressing: &Addressing, table: Strided<'_>, axis: u8) -> Bounds {
    let size = table.sizes()[usize::from(axis)];
    let stride = table.strides()[usize::from(axis)];
    Bounds {
        size,
        wrap: if addressing.wraps { size } else { 0 },
        stride: stride as isize * table.dtype().size() as isize,
    }
}

#[cold]
fn out_of_range(index: i64, axis: u8, bounds: Bounds) -> Error {
    error!(Index, "index {index} is out of range for dimension {axis} of size {}", bounds.size)
}

/// How many elements above the lowest that can be picked each one lies, and the offsets that can be picked.
fn fold(
    addressing: &Addressing,
    table: Strided<'_>,
    indices: &[Option<Input<'_>>],
) -> Result<(Scratch<i64>, Range<i64>)> {
    let stride = |axis: u8| if table.numel() == 0 { 0 } else { table.strides()[usize::from(axis)] };
    let reaches = || addressing.picked.iter().map(|&axis| stride(axis) * (table.sizes()[usize::from(axis)] - 1));
    let (lowest, highest): (i64, i64) =
        (reaches().map(|reach| reach.min(0)).sum(), reaches().map(|reach| reach.max(0)).sum());
    let mut offsets = memory::scratch::<i64>(indices[0].map_or(0, |index| index.numel()))?;
    parallel::rows(offsets.len(), 2 * indices.len(), &mut offsets[..], |range, offsets| {
        offsets.fill(-lowest);
        for (index, &axis) in indices.iter().flatten().zip(&addressing.picked) {
            let bounds = bounds_along(addressing, table, axis);
            let stride = stride(axis);
            for (offset, &index) in offsets.iter_mut().zip(&index.slice::<i64>()[range.clone()]) {
                *offset += stride * bounds.position(index).map_err(|index| out_of_range(index, axis, bounds))?;
            }
        }
        Ok(())
    })?;
    Ok((offsets, lowest..highest + 1))
}
