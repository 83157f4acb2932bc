//! Discrete distributions with a parameter for each element.

use tenon_core::{DType, Result};
use tenon_cpu::random::{self, Bernoulli, Poisson};

use super::{DRAW, REAL};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};

static DISCRETE: Source = source!("discrete.cu", DRAW, REAL);

struct Distribution {
    /// Its struct in the source, for parameters of f32 and of f64.
    names: [&'static str; 2],
    words_each: usize,
    /// Parameters lie from zero to this.
    highest: f64,
}

impl Distribution {
    /// The parameters are the last input.
    fn draw(&self, job: &Job<'_>, source: &random::Source) -> Result<Outcome> {
        let parameters = job.input(job.inputs.len() - 1);
        let [output] = job.outputs();
        let name = match parameters.dtype() {
            DType::F32 => self.names[0],
            DType::F64 => self.names[1],
            _ => return Ok(Outcome::Declined),
        };
        let check = job.kernel(&DISCRETE, "check_range", &[&parameters.dtype()])?;
        let count = output.numel();
        if job.raises(|flag| check.launch(Grid::threads(count), &[&parameters, &count, &self.highest, flag]))? {
            return Ok(Outcome::Declined);
        }
        let kernel = job.kernel(&DISCRETE, "draw", &[&name, &output.dtype()])?;
        let words = count * self.words_each;
        kernel.launch(Grid::threads(words.div_ceil(4)), &[&output, &count, &source.reserve(words), &parameters])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for Bernoulli {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        Distribution { names: ["Bernoulli<f32>", "Bernoulli<f64>"], words_each: 1, highest: 1.0 }.draw(job, &self.0)
    }
}

impl Twin for Poisson {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        Distribution { names: ["Poisson<f32>", "Poisson<f64>"], words_each: 4, highest: f64::INFINITY }
            .draw(job, &self.0)
    }
}
