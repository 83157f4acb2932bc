//! The lock of one storage.
//!
//! Threads that serve one model read the same weights, and would take turns on the cache line of a count of readers.
//! So a lock that readers have met at becomes *popular*. Its readers then leave it untouched, and each notes its
//! address on a line of their own. A writer ends that, and waits for the notes to go. The scheme is known as BRAVO.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::RawRwLock;
use parking_lot::lock_api::RawRwLock as _;

use crate::per_thread::{PerThread, SHARES, Share};

const NOTES_IN_A_SHARE: usize = 16;
const BLANK: usize = 0;

static NOTES: PerThread<[AtomicUsize; NOTES_IN_A_SHARE]> =
    PerThread([const { Share([const { AtomicUsize::new(BLANK) }; NOTES_IN_A_SHARE]) }; SHARES]);

pub(super) struct Lock {
    counted: RawRwLock,
    /// Changed only under `counted`: set by a reader, and cleared by a writer.
    is_popular: AtomicBool,
}

/// The right to read or write, until it is dropped.
pub(super) enum Held<'a> {
    Counted(&'a RawRwLock),
    Noted(&'a AtomicUsize),
    Exclusive(&'a RawRwLock),
}

impl Lock {
    #[inline(always)]
    pub const fn new() -> Lock {
        Lock { counted: RawRwLock::INIT, is_popular: AtomicBool::new(false) }
    }

    #[inline(always)]
    pub fn read(&self) -> Held<'_> {
        if self.is_popular.load(Relaxed) || self.counted.is_locked() {
            return self.read_among_others();
        }
        self.counted.lock_shared();
        Held::Counted(&self.counted)
    }

    #[cold]
    fn read_among_others(&self) -> Held<'_> {
        // The note comes first. Then either a writer sees it, or we see that the writer has come.
        if let Some(noted) = self.leave_note()
            && self.is_popular.load(SeqCst)
        {
            return noted;
        }
        self.counted.lock_shared();
        self.is_popular.store(true, Release);
        Held::Counted(&self.counted)
    }

    fn leave_note(&self) -> Option<Held<'_>> {
        let mut blank = NOTES.own().iter().filter(|note| note.load(Relaxed) == BLANK);
        blank.find(|note| note.compare_exchange(BLANK, self.address(), SeqCst, Relaxed).is_ok()).map(Held::Noted)
    }

    #[inline]
    pub fn write(&self) -> Held<'_> {
        self.counted.lock_exclusive();
        if self.is_popular.load(Acquire) {
            self.wait_for_noted_readers();
        }
        Held::Exclusive(&self.counted)
    }

    #[cold]
    fn wait_for_noted_readers(&self) {
        self.is_popular.store(false, SeqCst);
        for note in NOTES.all().flatten() {
            while note.load(SeqCst) == self.address() {
                std::thread::sleep(Duration::from_micros(20));
            }
        }
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Drop for Held<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        match self {
            // SAFETY: `read` took the lock in this mode.
            Held::Counted(lock) => unsafe { lock.unlock_shared() },
            Held::Noted(note) => note.store(BLANK, Release),
            // SAFETY: `write` took the lock in this mode.
            Held::Exclusive(lock) => unsafe { lock.unlock_exclusive() },
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    fn popular() -> Lock {
        let lock = Lock::new();
        drop([lock.read(), lock.read()]);
        lock
    }

    #[test]
    fn readers_leave_a_popular_lock_untouched_until_a_write() {
        let lock = popular();
        let reading = lock.read();
        assert!(matches!(reading, Held::Noted(_)) && !lock.counted.is_locked());
        drop(reading);
        drop(lock.write());
        assert!(matches!(lock.read(), Held::Counted(_)));
    }

    #[test]
    fn a_writer_waits_for_a_noted_reader() {
        let lock = popular();
        let has_written = AtomicBool::new(false);
        thread::scope(|scope| {
            let _reading = lock.read();
            scope.spawn(|| {
                let _writing = lock.write();
                has_written.store(true, SeqCst);
            });
            thread::sleep(Duration::from_millis(50));
            assert!(!has_written.load(SeqCst));
        });
        assert!(has_written.load(SeqCst));
    }

    #[test]
    fn no_reader_sees_half_a_write() {
        let lock = popular();
        let pair = [AtomicUsize::new(0), AtomicUsize::new(0)];
        let read = || {
            let _reading = lock.read();
            let first = pair[0].load(Relaxed);
            thread::yield_now();
            assert_eq!(first, pair[1].load(Relaxed));
        };
        let write = |value| {
            let _writing = lock.write();
            pair[0].store(value, Relaxed);
            thread::yield_now();
            pair[1].store(value, Relaxed);
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..1000).for_each(|turn| if turn % 50 == 0 { write(turn) } else { read() }));
            }
        });
    }
}
