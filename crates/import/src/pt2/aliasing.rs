//! Where a graph relies on strides.
//!
//! Tenon's operators, and a caller's inputs, need not have the strides that were traced. So `view` may have to copy,
//! and the input of `as_strided` may have to be laid out anew. No result shows that, unless the memory is written to
//! afterwards, and then it is refused.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tenon_core::{Dims, Result, ensure};
use tenon_engine::{MemoryFormat, Tensor};
use tenon_io::pt2::{Integer, Traced};

/// The operators whose results may share the memory of their first argument.
const SHARING: &str = "alias as_strided atleast_1d atleast_2d atleast_3d broadcast_to chunk conj contiguous detach \
    diagonal dropout dsplit expand expand_as flatten hsplit imag linalg_diagonal mH mT moveaxis movedim narrow numpy_T \
    permute ravel real reshape reshape_as select slice split split_with_sizes squeeze swapaxes t tensor_split to \
    transpose type_as unbind unflatten unfold unsafe_chunk unsqueeze view view_as view_as_complex view_as_real vsplit";

/// The in-place form of one of these changes only a shape.
pub fn shares_memory(operator: &str) -> bool {
    let is_listed = |name: &str| SHARING.split(' ').any(|listed| listed == name);
    is_listed(operator) || operator.strip_suffix('_').is_some_and(|name| name != "dropout" && is_listed(name))
}

pub fn reads_strides(operator: &str) -> bool {
    matches!(operator, "as_strided" | "as_strided_" | "as_strided_scatter" | "sym_stride" | "sym_storage_offset")
}

/// The memory that some values of a graph may share. It counts the nodes that write to it.
#[derive(Clone, Default)]
pub struct Memory(Arc<AtomicUsize>);

impl Memory {
    pub fn note_write(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    /// A function that tells, once the whole graph is known, whether a later node writes to this memory.
    pub fn watch(&self) -> impl Fn() -> bool + Send + Sync + use<> {
        let writes = self.0.clone();
        let so_far = self.0.load(Relaxed);
        move || writes.load(Relaxed) > so_far
    }
}

/// The strides that a tensor was traced with.
pub enum Arrangement {
    /// It fills its storage, with its dimensions in this order.
    Dense(Dims),
    /// It is part of another. Strides that vary are `None`.
    Partial(Vec<Option<i64>>),
}

impl Arrangement {
    pub fn of(traced: &Traced) -> Arrangement {
        let partial = || Arrangement::Partial(traced.strides.iter().map(Integer::fixed).collect());
        dense_order(traced).map_or_else(partial, Arrangement::Dense)
    }

    /// `tensor` with these strides.
    pub fn impose(&self, tensor: &Tensor, may_copy: bool) -> Result<Tensor> {
        match self {
            Arrangement::Dense(order) => {
                let in_order = tensor.permute(order)?;
                if in_order.is_contiguous() && tensor.storage_offset() == 0 {
                    return Ok(tensor.clone());
                }
                ensure!(may_copy, Shape, "{tensor:?} is written to, so it needs the strides that it was exported with");
                let copy = in_order.copied_with(Some(MemoryFormat::Contiguous))?;
                copy.movedim_dims(&Dims::from_iter(0..order.len() as i64), order)
            }
            Arrangement::Partial(strides) => {
                let mut dims = strides.iter().zip(tensor.strides()).zip(tensor.sizes());
                let agrees = dims.all(|((traced, &stride), &size)| size <= 1 || traced.is_none_or(|old| old == stride));
                ensure!(agrees, Shape, "{tensor:?} needs the strides that it was exported with");
                Ok(tensor.clone())
            }
        }
    }
}

fn dense_order(traced: &Traced) -> Option<Dims> {
    let examples = |integers: &[Integer]| integers.iter().map(Integer::example).collect::<Option<Dims>>();
    let sizes = examples(&traced.sizes)?;
    let strides = examples(&traced.strides).filter(|strides| strides.len() == sizes.len())?;
    let mut order = Vec::from_iter(0..sizes.len());
    order.sort_by_key(|&dim| std::cmp::Reverse(strides[dim]));
    let step = |filled: i64, &dim: &usize| {
        filled.checked_mul(sizes[dim]).filter(|_| sizes[dim] == 1 || strides[dim] == filled)
    };
    order.iter().rev().try_fold(1, step)?;
    (traced.storage_offset.example()? == 0).then(|| order.iter().map(|&dim| dim as i64).collect())
}
