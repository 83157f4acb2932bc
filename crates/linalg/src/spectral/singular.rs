//! The singular value decomposition of a matrix with no more columns than rows.

use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::reborrow::ReborrowMut;
use faer::{Auto, ColMut, MatMut, MatRef, Par};
use tenon_core::{Result, memory};

use super::{LEAF, probe};
use crate::Team;
use crate::dense::{Stack, qr, set_identity, view, view_mut};
use crate::number::Number;

/// Finds the descending singular values of `a`, which has `m` rows and is destroyed, and as many columns of `U` and
/// `V` as there is room for. Tells whether the iteration converged.
pub fn decompose<T: Number>(
    team: Team,
    a: &mut [T],
    m: usize,
    values: &mut [T::Part],
    u: &mut [T],
    v: &mut [T],
) -> Result<bool> {
    let (n, columns) = (values.len(), u.len() / m);
    let v = (columns > 0).then(|| view_mut(v, n, n, n));
    if 2 * m < 3 * n {
        return decompose_squarish(view(a, m, n, m), values, v.map(|v| (view_mut(u, m, columns, m), v)));
    }
    // faer would begin a tall matrix with its own QR, which drops small columns.
    let (mut taus, mut r) = (memory::scratch(n)?, memory::scratch(n * n)?);
    qr::factor(team, a, m, n, &mut taus)?;
    qr::copy_r(&mut r, n, a, m, n);
    set_identity(u, m);
    let converged = decompose_squarish(view(&r, n, n, n), values, v.map(|v| (view_mut(u, n, n, m), v)))?;
    if columns > 0 {
        qr::apply_q(team, u, columns, a, m, &taus)?;
    }
    Ok(converged)
}

/// `U` and `V`, if they are wanted.
type Vectors<'a, T> = Option<(MatMut<'a, T>, MatMut<'a, T>)>;

/// Dividing and conquering goes wrong on some matrices with repeated singular values. QR iteration does not.
fn decompose_squarish<T: Number>(
    a: MatRef<'_, T>,
    values: &mut [T::Part],
    mut vectors: Vectors<'_, T>,
) -> Result<bool> {
    let n = values.len();
    if let Some((u, v)) = &mut vectors
        && n > LEAF
        && attempt(a, values, Some((u.rb_mut(), v.rb_mut())), LEAF)?
        && values.iter().rev().is_sorted()
        && probe::is_decomposition(a, u.as_ref().subcols(0, n), values, v.as_ref())?
    {
        return Ok(true);
    }
    attempt(a, values, vectors, usize::MAX)
}

/// Divides and conquers down to the order `leaf`, where QR iteration takes over.
fn attempt<T: Number>(a: MatRef<'_, T>, values: &mut [T::Part], vectors: Vectors<'_, T>, leaf: usize) -> Result<bool> {
    let ((m, n), (u, v)) = (a.shape(), vectors.unzip());
    let wanted = match &u {
        None => ComputeSvdVectors::No,
        Some(u) if u.ncols() == n => ComputeSvdVectors::Thin,
        Some(_) => ComputeSvdVectors::Full,
    };
    let mut parameters = <SvdParams as Auto<T>>::auto();
    parameters.recursion_threshold = leaf;
    let mut diagonal = memory::scratch::<T>(n)?;
    let mut stack = Stack::new(svd::svd_scratch::<T>(m, n, wanted, wanted, Par::Seq, parameters.into()))?;
    let found = ColMut::from_slice_mut(&mut diagonal).as_diagonal_mut();
    let outcome = svd::svd(a, found, u, v, Par::Seq, stack.get(), parameters.into());
    values.iter_mut().zip(&*diagonal).for_each(|(value, x)| *value = x.re());
    Ok(outcome.is_ok())
}
