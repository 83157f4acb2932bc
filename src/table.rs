//! The slots behind handles.
//!
//! A key is `kind | generation | index`. A slot's state is the key of what it holds, so one compare-and-swap both
//! checks a key and locks its slot. Slots never move and are never freed: any key at all can be looked up safely.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
#[cfg(not(loom))]
use std::{sync::atomic::AtomicU64, thread::yield_now};

#[cfg(loom)]
use loom::{sync::atomic::AtomicU64, thread::yield_now};
use once_cell::race::OnceBox;
use parking_lot::Mutex;
use tenon_core::{Result, ensure, memory};

const INDEX_BITS: u32 = if cfg!(loom) { 2 } else { 26 };
const KIND_SHIFT: u32 = 58;
const ONE_GENERATION: u64 = 1 << INDEX_BITS;
/// The generation and the index, which is all that the state of a vacant slot holds.
const PLACE: u64 = (1 << KIND_SHIFT) - 1;
const LOCKED: u64 = 1 << 63;
const CHUNK: usize = 1 << INDEX_BITS.div_ceil(2);
const CHUNKS: usize = (1 << INDEX_BITS) / CHUNK;

/// The kind that `key` was made with: from 1 to 31, unless it is forged.
pub fn kind_of(key: u64) -> u64 {
    key >> KIND_SHIFT
}

struct Slot<T> {
    state: AtomicU64,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: a value is reached only by the holder of its slot's lock or of its `Vacancy`.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> Slot<T> {
    /// Tells whether the slot still had `key` when its turn came.
    #[cold]
    fn wait_to_lock(&self, key: u64) -> bool {
        while let Err(state) = self.state.compare_exchange(key, key | LOCKED, Acquire, Relaxed) {
            if state != key | LOCKED {
                return false;
            }
            yield_now();
        }
        true
    }
}

/// The sole right to fill a slot.
pub struct Vacancy(u64);

pub struct Table<T> {
    chunks: [OnceBox<[Slot<T>; CHUNK]>; CHUNKS],
    spare: Mutex<Spare>,
}

struct Spare {
    returned: Vec<Vacancy>,
    never_used: Range<usize>,
}

impl<T> Table<T> {
    pub const fn new() -> Self {
        let spare = Spare { returned: Vec::new(), never_used: 0..0 };
        Table { chunks: [const { OnceBox::new() }; CHUNKS], spare: Mutex::new(spare) }
    }

    #[inline]
    fn slot(&self, key: u64) -> Option<&Slot<T>> {
        let index = (key % ONE_GENERATION) as usize;
        Some(&self.chunks[index / CHUNK].get()?[index % CHUNK])
    }

    pub fn vacancy(&self) -> Result<Vacancy> {
        let mut spare = self.spare.lock();
        if let Some(vacancy) = spare.returned.pop() {
            return Ok(vacancy);
        }
        if spare.never_used.is_empty() {
            let chunk = spare.never_used.end / CHUNK;
            ensure!(chunk < CHUNKS, Limit, "over the limit of 2^{INDEX_BITS} live handles");
            // Releasing a handle must not need memory. No vacancy is waiting, so none is lost.
            if spare.returned.capacity() < spare.never_used.end + CHUNK {
                spare.returned = memory::vec_with_capacity((spare.never_used.end + CHUNK).next_power_of_two())?;
            }
            let mut slots = memory::vec_with_capacity(CHUNK)?;
            slots.resize_with(CHUNK, || Slot { state: AtomicU64::new(0), value: UnsafeCell::new(None) });
            self.chunks[chunk].get_or_init(|| slots.try_into().ok().expect("it has the length of a chunk"));
            spare.never_used.end += CHUNK;
        }
        Ok(Vacancy(spare.never_used.next().expect("a chunk was added") as u64))
    }

    /// Moves up to `most` vacancies to `vacancies`. New ones go in a run, so that threads do not share their cache lines.
    pub fn lend(&self, most: usize, vacancies: &mut Vec<Vacancy>) {
        let Spare { returned, never_used } = &mut *self.spare.lock();
        if returned.is_empty() {
            vacancies.extend(never_used.take(most).map(|index| Vacancy(index as u64)));
        } else {
            vacancies.extend(returned.drain(returned.len().saturating_sub(most)..));
        }
    }

    pub fn give_back(&self, vacancies: impl IntoIterator<Item = Vacancy>) {
        self.spare.lock().returned.extend(vacancies);
    }

    /// Stores `value` and gives its key. The vacancy must be this table's.
    #[inline]
    pub fn fill(&self, Vacancy(place): Vacancy, kind: u64, value: T) -> u64 {
        let slot = self.slot(place).expect("a vacancy has a slot");
        let key = kind << KIND_SHIFT | place;
        // SAFETY: no key locks a vacant slot, and we hold its vacancy.
        unsafe { slot.value.get().write(Some(value)) };
        slot.state.store(key, Release);
        key
    }

    /// Locks the slot of `key`, runs `body`, and leaves the slot in the state `after`.
    #[inline]
    fn locked<R>(&self, key: u64, after: u64, body: impl FnOnce(&mut Option<T>) -> R) -> Option<R> {
        let slot = self.slot(key).filter(|_| kind_of(key) != 0 && key & LOCKED == 0)?;
        if slot.state.compare_exchange(key, key | LOCKED, Acquire, Relaxed).is_err() && !slot.wait_to_lock(key) {
            return None;
        }
        // SAFETY: we hold the lock.
        let result = body(unsafe { &mut *slot.value.get() });
        slot.state.store(after, Release);
        Some(result)
    }

    /// Shows `body` the value of a live `key`. It must be brief, and neither panic nor use the table.
    #[inline]
    pub fn with<R>(&self, key: u64, body: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.locked(key, key, |value| value.as_mut().map(body))?
    }

    /// Takes the value of a live `key`. A slot that has used up its generations leaves no vacancy.
    #[inline]
    pub fn take(&self, key: u64) -> Option<(T, Option<Vacancy>)> {
        let next = (key & PLACE) + ONE_GENERATION;
        let value = self.locked(key, next & PLACE, Option::take)??;
        Some((value, (next <= PLACE).then_some(Vacancy(next))))
    }

    pub fn count(&self) -> usize {
        let slots = self.chunks.iter().map_while(OnceBox::get).flatten();
        slots.filter(|slot| kind_of(slot.state.load(Relaxed)) != 0).count()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_key_opens_a_slot() {
        let table = Table::new();
        let first = table.fill(table.vacancy().unwrap(), 1, "first");
        let (_, vacancy) = table.take(first).unwrap();
        assert!(table.with(first & PLACE | ONE_GENERATION, |_| ()).is_none(), "the state of the vacant slot");
        let second = table.fill(vacancy.unwrap(), 1, "second");
        assert_eq!((table.with(second, |value| *value), table.count()), (Some("second"), 1));
        assert!(table.take(first).is_none());
        assert!((0..64).all(|bit| table.with(second ^ 1 << bit, |_| ()).is_none()));
    }

    #[test]
    fn a_slot_retires_rather_than_repeat_a_key() {
        let table = Table::new();
        let Vacancy(index) = table.vacancy().unwrap();
        let last = table.fill(Vacancy(PLACE - (ONE_GENERATION - 1) + index), 1, ());
        assert!(table.take(last).unwrap().1.is_none());
    }
}
