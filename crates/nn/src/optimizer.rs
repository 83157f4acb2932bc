//! Optimizers, which update parameters from their collected gradients in one pass over each.

use std::collections::HashSet;

use parking_lot::Mutex;
use tenon_core::{DType, Result, ensure};
use tenon_cpu::descent::Method;
use tenon_engine::context::no_grad;
use tenon_engine::{Tensor, host, ops, update_with_state};
use tenon_io::TensorMap;

use crate::clock::{Clock, Counts, Update};
use crate::schedule::Decay;
use crate::{squares, state};

/// Trains a set of parameters by PyTorch's formulas. It skips one that has no gradient.
pub struct Optimizer {
    method: Method,
    weight_decay: f64,
    clock: Clock,
    /// Whoever holds this may reach the moments.
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    name: String,
    parameter: Tensor,
    moments: Vec<Tensor>,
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

    fn new(parameters: &TensorMap, base_rate: f64, weight_decay: f64, method: Method) -> Result<Self> {
        check("the learning rate", base_rate, f64::INFINITY).and(check("weight_decay", weight_decay, f64::INFINITY))?;
        ensure!(!parameters.is_empty(), Argument, "there are no parameters");
        let entry = |(name, parameter): (&str, &Tensor)| {
            ensure!(parameter.dtype().is_inexact(), DType, "{name:?}, {parameter:?}, cannot have a gradient");
            ensure!(parameter.is_leaf(), Autograd, "{name:?} is the result of a recorded operator, not a leaf");
            host::check_writable(parameter).map_err(|error| error.about(format_args!("{name:?}")))?;
            let real = no_grad(|| as_real(parameter))?;
            let zeros = |_| ops::zeros_with(real.sizes(), real.options().with_dtype(real.dtype().widened()));
            let moments = method.moments().iter().map(zeros).collect::<Result<_>>()?;
            Ok(Entry { name: name.to_owned(), parameter: parameter.clone(), moments })
        };
        let entries = distinct(parameters).map(entry).collect::<Result<Vec<_>>>()?;
        Ok(Optimizer {
            method,
            weight_decay,
            clock: Clock::new(base_rate, entries.len()),
            entries: Mutex::new(entries),
        })
    }

    /// Updates the parameters in place, and advances the schedule.
    pub fn step(&self) -> Result<()> {
        let entries = self.entries.lock();
        for (index, Entry { parameter, moments, .. }) in entries.iter().enumerate() {
            let Some(grad) = parameter.grad() else { continue };
            let kernel = Update {
                method: self.method,
                weight_decay: self.weight_decay,
                clock: self.clock.clone(),
                parameter: index,
            };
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

    /// The rate of the next step.
    pub fn learning_rate(&self) -> f64 {
        self.clock.on_host().rate()
    }

    /// Sets the rate that the schedule starts from.
    pub fn set_learning_rate(&self, rate: f64) -> Result<()> {
        check("the learning rate", rate, f64::INFINITY)?;
        self.clock.change("set_learning_rate", move |counts| counts.base_rate = rate);
        Ok(())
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

    /// The moments themselves, and new tensors for the numbers.
    fn tensors(&self, entries: &[Entry]) -> Result<TensorMap> {
        let Counts { base_rate, steps, updates, .. } = self.clock.on_host().clone();
        let mut map = TensorMap::new();
        map.insert("step", ops::full(&[], steps)?);
        map.insert("learning_rate", ops::full_with(&[], base_rate, DType::F64)?);
        for (Entry { name, moments, .. }, updates) in entries.iter().zip(updates) {
            map.insert(format!("{name}.step"), ops::full(&[], updates)?);
            for (moment, tensor) in self.method.moments().iter().zip(moments) {
                map.insert(format!("{name}.{moment}"), tensor.clone());
            }
        }
        Ok(map)
    }

    fn names_of_squares(&self, entries: &[Entry]) -> impl Iterator<Item = String> {
        entries.iter().filter_map(|entry| Some(format!("{}.{}", entry.name, self.method.squares()?)))
    }

    /// Adds copies of the step counts, the base rate and the moments to `map`, with `prefix` before their names.
    pub fn save(&self, map: &mut TensorMap, prefix: &str) -> Result<()> {
        let entries = self.entries.lock();
        let mut own = self.tensors(&entries)?;
        self.names_of_squares(&entries).try_for_each(|name| squares::unpack(&mut own, &name))?;
        state::save(&own, map, prefix)
    }

    /// Restores what [`Optimizer::save`] saved, or else nothing. The method and the schedule are this optimizer's own.
    pub fn load(&self, map: &TensorMap, prefix: &str) -> Result<()> {
        let entries = self.entries.lock();
        let mut own = self.tensors(&entries)?;
        self.names_of_squares(&entries).try_for_each(|name| squares::expect_roots(&mut own, &name, map, prefix))?;
        state::load(&own, map, prefix)?;
        self.names_of_squares(&entries).try_for_each(|name| squares::pack(&own, &name))?;
        // Whatever a file says, counting on from it cannot overflow.
        let count = |name: &str| Result::Ok(own.get(name)?.item()?.to::<i64>().clamp(0, i64::MAX / 2));
        let updates = entries.iter().map(|entry| count(&format!("{}.step", entry.name))).collect::<Result<_>>()?;
        let steps = count("step")?;
        let base_rate = own.get("learning_rate")?.item()?.to();
        let mut counts = self.clock.on_host();
        *counts = Counts { base_rate, steps, updates, schedule: counts.schedule };
        Ok(())
    }
}
