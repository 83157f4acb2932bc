//! Reverse-mode differentiation.
//!
//! Each recorded call is a node with an edge to where each of its inputs came from. Gradient rules are written in
//! ordinary operators, so a pass that records can itself be differentiated. Nothing recurses over the graph.

mod history;
mod node;
mod pass;
mod region;
mod rule;

pub(crate) use history::{History, Write};
pub(crate) use node::record;
pub use pass::{Graph, grad};
pub(crate) use region::Regions;
pub(crate) use rule::{Backward, Keep, Rule};
