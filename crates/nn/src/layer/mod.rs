//! A layer: named tensors, named inner layers, and a function of its inputs.

mod attention;
mod plain;
mod recurrent;
mod weighted;

use std::sync::Arc;

pub use plain::Activation;
use tenon_core::{DType, Result, ensure, error};
use tenon_engine::plan::notice::Switch;
use tenon_engine::{Options, Tensor, ops, trace};
use tenon_io::TensorMap;

use crate::state;

const DEEPEST: usize = 64;
const MOST_LAYERS: usize = 1 << 20;

/// A part of a model. Cloning gives another reference to the same layer. It starts in training mode.
#[derive(Clone)]
pub struct Layer(Arc<Inner>);

type Forward = dyn Fn(&Arguments<'_>) -> Result<Vec<Tensor>> + Send + Sync;

struct Inner {
    parts: Parts,
    most_inputs: usize,
    forward: Box<Forward>,
    is_training: Switch,
}

/// What a layer is made of.
#[derive(Default)]
struct Parts {
    options: Options,
    /// In PyTorch's order.
    tensors: Vec<(String, Tensor, Kind)>,
    children: Vec<(String, Layer)>,
    depth: usize,
    descendants: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Parameter,
    Statistic,
    /// A statistic that no output depends on. Old checkpoints lack it, and averaged ones have it as a float.
    Counter,
}

struct Arguments<'a> {
    input: &'a Tensor,
    others: &'a [Option<Tensor>],
    is_training: bool,
}

impl Arguments<'_> {
    /// An input after the first, counted from 0.
    fn other(&self, index: usize) -> Option<&Tensor> {
        self.others.get(index)?.as_ref()
    }
}

impl Parts {
    fn new(options: impl Into<Options>) -> Parts {
        Parts { options: options.into().with_requires_grad(false), ..Parts::default() }
    }

    fn parameter(&mut self, name: &str, tensor: Tensor) -> Result<Tensor> {
        tensor.set_requires_grad(true)?;
        self.tensors.push((name.to_owned(), tensor.clone(), Kind::Parameter));
        Ok(tensor)
    }

    fn constant(&mut self, name: &str, sizes: &[i64], value: f64) -> Result<Tensor> {
        self.parameter(name, ops::full_with(sizes, value, self.options)?)
    }

    /// A parameter drawn from ±1/√`fan`.
    fn uniform(&mut self, name: &str, sizes: &[i64], fan: f64) -> Result<Tensor> {
        let tensor = ops::empty_with(sizes, self.options, None)?;
        let bound = if fan > 0.0 { fan.sqrt().recip() } else { 0.0 };
        ensure!(tensor.dtype().is_inexact(), DType, "a parameter cannot be {}", tensor.dtype());
        tensor.uniform_with_(-bound, bound, None)?;
        self.parameter(name, tensor)
    }

    fn buffer(&mut self, name: &str, tensor: Tensor) -> Tensor {
        self.tensors.push((name.to_owned(), tensor.clone(), Kind::Statistic));
        tensor
    }

    fn counter(&mut self, name: &str) -> Result<Tensor> {
        let tensor = ops::zeros_with(&[], self.options.with_dtype(DType::I64))?;
        self.tensors.push((name.to_owned(), tensor.clone(), Kind::Counter));
        Ok(tensor)
    }

    fn finish(
        self,
        most_inputs: usize,
        forward: impl Fn(&Arguments<'_>) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Layer {
        Layer(Arc::new(Inner { parts: self, most_inputs, forward: Box::new(forward), is_training: Switch::new(true) }))
    }

    /// A layer with one input and one output.
    fn finish_simple(self, forward: impl Fn(&Tensor, bool) -> Result<Tensor> + Send + Sync + 'static) -> Layer {
        self.finish(1, move |arguments| Ok(vec![forward(arguments.input, arguments.is_training)?]))
    }
}

impl Layer {
    /// Runs `layers` one after another. They are called `0`, `1` and so on.
    pub fn sequential(layers: &[Layer]) -> Result<Layer> {
        let names: Vec<String> = (0..layers.len()).map(|position| position.to_string()).collect();
        Layer::named(&Vec::from_iter(names.iter().map(|name| &**name)), layers)
    }

    /// Like [`Layer::sequential`], with a name for each. It also serves to gather the layers of a model with a forward
    /// pass of its own, for training, saving and loading.
    pub fn named(names: &[&str], layers: &[Layer]) -> Result<Layer> {
        ensure!(names.len() == layers.len(), Argument, "{} names do not fit {} layers", names.len(), layers.len());
        let mut parts = Parts::default();
        let mut seen = std::collections::HashSet::new();
        for (&name, layer) in names.iter().zip(layers) {
            ensure!(!name.is_empty() && !name.contains('.'), Argument, "the name {name:?} is empty or has a dot in it");
            ensure!(seen.insert(name), Argument, "two layers are called {name:?}");
            parts.depth = parts.depth.max(layer.0.parts.depth + 1);
            parts.descendants += layer.0.parts.descendants + 1;
            parts.children.push((name.to_owned(), layer.clone()));
        }
        ensure!(parts.depth <= DEEPEST, Limit, "over the limit of {DEEPEST} nested layers");
        ensure!(parts.descendants <= MOST_LAYERS, Limit, "over the limit of {MOST_LAYERS} layers in a model");
        let children = parts.children.clone();
        Ok(parts.finish_simple(move |input, _| {
            children.iter().try_fold(input.clone(), |x, (name, layer)| trace::within(name, || layer.forward(&x)))
        }))
    }

    /// The first output for one input.
    pub fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Ok(self.apply(&[Some(input.clone())])?.swap_remove(0))
    }

    /// All the outputs, for a layer that takes or gives several tensors. Inputs after the first may be left out.
    pub fn apply(&self, inputs: &[Option<Tensor>]) -> Result<Vec<Tensor>> {
        let count = inputs.len();
        let most = self.0.most_inputs;
        ensure!(count <= most, Argument, "the layer takes at most {most} inputs, not {count}");
        let input =
            inputs.first().and_then(Option::as_ref).ok_or_else(|| error!(Argument, "there is no first input"))?;
        (self.0.forward)(&Arguments { input, others: &inputs[1..], is_training: self.is_training() })
    }

    /// Whether dropout drops, and batch normalization uses and updates the batch's statistics.
    pub fn is_training(&self) -> bool {
        self.0.is_training.get()
    }

    /// Puts this layer and those inside it in training or in evaluation mode.
    pub fn set_training(&self, training: bool) {
        self.0.is_training.set(training);
        self.0.parts.children.iter().for_each(|(_, child)| child.set_training(training));
    }

    /// The tensors that are trained, under dotted names.
    pub fn parameters(&self) -> TensorMap {
        self.tensors(|kind| kind == Kind::Parameter)
    }

    /// The running statistics, under dotted names.
    pub fn buffers(&self) -> TensorMap {
        self.tensors(|kind| kind != Kind::Parameter)
    }

    /// Adds copies of the parameters and running statistics to `map`, with `prefix` before their names.
    pub fn save(&self, map: &mut TensorMap, prefix: &str) -> Result<()> {
        state::save(&self.tensors(|_| true), map, prefix)
    }

    /// Takes the values of the tensors of `map` whose names begin with `prefix`.
    ///
    /// One that is missing, unexpected or misshapen is named, and then nothing is loaded. Only batch normalization's
    /// count of batches may be missing.
    pub fn load(&self, map: &TensorMap, prefix: &str) -> Result<()> {
        let mut map = map.clone();
        for (name, own) in self.tensors(|kind| kind == Kind::Counter).iter() {
            let name = format!("{prefix}{name}");
            let count = map.get(&name).unwrap_or(own);
            if count.numel() == 1 {
                let count = count.detach()?.reshape(&[])?.to_dtype(DType::I64)?;
                map.insert(name, count);
            }
        }
        state::load(&self.tensors(|_| true), &map, prefix)
    }

    fn tensors(&self, is_wanted: fn(Kind) -> bool) -> TensorMap {
        let mut map = TensorMap::new();
        self.collect("", is_wanted, &mut map);
        map
    }

    fn collect(&self, prefix: &str, is_wanted: fn(Kind) -> bool, map: &mut TensorMap) {
        for (name, tensor, _) in self.0.parts.tensors.iter().filter(|&&(.., kind)| is_wanted(kind)) {
            map.insert(format!("{prefix}{name}"), tensor.clone());
        }
        for (name, child) in &self.0.parts.children {
            child.collect(&format!("{prefix}{name}."), is_wanted, map);
        }
    }
}

fn check_probability(p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), Argument, "the dropout probability {p} is not in [0, 1]");
    Ok(())
}
