//! Factorizations that take a fixed number of steps.

use faer::traits::num_traits::Float;
use tenon_core::{Element, Output, Result, memory, split};

use crate::batch::{Routine, Share, take};
use crate::dense::{cholesky, load, lu, qr, unrolled};
use crate::number::{Number, Real};

/// From the lower triangle of `[.., n, n]`, gives `L` and an i32 that is 0, or else the order of the first leading
/// minor that is not positive definite.
pub struct Cholesky {
    /// Whether such a minor is an error.
    pub strict: bool,
}

impl Routine for Cholesky {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (matrices, [factors, infos]) = (share.matrices::<T>(0), split(outputs));
        let (n, mut factors) = (matrices.shape().0, factors.slice_mut::<T>());
        unrolled!(n => for (index, info) in share.indices.clone().zip(infos.slice_mut::<i32>()) {
            let factor = take(&mut factors, n * n);
            load(factor, matrices.at(index), n, n);
            *info = cholesky::factor(factor, n)?.map_or(0, |pivot| pivot as i32 + 1);
            if self.strict && *info != 0 {
                let problem = format_args!("is not positive definite: its leading minor of order {info} is not positive");
                return Err(share.failure(index, problem));
            }
        });
        Ok(())
    }
}

/// From `[.., m, n]`, gives `L` and `U` in one matrix, and LAPACK's i32 pivots: step `j` exchanges row `j` with the row
/// that its pivot counts from 1.
pub struct Lu {
    /// Whether a zero on the diagonal of `U` is an error.
    pub strict: bool,
}

impl Routine for Lu {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (matrices, [factors, pivots]) = (share.matrices::<T>(0), split(outputs));
        let ((m, n), mut factors, mut pivots) = (matrices.shape(), factors.slice_mut::<T>(), pivots.slice_mut::<i32>());
        unrolled!(m => for index in share.indices.clone() {
            let (factors, pivots) = (take(&mut factors, m * n), take(&mut pivots, m.min(n)));
            load(factors, matrices.at(index), m, n);
            lu::factor(share.team, factors, m, n, pivots)?;
            if self.strict {
                ensure_regular(share, index, factors, m)?;
            }
            pivots.iter_mut().for_each(|pivot| *pivot += 1);
        });
        Ok(())
    }
}

#[inline(always)]
pub(super) fn ensure_regular<T: Number>(share: &Share<'_>, index: usize, factors: &[T], m: usize) -> Result<()> {
    match lu::zero_pivot(factors, m) {
        None => Ok(()),
        Some(pivot) => Err(share.failure(index, format_args!("is singular: pivot {} is zero", pivot + 1))),
    }
}

/// From `[.., n, n]`, gives the determinant; or, with two outputs, its sign and the real logarithm of its magnitude.
pub struct Determinant;

impl Routine for Determinant {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (matrices, (results, logarithms)) = (share.matrices::<T>(0), outputs.split_at_mut(1));
        let mut logarithms = logarithms.first_mut().map(|output| output.slice_mut::<T::Part>());
        let n = matrices.shape().0;
        let (mut factors, mut pivots) = (memory::scratch::<T>(n * n)?, memory::scratch::<i32>(n)?);
        unrolled!(n => for (index, result) in share.indices.clone().zip(results[0].slice_mut::<T>()) {
            let (factors, pivots) = (&mut factors[..n * n], &mut pivots[..n]);
            load(factors, matrices.at(index), n, n);
            lu::factor(share.team, factors, n, n, pivots)?;
            let is_odd = (0..n).fold(false, |is_odd, j| is_odd ^ (pivots[j] as usize != j));
            let (sign, diagonal) = (if is_odd { -T::ONE } else { T::ONE }, (0..n).map(|j| factors[j * n + j]));
            match &mut logarithms {
                None => *result = diagonal.fold(sign, |product, pivot| product * pivot),
                Some(logarithms) => (*result, take(logarithms, 1)[0]) = sign_and_logarithm(sign, diagonal),
            }
        });
        Ok(())
    }
}

/// Multiplies as long as the product is far from overflow and underflow, so that few logarithms are taken.
#[inline(always)]
fn sign_and_logarithm<T: Number>(mut sign: T, factors: impl Iterator<Item = T>) -> (T, T::Part) {
    let (mut product, mut logarithm) = (1.0, 0.0);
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
pub struct Qr {
    pub rank: usize,
}

impl Routine for Qr {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (matrices, [q, r]) = (share.matrices::<T>(0), split(outputs));
        let ((m, n), mut q, mut r) = (matrices.shape(), q.slice_mut::<T>(), r.slice_mut::<T>());
        let (mut factors, mut taus) = (memory::scratch::<T>(m * n)?, memory::scratch::<T>(m.min(n))?);
        unrolled!(m => for index in share.indices.clone() {
            load(&mut factors, matrices.at(index), m, n);
            qr::factor(share.team, &mut factors, m, n, &mut taus)?;
            qr::copy_r(take(&mut r, self.rank * n), self.rank, &factors, m, n);
            if !q.is_empty() {
                qr::form_q(share.team, take(&mut q, m * self.rank), self.rank, &factors, m, &taus)?;
            }
        });
        Ok(())
    }
}
