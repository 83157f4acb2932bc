//! Many lines, as for a prompt. They lie along the vectors, so the weights need only be unpacked, and not transposed.

#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

use std::marker::PhantomData;
use std::ops::Range;

use tenon_core::{Result, memory};
use tenon_cpu::isa::prefetch;
use tenon_cpu::matmul::pieces;
use tenon_cpu::parallel;

use super::add_products;
use super::round::{BYTES, Rounding, SCALE, STARTS, TOTALS, WORDS};
use crate::encoding::EncodedRows;
use crate::encoding::formats::{Blocks, Format, GROUP, Group, Take};
use crate::product::Results;
use crate::product::blocked::Cut;
use crate::product::transpose::{Words, transpose};
use crate::vector::{Level, MOST_LANES, Task, Vector};

/// The lines of a panel.
const WIDTH: usize = 2 * MOST_LANES;
/// The rows that are unpacked at a time, and those whose sums are written at a time.
const UNPACKED: usize = 12;
const STRIP: usize = 4 * UNPACKED;
/// The steps that are unpacked at a time, which stay in the first-level cache.
const CHUNK: usize = 1024;
/// The panels of a task stay in the second-level cache.
const MOST_WORDS: usize = 128 << 10;

/// A group of each of the unpacked rows, as pieces of four words.
#[repr(C)]
struct Unpacked {
    quants: [[[u32; 4]; UNPACKED]; 2],
    scales: [[[f32; 4]; UNPACKED]; 2],
    mins: [[[f32; 4]; UNPACKED]; 2],
}

/// The rows of `results` are those of the weights.
pub fn multiply<F: Format>(level: Level, lines: &[f32], weights: EncodedRows<'_>, results: Results<'_>) -> Result<()> {
    let count = lines.len() / weights.len;
    let threads = parallel::available_threads();
    let line_words = (weights.len / GROUP * WORDS).next_multiple_of(4);
    // Each part of the lines unpacks all the weights, and each part of the weights rounds all the lines.
    let mut across = Cut::new(count, WIDTH, (MOST_WORDS / line_words).clamp(2 * WIDTH, 8 * WIDTH));
    let mut down = Cut::new(weights.count, STRIP, usize::MAX);
    if across.units() >= 2 * threads { &mut across } else { &mut down }.share_among(threads);
    let cost = (across.longest() * down.longest()).saturating_mul(weights.len / 32);
    parallel::ranges(across.parts * down.parts, cost, |tasks| {
        let mut panels = memory::scratch(across.longest() * line_words)?;
        let mut rounded = memory::scratch(WIDTH * line_words)?;
        let mut unpacked = memory::scratch::<u32>(weights.len.min(CHUNK) / GROUP * size_of::<Unpacked>() / 4)?;
        let pitch = across.longest() + MOST_LANES;
        let mut sums = memory::scratch(STRIP * pitch)?;
        let rounding = Rounding::new::<F>(level, 1);
        for task in tasks {
            let (own, rows) = (across.part(task / down.parts), down.part(task % down.parts));
            for (some, panel) in pieces(own.clone(), WIDTH).zip(panels.chunks_exact_mut(WIDTH * line_words)) {
                for (line, words) in some.clone().zip(rounded.chunks_exact_mut(line_words)) {
                    rounding.round(&lines[line * weights.len..][..weights.len], words);
                }
                let from = Words { words: &rounded, rows: some.len(), columns: line_words, pitch: line_words };
                transpose(level, from, panel, WIDTH);
            }
            for strip in pieces(rows, STRIP) {
                let (panels, unpacked) = (&panels[..], &mut unpacked[..]);
                let rows = strip.clone();
                let lines = own.len();
                let format = PhantomData::<F>;
                let work = Work { weights, rows, panels, line_words, lines, unpacked, sums: &mut sums, pitch, format };
                // SAFETY: the workspace is sized for this, and these results are this task's alone.
                unsafe {
                    level.run_on_bytes(work);
                    results.put(level, strip, own.clone(), &sums, pitch);
                }
            }
        }
        Ok(())
    })
}

struct Work<'a, F> {
    weights: EncodedRows<'a>,
    rows: Range<usize>,
    panels: &'a [f32],
    line_words: usize,
    lines: usize,
    unpacked: &'a mut [u32],
    sums: &'a mut [f32],
    pitch: usize,
    format: PhantomData<F>,
}

impl<F: Format> Task for Work<'_, F> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        for rows in pieces(self.rows.clone(), UNPACKED) {
            for steps in pieces(0..self.weights.len, CHUNK) {
                // SAFETY: the task's promise. The workspace has room for the groups of a chunk.
                unsafe {
                    let groups = std::slice::from_raw_parts_mut(self.unpacked.as_mut_ptr().cast(), steps.len() / GROUP);
                    unpack::<V, F>(self.weights, &rows, &steps, groups);
                    for line in (0..self.lines).step_by(2 * V::LANES) {
                        let first_word = line / WIDTH * self.line_words + steps.start / GROUP * WORDS;
                        let tile = Tile {
                            groups,
                            panel: self.panels.as_ptr().add(first_word * WIDTH + line % WIDTH),
                            sums: self.sums.as_mut_ptr().add((rows.start - self.rows.start) * self.pitch + line),
                            pitch: self.pitch,
                            adds: steps.start > 0,
                        };
                        match (self.lines - line > V::LANES, V::IS_ROOMY) {
                            (true, true) => tile.down::<V, F, 6, 2>(),
                            (true, false) => tile.down::<V, F, 3, 2>(),
                            (false, true) => tile.down::<V, F, 12, 1>(),
                            (false, false) => tile.down::<V, F, 6, 1>(),
                        }
                    }
                }
            }
        }
    }
}

/// # Safety
/// The processor has `V`, and the steps are whole blocks of the rows.
#[inline(always)]
unsafe fn unpack<V: Vector, F: Format>(
    weights: EncodedRows<'_>,
    rows: &Range<usize>,
    steps: &Range<usize>,
    groups: &mut [Unpacked],
) {
    let block_bytes = F::ENCODING.block_bytes();
    let start = F::ENCODING.bytes_of(steps.start);
    for row in (0..UNPACKED).step_by(V::PIECES) {
        let addresses = weights.side_by_side((rows.start + row).min(rows.end - 1), rows.end);
        for (block, groups) in groups.chunks_exact_mut(F::ENCODING.block_len() / GROUP).enumerate() {
            let offset = start + block * block_bytes;
            for address in &addresses[..V::PIECES] {
                let later = address.wrapping_offset(UNPACKED as isize * weights.pitch).wrapping_add(offset);
                (0..block_bytes).step_by(64).for_each(|line| prefetch(later.wrapping_add(line)));
            }
            // SAFETY: the caller's promise.
            F::unpack(
                unsafe { Blocks::<V>::new(&addresses, offset) },
                &mut Keeper { groups, row, format: PhantomData::<F> },
            );
        }
    }
}

struct Keeper<'a, F> {
    groups: &'a mut [Unpacked],
    row: usize,
    format: PhantomData<F>,
}

impl<V: Vector, F: Format> Take<V> for Keeper<'_, F> {
    #[inline(always)]
    fn take(&mut self, index: usize, group: Group<V>) {
        let Unpacked { quants, scales, mins } = &mut self.groups[index];
        let rows = self.row..self.row + V::PIECES;
        for half in 0..2 {
            // SAFETY: each has a piece for each of those rows.
            unsafe {
                group.quants[half].store(quants[half][rows.clone()].as_mut_ptr().cast());
                if half == 0 || F::HAS_HALF_GROUPS {
                    group.scales[half].store(scales[half][rows.clone()].as_mut_ptr().cast());
                    if F::HAS_MINS {
                        group.mins[half].store(mins[half][rows.clone()].as_mut_ptr().cast());
                    }
                }
            }
        }
    }
}

/// The unpacked rows by one or two vectors of lines.
struct Tile<'a> {
    groups: &'a [Unpacked],
    panel: *const f32,
    sums: *mut f32,
    pitch: usize,
    adds: bool,
}

impl Tile<'_> {
    #[inline(always)]
    unsafe fn down<V: Vector, F: Format, const ROWS: usize, const VECTORS: usize>(&self) {
        for first in (0..UNPACKED).step_by(ROWS) {
            // SAFETY: the panel has the words of each group, and the sums have a row for each unpacked one.
            unsafe {
                let mut sums = [[V::splat(0); VECTORS]; ROWS];
                for (index, group) in self.groups.iter().enumerate() {
                    add_group::<V, F, ROWS, VECTORS>(&mut sums, group, first, self.panel.add(index * WORDS * WIDTH));
                }
                for row in 0..ROWS {
                    for vector in 0..VECTORS {
                        let place = self.sums.add((first + row) * self.pitch + vector * V::LANES).cast();
                        (if self.adds { sums[row][vector].plus(V::load(place)) } else { sums[row][vector] })
                            .store(place);
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn add_group<V: Vector, F: Format, const ROWS: usize, const VECTORS: usize>(
    sums: &mut [[V; VECTORS]; ROWS],
    group: &Unpacked,
    first: usize,
    panel: *const f32,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let word = |index: usize| panel.add(index * WIDTH).cast::<[V; VECTORS]>().read_unaligned();
        let (parts, quads) = if F::HAS_HALF_GROUPS { (2, 4) } else { (1, 8) };
        for part in 0..parts {
            let mut products = [if F::ZERO == 0 { [V::splat(0); VECTORS] } else { word(STARTS + part) }; ROWS];
            for quad in part * quads..(part + 1) * quads {
                let bytes = word(BYTES + quad);
                for row in 0..ROWS {
                    let quants = V::splat(group.quants[quad / 4].get_unchecked(first + row)[quad % 4]);
                    for vector in 0..VECTORS {
                        products[row][vector] = add_products::<V, F>(products[row][vector], quants, bytes[vector]);
                    }
                }
            }
            let (of_lines, totals) = (word(SCALE), word(TOTALS + part));
            for row in 0..ROWS {
                let scale = V::splat_float(group.scales[part].get_unchecked(first + row)[0]);
                for vector in 0..VECTORS {
                    let sum = &mut sums[row][vector];
                    *sum = sum.add_product(products[row][vector].to_floats().times(scale), of_lines[vector]);
                    if F::HAS_MINS {
                        *sum = sum.add_product(
                            V::splat_float(group.mins[part].get_unchecked(first + row)[0]),
                            totals[vector],
                        );
                    }
                }
            }
        }
    }
}
