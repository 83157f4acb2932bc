//! The eigenvalues of a diagonal matrix plus `z zᵀ`: the roots of `1 + Σ z² / (pole - x)`.
//!
//! A root is held as its offset from the nearest pole, so that its distance from every pole is accurate.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tenon_core::Result;
use tenon_core::memory::{self, Scratch};

use crate::Team;
use crate::dense::vector::dot;
use crate::dense::vectorized;

const MOST_STEPS: usize = 200;

/// Distinct ascending poles: the `values`, or if `squared` their squares.
#[derive(Clone, Copy)]
pub struct Poles<'a> {
    pub values: &'a [f64],
    pub squared: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Root {
    /// The value of the nearest pole.
    origin: f64,
    offset: f64,
}

impl Poles<'_> {
    /// How far the pole of `value` lies above `root`.
    #[inline(always)]
    pub fn above(self, value: f64, root: Root) -> f64 {
        (value - root.origin) * if self.squared { value + root.origin } else { 1.0 } - root.offset
    }

    /// The value whose pole would lie at `root`.
    pub fn value(self, root: Root) -> f64 {
        if self.squared { (root.origin * root.origin + root.offset).sqrt() } else { root.origin + root.offset }
    }

    fn at(self, pole: usize) -> Root {
        Root { origin: self.values[pole], offset: 0.0 }
    }

    /// The root above each pole, to within `epsilon`, unless an iteration does not converge. No `z` is zero.
    pub fn roots(self, team: Team, z: &[f64], epsilon: f64) -> Result<Option<Vec<Root>>> {
        let count = z.len();
        let converged = AtomicBool::new(true);
        let mut roots = memory::vec_with_capacity(count)?;
        roots.resize(count, Root::default());
        team.strips(&mut roots, 1, count, 64 * count, &|roots, poles| {
            let mut terms = memory::scratch(count)?;
            vectorized!(for (root, pole) in roots.iter_mut().zip(poles) {
                match self.root(pole, z, &mut terms, epsilon) {
                    Some(found) => *root = found,
                    None => converged.store(false, Relaxed),
                }
            });
            Ok(())
        })?;
        Ok(converged.into_inner().then_some(roots))
    }

    /// The sum and its slope at `x`, over the first `split` poles and over the others.
    #[inline(always)]
    fn sums(self, x: Root, split: usize, z: &[f64], terms: &mut [f64]) -> [[f64; 2]; 2] {
        for (term, (&value, &z)) in terms.iter_mut().zip(self.values.iter().zip(z)) {
            *term = z / self.above(value, x);
        }
        let (low, high) = terms.split_at(split);
        [[dot(low, &z[..split]), dot(low, low)], [dot(high, &z[split..]), dot(high, high)]]
    }

    /// Each step solves a model that has one pole on either side of the root. Bisection keeps it within bounds.
    #[inline(always)]
    fn root(self, pole: usize, z: &[f64], terms: &mut [f64], epsilon: f64) -> Option<Root> {
        let is_last = pole + 1 == z.len();
        let width = if is_last { 2.0 * dot(z, z) } else { self.above(self.values[pole + 1], self.at(pole)) };
        // The root is `distance` above the pole, or if `is_mirrored` that far below the next one.
        let mut distance = width / 2.0;
        let mut is_mirrored = false;
        let mut bounds = [0.0, width];
        for step in 0..MOST_STEPS {
            let offset = if is_mirrored { -distance } else { distance };
            let x = Root { offset, ..self.at(pole + usize::from(is_mirrored)) };
            let [[low, low_slope], [high, high_slope]] = self.sums(x, pole + 1, z, terms);
            let value = 1.0 + low + high;
            if value.abs() <= epsilon * (1.0 + high - low) {
                return Some(x);
            }
            is_mirrored |= step == 0 && value < 0.0 && !is_last;
            let (value, near, far) =
                if is_mirrored { (-value, high_slope, low_slope) } else { (value, low_slope, high_slope) };
            bounds[usize::from(value > 0.0)] = distance;
            let rest = width - distance;
            let constant = value + distance * near - rest * far;
            let (near, far) = (distance * near * distance, rest * far * rest);
            let middle = constant * width + near + far;
            let radical = (middle * middle - 4.0 * constant * near * width).abs().sqrt();
            let next = match is_last {
                true => near / constant,
                false if middle > 0.0 => 2.0 * near * width / (middle + radical),
                false => (middle - radical) / (2.0 * constant),
            };
            if (next - distance).abs().min(bounds[1] - bounds[0]) <= 2.0 * f64::EPSILON * distance {
                return Some(x);
            }
            distance = if bounds[0] < next && next < bounds[1] { next } else { bounds[0].midpoint(bounds[1]) };
        }
        None
    }

    /// The vector near `z` for which `roots` are exact. Eigenvectors made from it are orthogonal (Gu and Eisenstat).
    pub fn exact_weights(self, roots: &[Root], z: &[f64]) -> Result<Scratch<f64>> {
        let mut weights = memory::scratch::<f64>(z.len())?;
        weights.fill(1.0);
        vectorized!(for (j, &root) in roots.iter().enumerate() {
            let own = weights[j] * self.above(self.values[j], root);
            let pole = self.at(j);
            for (weight, &value) in weights.iter_mut().zip(self.values) {
                *weight *= self.above(value, root) / self.above(value, pole);
            }
            weights[j] = own;
        });
        weights.iter_mut().zip(z).for_each(|(weight, &z)| *weight = weight.abs().sqrt().copysign(z));
        Ok(weights)
    }
}
