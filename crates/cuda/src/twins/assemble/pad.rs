//! Shifting a tensor within a frame of another size, which is both padding and rolling.

use smallvec::SmallVec;
use tenon_core::Result;
use tenon_cpu::assemble::{Border, Pad};

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, THREADS, by_width};
use crate::twins::pointwise::Number;

static PAD: Source = source!("pad.cu", AXES, THREADS);

/// An axis of the output, in which the input's `length` slices begin at `shift`.
#[derive(Clone, Copy)]
struct Frame {
    size: i64,
    length: i64,
    shift: i64,
    border: Border,
}

impl Frame {
    fn changes_nothing(&self) -> bool {
        self.size == self.length && self.shift == 0
    }
}

impl Argument for Frame {
    fn append(&self, words: &mut Words) {
        let Frame { size, length, shift, border } = *self;
        // The numbers are those of `Border` in the source.
        let (border, period) = match border {
            Border::Constant(_) => (0, None),
            Border::Wrap if length > 1 => (2, Some(length)),
            Border::Reflect if length > 1 => (3, Some(2 * length - 2)),
            _ => (1, None),
        };
        // The shift that is nearest to zero and does the same, so that nothing overflows.
        let shift = period.map_or(shift.clamp(-length, size), |period| (shift.rem_euclid(period) - period) % period);
        Divisor(size).append(words);
        [length, shift, border].append(words);
        Divisor(period.unwrap_or(1)).append(words);
    }
}

impl Twin for Pad {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [output] = job.outputs();
        let count = output.numel();
        let dtype = output.dtype();
        if count == 0 {
            return Ok(Outcome::Launched);
        }
        let mut frames = SmallVec::<[Frame; 4]>::new();
        for (axis, &shift) in self.shifts.iter().enumerate().rev() {
            let frame = Frame { size: output.sizes()[axis], length: input.sizes()[axis], shift, border: self.border };
            match frames.last_mut() {
                Some(inner) if inner.changes_nothing() && frame.changes_nothing() => {
                    inner.size *= frame.size;
                    inner.length = inner.size;
                }
                _ => frames.push(frame),
            }
        }
        let rank = frames.len();
        let room = frames.len().next_power_of_two().max(4);
        frames.resize(room, Frame { size: 1, length: 1, shift: 0, border: self.border });
        let mut packed = Words::new();
        frames.iter().for_each(|frame| frame.append(&mut packed));

        let constant = match self.border {
            Border::Constant(value) => Number::new(value, dtype),
            _ => Number::default(),
        };
        job.kernel(&PAD, "pad", &[&by_width(dtype), &room])?
            .launch(Grid::threads(count), &[&output, &input, &count, &rank, &packed, &constant])?;
        Ok(Outcome::Launched)
    }
}
