//! Resampling two neighbouring axes.

use tenon_core::{DType, Dims, Result, memory};
use tenon_cpu::resample::{Resample, Taps};

use crate::job::{Job, Outcome, Temporary, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, THREADS, by_width};
use crate::twins::network::shared::{is_real, upload};

static SEPARABLE: Source = source!("separable.cu", AXES, THREADS);

/// Where an output would have more inputs than this, one axis is resampled after the other.
const MOST_TAPS_AT_ONCE: usize = 64;

/// An axis, with its taps on the GPU.
struct Line {
    inputs: usize,
    outputs: usize,
    /// A `Run` for each output, and then the weights. An axis that stays as it is has none.
    table: Option<Temporary>,
}

impl Line {
    fn unchanged(len: usize) -> Line {
        Line { inputs: len, outputs: len, table: None }
    }

    fn new(job: &Job<'_>, taps: &Taps, with_weights: bool) -> Result<Line> {
        let weights = || taps.each_output().flat_map(|(_, weights)| weights).filter(|_| with_weights);
        let mut words = memory::vec_with_capacity(2 * taps.outputs() + weights().count())?;
        let mut end = 0;
        for (first, weights) in taps.each_output() {
            end += weights.len();
            words.extend([first as u64, end as u64]);
        }
        words.extend(weights().map(|weight| weight.to_bits()));
        Ok(Line { inputs: taps.inputs(), outputs: taps.outputs(), table: Some(upload(job, &words)?) })
    }
}

impl Argument for Line {
    fn append(&self, words: &mut Words) {
        self.inputs.append(words);
        Divisor(self.outputs as i64).append(words);
        self.table.as_ref().map(Temporary::operand).append(words);
    }
}

impl Twin for Resample {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [output] = job.outputs();
        let rows = self.rows.as_deref();
        let columns = self.columns.as_deref();
        let dtype = input.dtype();
        let blends = !rows.into_iter().chain(columns).all(Taps::only_picks);
        if blends && !is_real(dtype) && dtype != DType::U8 {
            return Ok(Outcome::Declined);
        }
        if rows.zip(columns).is_some_and(|(rows, columns)| rows.widest() * columns.widest() > MOST_TAPS_AT_ONCE) {
            return one_after_the_other(self, job);
        }
        let line =
            |taps: Option<&Taps>, len| taps.map_or(Ok(Line::unchanged(len)), |taps| Line::new(job, taps, blends));
        let [_, height, row_len] = input.around(self.axis);
        let (rows, columns) = (line(rows, height)?, line(columns, 1)?);
        let channels = Divisor((row_len / columns.inputs.max(1)) as i64);
        let (entry, dtype) = if blends { ("blend", dtype) } else { ("pick", by_width(dtype)) };
        let kernel = job.kernel(&SEPARABLE, entry, &[&dtype])?;
        let len = output.numel();
        kernel.launch(Grid::threads(len), &[&rows, &columns, &channels, &input, &output, &len])?;
        Ok(Outcome::Launched)
    }
}

/// The columns go first, which the rounding of a u8 depends on.
fn one_after_the_other(both: &Resample, job: &Job<'_>) -> Result<Outcome> {
    let mut sizes = Dims::from_slice(job.outputs[0].sizes());
    sizes[both.axis] = job.input(0).sizes()[both.axis];
    let halfway = job.temporary(job.input(0).dtype(), &sizes)?;
    job.run(&Resample { rows: None, ..both.clone() }, job.inputs, &[halfway.operand()])?;
    job.run(&Resample { columns: None, ..both.clone() }, &[Some(halfway.operand())], job.outputs)?;
    Ok(Outcome::Launched)
}
