//! What an operator's gradient rule is given.

use std::ops::BitOr;
use std::sync::{Arc, Weak};

use tenon_core::{DType, Result, bail, ensure};

use super::accumulate::GradCell;
use super::node::{Edge, Kept, Node, Slot};
use crate::dispatch::placement;
use crate::{Options, Tensor, context};

type EachRule = dyn Fn(&Backward<'_>, usize) -> Result<Tensor> + Send + Sync;
type AllRule = dyn Fn(&Backward<'_>) -> Result<Vec<Option<Tensor>>> + Send + Sync;

/// How the gradients of a call's inputs follow from those of its results.
pub(crate) enum Rule {
    Each(Box<EachRule>),
    All(Box<AllRule>),
    /// There are no inputs. A strong reference would make a cycle of a gradient that has a history.
    Leaf(Weak<GradCell>),
}

/// The tensors that a rule needs, which stay in memory until it has run. Combine them with `|`.
#[derive(Clone, Copy)]
pub(crate) struct Keep {
    inputs: u32,
    outputs: u32,
    others: bool,
}

impl Keep {
    pub const NOTHING: Keep = Keep { inputs: 0, outputs: 0, others: false };
    pub const INPUTS: Keep = Keep { inputs: u32::MAX, ..Keep::NOTHING };
    pub const OUTPUTS: Keep = Keep { outputs: u32::MAX, ..Keep::NOTHING };
    /// For a product: each input, if some other input needs a gradient.
    pub const OTHERS: Keep = Keep { others: true, ..Keep::NOTHING };

    pub const fn input(index: usize) -> Keep {
        Keep { inputs: 1 << index, ..Keep::NOTHING }
    }

    /// The input at `index`, and all after it.
    pub const fn inputs_from(index: usize) -> Keep {
        Keep { inputs: u32::MAX << index, ..Keep::NOTHING }
    }

    pub const fn output(index: usize) -> Keep {
        Keep { outputs: 1 << index, ..Keep::NOTHING }
    }

    pub(super) fn has_input(self, index: usize, serves_another: bool) -> bool {
        self.inputs >> index.min(31) & 1 == 1 || self.others && serves_another
    }

    pub(super) fn has_output(self, index: usize) -> bool {
        self.outputs >> index.min(31) & 1 == 1
    }
}

impl BitOr for Keep {
    type Output = Keep;

    fn bitor(self, other: Keep) -> Keep {
        let (inputs, outputs) = (self.inputs | other.inputs, self.outputs | other.outputs);
        Keep { inputs, outputs, others: self.others || other.others }
    }
}

/// One step of a backward pass. For complex tensors a rule multiplies by the conjugate of the derivative.
pub(crate) struct Backward<'a> {
    /// The gradient of the first result; zeros if only other results were used.
    pub grad: &'a Tensor,
    pub(super) grads: &'a [Option<Tensor>],
    pub(super) needed: &'a [bool],
    pub(super) node: &'a Arc<Node>,
}

impl Backward<'_> {
    /// The gradient of a result, if it was used.
    pub fn grad_of(&self, result: usize) -> Option<&Tensor> {
        self.grads[result].as_ref()
    }

    /// The gradient of each result, with zeros for those that were not used.
    pub fn all_grads(&self) -> Result<Vec<Tensor>> {
        let grad = |(grad, slot): (&Option<Tensor>, &Slot)| grad.clone().map_or_else(|| slot.zeros(), Ok);
        self.grads.iter().zip(&self.node.outputs).map(grad).collect()
    }

    /// Whether this pass wants the gradient of an input.
    pub fn needs(&self, input: usize) -> bool {
        self.needed[input]
    }

    /// Whether the gradients will be differentiated in turn. If not, a rule may use a kernel that has no gradient.
    pub fn is_recorded(&self) -> bool {
        context::is_grad_enabled()
    }

    pub fn input_count(&self) -> usize {
        self.node.inputs.len()
    }

    /// The shape of an input, kept or not.
    pub fn sizes(&self, input: usize) -> &[i64] {
        &self.node.inputs[input].sizes
    }

    /// The dtype of an input, kept or not.
    pub fn dtype(&self, input: usize) -> DType {
        self.node.inputs[input].dtype.expect("the input was given")
    }

    /// A kept input.
    pub fn input(&self, index: usize) -> Result<Tensor> {
        self.restore(&self.node.inputs[index], || self.node.edges[index].clone())
    }

    /// The first inputs, which must all be kept: `let [x, min, max] = b.inputs()?`.
    pub fn inputs<const N: usize>(&self) -> Result<[Tensor; N]> {
        let inputs = (0..N).map(|index| self.input(index)).collect::<Result<Vec<_>>>()?;
        Ok(inputs.try_into().expect("there are that many"))
    }

    /// A kept input that the caller may have left out.
    pub fn optional_input(&self, index: usize) -> Result<Option<Tensor>> {
        self.node.inputs[index].dtype.map(|_| self.input(index)).transpose()
    }

    /// A kept result.
    pub fn output(&self, index: usize) -> Result<Tensor> {
        let slot = &self.node.outputs[index];
        self.restore(slot, || slot.is_differentiable.then(|| Edge { node: self.node.clone(), output: index }))
    }

    fn restore(&self, slot: &Slot, origin: impl FnOnce() -> Option<Edge>) -> Result<Tensor> {
        let kept = slot.kept.lock().clone();
        let (tensor, version) = match kept {
            Kept::No => bail!(Internal, "the gradient rule asked for a tensor that it did not keep"),
            Kept::Freed => bail!(Autograd, "an earlier backward pass freed this graph: retain it to use it twice"),
            Kept::Yes(tensor, version) => (tensor, version),
            Kept::Dropped(claim) => claim.recomputed(slot)?,
        };
        let is_intact = tensor.storage().version() == version;
        ensure!(is_intact, Autograd, "the {tensor:?} that its gradient needs has been overwritten");
        if !self.is_recorded() {
            return Ok(tensor);
        }
        let connected = tensor.bare();
        connected.set_origin(origin());
        Ok(connected)
    }
}

impl Slot {
    pub(super) fn zeros(&self) -> Result<Tensor> {
        let options = Options::from(self.dtype.expect("a result is never absent")).with_device(self.device);
        placement::homeless(|| crate::ops::zeros_with(&self.sizes, options))
    }
}
