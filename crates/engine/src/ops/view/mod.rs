//! Other layouts of the same storage.

mod broadcast;
mod complex;
mod diagonal;
mod permute;
mod reshape;
mod slice;
mod split;
mod strided;

pub use broadcast::*;
pub use complex::*;
pub use diagonal::*;
pub use permute::*;
pub use reshape::*;
pub use slice::*;
pub use split::*;
pub use strided::*;
