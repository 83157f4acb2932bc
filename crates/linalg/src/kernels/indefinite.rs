//! Symmetric and Hermitian systems that need not be positive definite.

use tenon_core::{Output, Result, ensure, memory, split};

use super::factor::singular;
use crate::batch::{Routine, Share, take};
use crate::dense::ldl::{Step, Symmetry};
use crate::dense::{load, vectorized};
use crate::number::Number;

/// From the lower triangle of `[.., n, n]`, gives `L` and `D` in one matrix, and LAPACK's i32 pivots.
#[derive(Clone, Debug, PartialEq)]
pub struct Ldl {
    pub is_hermitian: bool,
}

impl Routine for Ldl {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let [factors, pivots] = split(outputs);
        let n = matrices.shape().0;
        let mut factors = factors.slice_mut::<T>();
        let mut pivots = pivots.slice_mut::<i32>();
        let symmetry = Symmetry { is_hermitian: self.is_hermitian };
        for index in share.indices.clone() {
            let (factors, pivots) = (take(&mut factors, n * n), take(&mut pivots, n));
            load(factors, matrices.at(index), n, n);
            if let Some(pivot) = vectorized!(symmetry.factor(factors, n, pivots)) {
                return Err(singular(share, index, pivot));
            }
        }
        Ok(())
    }
}

/// Solves for the right-hand sides in its second input with the results of [`Ldl`], whose pivots are the third input,
/// as i64 `[.., n, 1]`.
#[derive(Clone, Debug, PartialEq)]
pub struct SolveLdl {
    pub is_hermitian: bool,
}

impl Routine for SolveLdl {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (matrices, sides, pivots) = (share.matrices::<T>(0), share.matrices::<T>(1), share.matrices::<i64>(2));
        let (n, columns) = sides.shape();
        let mut solutions = outputs[0].slice_mut::<T>();
        let mut factors = memory::scratch::<T>(n * n)?;
        let symmetry = Symmetry { is_hermitian: self.is_hermitian };
        for index in share.indices.clone() {
            let steps = steps(n, |row| pivots.at(index)[(row, 0)])?;
            let x = take(&mut solutions, n * columns);
            load(x, sides.at(index), n, columns);
            load(&mut factors, matrices.at(index), n, n);
            vectorized!(for column in x.chunks_exact_mut(n) {
                symmetry.solve(&factors, &steps, column);
            });
        }
        Ok(())
    }
}

fn steps(n: usize, pivot_of: impl Fn(usize) -> i64) -> Result<Vec<Step>> {
    let mut steps = memory::vec_with_capacity(n)?;
    let mut first = 0;
    while first < n {
        let pivot = pivot_of(first);
        let row = pivot.unsigned_abs() as usize;
        let last = first + usize::from(pivot < 0);
        ensure!((1..=n).contains(&row), Index, "pivot {pivot} is not a row from 1 to {n}, or its negative");
        ensure!(last < n && pivot_of(last) == pivot, Argument, "the negative pivot {pivot} must come twice in a row");
        steps.push(Step { first, last, partner: row - 1 });
        first = last + 1;
    }
    Ok(steps)
}
