//! The graph.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use parking_lot::Mutex;
use smallvec::SmallVec;
use tenon_core::{DType, Device, Dims};

use super::checkpoint::{self, Claim};
use super::hook::Hooks;
use super::{Keep, Rule};
use crate::Tensor;
use crate::trace::{self, Place};

static NEXT_SEQUENCE: AtomicU64 = AtomicU64::new(0);

/// No node that exists has this sequence number or a greater one.
pub(crate) fn next_sequence() -> u64 {
    NEXT_SEQUENCE.load(Relaxed)
}

/// One result of a node.
#[derive(Clone)]
pub(super) struct Edge {
    pub node: Arc<Node>,
    pub output: usize,
}

/// An input or a result of a node.
#[derive(Default)]
pub(super) struct Slot {
    pub sizes: Dims,
    /// `None` for an input that was absent.
    pub dtype: Option<DType>,
    pub device: Device,
    pub is_differentiable: bool,
    pub kept: Mutex<Kept>,
}

#[derive(Clone, Default)]
pub(super) enum Kept {
    #[default]
    No,
    /// The elements without their history, which would make a cycle, and their storage's version.
    Yes(Tensor, u64),
    /// A checkpoint will compute them again.
    Dropped(Arc<Claim>),
    Freed,
}

impl Slot {
    fn new(tensor: &Tensor, is_differentiable: bool, keep: bool) -> Slot {
        let kept = if keep { checkpoint::keep(tensor) } else { Kept::No };
        Slot {
            sizes: Dims::from_slice(tensor.sizes()),
            dtype: Some(tensor.dtype()),
            device: tensor.device(),
            is_differentiable,
            kept: Mutex::new(kept),
        }
    }
}

/// A recorded call, or a leaf.
pub(super) struct Node {
    pub name: &'static str,
    /// Greater than that of every node that this one has an edge to.
    pub sequence: u64,
    /// For each input that requires a gradient, where it came from.
    pub edges: SmallVec<[Option<Edge>; 2]>,
    pub inputs: SmallVec<[Slot; 2]>,
    pub outputs: SmallVec<[Slot; 1]>,
    pub rule: Rule,
    pub hooks: Hooks,
    /// Whether a backward pass has gone through it.
    pub was_passed: AtomicBool,
    /// The most results of [`value_and_grads`](super::value_and_grads) that lie on one path from here.
    pub rounds: AtomicU8,
    /// The trace contexts that the call was made in, if it was traced.
    pub place: Option<Box<Place>>,
}

impl Node {
    /// A node for `outputs`, which do not point to it yet.
    fn new(
        name: &'static str,
        inputs: &[Option<&Tensor>],
        outputs: &[Tensor],
        constants: u64,
        keep: Keep,
        rule: Rule,
    ) -> Arc<Node> {
        let edges: SmallVec<[Option<Edge>; 2]> = inputs.iter().map(|input| input.and_then(Tensor::edge)).collect();
        let differentiable = edges.iter().flatten().count();
        let input_slot = |(index, input): (usize, &Option<&Tensor>)| {
            let serves_another = differentiable > usize::from(edges[index].is_some());
            input.map_or_else(Slot::default, |input| {
                Slot::new(input, edges[index].is_some(), keep.has_input(index, serves_another))
            })
        };
        let inputs = inputs.iter().enumerate().map(input_slot).collect();
        let outputs = outputs.iter().enumerate().map(|(index, output)| {
            let is_constant = index < 64 && constants >> index & 1 == 1;
            Slot::new(output, output.dtype().is_inexact() && !is_constant, keep.has_output(index))
        });
        let sequence = NEXT_SEQUENCE.fetch_add(1, Relaxed);
        let outputs = outputs.collect();
        let hooks = Hooks::default();
        let place = trace::may_be_on().then(Place::current);
        let rounds = edges.iter().flatten().map(|edge| edge.node.rounds.load(Relaxed)).max().unwrap_or(0).into();
        Arc::new(Node { name, sequence, edges, inputs, outputs, rule, hooks, was_passed: false.into(), rounds, place })
    }

    pub fn leaf(tensor: &Tensor) -> Edge {
        if tensor.history().grad.get().is_none() {
            crate::plan::notice::makes_leaf(tensor.grad_cell());
        }
        Node::single("leaf", &[], tensor, Rule::Leaf(Arc::downgrade(tensor.grad_cell())))
    }

    pub fn is_leaf(&self) -> bool {
        matches!(self.rule, Rule::Leaf(_))
    }

    /// The edge to a new node with one result, which keeps nothing.
    pub fn single(name: &'static str, inputs: &[Option<&Tensor>], output: &Tensor, rule: Rule) -> Edge {
        Edge { node: Node::new(name, inputs, std::slice::from_ref(output), 0, Keep::NOTHING, rule), output: 0 }
    }

    pub fn free_kept(&self) {
        for slot in self.inputs.iter().chain(&self.outputs) {
            let mut kept = slot.kept.lock();
            if !matches!(*kept, Kept::No) {
                // Dropping may run the host's deleter, which must find nothing locked.
                let freed = std::mem::replace(&mut *kept, Kept::Freed);
                drop(kept);
                drop(freed);
            }
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans: SmallVec<[Edge; 4]> = self.edges.drain(..).flatten().collect();
        while let Some(edge) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(edge.node) {
                orphans.extend(node.edges.drain(..).flatten());
            }
        }
    }
}

/// Makes a new node the origin of `outputs`, apart from those that are integers or have a bit in `constants`.
pub(crate) fn record(
    name: &'static str,
    inputs: &[Option<&Tensor>],
    outputs: &[Tensor],
    constants: u64,
    keep: Keep,
    rule: Rule,
) {
    let node = Node::new(name, inputs, outputs, constants, keep, rule);
    for (index, output) in outputs.iter().enumerate() {
        if node.outputs[index].is_differentiable {
            output.set_origin(Some(Edge { node: node.clone(), output: index }));
        }
    }
}
