//! Vectors whose elements are a formula of their index.

use tenon_core::{DType, Result, c128};
use tenon_cpu::assemble::RepeatIndices;
use tenon_cpu::sequence::{Between, Progression, Taper, Window};

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{self, Argument, Grid, Source, Words, source};
use crate::twins::common::{BISECT, THREADS};

static SEQUENCE: Source = source!("sequence.cu", BISECT, THREADS);

/// Fills the output by the struct of the source that is called `formula` and has these `fields`.
fn tabulate(job: &Job<'_>, formula: &'static str, fields: &[&dyn Argument]) -> Result<Outcome> {
    let [output] = job.outputs();
    let mut packed = Words::new();
    fields.iter().for_each(|field| field.append(&mut packed));
    job.kernel(&SEQUENCE, "tabulate", &[&formula, &output.dtype()])?
        .launch(Grid::threads(output.numel()), &[&output, &output.numel(), &packed])?;
    Ok(Outcome::Launched)
}

impl Twin for Progression {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        match job.outputs[0].dtype().is_float() {
            true => tabulate(job, "Progression<f64>", &[&self.start.to::<f64>(), &self.step.to::<f64>()]),
            false => tabulate(job, "Progression<u64>", &[&self.start.to::<i64>(), &self.step.to::<i64>()]),
        }
    }
}

/// `count` evenly spaced numbers.
struct Line {
    start: f64,
    end: f64,
    count: i64,
}

impl Argument for Line {
    fn append(&self, words: &mut Words) {
        let Line { start, end, count } = *self;
        let step = if count > 1 { (end - start) / (count - 1) as f64 } else { 0.0 };
        [start, end, step].append(words);
        [(count / 2).max(1), count - 1].append(words);
    }
}

impl Twin for Between {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let dtype = job.outputs[0].dtype();
        let count = job.outputs[0].numel();
        let ends = self.ends(dtype, count)?;
        let is_past_f64 = ends.iter().flat_map(|end| end.as_integer()).any(|end| end.abs() > 1 << f64::MANTISSA_DIGITS);
        let [start, end] = ends.map(|end| end.to::<c128>());
        let count = count as i64;
        let (re, im) = (Line { start: start.re, end: end.re, count }, Line { start: start.im, end: end.im, count });
        match self.base {
            None if is_past_f64 => Ok(Outcome::Declined),
            None if dtype.is_complex() => tabulate(job, "ComplexLine", &[&re, &im]),
            None => tabulate(job, "Line", &[&re]),
            Some(base) if dtype.is_complex() => {
                let logarithm = c128::from(base).ln();
                match [start, end, end - start].iter().all(|exponent| (exponent * logarithm).is_finite()) {
                    true => tabulate(job, "ComplexPowers", &[&re, &im, &logarithm.re, &logarithm.im]),
                    false => Ok(Outcome::Declined),
                }
            }
            Some(base) if dtype.is_float() => tabulate(job, "Powers", &[&re, &base]),
            // A GPU's power may fall just short of a whole number, and would then be truncated to the one below.
            Some(_) => Ok(Outcome::Declined),
        }
    }
}

impl Twin for Window {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let count = job.outputs[0].numel();
        let period = count as f64 - f64::from(!self.periodic);
        match self.taper {
            _ if count == 1 => tabulate(job, "Progression<f64>", &[&1.0, &0.0]),
            Taper::Triangle => tabulate(job, "TriangleWindow", &[&period]),
            Taper::Cosines(weights) => tabulate(job, "CosineWindow", &[&period, &weights]),
        }
    }
}

impl Twin for RepeatIndices {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ends = self.ends();
        let uploaded = job.temporary(DType::I64, &[ends.len() as i64])?;
        // SAFETY: they are equally long.
        unsafe {
            runtime::write(job.gpu.device, uploaded.operand().lowest(), ends.as_ptr().cast(), size_of_val(ends))
        }?;
        tabulate(job, "Runs", &[&uploaded, &ends.len()])
    }
}
