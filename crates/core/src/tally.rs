//! A count that many threads change, and that is seldom read.

use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::per_thread::{PerThread, SHARES, Share};

pub(crate) struct Tally(PerThread<AtomicIsize>);

impl Tally {
    pub const fn new() -> Tally {
        Tally(PerThread([const { Share(AtomicIsize::new(0)) }; SHARES]))
    }

    #[inline]
    pub fn add(&self, amount: usize) {
        self.0.own().fetch_add(amount as isize, Relaxed);
    }

    /// Any thread may take away what another added.
    #[inline]
    pub fn subtract(&self, amount: usize) {
        self.0.own().fetch_sub(amount as isize, Relaxed);
    }

    /// Exact, apart from what other threads change meanwhile.
    pub fn total(&self) -> usize {
        self.0.all().fold(0isize, |sum, share| sum.wrapping_add(share.load(Relaxed))).max(0) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_thread_adds_another_may_take_away() {
        let tally = Tally::new();
        std::thread::scope(|scope| {
            for _ in 0..2 * SHARES {
                scope.spawn(|| tally.add(10));
            }
        });
        tally.subtract(25);
        assert_eq!(tally.total(), 20 * SHARES - 25);
    }
}
