//! The tensors of a layer and of those inside it: listing, saving, loading and moving them.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use tenon_core::{DType, Device, Result, ensure};
use tenon_engine::context::no_grad;
use tenon_engine::{Tensor, host};
use tenon_io::TensorMap;

use super::{Kind, Layer};
use crate::state::{self, Leftovers};

impl Layer {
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
        state::load(&self.tensors(|_| true), &self.with_counters(map, prefix)?, prefix)
    }

    /// Like [`Layer::load`], but it loads what both have, and tells what is left. A misshapen tensor is still an error.
    pub fn load_partly(&self, map: &TensorMap, prefix: &str) -> Result<Leftovers> {
        state::load_partly(&self.tensors(|_| true), &self.with_counters(map, prefix)?, prefix)
    }

    /// `map` with each count of batches as an i64 of rank 0: its own, or else the layer's.
    fn with_counters(&self, map: &TensorMap, prefix: &str) -> Result<TensorMap> {
        let mut map = map.clone();
        for (name, own) in self.tensors(|kind| kind == Kind::Counter).iter() {
            let name = format!("{prefix}{name}");
            let count = map.get(&name).unwrap_or(own);
            if count.numel() == 1 {
                let count = count.detach()?.reshape(&[])?.to_dtype(DType::I64)?;
                map.insert(name, count);
            }
        }
        Ok(map)
    }

    /// Moves the parameters, their gradients and the buffers to `device`: all of them, or none.
    ///
    /// Those that move are new tensors, so an optimizer that was made before refuses to step.
    pub fn move_to(&self, device: Device) -> Result<()> {
        self.replace_tensors(&|tensor| tensor.to_device(device))
    }

    /// Like [`Layer::move_to`], to a float `dtype`. Tensors that are not floats stay as they are.
    pub fn cast(&self, dtype: DType) -> Result<()> {
        ensure!(dtype.is_float(), DType, "a layer can be cast to a float dtype, not to {dtype}");
        self.replace_tensors(&|tensor| tensor.to_dtype(if tensor.dtype().is_float() { dtype } else { tensor.dtype() }))
    }

    fn replace_tensors(&self, convert: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<()> {
        // A tensor that two layers share is converted once, and so stays shared.
        let mut replacements = HashMap::new();
        let originals = self.tensors(|_| true);
        for (name, old) in originals.iter() {
            if let Entry::Vacant(place) = replacements.entry(host::identity(old)) {
                let new = no_grad(|| converted(old, convert)).map_err(|error| error.about(format_args!("{name:?}")))?;
                place.insert(new);
            }
        }
        let replacement = |old: &Tensor| replacements.get(&host::identity(old)).unwrap_or(old).clone();
        self.visit("", &mut |_, layer| {
            layer.0.tensors.store(Arc::new(layer.0.tensors.load().iter().map(replacement).collect()));
        });
        originals.iter().filter(|(_, old)| !replacement(old).is_same(old)).for_each(|(_, old)| host::supersede(old));
        Ok(())
    }

    fn tensors(&self, is_wanted: fn(Kind) -> bool) -> TensorMap {
        let mut map = TensorMap::new();
        self.visit("", &mut |prefix, layer| {
            for ((name, kind), tensor) in layer.0.labels.iter().zip(layer.0.tensors.load().iter()) {
                if is_wanted(*kind) {
                    map.insert(format!("{prefix}{name}"), tensor.clone());
                }
            }
        });
        map
    }

    /// Shows `visitor` this layer and then those inside it, each with the prefix of its tensors' names.
    fn visit(&self, prefix: &str, visitor: &mut dyn FnMut(&str, &Layer)) {
        visitor(prefix, self);
        for (name, child) in &self.0.children {
            child.visit(&format!("{prefix}{name}."), visitor);
        }
    }
}

/// A leaf like `old`, with its gradient. It is `old` itself if `convert` changes nothing.
fn converted(old: &Tensor, convert: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let new = convert(old)?;
    if new.options() == old.options() {
        return Ok(old.clone());
    }
    new.set_requires_grad(old.requires_grad())?;
    new.set_grad(old.grad().map(|grad| convert(&grad)).transpose()?.as_ref())?;
    Ok(new)
}
