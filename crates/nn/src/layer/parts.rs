//! Putting a layer together.

use std::collections::HashSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tenon_core::{DType, Result, ensure};
use tenon_engine::plan::notice::Switch;
use tenon_engine::{Options, Tensor, ops};

use super::{Arguments, Inner, Layer};

const DEEPEST: usize = 64;
const MOST_LAYERS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Parameter,
    Statistic,
    /// A statistic that no output depends on. Old checkpoints lack it, and averaged ones have it as a float.
    Counter,
}

/// The place of a tensor among its layer's own.
#[derive(Clone, Copy)]
pub(super) struct Slot(pub usize);

#[derive(Default)]
pub(super) struct Parts {
    title: String,
    pub options: Options,
    labels: Vec<(String, Kind)>,
    tensors: Vec<Tensor>,
    pub children: Vec<(String, Layer)>,
    pub only_chains: bool,
    depth: usize,
    descendants: usize,
}

pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(!name.is_empty() && !name.contains('.'), Argument, "the name {name:?} is empty or has a dot in it");
    Ok(())
}

impl Parts {
    pub fn titled(title: impl Into<String>) -> Parts {
        Parts { title: title.into(), ..Parts::default() }
    }

    pub fn new(title: String, options: impl Into<Options>) -> Parts {
        Parts { options: options.into().with_requires_grad(false), ..Parts::titled(title) }
    }

    pub fn add(&mut self, name: &str, tensor: Tensor, kind: Kind) -> Slot {
        self.labels.push((name.to_owned(), kind));
        self.tensors.push(tensor);
        Slot(self.tensors.len() - 1)
    }

    pub fn parameter(&mut self, name: &str, tensor: Tensor) -> Result<Slot> {
        tensor.set_requires_grad(true)?;
        Ok(self.add(name, tensor, Kind::Parameter))
    }

    pub fn constant(&mut self, name: &str, sizes: &[i64], value: f64) -> Result<Slot> {
        self.parameter(name, ops::full_with(sizes, value, self.options)?)
    }

    /// A parameter drawn from ±1/√`fan`.
    pub fn uniform(&mut self, name: &str, sizes: &[i64], fan: f64) -> Result<Slot> {
        let tensor = ops::empty_with(sizes, self.options, None)?;
        let bound = if fan > 0.0 { fan.sqrt().recip() } else { 0.0 };
        ensure!(tensor.dtype().is_inexact(), DType, "a parameter cannot be {}", tensor.dtype());
        tensor.uniform_with_(-bound, bound, None)?;
        self.parameter(name, tensor)
    }

    pub fn counter(&mut self, name: &str) -> Result<Slot> {
        let tensor = ops::zeros_with(&[], self.options.with_dtype(DType::I64))?;
        Ok(self.add(name, tensor, Kind::Counter))
    }

    /// Takes in the inner layers.
    pub fn adopt(&mut self, names: &[&str], layers: &[Layer]) -> Result<()> {
        ensure!(names.len() == layers.len(), Argument, "{} names do not fit {} layers", names.len(), layers.len());
        let mut seen = HashSet::new();
        for (&name, layer) in names.iter().zip(layers) {
            check_name(name)?;
            ensure!(seen.insert(name), Argument, "two layers are called {name:?}");
            self.depth = self.depth.max(layer.0.depth + 1);
            self.descendants += layer.0.descendants + 1;
            self.children.push((name.to_owned(), layer.clone()));
        }
        ensure!(self.depth <= DEEPEST, Limit, "over the limit of {DEEPEST} nested layers");
        ensure!(self.descendants <= MOST_LAYERS, Limit, "over the limit of {MOST_LAYERS} layers in a model");
        Ok(())
    }

    pub fn finish(
        self,
        most_inputs: usize,
        forward: impl Fn(&Arguments<'_>) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Layer {
        let inner = Arc::new(Inner {
            title: self.title,
            labels: self.labels,
            tensors: ArcSwap::from_pointee(self.tensors),
            children: self.children,
            only_chains: self.only_chains,
            parent: Mutex::default(),
            depth: self.depth,
            descendants: self.descendants,
            most_inputs,
            forward: Box::new(forward),
            is_training: Switch::new(true),
        });
        for (name, child) in &inner.children {
            *child.0.parent.lock() = (Arc::downgrade(&inner), name.clone());
        }
        Layer(inner)
    }

    /// A layer with one input and one output.
    pub fn finish_simple(self, forward: impl Fn(&Arguments<'_>) -> Result<Tensor> + Send + Sync + 'static) -> Layer {
        self.finish(1, move |arguments| Ok(vec![forward(arguments)?]))
    }
}
