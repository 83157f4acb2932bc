//! An optimizer's counts and rate, and the kernels that move them.
//!
//! A step reads them when its kernel runs and not when it is launched, so a plan that replays it goes on counting.

use std::fmt;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tenon_core::{Inputs, Kernel, Nature, OnGpu, Output, Result};
use tenon_cpu::optimizer::{Method, OptimizerStep};
use tenon_engine::plan::notice;

use super::schedule::Schedule;

#[derive(Clone, Default)]
pub(crate) struct Counts {
    /// For each group, the rate that the schedule starts from.
    pub base_rates: Vec<f64>,
    pub schedule: Schedule,
    pub steps: i64,
    /// For each parameter, how many steps found a gradient.
    pub updates: Vec<i64>,
}

impl Counts {
    /// That of a group in the next step.
    pub fn rate(&self, group: usize) -> f64 {
        self.schedule.rate(self.base_rates[group], self.steps)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Clock(Arc<Mutex<Counts>>);

impl Clock {
    pub fn add_group(&self, base_rate: f64, parameters: usize) {
        let mut counts = self.0.lock();
        counts.updates.extend(std::iter::repeat_n(0, parameters));
        counts.base_rates.push(base_rate);
    }

    pub fn group_count(&self) -> usize {
        self.0.lock().base_rates.len()
    }

    /// The counts themselves. No kernel may be launched while they are held.
    pub fn on_host(&self) -> MutexGuard<'_, Counts> {
        notice::cannot_replay("it uses the rate or the step count of an optimizer on the host");
        self.0.lock()
    }

    /// Makes a `change`, which a plan makes again.
    pub fn change(&self, name: &'static str, change: impl Fn(&mut Counts) + Send + Sync + 'static) {
        let clock = self.clone();
        notice::effect(name, move || change(&mut clock.0.lock()));
    }
}

impl PartialEq for Clock {
    fn eq(&self, other: &Clock) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Clock")
    }
}

/// The next [`OptimizerStep`] of one parameter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Update {
    pub method: Method,
    pub weight_decay: f64,
    pub clock: Clock,
    pub group: usize,
    pub parameter: usize,
}

impl Update {
    fn advance(&self) -> OptimizerStep {
        let mut counts = self.clock.0.lock();
        counts.updates[self.parameter] += 1;
        let step = counts.updates[self.parameter];
        OptimizerStep { method: self.method, rate: counts.rate(self.group), weight_decay: self.weight_decay, step }
    }
}

impl Kernel for Update {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        self.advance().run(inputs, outputs)
    }

    fn on_gpu(&self) -> OnGpu {
        OnGpu::As(Arc::new(self.advance()))
    }

    fn nature(&self) -> Nature {
        Nature::Stateful
    }
}
