//! The sliding window, and an image as the matrix of its patches.

use tenon_core::{DType, Result};
use tenon_cpu::window::{Fold, Sweep, Unfold};

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, THREADS, by_width};

pub(super) static PLANES: Source = source!("planes.cuh", AXES);
static PATCHES: Source = source!("patches.cu", PLANES, THREADS);

/// A `Planes<Sliding>`.
pub(super) fn sliding(sweep: &Sweep) -> Words {
    let mut words = Words::new();
    for track in sweep.tracks {
        let counts = [track.extent, track.positions, track.size, track.stride, track.dilation];
        counts.map(|count| Divisor(count as i64)).append(&mut words);
        [track.before as i64, track.after as i64].append(&mut words);
    }
    words
}

impl Twin for Unfold {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let images = job.input(0);
        let [matrices] = job.outputs();
        let kernel = job.kernel(&PATCHES, "unfold", &[&by_width(images.dtype())])?;
        let len = matrices.numel();
        if images.numel() == 0 {
            job.clear(matrices)?;
        } else {
            kernel.launch(Grid::threads(len), &[&sliding(&self.0), &images, &matrices, &len])?;
        }
        Ok(Outcome::Launched)
    }
}

impl Twin for Fold {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let matrices = job.input(0);
        let [images] = job.outputs();
        // Unsigned sums may wrap.
        let dtype = match images.dtype() {
            DType::I32 => DType::U32,
            DType::I64 => DType::U64,
            dtype @ (DType::F32 | DType::F64 | DType::C64 | DType::C128) => dtype,
            _ => return Ok(Outcome::Declined),
        };
        let kernel = job.kernel(&PATCHES, "fold", &[&dtype])?;
        let len = images.numel();
        if matrices.numel() == 0 {
            job.clear(images)?;
        } else {
            kernel.launch(Grid::threads(len), &[&sliding(&self.0), &matrices, &images, &len])?;
        }
        Ok(Outcome::Launched)
    }
}
