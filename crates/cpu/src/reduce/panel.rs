//! Lines along an axis that is not the last, taken side by side so that the inner loop runs across them.

use std::marker::PhantomData;

use smallvec::SmallVec;
use tenon_core::Result;

use crate::parallel::{self, SharedPointer};

/// The most lines in a panel, whose running state should stay in the first-level cache.
const WIDTH: usize = 1024;

/// Neighbouring lines of contiguous tensors whose shapes are `[outer, any, inner]`.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    outer: usize,
    first: usize,
    inner: usize,
    width: usize,
}

impl Panel {
    /// A running value for each line.
    pub fn state<T: Copy>(self, initial: T) -> SmallVec<[T; 32]> {
        SmallVec::from_elem(initial, self.width)
    }

    #[inline(always)]
    fn start(self, len: usize, position: usize) -> usize {
        (self.outer * len + position) * self.inner + self.first
    }

    /// The element at `position` of each line, in a tensor whose lines are `len` long.
    #[inline(always)]
    pub fn row<T>(self, elements: &[T], len: usize, position: usize) -> &[T] {
        &elements[self.start(len, position)..][..self.width]
    }
}

/// A panel's part of an output.
pub(super) struct Rows<'a, T> {
    panel: Panel,
    data: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> Rows<'_, T> {
    #[inline(always)]
    pub fn row(&mut self, position: usize) -> &mut [T] {
        assert!(position < self.len);
        // SAFETY: the row is within the output, and belongs to this panel alone.
        unsafe { std::slice::from_raw_parts_mut(self.data.add(self.panel.start(self.len, position)), self.panel.width) }
    }
}

/// Runs `body` on every panel of a shape that is not empty, with its parts of two outputs. One that is not needed
/// is [`unused`].
pub(super) fn panels<A: Send, B: Send>(
    [outer, len, inner]: [usize; 3],
    cost: usize,
    (first, second): (&mut [A], &mut [B]),
    body: &(dyn Fn(Panel, Rows<'_, A>, Rows<'_, B>) + Sync),
) -> Result<()> {
    // Narrower panels give every thread one. No line's result depends on its neighbours.
    let across = inner.div_ceil(WIDTH).max(parallel::thread_count().div_ceil(outer).min(inner.div_ceil(64)));
    let width = inner.div_ceil(across).next_multiple_of(16);
    let across = inner.div_ceil(width);
    let lens = [first.len(), second.len()].map(|elements| elements / (outer * inner));
    let (first, second) = (SharedPointer(first.as_mut_ptr()), SharedPointer(second.as_mut_ptr()));
    parallel::ranges(outer * across, (len * width.min(inner)).saturating_mul(cost), |tasks| {
        for task in tasks {
            let start = task % across * width;
            let panel = Panel { outer: task / across, first: start, inner, width: width.min(inner - start) };
            let first = Rows { panel, data: first.get(), len: lens[0], borrow: PhantomData };
            body(panel, first, Rows { panel, data: second.get(), len: lens[1], borrow: PhantomData });
        }
        Ok(())
    })
}

pub(super) fn unused() -> &'static mut [()] {
    &mut []
}
