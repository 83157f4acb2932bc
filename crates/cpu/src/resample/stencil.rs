//! The samples around a point, and their weights.

use num_traits::Float;
use tenon_core::{Element, Result, memory};

use super::Profile;
use crate::vectorized;

/// The weights of this many points are found together, and then serve every channel.
pub(super) const BLOCK: usize = 64;
/// The offset of a sample that counts as zero. It is past every plane, and three of them add without overflow.
const NOWHERE: u64 = 1 << 60;
/// Adding this leaves a whole number in the low bits. Unlike a cast, that vectorizes.
const WHOLE: f64 = (1u64 << 52) as f64;

/// What lies past the edges of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    Zeros,
    Border,
    Reflection,
}

/// How a point is read. Its coordinates run from -1 to 1, and the first is along the last axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    /// `None` takes the nearest sample.
    pub profile: Option<Profile>,
    pub outside: Outside,
    /// Whether -1 and 1 are the centres of the end samples, and not their outer edges.
    pub align_corners: bool,
    /// How many times the result is differentiated by each coordinate.
    pub derivatives: [usize; 3],
}

/// For a block of points, the offset and the weight of each sample around each point: a row of [`BLOCK`] a sample.
pub(super) struct Stencils<'a, T> {
    sampler: Sampler,
    sizes: &'a [i64],
    offsets: memory::Scratch<u64>,
    weights: memory::Scratch<T>,
}

impl<'a, T: Element + Float> Stencils<'a, T> {
    pub fn new(sampler: Sampler, sizes: &'a [i64]) -> Result<Self> {
        let len = sampler.width().pow(sizes.len() as u32) * BLOCK;
        Ok(Stencils { sampler, sizes, offsets: memory::zeroed(len)?, weights: memory::zeroed(len)? })
    }

    /// Each point's sum of the samples around it, in each of the channels that lie side by side in `pixels`.
    pub fn read<const LANES: usize>(&self, pixels: &[[T; LANES]]) -> [[T; LANES]; BLOCK] {
        let mut sums = [[T::zero(); LANES]; BLOCK];
        if self.weights.len() >= 4 * BLOCK {
            self.add_samples::<4, LANES>(pixels, &mut sums);
        } else {
            self.add_samples::<1, LANES>(pixels, &mut sums);
        }
        sums
    }

    fn add_samples<const GROUP: usize, const LANES: usize>(
        &self,
        pixels: &[[T; LANES]],
        sums: &mut [[T; LANES]; BLOCK],
    ) {
        let (offsets, weights) = (self.offsets.as_chunks::<BLOCK>().0, self.weights.as_chunks::<BLOCK>().0);
        let outside = [T::zero(); LANES];
        for (offsets, weights) in offsets.as_chunks::<GROUP>().0.iter().zip(weights.as_chunks::<GROUP>().0) {
            for (point, sum) in sums.iter_mut().enumerate() {
                *sum = (0..GROUP).fold(*sum, |sum, tap| {
                    let pixel = pixels.get(offsets[tap][point] as usize).unwrap_or(&outside);
                    std::array::from_fn(|lane| sum[lane] + weights[tap][point] * pixel[lane])
                });
            }
        }
    }

    /// Shares each point's value out among the samples of `plane`.
    pub fn add_to(&self, plane: &mut [T], values: &[T]) {
        for (offsets, weights) in self.offsets.chunks_exact(BLOCK).zip(self.weights.chunks_exact(BLOCK)) {
            for ((&value, &offset), &weight) in values.iter().zip(offsets).zip(weights) {
                if let Some(sum) = plane.get_mut(offset as usize) {
                    *sum = *sum + weight * value;
                }
            }
        }
    }

    /// Starts from one sample of weight one, and splits every sample along each axis in turn.
    pub fn place(&mut self, points: &[T]) {
        let sampler = self.sampler;
        let rank = self.sizes.len();
        let (offsets, weights) = (self.offsets.as_chunks_mut::<BLOCK>().0, self.weights.as_chunks_mut::<BLOCK>().0);
        (offsets[0], weights[0]) = ([0; BLOCK], [T::one(); BLOCK]);
        let (mut filled, mut stride) = (1, 1);
        vectorized!(for (coordinate, &size) in self.sizes.iter().rev().enumerate() {
            let mut positions = [T::zero(); BLOCK];
            positions.iter_mut().zip(points.chunks_exact(rank)).for_each(|(to, point)| *to = point[coordinate]);
            let slopes = sampler.locate(&mut positions, size);
            // Backwards, so that the samples being split are overwritten last.
            for tap in (0..sampler.width()).rev() {
                let steps = sampler.offsets(&positions, tap, size, stride);
                let factors = sampler.weights(&positions, &slopes, tap, sampler.derivatives[coordinate]);
                for (from, to) in (0..filled).zip(tap * filled..) {
                    for point in 0..BLOCK {
                        offsets[to][point] = offsets[from][point] + steps[point];
                        weights[to][point] = weights[from][point] * factors[point];
                    }
                }
            }
            (filled, stride) = (filled * sampler.width(), stride * size as u64);
        });
    }
}

impl Sampler {
    /// The samples around a point along one axis.
    pub fn width(self) -> usize {
        self.profile.map_or(1, |profile| 2 * profile.radius())
    }

    /// The weight of the `tap`th sample, differentiated `order` times by the position: a polynomial in the distance
    /// between them, lowest power first.
    #[inline(always)]
    pub fn polynomial(self, tap: usize, order: usize) -> [f64; 4] {
        let Some(profile) = self.profile else { return [if order == 0 { 1.0 } else { 0.0 }, 0.0, 0.0, 0.0] };
        // The distance to a sample grows with the position if the sample is behind, and shrinks if it is ahead.
        let past_floor = tap as i64 + 1 - profile.radius() as i64;
        let (sign, piece) = if past_floor <= 0 { (1.0, -past_floor) } else { (-1.0, past_floor - 1) };
        let derive = |[_, b, c, d]: [f64; 4], _| [b * sign, 2.0 * c * sign, 3.0 * d * sign, 0.0];
        (0..order).fold(profile.piece(piece as usize), derive)
    }

    /// Turns coordinates into positions among `size` samples, and gives how fast each moves with its coordinate.
    #[inline(always)]
    fn locate<T: Element + Float>(self, positions: &mut [T; BLOCK], size: i64) -> [T; BLOCK] {
        let (span, shift) = if self.align_corners { (size - 1, 0.0) } else { (size, 0.5) };
        let (scale, shift) = ((span as f64 / 2.0).cast::<T>(), shift.cast::<T>());
        positions.iter_mut().for_each(|position| *position = (*position + T::one()) * scale - shift);
        // A cubic reaches past the edges even from inside, so there its samples are confined and not its position.
        let directions = if self.width() > 2 { [T::one(); BLOCK] } else { self.confine(positions, size) };
        directions.map(|direction| direction * scale)
    }

    /// Brings positions inside, unless zeros lie outside, and gives the derivative of doing so.
    #[inline(always)]
    fn confine<T: Element + Float>(self, positions: &mut [T; BLOCK], size: i64) -> [T; BLOCK] {
        let mut directions = [T::one(); BLOCK];
        if self.outside == Outside::Reflection {
            let (period, edge) = if self.align_corners { (2 * (size - 1), 0.0) } else { (2 * size, -0.5) };
            let period = period.max(1).cast::<T>();
            let edge = edge.cast::<T>();
            for (position, direction) in positions.iter_mut().zip(&mut directions) {
                let distance = (*position - edge).abs();
                let phase = distance - (distance / period).trunc() * period;
                let returns = phase > period - phase;
                *direction = if returns != (*position < edge) { -T::one() } else { T::one() };
                *position = if returns { period - phase } else { phase } + edge;
            }
        }
        if self.outside != Outside::Zeros {
            let last = (size - 1).cast::<T>();
            for (position, direction) in positions.iter_mut().zip(&mut directions) {
                *direction = if *position > T::zero() && *position < last { *direction } else { T::zero() };
                *position = position.max(T::zero()).min(last);
            }
        }
        directions
    }

    /// Where the `tap`th sample around each position lies.
    #[inline(always)]
    fn offsets<T: Element + Float>(self, positions: &[T; BLOCK], tap: usize, size: i64, stride: u64) -> [u64; BLOCK] {
        let mut indices = *positions;
        let half = 0.5.cast::<T>();
        let past_floor = (tap as i64 + 1 - self.width() as i64 / 2).cast::<T>();
        for index in &mut indices {
            let floor = index.floor();
            let fraction = *index - floor;
            let is_odd = (floor * half).floor() != floor * half;
            let nearest = if fraction > half || fraction == half && is_odd { floor + T::one() } else { floor };
            *index = if self.profile.is_some() { floor + past_floor } else { nearest };
        }
        if self.width() > 2 {
            self.confine(&mut indices, size);
        }
        let mut offsets = [NOWHERE; BLOCK];
        for (offset, index) in offsets.iter_mut().zip(indices) {
            let index = index.cast::<f64>();
            let place = (index * stride as f64 + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits());
            *offset = if (index >= 0.0) & (index < size as f64) { place } else { NOWHERE };
        }
        offsets
    }

    /// The weight of the `tap`th sample around each position, differentiated `order` times.
    #[inline(always)]
    fn weights<T: Element + Float>(
        self,
        positions: &[T; BLOCK],
        slopes: &[T; BLOCK],
        tap: usize,
        order: usize,
    ) -> [T; BLOCK] {
        let [a, b, c, d] = self.polynomial(tap, order).map(Element::cast::<T>);
        let Some(profile) = self.profile else { return [a; BLOCK] };
        let past_floor = tap as i64 + 1 - profile.radius() as i64;
        let past_floor = past_floor.cast::<T>();
        let mut weights = *positions;
        for weight in &mut weights {
            let distance = (*weight - weight.floor() - past_floor).abs();
            *weight = ((d * distance + c) * distance + b) * distance + a;
        }
        for _ in 0..order {
            weights.iter_mut().zip(slopes).for_each(|(weight, &slope)| *weight = *weight * slope);
        }
        weights
    }
}
