//! Convolution by its definition, with a thread for each result. No operand may be empty.

use tenon_core::Result;
use tenon_cpu::conv::Geometry;

use crate::job::Job;
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor};
use crate::twins::product::tiling::{TILE, wrapping};

static DIRECT: Source = source!("direct.cu", AXES, TILE);

pub(super) fn features(job: &Job<'_>, geometry: &Geometry) -> Result<()> {
    let ([image, weights], [bias]) = job.named();
    let [features] = job.outputs();
    job.kernel(&DIRECT, "find_features", &[&wrapping(features.dtype())])?.launch(
        Grid::threads(features.numel()),
        &[&described(geometry), &image, &weights, &bias, &features, &features.numel()],
    )
}

pub(super) fn image(job: &Job<'_>, geometry: &Geometry) -> Result<()> {
    find_image(job, geometry, false)
}

/// Finds again those elements of the image that are NaN.
pub(super) fn mend_image(job: &Job<'_>, geometry: &Geometry) -> Result<()> {
    find_image(job, geometry, true)
}

fn find_image(job: &Job<'_>, geometry: &Geometry, only_mends: bool) -> Result<()> {
    let ([features, weights], [bias]) = job.named();
    let [image] = job.outputs();
    job.kernel(&DIRECT, "find_image", &[&wrapping(image.dtype())])?.launch(
        Grid::threads(image.numel()),
        &[&described(geometry), &features, &weights, &bias, &image, &image.numel(), &only_mends],
    )
}

fn described(geometry: &Geometry) -> Words {
    let mut words = Words::new();
    let divisor = |size: usize| Divisor(size as i64);
    for track in &geometry.sweep.tracks {
        [track.extent, track.positions, track.stride].map(divisor).append(&mut words);
        [track.size as i64, track.dilation as i64, track.before as i64].append(&mut words);
    }
    [geometry.groups, geometry.channels, geometry.filters].map(divisor).append(&mut words);
    words
}
