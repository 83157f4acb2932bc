//! The eigenproblem of a Hermitian matrix.

use faer::linalg::evd::{self, ComputeEigenvectors, SelfAdjointEvdParams};
use faer::{Auto, ColMut, Par};
use tenon_core::{Result, memory};

use super::{LEAF, probe};
use crate::dense::{Stack, view, view_mut};
use crate::number::Number;

/// Finds the ascending eigenvalues of `a`, and its eigenvectors unless there is no room for them. Tells whether
/// the iteration converged.
pub fn decompose<T: Number>(a: &[T], values: &mut [T::Part], vectors: &mut [T]) -> Result<bool> {
    let n = values.len();
    if n > LEAF && !vectors.is_empty() && attempt(a, values, vectors, LEAF)? && values.is_sorted() {
        let vectors = view(vectors, n, n, n);
        if probe::is_decomposition(view(a, n, n, n), vectors, values, vectors)? {
            return Ok(true);
        }
    }
    attempt(a, values, vectors, usize::MAX)
}

/// Divides and conquers down to the order `leaf`, where QR iteration takes over.
fn attempt<T: Number>(a: &[T], values: &mut [T::Part], vectors: &mut [T], leaf: usize) -> Result<bool> {
    let n = values.len();
    let wanted = if vectors.is_empty() { ComputeEigenvectors::No } else { ComputeEigenvectors::Yes };
    let mut parameters = <SelfAdjointEvdParams as Auto<T>>::auto();
    parameters.recursion_threshold = leaf;
    let mut diagonal = memory::scratch::<T>(n)?;
    let mut stack = Stack::new(evd::self_adjoint_evd_scratch::<T>(n, wanted, Par::Seq, parameters.into()))?;
    let outcome = evd::self_adjoint_evd(
        view(a, n, n, n),
        ColMut::from_slice_mut(&mut diagonal).as_diagonal_mut(),
        (!vectors.is_empty()).then(|| view_mut(vectors, n, n, n)),
        Par::Seq,
        stack.get(),
        parameters.into(),
    );
    values.iter_mut().zip(&*diagonal).for_each(|(value, x)| *value = x.re());
    Ok(outcome.is_ok())
}
