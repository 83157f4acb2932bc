//! Any convolution as matrix products with the image's [`Patches`], of which only a block exists at a time.

use std::ops::Range;

use tenon_core::{Result, memory};

use super::{Geometry, cost};
use crate::matmul::{Matrix, MatrixMut, Number, Panels, Start, multiply, multiply_panels, pieces};
use crate::parallel::{self, SharedPointer};
use crate::window::{Patches, fold};

/// The rows and columns of the block that a transposed convolution folds at a time.
const FOLDED: [usize; 2] = [288, 192];

/// The `index`th of the pieces of `len` elements that make up `whole`.
fn nth<T>(whole: &[T], index: usize, len: usize) -> &[T] {
    &whole[index * len..][..len]
}

pub(super) fn features<T: Number>(
    geometry: &Geometry,
    image: &[T],
    weights: &[T],
    bias: Option<&[T]>,
    features: &mut [T],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let depth = geometry.filter_len();
    let positions = sweep.position_count();
    let jobs = batch * groups;
    parallel::rows(jobs, cost(jobs, geometry.volume()), features, |jobs, features| {
        jobs.zip(features.chunks_exact_mut(filters * positions)).try_for_each(|(job, features)| {
            let group = job % groups;
            let image = nth(image, job, channels * sweep.image_len());
            let features = MatrixMut::new(features, filters, positions, positions);
            let start = bias.map_or(Start::Zero, |bias| Start::RowBias(nth(bias, group, filters)));
            let weights = Matrix::new(nth(weights, group, filters * depth), filters, depth, depth);
            match sweep.is_identity() {
                true => multiply(features, start, weights, Matrix::new(image, depth, positions, positions)),
                false => multiply_panels(features, start, weights, &Patches { sweep, image }),
            }
        })
    })
}

pub(super) fn image<T: Number>(
    geometry: &Geometry,
    features: &[T],
    weights: &[T],
    bias: Option<&[T]>,
    image: &mut [T],
) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let depth = geometry.filter_len();
    let taps = sweep.tap_count();
    let positions = sweep.position_count();
    let plane = sweep.image_len();
    // Blocks decide the order of the sums, so they must not follow the number of threads.
    let band = if sweep.is_identity() { channels } else { (FOLDED[0] / taps).clamp(1, channels) };
    let bands = channels.div_ceil(band);
    let jobs = batch * groups * bands;
    let image = SharedPointer(image.as_mut_ptr());
    parallel::ranges(jobs, cost(jobs, geometry.volume() / bands), |jobs| {
        let mut block = memory::scratch((band * taps).min(FOLDED[0]) * positions.min(FOLDED[1]))?;
        for job in jobs {
            let (slot, first) = (job / bands, job % bands * band);
            let group = slot % groups;
            let count = band.min(channels - first);
            // SAFETY: these planes are within the image, and belong to this job alone.
            let planes = unsafe {
                std::slice::from_raw_parts_mut(image.get().add((slot * channels + first) * plane), count * plane)
            };
            let bias = bias.map(|bias| &bias[group * channels + first..][..count]);
            let product = |result: &mut [T], start: Start<'_, T>, rows: &Range<usize>, columns: &Range<usize>| {
                let weights = &nth(weights, group, filters * depth)[first * taps + rows.start..];
                let features = &nth(features, slot, filters * positions)[columns.start..];
                multiply(
                    MatrixMut::new(result, rows.len(), columns.len(), columns.len()),
                    start,
                    Matrix::new(weights, filters, rows.len(), depth).transposed(),
                    Matrix::new(features, filters, columns.len(), positions),
                )
            };
            if sweep.is_identity() && filters > 0 {
                product(planes, bias.map_or(Start::Zero, Start::RowBias), &(0..count), &(0..positions))?;
                continue;
            }
            for (channel, plane) in planes.chunks_exact_mut(plane).enumerate() {
                plane.fill(bias.map_or(T::default(), |bias| bias[channel]));
            }
            for columns in pieces(0..if filters > 0 { positions } else { 0 }, FOLDED[1]) {
                for rows in pieces(0..count * taps, FOLDED[0]) {
                    product(&mut block, Start::Zero, &rows, &columns)?;
                    fold(sweep, rows, columns.clone(), &block, planes);
                }
            }
        }
        Ok(())
    })
}

pub(super) fn weights<T: Number>(geometry: &Geometry, image: &[T], features: &[T], weights: &mut [T]) -> Result<()> {
    let Geometry { ref sweep, batch, groups, channels, filters } = *geometry;
    let depth = geometry.filter_len();
    let positions = sweep.position_count();
    if features.is_empty() {
        weights.fill(T::default());
        return Ok(());
    }
    parallel::rows(groups, cost(groups, geometry.volume().saturating_mul(batch)), weights, |range, weights| {
        for (group, weights) in range.zip(weights.chunks_exact_mut(filters * depth)) {
            for sample in 0..batch {
                let slot = sample * groups + group;
                let image = nth(image, slot, channels * sweep.image_len());
                let features = Matrix::new(nth(features, slot, filters * positions), filters, positions, positions);
                let start = if sample == 0 { Start::Zero } else { Start::Destination };
                let sums = MatrixMut::new(weights, filters, depth, depth);
                match sweep.is_identity() {
                    true => {
                        multiply(sums, start, features, Matrix::new(image, depth, positions, positions).transposed())
                    }
                    false => multiply_panels(sums, start, features, &ByPosition(Patches { sweep, image })),
                }?;
            }
        }
        Ok(())
    })
}

/// The transpose of the patches: a row for each position.
struct ByPosition<'a, T>(Patches<'a, T>);

impl<T: Number> Panels<T> for ByPosition<'_, T> {
    fn pack(&self, positions: Range<usize>, taps: Range<usize>, width: usize, panel: &mut [T]) {
        let mut block = [T::default(); 4096];
        let step = block.len() / width;
        for (positions, panel) in pieces(positions, step).zip(panel.chunks_mut(step * width)) {
            let (rows, columns) = (taps.len(), positions.len());
            self.0.pack(taps.clone(), positions, columns, &mut block[..rows * columns]);
            Matrix::new(&block, rows, columns, columns).transposed().pack(0..columns, 0..rows, width, panel);
        }
    }
}
