//! What a body comes to: its programs, where their operands come from, and how tensors are made of their results.

use std::sync::Arc;

use smallvec::SmallVec;
use tenon_core::{DType, Layout, Result, Storage};
use tenon_plan::Stopped;

use super::gradient::Gradient;
use super::record::Holder;
use super::stage::{Given, Stage};
use crate::Tensor;
use crate::autograd;

pub(super) struct Template {
    pub forward: Stage,
    /// One for each of the forward program's given buffers.
    pub slots: Vec<Slot>,
    pub outputs: Vec<Outcome>,
    /// The collected gradients that the body finds. Those that are present follow the arguments, in this order.
    pub found: Vec<(Holder, Option<(DType, Layout)>)>,
    pub left: Vec<Left>,
    pub gradient: Option<Arc<Gradient>>,
}

pub(super) enum Slot {
    Held(Tensor),
    Argument {
        index: usize,
        /// How many bytes the buffer begins before the argument's first element.
        lead: i64,
        /// What its start must be a multiple of.
        granule: i64,
        /// The size of the storage, if the buffer must be all of it.
        whole: Option<usize>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    Slot(usize),
    Result(usize),
}

/// How to make a tensor.
#[derive(Clone)]
pub(super) struct Product {
    pub home: Home,
    pub dtype: DType,
    pub layout: Layout,
    /// Whether it is a view of its slot's tensor, so that gradients follow a write to either.
    pub is_view: bool,
    pub is_number: bool,
}

pub(super) enum Outcome {
    Argument(usize),
    /// The same tensor as an earlier output.
    Earlier(usize),
    /// A tensor that was there before the body ran.
    Held(Tensor),
    Made(Product),
    /// A new tensor that requires a gradient.
    Leaf(Product),
}

/// A collected gradient that the body replaces.
pub(super) struct Left {
    pub holder: Holder,
    pub gradient: Option<Product>,
    /// Whether the body drops what was there without a look, before any kernel can fail.
    pub is_cleared_first: bool,
    /// Whether the body only added to nothing, so that what another thread has added meanwhile must stay.
    pub is_added: bool,
}

/// The operands of one call.
pub(super) struct Binding<'a> {
    pub given: SmallVec<[Given<'a>; 16]>,
    pub results: Vec<Storage>,
}

impl Product {
    pub fn make(&self, binding: &Binding<'_>) -> Result<Tensor> {
        let tensor = match self.home {
            Home::Result(index) => Tensor::over(binding.results[index].clone(), self.layout.clone(), self.dtype),
            Home::Slot(index) => {
                let anchor = binding.given[index].anchor;
                let layout = binding.given[index].placed(self.dtype, &self.layout);
                if self.is_view {
                    anchor.viewed(self.dtype, |own| *own = layout)
                } else {
                    anchor.relaid(self.dtype, layout)
                }
            }
        }?;
        Ok(if self.is_number { tensor.into_number() } else { tensor })
    }
}

impl Template {
    /// The collected gradients that are more arguments, if all are as the body found them.
    pub fn gradients_found(&self, arguments: &[Tensor]) -> Option<Vec<Tensor>> {
        let mut present = Vec::new();
        for (holder, expected) in &self.found {
            match (holder.cell(arguments).lock().clone(), expected) {
                (None, None) => {}
                (Some(gradient), Some((dtype, layout)))
                    if gradient.dtype() == *dtype && gradient.layout() == layout =>
                {
                    present.push(Some(gradient).filter(|gradient| !gradient.requires_grad())?);
                }
                _ => return None,
            }
        }
        Some(present)
    }

    /// `None` if an argument does not lie as the plan needs.
    pub fn bind<'a>(&'a self, arguments: &'a [Tensor], found: &'a [Tensor]) -> Option<Binding<'a>> {
        let given = |slot: &'a Slot| match *slot {
            Slot::Held(ref anchor) => Some(Given { anchor, start: 0 }),
            Slot::Argument { index, lead, granule, whole } => {
                let anchor = arguments.get(index).unwrap_or_else(|| &found[index - arguments.len()]);
                let start = anchor.storage_offset() * anchor.dtype().size() as i64 - lead;
                let is_in_place = whole.is_none_or(|bytes| start == 0 && bytes == anchor.storage().bytes());
                (start >= 0 && start & (granule - 1) == 0 && is_in_place)
                    .then_some(Given { anchor, start: start as usize })
            }
        };
        Some(Binding { given: self.slots.iter().map(given).collect::<Option<_>>()?, results: Vec::new() })
    }

    /// `None` if the operands overlap in a way that the body did not see, and then nothing has been done.
    pub fn replay(&self, arguments: &[Tensor], mut binding: Binding<'_>) -> Result<Option<Vec<Tensor>>> {
        let generators = self.gradient.as_ref().map(|gradient| gradient.generator_states());
        for left in self.left.iter().filter(|left| left.is_cleared_first) {
            autograd::store_gradient(left.holder.cell(arguments), None);
        }
        binding.results = match self.forward.run(&binding.given) {
            Ok(results) => results,
            Err(Stopped::Unfit) => return Ok(None),
            Err(Stopped::Failed(error)) => return Err(error),
        };
        for Left { holder, gradient, is_added, .. } in &self.left {
            match gradient.as_ref().map(|gradient| gradient.make(&binding)).transpose()? {
                Some(gradient) if *is_added => autograd::add_gradient(holder.cell(arguments), gradient)?,
                gradient => autograd::store_gradient(holder.cell(arguments), gradient),
            }
        }
        self.outputs(arguments, &binding, generators.unwrap_or_default()).map(Some)
    }

    /// The outputs, with a node that leads their gradients through the backward program.
    pub fn outputs(
        &self,
        arguments: &[Tensor],
        binding: &Binding<'_>,
        generators: Vec<(u64, u64)>,
    ) -> Result<Vec<Tensor>> {
        let mut outputs: Vec<Tensor> = Vec::with_capacity(self.outputs.len());
        for outcome in &self.outputs {
            outputs.push(match outcome {
                Outcome::Argument(index) => arguments[*index].clone(),
                Outcome::Earlier(index) => outputs[*index].clone(),
                Outcome::Held(tensor) => tensor.clone(),
                Outcome::Made(product) => product.make(binding)?,
                Outcome::Leaf(product) => {
                    let leaf = product.make(binding)?;
                    leaf.set_requires_grad(true).map(|()| leaf)?
                }
            });
        }
        if let Some(gradient) = &self.gradient {
            gradient.attach(arguments, binding, &outputs, generators)?;
        }
        Ok(outputs)
    }
}
