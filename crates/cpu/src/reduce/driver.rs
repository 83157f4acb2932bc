//! Folding a strided input pairwise.
//!
//! The order of operations depends on the input's layout alone, never on the thread count. The rounding error of a
//! sum grows with the logarithm of its length.

use std::ops::Range;

use tenon_core::{DType, Element, Input, Inputs, Kernel, Layout, Output, Result, c128, error, memory};

use super::Monoid;
use super::monoid::Loops;
use crate::parallel::{self, SharedPointer};
use crate::strided::{Axes, Axis, BLOCK_BYTES, Block, Tile, copy};

/// A dimension this long makes a worthwhile inner loop.
const LONG: usize = 16;
/// How many rows are added up, four at a time, before they are paired.
const LEAF_ROWS: usize = 256;
/// With fewer units than this, each is also split along what it reduces, into as many parts at most.
const FEW_UNITS: usize = 16;
/// The least work in such a part.
const PART_ELEMENTS: usize = 32 << 10;

/// Folds the dimensions whose bits are set in `axes`, in the dtype of the output. The input may have any strides
/// and dtype; the output holds the kept dimensions, row-major.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    pub monoid: &'static Monoid,
    pub axes: u64,
}

impl Kernel for Reduce {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let dtype = outputs[0].dtype();
        let loops = self.monoid.0(dtype).ok_or_else(|| error!(DType, "{dtype} is not supported"))?;
        let (input, output) = (&inputs[0], &mut outputs[0]);
        let is_one_leaf = output.numel() == 1 && input.numel() * dtype.size() <= BLOCK_BYTES;
        if is_one_leaf && input.is_contiguous() && input.dtype() == dtype {
            // SAFETY: the line is the input, and the output has its one total.
            unsafe { (loops.fold)(output.data_mut(), Tile::line(input.data(), input.numel(), 0)) };
            return Ok(());
        }
        reduce(loops, *input, self.axes, output)
    }
}

fn reduce(loops: Loops, input: Input<'_>, axes: u64, output: &mut Output<'_>) -> Result<()> {
    let dtype = output.dtype();
    let results = output.numel();
    assert!(output.is_contiguous());
    if input.numel() == 0 {
        // SAFETY: rows without elements are valid at any aligned address.
        unsafe { (loops.fold)(output.data_mut(), Tile { rows: results, ..Tile::line(output.data(), 0, 0) }) };
        return Ok(());
    }
    let length = input.numel() / results;
    // The dimensions at the end that are folded, and how many elements they span.
    let rank = input.sizes().len();
    let first = (0..rank).rfind(|&axis| input.size(axis) > 1 && axes >> axis & 1 == 0).map_or(0, |axis| axis + 1);
    let leading = &input.sizes()[..first];
    let line = input.sizes()[first..].iter().product::<i64>() as usize;
    if input.is_contiguous() && input.dtype() == dtype && (line == length || line >= 8 * LONG) {
        let leaves = line.div_ceil(BLOCK_BYTES / dtype.size());
        if line == length && leaves == 1 {
            // SAFETY: the output has an element for each line.
            return unsafe { fold_leaves(loops, input, line, output.data_mut()) };
        }
        // The input is read in the order of memory, which leaves far less to be folded by a plan.
        let layout = Layout::contiguous(&[leading, &[leaves as i64]].concat())?;
        let mut totals = memory::scratch::<c128>((layout.numel() as usize * dtype.size()).div_ceil(size_of::<c128>()))?;
        // SAFETY: `totals` has room for each leaf, and is filled before it is read.
        let totals = unsafe {
            fold_leaves(loops, input, line, totals.as_mut_ptr().cast())?;
            Input::new(totals.as_ptr().cast(), dtype, &layout.sizes, &layout.strides)
        };
        return reduce(loops, totals, axes | 1 << first, output);
    }
    if let Some(order) = order_of_folded_lines(input, axes).filter(|_| input.dtype() == dtype) {
        return reduce_in_order(loops, input, axes, &order, output);
    }
    let plan = Plan::new(loops, input, axes, dtype);
    assert!(results == plan.kept.count() * plan.across.size);
    let parts = if plan.units() < FEW_UNITS { (length * plan.width / PART_ELEMENTS).clamp(1, FEW_UNITS) } else { 1 };
    if parts == 1 {
        return plan.run(output.data_mut(), results, 1);
    }
    let mut partials = memory::scratch::<c128>((parts * results * dtype.size()).div_ceil(c128::DTYPE.size()))?;
    plan.run(partials.as_mut_ptr().cast(), results, parts)?;
    let (sizes, strides) = ([parts as i64, results as i64], [results as i64, 1]);
    // SAFETY: `partials` now holds `parts` rows of results.
    reduce(loops, unsafe { Input::new(partials.as_ptr().cast(), dtype, &sizes, &strides) }, 1, output)
}

/// The dimensions from outermost to innermost in memory, if `input` is a permutation of a contiguous tensor whose
/// lines are all that is folded.
fn order_of_folded_lines(input: Input<'_>, axes: u64) -> Option<Vec<usize>> {
    if input.is_contiguous() || input.numel() < PART_ELEMENTS {
        return None;
    }
    let mut order = Vec::from_iter((0..input.sizes().len()).filter(|&axis| input.size(axis) > 1));
    order.sort_by_key(|&axis| std::cmp::Reverse(input.strides()[axis]));
    let is_folded = |&axis: &usize| axes >> axis & 1 == 1;
    let follows = |step: i64, &axis: &usize| (input.strides()[axis] == step).then(|| step * input.sizes()[axis]);
    (order.is_sorted_by_key(is_folded) && order.iter().rev().try_fold(1, follows).is_some()).then_some(order)
}

/// Folds the lines as they lie, and then puts the results in the output's order.
fn reduce_in_order(loops: Loops, input: Input<'_>, axes: u64, order: &[usize], output: &mut Output<'_>) -> Result<()> {
    let kept = &order[..order.partition_point(|&axis| axes >> axis & 1 == 0)];
    let dtype = output.dtype();
    let results = output.numel() as i64;
    let (sizes, strides) = ([results, input.numel() as i64 / results], [input.numel() as i64 / results, 1]);
    // SAFETY: these are the input's elements.
    let lines = unsafe { Input::new(input.data(), dtype, &sizes, &strides) };
    if kept.is_sorted() {
        return reduce(loops, lines, 0b10, output);
    }
    let kept_sizes = Vec::from_iter(kept.iter().map(|&axis| input.sizes()[axis]));
    let step_in_output =
        |&axis: &usize| kept.iter().filter(|&&other| other > axis).map(|&other| input.sizes()[other]).product();
    let laid = Layout::contiguous(&kept_sizes)?;
    let wanted = Vec::from_iter(kept.iter().map(step_in_output));
    let mut totals = memory::scratch::<c128>((output.numel() * dtype.size()).div_ceil(size_of::<c128>()))?;
    // SAFETY: `totals` has room for the results and is filled before it is read, and `wanted` permutes the output.
    unsafe {
        reduce(loops, lines, 0b10, &mut Output::new(totals.as_mut_ptr().cast(), dtype, &[results], &[1]))?;
        let totals = Input::new(totals.as_ptr().cast(), dtype, &kept_sizes, &laid.strides);
        copy(&mut Output::new(output.data_mut(), dtype, &kept_sizes, &wanted), totals)
    }
}

/// Cuts each `line` of a contiguous input into blocks, and folds each block to one of `totals`.
///
/// # Safety
/// `totals` has room for them all.
unsafe fn fold_leaves(loops: Loops, input: Input<'_>, line: usize, totals: *mut u8) -> Result<()> {
    let width = input.dtype().size();
    let totals = SharedPointer(totals);
    let leaf = line.min(BLOCK_BYTES / width);
    let leaves = line.div_ceil(leaf);
    parallel::ranges(input.numel() / line * leaves, leaf / 2 + 4, |mut range| {
        while !range.is_empty() {
            let (row, start) = (range.start / leaves, range.start % leaves * leaf);
            let columns = leaf.min(line - start);
            let rows = if leaves == 1 { range.len() } else { range.len().min((line - start) / columns) };
            let first = Tile::line(input.data().wrapping_add((row * line + start) * width), columns, 0);
            let blocks = Tile { rows, row_stride: (leaf * width) as isize, ..first };
            // SAFETY: these are the input's leaves, and their places among the totals.
            unsafe { (loops.fold)(totals.get().add(range.start * width), blocks) };
            range.start += rows;
        }
        Ok(())
    })
}

/// The work as units, each of which gives `width` neighbouring results: one when the inner loop runs along a
/// reduced dimension, many when it runs across a kept one.
struct Plan<'a> {
    loops: Loops,
    input: Input<'a>,
    dtype: DType,
    /// The innermost kept dimension, with the input's and the output's strides.
    across: Axis<2>,
    kept: Axes<2>,
    /// The innermost reduced dimension.
    along: Axis<1>,
    reduced: Axes<1>,
    width: usize,
}

impl<'a> Plan<'a> {
    fn new(loops: Loops, input: Input<'a>, axes: u64, dtype: DType) -> Self {
        let stride = |axis: usize| input.strides()[axis] as isize * input.dtype().size() as isize;
        let dims =
            |reduced: bool| (0..input.sizes().len()).rev().filter(move |axis| (axes >> axis & 1 == 1) == reduced);
        let mut reduced = Axes::merged(dims(true).map(|axis| Axis { size: input.size(axis), strides: [stride(axis)] }));
        let mut kept = Axes::merged(dims(false).scan(dtype.size() as isize, |step, axis| {
            let output_stride = std::mem::replace(step, *step * input.size(axis) as isize);
            Some(Axis { size: input.size(axis), strides: [stride(axis), output_stride] })
        }));
        let (along, across) = (reduced.take(0), kept.take(0));
        let runs_along = match (along.size >= LONG, across.size >= LONG) {
            (true, true) => along.reach() < across.reach(),
            _ => along.size >= across.size,
        };
        let capacity = BLOCK_BYTES / dtype.size().max(input.dtype().size());
        let width = if runs_along { 1 } else { across.size.div_ceil(across.size.div_ceil(capacity)) };
        Plan { loops, input, dtype, across, kept, along, reduced, width }
    }

    fn units(&self) -> usize {
        self.kept.count() * self.across.size.div_ceil(self.width)
    }

    /// Writes one row of `results` per part.
    fn run(&self, output: *mut u8, results: usize, parts: usize) -> Result<()> {
        let length = self.input.numel() / results;
        let per_line = self.across.size.div_ceil(self.width);
        let output = SharedPointer(output);
        let units = self.units();
        let [input_step, output_step] = self.across.strides;
        parallel::ranges(units * parts, (length / parts + 4) * self.width, |tasks| {
            let mut accumulators = Block::EMPTY;
            let levels = (length / self.leaf()).checked_ilog2().map_or(0, |log| log as usize + 2);
            let level_len = (self.width * self.dtype.size()).div_ceil(size_of::<c128>());
            let mut spare = if levels > 0 { Some(memory::scratch::<c128>(levels * level_len)?) } else { None };
            for task in tasks {
                let (part, unit) = (task / units, task % units);
                let first = unit % per_line * self.width;
                let [from, to] = self.kept.offsets(unit / per_line);
                let columns = self.width.min(self.across.size - first);
                let source = Tile::line(
                    self.input.data().wrapping_offset(from + first as isize * input_step),
                    columns,
                    input_step,
                );
                let to = to + first as isize * output_step + (part * results * self.dtype.size()) as isize;
                let destination = Tile::line(output.get().wrapping_offset(to), columns, output_step);
                let totals = source.packed_at(accumulators.data(), self.dtype);
                let range = length * part / parts..length * (part + 1) / parts;
                // SAFETY: the tiles are this unit's own, and `spare` has a level for each halving of the range.
                unsafe {
                    self.fold(totals, source, range, spare.as_deref_mut().unwrap_or_default());
                    destination.assign(self.dtype, totals, self.dtype);
                }
            }
            Ok(())
        })
    }

    /// The most reduced positions that are folded without halving.
    fn leaf(&self) -> usize {
        if self.width == 1 { BLOCK_BYTES / self.dtype.size().max(self.input.dtype().size()) } else { LEAF_ROWS }
    }

    /// Sets `totals` to the fold over the reduced positions in `range`, counted from `source`.
    unsafe fn fold(&self, totals: Tile, source: Tile, range: Range<usize>, spare: &mut [c128]) {
        // SAFETY: all addresses are those of input elements, of `totals`, or of `spare`.
        unsafe {
            if range.len() <= self.leaf() {
                return if self.width == 1 {
                    self.fold_along(totals, source, range)
                } else {
                    self.fold_across(totals, source, range)
                };
            }
            let middle = range.start + (range.len() / 2).next_multiple_of(self.leaf());
            let (level, deeper) = spare.split_at_mut((totals.columns * self.dtype.size()).div_ceil(size_of::<c128>()));
            let second = totals.packed_at(level.as_mut_ptr().cast(), self.dtype);
            self.fold(totals, source, range.start..middle, deeper);
            self.fold(second, source, middle..range.end, deeper);
            (self.loops.combine)(totals.data, second);
        }
    }

    /// The pieces of `range` that lie along the innermost reduced dimension.
    fn runs(&self, source: Tile, mut range: Range<usize>) -> impl Iterator<Item = Tile> {
        std::iter::from_fn(move || {
            let (line, start) = (range.start / self.along.size, range.start % self.along.size);
            let len = range.len().min(self.along.size - start);
            range.start += len;
            let offset = self.reduced.offsets(line)[0] + start as isize * self.along.strides[0];
            (len > 0).then(|| Tile::line(source.data.wrapping_offset(offset), len, self.along.strides[0]))
        })
    }

    #[inline(never)]
    unsafe fn fold_along(&self, total: Tile, source: Tile, range: Range<usize>) {
        let mut block = Block::EMPTY;
        let mut staged = 0;
        let len = range.len();
        // SAFETY: a leaf fits a block, and so does a total for each of its runs.
        unsafe {
            for run in self.runs(source, range) {
                let next = block.data().add(staged * self.dtype.size());
                let is_ready = self.input.dtype() == self.dtype && run.is_packed(self.dtype);
                if is_ready && run.columns == len {
                    return (self.loops.fold)(total.data, run);
                } else if is_ready && run.columns >= LONG {
                    (self.loops.fold)(next, run);
                    staged += 1;
                } else {
                    run.packed_at(next, self.dtype).assign(self.dtype, run, self.input.dtype());
                    staged += run.columns;
                }
            }
            (self.loops.fold)(total.data, Tile::line(block.data(), staged, 0));
        }
    }

    #[inline(never)]
    unsafe fn fold_across(&self, totals: Tile, source: Tile, range: Range<usize>) {
        let mut block = Block::EMPTY;
        let from = self.input.dtype();
        let is_ready = from == self.dtype && source.has_packed_rows(from);
        let most_rows =
            if is_ready { LEAF_ROWS } else { BLOCK_BYTES / (source.columns * self.dtype.size().max(from.size())) };
        // SAFETY: the rows are the input's, and those that are staged together fit a block.
        unsafe {
            for (index, run) in self.runs(source, range).enumerate() {
                let rows = |first: usize| {
                    let rows = most_rows.min(run.columns - first);
                    Tile { data: run.at(0, first), rows, row_stride: run.column_stride, ..source }
                };
                if index == 0 {
                    totals.assign(self.dtype, Tile { rows: 1, ..rows(0) }, from);
                }
                for mut rows in (usize::from(index == 0)..run.columns).step_by(most_rows).map(rows) {
                    if !is_ready {
                        let staged = rows.packed_at(block.data(), self.dtype);
                        staged.assign(self.dtype, rows, from);
                        rows = staged;
                    }
                    (self.loops.combine)(totals.data, rows);
                }
            }
        }
    }
}
