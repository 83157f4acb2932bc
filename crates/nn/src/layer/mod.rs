//! A layer: named tensors, named inner layers, and a function of its inputs.

mod attention;
mod custom;
mod parts;
mod plain;
mod recurrent;
mod tensors;
mod text;
mod weighted;

use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
pub use custom::{Definition, Running};
use parking_lot::Mutex;
use parts::{Kind, Parts, Slot};
pub use plain::Activation;
use tenon_core::{Result, ensure, error};
use tenon_engine::plan::notice::Switch;
use tenon_engine::{Tensor, trace};

/// A part of a model. Cloning gives another reference to the same layer. It starts in training mode.
#[derive(Clone)]
pub struct Layer(Arc<Inner>);

type Forward = dyn Fn(&Arguments<'_>) -> Result<Vec<Tensor>> + Send + Sync;

struct Inner {
    /// What kind of layer it is, with its settings.
    title: String,
    /// The name and the kind of each of `tensors`, in PyTorch's order.
    labels: Vec<(String, Kind)>,
    /// Moving the layer replaces them. Threads that only read them write to nothing that they share.
    tensors: ArcSwap<Vec<Tensor>>,
    children: Vec<(String, Layer)>,
    /// Whether it does nothing but call its children, so that any error is one of theirs.
    only_chains: bool,
    /// The latest layer to take this one in, and the name that it has there. Only messages use them.
    parent: Mutex<(Weak<Inner>, String)>,
    depth: usize,
    descendants: usize,
    most_inputs: usize,
    forward: Box<Forward>,
    is_training: Switch,
}

/// What a forward pass works with. Indexing by a [`Slot`] gives one of the layer's own tensors.
struct Arguments<'a> {
    input: &'a Tensor,
    others: &'a [Option<Tensor>],
    tensors: &'a [Tensor],
    is_training: bool,
}

impl Arguments<'_> {
    /// An input after the first, counted from 0.
    fn other(&self, index: usize) -> Option<&Tensor> {
        self.others.get(index)?.as_ref()
    }

    fn optional(&self, slot: Option<Slot>) -> Option<&Tensor> {
        slot.map(|slot| &self[slot])
    }
}

impl std::ops::Index<Slot> for Arguments<'_> {
    type Output = Tensor;

    fn index(&self, Slot(index): Slot) -> &Tensor {
        &self.tensors[index]
    }
}

impl Layer {
    /// Runs `layers` one after another. They are called `0`, `1` and so on.
    pub fn sequential(layers: &[Layer]) -> Result<Layer> {
        let names: Vec<String> = (0..layers.len()).map(|position| position.to_string()).collect();
        Layer::named(&Vec::from_iter(names.iter().map(|name| &**name)), layers)
    }

    /// Like [`Layer::sequential`], with a name for each.
    pub fn named(names: &[&str], layers: &[Layer]) -> Result<Layer> {
        let mut parts = Parts::titled("Sequential");
        parts.only_chains = true;
        parts.adopt(names, layers)?;
        let children = parts.children.clone();
        Ok(parts.finish_simple(move |arguments| {
            let step = |x, (name, layer): &(String, Layer)| trace::within(name, || layer.first_output(x));
            children.iter().try_fold(arguments.input.clone(), step)
        }))
    }

    /// The first output for one input.
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.first_output(input.clone())
    }

    fn first_output(&self, input: Tensor) -> Result<Tensor> {
        let first = self.apply(&[Some(input)])?.into_iter().next();
        first.ok_or_else(|| self.locate(error!(Callback, "the forward pass gave no output")))
    }

    /// All the outputs, for a layer that takes or gives several tensors. Inputs after the first may be left out.
    pub fn apply(&self, inputs: &[Option<Tensor>]) -> Result<Vec<Tensor>> {
        let run = || {
            let count = inputs.len();
            let most = self.0.most_inputs;
            ensure!(count <= most, Argument, "the layer takes at most {most} inputs, not {count}");
            let [Some(input), others @ ..] = inputs else { return Err(error!(Argument, "there is no first input")) };
            let tensors = self.0.tensors.load();
            (self.0.forward)(&Arguments { input, others, tensors: &tensors, is_training: self.is_training() })
        };
        run().map_err(|error| if self.0.only_chains { error } else { self.locate(error) })
    }

    /// The inner layer at a dotted `path`, such as `encoder.0`.
    pub fn child(&self, path: &str) -> Result<Layer> {
        path.split('.').try_fold(self.clone(), |layer, name| {
            let found = layer.0.children.iter().find(|(own, _)| own == name).map(|(_, child)| child.clone());
            found.ok_or_else(|| error!(Index, "there is no layer {path:?}: {} has no {name:?}", layer.0.title))
        })
    }

    /// Whether dropout drops, and batch normalization uses and updates the batch's statistics.
    pub fn is_training(&self) -> bool {
        self.0.is_training.get()
    }

    /// Puts this layer and those inside it in training or in evaluation mode.
    pub fn set_training(&self, training: bool) {
        self.0.is_training.set(training);
        self.0.children.iter().for_each(|(_, child)| child.set_training(training));
    }
}

fn check_probability(p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), Argument, "the dropout probability {p} is not in [0, 1]");
    Ok(())
}
