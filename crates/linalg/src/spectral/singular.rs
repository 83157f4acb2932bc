//! The singular value decomposition of a matrix with no more columns than rows.

use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::{Auto, ColMut, Par};
use tenon_core::{Result, memory};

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
    let n = values.len();
    if 2 * m < 3 * n {
        return decompose_squarish(a, m, values, u, u.len() / m, m, v);
    }
    let (mut taus, mut r) = (memory::scratch(n)?, memory::scratch(n * n)?);
    qr::factor(team, a, m, n, &mut taus)?;
    qr::copy_r(&mut r, n, a, m, n);
    set_identity(u, m);
    let converged = decompose_squarish(&r, n, values, u, n.min(u.len()), m, v)?;
    if !u.is_empty() {
        qr::apply_q(team, u, u.len() / m, a, m, &taus)?;
    }
    Ok(converged)
}

fn decompose_squarish<T: Number>(
    a: &[T],
    m: usize,
    values: &mut [T::Part],
    u: &mut [T],
    u_columns: usize,
    u_stride: usize,
    v: &mut [T],
) -> Result<bool> {
    let n = values.len();
    let wanted = match u_columns {
        0 => ComputeSvdVectors::No,
        _ if u_columns == n => ComputeSvdVectors::Thin,
        _ => ComputeSvdVectors::Full,
    };
    let parameters = <SvdParams as Auto<T>>::auto();
    let mut diagonal = memory::scratch::<T>(n)?;
    let mut stack = Stack::new(svd::svd_scratch::<T>(m, n, wanted, wanted, Par::Seq, parameters.into()))?;
    let outcome = svd::svd(
        view(a, m, n, m),
        ColMut::from_slice_mut(&mut diagonal).as_diagonal_mut(),
        (u_columns > 0).then(|| view_mut(u, m, u_columns, u_stride)),
        (u_columns > 0).then(|| view_mut(v, n, n, n)),
        Par::Seq,
        stack.get(),
        parameters.into(),
    );
    values.iter_mut().zip(&*diagonal).for_each(|(value, x)| *value = x.re());
    Ok(outcome.is_ok())
}
