//! The singular value decomposition of a matrix with no more columns than rows.

use faer::traits::num_traits::Float;
use tenon_core::{Element, Result, memory};

use super::{Band, arrange, ascending, divide, reduction, round, values};
use crate::Team;
use crate::dense::{qr, set_identity};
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
    if 2 * m < 3 * n {
        return decompose_squarish(team, a, m, values, u, v);
    }
    // A tall matrix is first made square by QR, which is mostly products.
    let (mut taus, mut r) = (memory::scratch(n)?, memory::scratch(n * n)?);
    qr::factor(team, a, m, n, &mut taus)?;
    qr::copy_r(&mut r, n, a, m, n);
    let mut square = memory::scratch(n * n.min(columns))?;
    let converged = decompose_squarish(team, &r, n, values, &mut square, v)?;
    if columns > 0 {
        set_identity(u, m);
        u.chunks_exact_mut(m).zip(square.chunks_exact(n)).for_each(|(column, top)| column[..n].copy_from_slice(top));
        qr::apply_q(team, u, columns, a, m, &taus)?;
    }
    Ok(converged)
}

fn decompose_squarish<T: Number>(
    team: Team,
    a: &[T],
    m: usize,
    values: &mut [T::Part],
    u: &mut [T],
    v: &mut [T],
) -> Result<bool> {
    let n = values.len();
    let (mut band, sides) = reduction::bidiagonal(team, a, m, n)?;
    if u.is_empty() {
        let converged = values::singular_values(&mut band, T::Part::epsilon().cast())?;
        round(values, &band.diagonal, &descending(&band)?);
        return Ok(converged);
    }
    let Some(bases) = divide::singular_vectors(team, &mut band)? else { return Ok(false) };
    let order = descending(&band)?;
    round(values, &band.diagonal, &order);
    set_identity(u, m);
    for ((vectors, rows), (basis, side)) in [(u, m), (v, n)].into_iter().zip(bases.into_iter().zip(sides)) {
        arrange(vectors, rows, &basis.elements, &order);
        qr::apply_q(team, vectors, vectors.len() / rows, &side.factors, rows, &side.taus)?;
    }
    Ok(true)
}

fn descending(band: &Band) -> Result<Vec<usize>> {
    let mut order = ascending(&band.diagonal)?;
    order.reverse();
    Ok(order)
}
