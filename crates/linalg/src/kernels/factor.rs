//! Factorizations that take a fixed number of steps.

use std::ops::Range;

use faer::traits::num_traits::Float;
use tenon_core::{Element, Error, Output, Result, memory, split};

use crate::batch::{Matrices, Routine, Share, take};
use crate::dense::{cholesky, load, lu, qr, unrolled, vectorized};
use crate::number::{Number, Real};
use crate::small::{self, LANES, ORDER, elimination, gather, pieces, reflection, scatter};

/// From the lower triangle of `[.., n, n]`, gives `L` and an i32 that is 0, or else the order of the first leading
/// minor that is not positive definite.
#[derive(Clone, Debug, PartialEq)]
pub struct Cholesky {
    /// Whether such a minor is an error.
    pub strict: bool,
}

impl Routine for Cholesky {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [factors, infos] = split(outputs);
        let n = matrices.shape().0;
        let mut factors = factors.slice_mut::<T>();
        let infos = infos.slice_mut::<i32>();
        if (1..=ORDER).contains(&n) {
            let mut pack = small::zeros();
            for (group, infos) in pieces(share.indices.clone(), LANES).zip(infos.chunks_mut(LANES)) {
                gather(&mut pack, &matrices, &group, n, 0..n);
                infos.copy_from_slice(&elimination::cholesky(&mut pack, n)[..group.len()]);
                scatter(take(&mut factors, group.len() * n * n), n * n, &pack, n, 0..n);
            }
        } else {
            for (index, info) in share.indices.clone().zip(&mut *infos) {
                let factor = take(&mut factors, n * n);
                load(factor, matrices.at(index), n, n);
                *info = cholesky::factor(factor, n)?.map_or(0, |pivot| pivot as i32 + 1);
            }
        }
        match share.indices.clone().zip(infos).find(|(_, info)| self.strict && **info != 0) {
            Some((index, order)) => Err(share.failure(
                index,
                format_args!("is not positive definite: its leading minor of order {order} is not positive"),
            )),
            None => Ok(()),
        }
    }
}

/// From `[.., m, n]`, gives `L` and `U` in one matrix, and LAPACK's i32 pivots: step `j` exchanges row `j` with the row
/// that its pivot counts from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Lu {
    /// Whether a zero on the diagonal of `U` is an error.
    pub strict: bool,
}

impl Routine for Lu {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [factors, pivots] = split(outputs);
        let (m, n) = matrices.shape();
        let mut factors = factors.slice_mut::<T>();
        let mut pivots = pivots.slice_mut::<i32>();
        if m.max(n) <= ORDER {
            let mut small = elimination::Lu::new();
            let order = if m == n { n } else { 0 };
            return vectorized!(unrolled!(order => {
                let (m, n) = if order == 0 { (m, n) } else { (order, order) };
                for group in pieces(share.indices.clone(), LANES) {
                    factor_group(share, &mut small, &matrices, &group, (m, n), self.strict)?;
                    scatter(take(&mut factors, group.len() * m * n), m * n, &small.factors, m, 0..n);
                    let pivots = take(&mut pivots, group.len() * m.min(n));
                    for step in 0..m.min(n) {
                        let rows = pivots.chunks_mut(m.min(n)).zip(small.pivots(step));
                        rows.for_each(|(pivots, row)| pivots[step] = row + 1);
                    }
                }
                Ok(())
            }));
        }
        for index in share.indices.clone() {
            let factors = take(&mut factors, m * n);
            let pivots = take(&mut pivots, m.min(n));
            factor_one(share, factors, pivots, &matrices, index, self.strict)?;
            pivots.iter_mut().for_each(|pivot| *pivot += 1);
        }
        Ok(())
    }
}

/// Factors the small matrices at the indices `group`. A zero pivot is an error if `strict`.
#[inline(always)]
pub(super) fn factor_group<T: Number>(
    share: &Share<'_>,
    small: &mut elimination::Lu<T>,
    matrices: &Matrices<'_, T>,
    group: &Range<usize>,
    (m, n): (usize, usize),
    strict: bool,
) -> Result<()> {
    gather(&mut small.factors, matrices, group, m, 0..n);
    small.factor(m, n);
    match if strict { small.zero_pivot(m.min(n)) } else { None } {
        Some((lane, pivot)) => Err(singular(share, group.start + lane, pivot)),
        None => Ok(()),
    }
}

/// Factors the matrix at `index`. A zero pivot is an error if `strict`.
pub(super) fn factor_one<T: Number>(
    share: &Share<'_>,
    factors: &mut [T],
    pivots: &mut [i32],
    matrices: &Matrices<'_, T>,
    index: usize,
    strict: bool,
) -> Result<()> {
    let (m, n) = matrices.shape();
    load(factors, matrices.at(index), m, n);
    lu::factor(share.team, factors, m, n, pivots)?;
    match lu::zero_pivot(factors, m) {
        Some(pivot) if strict => Err(singular(share, index, pivot)),
        _ => Ok(()),
    }
}

pub(super) fn singular(share: &Share<'_>, index: usize, pivot: usize) -> Error {
    share.failure(index, format_args!("is singular: pivot {} is zero", pivot + 1))
}

/// From `[.., n, n]`, gives the determinant; or, with two outputs, its sign and the real logarithm of its magnitude.
#[derive(Clone, Debug, PartialEq)]
pub struct Determinant;

impl Routine for Determinant {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let (results, logarithms) = outputs.split_at_mut(1);
        let mut logarithms = logarithms.first_mut().map(|output| output.slice_mut::<T::Part>());
        let n = matrices.shape().0;
        let mut results = results[0].slice_mut::<T>();
        if n <= ORDER {
            let (mut small, mut pivots) = (elimination::Lu::new(), [[0; LANES]; ORDER]);
            return vectorized!(unrolled!(n => {
                for group in pieces(share.indices.clone(), LANES) {
                    factor_group(share, &mut small, &matrices, &group, (n, n), false)?;
                    for (step, pivots) in pivots[..n].iter_mut().enumerate() {
                        *pivots = small.pivots(step);
                    }
                    for (lane, result) in (0..LANES).zip(take(&mut results, group.len())) {
                        let steps = (0..n).map(|j| (pivots[j][lane] as usize != j, small.factors[j][j][lane]));
                        *result = determinant(steps, &mut logarithms);
                    }
                }
                Ok(())
            }));
        }
        let (mut factors, mut pivots) = (memory::scratch::<T>(n * n)?, memory::scratch::<i32>(n)?);
        for (index, result) in share.indices.clone().zip(results) {
            factor_one(share, &mut factors, &mut pivots, &matrices, index, false)?;
            *result = determinant((0..n).map(|j| (pivots[j] as usize != j, factors[j * n + j])), &mut logarithms);
        }
        Ok(())
    }
}

/// From whether each step exchanged rows, and its pivot. Gives only the sign if there are `logarithms` to write.
#[inline(always)]
fn determinant<T: Number>(steps: impl Iterator<Item = (bool, T)>, logarithms: &mut Option<&mut [T::Part]>) -> T {
    let factors = steps.map(|(exchanged, pivot)| std::hint::select_unpredictable(exchanged, -pivot, pivot));
    let Some(logarithms) = logarithms else { return factors.fold(T::ONE, |product, factor| product * factor) };
    let sign;
    (sign, take(logarithms, 1)[0]) = sign_and_logarithm(factors);
    sign
}

/// Multiplies as long as the product is far from overflow and underflow, so that few logarithms are taken.
#[inline(always)]
fn sign_and_logarithm<T: Number>(factors: impl Iterator<Item = T>) -> (T, T::Part) {
    let mut sign = T::ONE;
    let mut product = 1.0;
    let mut logarithm = 0.0;
    for factor in factors {
        let modulus: f64 = factor.modulus().cast();
        sign *= if modulus == 0.0 { T::ZERO } else { factor.phase() };
        match (1e-300..1e300).contains(&(product * modulus)) {
            true => product *= modulus,
            false => logarithm += modulus.ln(),
        }
    }
    (if sign.re().is_nan() && T::IS_REAL { T::ZERO } else { sign + T::ZERO }, T::Part::of(logarithm + product.ln()))
}

/// From `[.., m, n]`, gives the first `rank` columns of `Q`, or none if its output is empty, and as many rows of `R`.
#[derive(Clone, Debug, PartialEq)]
pub struct Qr {
    pub rank: usize,
}

impl Routine for Qr {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [q, r] = split(outputs);
        let (m, n) = matrices.shape();
        let mut q = q.slice_mut::<T>();
        let mut r = r.slice_mut::<T>();
        let mut factors = memory::scratch::<T>(m * n)?;
        let mut taus = memory::scratch::<T>(m.min(n))?;
        let mut small = reflection::Qr::new();
        let mut pack = small::zeros();
        let rank = self.rank;
        for group in pieces(share.indices.clone(), LANES) {
            let is_factored = m.max(n) <= ORDER
                && group.len() > 1
                && vectorized!({
                    gather(&mut small.factors, &matrices, &group, m, 0..n);
                    small.factor(m, n)
                });
            if is_factored {
                if !q.is_empty() {
                    vectorized!(small.form_q(&mut pack, rank, m, n));
                    scatter(take(&mut q, group.len() * m * rank), m * rank, &pack, m, 0..rank);
                }
                small.drop_reflections(m, n);
                scatter(take(&mut r, group.len() * rank * n), (rank * n).max(1), &small.factors, rank, 0..n);
                continue;
            }
            for index in group {
                load(&mut factors, matrices.at(index), m, n);
                qr::factor(share.team, &mut factors, m, n, &mut taus)?;
                qr::copy_r(take(&mut r, rank * n), rank, &factors, m, n);
                if !q.is_empty() {
                    qr::form_q(share.team, take(&mut q, m * rank), rank, &factors, m, &taus)?;
                }
            }
        }
        Ok(())
    }
}

/// From `[.., m, n]`, gives `R` with the reflections of `Q` below it, and a `τ` for each of those.
#[derive(Clone, Debug, PartialEq)]
pub struct Reflections;

impl Routine for Reflections {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [factors, taus] = split(outputs);
        let (m, n) = matrices.shape();
        let mut factors = factors.slice_mut::<T>();
        let mut taus = taus.slice_mut::<T>();
        for index in share.indices.clone() {
            let factors = take(&mut factors, m * n);
            load(factors, matrices.at(index), m, n);
            qr::factor(share.team, factors, m, n, take(&mut taus, m.min(n)))?;
        }
        Ok(())
    }
}
