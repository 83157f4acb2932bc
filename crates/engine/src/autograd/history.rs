//! Where a tensor came from, and how writes change that.
//!
//! A view remembers its root, the tensor that owns the elements. A write to either gives the root a new origin, and
//! its views notice by its epoch and derive theirs again.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;
use parking_lot::Mutex;
use tenon_core::{DType, Result, ensure};

use super::accumulate::GradCell;
use super::node::{Edge, Node};
use super::{Regions, Rule};
use crate::{Tensor, context};

#[derive(Default)]
pub(crate) struct History {
    root: Option<Tensor>,
    has_origin: AtomicBool,
    origin: Mutex<Origin>,
    /// Made when the tensor first becomes a leaf or is given a gradient.
    pub(super) grad: OnceBox<Arc<GradCell>>,
}

#[derive(Clone, Default)]
struct Origin {
    edge: Option<Edge>,
    /// For a root, how often its origin has changed; for a view, its root's count when `edge` was made.
    epoch: u64,
}

impl History {
    /// The history of a new view of `root`, or of a tensor that is nothing's view.
    #[inline(always)]
    pub fn under(root: Option<Tensor>) -> History {
        History { root, has_origin: AtomicBool::new(false), origin: Mutex::default(), grad: OnceBox::new() }
    }

    #[inline]
    pub fn has_root(&self) -> bool {
        self.root.is_some()
    }
}

impl Tensor {
    /// Whether operators on this tensor are recorded so that gradients can reach it.
    #[inline]
    pub fn requires_grad(&self) -> bool {
        let has_origin = |tensor: &Tensor| tensor.history().has_origin.load(Relaxed);
        has_origin(self) || self.history().root.as_ref().is_some_and(has_origin)
    }

    /// Whether no recorded operator made this tensor.
    pub fn is_leaf(&self) -> bool {
        !self.requires_grad() || self.is_marked_leaf()
    }

    /// Makes a leaf require a gradient, or stops it.
    pub fn set_requires_grad(&self, requires_grad: bool) -> Result<()> {
        crate::plan::notice::depends_on_origin(self);
        if requires_grad != self.requires_grad() {
            ensure!(
                self.dtype().is_inexact(),
                DType,
                "{self:?} cannot require a gradient: it is not a float or complex tensor"
            );
            ensure!(self.is_leaf(), Autograd, "{self:?} is the result of a recorded operator: detach it instead");
            self.set_origin(requires_grad.then(|| Node::leaf(self)));
        }
        Ok(())
    }

    /// The root of a new view of this tensor as `dtype`. One that is taken without recording is cut off from its root,
    /// and a gradient cannot follow a write through bits that are read as another kind of number.
    #[inline]
    pub(crate) fn root_of_view(&self, dtype: DType) -> Option<&Tensor> {
        let is_reinterpreted = dtype != self.dtype() && dtype.to_real() != self.dtype().to_real();
        let is_cut_off = is_reinterpreted || self.requires_grad() && !context::is_grad_enabled();
        (!is_cut_off).then(|| self.root())
    }

    fn is_marked_leaf(&self) -> bool {
        let history = self.history();
        history.has_origin.load(Relaxed) && history.origin.lock().edge.as_ref().is_some_and(|edge| edge.node.is_leaf())
    }

    #[inline]
    pub(crate) fn root(&self) -> &Tensor {
        self.history().root.as_ref().filter(|_| !self.is_marked_leaf()).unwrap_or(self)
    }

    pub(super) fn set_origin(&self, edge: Option<Edge>) {
        let is_leaf = edge.as_ref().is_some_and(|edge| edge.node.is_leaf());
        let root = self.history().root.as_ref().filter(|_| !is_leaf && !self.is_marked_leaf());
        let root_epoch = root.map(|root| root.history().origin.lock().epoch);
        let mut origin = self.history().origin.lock();
        self.history().has_origin.store(edge.is_some(), Relaxed);
        let epoch = root_epoch.unwrap_or(origin.epoch + 1);
        let replaced = std::mem::replace(&mut *origin, Origin { edge, epoch });
        // Dropping a graph may run the host's deleter, which must find nothing locked.
        drop(origin);
        drop(replaced);
    }

    /// Where a gradient of this tensor goes.
    pub(super) fn edge(&self) -> Option<Edge> {
        if !self.requires_grad() {
            return None;
        }
        let own = self.history().origin.lock().clone();
        let root = self.root();
        if root.is_same(self)
            || !root.requires_grad()
            || own.edge.is_some() && root.history().origin.lock().epoch == own.epoch
        {
            return own.edge;
        }
        let regions = Regions::new(root, self.layout(), self.dtype());
        let rule = Rule::Each(Box::new(move |step, _| regions.view_gradient(step.grad)));
        let edge = Node::single("view", &[Some(root)], self, rule);
        self.set_origin(Some(edge.clone()));
        Some(edge)
    }
}

/// The record of a write, which takes effect once the elements have been written.
pub(crate) struct Write<'a> {
    root: &'a Tensor,
    edge: Edge,
}

impl<'a> Write<'a> {
    /// Refuses a `target` that no recorded write may change.
    pub fn check(target: &Tensor) -> Result<()> {
        ensure!(
            !target.root().is_marked_leaf(),
            Autograd,
            "{target:?} is a leaf that requires a gradient, or a view of one: write to it with gradients switched off"
        );
        Ok(())
    }

    pub fn new(name: &'static str, target: &'a Tensor, value: &Tensor) -> Result<Self> {
        Write::check(target)?;
        let root = target.root();
        let edge = if root.is_same(target) {
            Node::single(name, &[Some(value)], root, Rule::Each(Box::new(|step, _| Ok(step.grad.clone()))))
        } else {
            let regions = Regions::new(root, target.layout(), target.dtype());
            let rule = Rule::All(Box::new(move |step| regions.write_gradients(step.grad)));
            Node::single(name, &[Some(root), Some(value)], root, rule)
        };
        Ok(Write { root, edge })
    }

    pub fn commit(self) {
        let was_retaining = self.root.stop_retaining();
        self.root.set_origin(Some(self.edge));
        if was_retaining {
            self.root.retain_grad().expect("it has just been given an origin");
        }
    }
}
