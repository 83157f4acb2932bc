//! The eigenproblem of a Hermitian matrix.

use faer::traits::num_traits::Float;
use tenon_core::{Element, Result, memory};

use super::{arrange, ascending, divide, reduction, round, values};
use crate::Team;
use crate::dense::qr;
use crate::number::Number;

/// Finds the ascending eigenvalues of `a`, which is destroyed, and its eigenvectors unless there is no room for them.
/// Tells whether the iteration converged.
pub fn decompose<T: Number>(team: Team, a: &mut [T], values: &mut [T::Part], vectors: &mut [T]) -> Result<bool> {
    let n = values.len();
    let mut taus = memory::scratch(n)?;
    let mut band = reduction::tridiagonal(team, a, &mut taus)?;
    if vectors.is_empty() {
        let converged = values::eigenvalues(&mut band, T::Part::epsilon().cast());
        round(values, &band.diagonal, &ascending(&band.diagonal)?);
        return Ok(converged);
    }
    let Some(basis) = divide::eigenvectors(team, &mut band)? else { return Ok(false) };
    let order = ascending(&band.diagonal)?;
    round(values, &band.diagonal, &order);
    arrange(vectors, n, &basis.elements, &order);
    qr::apply_q(team, vectors, n, a, n, &taus)?;
    Ok(true)
}
