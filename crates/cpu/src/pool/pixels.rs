//! Pooling of f32 that is `[batch, ..plane, channels]`, with the vectors along the channels.

use tenon_core::{Inputs, Kernel, Output, Result, memory, split};

use super::regions::{Span, Table};
use super::{AveragePool, Regions};
use crate::runs::{for_each_run, run};
use crate::{parallel, vectorized};

/// The sizes of the channels and of one sample of an image.
fn measures(image: &[i64], table: &Table) -> (usize, usize) {
    let channels = image[image.len() - 1] as usize;
    (channels, table.image_len() * channels)
}

/// An [`AveragePool`]. Its sums are in f64, so no window is too large for them.
#[derive(Clone, Debug, PartialEq)]
pub struct PixelMeans(pub AveragePool);

impl Kernel for PixelMeans {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let table = self.0.regions.table()?;
        let images = inputs[0].slice::<f32>();
        let means = outputs[0].slice_mut::<f32>();
        let (channels, sample_len) = measures(inputs[0].sizes(), &table);
        let cost = table.cost() / table.region_count() * channels / 4;
        parallel::rows(means.len() / channels, cost, means, |places, means| {
            vectorized!(for ((sample, spans), means) in table.regions(places).zip(means.chunks_exact_mut(channels)) {
                let image = &images[sample * sample_len..][..sample_len];
                let scale = (self.0.divisor.of(spans) as f64).recip();
                for_each_run!(0..channels, [32 8 1], |channel, N| {
                    let mut sums = [0.0; N];
                    table.for_each_element(
                        spans,
                        #[inline(always)]
                        |at| {
                            for (sum, &value) in sums.iter_mut().zip(run::<N, _>(image, at * channels + channel)) {
                                *sum += f64::from(value);
                            }
                        },
                    );
                    for (mean, sum) in means[channel..][..N].iter_mut().zip(sums) {
                        *mean = (sum * scale) as f32;
                    }
                });
            });
            Ok(())
        })
    }
}

/// The adjoint of [`PixelMeans`].
#[derive(Clone, Debug, PartialEq)]
pub struct PixelShares(pub AveragePool);

impl Kernel for PixelShares {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let table = self.0.regions.table()?;
        let (channels, sample_len) = measures(outputs[0].sizes(), &table);
        let means = inputs[0].slice::<f32>();
        let images = outputs[0].slice_mut::<f32>();
        let count = table.region_count();
        parallel::rows(images.len() / sample_len, table.cost() * channels / 4, images, |samples, images| {
            let mut sums = memory::scratch::<f64>(sample_len)?;
            vectorized!(for (sample, image) in samples.zip(images.chunks_exact_mut(sample_len)) {
                sums.fill(0.0);
                let means = means[sample * count * channels..].chunks_exact(channels);
                for ((_, spans), means) in table.regions(0..count).zip(means) {
                    let scale = (self.0.divisor.of(spans) as f64).recip();
                    table.for_each_element(
                        spans,
                        #[inline(always)]
                        |at| {
                            for (sum, &mean) in sums[at * channels..][..channels].iter_mut().zip(means) {
                                *sum += f64::from(mean) * scale;
                            }
                        },
                    );
                }
                image.iter_mut().zip(sums.iter()).for_each(|(element, &sum)| *element = sum as f32);
            });
            Ok(())
        })
    }
}

/// A [`MaxPool`](super::MaxPool) with its indices, for planes of fewer than 2^31 elements.
#[derive(Clone, Debug, PartialEq)]
pub struct PixelMaxima(pub Regions);

impl Kernel for PixelMaxima {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let table = self.0.table()?;
        let images = inputs[0].slice::<f32>();
        let (channels, sample_len) = measures(inputs[0].sizes(), &table);
        let [values, indices] = split(outputs);
        let (values, indices) = (values.slice_mut::<f32>(), indices.slice_mut::<i64>());
        let cost = table.cost() / table.region_count() * channels / 4;
        parallel::rows(values.len() / channels, cost, (values, indices), |places, (values, indices)| {
            let results = values.chunks_exact_mut(channels).zip(indices.chunks_exact_mut(channels));
            vectorized!(for ((sample, spans), (values, indices)) in table.regions(places).zip(results) {
                let image = &images[sample * sample_len..][..sample_len];
                for_each_run!(0..channels, [32 16 8 1], |channel, N| {
                    let (best, places) = largest::<N>(&table, spans, &image[channel..], channels);
                    values[channel..][..N].copy_from_slice(&best);
                    indices[channel..][..N].copy_from_slice(&places.map(i64::from));
                });
            });
            Ok(())
        })
    }
}

/// For `N` channels the last NaN or the first of the largest, and where it is: -1 in a region that is all padding.
#[inline(always)]
fn largest<const N: usize>(table: &Table, spans: [Span; 3], image: &[f32], channels: usize) -> ([f32; N], [i32; N]) {
    let mut best = [f32::NEG_INFINITY; N];
    let mut places = [-1; N];
    table.for_each_element(
        spans,
        #[inline(always)]
        |at| {
            for ((best, place), &value) in best.iter_mut().zip(&mut places).zip(run::<N, _>(image, at * channels)) {
                let wins = (value > *best) | value.is_nan() | (*place < 0);
                *best = if wins { value } else { *best };
                *place = if wins { at as i32 } else { *place };
            }
        },
    );
    (best, places)
}
