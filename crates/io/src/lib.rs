//! Tensors in files, and in other libraries' memory. `docs/files.md` lists the formats and their limits.

mod archive;
mod checkpoint;
pub mod dlpack;
mod exported;
mod gguf;
mod kind;
mod limits;
mod load;
mod map;
mod npy;
mod npz;
pub mod onnx;
mod pickle;
pub mod pt2;
mod replace;
mod safetensors;
mod save;
mod shards;
mod source;

pub use exported::{Exported, is_model, load_exported, load_exported_bytes};
pub use load::{load, load_bytes, load_mapped};
pub use map::{Skipped, TensorMap};
pub use save::{Format, save, save_as, save_bytes};
