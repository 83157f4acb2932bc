//! Eigenvalues and singular values. Vectors are computed only if their outputs have elements.

use tenon_core::{Error, Output, Result, memory, split};

use crate::batch::{Matrices, Routine, Share, take};
use crate::dense::vector::{Scale, norm};
use crate::dense::{load, qr, set_identity, unrolled};
use crate::number::Number;
use crate::small::jacobi::{Group, ranks};
use crate::small::{LANES, ORDER};
use crate::spectral::{general, hermitian, singular};

/// Scales a matrix to unit size, which refuses one that is not finite.
#[inline(always)]
fn normalize<T: Number>(share: &Share<'_>, index: usize, a: &mut [T]) -> Result<Scale<T::Part>> {
    Scale::normalize(a).ok_or_else(|| share.failure(index, format_args!("contains NaN or infinity")))
}

fn unconverged(share: &Share<'_>, index: usize) -> Error {
    share.failure(index, format_args!("defeated the iteration, which did not converge"))
}

/// From `[.., n, n]`, gives complex eigenvalues and eigenvectors of length 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Eig;

impl Routine for Eig {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [values, vectors] = split(outputs);
        let n = matrices.shape().0;
        let mut values = values.slice_mut();
        let mut vectors = vectors.slice_mut();
        let mut a = memory::scratch::<T>(n * n)?;
        let mut solver = general::Solver::new(n)?;
        let length = vectors.len() / share.indices.len();
        for index in share.indices.clone() {
            load(&mut a, matrices.at(index), n, n);
            let scale = normalize(share, index, &mut a)?;
            let values = take(&mut values, n);
            if !solver.decompose(&mut a, values, take(&mut vectors, length))? {
                return Err(unconverged(share, index));
            }
            values.iter_mut().for_each(|value| *value = scale.undo(*value));
        }
        Ok(())
    }
}

/// From the lower triangle of a Hermitian `[.., n, n]`, gives ascending real eigenvalues and orthonormal eigenvectors.
#[derive(Clone, Debug, PartialEq)]
pub struct Eigh;

impl Routine for Eigh {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [values, vectors] = split(outputs);
        let n = matrices.shape().0;
        let mut values = values.slice_mut();
        let mut vectors = vectors.slice_mut();
        if n <= ORDER {
            return unrolled!(n => small_eigh(share, &matrices, n, values, vectors));
        }
        let mut a = memory::scratch::<T>(n * n)?;
        let length = vectors.len() / share.indices.len();
        for index in share.indices.clone() {
            load_hermitian(&mut a, &matrices, index, n);
            let scale = normalize(share, index, &mut a)?;
            let values = take(&mut values, n);
            if !hermitian::decompose(share.team, &mut a, values, take(&mut vectors, length))? {
                return Err(unconverged(share, index));
            }
            values.iter_mut().for_each(|value| *value = scale.undo(*value));
        }
        Ok(())
    }
}

#[inline(always)]
fn load_hermitian<T: Number>(a: &mut [T], matrices: &Matrices<'_, T>, index: usize, n: usize) {
    load(a, matrices.at(index), n, n);
    for j in 0..n {
        a[j * n + j] = T::from_real(a[j * n + j].re());
        (0..j).for_each(|i| a[j * n + i] = a[i * n + j].conjugate());
    }
}

#[inline(always)]
fn small_eigh<T: Number>(
    share: &Share<'_>,
    matrices: &Matrices<'_, T>,
    n: usize,
    mut values: &mut [T::Part],
    mut vectors: &mut [T],
) -> Result<()> {
    let rows = if vectors.is_empty() { 0 } else { n };
    let (mut group, a) = (Group::new(n, n, rows > 0), &mut [T::ZERO; ORDER * ORDER][..n * n]);
    let (scales, found) = (&mut [Scale::ONE; LANES], &mut [T::Part::ZERO; ORDER][..n]);
    for first in share.indices.clone().step_by(LANES) {
        let scales = &mut scales[..LANES.min(share.indices.end - first)];
        for (lane, scale) in scales.iter_mut().enumerate() {
            load_hermitian(a, matrices, first + lane, n);
            *scale = normalize(share, first + lane, a)?;
            group.set(lane, a);
        }
        if let Some(lane) = group.diagonalize() {
            return Err(unconverged(share, first + lane));
        }
        for (lane, scale) in scales.iter().enumerate() {
            let (values, vectors) = (take(&mut values, n), take(&mut vectors, rows * n));
            (0..n).for_each(|j| found[j] = group.diagonal(lane, j));
            for (j, &rank) in ranks(found)[..n].iter().enumerate() {
                values[rank] = scale.undo(found[j]);
                group.vector(lane, j, &mut vectors[rank * rows..][..rows]);
            }
        }
    }
    Ok(())
}

/// From `[.., m, n]` with `m ≥ n`, gives `n` or `m` columns of `U`, descending real singular values, and the conjugate
/// of `V`, which is `Vᴴ` when it is read row-major.
#[derive(Clone, Debug, PartialEq)]
pub struct Svd;

impl Routine for Svd {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [u, values, v] = split(outputs);
        let (m, n) = matrices.shape();
        let (u, values, v) = (u.slice_mut::<T>(), values.slice_mut(), v.slice_mut::<T>());
        if n == 0 {
            u.chunks_exact_mut(m * m).for_each(|u| set_identity(u, m));
        } else if m <= ORDER {
            unrolled!(m => small_svd(share, &matrices, m, n, u, values, v))?;
        } else {
            large_svd(share, &matrices, u, values, v)?;
        }
        v.iter_mut().for_each(|x| *x = x.conjugate());
        Ok(())
    }
}

fn large_svd<T: Number>(
    share: &Share<'_>,
    matrices: &Matrices<'_, T>,
    mut u: &mut [T],
    mut values: &mut [T::Part],
    mut v: &mut [T],
) -> Result<()> {
    let (m, n) = matrices.shape();
    let [u_length, v_length] = [u.len(), v.len()].map(|all| all / share.indices.len());
    let mut a = memory::scratch::<T>(m * n)?;
    for index in share.indices.clone() {
        load(&mut a, matrices.at(index), m, n);
        let scale = normalize(share, index, &mut a)?;
        let values = take(&mut values, n);
        if !singular::decompose(share.team, &mut a, m, values, take(&mut u, u_length), take(&mut v, v_length))? {
            return Err(unconverged(share, index));
        }
        values.iter_mut().for_each(|value| *value = scale.undo(*value));
    }
    Ok(())
}

/// Rotations make the columns orthogonal, which leaves `U Σ`. Its QR gives a unitary `U` even where `Σ` has zeros.
#[inline(always)]
fn small_svd<T: Number>(
    share: &Share<'_>,
    matrices: &Matrices<'_, T>,
    m: usize,
    n: usize,
    mut u: &mut [T],
    mut values: &mut [T::Part],
    mut v: &mut [T],
) -> Result<()> {
    let columns = u.len() / share.indices.len() / m;
    let mut group = Group::new(m, n, columns > 0);
    let a = &mut [T::ZERO; ORDER * ORDER][..m * n];
    let scales = &mut [Scale::ONE; LANES];
    let keys = &mut [T::Part::ZERO; ORDER][..n];
    let taus = &mut [T::ZERO; ORDER][..n];
    for first in share.indices.clone().step_by(LANES) {
        let scales = &mut scales[..LANES.min(share.indices.end - first)];
        for (lane, scale) in scales.iter_mut().enumerate() {
            load(a, matrices.at(first + lane), m, n);
            *scale = normalize(share, first + lane, a)?;
            group.set(lane, a);
        }
        if let Some(lane) = group.orthogonalize() {
            return Err(unconverged(share, first + lane));
        }
        for (lane, scale) in scales.iter().enumerate() {
            for (j, key) in keys.iter_mut().enumerate() {
                group.column(lane, j, &mut a[..m]);
                *key = -norm(&a[..m]);
            }
            let values = take(&mut values, n);
            let ranks = &ranks(keys)[..n];
            ranks.iter().zip(&*keys).for_each(|(&rank, &key)| values[rank] = scale.undo(-key));
            if columns == 0 {
                continue;
            }
            let (u, v) = (take(&mut u, m * columns), take(&mut v, n * n));
            for (j, &rank) in ranks.iter().enumerate() {
                group.column(lane, j, &mut a[rank * m..][..m]);
                group.vector(lane, j, &mut v[rank * n..][..n]);
            }
            qr::factor(share.team, a, m, n, taus)?;
            qr::form_q(share.team, u, columns, a, m, taus)?;
            for j in 0..n {
                let sign = if a[j * m + j].re() < T::Part::ZERO { -T::Part::ONE } else { T::Part::ONE };
                v[j * n..][..n].iter_mut().for_each(|x| *x = x.scaled(sign));
            }
        }
    }
    Ok(())
}
