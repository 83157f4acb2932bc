//! Filling a contiguous output with values that depend on their position.

use tenon_core::{Element, Output, Result};

use super::cast_loop;
use crate::parallel::{self, SharedPointer};

/// Every batch but the last has this many elements.
pub(crate) const BATCH: usize = 256;

/// Has `fill` make the values from each multiple of [`BATCH`] as `T`, and converts them to the output's dtype.
pub(crate) fn generate<T: Element>(
    output: &mut Output<'_>,
    cost: usize,
    fill: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<()> {
    assert!(output.is_contiguous());
    let count = output.numel();
    let dtype = output.dtype();
    let data = SharedPointer(output.data_mut());
    let convert = (dtype != T::DTYPE).then(|| cast_loop(T::DTYPE, dtype));
    parallel::ranges(count.div_ceil(BATCH), BATCH * cost, |batches| {
        let mut staging = convert.map(|convert| (convert, [T::default(); BATCH]));
        for start in batches.map(|batch| batch * BATCH) {
            let place = data.get().wrapping_add(start * dtype.size());
            let len = BATCH.min(count - start);
            match &mut staging {
                // SAFETY: the batch lies within the output, which holds `T`, and is this task's alone.
                None => fill(start, unsafe { std::slice::from_raw_parts_mut(place.cast(), len) }),
                Some((convert, values)) => {
                    fill(start, &mut values[..len]);
                    // SAFETY: as above, for the output's dtype.
                    unsafe { convert(place, values.as_ptr().cast(), len) };
                }
            }
        }
        Ok(())
    })
}
