//! Optimizers, which update parameters from their collected gradients in one pass over each.

mod clock;
mod resume;
mod schedule;
mod squares;

use std::collections::HashSet;

use parking_lot::Mutex;
use tenon_core::{Result, bail, ensure};
use tenon_cpu::optimizer::Method;
use tenon_engine::context::no_grad;
use tenon_engine::plan::notice;
use tenon_engine::{Tensor, host, ops, update_with_state};
use tenon_io::TensorMap;

use self::clock::{Clock, Update};
use self::schedule::Decay;

/// Trains a set of parameters by PyTorch's formulas. It skips one that has no gradient.
pub struct Optimizer {
    method: Method,
    clock: Clock,
    /// Whoever holds this may reach the moments.
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    name: String,
    parameter: Tensor,
    moments: Vec<Tensor>,
    group: usize,
    weight_decay: f64,
}

/// Each tensor once, under its first name: a model may use a layer twice.
pub(crate) fn distinct(parameters: &TensorMap) -> impl Iterator<Item = (&str, &Tensor)> {
    let mut seen = HashSet::new();
    parameters.iter().filter(move |(_, parameter)| seen.insert(host::identity(parameter)))
}

fn check(name: &str, value: f64, limit: f64) -> Result<()> {
    ensure!((0.0..limit).contains(&value), Argument, "{name} is {value}, outside [0, {limit})");
    Ok(())
}

/// A complex number is trained as its two parts.
fn as_real(tensor: &Tensor) -> Result<Tensor> {
    if tensor.dtype().is_complex() { tensor.view_as_real() } else { Ok(tensor.clone()) }
}

impl Optimizer {
    /// Stochastic gradient descent.
    pub fn sgd(parameters: &TensorMap, rate: f64, momentum: f64, weight_decay: f64, nesterov: bool) -> Result<Self> {
        check("momentum", momentum, f64::INFINITY)?;
        ensure!(!nesterov || momentum > 0.0, Argument, "Nesterov's method needs a momentum");
        Optimizer::new(parameters, rate, weight_decay, Method::Sgd { momentum, nesterov })
    }

    /// Adam, with the weight decay added to the gradient. PyTorch's defaults are 0.001, 0.9, 0.999, 1e-8 and 0.
    pub fn adam(
        parameters: &TensorMap,
        rate: f64,
        beta1: f64,
        beta2: f64,
        eps: f64,
        weight_decay: f64,
    ) -> Result<Self> {
        Optimizer::any_adam(parameters, rate, [beta1, beta2], eps, weight_decay, false)
    }

    /// Adam, with the weight decay applied to the parameters. PyTorch's default decay is 0.01.
    pub fn adamw(
        parameters: &TensorMap,
        rate: f64,
        beta1: f64,
        beta2: f64,
        eps: f64,
        weight_decay: f64,
    ) -> Result<Self> {
        Optimizer::any_adam(parameters, rate, [beta1, beta2], eps, weight_decay, true)
    }

    fn any_adam(
        parameters: &TensorMap,
        rate: f64,
        betas: [f64; 2],
        eps: f64,
        decay: f64,
        decoupled: bool,
    ) -> Result<Self> {
        check("beta1", betas[0], 1.0).and(check("beta2", betas[1], 1.0)).and(check("eps", eps, f64::INFINITY))?;
        Optimizer::new(parameters, rate, decay, Method::Adam { betas, eps, decoupled })
    }

    /// RMSprop. PyTorch's defaults are 0.01, 0.99, 1e-8, 0 and 0.
    pub fn rmsprop(
        parameters: &TensorMap,
        rate: f64,
        alpha: f64,
        eps: f64,
        weight_decay: f64,
        momentum: f64,
    ) -> Result<Self> {
        check("alpha", alpha, 1.0).and(check("eps", eps, f64::INFINITY)).and(check(
            "momentum",
            momentum,
            f64::INFINITY,
        ))?;
        Optimizer::new(parameters, rate, weight_decay, Method::RmsProp { alpha, eps, momentum })
    }

    fn new(parameters: &TensorMap, rate: f64, weight_decay: f64, method: Method) -> Result<Self> {
        let optimizer = Optimizer { method, clock: Clock::default(), entries: Mutex::default() };
        optimizer.extend(parameters, rate, weight_decay)?;
        Ok(optimizer)
    }

    /// Adds parameters with a rate and a weight decay of their own, and gives the number of their group. The first
    /// parameters are group 0. All groups share the method and the schedule.
    pub fn add_group(&self, parameters: &TensorMap, rate: f64, weight_decay: f64) -> Result<i64> {
        let group = self.extend(parameters, rate, weight_decay)?;
        notice::outdates_plans("it adds a group to an optimizer");
        Ok(group as i64)
    }

    fn extend(&self, parameters: &TensorMap, rate: f64, weight_decay: f64) -> Result<usize> {
        check("the learning rate", rate, f64::INFINITY)?;
        check("weight_decay", weight_decay, f64::INFINITY)?;
        ensure!(!parameters.is_empty(), Argument, "there are no parameters");
        let mut entries = self.entries.lock();
        let names: HashSet<&str> = entries.iter().map(|entry| &*entry.name).collect();
        let trained: HashSet<usize> = entries.iter().map(|entry| host::identity(&entry.parameter)).collect();
        let group = self.clock.group_count();
        let entry = |(name, parameter): (&str, &Tensor)| {
            let is_new = !names.contains(name) && !trained.contains(&host::identity(parameter));
            ensure!(is_new, Argument, "{name:?} is in another group already");
            ensure!(parameter.dtype().is_inexact(), DType, "{name:?}, {parameter:?}, cannot have a gradient");
            ensure!(parameter.is_leaf(), Autograd, "{name:?} is the result of a recorded operator, not a leaf");
            host::check_writable(parameter).map_err(|error| error.about(format_args!("{name:?}")))?;
            let real = no_grad(|| as_real(parameter))?;
            let zeros = |_| ops::zeros_with(real.sizes(), real.options().with_dtype(real.dtype().widened()));
            let moments = self.method.moments().iter().map(zeros).collect::<Result<_>>()?;
            Ok(Entry { name: name.to_owned(), parameter: parameter.clone(), moments, group, weight_decay })
        };
        let added = distinct(parameters).map(entry).collect::<Result<Vec<_>>>()?;
        self.clock.add_group(rate, added.len());
        entries.extend(added);
        Ok(group)
    }

    /// Updates the parameters in place, and advances the schedule.
    pub fn step(&self) -> Result<()> {
        let entries = self.entries.lock();
        if let Some(Entry { name, .. }) = entries.iter().find(|entry| host::is_superseded(&entry.parameter)) {
            bail!(Argument, "{name:?} was replaced when its model was moved or cast: make the optimizer after that");
        }
        for (index, entry) in entries.iter().enumerate() {
            let Entry { ref parameter, ref moments, group, weight_decay, .. } = *entry;
            let Some(grad) = parameter.grad() else { continue };
            let kernel =
                Update { method: self.method, weight_decay, clock: self.clock.clone(), group, parameter: index };
            no_grad(|| update_with_state(&kernel, &as_real(parameter)?, moments, &as_real(&grad)?))?;
        }
        self.clock.change("optimizer_step", |counts| counts.steps += 1);
        Ok(())
    }

    /// Clears the parameters' gradients, which frees them.
    pub fn zero_grad(&self) -> Result<()> {
        let parameters = Vec::from_iter(self.entries.lock().iter().map(|entry| entry.parameter.clone()));
        parameters.iter().try_for_each(|parameter| parameter.set_grad(None))
    }

    /// The rate of the next step, in group 0.
    pub fn learning_rate(&self) -> f64 {
        self.clock.on_host().rate(0)
    }

    /// Sets the rate that the schedule starts from, in group 0.
    pub fn set_learning_rate(&self, rate: f64) -> Result<()> {
        self.set_group_rate(0, rate)
    }

    /// [`Optimizer::learning_rate`] of any group.
    pub fn group_rate(&self, group: i64) -> Result<f64> {
        let group = self.existing(group)?;
        Ok(self.clock.on_host().rate(group))
    }

    /// [`Optimizer::set_learning_rate`] of any group.
    pub fn set_group_rate(&self, group: i64, rate: f64) -> Result<()> {
        let group = self.existing(group)?;
        check("the learning rate", rate, f64::INFINITY)?;
        self.clock.change("set_learning_rate", move |counts| counts.base_rates[group] = rate);
        Ok(())
    }

    fn existing(&self, group: i64) -> Result<usize> {
        let count = self.clock.group_count();
        ensure!((0..count as i64).contains(&group), Index, "there is no group {group} among {count}");
        Ok(group as usize)
    }

    /// Makes the rate rise in a line over the first `steps` steps. A decay starts after them.
    pub fn set_warm_up(&self, steps: i64) -> Result<()> {
        check("steps", steps as f64, f64::INFINITY)?;
        self.clock.change("set_warm_up", move |counts| counts.schedule.warm_up = steps);
        Ok(())
    }

    /// Multiplies the rate by `factor` after every `period` steps.
    pub fn set_step_decay(&self, period: i64, factor: f64) -> Result<()> {
        ensure!(period > 0, Argument, "the period {period} is not positive");
        check("factor", factor, f64::INFINITY)?;
        self.clock.change("set_step_decay", move |counts| counts.schedule.decay = Decay::Step { period, factor });
        Ok(())
    }

    /// Lowers the rate to `floor` along half a cosine over `steps` steps, and leaves it there.
    pub fn set_cosine_decay(&self, steps: i64, floor: f64) -> Result<()> {
        ensure!(steps > 0, Argument, "the number of steps, {steps}, is not positive");
        check("floor", floor, f64::INFINITY)?;
        self.clock.change("set_cosine_decay", move |counts| counts.schedule.decay = Decay::Cosine { steps, floor });
        Ok(())
    }
}
