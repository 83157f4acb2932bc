//! Fallible allocation of tensors' blocks and kernels' workspace.

mod cache;
mod guard;
mod region;
mod scratch;
mod shortage;

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};

pub use guard::is_guarded;
use region::{Origin, Region};
pub use scratch::{Scratch, scratch, zeroed};
pub(crate) use shortage::demand;
pub use shortage::{Allocator, check_reserve, check_room, insist, on_shortage};

use crate::tally::Tally;
use crate::{Error, Result, ensure, error};

/// Smaller blocks are `malloc`'s business.
const LARGE: usize = 64 << 10;
/// No address space is larger, and sums of a few such sizes cannot overflow.
const LARGEST: usize = 1 << 48;

/// The bytes of all blocks.
static IN_USE: Tally = Tally::new();
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Bounds the bytes of tensors and workspace together, or lifts the bound. What is allocated already stays.
pub fn set_limit(bytes: Option<usize>) {
    LIMIT.store(bytes.unwrap_or(usize::MAX), Relaxed);
    empty_cache();
}

/// Refuses `bytes` more, of which `counted` are among those in use already.
fn check_limit(bytes: usize, counted: usize) -> Result<()> {
    let limit = LIMIT.load(Relaxed);
    if limit == usize::MAX {
        return Ok(());
    }
    // Of two threads that have each counted their bytes, one at least then sees the other's.
    fence(SeqCst);
    let in_use = IN_USE.total().saturating_sub(counted);
    let fits = in_use.saturating_add(bytes) <= limit;
    ensure!(fits, Memory, "cannot allocate {bytes} bytes: {in_use} are in use, and the limit is {limit}");
    Ok(())
}

/// Returns the cached blocks to the operating system.
pub fn empty_cache() {
    cache::shrink_to(0);
}

pub(crate) fn exhausted(bytes: impl std::fmt::Display) -> Error {
    error!(Memory, "cannot allocate {bytes} bytes")
}

/// A region that counts as in use, and is kept for reuse afterwards. Its contents are unspecified.
pub(crate) struct Block(ManuallyDrop<Region>);

impl Block {
    pub(crate) fn new(wanted: usize) -> Result<Block> {
        if wanted > LARGEST {
            return Err(exhausted(wanted));
        }
        if is_guarded() {
            return Block::counted(wanted, guard::allocate);
        }
        if wanted < LARGE {
            return Block::counted(wanted, Region::on_heap);
        }
        // Eight classes per power of two waste at most an eighth.
        Block::counted(wanted.next_multiple_of(1 << (wanted.ilog2() - 3)), Block::large_region)
    }

    fn counted(bytes: usize, allocate: impl Fn(usize) -> Option<Region>) -> Result<Block> {
        check_reserve()?;
        IN_USE.add(bytes);
        let region =
            check_limit(bytes, bytes).and_then(|()| insist(|| allocate(bytes)).ok_or_else(|| exhausted(bytes)));
        if region.is_err() {
            IN_USE.subtract(bytes);
        }
        Ok(Block(ManuallyDrop::new(region?)))
    }

    fn large_region(bytes: usize) -> Option<Region> {
        cache::take(bytes).or_else(|| {
            cache::review_capacity();
            cache::shrink_to(LIMIT.load(Relaxed).saturating_sub(IN_USE.total()));
            Region::large(bytes)
        })
    }

    #[inline]
    pub(crate) fn address(&self) -> NonNull<u8> {
        self.0.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: this is the field's last use.
        let region = unsafe { ManuallyDrop::take(&mut self.0) };
        IN_USE.subtract(region.bytes);
        match region.origin {
            Origin::Workspace => scratch::keep(region),
            Origin::Heap | Origin::Mapping if region.bytes >= LARGE => cache::keep(region),
            _ => drop(region),
        }
    }
}

/// An empty vector with room for `capacity` items. Use it wherever the caller's arguments decide the capacity.
pub fn vec_with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let bytes = capacity.saturating_mul(size_of::<T>());
    if bytes >= LARGE {
        check_reserve()?;
        check_limit(bytes, 0)?;
    }
    let mut items = Vec::new();
    insist(|| items.try_reserve_exact(capacity).ok())
        .ok_or_else(|| exhausted(capacity as u128 * size_of::<T>() as u128))?;
    Ok(items)
}
