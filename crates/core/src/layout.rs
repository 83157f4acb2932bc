//! Sizes, strides and the arithmetic on them.

use smallvec::{SmallVec, smallvec};

use crate::{Result, bail, ensure, error};

/// The most dimensions that a tensor may have.
pub const MAX_RANK: usize = 64;

/// No tensor has more elements, nor any storage more, so that a byte count always fits an `i64`.
const MAX_ELEMENTS: i64 = 1 << 58;

const INLINE_RANK: usize = 5;

/// One number per dimension, inline for the usual ranks.
pub type Dims = SmallVec<[i64; INLINE_RANK]>;

/// A copy of `values`. For so few, a call to `memcpy` would take longer than the copying.
#[inline]
fn dims(values: &[i64]) -> Dims {
    let inline: [i64; INLINE_RANK] = std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0));
    if values.len() <= inline.len() { Dims::from_buf_and_len(inline, values.len()) } else { Dims::from_slice(values) }
}

/// The number of elements in `sizes`. Every shape passes through here before a tensor gets it, so
/// products of a tensor's sizes cannot overflow.
#[inline]
pub fn checked_numel(sizes: &[i64]) -> Result<i64> {
    ensure!(sizes.len() <= MAX_RANK, Limit, "rank {} is over the limit of {MAX_RANK}", sizes.len());
    let (mut product, mut empty) = (1i64, false);
    for &size in sizes {
        ensure!(size >= 0, Shape, "the shape {sizes:?} has a negative size");
        empty |= size == 0;
        product = product.saturating_mul(size.max(1));
    }
    ensure!(product <= MAX_ELEMENTS, Limit, "the shape {sizes:?} is over the limit of 2^58 elements");
    Ok(if empty { 0 } else { product })
}

/// The row-major strides of sizes that passed [`checked_numel`].
#[inline]
pub fn contiguous_strides(sizes: &[i64]) -> Dims {
    let mut strides = dims(sizes);
    let mut step = 1;
    for stride in strides.iter_mut().rev() {
        step *= std::mem::replace(stride, step).max(1);
    }
    strides
}

/// The shape that `a` and `b` both broadcast to.
pub fn broadcast_sizes(a: &[i64], b: &[i64]) -> Result<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut sizes = dims(long);
    for (size, &other) in sizes.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        }
        ensure!(
            other == 1 || other == *size,
            Shape,
            "shapes {a:?} and {b:?} do not broadcast: sizes {size} and {other} differ"
        );
    }
    Ok(sizes)
}

/// Where a tensor's elements lie in its storage. Strides and the offset count elements; strides may be negative.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub sizes: Dims,
    pub strides: Dims,
    pub offset: i64,
}

/// What every call asks of a layout, worked out once.
#[derive(Clone, Copy)]
pub struct Measures {
    pub numel: i64,
    pub is_contiguous: bool,
}

impl Measures {
    #[inline]
    pub fn of(sizes: &[i64], strides: &[i64]) -> Measures {
        Measures { numel: count(sizes), is_contiguous: is_row_major(sizes, strides) }
    }
}

impl Clone for Layout {
    // `SmallVec`'s own `clone` goes element by element.
    #[inline(always)]
    fn clone(&self) -> Self {
        let mut copy = Layout::RANK_ZERO;
        copy.clone_from(self);
        copy
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        if self.is_spilled() || source.is_spilled() {
            return self.assign_spilled(source);
        }
        // SAFETY: neither owns anything but its own bytes.
        unsafe { std::ptr::copy_nonoverlapping(source, self, 1) };
    }
}

impl Layout {
    pub const RANK_ZERO: Layout = Layout { sizes: Dims::new_const(), strides: Dims::new_const(), offset: 0 };

    pub fn new(sizes: &[i64], strides: &[i64], offset: i64) -> Layout {
        Layout { sizes: dims(sizes), strides: dims(strides), offset }
    }

    /// The row-major layout.
    #[inline]
    pub fn contiguous(sizes: &[i64]) -> Result<Layout> {
        checked_numel(sizes)?;
        Ok(Layout { sizes: dims(sizes), strides: contiguous_strides(sizes), offset: 0 })
    }

    #[inline(always)]
    fn is_spilled(&self) -> bool {
        self.sizes.spilled() || self.strides.spilled()
    }

    #[cold]
    fn assign_spilled(&mut self, source: &Layout) {
        *self = Layout::new(&source.sizes, &source.strides, source.offset);
    }

    /// [`Layout::contiguous`] in place, for sizes that passed [`checked_numel`].
    #[inline(always)]
    pub fn make_contiguous(&mut self, sizes: &[i64]) {
        if sizes.len() > INLINE_RANK || self.is_spilled() {
            return self.spill_contiguous(sizes);
        }
        let own = self.sizes.as_mut_ptr();
        let strides = self.strides.as_mut_ptr();
        let mut step = 1;
        // SAFETY: both have the room, and each value is written before the lengths are set.
        unsafe {
            for (axis, &size) in sizes.iter().enumerate().rev() {
                (*own.add(axis), *strides.add(axis)) = (size, step);
                step *= size.max(1);
            }
            self.sizes.set_len(sizes.len());
            self.strides.set_len(sizes.len());
        }
        self.offset = 0;
    }

    #[cold]
    fn spill_contiguous(&mut self, sizes: &[i64]) {
        *self = Layout { sizes: dims(sizes), strides: contiguous_strides(sizes), offset: 0 };
    }

    /// A layout without gaps whose dimensions lie in `order`, outermost first.
    pub fn dense(sizes: &[i64], order: &[usize]) -> Result<Layout> {
        let mut layout = Layout::contiguous(sizes)?;
        let mut step = 1;
        for &axis in order.iter().rev() {
            layout.strides[axis] = step;
            step *= sizes[axis].max(1);
        }
        Ok(layout)
    }

    #[inline]
    pub fn numel(&self) -> i64 {
        count(&self.sizes)
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        is_row_major(&self.sizes, &self.strides)
    }

    /// The dimensions from outermost to innermost in memory. Those that are not stepped along keep their place.
    pub fn memory_order(&self) -> SmallVec<[usize; 8]> {
        let mut order: SmallVec<[usize; 8]> = (0..self.sizes.len()).collect();
        let stepped = |&axis: &usize| self.sizes[axis] > 1 && self.strides[axis] != 0;
        let places: SmallVec<[usize; 8]> = order.iter().copied().filter(stepped).collect();
        let mut sorted = places.clone();
        sorted.sort_by_key(|&axis| std::cmp::Reverse(self.strides[axis].unsigned_abs()));
        places.iter().zip(sorted).for_each(|(&place, axis)| order[place] = axis);
        order
    }

    /// The storage positions from the lowest element to just past the highest; empty if there are no elements.
    #[inline]
    pub fn extent(&self) -> Result<std::ops::Range<i64>> {
        if checked_numel(&self.sizes)? == 0 {
            return Ok(0..0);
        }
        let (mut low, mut high) = (self.offset, self.offset);
        for (&size, &stride) in self.sizes.iter().zip(&self.strides) {
            let end = if stride < 0 { &mut low } else { &mut high };
            *end = end.saturating_add(stride.saturating_mul(size - 1));
        }
        if low < -MAX_ELEMENTS || high > MAX_ELEMENTS {
            bail!(Limit, "shape {:?} with strides {:?} spans over 2^58 elements", self.sizes, self.strides);
        }
        Ok(low..high + 1)
    }

    /// The measures of an ordinary layout that lies within `available` elements, in one pass. `None` says nothing: it
    /// is also the answer for one that is empty, or large enough for its arithmetic to need care.
    #[inline(always)]
    pub fn measures_within(&self, available: i64) -> Option<Measures> {
        let mut numel = 1i64;
        let mut is_contiguous = true;
        let mut low = self.offset;
        let mut high = self.offset;
        let mut magnitudes = self.offset as u64;
        for (&size, &stride) in self.sizes.iter().zip(&self.strides).rev() {
            is_contiguous &= (size == 1) | (stride == numel);
            let reach = size.wrapping_sub(1).wrapping_mul(stride);
            (low, high) = (low.wrapping_add(reach.min(0)), high.wrapping_add(reach.max(0)));
            numel = numel.wrapping_mul(size);
            magnitudes |= size.wrapping_sub(1) as u64 | stride.unsigned_abs() | numel as u64;
        }
        let is_ordinary = magnitudes < 1 << 28 && self.sizes.len() <= MAX_RANK;
        (is_ordinary && low >= 0 && high < available).then_some(Measures { numel, is_contiguous })
    }

    /// Zeroes the strides and offset that address nothing and are too large for arithmetic to be safe on them.
    #[inline]
    pub fn tame(&mut self) {
        for step in self.strides.iter_mut().chain([&mut self.offset]) {
            if step.unsigned_abs() > MAX_ELEMENTS as u64 {
                *step = 0;
            }
        }
    }

    /// Whether two indices reach the same element.
    pub fn overlaps_itself(&self) -> Result<bool> {
        if self.is_contiguous() {
            return Ok(false);
        }
        let stepped = self.strides.iter().zip(&self.sizes).filter(|&(_, &size)| size > 1);
        let mut axes: SmallVec<[(i64, i64); 8]> = stepped.map(|(stride, &size)| (stride.abs(), size)).collect();
        axes.sort_unstable();
        let mut reach = 0;
        let nested = axes.iter().all(|&(stride, size)| {
            let clears_inner_axes = stride > reach;
            reach += stride * (size - 1);
            clears_inner_axes
        });
        let extent = self.extent()?;
        if nested || axes[0].0 == 0 || self.numel() > extent.end - extent.start {
            return Ok(!nested);
        }
        // Interleaved dimensions, which only `as_strided` makes: look at every position.
        let mut seen = crate::memory::zeroed::<u8>((extent.end - extent.start) as usize)?;
        Ok(self.positions().any(|position| std::mem::replace(&mut seen[(position - extent.start) as usize], 1) == 1))
    }

    /// The storage position of each element, in row-major order.
    pub fn positions(&self) -> impl Iterator<Item = i64> + '_ {
        let mut index: Dims = smallvec![0; self.sizes.len()];
        let mut next = self.offset;
        (0..self.numel()).map(move |_| {
            let position = next;
            for axis in (0..index.len()).rev() {
                index[axis] += 1;
                if index[axis] < self.sizes[axis] {
                    next += self.strides[axis];
                    break;
                }
                next -= self.strides[axis] * (self.sizes[axis] - 1);
                index[axis] = 0;
            }
            position
        })
    }

    /// This layout repeated to fill `sizes`, by zero strides.
    pub fn broadcast_to(&self, sizes: &[i64]) -> Result<Layout> {
        let mismatch = || error!(Shape, "shape {:?} does not broadcast to {sizes:?}", self.sizes);
        let added = sizes.len().checked_sub(self.sizes.len()).ok_or_else(mismatch)?;
        let mut strides: Dims = smallvec![0; sizes.len()];
        for (axis, (&size, &stride)) in self.sizes.iter().zip(&self.strides).enumerate() {
            match sizes[added + axis] {
                target if target == size => strides[added + axis] = stride,
                _ if size == 1 => {}
                _ => return Err(mismatch()),
            }
        }
        Ok(Layout { sizes: dims(sizes), strides, offset: self.offset })
    }

    /// The same elements in the same order under `sizes`, if strides can express that. The counts must agree.
    pub fn reshaped(&self, sizes: &[i64]) -> Option<Layout> {
        let mut strides = contiguous_strides(sizes);
        if !self.is_contiguous() {
            // Each run of old dimensions that steps evenly must be covered exactly by a run of new ones.
            let mut old = self.sizes.iter().zip(&self.strides).rev().filter(|&(&size, _)| size != 1).peekable();
            let (mut left, mut step) = (1, 1);
            for (&size, stride) in sizes.iter().zip(&mut strides).rev() {
                if left == 1 && size != 1 {
                    let (&inner_size, &inner_stride) = old.next()?;
                    (left, step) = (inner_size, inner_stride);
                    while let Some((&outer_size, _)) = old.next_if(|&(_, &outer)| outer == step * left) {
                        left *= outer_size;
                    }
                }
                if left % size != 0 {
                    return None;
                }
                *stride = step;
                (left, step) = (left / size, step * size);
            }
        }
        Some(Layout { sizes: dims(sizes), strides, offset: self.offset })
    }

    /// Adds a dimension before `axis`.
    pub fn insert_axis(&mut self, axis: usize, size: i64, stride: i64) {
        self.sizes.insert(axis, size);
        self.strides.insert(axis, stride);
    }

    /// Removes a dimension, and gives its size and stride.
    #[inline(always)]
    pub fn remove_axis(&mut self, axis: usize) -> (i64, i64) {
        let remove = |values: &mut Dims| {
            let last = values.pop().expect("the axis exists");
            values[axis..].iter_mut().rev().fold(last, |next, value| std::mem::replace(value, next))
        };
        (remove(&mut self.sizes), remove(&mut self.strides))
    }
}

/// The product of sizes that passed [`checked_numel`]. The early exit keeps the compiler from vectorizing it.
#[inline]
fn count(sizes: &[i64]) -> i64 {
    sizes.iter().try_fold(1i64, |product, &size| (size != 0).then_some(product.wrapping_mul(size))).unwrap_or(0)
}

#[inline]
fn is_row_major(sizes: &[i64], strides: &[i64]) -> bool {
    let (mut step, mut in_order) = (1, true);
    for (&size, &stride) in sizes.iter().zip(strides).rev() {
        in_order &= size == 1 || stride == step;
        step *= size;
    }
    in_order || step == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn sizes_are_checked_even_when_the_tensor_is_empty() {
        assert_eq!(checked_numel(&[0, i64::MAX, 2]).unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(checked_numel(&[2, -1]).unwrap_err().kind(), ErrorKind::Shape);
        assert_eq!(checked_numel(&[3, 0]).unwrap(), 0);
    }

    #[test]
    fn the_quick_measures_agree_with_the_careful_ones() {
        let values = [i64::MIN, -(1 << 32), -3, -1, 0, 1, 2, 3, 1 << 24, 1 << 32, i64::MAX];
        let mut accepted = 0;
        for choice in 0..values.len().pow(5) {
            let [m, n, down, across, offset] =
                [0, 1, 2, 3, 4].map(|k| values[choice / values.len().pow(k) % values.len()]);
            let layout = Layout::new(&[m, n], &[down, across], offset);
            let Some(Measures { numel, is_contiguous }) = layout.measures_within(9) else { continue };
            let extent = layout.extent().unwrap();
            assert!(extent.start >= 0 && extent.end <= 9, "{layout:?}");
            assert_eq!((numel, is_contiguous), (layout.numel(), layout.is_contiguous()), "{layout:?}");
            accepted += 1;
        }
        assert!(accepted > 500);
    }

    #[test]
    fn self_overlap_is_exact() {
        for (strides, overlaps) in [([0, 1], true), ([1, 1], true), ([2, 3], false), ([-3, 1], false), ([4, 8], true)] {
            assert_eq!(Layout::new(&[3, 3], &strides, 9).overlaps_itself().unwrap(), overlaps, "{strides:?}");
        }
    }

    #[test]
    fn a_reshaped_layout_visits_the_same_positions() {
        let layout = Layout::new(&[2, 3, 4], &[-40, 8, 2], 40);
        for sizes in [&[2, 12][..], &[2, 1, 6, 2], &[1, 2, 2, 2, 3, 1]] {
            assert!(layout.reshaped(sizes).unwrap().positions().eq(layout.positions()));
        }
        assert!(layout.reshaped(&[6, 4]).is_none());
    }
}
