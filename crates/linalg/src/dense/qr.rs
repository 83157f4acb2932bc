//! QR by reflections, which are stored below `R`.

use faer::Conj;
use tenon_core::{Result, memory};

use super::{SMALL, householder, multiply, set_identity, subtract_product, vectorized, view, view_mut};
use crate::Team;
use crate::number::Number;

/// How many reflections are applied as one product.
const PANEL: usize = 32;

/// Factors the `m × n` matrix `a` in place, with a `τ` for each of its first `min(m, n)` columns.
#[inline(always)]
pub fn factor<T: Number>(team: Team, a: &mut [T], m: usize, n: usize, taus: &mut [T]) -> Result<()> {
    if m.max(n) > SMALL {
        return factor_blocked(team, a, m, n, taus);
    }
    factor_by_columns(a, m, m, n, taus);
    Ok(())
}

/// Copies the first `rows` rows of `R` from `m × n` factors.
#[inline(always)]
pub fn copy_r<T: Number>(r: &mut [T], rows: usize, factors: &[T], m: usize, n: usize) {
    r.fill(T::ZERO);
    for j in 0..n {
        let length = rows.min(j + 1);
        r[j * rows..][..length].copy_from_slice(&factors[j * m..][..length]);
    }
}

/// Writes the first `columns` columns of `Q`, from factors with `m` rows.
#[inline(always)]
pub fn form_q<T: Number>(team: Team, q: &mut [T], columns: usize, factors: &[T], m: usize, taus: &[T]) -> Result<()> {
    set_identity(q, m);
    if m > SMALL {
        return apply_blocked(team, q, columns, factors, m, taus, true);
    }
    apply_by_columns(q, columns, factors, m, taus, true);
    Ok(())
}

/// Replaces the `m × columns` matrix `c` by `Q c`.
pub fn apply_q<T: Number>(team: Team, c: &mut [T], columns: usize, factors: &[T], m: usize, taus: &[T]) -> Result<()> {
    apply_blocked(team, c, columns, factors, m, taus, false)
}

#[inline(always)]
fn factor_by_columns<T: Number>(a: &mut [T], stride: usize, m: usize, n: usize, taus: &mut [T]) {
    for j in 0..m.min(n) {
        let (left, right) = a.split_at_mut(j * stride + m);
        let v = &mut left[j * stride + j..];
        taus[j] = householder::make(v);
        for column in 1..n - j {
            householder::apply(&v[1..], taus[j].conjugate(), &mut right[column * stride - m..][j..m]);
        }
    }
}

/// A reflection leaves the identity's earlier columns alone, so `from_identity` skips them.
#[inline(always)]
fn apply_by_columns<T: Number>(c: &mut [T], columns: usize, factors: &[T], m: usize, taus: &[T], from_identity: bool) {
    for (j, &tau) in taus.iter().enumerate().rev() {
        for column in if from_identity { j } else { 0 }..columns {
            householder::apply(&factors[j * m..][j + 1..m], tau, &mut c[column * m..][j..m]);
        }
    }
}

fn factor_blocked<T: Number>(team: Team, a: &mut [T], m: usize, n: usize, taus: &mut [T]) -> Result<()> {
    for (start, taus) in (0..).step_by(PANEL).zip(taus.chunks_mut(PANEL)) {
        let rows = m - start;
        let width = taus.len();
        let after = n - start - taus.len();
        let (panel, rest) = a[start * m..].split_at_mut(width * m);
        vectorized!(factor_by_columns(&mut panel[start..], m, rows, width, taus));
        if after > 0 {
            Block::new(&panel[start..], m, rows, taus)?.apply(team, true, &mut rest[start..], m, after)?;
        }
    }
    Ok(())
}

fn apply_blocked<T: Number>(
    team: Team,
    c: &mut [T],
    columns: usize,
    factors: &[T],
    m: usize,
    taus: &[T],
    from_identity: bool,
) -> Result<()> {
    if taus.len() < PANEL / 2 {
        vectorized!(apply_by_columns(c, columns, factors, m, taus, from_identity));
        return Ok(());
    }
    for (panel, taus) in taus.chunks(PANEL).enumerate().rev() {
        let start = panel * PANEL;
        let skipped = if from_identity { start } else { 0 };
        let block = Block::new(&factors[start * m + start..], m, m - start, taus)?;
        block.apply(team, false, &mut c[skipped * m + start..], m, columns - skipped)?;
    }
    Ok(())
}

/// A panel's reflections multiplied together, as `I - V T Vᴴ`.
struct Block<T> {
    v: memory::Scratch<T>,
    t: memory::Scratch<T>,
    rows: usize,
    width: usize,
}

impl<T: Number> Block<T> {
    fn new(panel: &[T], stride: usize, rows: usize, taus: &[T]) -> Result<Self> {
        let width = taus.len();
        let (mut v, mut t) = (memory::scratch(rows * width)?, memory::scratch(width * width)?);
        for (j, column) in v.chunks_exact_mut(rows).enumerate() {
            column[..j].fill(T::ZERO);
            column[j] = T::ONE;
            column[j + 1..].copy_from_slice(&panel[j * stride..][j + 1..rows]);
        }
        // Column j of T is -τ times the earlier columns of T times column j of VᴴV, which it replaces.
        let vectors = view(&v, rows, width, rows);
        multiply(view_mut(&mut t, width, width, width), vectors.transpose(), Conj::Yes, vectors);
        for (j, &tau) in taus.iter().enumerate() {
            let (earlier, column) = t[..(j + 1) * width].split_at_mut(j * width);
            for (i, earlier) in earlier.chunks_exact(width).enumerate() {
                let weight = tau * std::mem::take(&mut column[i]);
                super::vector::subtract_multiple(&mut column[..=i], weight, earlier);
            }
            column[j] = tau;
            column[j + 1..].fill(T::ZERO);
        }
        Ok(Block { v, t, rows, width })
    }

    /// Multiplies `c` from the left by the block or by its adjoint.
    fn apply(&self, team: Team, adjoint: bool, c: &mut [T], stride: usize, columns: usize) -> Result<()> {
        let Block { rows, width, .. } = *self;
        let (v, t) = (view(&self.v, rows, width, rows), view(&self.t, width, width, width));
        let (t, conj) = if adjoint { (t.transpose(), Conj::Yes) } else { (t, Conj::No) };
        team.strips(c, stride, columns, 2 * rows * width, &|c, columns| {
            let columns = columns.len();
            let mut work = memory::scratch(2 * width * columns)?;
            let (mut projected, mut weights) = view_mut(&mut work, width, 2 * columns, width).split_at_col_mut(columns);
            multiply(projected.as_mut(), v.transpose(), Conj::Yes, view(c, rows, columns, stride));
            multiply(weights.as_mut(), t, conj, projected.as_ref());
            subtract_product(view_mut(c, rows, columns, stride), v, weights.as_ref());
            Ok(())
        })
    }
}
