//! An optimizer's step.

use tenon_core::Result;
use tenon_cpu::optimizer::{Coefficients, Method, OptimizerStep};

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Grid, Source, source};
use crate::twins::common::{ELEMENTS, RESCALED, THREADS};

static RULES: Source = source!("optimizer_rules.cuh", ELEMENTS);
static OPTIMIZER: Source = source!("optimizer.cu", RULES, THREADS, RESCALED);

impl Twin for OptimizerStep {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let grad = job.input(0);
        let parameter = job.outputs[0];
        let [first, second] = [1, 2].map(|index| job.outputs.get(index).copied());
        let Coefficients { rate, decay, shrink, unbias } = self.coefficients();
        let (name, rule, eps, moments): (_, &dyn Argument, _, _) = match self.method {
            Method::Sgd { momentum: 0.0, .. } => ("Plain", &0i64, 0.0, [None, None]),
            Method::Sgd { momentum, nesterov: false } => ("Momentum<false>", &[momentum], 0.0, [first, None]),
            Method::Sgd { momentum, nesterov: true } => ("Momentum<true>", &[momentum], 0.0, [first, None]),
            Method::Adam { betas, eps, .. } => ("Adam", &[betas, [shrink, unbias]], eps, [second, first]),
            Method::RmsProp { alpha, eps, momentum: 0.0 } => ("RmsProp<1>", &[alpha, 0.0], eps, [first, None]),
            Method::RmsProp { alpha, eps, momentum } => ("RmsProp<2>", &[alpha, momentum], eps, [first, second]),
        };
        let kernel = job.kernel(&OPTIMIZER, "descend", &[&grad.dtype(), &name])?;
        let setting = [rate, decay, eps];
        let len = grad.numel();
        kernel.launch(Grid::threads(len), &[rule, &setting, &grad, &parameter, &moments, &len])?;
        Ok(Outcome::Launched)
    }
}
