//! Sorting entries by the digits of their keys, or by comparison where that is quicker.

use std::ops::Range;
use std::slice::from_raw_parts_mut;

use tenon_core::Result;

use super::key::{Entry, span};
use crate::parallel::{self, SharedPointer};
use crate::vectorized;

/// Shorter lines do not pay for clearing the counters.
const SHORTEST: usize = 256;
/// Longer lines pay for wide digits.
const LONG: usize = 4096;
const NARROW_DIGIT: u32 = 8;
const WIDE_DIGIT: u32 = 11;
const MOST_PASSES: u32 = 4;
/// Passes over this many bytes, and as many spare ones, stay in the second-level cache.
const CACHED_BYTES: usize = 192 << 10;

/// Sorts `entries`, among which equal keys are in order of position. `spare` is workspace of the same length.
pub(super) fn sort<E: Entry>(entries: &mut [E], spare: &mut [E]) -> Result<()> {
    if entries.len() < SHORTEST {
        entries.sort_unstable_by_key(E::rank);
        return Ok(());
    }
    let (lowest, highest) = vectorized!(span(entries.iter().map(|entry| entry.key())));
    let bits = u64::BITS - (highest - lowest).leading_zeros();
    let passes = bits.div_ceil(if entries.len() < LONG { NARROW_DIGIT } else { WIDE_DIGIT });
    if passes <= 1 || passes <= MOST_PASSES && size_of_val(entries) <= CACHED_BYTES {
        from_lowest_digit(entries, spare, lowest, bits, passes)
    } else if entries.len() < LONG {
        entries.sort_unstable_by_key(E::rank);
        Ok(())
    } else {
        by_highest_digit(entries, spare, lowest, bits - NARROW_DIGIT..bits)
    }
}

/// Copies `from` in the stable order of the `digit` of each key's excess over `lowest`, and gives the end of each
/// digit's entries. Threads may take one of its `parts` each.
fn distribute<E: Entry>(from: &[E], to: &mut [E], lowest: u64, digit: Range<u32>, parts: usize) -> Result<Vec<usize>> {
    assert!(from.len() == to.len());
    let values = 1 << digit.len();
    let part_len = from.len().div_ceil(parts);
    let to = SharedPointer(to.as_mut_ptr());
    let digit = |entry: E| ((entry.key() - lowest) >> digit.start) as usize & (values - 1);
    // Each part of `from` has a counter for each value of the digit.
    let mut places = vec![0usize; parts * values];
    let count = |places: &mut [usize], is_last: bool| {
        parallel::rows(parts, 2 * part_len, places, |range, places| {
            for (part, places) in from.chunks(part_len).skip(range.start).zip(places.chunks_exact_mut(values)) {
                let places = part.iter().map(|&entry| {
                    let place = &mut places[digit(entry)];
                    std::mem::replace(place, *place + 1)
                });
                match is_last {
                    // SAFETY: the first count gave each entry a place of its own within `to`.
                    true => places.zip(part).for_each(|(place, &entry)| unsafe { to.get().add(place).write(entry) }),
                    false => places.for_each(drop),
                }
            }
            Ok(())
        })
    };
    count(&mut places, false)?;
    let in_order = (0..values).flat_map(|value| (0..parts).map(move |part| part * values + value));
    in_order.fold(0, |before, counter| before + std::mem::replace(&mut places[counter], before));
    count(&mut places, true)?;
    places.drain(..(parts - 1) * values);
    Ok(places)
}

fn from_lowest_digit<E: Entry>(entries: &mut [E], spare: &mut [E], lowest: u64, bits: u32, passes: u32) -> Result<()> {
    let (mut from, mut to) = (entries, spare);
    for pass in 0..passes {
        distribute(from, to, lowest, bits * pass / passes..bits * (pass + 1) / passes, 1)?;
        std::mem::swap(&mut from, &mut to);
    }
    if passes % 2 == 1 {
        to.copy_from_slice(from);
    }
    Ok(())
}

/// Splits a long line into buckets, which are small enough for the cache and independent enough for threads.
fn by_highest_digit<E: Entry>(entries: &mut [E], spare: &mut [E], lowest: u64, digit: Range<u32>) -> Result<()> {
    let len = entries.len();
    let ends = distribute(entries, spare, lowest, digit, parallel::available_threads())?;
    let (sorted, buckets) = (SharedPointer(entries.as_mut_ptr()), SharedPointer(spare.as_mut_ptr()));
    parallel::ranges(len, 16, |share| {
        let starts = std::iter::once(&0).chain(&ends);
        for (&start, &end) in starts.zip(&ends).filter(|(start, _)| share.contains(start)) {
            // SAFETY: buckets are disjoint, and each belongs to the one task in whose share it starts.
            let [bucket, sorted] =
                [&buckets, &sorted].map(|all| unsafe { from_raw_parts_mut(all.get().add(start), end - start) });
            sort(bucket, sorted)?;
            sorted.copy_from_slice(bucket);
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_width_sorts_as_comparison_does() {
        for (len, bits) in [(300, 0), (300, 1), (300, 9), (300, 32), (300, 63), (5000, 23), (5000, 63), (60_001, 12)] {
            let key = |position: usize| (position as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1 >> (63 - bits);
            let mut entries: Vec<[u64; 2]> =
                (0..len).map(|position| Entry::new(key(position) + 77, position)).collect();
            let mut expected = entries.clone();
            expected.sort_unstable_by_key(Entry::rank);
            sort(&mut entries, &mut vec![[0; 2]; len]).unwrap();
            assert_eq!(entries, expected, "{len} keys of {bits} bits");
        }
    }
}
