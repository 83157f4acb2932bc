//! Starting a compiled kernel.

use smallvec::SmallVec;
use tenon_core::Result;
use tenon_nvidia::driver::{BUFFER_POINTER, BUFFER_SIZE, Handle, KernelNode};

use super::gpu::{Gpu, call};

/// Enough blocks to fill a multiprocessor several times over. A kernel loops over the rest.
const BLOCKS_PER_MULTIPROCESSOR: usize = 32;

/// A kernel's parameters, packed.
pub(crate) type Words = SmallVec<[u64; 24]>;

/// What a kernel's parameter is made from. Each is a pointer, an `i64`, a `u64`, an `f64` or a struct of those, so
/// there is no padding to agree on. A `bool` or a `usize` is an `i64`.
pub(crate) trait Argument {
    fn append(&self, words: &mut Words);
}

macro_rules! integers {
    ($($integer:ty),+) => {$(
        impl Argument for $integer {
            fn append(&self, words: &mut Words) {
                words.push(*self as u64);
            }
        }
    )+};
}

integers!(i64, u64, usize, bool);

impl Argument for f64 {
    fn append(&self, words: &mut Words) {
        words.push(self.to_bits());
    }
}

/// An `Array<T, N>`.
impl<T: Argument, const N: usize> Argument for [T; N] {
    fn append(&self, words: &mut Words) {
        self.iter().for_each(|element| element.append(words));
    }
}

impl Argument for Words {
    fn append(&self, words: &mut Words) {
        words.extend_from_slice(self);
    }
}

/// The threads of a launch, along x alone. There may be fewer blocks than were asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Grid {
    blocks: usize,
    threads: u32,
}

impl Grid {
    /// For a kernel that takes `for (i64 index : each_thread(count))`.
    pub fn threads(count: usize) -> Grid {
        let threads = count.next_multiple_of(32).clamp(32, 256);
        Grid::blocks(count.div_ceil(threads), threads)
    }

    /// For a kernel that takes `for (i64 index : each_block(count))`. `threads` is a multiple of 32.
    pub fn blocks(count: usize, threads: usize) -> Grid {
        Grid { blocks: count, threads: threads as u32 }
    }
}

/// A kernel that is loaded on a GPU.
#[derive(Clone, Copy)]
pub(crate) struct Compiled {
    pub(super) gpu: &'static Gpu,
    pub(super) function: Handle,
}

impl Compiled {
    /// An empty grid launches nothing.
    pub fn launch(self, grid: Grid, arguments: &[&dyn Argument]) -> Result<()> {
        if grid.blocks == 0 {
            return Ok(());
        }
        let grid = Grid { blocks: grid.blocks.min(BLOCKS_PER_MULTIPROCESSOR * self.gpu.multiprocessors), ..grid };
        let mut words = Words::new();
        arguments.iter().for_each(|argument| argument.append(&mut words));
        self.gpu.submit(Launch { function: self.function, grid, words })
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Launch {
    pub function: Handle,
    pub grid: Grid,
    words: Words,
}

impl Launch {
    /// The context must be current.
    pub fn start(&self, gpu: &Gpu) -> Result<()> {
        self.as_node(|&KernelNode { function, grid, block, shared_bytes, parameters, extra, .. }| {
            let ([blocks, ..], [threads, ..]) = (grid, block);
            // SAFETY: the twin gave the arguments that its kernel takes.
            unsafe {
                call!(
                    gpu.cuda,
                    cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared_bytes, gpu.stream, parameters, extra)
                )
            }
        })
    }

    pub fn as_node<T>(&self, show: impl FnOnce(&KernelNode) -> T) -> T {
        let bytes = size_of_val(&self.words[..]);
        let words = self.words.as_ptr().expose_provenance();
        let size = (&raw const bytes).expose_provenance();
        let extra = [BUFFER_POINTER, words, BUFFER_SIZE, size, 0];
        show(&KernelNode {
            function: self.function,
            grid: [self.grid.blocks as u32, 1, 1],
            block: [self.grid.threads, 1, 1],
            shared_bytes: 0,
            parameters: std::ptr::null(),
            extra: extra.as_ptr(),
            kernel: Handle::default(),
            context: Handle::default(),
        })
    }
}
