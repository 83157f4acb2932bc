//! How long a model's loops may be.

use tenon_core::{Result, ensure};
use tenon_engine::plan::notice;

/// So that a condition which never fails is an error, and not a hang. It also bounds the tensors that a loop collects,
/// each of which takes up to a kilobyte that the memory limit does not see.
const MOST_ITERATIONS: i64 = 1 << 20;
/// A longer loop runs between plans, and its body gets one of its own.
const MOST_UNROLLED: i64 = 256;

/// Says that a loop is about to reach so many iterations.
pub fn admit(iterations: i64) -> Result<()> {
    ensure!(iterations <= MOST_ITERATIONS, Limit, "over the limit of {MOST_ITERATIONS} iterations");
    if iterations > MOST_UNROLLED {
        notice::belongs_to_host("it runs a model's loop that is too long to unroll");
    }
    Ok(())
}
