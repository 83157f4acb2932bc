//! A matrix whose columns are dealt out in turn to a few parts. From one sweep to the next each part tends to stay with
//! one thread, and so in its cache.

use std::hint::black_box;
use std::sync::Mutex;

use tenon_core::Result;
use tenon_core::memory::{self, Scratch};

use crate::Team;
use crate::dense::vectorized;
use crate::number::Number;

pub const LANES: usize = 16;
/// There are two parts for each this many columns. The count decides the rounding, so the threads have no say in it.
const COLUMNS_PER_PAIR: usize = 512;

pub type Chunk<T> = [T; LANES];

/// A vector of `len` zeros, and more of them up to a whole chunk.
pub fn padded<T: Number>(len: usize) -> Result<Scratch<T>> {
    memory::zeroed(len.next_multiple_of(LANES))
}

#[inline(always)]
pub fn chunks<T>(vector: &[T]) -> &[Chunk<T>] {
    vector.as_chunks().0
}

/// The sum of a chunk. Without the `black_box`, the loop that made it is shaped for this halving and runs far slower.
#[inline(always)]
pub fn total<T: Number>(lanes: Chunk<T>) -> T {
    let mut lanes = black_box(lanes);
    for half in [8, 4, 2, 1] {
        let (low, high) = lanes.split_at_mut(half);
        low.iter_mut().zip(high).for_each(|(low, high)| *low += *high);
    }
    lanes[0]
}

struct Part<T> {
    elements: Scratch<T>,
    sum: Scratch<T>,
    results: Scratch<T>,
}

pub struct Columns<T> {
    parts: Vec<Mutex<Part<T>>>,
    count: usize,
    /// The length of a padded column.
    pitch: usize,
}

impl<T: Number> Columns<T> {
    /// A copy of `a`, which has `rows` rows.
    pub fn new(a: &[T], rows: usize) -> Result<Self> {
        let count = a.len() / rows;
        let pitch = rows.next_multiple_of(LANES);
        let parts = if count <= 4 * LANES { 1 } else { 2 * (count / COLUMNS_PER_PAIR).max(1) };
        let part = |first: usize| {
            let each = count.div_ceil(parts);
            let mut elements = memory::scratch(each * pitch)?;
            for (to, from) in elements.chunks_exact_mut(pitch).zip(a.chunks_exact(rows).skip(first).step_by(parts)) {
                to[..rows].copy_from_slice(from);
                to[rows..].fill(T::ZERO);
            }
            Ok(Mutex::new(Part { elements, sum: padded(rows)?, results: memory::scratch(2 * each)? }))
        };
        Ok(Columns { parts: (0..parts).map(part).collect::<Result<_>>()?, count, pitch })
    }

    fn part(&mut self, column: usize) -> (&mut Part<T>, usize) {
        let parts = self.parts.len();
        (self.parts[column % parts].get_mut().expect("a sweep does not panic"), column / parts)
    }

    pub fn column(&mut self, column: usize) -> &[T] {
        let pitch = self.pitch;
        let (part, place) = self.part(column);
        &part.elements[place * pitch..][..pitch]
    }

    /// Runs `body` on each column from `first` on, with its index and a vector that it may add to. That vector's total
    /// is left in `sum`, and the two numbers that `body` gives in `results`. A column takes `cost` operations.
    #[inline(always)]
    pub fn sweep(
        &mut self,
        team: Team,
        first: usize,
        cost: usize,
        sum: &mut [T],
        results: [&mut [T]; 2],
        body: impl Fn(usize, &mut [Chunk<T>], &mut [Chunk<T>]) -> [T; 2] + Sync,
    ) -> Result<()> {
        let parts = self.parts.len();
        let count = self.count;
        let pitch = self.pitch;
        let places = |part: usize| (first + parts - 1 - part) / parts..(count + parts - 1 - part) / parts;
        team.0(parts, (count - first) / parts * cost, &|range| {
            for index in range {
                let Part { elements, sum, results } = &mut *self.parts[index].lock().expect("a sweep does not panic");
                sum.fill(T::ZERO);
                vectorized!(for place in places(index) {
                    let column = elements[place * pitch..][..pitch].as_chunks_mut().0;
                    results.as_chunks_mut().0[place] = body(place * parts + index, column, sum.as_chunks_mut().0);
                });
            }
            Ok(())
        })?;
        sum.fill(T::ZERO);
        let [firsts, seconds] = results;
        for index in 0..parts {
            let (part, _) = self.part(index);
            sum.iter_mut().zip(&*part.sum).for_each(|(sum, &term)| *sum += term);
            for place in places(index) {
                [firsts[place * parts + index], seconds[place * parts + index]] = part.results.as_chunks().0[place];
            }
        }
        Ok(())
    }
}
