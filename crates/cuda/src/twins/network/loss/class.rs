//! Losses against the index of a class.

use tenon_core::Result;
use tenon_cpu::loss::{CrossEntropy, CrossEntropyBackward, PickClass, SpreadClass};

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, SHARE};
use crate::twins::network::shared::{TEAM, Team, checked};

static CLASS: Source = source!("class.cu", AXES, SHARE, TEAM);

/// A `Targets`.
fn targets(job: &Job<'_>, classes: usize, ignored: i64) -> Words {
    let ([_, labels], [class_weights]) = job.named();
    let mut words = Words::new();
    [Some(labels), class_weights].append(&mut words);
    [classes as i64, ignored].append(&mut words);
    words
}

impl Twin for PickClass {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let scores = job.input(0);
        let [losses, weights] = job.outputs();
        let [_, classes, positions] = scores.around(1);
        let count = losses.numel();
        let targets = targets(job, classes, self.ignored);
        let positions = Divisor(positions as i64);
        let kernel = job.kernel(&CLASS, "pick_class", &[&scores.dtype()])?;
        checked(job, |flag| {
            kernel.launch(Grid::threads(count), &[&scores, &targets, &positions, &losses, &weights, &count, flag])
        })
    }
}

impl Twin for SpreadClass {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let values = job.input(0);
        let [spread] = job.outputs();
        if spread.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let [_, classes, positions] = spread.around(1);
        let count = values.numel();
        let targets = targets(job, classes, self.ignored);
        let positions = Divisor(positions as i64);
        let kernel = job.kernel(&CLASS, "spread_class", &[&values.dtype()])?;
        job.clear(spread)?;
        checked(job, |flag| {
            kernel.launch(Grid::threads(count), &[&values, &targets, &positions, &spread, &count, flag])
        })
    }
}

impl Twin for CrossEntropy {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let logits = job.input(0);
        let [losses, weights, totals] = job.outputs();
        let (samples, classes) = (logits.size(0), logits.size(1));
        let targets = targets(job, classes, self.ignored);
        let team = Team::sharing(classes);
        let kernel = job.kernel(&CLASS, "cross_entropy", &[&logits.dtype(), &team.name()])?;
        checked(job, |flag| {
            let grid = team.grid(samples);
            kernel.launch(grid, &[&logits, &targets, &self.smoothing, &losses, &weights, &totals, &samples, flag])
        })
    }
}

/// It does not wait to hear of a bad target, which the forward pass has refused.
impl Twin for CrossEntropyBackward {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let CrossEntropy { ignored, smoothing } = self.0;
        let ([logits, _targets], [_weights, Some(totals), Some(grads)]) = job.named() else {
            unreachable!("only the weights are optional")
        };
        let [d_logits] = job.outputs();
        let (samples, classes) = (logits.size(0), logits.size(1));
        let targets = targets(job, classes, ignored);
        let team = Team::sharing(classes);
        let kernel = job.kernel(&CLASS, "cross_entropy_backward", &[&logits.dtype(), &team.name()])?;
        kernel.launch(team.grid(samples), &[&logits, &targets, &smoothing, &totals, &grads, &d_logits, &samples])?;
        Ok(Outcome::Launched)
    }
}
