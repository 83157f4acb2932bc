//! Pooling: the largest element or the mean of each of a set of regions, in each plane of a tensor.

mod average;
mod largest;

use tenon_cpu::pool::Regions;

use super::shared::{TEAM, Team};
use super::window::{PLANES, sliding};
use crate::runtime::{Argument, Source, Words, source};
use crate::twins::common::Divisor;

static REGION: Source = source!("region.cuh", PLANES, TEAM);

/// Regions as a kernel takes them.
struct Planes {
    /// The template parameter of a `Planes`, and a value of that.
    axis: &'static str,
    words: Words,
    /// The threads that go through one region.
    team: Team,
}

impl Planes {
    /// `None` if their arithmetic would overflow.
    fn of(regions: &Regions) -> Option<Planes> {
        let count = regions.counts().iter().product::<i64>() as usize;
        // Threads lie along the longer of the two: the regions of a plane, or the elements of a region.
        let team = |taps: usize| if count >= taps { Team::Alone } else { Team::sharing(taps) };
        match regions {
            Regions::Sliding(sweep) => {
                let taps = sweep.tap_count().min(sweep.image_len());
                Some(Planes { axis: "Sliding", words: sliding(sweep), team: team(taps) })
            }
            Regions::Adaptive { image, parts } => {
                let mut words = Words::new();
                let mut taps = 1;
                let missing = std::iter::repeat_n((&1, &1), 3 - image.len());
                for (&extent, &parts) in missing.chain(image.iter().zip(parts)) {
                    (extent + 1).checked_mul(parts + 1)?;
                    [Divisor(extent), Divisor(parts)].append(&mut words);
                    taps *= (extent as usize).div_ceil(parts.max(1) as usize);
                }
                Some(Planes { axis: "Adaptive", words, team: team(taps) })
            }
        }
    }
}
