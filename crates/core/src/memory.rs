//! Fallible allocation, and a bounded cache of large blocks.
//!
//! Fresh pages cost a fault each, which is most of the time of a large pointwise operator. So freed blocks are
//! kept by size class and handed out again.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::{Element, Error, Result, ensure, error};

const ALIGNMENT: usize = 64;
/// Smaller blocks are `malloc`'s business.
const SMALLEST_CACHED: usize = 64 << 10;
const CACHE_BYTES: usize = 256 << 20;
const CACHE_BLOCKS: usize = 128;
/// No address space is larger, and sums of a few such sizes cannot overflow.
const LARGEST: usize = 1 << 48;
const HUGE_PAGE: usize = 2 << 20;

/// Freed blocks, oldest first.
static CACHE: Mutex<Vec<Pages>> = Mutex::new(Vec::new());

/// The bytes of all blocks that are not in the cache.
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Bounds the bytes of tensors and workspace together, or lifts the bound. What is allocated already stays.
pub fn set_limit(bytes: Option<usize>) {
    LIMIT.store(bytes.unwrap_or(usize::MAX), Relaxed);
    empty_cache();
}

fn check_limit(bytes: usize, in_use: usize) -> Result<()> {
    let limit = LIMIT.load(Relaxed);
    let fits = in_use.saturating_add(bytes) <= limit;
    ensure!(fits, Memory, "cannot allocate {bytes} bytes: {in_use} are in use, and the limit is {limit}");
    Ok(())
}

/// Returns the cached blocks to the operating system.
pub fn empty_cache() {
    drop(std::mem::take(&mut *CACHE.lock()));
}

pub(crate) fn exhausted(bytes: impl std::fmt::Display) -> Error {
    error!(Memory, "cannot allocate {bytes} bytes")
}

/// An anonymous mapping.
struct Pages {
    address: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a mapping has one owner and belongs to no thread.
unsafe impl Send for Pages {}

impl Pages {
    fn map(bytes: usize) -> Option<Pages> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the kernel's choosing touches nothing that exists.
        let address = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0) };
        if address == libc::MAP_FAILED {
            return None;
        }
        #[cfg(target_os = "linux")]
        if bytes >= 2 * HUGE_PAGE {
            // SAFETY: advice about the mapping just made. It may be ignored.
            unsafe { libc::madvise(address, bytes, libc::MADV_HUGEPAGE) };
        }
        Some(Pages { address: NonNull::new(address.cast())?, bytes })
    }

    fn take(bytes: usize) -> Option<Pages> {
        let mut cache = CACHE.lock();
        if let Some(newest) = cache.iter().rposition(|pages| pages.bytes == bytes) {
            return Some(cache.remove(newest));
        }
        if IN_USE.load(Relaxed).saturating_add(total(&cache)) > LIMIT.load(Relaxed) {
            cache.clear();
        }
        drop(cache);
        Pages::map(bytes).or_else(|| {
            empty_cache();
            Pages::map(bytes)
        })
    }

    fn recycle(self) {
        if self.bytes > CACHE_BYTES {
            return;
        }
        let mut cache = CACHE.lock();
        cache.push(self);
        while cache.len() > CACHE_BLOCKS || total(&cache) > CACHE_BYTES {
            cache.remove(0);
        }
    }
}

fn total(cache: &[Pages]) -> usize {
    cache.iter().map(|pages| pages.bytes).sum()
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing refers to it any more.
        unsafe { libc::munmap(self.address.as_ptr().cast(), self.bytes) };
    }
}

/// Bytes with unspecified contents, aligned to a cache line.
pub(crate) struct Block {
    address: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a block is plain memory with one owner.
unsafe impl Send for Block {}
// SAFETY: a shared block gives out only its address.
unsafe impl Sync for Block {}

impl Block {
    pub(crate) fn new(wanted: usize) -> Result<Block> {
        let is_large = wanted >= SMALLEST_CACHED;
        // Eight classes per power of two waste at most an eighth.
        let class = if is_large { 1 << (wanted.ilog2() - 3) } else { 1 };
        let bytes = wanted
            .checked_next_multiple_of(class)
            .filter(|&bytes| bytes <= LARGEST)
            .ok_or_else(|| exhausted(wanted))?;
        let address = check_limit(bytes, IN_USE.fetch_add(bytes, Relaxed)).and_then(|()| {
            let address = match is_large {
                true => Pages::take(bytes).map(|pages| std::mem::ManuallyDrop::new(pages).address),
                // SAFETY: the layout's size is not zero.
                false => NonNull::new(unsafe { std::alloc::alloc(Block::small_layout(bytes)) }),
            };
            address.ok_or_else(|| exhausted(wanted))
        });
        Ok(Block { address: address.inspect_err(|_| _ = IN_USE.fetch_sub(bytes, Relaxed))?, bytes })
    }

    fn small_layout(bytes: usize) -> Layout {
        Layout::from_size_align(bytes.max(1), ALIGNMENT).expect("a small size and a power of two")
    }

    pub(crate) fn address(&self) -> NonNull<u8> {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        IN_USE.fetch_sub(self.bytes, Relaxed);
        if self.bytes >= SMALLEST_CACHED {
            Pages { address: self.address, bytes: self.bytes }.recycle();
        } else {
            // SAFETY: allocated in `new` with this layout.
            unsafe { std::alloc::dealloc(self.address.as_ptr(), Block::small_layout(self.bytes)) };
        }
    }
}

/// A kernel's workspace: a slice of elements whose allocation may fail without ending the process.
pub struct Scratch<T> {
    block: Block,
    len: usize,
    elements: PhantomData<T>,
}

/// Workspace for `len` elements with unspecified values.
pub fn scratch<T: Element>(len: usize) -> Result<Scratch<T>> {
    let bytes = len.checked_mul(size_of::<T>()).ok_or_else(|| exhausted(len as u128 * size_of::<T>() as u128))?;
    Ok(Scratch { block: Block::new(bytes)?, len, elements: PhantomData })
}

/// Workspace of `len` zeros.
pub fn zeroed<T: Element>(len: usize) -> Result<Scratch<T>> {
    let mut elements = scratch(len)?;
    elements.fill(T::default());
    Ok(elements)
}

/// An empty vector with room for `capacity` items. Use it wherever the caller's arguments decide the capacity.
pub fn vec_with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    if capacity.saturating_mul(size_of::<T>()) >= SMALLEST_CACHED {
        check_limit(capacity.saturating_mul(size_of::<T>()), IN_USE.load(Relaxed))?;
    }
    items.try_reserve_exact(capacity).map_err(|_| exhausted(capacity as u128 * size_of::<T>() as u128))?;
    Ok(items)
}

impl<T> Deref for Scratch<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the block holds `len` elements, for which any bits are valid.
        unsafe { std::slice::from_raw_parts(self.block.address.as_ptr().cast(), self.len) }
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the block has no other owner.
        unsafe { std::slice::from_raw_parts_mut(self.block.address.as_ptr().cast(), self.len) }
    }
}
