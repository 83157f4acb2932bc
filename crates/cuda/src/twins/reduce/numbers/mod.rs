//! Numbers for the totals that would leave the range of their elements' type, or lose its digits.

use tenon_core::DType;

use super::lines::{LINES, SCAN};
use crate::runtime::{Source, source};
use crate::twins::common::RESCALED;

pub(super) static RANGE: Source = source!("range.cuh", RESCALED);
pub(super) static AFFINE: Source = source!("affine.cuh", SCAN);
pub(super) static SPREAD: Source = source!("spread.cuh", LINES, RANGE);

/// How many folds `Spread::of` takes.
pub(super) fn spread_folds(dtype: DType) -> usize {
    if dtype == DType::F64 { 4 } else { 1 }
}
