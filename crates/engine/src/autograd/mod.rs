//! Reverse-mode differentiation.
//!
//! Each recorded call is a node with an edge to where each of its inputs came from. Gradient rules are written in
//! ordinary operators, so a pass that records can itself be differentiated. Nothing recurses over the graph.

mod accumulate;
mod checkpoint;
mod custom;
mod frontier;
mod functional;
mod gradcheck;
mod history;
mod hook;
mod node;
mod pass;
mod region;
mod rule;
mod variable;

pub use accumulate::backward;
pub(crate) use accumulate::{GradCell, add_gradient, store_gradient};
pub use checkpoint::checkpoint;
pub(crate) use checkpoint::{Innermost, is_in_checkpoint, outside_checkpoints};
pub use custom::{Saved, custom, no_gradient};
pub(crate) use frontier::{frontier, grad_above};
pub use functional::{hessian, hvp, jacobian, jvp, vjp};
pub use gradcheck::{Tolerance, gradcheck};
pub(crate) use history::{History, Write};
pub use hook::HookId;
pub(crate) use node::{next_sequence, record};
pub use pass::{Graph, grad};
pub(crate) use region::Regions;
pub(crate) use rule::{Backward, Keep, Rule};
pub use variable::value_and_grads;

use crate::{Result, Tensor};

/// A function from tensors to tensors.
pub trait Function: Fn(&[Tensor]) -> Result<Vec<Tensor>> {}

impl<F: Fn(&[Tensor]) -> Result<Vec<Tensor>>> Function for F {}
