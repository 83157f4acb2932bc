//! Blocking a product of floats for the caches and the threads.
//!
//! One operand is packed in *panels*, with its lines along the vectors, and the other in *strips* of rows, whose words
//! are broadcast. Either may be either, so a large weight need not be transposed for a few rows.

use std::ops::Range;

use tenon_core::{Result, bf16, memory};
use tenon_cpu::matmul::pieces;
use tenon_cpu::{parallel, vectorized};

use super::tile::{STRIP, Tile};
use super::transpose::{Words, transpose};
use super::{Block, Lines, Method, Results};
use crate::vector::MOST_LANES;

/// With these a block of panels, a strip and the sums share the second-level cache.
const MOST_WORDS: usize = 384;
const MOST_COLUMNS: usize = 256;
const MOST_ROWS: usize = 8 * STRIP;

/// About how many cycles it takes, with `rows` in strips and `columns` in panels.
pub(super) fn cost(method: Method, rows: &dyn Lines, columns: &dyn Lines, is_swapped: bool) -> f64 {
    let [height, width] = [rows.count() as f64, columns.count() as f64];
    let turned_rows = if rows.runs_along_steps() { 0.0 } else { height * (width / MOST_COLUMNS as f64).ceil() };
    let turned_columns = if columns.runs_along_steps() { width * (height / MOST_ROWS as f64).ceil() } else { 0.0 };
    let padded_height = rows.count().next_multiple_of(method.granules()[0]) as f64;
    let padded_width = columns.count().next_multiple_of(MOST_LANES) as f64;
    let words = rows.depth().div_ceil(method.steps_per_word()) as f64;
    let turned_results = if is_swapped { height * width } else { 0.0 };
    words * ((turned_rows + turned_columns) / 4.0 + padded_height * padded_width / 32.0) + turned_results / 2.0
}

pub(super) fn multiply(method: Method, rows: &dyn Lines, columns: &dyn Lines, results: Results<'_>) -> Result<()> {
    let depth = rows.depth();
    let width = method.width();
    let threads = parallel::available_threads();
    // Only the chunks affect the order of a sum, and they follow from the depth alone.
    let chunk = depth.div_ceil(depth.div_ceil(MOST_WORDS * method.steps_per_word())).next_multiple_of(2 * MOST_LANES);
    let mut across = Cut::new(columns.count(), width, MOST_COLUMNS);
    let mut down = Cut::new(rows.count(), STRIP / 2, if chunk < depth { MOST_ROWS } else { usize::MAX });
    if !(across.parts * down.parts).is_multiple_of(threads) {
        let is_wide = across.units() >= 4 * threads && columns.count() > rows.count() || down.units() < threads;
        if is_wide { &mut across } else { &mut down }.share_among(threads);
    }
    let product = Product { method, rows, columns, results, chunk, width };
    let tasks = across.parts * down.parts;
    parallel::ranges(tasks, (down.longest() * across.longest()).saturating_mul(depth / 8 + 1), |tasks| {
        let mut workspace = Workspace::new(&product, down.longest(), across.longest())?;
        for task in tasks {
            // SAFETY: tasks have no result in common.
            unsafe {
                product.compute(down.part(task / across.parts), across.part(task % across.parts), &mut workspace)
            };
        }
        Ok(())
    })
}

/// Lines in nearly equal parts of whole units.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    count: usize,
    unit: usize,
    pub parts: usize,
}

impl Cut {
    pub fn new(count: usize, unit: usize, longest: usize) -> Cut {
        Cut { count, unit, parts: count.div_ceil(unit).div_ceil((longest / unit).max(1)) }
    }

    pub fn units(self) -> usize {
        self.count.div_ceil(self.unit)
    }

    pub fn share_among(&mut self, threads: usize) {
        self.parts = self.parts.next_multiple_of(threads).min(self.units());
    }

    /// In whole units.
    pub fn longest(self) -> usize {
        self.units().div_ceil(self.parts) * self.unit
    }

    pub fn part(self, index: usize) -> Range<usize> {
        let start = |index: usize| (index * self.units() / self.parts * self.unit).min(self.count);
        start(index)..start(index + 1)
    }
}

struct Product<'a> {
    method: Method,
    rows: &'a dyn Lines,
    columns: &'a dyn Lines,
    results: Results<'a>,
    /// The steps that are taken at a time.
    chunk: usize,
    width: usize,
}

struct Workspace {
    panels: memory::Scratch<f32>,
    strip: memory::Scratch<f32>,
    /// A strip or a panel before it is transposed, and then before its steps are paired.
    unturned: memory::Scratch<f32>,
    unpaired: memory::Scratch<bf16>,
    sums: memory::Scratch<f32>,
}

impl Workspace {
    fn new(product: &Product<'_>, rows: usize, columns: usize) -> Result<Workspace> {
        let words = product.chunk / product.method.steps_per_word();
        let pitch = product.pitch();
        let rows = if product.chunk < product.rows.depth() { rows.next_multiple_of(STRIP) } else { STRIP };
        Ok(Workspace {
            panels: memory::scratch(words * columns)?,
            strip: memory::scratch(STRIP * pitch)?,
            unturned: memory::scratch(STRIP * pitch)?,
            unpaired: memory::scratch(if product.method.pairing.is_some() { product.chunk * STRIP } else { 0 })?,
            sums: memory::scratch(rows * (columns + MOST_LANES))?,
        })
    }
}

impl Product<'_> {
    /// Of rows of words. It is an odd number of cache lines, so that the rows do not evict each other.
    fn pitch(&self) -> usize {
        (self.chunk / self.method.steps_per_word()) | MOST_LANES
    }

    /// # Safety
    /// Nothing else computes these results.
    unsafe fn compute(&self, rows: Range<usize>, columns: Range<usize>, workspace: &mut Workspace) {
        let Workspace { panels, strip, unturned, unpaired, sums } = workspace;
        let Product { method, width, .. } = *self;
        let depth = self.rows.depth();
        let pitch = self.pitch();
        let [row_granule, word_granule] = method.granules();
        let sum_pitch = columns.len().next_multiple_of(width) + MOST_LANES;
        for steps in pieces(0..depth, self.chunk) {
            let words = steps.len().div_ceil(method.steps_per_word()).next_multiple_of(word_granule);
            let panel_len = words.next_multiple_of(4) * width;
            let packer = Packer { method, steps: steps.clone(), words };
            for (lines, panel) in pieces(columns.clone(), width).zip(panels.chunks_exact_mut(panel_len)) {
                if self.columns.runs_along_steps() {
                    packer.by_lines(self.columns, lines.clone(), unturned, pitch);
                    transpose(
                        method.level,
                        Words { words: unturned, rows: lines.len(), columns: words, pitch },
                        panel,
                        width,
                    );
                } else {
                    packer.by_steps(self.columns, lines.clone(), unpaired, panel, width);
                }
                clear_after(panel, lines.len(), width);
            }
            for lines in pieces(rows.clone(), STRIP) {
                if self.rows.runs_along_steps() {
                    packer.by_lines(self.rows, lines.clone(), strip, pitch);
                } else {
                    packer.by_steps(self.rows, lines.clone(), unpaired, unturned, STRIP);
                    let from = Words { words: unturned, rows: words, columns: lines.len(), pitch: STRIP };
                    transpose(method.level, from, strip, pitch);
                }
                let row_count = lines.len();
                strip[row_count * pitch..row_count.next_multiple_of(row_granule) * pitch].fill(0.0);
                let sums = &mut sums[if self.chunk < depth { (lines.start - rows.start) * sum_pitch } else { 0 }..];
                for (own, panel) in pieces(0..columns.len(), width).zip(panels.chunks_exact(panel_len)) {
                    let sums = &mut sums[own.start..];
                    let adds = steps.start > 0;
                    let rows = &**strip;
                    let row_pitch = pitch;
                    let columns = own.len();
                    let tile = Tile { rows, row_count, row_pitch, words, panel, width, columns, sums, sum_pitch, adds };
                    // SAFETY: it has the method's granules and width.
                    unsafe { method.multiply(tile) };
                }
                if steps.end == depth {
                    // SAFETY: the caller's promise.
                    unsafe { self.results.put(method.level, lines, columns.clone(), sums, sum_pitch) };
                }
            }
        }
    }
}

/// What a panel has after its columns is ignored, but a subnormal there would be slow.
fn clear_after(panel: &mut [f32], columns: usize, width: usize) {
    if columns < width {
        panel.chunks_exact_mut(width).for_each(|row| row[columns..].fill(0.0));
    }
}

/// Makes `words` of some steps, and zeros after them.
struct Packer {
    method: Method,
    steps: Range<usize>,
    words: usize,
}

impl Packer {
    /// A row for each line.
    fn by_lines(&self, source: &dyn Lines, lines: Range<usize>, block: &mut [f32], pitch: usize) {
        let level = self.method.level;
        let steps = self.steps.clone();
        if self.method.pairing.is_none() {
            return source.read(level, lines, steps, Block::Floats(block), pitch);
        }
        // SAFETY: a word is two halves, and any bits are valid for both.
        let halves = unsafe { std::slice::from_raw_parts_mut(block.as_mut_ptr().cast(), 2 * lines.len() * pitch) };
        source.read(level, lines, steps.clone(), Block::Halves(halves), 2 * pitch);
        if steps.len() < 2 * self.words {
            halves.chunks_exact_mut(2 * pitch).for_each(|row| row[steps.len()..2 * self.words].fill(bf16::ZERO));
        }
    }

    /// A row for each word.
    fn by_steps(
        &self,
        source: &dyn Lines,
        lines: Range<usize>,
        unpaired: &mut [bf16],
        block: &mut [f32],
        pitch: usize,
    ) {
        let level = self.method.level;
        let steps = self.steps.clone();
        if self.method.pairing.is_none() {
            return source.read(level, steps, lines, Block::Floats(block), pitch);
        }
        let unpaired = &mut unpaired[..2 * self.words * pitch];
        source.read(level, steps.clone(), lines, Block::Halves(unpaired), pitch);
        unpaired[steps.len() * pitch..].fill(bf16::ZERO);
        vectorized!(for (words, two_steps) in block.chunks_exact_mut(pitch).zip(unpaired.chunks_exact(2 * pitch)) {
            let (first, second) = two_steps.as_chunks::<MOST_LANES>().0.split_at(pitch / MOST_LANES);
            for (words, (&first, &second)) in
                words.as_chunks_mut::<MOST_LANES>().0.iter_mut().zip(first.iter().zip(second))
            {
                for lane in 0..MOST_LANES {
                    words[lane] =
                        f32::from_bits(u32::from(first[lane].to_bits()) | u32::from(second[lane].to_bits()) << 16);
                }
            }
        });
    }
}
