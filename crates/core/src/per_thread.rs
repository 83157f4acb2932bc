//! Values that threads write often. One for all of them would pass from core to core on every call.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) const SHARES: usize = 16;

/// Processors fetch cache lines in pairs.
#[repr(align(128))]
pub(crate) struct Share<T>(pub T);

/// Each thread has a share of its own, as far as they go round.
pub(crate) struct PerThread<T>(pub [Share<T>; SHARES]);

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_SHARE: Cell<usize> = const { Cell::new(SHARES) };
}

impl<T> PerThread<T> {
    #[inline]
    pub fn own(&self) -> &T {
        &self.0.get(OWN_SHARE.get()).unwrap_or_else(|| self.choose()).0
    }

    #[cold]
    fn choose(&self) -> &Share<T> {
        OWN_SHARE.set(THREADS_SEEN.fetch_add(1, Relaxed) % SHARES);
        &self.0[OWN_SHARE.get()]
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|share| &share.0)
    }
}
