//! Decomposing a real band matrix by cutting it in two. The halves' results leave a diagonal matrix plus a change of
//! rank one, which [`secular`](super::secular) solves.

use std::ops::Range;

use faer::Conj;
use tenon_core::Result;
use tenon_core::memory::{self, Scratch};

use super::secular::{Poles, Root};
use super::{Band, ascending};
use crate::Team;
use crate::dense::vector::dot;
use crate::dense::{multiply, set_identity, vectorized, view, view_mut};
use crate::number::Real;

/// The least weight of a bidiagonal problem's pole at zero, which cannot be set aside.
const FAINTEST: f64 = 1e-50;

/// An orthogonal matrix, which is block diagonal until the last halves have been joined.
pub struct Basis<R> {
    pub elements: Scratch<R>,
    order: usize,
}

impl<R: Real> Basis<R> {
    fn identity(order: usize) -> Result<Self> {
        let mut elements = memory::scratch(order * order)?;
        set_identity(&mut elements, order);
        Ok(Basis { elements, order })
    }

    /// `weights[0]` times the row `row` and `weights[1]` times the next, within `block`.
    fn combine_rows(&self, block: Range<usize>, row: usize, weights: [f64; 2]) -> Result<Scratch<f64>> {
        let mut sums = memory::scratch(block.len())?;
        for (sum, column) in sums.iter_mut().zip(block.clone()) {
            let elements = &self.elements[column * self.order..][row..block.end];
            *sum = elements.iter().zip(weights).map(|(x, weight)| weight * x.cast::<f64>()).sum();
        }
        Ok(sums)
    }

    fn rotate(&mut self, block: Range<usize>, columns: [usize; 2], [cosine, sine]: [f64; 2]) {
        let places =
            columns.map(|column| (block.start + column) * self.order).map(|at| at + block.start..at + block.end);
        let [first, second] = self.elements.get_disjoint_mut(places).expect("two columns");
        let (cosine, sine) = (R::of(cosine), R::of(sine));
        for (a, b) in first.iter_mut().zip(second) {
            (*a, *b) = (cosine * *a + sine * *b, cosine * *b - sine * *a);
        }
    }

    /// Puts the first columns of `block` in `order`, and replaces the first `count` by combinations of themselves.
    /// `weights` gives each combination, up to its length.
    fn combine(
        &mut self,
        team: Team,
        block: Range<usize>,
        order: &[usize],
        count: usize,
        weights: &(dyn Fn(usize, &mut [f64]) + Sync),
    ) -> Result<()> {
        let rows = block.len();
        let stride = self.order;
        let corner = &mut self.elements[block.start * (stride + 1)..];
        let mut old = memory::scratch(rows * order.len())?;
        for (column, &source) in old.chunks_exact_mut(rows).zip(order) {
            column.copy_from_slice(&corner[source * stride..][..rows]);
        }
        for (place, column) in old.chunks_exact(rows).enumerate().skip(count) {
            corner[place * stride..][..rows].copy_from_slice(column);
        }
        team.strips(corner, stride, count, (rows + 32) * count, &|strip, columns| {
            let mut found = memory::scratch(count)?;
            let mut mixes = memory::scratch::<R>(count * columns.len())?;
            vectorized!(for (mix, column) in mixes.chunks_exact_mut(count).zip(columns.clone()) {
                weights(column, &mut found);
                let unit = dot(&found, &found).sqrt().recip();
                mix.iter_mut().zip(&*found).for_each(|(share, weight)| *share = R::of(weight * unit));
            });
            let mixes = view(&mixes, count, columns.len(), count);
            multiply(view_mut(strip, rows, columns.len(), stride), view(&old, rows, count, rows), Conj::No, mixes);
            Ok(())
        })
    }
}

/// Turns `z[from]` into `z[to]`, and gives the rotation.
fn gather(z: &mut [f64], to: usize, from: usize) -> [f64; 2] {
    let length = z[to].hypot(z[from]);
    let rotation = if length == 0.0 { [1.0, 0.0] } else { [z[to] / length, z[from] / length] };
    (z[to], z[from]) = (length, 0.0);
    rotation
}

/// The poles of a join that are left to solve for, once those that are answers already have been set aside.
struct Join {
    /// The places of the poles that are left, ascending, and then of the others.
    order: Vec<usize>,
    values: Scratch<f64>,
    z: Scratch<f64>,
}

impl Join {
    /// Sets aside each pole whose `z` is within `tolerance` of zero, or which is that near the last. `rotate` is told
    /// of what it takes to move such a pole's `z` there. The pole at `first` stays, and comes first.
    fn new(
        values: &[f64],
        z: &mut [f64],
        first: Option<usize>,
        tolerance: f64,
        mut rotate: impl FnMut([usize; 2], [f64; 2]),
    ) -> Result<Join> {
        let mut order = memory::vec_with_capacity(values.len())?;
        order.extend(first);
        let mut others = ascending(values)?;
        others.retain(|&place| match order.last() {
            _ if first == Some(place) => false,
            _ if z[place].abs() <= tolerance => true,
            Some(&last) if values[place] - values[last] <= tolerance => {
                rotate([last, place], gather(z, last, place));
                true
            }
            _ => {
                order.push(place);
                false
            }
        });
        let left = |all: &[f64]| {
            let mut left = memory::scratch(order.len())?;
            left.iter_mut().zip(&order).for_each(|(x, &place)| *x = all[place]);
            Ok(left)
        };
        let (values, z) = (left(values)?, left(z)?);
        order.extend(others);
        Ok(Join { order, values, z })
    }

    /// Replaces `values` by the `answers` for the poles that were left, and then those that were set aside.
    fn finish(&self, values: &mut [f64], answers: impl Iterator<Item = f64>) -> Result<()> {
        let mut old = memory::scratch(values.len())?;
        old.copy_from_slice(values);
        let all = answers.chain(self.order[self.z.len()..].iter().map(|&place| old[place]));
        values.iter_mut().zip(all).for_each(|(value, answer)| *value = answer);
        Ok(())
    }
}

/// A size for `values` and `others`, and the values in that unit.
fn in_units(values: &[f64], others: [f64; 2]) -> Result<(f64, Scratch<f64>)> {
    let unit = values.iter().chain(&others).fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let mut scaled = memory::scratch(values.len())?;
    scaled.iter_mut().zip(values).for_each(|(scaled, value)| *scaled = value / unit);
    Ok((unit, scaled))
}

/// Sets `vector` to the eigenvector that has `root`, at any length.
fn eigenvector(poles: Poles<'_>, weights: &[f64], root: Root, vector: &mut [f64]) {
    vectorized!(for (element, (&value, &weight)) in vector.iter_mut().zip(poles.values.iter().zip(weights)) {
        *element = weight / poles.above(value, root);
    });
}

/// Leaves the eigenvalues of a tridiagonal matrix on its diagonal, and gives their vectors if the roots converged.
pub fn eigenvectors<R: Real>(team: Team, band: &mut Band) -> Result<Option<Basis<R>>> {
    let mut basis = Basis::identity(band.diagonal.len())?;
    Ok(tridiagonal(team, band, 0..basis.order, &mut basis)?.then_some(basis))
}

fn tridiagonal<R: Real>(team: Team, band: &mut Band, block: Range<usize>, basis: &mut Basis<R>) -> Result<bool> {
    if block.len() < 2 {
        return Ok(true);
    }
    let cut = block.start.midpoint(block.end);
    let epsilon = R::epsilon().cast::<f64>();
    let link = band.beside[cut - 1];
    band.diagonal[cut - 1..=cut].iter_mut().for_each(|corner| *corner -= link.abs());
    if !tridiagonal(team, band, block.start..cut, basis)? || !tridiagonal(team, band, cut..block.end, basis)? {
        return Ok(false);
    }
    let values = &mut band.diagonal[block.clone()];
    let (unit, scaled) = in_units(values, [link, 0.0])?;
    let weight = (link.abs() / unit).sqrt();
    let mut z = basis.combine_rows(block.clone(), cut - 1, [weight, weight.copysign(link)])?;
    let join = Join::new(&scaled, &mut z, None, epsilon, |pair, turn| basis.rotate(block.clone(), pair, turn))?;
    let poles = Poles { values: &join.values, squared: false };
    let Some(roots) = poles.roots(team, &join.z, epsilon)? else { return Ok(false) };
    let weights = poles.exact_weights(&roots, &join.z)?;
    basis
        .combine(team, block, &join.order, roots.len(), &|j, vector| eigenvector(poles, &weights, roots[j], vector))?;
    join.finish(values, roots.iter().map(|&root| unit * poles.value(root)))?;
    Ok(true)
}

/// Leaves the singular values of a bidiagonal matrix on its diagonal, and gives `U` and `V` if the roots converged.
pub fn singular_vectors<R: Real>(team: Team, band: &mut Band) -> Result<Option<[Basis<R>; 2]>> {
    let n = band.diagonal.len();
    let mut bases = [Basis::identity(n)?, Basis::identity(n)?];
    Ok(bidiagonal(team, band, 0..n, &mut bases)?.then_some(bases))
}

/// A block of `rows` has one more column, unless it is the last. That column of `V` is left as its null vector.
fn bidiagonal<R: Real>(team: Team, band: &mut Band, rows: Range<usize>, bases: &mut [Basis<R>; 2]) -> Result<bool> {
    if rows.is_empty() {
        return Ok(true);
    }
    let cut = rows.start.midpoint(rows.end);
    let epsilon = R::epsilon().cast::<f64>();
    if !bidiagonal(team, band, rows.start..cut, bases)? || !bidiagonal(team, band, cut + 1..rows.end, bases)? {
        return Ok(false);
    }
    // Between the halves' vectors the matrix is diagonal, but for the row that was cut out, which is `z`.
    let [u, v] = bases;
    let link = [std::mem::take(&mut band.diagonal[cut]), band.beside[cut]];
    let columns = rows.start..v.order.min(rows.end + 1);
    let zero = cut - rows.start;
    let values = &mut band.diagonal[rows.clone()];
    let (unit, scaled) = in_units(values, link)?;
    let mut z = v.combine_rows(columns.clone(), cut, link.map(|element| element / unit))?;
    if columns.len() > rows.len() {
        v.rotate(columns.clone(), [zero, rows.len()], gather(&mut z, zero, rows.len()));
    }
    let mut join = Join::new(&scaled, &mut z, Some(zero), epsilon, |pair, turn| {
        v.rotate(columns.clone(), pair, turn);
        if pair[0] != zero {
            u.rotate(rows.clone(), pair, turn);
        }
    })?;
    let lone = (join.z.len() == 1).then(|| join.z[0].abs());
    join.z[0] = join.z[0].abs().max(FAINTEST).copysign(join.z[0]);
    let poles = Poles { values: &join.values, squared: true };
    let Some(roots) = poles.roots(team, &join.z, epsilon)? else { return Ok(false) };
    let weights = poles.exact_weights(&roots, &join.z)?;
    v.combine(team, columns, &join.order, roots.len(), &|j, vector| eigenvector(poles, &weights, roots[j], vector))?;
    u.combine(team, rows, &join.order, roots.len(), &|j, vector| {
        eigenvector(poles, &weights, roots[j], vector);
        vector.iter_mut().zip(poles.values).for_each(|(element, value)| *element *= value);
        vector[0] = -1.0;
    })?;
    let answers = roots.iter().map(|&root| lone.unwrap_or(poles.value(root)));
    join.finish(
        values,
        answers.map(|value| if lone.is_none() && value <= 2.0 * FAINTEST { 0.0 } else { unit * value }),
    )?;
    Ok(true)
}
