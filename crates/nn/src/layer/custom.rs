//! Layers that users define.

use std::collections::HashSet;

use tenon_core::{Result, ensure, error};
use tenon_engine::Tensor;

use super::parts::check_name;
use super::{Kind, Layer, Parts};

/// What a [custom](Layer::custom) layer is made of.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// What it is printed as.
    pub title: &'a str,
    /// Leaves, which come to require a gradient.
    pub parameters: &'a [(&'a str, Tensor)],
    /// Tensors that are saved and moved with the layer, but not trained.
    pub buffers: &'a [(&'a str, Tensor)],
    /// The layers that its forward pass calls.
    pub children: &'a [(&'a str, Layer)],
}

/// What the forward pass of a custom layer is given.
#[non_exhaustive]
pub struct Running<'a> {
    /// There is at least one.
    pub inputs: &'a [Tensor],
    /// The layer's own, in the order of their definition. They are others once the layer has been moved or cast.
    pub parameters: &'a [Tensor],
    /// Likewise.
    pub buffers: &'a [Tensor],
    /// As [`Layer::is_training`].
    pub is_training: bool,
}

impl Layer {
    /// A layer with a `forward` pass of the caller's. It is trained, printed, saved and moved as any other is.
    pub fn custom(
        Definition { title, parameters, buffers, children }: Definition<'_>,
        forward: impl Fn(Running<'_>) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Result<Layer> {
        let mut parts = Parts::titled(title);
        let (names, layers): (Vec<_>, Vec<_>) = children.iter().cloned().unzip();
        parts.adopt(&names, &layers)?;
        let mut taken = HashSet::<&str>::from_iter(names);
        for (name, _) in parameters.iter().chain(buffers) {
            check_name(name)?;
            ensure!(taken.insert(name), Argument, "two parts of {title} are called {name:?}");
        }
        for (name, tensor) in parameters {
            ensure!(tensor.dtype().is_inexact(), DType, "the parameter {name:?} cannot be {tensor:?}");
            ensure!(tensor.is_leaf(), Autograd, "the parameter {name:?} is the result of a recorded operator");
        }
        for (name, tensor) in parameters {
            parts.parameter(name, tensor.clone())?;
        }
        for (name, tensor) in buffers {
            parts.add(name, tensor.clone(), Kind::Statistic);
        }
        let parameter_count = parameters.len();
        Ok(parts.finish(usize::MAX, move |arguments| {
            let others = arguments.others.iter().cloned().collect::<Option<Vec<_>>>();
            let mut inputs = others.ok_or_else(|| error!(Argument, "a custom layer takes no absent input"))?;
            inputs.insert(0, arguments.input.clone());
            let (parameters, buffers) = arguments.tensors.split_at(parameter_count);
            forward(Running { inputs: &inputs, parameters, buffers, is_training: arguments.is_training })
        }))
    }
}
