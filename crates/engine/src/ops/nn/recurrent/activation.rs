//! The functions that a recurrent cell may apply to its gates.

use crate::ops::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activation {
    Relu,
    Tanh,
    Sigmoid,
    Softsign,
    Softplus,
    Elu { alpha: f64 },
    LeakyRelu { alpha: f64 },
    ThresholdedRelu { alpha: f64 },
    Affine { alpha: f64, beta: f64 },
    ScaledTanh { alpha: f64, beta: f64 },
    HardSigmoid { alpha: f64, beta: f64 },
}

impl Activation {
    pub(super) fn apply(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Activation::Relu => x.relu(),
            Activation::Tanh => x.tanh(),
            Activation::Sigmoid => x.sigmoid(),
            Activation::Softsign => x / (x.abs()? + 1),
            Activation::Softplus => x.softplus(),
            Activation::Elu { alpha } => x.elu_with(alpha, 1, 1),
            Activation::LeakyRelu { alpha } => x.leaky_relu_with(alpha),
            Activation::ThresholdedRelu { alpha } => x.threshold(alpha, 0),
            Activation::Affine { alpha, beta } => (x * alpha)? + beta,
            Activation::ScaledTanh { alpha, beta } => (x * beta)?.tanh()? * alpha,
            Activation::HardSigmoid { alpha, beta } => ((x * alpha)? + beta)?.hardtanh_with(0, 1),
        }
    }
}
