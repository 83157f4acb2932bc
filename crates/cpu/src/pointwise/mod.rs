//! Functions of corresponding elements.
//!
//! A [`Function`] is a table of contiguous loops, one per dtype that it computes in. [`Map`] runs one over operands
//! of any strides and dtypes.

mod activation;
mod arithmetic;
mod compare;
mod driver;
mod exponential;
mod function;

pub use activation::*;
pub use arithmetic::*;
pub use compare::*;
pub use driver::Map;
pub use exponential::*;
pub(crate) use function::function;
pub use function::{Function, Loop, MAX_OPERANDS, MAX_PARAMETERS};
