//! Binary search in sorted lines.

use tenon_core::{Inputs, Kernel, Output, Result, with_dtype};

use super::key::Keyed;
use crate::parallel;

/// Searches that advance together, so that their loads overlap.
const BATCH: usize = 8;

/// For each element of the second input, how many of its line of the first are below it or, if `right`, not above.
/// The elements are shared out evenly among the lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub right: bool,
}

impl Kernel for Search {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([sorted, values], []) = inputs.named();
        let places = outputs[0].slice_mut::<i64>();
        if sorted.numel() == 0 || places.is_empty() {
            places.fill(0);
            return Ok(());
        }
        let len = sorted.size(sorted.sizes().len() - 1);
        let per_line = places.len() / (sorted.numel() / len);
        with_dtype!(sorted.dtype(), T in floats | halves | integers | bool => {
            let (sorted, values) = (sorted.slice::<T>(), values.slice::<T>());
            parallel::rows(places.len(), 4 * len.ilog2() as usize + 4, places, |range, places| {
                let mut at = range.start;
                while at < range.end {
                    let line = at / per_line;
                    let end = range.end.min((line + 1) * per_line);
                    let places = places[at - range.start..].chunks_mut(BATCH);
                    for (values, places) in values[at..end].chunks(BATCH).zip(places) {
                        self.search(&sorted[line * len..][..len], values, places);
                    }
                    at = end;
                }
                Ok(())
            })
        })
    }
}

impl Search {
    fn search<T: Keyed>(&self, line: &[T], values: &[T], places: &mut [i64]) {
        let mut searches = [(0, 0); BATCH];
        let searches = &mut searches[..values.len()];
        searches.iter_mut().zip(values).for_each(|((key, _), value)| *key = value.key());
        let precedes = |position: usize, key: u64| {
            let found = line[position].key();
            (found < key) | (self.right & (found == key))
        };
        let mut span = line.len();
        while span > 1 {
            let half = span / 2;
            for (key, low) in &mut *searches {
                *low = std::hint::select_unpredictable(precedes(*low + half, *key), *low + half, *low);
            }
            span -= half;
        }
        for (place, &(key, low)) in places.iter_mut().zip(&*searches) {
            *place = (low + usize::from(precedes(low, key))) as i64;
        }
    }
}
