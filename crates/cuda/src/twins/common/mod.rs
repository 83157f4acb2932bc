//! What the twins of all families share.

mod axes;
mod grain;

pub(crate) use axes::{Axes, Divisor};
pub(crate) use grain::{Grain, by_width};

use crate::runtime::{Source, source};

pub(crate) static ELEMENTS: Source = source!("elements.cuh");
pub(crate) static THREADS: Source = source!("threads.cuh", ELEMENTS);
pub(crate) static AXES: Source = source!("axes.cuh", ELEMENTS);
pub(crate) static RESCALED: Source = source!("rescaled.cuh", ELEMENTS);
pub(crate) static BISECT: Source = source!("bisect.cuh");
pub(crate) static SHARE: Source = source!("share.cuh", ELEMENTS);
