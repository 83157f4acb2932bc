//! Layer, RMS, group and instance norm, in which each contiguous run is a line.

use tenon_core::{DType, Result};
use tenon_cpu::normalize::{GroupNorm, GroupNormBackward, Grouping};

use super::STANDARDIZE;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};
use crate::twins::common::Divisor;
use crate::twins::reduce::lines::{Lines, Work};
use crate::twins::reduce::numbers::spread_folds;

static GROUP: Source = source!("group.cu", STANDARDIZE);

impl Twin for GroupNorm {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([input], [weight, bias]) = job.named();
        let affine = [weight, bias];
        let outputs = job.outputs::<3>();
        let kernel = job.kernel(&GROUP, "group_norm", &[&input.dtype()])?;
        let work = Work::FoldsAndWrites(spread_folds(input.dtype()));
        runs(self.grouping).launch(
            job,
            kernel,
            work,
            &[&input, &affine, &outputs, &self.eps, &self.grouping.centered],
        )?;
        Ok(Outcome::Launched)
    }
}

impl Twin for GroupNormBackward {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let Grouping { samples, groups, channels, positions, centered } = self.0;
        let ([grad, input, means, rstds], [weight]) = job.named();
        let saved = [grad, input, means, rstds];
        let [input_grad, weight_grad, bias_grad] = job.outputs();
        let roundings = job.temporary(DType::F64, &[samples as i64, groups as i64])?;

        let kernel = job.kernel(&GROUP, "input_gradient", &[&input_grad.dtype()])?;
        let work = Work::FoldsAndWrites(1);
        runs(self.0).launch(job, kernel, work, &[&saved, &weight, &input_grad, &roundings, &centered])?;

        let kernel = job.kernel(&GROUP, "parameter_gradients", &[&input_grad.dtype()])?;
        let lines = Lines::channels([samples, groups * channels, positions]);
        let per_group = Divisor(channels as i64);
        lines.launch(
            job,
            kernel,
            Work::Folds(1),
            &[&saved, &roundings, &weight_grad, &bias_grad, &groups, &per_group],
        )?;
        Ok(Outcome::Launched)
    }
}

/// `Lines<Runs>`.
fn runs(Grouping { samples, groups, channels, positions, .. }: Grouping) -> Lines {
    let [group_count, position_count] = [groups, positions].map(|count| Divisor(count as i64));
    Lines::new(samples * groups, channels * positions, 1, &[&group_count, &channels, &position_count])
}
