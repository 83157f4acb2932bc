//! Locking several storages at once, always in address order.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::lock::Held;
use super::{Access, Storage};

/// [`StorageLocks`] for the commonest kernel, which reads one or two storages and writes none that others can see.
pub struct ReadLocks<'a> {
    _first: Held<'a>,
    _second: Option<Held<'a>>,
}

impl<'a> ReadLocks<'a> {
    #[inline(always)]
    pub fn acquire(a: &'a Storage, b: &'a Storage) -> Self {
        let (first, second) = if a.0 <= b.0 { (a, b) } else { (b, a) };
        ReadLocks { _first: first.header().lock.read(), _second: (!a.is_same(b)).then(|| second.header().lock.read()) }
    }
}

/// The locks that one kernel runs under. Each storage is locked once, in address order, so that `x.add_(x)`
/// and copies in opposite directions cannot deadlock.
pub struct StorageLocks<'a> {
    _held: SmallVec<[Held<'a>; 6]>,
    written: Option<&'a Storage>,
}

impl<'a> StorageLocks<'a> {
    /// Locks `read` for reading and `written` for writing, and counts the write in its version.
    #[inline]
    pub fn acquire(read: impl Iterator<Item = &'a Storage>, written: Option<&'a Storage>) -> Self {
        let mut storages = SmallVec::<[&Storage; 6]>::new();
        for storage in read {
            storages.push(storage);
        }
        if let Some(storage) = written {
            storages.push(storage);
        }
        if !storages.is_sorted_by(|a, b| a.0 < b.0) {
            storages.sort_unstable_by_key(|storage| storage.0);
            storages.dedup_by_key(|storage| storage.0);
        }
        let mut held = SmallVec::new();
        for &storage in &storages {
            if written.is_some_and(|written| written.is_same(storage)) {
                held.push(storage.header().lock.write());
                storage.count_write();
            } else {
                held.push(storage.header().lock.read());
            }
        }
        StorageLocks { _held: held, written }
    }

    /// Takes the write back out of the version, for a kernel that refused before it wrote.
    pub fn nothing_was_written(&self) {
        if let Some(storage) = self.written {
            storage.header().version.fetch_sub(1, Relaxed);
        }
    }
}

/// The locks that a whole plan runs under. They count no write in a version.
pub struct PlanLocks<'a> {
    _held: SmallVec<[Held<'a>; 16]>,
}

impl<'a> PlanLocks<'a> {
    /// `None` if a storage that is written comes up twice.
    pub fn acquire(storages: impl Iterator<Item = (&'a Storage, Access)>) -> Option<Self> {
        let mut wanted: SmallVec<[(&Storage, Access); 16]> = storages.collect();
        wanted.sort_unstable_by_key(|(storage, _)| storage.0);
        let mut is_sound = true;
        wanted.dedup_by(|(a, a_access), (b, b_access)| {
            is_sound &= !a.is_same(b) || (*a_access, *b_access) == (Access::Read, Access::Read);
            a.is_same(b)
        });
        let hold = |&(storage, access): &(&'a Storage, Access)| match access {
            Access::Read => storage.header().lock.read(),
            Access::Write => storage.header().lock.write(),
        };
        is_sound.then(|| PlanLocks { _held: wanted.iter().map(hold).collect() })
    }
}
