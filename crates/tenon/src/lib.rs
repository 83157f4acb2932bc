//! A tensor engine that gives PyTorch's answers: arrays, linear algebra, FFT, neural-network operators, autograd and
//! tracing.
//!
//! Everything that can fail returns a [`Result`]. So do `+`, `-`, `*` and `/`, which also accept one beside a tensor,
//! so that an expression needs one `?`.
//!
//! ```
//! use tenon::Tensor;
//!
//! let x = Tensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
//! x.set_requires_grad(true)?;
//! let loss = (x.matmul(&x.t()?) + &x)?.sum()?;
//! loss.backward()?;
//! assert_eq!(loss.item()?.to::<f32>(), 62.0);
//! assert_eq!(x.grad().unwrap().to_vec::<f32>()?, [9.0, 13.0, 9.0, 13.0]);
//! # Ok::<(), tenon::Error>(())
//! ```
//!
//! An error names the operator and the values:
//!
//! ```
//! use tenon::{ErrorKind, ops};
//!
//! let error = ops::ones(&[2, 3])?.matmul(&ops::ones(&[4, 5])?).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Shape);
//! assert_eq!(error.to_string(), "matmul: cannot multiply f32[2,3] by f32[4,5]: inner sizes 3 and 4 differ");
//! # Ok::<(), tenon::Error>(())
//! ```
//!
//! This is Tenon's only public crate. Those that it is made of may change at any time.

#![warn(missing_docs)]

mod array;

pub use array::{from_ndarray, to_ndarray};
pub use ndarray;
pub use tenon_engine::autocast::{autocast, set_autocast};
pub use tenon_engine::{
    Bool, DType, Device, Dimname, Element, Error, ErrorKind, Generator, MemoryFormat, Mode, Options, Result, Scalar,
    Tensor, bf16, c64, c128, f16, ops,
};

/// Gradients.
///
/// ```
/// use tenon::autograd::{Graph, hessian};
/// use tenon::Tensor;
///
/// let x = Tensor::from_slice(&[1.0, 2.0], &[2])?;
/// let blocks = hessian(|x: &[Tensor]| Ok(vec![x[0].pow_scalar(3)?.sum()?]), &[x], Graph::Free)?;
/// assert_eq!(blocks[0].to_vec::<f64>()?, [6.0, 0.0, 0.0, 12.0]);
/// # Ok::<(), tenon::Error>(())
/// ```
pub mod autograd {
    pub use tenon_engine::autograd::{
        Function, Graph, HookId, Saved, Tolerance, backward, checkpoint, custom, grad, gradcheck, hessian, hvp,
        jacobian, jvp, no_gradient, value_and_grads, vjp,
    };
    pub use tenon_engine::context::{enable_grad, inference_mode, is_grad_enabled, no_grad};
}

/// Tensors in files: safetensors, `.npy`, `.npz`, GGUF and PyTorch's checkpoints.
///
/// ```
/// use tenon::io::{Format, TensorMap, load_bytes, save_bytes};
///
/// let mut map = TensorMap::new();
/// map.insert("weight", tenon::ops::eye(2)?);
/// let loaded = load_bytes(&save_bytes(&map, Format::Npz)?)?;
/// assert!(loaded.get("weight")?.equal(map.get("weight")?)?);
/// # Ok::<(), tenon::Error>(())
/// ```
pub mod io {
    pub use tenon_io::{
        Format, Skipped, TensorMap, is_model, load, load_bytes, load_mapped, save, save_as, save_bytes,
    };
}

/// Models that were exported as ONNX or as PyTorch's `.pt2`.
///
/// ```
/// use tenon::model::Model;
/// use tenon::{Device, ops};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../ffi-tests/models/affine.onnx");
/// let model = Model::load(path, Device::default())?;
/// assert_eq!(model.inputs()[0].to_string(), "x: f32[batch,3]");
/// let outputs = model.run(&[ops::ones(&[1, 3])?])?;
/// assert_eq!(outputs[0].to_vec::<f32>()?, [19.0, 32.0]);
/// # Ok::<(), tenon::Error>(())
/// ```
pub mod model {
    pub use tenon_import::{Model, Port, Size};
}

/// Layers with PyTorch's initialization and parameter names, optimizers, and batches of data. `examples/xor.rs` trains a model.
pub mod nn {
    pub use tenon_nn::{
        Activation, Batching, Definition, Layer, Leftovers, Loader, Optimizer, Running, clip_grad_norm,
        clip_grad_norm_tensor, clip_grad_value, init, load_generator, save_generator,
    };
}

/// Compiled functions, lazy mode and `vmap`. Each does what the same calls do one by one, up to rounding.
///
/// ```
/// use tenon::plan::{compile, lazy, vmap};
/// use tenon::{Tensor, ops};
///
/// let swish = compile(|x: &[Tensor]| Ok(vec![(&x[0] * x[0].sigmoid())?]));
/// assert_eq!(swish.call(&[ops::zeros(&[2])?])?[0].to_vec::<f32>()?, [0.0, 0.0]);
///
/// let squared_lengths = vmap(|x: &[Tensor]| Ok(vec![x[0].dot(&x[0])?]), &[Some(0)], &[Some(0)]);
/// assert_eq!(squared_lengths(&[ops::ones(&[2, 3])?])?[0].to_vec::<f32>()?, [3.0, 3.0]);
///
/// let sum = lazy(|| ops::ones(&[4])?.sum())?;
/// sum.realize()?;
/// # Ok::<(), tenon::Error>(())
/// ```
pub mod plan {
    pub use tenon_engine::plan::{
        Compiled, PlanFormat, compile, compile_strictly, is_lazy, lazy, realize, set_lazy, vmap,
    };
}

/// What each operator and each step of a backward pass took and gave.
pub mod trace {
    pub use tenon_engine::trace::{Report, Sink, file_sink, is_running, start, start_file, stop, within};
}

/// Threads, memory and devices.
///
/// Under a `ulimit`, let the freed blocks that Tenon keeps give way to all of the program's allocations:
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: tenon::runtime::Allocator = tenon::runtime::Allocator;
/// # fn main() {}
/// ```
pub mod runtime {
    pub use tenon_core::memory::{Allocator, set_limit as set_memory_limit};
    pub use tenon_cpu::parallel::{current_thread_count as thread_count, set_thread_count};
    pub use tenon_cuda::{host_fallbacks, synchronize};

    /// Returns the freed blocks that are kept for reuse, on the host and on each GPU.
    pub fn empty_cache() {
        tenon_core::memory::empty_cache();
        tenon_cuda::empty_caches();
    }

    /// The bytes of tensor storage in use. Borrowed memory and freed blocks that are kept for reuse do not count.
    pub fn live_bytes() -> usize {
        tenon_core::Storage::live_bytes()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;
