//! Resampling by weighted sums.
//!
//! Blending whole rows vectorizes and blending along a row does not, so the second is done on whichever side, input
//! or output, has fewer rows.

use num_traits::{Float, Zero};
use tenon_core::{DType, Element, Result, memory};

use super::Taps;
use super::separable::Image;
use super::taps::Run;
use crate::{parallel, vectorized};

/// An element type that can be blended.
pub(super) trait Sample: Element {
    type Sum: Element + Float;

    fn widen(self) -> Self::Sum;
    fn narrow(sum: Self::Sum) -> Self;
}

macro_rules! samples {
    ($($T:ty: $Sum:ty, |$sum:ident| $narrow:expr;)+) => {$(
        impl Sample for $T {
            type Sum = $Sum;

            #[inline(always)]
            fn widen(self) -> $Sum {
                self.into()
            }

            #[inline(always)]
            fn narrow($sum: $Sum) -> $T {
                $narrow
            }
        }
    )+};
}

samples! {
    f32: f32, |sum| sum;
    f64: f64, |sum| sum;
    // Adding 2^23 leaves a whole number in the low bits, which vectorizes where a saturating cast does not.
    u8: f32, |sum| ((sum + 0.5).floor().clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8;
}

/// Taps with their weights in the type of the sums.
struct Weighted<'a, T: Sample> {
    taps: &'a Taps,
    weights: memory::Scratch<T::Sum>,
}

impl<'a, T: Sample> Weighted<'a, T> {
    fn new(taps: &'a Taps) -> Result<Self> {
        let mut weights = memory::scratch::<T::Sum>(taps.weights.len())?;
        weights.iter_mut().zip(&taps.weights).for_each(|(narrow, weight)| *narrow = weight.cast());
        Ok(Weighted { taps, weights })
    }

    #[inline(always)]
    fn of(&self, run: &Run) -> &[T::Sum] {
        &self.weights[run.weights.clone()]
    }

    /// Blends whole rows into `target`. Row `i` is the `i & mask`th of `rows`.
    fn across(&self, run: &Run, rows: &[T], mask: usize, target: &mut [T]) {
        let len = target.len();
        vectorized!(blend(self.of(run), |tap| &rows[((run.first + tap) & mask) * len..][..len], target));
    }

    /// Resamples one row of pixels.
    fn along(&self, channels: usize, source: &[T], target: &mut [T]) {
        if channels == 3 {
            return self.along_colours(source, target);
        }
        if channels > 1 {
            return vectorized!(for (pixel, run) in target.chunks_exact_mut(channels).zip(&self.taps.runs) {
                blend(self.of(run), |tap| &source[(run.first + tap) * channels..][..channels], pixel);
            });
        }
        vectorized!(for (element, run) in target.iter_mut().zip(&self.taps.runs) {
            *element = T::narrow(match (self.of(run), &source[run.first..]) {
                (&[u, v], &[a, b, ..]) => u * a.widen() + v * b.widen(),
                (&[u, v, w, x], &[a, b, c, d, ..]) => u * a.widen() + v * b.widen() + (w * c.widen() + x * d.widen()),
                (weights, values) => weights.iter().zip(values).fold(Zero::zero(), |sum, (&w, x)| w * x.widen() + sum),
            });
        });
    }

    /// Resamples one row of a photograph. A pixel is taken with the element after it, which fills a vector.
    fn along_colours(&self, source: &[T], target: &mut [T]) {
        const BATCH: usize = 64;
        let last = source.last_chunk().map_or([T::default(); 4], |&[r, g, b]| [r, g, b, b]);
        // The sums are rounded a batch at a time, which vectorizes.
        let mut sums = [T::Sum::zero(); 3 * BATCH + 1];
        vectorized!(for (pixels, runs) in target.chunks_mut(3 * BATCH).zip(self.taps.runs.chunks(BATCH)) {
            for (index, run) in runs.iter().enumerate() {
                let mut sum = [T::Sum::zero(); 4];
                for (tap, &weight) in (run.first..).zip(self.of(run)) {
                    let pixel = source[3 * tap..].first_chunk().unwrap_or(&last);
                    (0..4).for_each(|lane| sum[lane] = sum[lane] + weight * pixel[lane].widen());
                }
                sums[3 * index..][..4].copy_from_slice(&sum);
            }
            pixels.iter_mut().zip(&sums).for_each(|(element, &sum)| *element = T::narrow(sum));
        });
    }
}

/// Sets `target` to the sum of `weights[tap]` times `line(tap)`.
#[inline(always)]
fn blend<'a, T: Sample>(weights: &[T::Sum], line: impl Fn(usize) -> &'a [T], target: &mut [T]) {
    if let &[u, v] = weights {
        let pairs = line(0).iter().zip(line(1));
        return target.iter_mut().zip(pairs).for_each(|(sum, (a, b))| *sum = T::narrow(u * a.widen() + v * b.widen()));
    }
    let done = blend_chunks::<T, 32>(weights, &line, target, 0);
    let done = blend_chunks::<T, 8>(weights, &line, target, done);
    blend_chunks::<T, 1>(weights, &line, target, done);
}

/// [`blend`] from `start` on, in as many whole chunks as fit. Gives where they end.
#[inline(always)]
fn blend_chunks<'a, T: Sample, const LANES: usize>(
    weights: &[T::Sum],
    line: &impl Fn(usize) -> &'a [T],
    target: &mut [T],
    mut start: usize,
) -> usize {
    for chunk in target[start..].as_chunks_mut::<LANES>().0 {
        let mut sums = [T::Sum::zero(); LANES];
        for (tap, &weight) in weights.iter().enumerate() {
            let values = &line(tap)[start..start + LANES];
            (0..LANES).for_each(|lane| sums[lane] = sums[lane] + weight * values[lane].widen());
        }
        (0..LANES).for_each(|lane| chunk[lane] = T::narrow(sums[lane]));
        start += LANES;
    }
    start
}

pub(super) fn run<T: Sample>(image: Image<'_>, source: &[T], target: &mut [T]) -> Result<()> {
    let Image { channels, source_len, target_len, .. } = image;
    let rows = image.rows.map(Weighted::<T>::new).transpose()?;
    let columns = image.columns.map(Weighted::new).transpose()?;
    let source_row = |row: usize| &source[row * source_len..][..source_len];
    let widest = image.rows.map_or(1, Taps::widest);
    parallel::rows(target.len() / target_len, (source_len + target_len) * widest, target, |range, target| {
        let lines = range.zip(target.chunks_exact_mut(target_len));
        let Some(rows) = &rows else {
            let columns = columns.as_ref().expect("some axis is resampled");
            lines.for_each(|(row, line)| columns.along(channels, source_row(row), line));
            return Ok(());
        };
        let inputs = rows.taps.inputs();
        let outputs = rows.taps.outputs();
        // Each line with the first input row of its plane, and its taps.
        let lines = lines.map(|(row, line)| (row / outputs * inputs, &rows.taps.runs[row % outputs], line));
        match &columns {
            None => lines.for_each(|(top, run, line)| rows.across(run, &source[top * source_len..], !0, line)),
            Some(columns) if outputs <= inputs && T::DTYPE != DType::U8 => {
                let mut blended = memory::scratch(source_len)?;
                for (top, run, line) in lines {
                    rows.across(run, &source[top * source_len..], !0, &mut blended);
                    columns.along(channels, &blended, line);
                }
            }
            Some(columns) => {
                // A ring of resampled input rows, and which row each slot holds.
                let mask = widest.next_power_of_two() - 1;
                let (mut ring, mut held) = (memory::scratch((mask + 1) * target_len)?, memory::scratch(mask + 1)?);
                held.fill(u64::MAX);
                for (top, run, line) in lines {
                    for (slot, row) in run.inputs().map(|row| (row & mask, top + row)) {
                        if std::mem::replace(&mut held[slot], row as u64) != row as u64 {
                            columns.along(channels, source_row(row), &mut ring[slot * target_len..][..target_len]);
                        }
                    }
                    rows.across(run, &ring, mask, line);
                }
            }
        }
        Ok(())
    })
}
