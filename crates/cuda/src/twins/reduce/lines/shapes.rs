//! Where the lines of a tensor lie. `shapes.cuh` has the other half.

use std::cmp::Reverse;

use smallvec::SmallVec;
use tenon_core::Strided;

use super::Lines;
use crate::twins::common::{Axes, Divisor};

type Dims = SmallVec<[i64; 6]>;

impl Lines {
    /// `Lines<Middle>`: those along the middle axis of a contiguous tensor.
    pub fn middle([outer, length, inner]: [usize; 3]) -> Lines {
        Lines::new(outer * inner, length, inner, &[&length, &Divisor(inner as i64)])
    }

    /// [`Lines::middle`] for the last axis.
    pub fn last(tensor: &Strided<'_>) -> Lines {
        Lines::middle(tensor.around(tensor.sizes().len().saturating_sub(1)))
    }

    /// `Lines<Channels>`: each is all the elements of one channel of a contiguous tensor.
    pub fn channels([samples, channels, positions]: [usize; 3]) -> Lines {
        let neighbours = if positions == 1 { channels } else { 1 };
        Lines::new(channels, samples * positions, neighbours, &[&channels, &Divisor(positions as i64)])
    }

    /// `Lines<Anywhere<KEPT, FOLDED>>`, and those two numbers: the lines over the axes whose bits are set in `mask`.
    /// Both kinds of axes are walked in the order of memory.
    pub fn anywhere(input: &Strided<'_>, mask: u64) -> (Lines, [usize; 2]) {
        let sizes = input.sizes();
        let strides = input.strides();
        let moving = (0..sizes.len()).filter(|&axis| sizes[axis] != 1);
        let (mut folded, mut kept): (SmallVec<[usize; 6]>, _) = moving.partition(|axis| mask >> axis & 1 == 1);
        let mut result_strides = Dims::from_elem(0, sizes.len());
        let mut count = 1;
        for &axis in kept.iter().rev() {
            result_strides[axis] = count;
            count *= sizes[axis];
        }

        // An axis that only repeats its elements goes outermost.
        let distance = |axis: usize| if strides[axis] == 0 { u64::MAX } else { strides[axis].unsigned_abs() };
        kept.sort_by_key(|&axis| Reverse(distance(axis)));
        folded.sort_by_key(|&axis| Reverse(distance(axis)));
        let along = folded.last().map_or(u64::MAX, |&axis| distance(axis));
        let closer = kept.iter().filter(|&&axis| distance(axis) < along);
        let neighbours: i64 = closer.map(|&axis| sizes[axis]).product();
        let length: i64 = folded.iter().map(|&axis| sizes[axis]).product();

        let pick = |axes: &[usize], values: &[i64]| Dims::from_iter(axes.iter().map(|&axis| values[axis]));
        let kept = Axes::new(&pick(&kept, sizes), [&pick(&kept, strides), &pick(&kept, &result_strides)]);
        let folded = Axes::new(&pick(&folded, sizes), [&pick(&folded, strides)]);
        let lines = Lines::new(count as usize, length as usize, neighbours as usize, &[&kept, &folded]);
        (lines, [kept.room(), folded.room()])
    }
}
