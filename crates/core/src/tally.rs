//! A count that many threads change, and that is seldom read.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

const SHARES: usize = 16;

/// Processors fetch cache lines in pairs.
#[repr(align(128))]
struct Share(AtomicIsize);

/// Each thread adds to a share of its own, as far as they go round. One counter would pass from core to core on every call.
pub(crate) struct Tally([Share; SHARES]);

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_SHARE: Cell<usize> = const { Cell::new(SHARES) };
}

impl Tally {
    pub const fn new() -> Tally {
        Tally([const { Share(AtomicIsize::new(0)) }; SHARES])
    }

    #[inline]
    fn own_share(&self) -> &AtomicIsize {
        &self.0.get(OWN_SHARE.get()).unwrap_or_else(|| self.first_share()).0
    }

    #[cold]
    fn first_share(&self) -> &Share {
        OWN_SHARE.set(THREADS_SEEN.fetch_add(1, Relaxed) % SHARES);
        &self.0[OWN_SHARE.get()]
    }

    #[inline]
    pub fn add(&self, amount: usize) {
        self.own_share().fetch_add(amount as isize, Relaxed);
    }

    /// Any thread may take away what another added.
    #[inline]
    pub fn subtract(&self, amount: usize) {
        self.own_share().fetch_sub(amount as isize, Relaxed);
    }

    /// Exact, apart from what other threads change meanwhile.
    pub fn total(&self) -> usize {
        let used = &self.0[..THREADS_SEEN.load(Relaxed).min(SHARES)];
        used.iter().fold(0isize, |sum, share| sum.wrapping_add(share.0.load(Relaxed))).max(0) as usize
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
