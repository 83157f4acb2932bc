//! LU with partial pivoting. Step `j` exchanges row `j` with row `pivots[j]`, counted from 0.

use tenon_core::Result;

use super::triangular::Triangle;
use super::vector::subtract_multiple;
use super::{SMALL, subtract_product, vectorized, view, view_mut};
use crate::Team;
use crate::number::Number;

/// The widest panel that is eliminated a column at a time.
const PANEL: usize = 8;

/// Factors the `m × n` matrix `a` in place. A zero pivot is left on the diagonal, and the rest is still factored.
pub fn factor<T: Number>(team: Team, a: &mut [T], m: usize, n: usize, pivots: &mut [i32]) -> Result<()> {
    factor_blocked(team, a, m, m, n, pivots)
}

/// The first zero on the diagonal of factors with `m` rows.
pub fn zero_pivot<T: Number>(factors: &[T], m: usize) -> Option<usize> {
    factors.iter().step_by(m + 1).take(m).position(|&pivot| pivot == T::ZERO)
}

/// Replaces the `n × columns` matrix `x` by `A⁻¹ x`, given the triangles and pivots of `A`.
pub fn solve<T: Number>(
    team: Team,
    [lower, upper]: [Triangle<'_, T>; 2],
    pivots: &[i32],
    x: &mut [T],
    columns: usize,
) -> Result<()> {
    let n = pivots.len();
    exchange_rows(x, n, columns, pivots);
    lower.solve(team, x, n, columns)?;
    upper.solve(team, x, n, columns)
}

/// Like [`solve`], for `A⁻ᴴ x`.
pub fn solve_adjoint<T: Number>(
    team: Team,
    [lower, upper]: [Triangle<'_, T>; 2],
    pivots: &[i32],
    x: &mut [T],
    columns: usize,
) -> Result<()> {
    let n = pivots.len();
    [upper, lower].iter().try_for_each(|triangle| triangle.adjoint().solve(team, x, n, columns))?;
    for column in x.chunks_exact_mut(n) {
        pivots.iter().enumerate().rev().for_each(|(j, &pivot)| column.swap(j, pivot as usize));
    }
    Ok(())
}

#[inline(always)]
fn exchange_rows<T>(a: &mut [T], stride: usize, columns: usize, pivots: &[i32]) {
    for column in 0..columns {
        let column = &mut a[column * stride..];
        pivots.iter().enumerate().for_each(|(j, &pivot)| column.swap(j, pivot as usize));
    }
}

#[inline(always)]
fn eliminate<T: Number>(a: &mut [T], stride: usize, m: usize, n: usize, pivots: &mut [i32]) {
    for j in 0..m.min(n) {
        let mut row = j;
        let mut largest = a[j * stride + j].size();
        for (i, candidate) in (j + 1..m).zip(&a[j * stride..][j + 1..m]) {
            if candidate.size() > largest {
                (row, largest) = (i, candidate.size());
            }
        }
        pivots[j] = row as i32;
        (0..n).for_each(|column| a.swap(column * stride + j, column * stride + row));
        let (left, right) = a.split_at_mut(j * stride + m);
        let (pivot, multipliers) = (left[j * stride + j], &mut left[j * stride + j + 1..]);
        if pivot != T::ZERO {
            multipliers.iter_mut().for_each(|x| *x = x.over(pivot));
        }
        for column in 1..n - j {
            let column = &mut right[column * stride - m..][j..m];
            let head = column[0];
            subtract_multiple(&mut column[1..], head, multipliers);
        }
    }
}

/// Factors the left half, brings the right half up to date, and factors what is left of it.
fn factor_blocked<T: Number>(
    team: Team,
    a: &mut [T],
    stride: usize,
    m: usize,
    n: usize,
    pivots: &mut [i32],
) -> Result<()> {
    if n <= PANEL || m.max(n) <= SMALL || m == 0 {
        vectorized!(eliminate(a, stride, m, n, pivots));
        return Ok(());
    }
    let half = if n > m { m } else { (n / 2).next_multiple_of(PANEL) };
    let ((left, right), (early, late)) = (a.split_at_mut(half * stride), pivots.split_at_mut(half));
    factor_blocked(team, left, stride, m, half, early)?;
    let (top, bottom) = view(left, m, half, stride).split_at_row(half);
    team.strips(right, stride, n - half, half * (m - half / 2), &|strip, columns| {
        let columns = columns.len();
        exchange_rows(strip, stride, columns, early);
        let (mut solved, rest) = view_mut(strip, m, columns, stride).split_at_row_mut(half);
        Triangle::factors(top)[0].solve_blocked(solved.as_mut());
        subtract_product(rest, bottom, solved.as_ref());
        Ok(())
    })?;
    factor_blocked(team, &mut right[half..], stride, m - half, n - half, late)?;
    team.strips(
        &mut left[half..],
        stride,
        if late.is_empty() { 0 } else { half },
        16 * late.len(),
        &|strip, columns| {
            exchange_rows(strip, stride, columns.len(), late);
            Ok(())
        },
    )?;
    late.iter_mut().for_each(|pivot| *pivot += half as i32);
    Ok(())
}
