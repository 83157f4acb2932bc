//! The shared, reference-counted bytes behind tensors.

mod deferred;
mod encoded;
mod lock;
mod locks;

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

pub use deferred::{Access, Residence};
pub use encoded::Encoded;
use lock::Lock;
pub use locks::{PlanLocks, ReadLocks, StorageLocks};

use crate::counted::References;
use crate::memory::{self, Block, exhausted};
use crate::tally::Tally;
use crate::{Device, Diversion, Result, cells};

/// Up to this many bytes share one allocation with their header.
const INLINE_BYTES: usize = 768;

static LIVE_BYTES: Tally = Tally::new();

/// Runs once, on any thread, when borrowed memory is no longer needed.
pub type Deleter = Box<dyn FnOnce() + Send>;

/// Bytes that never move or change size. Cloning shares them.
pub struct Storage(NonNull<Header>);

#[repr(align(16))]
struct Header {
    references: References,
    lock: Lock,
    version: AtomicU64,
    /// Null while there are no bytes, and constant from then on.
    data: AtomicPtr<u8>,
    bytes: usize,
    owner: Owner,
    device: Device,
    writable: bool,
    host_has_address: AtomicBool,
    /// How many deferred reads and writes are waiting.
    claims: [AtomicU32; 2],
    birth: AtomicU64,
}

enum Owner {
    /// The data follows the header.
    Inline,
    Block {
        _block: Block,
    },
    Host(Option<Deleter>),
    Device(Deleter),
    /// The storage that a kernel filled in its place.
    Pending(OnceLock<Storage>),
    Hollow {
        _diversion: Diversion,
    },
    Encoded(Box<Encoded>),
}

// SAFETY: the header's mutable parts are atomic, the deleter is touched only by the last owner, and the data
// is reached through raw pointers under the lock.
unsafe impl Send for Storage {}
// SAFETY: as for `Send`.
unsafe impl Sync for Storage {}

impl Storage {
    /// Allocates `bytes` of the host's memory, with unspecified contents.
    #[inline]
    pub fn allocate(bytes: usize) -> Result<Storage> {
        memory::check_reserve()?;
        let storage = if bytes <= INLINE_BYTES && !memory::is_guarded() {
            Storage::new(None, bytes, Owner::Inline, Device::Cpu, true)?
        } else {
            let block = Block::new(bytes)?;
            Storage::new(Some(block.address()), bytes, Owner::Block { _block: block }, Device::Cpu, true)?
        };
        LIVE_BYTES.add(bytes);
        Ok(storage)
    }

    /// Wraps memory that Tenon allocated on a GPU, and that `free` gives back. Its address means nothing on the host.
    ///
    /// # Safety
    /// `data` must be valid on `device` for `bytes` until `free` is run or dropped.
    pub unsafe fn on_device(device: Device, data: NonNull<u8>, bytes: usize, free: Deleter) -> Result<Storage> {
        let storage = Storage::new(Some(data), bytes, Owner::Device(free), device, true)?;
        LIVE_BYTES.add(bytes);
        Ok(storage)
    }

    /// Wraps memory that the host has on `device`. If this fails, `deleter` is not called.
    ///
    /// # Safety
    /// `data` must be valid there for `bytes` until `deleter` runs, and for writes too if `writable`.
    pub unsafe fn borrow(
        device: Device,
        data: NonNull<u8>,
        bytes: usize,
        writable: bool,
        deleter: Option<Deleter>,
    ) -> Result<Storage> {
        Storage::new(Some(data), bytes, Owner::Host(deleter), device, writable)
    }

    #[inline(always)]
    fn new(data: Option<NonNull<u8>>, bytes: usize, owner: Owner, device: Device, writable: bool) -> Result<Storage> {
        let allocation = match Storage::beyond_a_cell(&owner, bytes) {
            // SAFETY: the layout holds at least a header.
            Some(layout) => NonNull::new(unsafe { std::alloc::alloc(layout) }),
            None => cells::allocate(),
        };
        let header = allocation.ok_or_else(|| exhausted(bytes))?.cast::<Header>();
        let host_has_address = AtomicBool::new(matches!(owner, Owner::Host(_)));
        // SAFETY: the allocation has room for the header, and for inline data after it.
        unsafe {
            header.write(Header {
                references: References::one(),
                lock: Lock::new(),
                version: AtomicU64::new(0),
                data: AtomicPtr::new(data.unwrap_or(header.add(1).cast()).as_ptr()),
                bytes,
                owner,
                device,
                writable,
                host_has_address,
                claims: Default::default(),
                birth: AtomicU64::new(0),
            });
        }
        Ok(Storage(header))
    }

    /// The layout of a header and its inline data, unless they fit a cell.
    #[inline]
    fn beyond_a_cell(owner: &Owner, bytes: usize) -> Option<Layout> {
        let total = size_of::<Header>() + if matches!(owner, Owner::Inline) { bytes } else { 0 };
        (total > cells::BYTES).then(|| Layout::from_size_align(total, align_of::<Header>()).expect("it is small"))
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: our reference keeps the header alive.
        unsafe { self.0.as_ref() }
    }

    /// The bytes of all storage that Tenon allocated and that is still in use.
    pub fn live_bytes() -> usize {
        LIVE_BYTES.total()
    }

    #[inline]
    pub fn data(&self) -> *mut u8 {
        self.header().data.load(Relaxed)
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.header().bytes
    }

    #[inline]
    pub fn device(&self) -> Device {
        self.header().device
    }

    #[inline]
    pub fn is_writable(&self) -> bool {
        self.header().writable
    }

    /// How many times Tenon has written here since the storage was filled.
    #[inline]
    pub fn version(&self) -> u64 {
        self.header().version.load(Relaxed)
    }

    #[inline]
    pub fn count_write(&self) {
        self.header().version.store(self.version() + 1, Relaxed);
    }

    /// A number that no other storage has had, if this one was made while something was being recorded. Otherwise 0.
    pub fn birth(&self) -> u64 {
        self.header().birth.load(Relaxed)
    }

    pub fn set_birth(&self, birth: u64) {
        self.header().birth.store(birth, Relaxed);
    }

    /// A number that differs for any other storage that is alive.
    pub fn identity(&self) -> usize {
        self.0.addr().get()
    }

    pub fn reference_count(&self) -> usize {
        self.header().references.count()
    }

    /// Whether the host knows the address, and so may read or write at any time.
    pub fn host_has_address(&self) -> bool {
        self.header().host_has_address.load(Relaxed)
    }

    pub fn give_address_to_host(&self) {
        self.header().host_has_address.store(true, Relaxed);
    }

    /// Whether nothing else, the host included, can see these bytes.
    pub fn is_private(&self) -> bool {
        self.header().references.is_one() && !self.host_has_address()
    }

    #[inline]
    pub fn is_same(&self, other: &Storage) -> bool {
        self.0 == other.0
    }
}

impl Clone for Storage {
    #[inline]
    fn clone(&self) -> Self {
        self.header().references.add();
        Storage(self.0)
    }
}

impl Drop for Storage {
    #[inline]
    fn drop(&mut self) {
        let header = self.header();
        if !header.references.remove() {
            return;
        }
        // SAFETY: this was the last reference, and inline data owns nothing.
        unsafe {
            if matches!(header.owner, Owner::Inline) && size_of::<Header>() + header.bytes <= cells::BYTES {
                LIVE_BYTES.subtract(header.bytes);
                cells::free(self.0.cast());
            } else {
                self.destroy();
            }
        }
    }
}

impl Storage {
    /// # Safety
    /// No reference is left.
    #[inline(never)]
    unsafe fn destroy(&mut self) {
        // SAFETY: the caller's promise, and `new` made the allocation with this layout.
        let Header { owner, bytes, .. } = unsafe {
            let header = self.0.read();
            match Storage::beyond_a_cell(&header.owner, header.bytes) {
                Some(layout) => std::alloc::dealloc(self.0.as_ptr().cast(), layout),
                None => cells::free(self.0.cast()),
            }
            header
        };
        match owner {
            Owner::Host(Some(deleter)) => deleter(),
            Owner::Device(free) => {
                LIVE_BYTES.subtract(bytes);
                free();
            }
            Owner::Host(None) | Owner::Pending(_) | Owner::Hollow { .. } | Owner::Encoded(_) => {}
            Owner::Inline | Owner::Block { .. } => LIVE_BYTES.subtract(bytes),
        }
    }
}
