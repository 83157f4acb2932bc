//! ONNX's operators, as of opset 22.

mod operand;
mod resize;
mod spatial;

pub use resize::*;
pub use spatial::*;
