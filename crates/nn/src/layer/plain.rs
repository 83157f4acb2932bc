//! Layers without parameters.

use tenon_core::Result;
use tenon_engine::{Mode, Tensor};

use super::{Layer, Parts, check_probability};

/// A function of each element, with PyTorch's default parameters. The two softmaxes run along the last dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is the operator of its name")]
pub enum Activation {
    Relu,
    Relu6,
    LeakyRelu,
    Elu,
    Selu,
    Gelu,
    Silu,
    Mish,
    Hardswish,
    Softplus,
    Sigmoid,
    Tanh,
    Softmax,
    LogSoftmax,
}

impl Mode for Activation {
    const NOUN: &'static str = "activation";
    const VARIANTS: &'static [(Self, &'static [&'static str])] = &[
        (Activation::Relu, &["relu"]),
        (Activation::Relu6, &["relu6"]),
        (Activation::LeakyRelu, &["leaky_relu"]),
        (Activation::Elu, &["elu"]),
        (Activation::Selu, &["selu"]),
        (Activation::Gelu, &["gelu"]),
        (Activation::Silu, &["silu"]),
        (Activation::Mish, &["mish"]),
        (Activation::Hardswish, &["hardswish"]),
        (Activation::Softplus, &["softplus"]),
        (Activation::Sigmoid, &["sigmoid"]),
        (Activation::Tanh, &["tanh"]),
        (Activation::Softmax, &["softmax"]),
        (Activation::LogSoftmax, &["log_softmax"]),
    ];
}

impl Activation {
    fn apply(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Activation::Relu => x.relu(),
            Activation::Relu6 => x.relu6(),
            Activation::LeakyRelu => x.leaky_relu(),
            Activation::Elu => x.elu(),
            Activation::Selu => x.selu(),
            Activation::Gelu => x.gelu(),
            Activation::Silu => x.silu(),
            Activation::Mish => x.mish(),
            Activation::Hardswish => x.hardswish(),
            Activation::Softplus => x.softplus(),
            Activation::Sigmoid => x.sigmoid(),
            Activation::Tanh => x.tanh(),
            Activation::Softmax => x.softmax(-1),
            Activation::LogSoftmax => x.log_softmax(-1),
        }
    }
}

impl Layer {
    /// Applies `activation`.
    pub fn activation(activation: Activation) -> Layer {
        Parts::titled(format!("{activation:?}()")).finish_simple(move |given| activation.apply(given.input))
    }

    /// In training, zeroes each element with probability `p` and scales up the others.
    pub fn dropout(p: f64) -> Result<Layer> {
        check_probability(p)?;
        let parts = Parts::titled(format!("Dropout(p={p})"));
        Ok(parts.finish_simple(move |given| given.input.dropout(p, given.is_training)))
    }

    /// Merges every dimension but the first.
    pub fn flatten() -> Layer {
        Parts::titled("Flatten()").finish_simple(|given| given.input.flatten_with(1, -1))
    }

    /// The largest element of each square window.
    pub fn max_pool2d(kernel_size: i64, stride: i64, padding: i64) -> Layer {
        Parts::titled(format!("MaxPool2d(kernel_size={kernel_size}, stride={stride}, padding={padding})"))
            .finish_simple(move |given| given.input.max_pool2d_with(&[kernel_size], &[stride], &[padding], &[1], false))
    }
}
