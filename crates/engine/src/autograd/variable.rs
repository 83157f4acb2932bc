//! The two halves of a `grad` that takes a function, for a language that calls the function itself.
//!
//! Such a gradient is recorded if something may differentiate it in turn. In `x = x - grad(loss, x)`, where `loss` uses
//! parameters, nothing tells whether that will happen, and each `x` would hold the graphs of all rounds before it. So
//! only the first rounds are recorded, and a pass that reaches a later one is refused.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tenon_core::{Result, bail};

use super::functional::{dense_grad, variable};
use super::node::{Edge, Node};
use super::{Graph, Keep, Rule, record};
use crate::{Tensor, context};

/// How many gradients are recorded, each computed from the one before.
const MOST_ROUNDS: u8 = 16;

/// The origins of the variables that have yet to be differentiated for.
static OPEN: Mutex<Vec<Weak<Node>>> = Mutex::new(Vec::new());

impl Tensor {
    /// The same elements as a tensor that requires a gradient, in any mode, for [`value_and_grads`] to differentiate
    /// for. It stays connected to whatever this one came from.
    pub fn variable(&self) -> Result<Tensor> {
        let variable = context::enable_grad(|| {
            context::set_inference_mode(false);
            variable(self, Graph::Create)
        })?;
        let origin = variable.edge();
        let mut open = OPEN.lock();
        open.retain(|node| node.strong_count() > 0);
        open.extend(origin.map(|edge| Arc::downgrade(&edge.node)));
        Ok(variable)
    }
}

/// `value`, which is one real number, and its gradient at each of `variables`, which [`Tensor::variable`] made.
///
/// Both are plain if recording is off, or if `value` depends on nothing else that requires a gradient. Otherwise they
/// can be differentiated: always for a variable that is still to be differentiated for, and by other passes through
/// the first 16 gradients that were each computed from the one before.
pub fn value_and_grads(value: &Tensor, variables: &[Tensor]) -> Result<(Tensor, Vec<Tensor>)> {
    let own: Vec<Edge> = variables.iter().filter_map(Tensor::edge).collect();
    let enclosing = close(&own);
    let grads = |graph| dense_grad(std::slice::from_ref(value), &[], variables, graph);
    let Some(origin) = value.edge().filter(|_| context::is_grad_enabled()) else {
        return Ok((value.detach()?, grads(Graph::Free)?));
    };
    if reaches(&origin, &enclosing) {
        return Ok((value.clone(), grads(Graph::Create)?));
    }
    let rounds = origin.node.rounds.load(Relaxed);
    if rounds == 0 && value.depends_only_on(variables) {
        return Ok((value.detach()?, grads(Graph::Free)?));
    }
    let grads = if rounds < MOST_ROUNDS {
        grads(Graph::Create)?.iter().map(|grad| counted(grad, rounds + 1)).collect()
    } else {
        unrecorded(&grads(Graph::Retain)?, &sources(&origin, &own, value))
    };
    Ok((value.clone(), grads))
}

/// Takes `own` out of the open variables, and gives the sequence numbers of the others.
fn close(own: &[Edge]) -> HashSet<u64> {
    let own: HashSet<*const Node> = own.iter().map(|edge| Arc::as_ptr(&edge.node)).collect();
    let mut open = OPEN.lock();
    open.retain(|node| !own.contains(&node.as_ptr()));
    let others: Vec<Arc<Node>> = open.iter().filter_map(Weak::upgrade).collect();
    // Dropping a graph may run the host's deleter, which must find nothing locked.
    drop(open);
    others.iter().map(|node| node.sequence).collect()
}

/// Each edge that a pass from `start` would meet, if it went through no node older than `earliest`.
fn edges_since(start: &Edge, earliest: u64) -> Vec<&Edge> {
    let mut seen = HashSet::new();
    let mut pending = vec![start];
    let mut met = Vec::new();
    while let Some(edge) = pending.pop() {
        met.push(edge);
        if edge.node.sequence >= earliest && seen.insert(edge.node.sequence) {
            pending.extend(edge.node.edges.iter().flatten());
        }
    }
    met
}

fn reaches(start: &Edge, sequences: &HashSet<u64>) -> bool {
    let Some(&earliest) = sequences.iter().min() else { return false };
    edges_since(start, earliest).iter().any(|edge| sequences.contains(&edge.node.sequence))
}

/// A stand-in, with the elements of `model`, for each tensor from before the variables that the function used.
fn sources(origin: &Edge, own: &[Edge], model: &Tensor) -> Vec<Tensor> {
    let earliest = own.iter().map(|edge| edge.node.sequence).min().unwrap_or(u64::MAX);
    let is_source = |edge: &&Edge| edge.node.sequence < earliest || edge.node.is_leaf();
    let stand_in = |edge: &Edge| {
        let tensor = model.bare();
        tensor.set_origin(Some(edge.clone()));
        tensor
    };
    edges_since(origin, earliest).into_iter().filter(is_source).map(stand_in).collect()
}

fn counted(grad: &Tensor, rounds: u8) -> Tensor {
    let counted = grad.bare();
    if grad.requires_grad() {
        let edge = Node::single("grad", &[Some(grad)], grad, Rule::Each(Box::new(|step, _| Ok(step.grad.clone()))));
        edge.node.rounds.store(rounds, Relaxed);
        counted.set_origin(Some(edge));
    }
    counted
}

/// `grads` with an origin that keeps nothing, and fails any pass on its way to one of `sources`.
fn unrecorded(grads: &[Tensor], sources: &[Tensor]) -> Vec<Tensor> {
    let refuse = Rule::All(Box::new(|_| {
        bail!(
            Limit,
            "over the limit of {MOST_ROUNDS} recorded gradients that each come from the one before: detach the result, \
             or differentiate the whole loop with an enclosing grad"
        )
    }));
    let grads: Vec<Tensor> = grads.iter().map(Tensor::bare).collect();
    record("grad", &Vec::from_iter(sources.iter().map(Some)), &grads, 0, Keep::NOTHING, refuse);
    grads
}
