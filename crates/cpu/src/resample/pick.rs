//! Resampling that only moves elements.

use tenon_core::{Element, Result};

use super::Taps;
use super::separable::Image;
use crate::{parallel, vectorized};

pub(super) fn run<T: Element>(image: Image<'_>, source: &[T], target: &mut [T]) -> Result<()> {
    let Image { rows, columns, channels, source_len, target_len } = image;
    let source_row = |row: usize| {
        rows.map_or(row, |taps| row / taps.outputs() * taps.inputs() + taps.runs[row % taps.outputs()].first)
    };
    let doubles = channels == 1 && columns.is_some_and(doubles);
    parallel::rows(target.len() / target_len, target_len, target, |range, target| {
        let mut previous = None;
        for (start, row) in (0..).step_by(target_len).zip(range.map(source_row)) {
            let (done, rest) = target.split_at_mut(start);
            let from = &source[row * source_len..][..source_len];
            let to = &mut rest[..target_len];
            match columns {
                None => to.copy_from_slice(from),
                _ if doubles => double(from, to),
                _ if previous.replace(row) == Some(row) => to.copy_from_slice(&done[start - target_len..]),
                Some(taps) if channels == 1 => {
                    to.iter_mut().zip(&taps.runs).for_each(|(to, run)| *to = from[run.first])
                }
                Some(taps) => {
                    for (pixel, run) in to.chunks_exact_mut(channels).zip(&taps.runs) {
                        pixel.copy_from_slice(&from[run.first * channels..][..channels]);
                    }
                }
            }
        }
        Ok(())
    })
}

/// Whether each input is repeated once: the commonest case, and one that vectorizes.
fn doubles(taps: &Taps) -> bool {
    taps.outputs() == 2 * taps.inputs() && taps.runs.iter().enumerate().all(|(output, run)| run.first == output / 2)
}

fn double<T: Copy>(from: &[T], to: &mut [T]) {
    vectorized!(to.as_chunks_mut().0.iter_mut().zip(from).for_each(|(pair, &element)| *pair = [element; 2]));
}
