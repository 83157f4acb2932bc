//! The hinge loss for samples that belong to several classes.

use tenon_core::{DType, Result};
use tenon_cpu::loss::MultilabelMargin;

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};
use crate::twins::network::shared::{TEAM, Team};

static MARGIN: Source = source!("margin.cu", TEAM);

impl Twin for MultilabelMargin {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([scores, lists], []) = job.named();
        let [losses, slopes] = job.outputs();
        let (samples, classes) = (scores.size(0), scores.size(1));
        let team = Team::sharing(classes);
        let mentions = job.temporary(DType::U64, scores.sizes())?;
        job.clear(mentions.operand())?;
        let tally = job.kernel(&MARGIN, "tally", &[&team.name()])?;
        if job.raises(|flag| tally.launch(team.grid(samples), &[&lists, &mentions, &samples, &classes, flag]))? {
            return Ok(Outcome::Declined);
        }
        let hinge = job.kernel(&MARGIN, "hinge", &[&scores.dtype(), &team.name()])?;
        hinge.launch(team.grid(samples), &[&scores, &lists, &mentions, &losses, &slopes, &samples, &classes])?;
        Ok(Outcome::Launched)
    }
}
