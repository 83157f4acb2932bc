//! Reflecting a matrix to a real band. Each step reads the rest of the matrix once: it applies the last step's change
//! on the way to finding its own.
#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

use tenon_core::{Element, Result, memory};

use super::Band;
use super::columns::{Chunk, Columns, LANES, chunks, padded, total};
use crate::Team;
use crate::dense::householder;
use crate::dense::vector::{dot, is_safe, subtract_multiple};
use crate::number::{Number, Real};

/// `x - factors[0] · a - factors[1] · b`.
#[inline(always)]
fn changed<T: Number>(mut x: Chunk<T>, factors: [T; 2], a: &Chunk<T>, b: &Chunk<T>) -> Chunk<T> {
    for lane in 0..LANES {
        x[lane] -= factors[0] * a[lane] + factors[1] * b[lane];
    }
    x
}

/// `sum + conj(a) · b`.
#[inline(always)]
fn plus_products<T: Number>(mut sum: Chunk<T>, a: &Chunk<T>, b: &Chunk<T>) -> Chunk<T> {
    for lane in 0..LANES {
        sum[lane] += a[lane].conjugate() * b[lane];
    }
    sum
}

/// `sum + factor · a`.
#[inline(always)]
fn plus_multiple<T: Number>(mut sum: Chunk<T>, factor: T, a: &Chunk<T>) -> Chunk<T> {
    for lane in 0..LANES {
        sum[lane] += factor * a[lane];
    }
    sum
}

/// Finds the reflection that takes `x`, from `first` on, to its first element. Leaves the reflection's whole vector in
/// `x` and as QR would in `kept`, and gives `τ` and what is left of the elements.
fn reflect<T: Number>(x: &mut [T], first: usize, kept: &mut [T]) -> (T, f64) {
    let len = kept.len();
    let tau = householder::make(&mut x[first..len]);
    kept[first..].copy_from_slice(&x[first..len]);
    x[..first].fill(T::ZERO);
    (tau, std::mem::replace(&mut x[first], T::ONE).re().cast())
}

/// Finds `T` with `a = Q T Qᴴ`, for a Hermitian `a`. Leaves `Q` in `a` and `taus`, as a QR factorization would.
pub fn tridiagonal<T: Number>(team: Team, a: &mut [T], taus: &mut [T]) -> Result<Band> {
    let n = taus.len();
    let mut band = Band::zeros(n)?;
    let mut columns = Columns::new(a, n)?;
    // What is yet to be subtracted from the matrix is `v wᴴ + w vᴴ`.
    let [mut v, mut w, mut x, mut y] = [padded::<T>(n)?, padded(n)?, padded(n)?, padded(n)?];
    let (mut dots, mut unused) = (padded::<T>(n)?, padded(n)?);
    taus[0] = T::ZERO;
    for k in 0..n {
        x[k..].copy_from_slice(&columns.column(k)[k..]);
        subtract_multiple(&mut x[k..], w[k].conjugate(), &v[k..]);
        subtract_multiple(&mut x[k..], v[k].conjugate(), &w[k..]);
        band.diagonal[k] = x[k].re().cast();
        if k + 1 == n {
            break;
        }
        let (tau, beside) = reflect(&mut x, k + 1, &mut a[(k + 1) * n..][..n]);
        (taus[k + 1], band.beside[k]) = (tau, beside);
        // Only the chunks from the diagonal down are kept. Those below it stand for their mirror images too.
        columns.sweep(
            team,
            k + 1,
            2 * (n - k),
            &mut y,
            [&mut dots, &mut unused],
            #[inline(always)]
            |j, column, sum| {
                let factors = [w[j].conjugate(), v[j].conjugate()];
                let weight = x[j];
                let top = j / LANES;
                let end = column.len();
                let v = &chunks(&v)[..end];
                let w = &chunks(&w)[..end];
                let x = &chunks(&x)[..end];
                let sum = &mut sum[..end];
                column[top] = changed(column[top], factors, &v[top], &w[top]);
                let mut lanes = plus_products([T::ZERO; LANES], &column[top], &x[top]);
                for i in top + 1..end {
                    let chunk = changed(column[i], factors, &v[i], &w[i]);
                    lanes = plus_products(lanes, &chunk, &x[i]);
                    (column[i], sum[i]) = (chunk, plus_multiple(sum[i], weight, &chunk));
                }
                [total(lanes), T::ZERO]
            },
        )?;
        y[k + 1..n].iter_mut().zip(&dots[k + 1..]).for_each(|(y, &dot)| *y += dot);
        let along = T::from_real(dot(&x[k..], &y[k..]).re() * tau.squared_modulus() * T::Part::of(0.5));
        w.iter_mut().zip(x.iter().zip(&*y)).for_each(|(w, (&x, &y))| *w = tau * y - along * x);
        std::mem::swap(&mut v, &mut x);
    }
    Ok(band)
}

/// The reflections on one side of a matrix, as a QR factorization leaves them.
pub struct Reflections<T> {
    pub factors: memory::Scratch<T>,
    pub taus: memory::Scratch<T>,
}

/// Finds an upper bidiagonal `B` with `a = Q B Pᴴ`, where `a` is `m × n` and `m ≥ n`. Gives it with `Q` and `P`.
pub fn bidiagonal<T: Number>(team: Team, a: &[T], m: usize, n: usize) -> Result<(Band, [Reflections<T>; 2])> {
    let mut band = Band::zeros(n)?;
    let mut columns = Columns::new(a, m)?;
    let side = |rows: usize| Ok(Reflections { factors: memory::zeroed(rows * n)?, taus: memory::zeroed(n)? });
    let [mut q, mut p]: [Reflections<T>; 2] = [side(m)?, side(n)?];
    // What is yet to be subtracted from the matrix is `u yᵀ + z vᴴ`.
    let [mut u, mut z, mut next_u, mut next_z] = [padded::<T>(m)?, padded(m)?, padded(m)?, padded(m)?];
    let [mut y, mut v, mut next_y, mut next_v] = [padded::<T>(n)?, padded(n)?, padded(n)?, padded(n)?];
    for k in 0..n {
        next_u[k..].copy_from_slice(&columns.column(k)[k..]);
        subtract_multiple(&mut next_u[k..], y[k], &u[k..]);
        subtract_multiple(&mut next_u[k..], v[k].conjugate(), &z[k..]);
        let (tau, diagonal) = reflect(&mut next_u, k, &mut q.factors[k * m..][..m]);
        (q.taus[k], band.diagonal[k]) = (tau, diagonal);
        if k + 1 == n {
            break;
        }
        // Each column gives its element of row `k`, and is added up with that weight before the row's length is known.
        columns.sweep(
            team,
            k + 1,
            3 * (m - k),
            &mut next_z,
            [&mut next_y, &mut next_v],
            #[inline(always)]
            |j, column, sum| {
                let factors = [y[j], v[j].conjugate()];
                let top = k / LANES;
                let end = column.len();
                let (u, z, next_u) = (&chunks(&u)[..end], &chunks(&z)[..end], &chunks(&next_u)[..end]);
                let (mut lanes, sum) = ([T::ZERO; LANES], &mut sum[..end]);
                for i in top..end {
                    let chunk = changed(column[i], factors, &u[i], &z[i]);
                    (column[i], lanes) = (chunk, plus_products(lanes, &next_u[i], &chunk));
                }
                let along = tau.conjugate() * total(lanes);
                let weight = (column[top][k % LANES] - along).conjugate();
                if j > k + 1 {
                    subtract_multiple(sum[top..].as_flattened_mut(), -weight, column[top..].as_flattened());
                }
                [along, weight]
            },
        )?;
        // If the sum has underflowed, the row is far below rounding.
        let is_lost = !is_safe(dot(&next_v[k + 1..n], &next_v[k + 1..n]).re());
        if is_lost {
            next_v[k + 2..].fill(T::ZERO);
        }
        let head = next_v[k + 1];
        let (tau, beside) = reflect(&mut next_v, k + 1, &mut p.factors[(k + 1) * n..][..n]);
        (p.taus[k + 1], band.beside[k]) = (tau, beside);
        let unit = if is_lost || tau == T::ZERO { T::ZERO } else { T::ONE.over(head - T::from_real(beside.cast())) };
        let along = (k + 1..n).fold(T::ZERO, |sum, j| sum + next_y[j] * next_v[j]);
        let column = columns.column(k + 1);
        z[..=k].fill(T::ZERO);
        for i in k + 1..m {
            z[i] = tau * (column[i] + unit * next_z[i] - along * next_u[i]);
        }
        for (old, new) in [(&mut u, &mut next_u), (&mut y, &mut next_y), (&mut v, &mut next_v)] {
            std::mem::swap(old, new);
        }
    }
    Ok((band, [q, p]))
}
