//! One long complex transform as two rounds of short ones, which fit the cache and which threads can share.

use num_complex::Complex;
use tenon_core::{Element, Result, memory};
use tenon_cpu::parallel::{self, SharedPointer};
use tenon_cpu::vectorized;

use crate::Real;
use crate::lines::{NEIGHBOURS, POINT_COST, transpose};
use crate::plan::Plan;

const SHORTEST: usize = 1 << 18;

/// The rows that a signal is best read as, if it is long and has a factor near its square root.
pub fn rows(length: usize) -> Option<usize> {
    let root = if length >= SHORTEST { length.isqrt() } else { 0 };
    (root / 4 + 1..=root).rfind(|&rows| length.is_multiple_of(rows))
}

/// Transforms each column of `signal` into a row of `halfway`, and turns it. The transforms of the columns of
/// `halfway` are then the signal's.
pub fn first_round<T: Real>(plan: &Plan<T>, signal: &[Complex<T>], halfway: &mut [Complex<T>]) -> Result<()>
where
    Complex<T>: Element,
{
    let rows = plan.complex.len();
    let columns = signal.len() / rows;
    let halfway = SharedPointer(halfway[..signal.len()].as_mut_ptr());
    parallel::ranges(columns.div_ceil(NEIGHBOURS), NEIGHBOURS * rows * POINT_COST, |groups| {
        let mut workspace = memory::scratch(plan.workspace(1))?;
        let mut gathered = memory::scratch(NEIGHBOURS * rows)?;
        for first in groups.map(|group| group * NEIGHBOURS) {
            let count = NEIGHBOURS.min(columns - first);
            // SAFETY: these columns are within the signal, and their rows belong to no other group.
            let results = unsafe {
                transpose(signal[first..].as_ptr(), columns, gathered.as_mut_ptr(), rows, [rows, count]);
                std::slice::from_raw_parts_mut(halfway.get().add(first * rows), count * rows)
            };
            plan.complex.process_immutable_with_scratch(&gathered[..count * rows], results, &mut workspace);
            vectorized!(for (result, twiddle) in results.iter_mut().zip(&plan.twiddles[first * rows..]) {
                *result = *result * twiddle;
            });
        }
        Ok(())
    })
}
