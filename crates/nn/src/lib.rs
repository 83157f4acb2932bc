//! Layers with PyTorch's initialization and parameter names, the optimizers that train them, and batches of data.

mod clip;
pub mod init;
mod layer;
mod loader;
mod optimizer;
mod state;

pub use clip::{clip_grad_norm, clip_grad_norm_tensor, clip_grad_value};
pub use layer::{Activation, Definition, Layer, Running};
pub use loader::{Batching, Loader};
pub use optimizer::Optimizer;
pub use state::{Leftovers, load_generator, save_generator};
