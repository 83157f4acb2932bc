//! Square systems. Each has matrices `[.., n, n]` as its first input and right-hand sides `[.., n, k]` as its second.

use faer::Conj;
use tenon_core::{Output, Result, ensure, memory};

use super::factor::{factor_group, factor_one};
use crate::batch::{Routine, Share, take};
use crate::dense::triangular::Triangle;
use crate::dense::{load, lu, set_identity, unrolled, vectorized, view};
use crate::number::Number;
use crate::small::{self, LANES, ORDER, elimination, gather, pieces, scatter};

/// Gives the solutions, or the inverses if there is no second input.
#[derive(Clone, Debug, PartialEq)]
pub struct Solve {
    /// Whether a singular matrix is an error. Otherwise its results are infinite or NaN.
    pub strict: bool,
}

impl Routine for Solve {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let matrices = share.matrices::<T>(0);
        let ([_], [sides]) = share.inputs.named();
        let sides = sides.map(|_| share.matrices::<T>(1));
        let n = matrices.shape().0;
        let mut solutions = outputs[0].slice_mut::<T>();
        let columns = sides.as_ref().map_or(n, |sides| sides.shape().1);
        if n <= ORDER {
            let (mut small, mut x) = (elimination::Lu::new(), small::zeros());
            return vectorized!(unrolled!(n => {
                for group in pieces(share.indices.clone(), LANES) {
                    factor_group(share, &mut small, &matrices, &group, (n, n), self.strict)?;
                    let solutions = take(&mut solutions, group.len() * n * columns);
                    for some in pieces(0..columns, ORDER) {
                        match &sides {
                            Some(sides) => gather(&mut x, sides, &group, n, some.clone()),
                            None => small::set_identity(&mut x, n),
                        }
                        small.solve(n, &mut x[..some.len()]);
                        scatter(solutions, n * columns, &x, n, some);
                    }
                }
                Ok(())
            }));
        }
        let (mut factors, mut pivots) = (memory::scratch::<T>(n * n)?, memory::scratch::<i32>(n)?);
        for index in share.indices.clone() {
            factor_one(share, &mut factors, &mut pivots, &matrices, index, self.strict)?;
            let x = take(&mut solutions, n * columns);
            match &sides {
                Some(sides) => load(x, sides.at(index), n, columns),
                None => set_identity(x, n),
            }
            lu::solve(share.team, Triangle::factors(view(&factors, n, n, n)), &pivots, x, columns)?;
        }
        Ok(())
    }
}

/// Solves with the results of [`Lu`](super::Lu), whose pivots are the third input, as `[.., n, 1]`.
#[derive(Clone, Debug, PartialEq)]
pub struct SolveLu {
    /// Whether the system's matrix is the conjugate transpose of the one that was factored.
    pub adjoint: bool,
}

impl Routine for SolveLu {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (factors, sides, given) = (share.matrices::<T>(0), share.matrices::<T>(1), share.matrices::<i32>(2));
        let (n, columns) = sides.shape();
        let mut solutions = outputs[0].slice_mut::<T>();
        let mut pivots = memory::scratch::<i32>(n)?;
        for index in share.indices.clone() {
            for (pivot, &row) in pivots.iter_mut().zip(given.at(index).col(0).iter()) {
                ensure!((1..=n as i64).contains(&row.into()), Index, "pivot {row} is not a row from 1 to {n}");
                *pivot = row - 1;
            }
            let x = take(&mut solutions, n * columns);
            let triangles = Triangle::factors(factors.at(index));
            load(x, sides.at(index), n, columns);
            match self.adjoint {
                true => lu::solve_adjoint(share.team, triangles, &pivots, x, columns)?,
                false => lu::solve(share.team, triangles, &pivots, x, columns)?,
            }
        }
        Ok(())
    }
}

/// Solves with one triangle of each matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct SolveTriangular {
    pub upper: bool,
    /// Whether the diagonal counts as ones.
    pub unit: bool,
    /// Whether a zero on the diagonal is an error. Otherwise it gives infinities or NaNs.
    pub strict: bool,
}

impl Routine for SolveTriangular {
    fn run<T: Number>(&self, share: &Share<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let (matrices, sides) = (share.matrices::<T>(0), share.matrices::<T>(1));
        let (n, columns) = sides.shape();
        let mut solutions = outputs[0].slice_mut::<T>();
        unrolled!(n => for index in share.indices.clone() {
            let x = take(&mut solutions, n * columns);
            load(x, sides.at(index), n, columns);
            let triangle = Triangle { matrix: matrices.at(index), upper: self.upper, unit: self.unit, conj: Conj::No };
            if self.strict && let Some(j) = (0..n).find(|&j| triangle.matrix[(j, j)] == T::ZERO) {
                return Err(share.failure(index, format_args!("is singular: diagonal element {} is zero", j + 1)));
            }
            triangle.solve(share.team, x, n, columns)?;
        });
        Ok(())
    }
}
