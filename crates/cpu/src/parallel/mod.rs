//! Splitting work over threads.
//!
//! How work is split varies with the thread count, so what a kernel computes for one item must not depend on
//! which other items share its range.

mod board;
mod count;
mod float_mode;
mod placement;
mod processors;
mod shared;
mod signals;
mod team;

use std::ops::Range;

pub use count::{current_thread_count, set_thread_count, thread_count};
use parking_lot::Mutex;
use processors::Processors;
pub use shared::SharedSlice;
pub use signals::blocked as with_signals_blocked;
pub use team::available_threads;
use tenon_core::Result;

/// Work of less than this many simple element operations is not worth sharing.
const GRAIN: usize = 24 << 10;
/// More tasks than threads even out a slow core or a late start.
const TASKS_PER_THREAD: usize = 4;

/// Runs `body` on ranges that together cover `0..items`, where an item costs about `cost` element operations.
#[inline]
pub fn ranges(items: usize, cost: usize, body: impl Fn(Range<usize>) -> Result<()> + Sync) -> Result<()> {
    match items.saturating_mul(cost) / GRAIN {
        _ if items == 0 => Ok(()),
        0 | 1 => body(0..items),
        grains => share(items, grains, &body),
    }
}

fn share(items: usize, grains: usize, body: &(dyn Fn(Range<usize>) -> Result<()> + Sync)) -> Result<()> {
    count::review(Processors::allowed_lately);
    let threads = available_threads();
    let tasks = items.min(grains).min(threads * TASKS_PER_THREAD);
    if threads == 1 || tasks == 1 {
        return body(0..items);
    }
    let tasks = if tasks > threads { tasks - tasks % threads } else { tasks };
    let boundary = |task: usize| task * (items / tasks) + task.min(items % tasks);
    // The earliest failure is the one that a single thread would have met.
    let failure = Mutex::new(None);
    team::run(tasks, &|task| {
        if let Err(error) = body(boundary(task)..boundary(task + 1)) {
            let mut failure = failure.lock();
            if failure.as_ref().is_none_or(|&(earlier, _)| task < earlier) {
                *failure = Some((task, error));
            }
        }
    });
    failure.into_inner().map_or(Ok(()), |(_, error)| Err(error))
}

/// Like [`ranges`], and gives each range its part of `outputs`: a slice, or a tuple of slices, that each hold
/// `rows` rows of equal length.
#[inline]
pub fn rows<P: Parts>(
    rows: usize,
    cost: usize,
    outputs: P,
    body: impl Fn(Range<usize>, P) -> Result<()> + Sync,
) -> Result<()> {
    let whole = outputs.share();
    // SAFETY: the ranges are disjoint, and `outputs` was given up.
    ranges(rows, cost, |range| body(range.clone(), unsafe { P::part(&whole, rows, range) }))
}

/// Mutable slices that [`rows`] can divide.
pub trait Parts: Sized {
    type Shared: Sync;

    fn share(self) -> Self::Shared;

    /// # Safety
    /// No two parts that are alive together may have a row in common.
    unsafe fn part(whole: &Self::Shared, rows: usize, range: Range<usize>) -> Self;
}

impl<T: Send> Parts for &mut [T] {
    type Shared = (SharedPointer<T>, usize);

    fn share(self) -> Self::Shared {
        (SharedPointer(self.as_mut_ptr()), self.len())
    }

    unsafe fn part((data, len): &Self::Shared, rows: usize, range: Range<usize>) -> Self {
        let row = len / rows;
        // SAFETY: the range is within `rows`, and the caller keeps parts apart.
        unsafe { std::slice::from_raw_parts_mut(data.get().add(range.start * row), range.len() * row) }
    }
}

macro_rules! tuple_parts {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<$($part: Parts),+> Parts for ($($part,)+) {
            type Shared = ($($part::Shared,)+);

            fn share(self) -> Self::Shared {
                ($(self.$index.share(),)+)
            }

            unsafe fn part(whole: &Self::Shared, rows: usize, range: Range<usize>) -> Self {
                // SAFETY: the caller's promise covers each member.
                unsafe { ($($part::part(&whole.$index, rows, range.clone()),)+) }
            }
        }
    )+};
}

tuple_parts!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// A pointer that tasks may share. Whoever writes through it keeps the tasks' elements apart.
pub struct SharedPointer<T>(pub *mut T);

// SAFETY: a pointer by itself gives no access.
unsafe impl<T: Send> Sync for SharedPointer<T> {}

impl<T> SharedPointer<T> {
    /// The pointer. A closure that named the field would capture the bare pointer, which is not `Sync`.
    #[inline(always)]
    pub fn get(&self) -> *mut T {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use tenon_core::ensure;

    use super::*;

    #[test]
    fn every_row_is_visited_once_even_when_nested() {
        let mut visits = vec![0u8; 101 * 64];
        rows(101, GRAIN, &mut visits[..], |_, part| {
            rows(part.len(), GRAIN, part, |_, cells| {
                cells.iter_mut().for_each(|cell| *cell += 1);
                Ok(())
            })
        })
        .unwrap();
        assert!(visits.iter().all(|&count| count == 1));
    }

    #[test]
    fn the_first_failure_is_reported() {
        let outcome = ranges(64, GRAIN, |mut range| {
            range.try_for_each(|item| {
                ensure!(item < 20, Index, "item {item}");
                Ok(())
            })
        });
        assert_eq!(outcome.unwrap_err().to_string(), "item 20");
    }

    #[test]
    fn a_panic_reaches_the_caller_and_spares_the_team() {
        let panicked =
            std::panic::catch_unwind(|| ranges(64, GRAIN, |range| if range.end == 64 { panic!() } else { Ok(()) }));
        assert!(panicked.is_err());
        assert!(ranges(64, GRAIN, |_| Ok(())).is_ok());
    }
}
