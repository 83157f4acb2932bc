//! An optimizer's step, as one pass over a parameter, its gradient and its moments.
//!
//! An average of squares needs twice the range of the gradients. Where it does not fit, its moment holds minus its
//! square root instead.

mod rule;
mod sweep;

use tenon_core::{DType, Inputs, Kernel, Output, Result};

use self::rule::{Adam, Momentum, Plain, RmsProp, Setting};
use self::sweep::sweep;
use crate::math::Ieee;
use crate::{parallel, vectorized};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Sgd {
        momentum: f64,
        nesterov: bool,
    },
    /// With `decoupled`, the decay shrinks the parameter and stays out of the moments.
    Adam {
        betas: [f64; 2],
        eps: f64,
        decoupled: bool,
    },
    RmsProp {
        alpha: f64,
        eps: f64,
        momentum: f64,
    },
}

impl Method {
    /// PyTorch's names for what the method remembers of each element.
    pub fn moments(self) -> &'static [&'static str] {
        match self {
            Method::Sgd { momentum: 0.0, .. } => &[],
            Method::Sgd { .. } => &["momentum_buffer"],
            Method::Adam { .. } => &["exp_avg", "exp_avg_sq"],
            Method::RmsProp { momentum: 0.0, .. } => &["square_avg"],
            Method::RmsProp { .. } => &["square_avg", "momentum_buffer"],
        }
    }

    /// The one of them that is an average of squares.
    pub fn squares(self) -> Option<&'static str> {
        match self {
            Method::Sgd { .. } => None,
            Method::Adam { .. } => Some("exp_avg_sq"),
            Method::RmsProp { .. } => Some("square_avg"),
        }
    }
}

/// Reads a gradient, and updates the parameter and then each moment. All are contiguous, and f32 or f64.
#[derive(Clone, Debug, PartialEq)]
pub struct OptimizerStep {
    pub method: Method,
    pub rate: f64,
    pub weight_decay: f64,
    /// Counted from 1.
    pub step: i64,
}

impl Kernel for OptimizerStep {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        match inputs[0].dtype() {
            DType::F32 => self.share_out::<f32>(inputs[0].slice(), outputs),
            _ => self.share_out::<f64>(inputs[0].slice(), outputs),
        }
    }
}

/// The numbers of one step that follow from its count and its settings.
#[derive(Clone, Copy)]
pub struct Coefficients {
    /// Adam's corrects the bias of the mean.
    pub rate: f64,
    /// How much of the parameter is added to its gradient.
    pub decay: f64,
    /// What a decoupled decay leaves of the parameter.
    pub shrink: f64,
    /// Corrects the bias of the root of the squares.
    pub unbias: f64,
}

impl OptimizerStep {
    pub fn coefficients(&self) -> Coefficients {
        let OptimizerStep { rate, weight_decay, .. } = *self;
        let Method::Adam { betas, decoupled, .. } = self.method else {
            return Coefficients { rate, decay: weight_decay, shrink: 1.0, unbias: 1.0 };
        };
        let [first_bias, second_bias] = betas.map(|beta| 1.0 - beta.powf(self.step as f64));
        let (shrink, decay) = if decoupled { (1.0 - rate * weight_decay, 0.0) } else { (1.0, weight_decay) };
        Coefficients { rate: rate / first_bias, decay, shrink, unbias: second_bias.sqrt().recip() }
    }

    fn share_out<T: Ieee>(&self, grad: &[T], outputs: &mut [Output<'_>]) -> Result<()> {
        let mut slices = outputs.iter_mut().map(Output::slice_mut::<T>);
        // A moment that the method lacks is empty, and so is every part of it.
        let mut next = || slices.next().unwrap_or_default();
        parallel::rows(grad.len(), 8, (next(), next(), next()), |range, (parameter, first, second)| {
            vectorized!(self.update(&grad[range], parameter, first, second));
            Ok(())
        })
    }

    #[inline(always)]
    fn update<T: Ieee>(&self, grad: &[T], parameter: &mut [T], first: &mut [T], second: &mut [T]) {
        let Coefficients { rate, decay, shrink, unbias } = self.coefficients();
        let setting = Setting { rate, decay, eps: 0.0 };
        match self.method {
            Method::Sgd { momentum: 0.0, .. } => sweep(Plain, setting, grad, parameter, [first, second]),
            Method::Sgd { momentum, nesterov } => {
                sweep(Momentum { momentum, nesterov }, setting, grad, parameter, [first, second]);
            }
            Method::Adam { betas, eps, .. } => {
                sweep(Adam { betas, shrink, unbias }, Setting { eps, ..setting }, grad, parameter, [second, first]);
            }
            Method::RmsProp { alpha, eps, momentum } => {
                let (rule, setting) = (RmsProp { alpha, momentum }, Setting { eps, ..setting });
                match momentum {
                    0.0 => sweep::<T, _, 1>(rule, setting, grad, parameter, [first, second]),
                    _ => sweep::<T, _, 2>(rule, setting, grad, parameter, [first, second]),
                }
            }
        }
    }
}
