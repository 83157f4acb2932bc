//! Functions that see a tensor's gradient as a backward pass reaches it.

use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tenon_core::{Result, ensure, error};

use crate::Tensor;
use crate::plan::notice;

static NEXT_ID: AtomicI64 = AtomicI64::new(1);
/// That of the hook behind [`Tensor::retain_grad`], which runs after all others.
const RETAINING: HookId = HookId(i64::MAX);

/// What [`Tensor::remove_hook`] knows a hook by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookId(#[doc(hidden)] pub i64);

type Body = dyn Fn(&Tensor) -> Result<Option<Tensor>> + Send + Sync;

#[derive(Clone)]
struct Hook {
    id: HookId,
    output: usize,
    body: Arc<Body>,
}

/// The hooks on a node's results, oldest first.
#[derive(Default)]
pub(super) struct Hooks(Mutex<Vec<Hook>>);

impl Hooks {
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn run(&self, grads: &mut [Option<Tensor>]) -> Result<()> {
        let hooks = self.0.lock().clone();
        for Hook { output, body, .. } in hooks {
            if let Some(old) = &mut grads[output]
                && let Some(new) = body(old)?
            {
                let fits = (new.sizes(), new.dtype()) == (old.sizes(), old.dtype());
                ensure!(fits, Callback, "a hook gave {new:?} in place of the gradient {old:?}");
                let (here, there) = (old.device(), new.device());
                ensure!(here == there, Device, "a hook gave a tensor on {there} in place of a gradient on {here}");
                *old = new;
            }
        }
        Ok(())
    }
}

impl Tensor {
    /// Shows `hook` this tensor's gradient in each backward pass. It may give another in its place.
    pub fn add_hook(&self, hook: impl Fn(&Tensor) -> Result<Option<Tensor>> + Send + Sync + 'static) -> Result<HookId> {
        let id = HookId(NEXT_ID.fetch_add(1, Relaxed));
        self.attach(id, Arc::new(hook)).map(|()| id)
    }

    fn attach(&self, id: HookId, body: Arc<Body>) -> Result<()> {
        let edge = self.edge().ok_or_else(|| error!(Autograd, "{self:?} does not require a gradient"))?;
        notice::changes_hooks(edge.node.is_leaf());
        let mut hooks = edge.node.hooks.0.lock();
        let place = hooks.partition_point(|hook| hook.id != RETAINING);
        hooks.insert(place, Hook { id, output: edge.output, body });
        Ok(())
    }

    /// Makes backward passes collect this tensor's [`grad`](Tensor::grad), although it is no leaf.
    pub fn retain_grad(&self) -> Result<()> {
        if self.requires_grad() && self.is_leaf() {
            return Ok(());
        }
        self.stop_retaining();
        let cell = Arc::downgrade(self.grad_cell());
        let collect = move |grad: &Tensor| {
            cell.upgrade().map(|cell| super::add_gradient(&cell, grad.copied()?)).transpose()?;
            Ok(None)
        };
        self.attach(RETAINING, Arc::new(collect))
    }

    /// Tells whether the gradient was being retained.
    pub(super) fn stop_retaining(&self) -> bool {
        let Some(edge) = self.history().grad.get().and_then(|_| self.edge()) else { return false };
        let is_own = |hook: &mut Hook| hook.id == RETAINING && hook.output == edge.output;
        edge.node.hooks.0.lock().extract_if(.., is_own).next().is_some()
    }

    /// Takes a hook off this tensor.
    pub fn remove_hook(&self, id: HookId) -> Result<()> {
        notice::changes_hooks(self.is_leaf());
        let removed = self.edge().and_then(|edge| edge.node.hooks.0.lock().extract_if(.., |hook| hook.id == id).next());
        removed.map(drop).ok_or_else(|| error!(Argument, "{self:?} has no hook numbered {}", id.0))
    }
}
