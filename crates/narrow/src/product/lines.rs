//! Operands, which give a block of their elements on demand.

use std::ops::Range;

use tenon_core::{DType, Encoding, bf16};
use tenon_cpu::isa::prefetch_run;
use tenon_cpu::matmul::{Factor, pieces};

use crate::encoding::EncodedRows;
use crate::vector::{Level, MOST_LANES, Task, Vector};

/// Reading asks for the run that it will reach after this many more.
const RUNS_AHEAD: usize = 4;

/// Where a block goes.
pub enum Block<'a> {
    Floats(&'a mut [f32]),
    /// Only an operand that a paired method multiplies is asked for these.
    Halves(&'a mut [bf16]),
}

/// A matrix of lines by steps. It lies in *runs*, which are its lines or its steps.
pub trait Lines: Sync {
    fn count(&self) -> usize;

    fn depth(&self) -> usize;

    fn runs_along_steps(&self) -> bool;

    /// Writes a `part` of some `runs`, each `pitch` elements after the last. The part begins at a multiple of 16, and
    /// ends at one or with the runs.
    fn read(&self, level: Level, runs: Range<usize>, part: Range<usize>, block: Block<'_>, pitch: usize);

    /// The runs as contiguous rows of halves, if that is what they are.
    fn in_place(&self) -> Option<Factor<'_>> {
        None
    }
}

/// Its rows are the lines.
impl Lines for Factor<'_> {
    fn count(&self) -> usize {
        self.rows()
    }

    fn depth(&self) -> usize {
        self.columns()
    }

    fn runs_along_steps(&self) -> bool {
        let [down, across] = self.strides();
        self.rows() == 1 || down != 1 || across == 1 && self.columns() > 1
    }

    fn read(&self, level: Level, runs: Range<usize>, part: Range<usize>, block: Block<'_>, pitch: usize) {
        let source = by_runs(*self).part(runs, part);
        let (to, dtype, len) = match block {
            Block::Floats(floats) => (floats.as_mut_ptr().cast(), DType::F32, floats.len()),
            Block::Halves(halves) => (halves.as_mut_ptr().cast(), DType::BF16, halves.len()),
        };
        assert!((source.rows() - 1) * pitch + source.columns() <= len);
        // SAFETY: the block has room for the part.
        unsafe { level.run(Reading { source, to, dtype, pitch }) }
    }

    fn in_place(&self) -> Option<Factor<'_>> {
        Some(by_runs(*self)).filter(|runs| runs.dtype().is_half() && runs.strides()[1] == 1)
    }
}

fn by_runs(factor: Factor<'_>) -> Factor<'_> {
    if factor.runs_along_steps() { factor } else { factor.transposed() }
}

struct Reading<'a> {
    source: Factor<'a>,
    to: *mut u8,
    dtype: DType,
    pitch: usize,
}

impl Task for Reading<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(self) {
        use DType::{BF16, F16, F32};
        // SAFETY: the task's promise.
        unsafe {
            match (self.source.dtype(), self.dtype) {
                (F16, F32) => self.convert::<V>(F16, F32),
                (BF16, F32) => self.convert::<V>(BF16, F32),
                (F32, F32) => self.convert::<V>(F32, F32),
                (F32, BF16) => self.convert::<V>(F32, BF16),
                (BF16, BF16) => self.convert::<V>(BF16, BF16),
                (from, to) => unreachable!("no method takes {from} as {to}"),
            }
        }
    }
}

impl Reading<'_> {
    #[inline(always)]
    unsafe fn convert<V: Vector>(&self, from: DType, to: DType) {
        let len = self.source.columns();
        let stride = self.source.strides()[1];
        // What needs no conversion is moved as if it were f32.
        let (step, [as_from, as_to]) =
            if from == to { (4 * V::LANES / to.size(), [DType::F32; 2]) } else { (V::LANES, [from, to]) };
        let whole = if stride == 1 { len / step * step } else { 0 };
        for row in 0..self.source.rows() {
            let (start, later) = (self.source.at(row, 0), self.source.at(row + RUNS_AHEAD, 0));
            // SAFETY: the task's promise. Whole vectors are within a contiguous row.
            unsafe {
                let place = self.to.add(row * self.pitch * to.size());
                for at in (0..whole).step_by(step) {
                    prefetch_run(later.wrapping_add(at * from.size()), 1);
                    V::widen(as_from, start.add(at * from.size())).narrow(as_to, place.add(at * to.size()));
                }
                for rest in pieces(whole..len, step) {
                    let (mut gathered, mut converted) = ([0u8; 4 * MOST_LANES], [0u8; 4 * MOST_LANES]);
                    for (index, at) in rest.clone().enumerate() {
                        let element = start.offset(at as isize * stride * from.size() as isize);
                        gathered.as_mut_ptr().add(index * from.size()).copy_from_nonoverlapping(element, from.size());
                    }
                    V::widen(as_from, gathered.as_ptr()).narrow(as_to, converted.as_mut_ptr());
                    place
                        .add(rest.start * to.size())
                        .copy_from_nonoverlapping(converted.as_ptr(), rest.len() * to.size());
                }
            }
        }
    }
}

/// Its rows are the lines.
impl Lines for EncodedRows<'_> {
    fn count(&self) -> usize {
        self.count
    }

    fn depth(&self) -> usize {
        self.len
    }

    fn runs_along_steps(&self) -> bool {
        true
    }

    fn read(&self, level: Level, runs: Range<usize>, part: Range<usize>, block: Block<'_>, pitch: usize) {
        match (self.in_place(), block) {
            (Some(halves), block) => halves.read(level, runs, part, block, pitch),
            (None, Block::Floats(floats)) => self.decode(level, runs, part, floats, pitch),
            (None, Block::Halves(_)) => unreachable!("{} is not paired", self.encoding),
        }
    }

    fn in_place(&self) -> Option<Factor<'_>> {
        let dtype = match self.encoding {
            Encoding::F16 => DType::F16,
            Encoding::BF16 => DType::BF16,
            _ => return None,
        };
        // SAFETY: these are the same elements.
        Some(unsafe { Factor::from_raw(self.row(0), dtype, [self.count, self.len], [self.pitch / 2, 1]) })
    }
}

/// The same runs, with lines and steps exchanged.
pub struct Across<L>(pub L);

impl<L: Lines> Lines for Across<L> {
    fn count(&self) -> usize {
        self.0.depth()
    }

    fn depth(&self) -> usize {
        self.0.count()
    }

    fn runs_along_steps(&self) -> bool {
        !self.0.runs_along_steps()
    }

    fn read(&self, level: Level, runs: Range<usize>, part: Range<usize>, block: Block<'_>, pitch: usize) {
        self.0.read(level, runs, part, block, pitch);
    }

    fn in_place(&self) -> Option<Factor<'_>> {
        self.0.in_place()
    }
}
