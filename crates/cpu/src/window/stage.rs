//! Part of a plane, laid out so that each tap of the window reads consecutive elements.
//!
//! The part is padded, and dealt into one *phase* for each remainder of a stride. A tap is then a fixed offset, and
//! a loop over positions runs on from one row to the next. Rows are as long as a phase's, so each ends in a few
//! *spare* positions, whose results are dropped.

use std::ops::Range;

use tenon_core::Result;
use tenon_core::memory::{self, Scratch};

use super::{Sweep, take_every};

/// Loops over a stage take this many positions at a time, and may overrun by as many.
pub(crate) const STRETCH: usize = 64;
/// The elements that a stage aims at, to stay in the first-level cache.
const AIM: usize = 4 << 10;
/// A window that needs more than this for one row of positions is not staged.
const MOST: usize = 128 << 10;

/// How the planes of a sweep are cut into blocks. The positions of each block are consecutive in the result.
pub(crate) struct Blocking {
    sweep: Sweep,
    /// The rows and columns of positions in a block, and how many more of each a phase has.
    block: [usize; 2],
    halo: [usize; 2],
    /// Where each tap's elements begin.
    pub offsets: Vec<usize>,
}

/// Rows of positions at one depth.
#[derive(Clone, PartialEq)]
pub(crate) struct Block {
    pub depth: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// Its place among all the positions.
    pub positions: Range<usize>,
}

impl Blocking {
    /// `None` if the window is too large or too sparse for a stage to pay.
    pub fn new(sweep: &Sweep) -> Option<Blocking> {
        let [deep, down, across] = sweep.tracks;
        if sweep.position_count() == 0 || down.stride.max(across.stride) > 4 || sweep.tap_count() > MOST {
            return None;
        }
        let halo = [down, across].map(|track| (track.size - 1) * track.dilation / track.stride);
        let phases = deep.size * down.stride * across.stride;
        let columns = across.positions.div_ceil(across.positions.div_ceil(AIM / 2));
        let line = phases.checked_mul(columns + halo[1])?;
        let rows = if columns < across.positions { 1 } else { (AIM / line).max(2 * halo[0]).clamp(1, down.positions) };
        let rows = down.positions.div_ceil(down.positions.div_ceil(rows));
        let rows = if line.checked_mul(rows + halo[0])? > MOST { 1 } else { rows };
        if line * (rows + halo[0]) > MOST {
            return None;
        }
        let mut blocking = Blocking { sweep: *sweep, block: [rows, columns], halo, offsets: Vec::new() };
        let offset = |tap: usize| {
            let (line, x) = (tap / across.size, tap % across.size * across.dilation);
            let (z, y) = (line / down.size, line % down.size * down.dilation);
            let phase = (z * down.stride + y % down.stride) * across.stride + x % across.stride;
            phase * blocking.phase_len() + y / down.stride * blocking.pitch() + x / across.stride
        };
        blocking.offsets = (0..sweep.tap_count()).map(offset).collect();
        Some(blocking)
    }

    /// The distance between rows, of a phase or of positions.
    #[inline(always)]
    pub fn pitch(&self) -> usize {
        self.block[1] + self.halo[1]
    }

    pub fn phase_len(&self) -> usize {
        (self.block[0] + self.halo[0]) * self.pitch()
    }

    pub fn phases(&self) -> usize {
        let [deep, down, across] = self.sweep.tracks;
        deep.size * down.stride * across.stride
    }

    /// The room for a block's positions with the spare ones, in whole stretches.
    #[inline(always)]
    pub fn laid_len(&self) -> usize {
        ((self.block[0] - 1) * self.pitch() + self.block[1]).next_multiple_of(STRETCH)
    }

    /// The blocks in a plane.
    pub fn count(&self) -> usize {
        let [deep, down, across] = self.sweep.tracks;
        deep.positions * down.positions.div_ceil(self.block[0]) * across.positions.div_ceil(self.block[1])
    }

    /// About how many element operations a block takes.
    pub fn cost(&self) -> usize {
        self.phases() * self.phase_len() + self.laid_len() * (self.offsets.len() / 4 + 1)
    }

    fn block(&self, index: usize) -> Block {
        let [_, down, across] = self.sweep.tracks;
        let (bands, pieces) = (down.positions.div_ceil(self.block[0]), across.positions.div_ceil(self.block[1]));
        let depth = index / pieces / bands;
        let y = index / pieces % bands * self.block[0];
        let x = index % pieces * self.block[1];
        let (rows, columns) = (y..down.positions.min(y + self.block[0]), x..across.positions.min(x + self.block[1]));
        let first = (depth * down.positions + y) * across.positions + x;
        Block { depth, positions: first..first + rows.len() * columns.len(), rows, columns }
    }
}

/// A row of a phase, as far as it is in the image.
struct Run {
    stage: usize,
    image: usize,
    len: usize,
}

/// One thread's stage.
pub(crate) struct Stage<'a> {
    blocking: &'a Blocking,
    padding: f32,
    index: Option<usize>,
    pub block: Block,
    runs: Vec<Run>,
    pub elements: Scratch<f32>,
}

impl<'a> Stage<'a> {
    pub fn new(blocking: &'a Blocking, padding: f32) -> Result<Self> {
        let runs = memory::vec_with_capacity(blocking.phases() * (blocking.block[0] + blocking.halo[0]))?;
        let elements = memory::scratch(blocking.phases() * blocking.phase_len() + STRETCH)?;
        Ok(Stage { blocking, padding, index: None, block: blocking.block(0), runs, elements })
    }

    /// Turns to the block `index`. Staying at one from plane to plane costs nothing.
    #[inline(always)]
    pub fn turn_to(&mut self, index: usize) {
        if self.index.replace(index) != Some(index) {
            self.elements.fill(self.padding);
            self.plan(index);
        }
    }

    fn plan(&mut self, index: usize) {
        let (blocking, [deep, down, across]) = (self.blocking, self.blocking.sweep.tracks);
        self.block = blocking.block(index);
        self.runs.clear();
        let Block { depth, rows, columns, .. } = &self.block;
        let (top, left) = (down.coordinate(rows.start, 0), across.coordinate(columns.start, 0));
        // In the image's own order, which the processor can fetch ahead.
        for (slab, z) in (0..deep.size).filter_map(|tap| Some((tap, deep.source(*depth, tap)?))) {
            for y in down.inside(top, 1, (rows.len() + blocking.halo[0]) * down.stride) {
                let row = y / down.stride;
                let line = (z * down.extent + y.wrapping_add_signed(top)) * across.extent;
                let first_phase = (slab * down.stride + y % down.stride) * across.stride;
                for (phase, left) in (first_phase..first_phase + across.stride).zip(left..) {
                    let inside = across.inside(left, across.stride, columns.len() + blocking.halo[1]);
                    let stage = phase * blocking.phase_len() + row * blocking.pitch() + inside.start;
                    let image = (line + inside.start * across.stride).wrapping_add_signed(left);
                    self.runs.extend((!inside.is_empty()).then_some(Run { stage, image, len: inside.len() }));
                }
            }
        }
    }

    /// Copies what the block reads of `plane`.
    #[inline(always)]
    pub fn load(&mut self, plane: &[f32]) {
        let stride = self.blocking.sweep.tracks[2].stride;
        let elements = &mut *self.elements;
        for run in &self.runs {
            take_every(stride, &plane[run.image..], &mut elements[run.stage..][..run.len]);
        }
    }

    /// The adjoint of [`Stage::load`].
    #[inline(always)]
    pub fn add_to(&self, plane: &mut [f32]) {
        let stride = self.blocking.sweep.tracks[2].stride;
        for run in &self.runs {
            super::add_every(stride, &self.elements[run.stage..][..run.len], &mut plane[run.image..]);
        }
    }

    /// What the tap at `offset` reads at the stretch of positions that begins at `start`.
    #[inline(always)]
    pub fn stretch(&self, offset: usize, start: usize) -> &[f32; STRETCH] {
        self.elements[offset + start..].first_chunk().expect("a stage has room for an overrun")
    }

    /// Copies the block's positions from among the spare ones in `laid`.
    #[inline(always)]
    pub fn compact<T: Copy>(&self, laid: &[T], positions: &mut [T]) {
        let pitch = self.blocking.pitch();
        let columns = self.block.columns.len();
        for row in 0..self.block.rows.len() {
            take_every(1, &laid[row * pitch..], &mut positions[row * columns..][..columns]);
        }
    }

    /// The inverse of [`Stage::compact`], with zeros at the spare positions.
    #[inline(always)]
    pub fn lay_out(&self, positions: &[f32], laid: &mut [f32]) {
        let pitch = self.blocking.pitch();
        let columns = self.block.columns.len();
        laid.fill(0.0);
        for row in 0..self.block.rows.len() {
            take_every(1, &positions[row * columns..], &mut laid[row * pitch..][..columns]);
        }
    }
}
