//! Bringing the lines along an axis to a transform, a group at a time.

use tenon_core::{Element, Result, memory};
use tenon_cpu::isa::prefetch;
use tenon_cpu::parallel::{self, SharedPointer};
use tenon_cpu::vectorized;

/// Short lines are grouped up to about this many points, which stay in the first-level cache.
const GROUP_POINTS: usize = 1024;
/// Lines that lie side by side are gathered at least this many together, to use whole cache lines.
pub const NEIGHBOURS: usize = 16;
/// The cost of a point, in simple element operations.
pub const POINT_COST: usize = 8;

/// Fills some contiguous lines from as many others, given a workspace.
pub type Transform<'a, S, D, W> = dyn Fn(&[S], &mut [D], &mut [W]) + Sync + 'a;

/// A source of the shape `[outer, from, inner]` and a destination of `[outer, to, inner]`, neither empty.
#[derive(Clone, Copy)]
pub struct Lines {
    pub outer: usize,
    pub inner: usize,
    pub from: usize,
    pub to: usize,
}

impl Lines {
    /// The most lines that a transform is given at once. It does not depend on the number of threads.
    pub fn group(self) -> usize {
        let fitting = GROUP_POINTS / self.from.max(self.to);
        if self.inner == 1 { fitting.clamp(1, self.outer) } else { fitting.max(NEIGHBOURS).min(self.inner) }
    }

    pub fn map<S: Element, D: Element, W: Element>(
        self,
        source: &[S],
        destination: &mut [D],
        workspace: usize,
        transform: &Transform<'_, S, D, W>,
    ) -> Result<()> {
        let Lines { outer, inner, from, to } = self;
        let group = self.group();
        assert!(source.len() == outer * from * inner && destination.len() == outer * to * inner);
        let destination = SharedPointer(destination.as_mut_ptr());
        let cost = group * from.max(to) * POINT_COST;
        if inner == 1 {
            return parallel::ranges(outer.div_ceil(group), cost, |groups| {
                let mut workspace = memory::scratch(workspace)?;
                for first in groups.map(|index| index * group) {
                    let count = group.min(outer - first);
                    // SAFETY: these lines are within the destination, and belong to no other group.
                    let results =
                        unsafe { std::slice::from_raw_parts_mut(destination.get().add(first * to), count * to) };
                    transform(&source[first * from..][..count * from], results, &mut workspace);
                }
                Ok(())
            });
        }
        let across = inner.div_ceil(group);
        parallel::ranges(outer * across, cost, |groups| {
            let mut workspace = memory::scratch(workspace)?;
            let (mut gathered, mut results) = (memory::scratch(group * from)?, memory::scratch(group * to)?);
            for (plane, first) in groups.map(|index| (index / across, index % across * group)) {
                let count = group.min(inner - first);
                // SAFETY: these are `count` columns of one plane, which belong to no other group.
                unsafe {
                    let columns = source.as_ptr().add(plane * from * inner + first);
                    transpose(columns, inner, gathered.as_mut_ptr(), from, [from, count]);
                    transform(&gathered[..count * from], &mut results[..count * to], &mut workspace);
                    transpose(
                        results.as_ptr(),
                        to,
                        destination.get().add(plane * to * inner + first),
                        inner,
                        [count, to],
                    );
                }
            }
            Ok(())
        })
    }
}

/// Copies a matrix of `rows` by `columns` to its transpose, in squares that use up the cache lines that they touch.
/// Whichever has more rows is taken to be far away: its rows are too short for the processor to fetch them ahead.
///
/// # Safety
/// Both matrices must be valid with their strides between rows, and must not overlap.
pub unsafe fn transpose<T: Copy>(
    from: *const T,
    from_stride: usize,
    to: *mut T,
    to_stride: usize,
    [rows, columns]: [usize; 2],
) {
    const SIDE: usize = 4;
    const AHEAD: usize = 4 * SIDE;
    let is_tall = rows >= columns;
    let (far, far_stride, long, short) =
        if is_tall { (from, from_stride, rows, columns) } else { (to.cast_const(), to_stride, columns, rows) };
    // SAFETY: the indices are within both matrices.
    vectorized!(unsafe {
        for along in (0..long).step_by(SIDE) {
            for row in along + AHEAD..long.min(along + AHEAD + SIDE) {
                let row = far.wrapping_add(row * far_stride);
                (0..short).step_by(64 / size_of::<T>()).for_each(|at| prefetch(row.wrapping_add(at)));
                prefetch(row.wrapping_add(short - 1));
            }
            for across in (0..short).step_by(SIDE) {
                let (top, left) = if is_tall { (along, across) } else { (across, along) };
                let (from, to) = (from.add(top * from_stride + left), to.add(left * to_stride + top));
                if top + SIDE <= rows && left + SIDE <= columns {
                    let [a, b, c, d] = [0, 1, 2, 3].map(|row| from.add(row * from_stride).cast::<[T; SIDE]>().read());
                    (0..SIDE).for_each(|k| to.add(k * to_stride).cast::<[T; SIDE]>().write([a[k], b[k], c[k], d[k]]));
                    continue;
                }
                for row in 0..SIDE.min(rows - top) {
                    for column in 0..SIDE.min(columns - left) {
                        to.add(column * to_stride + row).write(from.add(row * from_stride + column).read());
                    }
                }
            }
        }
    });
}
