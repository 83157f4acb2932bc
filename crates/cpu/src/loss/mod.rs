//! Losses, before they are reduced over the batch.

mod class;
mod ctc;
mod margin;
mod pointwise;

pub use class::{CrossEntropy, CrossEntropyBackward, PickClass, SpreadClass};
pub use ctc::{Ctc, CtcBackward, Transcripts};
pub use margin::MultilabelMargin;
pub use pointwise::*;
